"""The arguments that have a value for each row, given as arrays or as columns of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _family, _library, _rules
from ._columns import Columns
from ._table import Table, distinct, is_missing, plain

OF_A_MODEL = tuple(_rules.SIDES)
"""Those that new data needs too."""
_ROLES = {"weights": _rules.WEIGHT, "groups": _rules.LABEL, "fold_column": _rules.LABEL}
_ROLES |= _rules.SIDES
ALL = tuple(_ROLES)
_LABELS = "groups", "fold_column", "strata"

Arrays = dict[str, NDArray[Any]]
Named = dict[str, tuple[str, ...]]


def keyword(option: str) -> str:
    return option.replace("fold_column", "folds")


def named(given: Mapping[str, Any]) -> Named:
    """Those that name a column. An offset may name one for each class."""
    found: Named = {option: (name,) for option, name in given.items() if isinstance(name, str)}
    offset = given.get("offset")
    if isinstance(offset, (list, tuple)) and offset and all(isinstance(n, str) for n in offset):
        return found | {"offset": tuple(offset)}
    return found


def claims(columns: Named) -> dict[str, Any]:
    """As keywords for `_rules.Roles`."""
    if "groups" in columns and "fold_column" in columns:
        raise ValueError("give groups or fold labels, not both")
    return {
        "labels" if _ROLES[option] == _rules.LABEL else option: (
            names if option in OF_A_MODEL else names[0]
        )
        for option, names in columns.items()
    }


def from_table(table: Table, roles: _rules.Roles, columns: Named, missing: str) -> Arrays:
    found = {}
    for option in columns:
        places = roles.places(_ROLES[option])
        if option in _LABELS:
            found[option] = table.values(places[0])
        else:
            numbers = Columns.numeric(table, places, _ROLES[option], missing)
            found[option] = numbers[:, 0] if len(places) == 1 else numbers
    return found


def target_columns(table: Table, roles: _rules.Roles, family: str, missing: str) -> Any:
    """As a matrix of numbers; or as the table holds them, if they are to be read as classes."""
    places = roles.places(_rules.TARGET)
    if family in _family.WITH_CLASSES and table.is_frame:
        return table.columns(places)
    numbers = Columns.numeric(table, places, _rules.TARGET, missing)
    return numbers[:, 0] if len(places) == 1 else numbers


def checked(given: Mapping[str, Any], rows: int) -> Arrays:
    """Those that are not None, each with an entry for each row."""
    found = {}
    for option, values in given.items():
        if values is None:
            continue
        if option in _LABELS:
            found[option] = array = plain(values)
            if array.shape != (rows,):
                raise ValueError(
                    f"{keyword(option)} must have a label for each of the {rows} rows, not shape "
                    f"{array.shape}"
                    + "; to group features, use feature_groups="
                    * (option == "groups")
                )
        else:
            array = _arguments.floats(option, values)
            by_output = option == "offset" and array.ndim == 2 and len(array) == rows
            found[option] = array if by_output else _arguments.each(option, array, rows, "row")
    return found


def labels(option: str, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels, rising, and each row's place among them."""
    # Python's objects are slow to compare, so each is compared only once.
    values, codes = distinct(values) if values.dtype == object else (values, slice(None))
    if (absent := np.flatnonzero(is_missing(values)[codes])).size:
        raise ValueError(f"{keyword(option)}: row {absent[0]} has no label")
    try:
        found, places = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError(f"{keyword(option)} mixes labels of different types") from None
    return found, places[codes]


def _for_each_output(offset: NDArray[Any], outputs: int) -> NDArray[Any]:
    if offset.ndim == 1 and not offset.any():
        return np.zeros((len(offset), outputs))
    if offset.size != len(offset) * outputs:
        wanted = f"a column for each of the {outputs} classes" if outputs > 1 else "one column"
        raise ValueError(f"offset must have {wanted}, not shape {offset.shape}")
    return offset


def point(structure: Any, by_row: Arrays, outputs: int, prefix: str = "") -> None:
    """Sets the fields of the library's options or, with a prefix, those for validation data."""
    for option in by_row.keys() & {"weights", *OF_A_MODEL}:
        values = by_row[option]
        if option == "strata":
            _library.point(structure, prefix + option, labels(option, values)[1], "i8")
        else:
            values = _for_each_output(values, outputs) if option == "offset" else values
            _library.point(structure, prefix + option, values)


def complete(
    gaps: Sequence[tuple[str, NDArray[np.intp]]],
    arrays: Mapping[str, Any],
    rows: int,
    may_be_none: bool = False,
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which rows have every value, and a note on any others. `gaps` are X's, by column."""
    absent = ((name, np.nonzero(is_missing(np.asarray(each)))[0]) for name, each in arrays.items())
    every, found = [*gaps, *absent], np.ones(rows, bool)
    for _, places in every:
        found[places] = False
    if found.all():
        return found, []
    dropped = f"dropped {rows - found.sum()} of {rows} rows for missing values"
    is_refused = not (may_be_none or found.any())
    text = "every row has a missing value" if is_refused else dropped
    text = _rules.with_gaps(text, [name for name, _ in every], [len(each) for _, each in every])
    if is_refused:
        raise ValueError(text + ' (missing="fill" fills gaps in features)' * bool(gaps))
    return found, [text]
