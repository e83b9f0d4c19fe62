"""Rows for a model that is already fitted: to predict, to score, or to choose λ by."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _by_row, _keywords, _library, _rules
from ._dlpack import DeviceArray, to_host
from ._family import Response, Target
from ._features import Features
from ._gaps import Gaps, filled
from ._genotypes import Genotypes
from ._table import Table, as_names, as_row, check_order, is_frame
from ._targets import in_order


@dataclass(eq=False)
class Sample:
    response: Response
    X: Any
    """As `_arguments.matrix` gives it."""
    y: Any
    """As the library takes it, or None."""
    by_row: _by_row.Arrays
    notes: Sequence[str] = ()
    kept: NDArray[np.bool_] | None = None
    """Which of the rows that were given it has, if not all."""

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """For all the rows that were given. A dropped one has NaN, or None for a label."""
        if self.kept is None:
            return values
        shape, is_float = (len(self.kept), *values.shape[1:]), values.dtype.kind == "f"
        found = np.full(shape, np.nan) if is_float else np.full(shape, None)
        found[self.kept] = values
        return found

    def problem(self, settings: Mapping[str, Any]) -> tuple[Any, Any, _library.Options]:
        """X, y and options for the library, to go with a model that has these settings."""
        options = _keywords.options({k: settings[k] for k in ("ties", "threads") if k in settings})
        self.response.describe(options)
        _by_row.point(options, self.by_row, self.response.offsets)
        y = None if self.y is None else _arguments.dense_matrix(self.y)
        return _arguments.design(self.X), y, options


def _completed(response: Response, X: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the model was fitted with must be given again, unless X has the same columns."""
    found = {option: to_host(option, values) for option, values in given.items()}
    if found.get("offset") is not None and "offset" not in response.by_row:
        raise ValueError("the model was fitted without an offset, so it takes none")
    for option, names in response.by_row.items():
        if option not in found or found[option] is not None:
            continue
        if not (names and is_frame(X) and set(names) <= set(as_names(X.columns))):
            column = f", or a data frame that has {', '.join(map(repr, names))}" if names else ""
            raise ValueError(
                f"the model was fitted with {option}=, so these rows need it too; give their "
                f"{option}{column}"
            )
        found[option] = names if len(names) > 1 else names[0]
    return found


def read(
    features: Features,
    response: Response,
    X: Any,
    given: Mapping[str, Any],
    y: Any = None,
    targets: Sequence[str] = (),
    *,
    missing: str,
    unused: Callable[[], NDArray[np.bool_]] | None = None,
    has_gaps: bool = False,
) -> Sample:
    """A data frame's columns are found by name, and an array's by position.

    `given` has the arguments by row that matter here. In place of y, `targets` name its columns.
    The features that `unused` marks may lack values. To spare it a pass, an array is searched for
    gaps that are errors only with `has_gaps`.
    """
    y, targets = (None, [y]) if isinstance(y, str) else (y, targets)
    X = as_row(X)
    given = _completed(response, X, given)
    notes: list[str] = []
    if type(X) is Genotypes:
        y, given = X.in_order(y), {name: X.in_order(each) for name, each in given.items()}
        X, notes = X.for_model(features, ~unused() if unused else None)
    check_order(X=X, y=y, **given)
    named, columns = _by_row.named(given), None
    if is_frame(X) or targets or named:
        table = Table(X)
        claims = {"targets": targets, **_by_row.claims(named), **features.wanted_of(table)}
        roles = _rules.Roles(table.names, **claims)
        y = _by_row.target_columns(table, roles, response.family, missing) if targets else y
        given |= _by_row.from_table(table, roles, named, missing)
        columns = features.read(table, roles, missing, unused() if unused else None)
    X = columns.matrix() if columns else _arguments.matrix(X)
    rows, notes = X.shape[0], list(columns.notes) if columns else notes
    by_row = _by_row.checked(given, rows)
    response.order_offset(by_row, given.get("offset"), named.get("offset", ()))
    target = None if y is None else _read_target(response, y, targets, rows, missing)
    gaps = columns.word_gaps() if columns and missing == "drop" else []
    if (columns or missing != "error" or has_gaps) and not isinstance(X, DeviceArray):
        X = _settle_numbers(features, X, missing, unused, gaps, notes)
    kept = None
    if missing != "error":
        arrays = by_row | (
            {targets[0] if len(targets) == 1 else "y": target.values} if target else {}
        )
        complete, dropped = _by_row.complete(gaps, arrays, rows, may_be_none=target is None)
        if dropped:
            kept, X, notes = complete, X[np.flatnonzero(complete)], notes + dropped
            by_row = {option: values[kept] for option, values in by_row.items()}
            if target:
                target.values = target.values[kept]
    return Sample(response, X, target.numbered(response) if target else None, by_row, notes, kept)


def _read_target(
    response: Response, y: Any, targets: Sequence[str], rows: int, missing: str
) -> Target:
    target = Target.read(targets[0] if targets else "y", y, response.family, missing)
    if len(target.values) != rows:
        raise ValueError(f"X has {rows} rows but y has {len(target.values)}")
    if response.joint_targets and target.values.shape[1:] != (response.outputs,):
        raise ValueError(
            f"y must have a column for each of the {response.outputs} joint targets, not shape "
            f"{target.values.shape}"
        )
    return target


def _settle_numbers(
    features: Features,
    X: Any,
    missing: str,
    unused: Callable[[], NDArray[np.bool_]] | None,
    to_drop: list[tuple[str, NDArray[np.intp]]],
    notes: list[str],
) -> Any:
    """X with no NaN. Those that are not filled are refused, or added to `to_drop`."""
    if X.shape[1] != features.count or not (gaps := Gaps(X, features.given_names)):
        return X
    if unused:
        gaps.forget(unused())
    if missing == "drop":
        listed = {name for name, _ in to_drop}
        to_drop += [each for each in gaps.by_column() if each[0] not in listed]
    elif missing == "fill" and features.means:
        notes += gaps.notes()
    elif gaps:
        fill = "" if features.means else "only a model that was fitted with "
        hint = f'(missing="drop" leaves such rows out; {fill}missing="fill" has means for them)'
        raise ValueError(gaps.refusal(hint))
    return filled(X, features.means or np.zeros(features.count))


def unpack(
    name: str,
    data: Any,
    features: Features,
    response: Response,
    targets: Sequence[str],
    options: Sequence[str],
    *,
    missing: str,
) -> Sample:
    """From the one argument `name`, which holds X and y, and may hold these options too."""
    given = dict.fromkeys(options)
    if is_frame(data):
        X, y = data, None
    else:
        X, y, *rest = data if isinstance(data, (tuple, list)) and len(data) > 1 else (None, None)
        if y is None or len(rest) > 1 or not all(isinstance(each, Mapping) for each in rest):
            raise ValueError(
                f"{name} must be a pair (X, y), or a data frame with y's column; a third item may "
                f"map {', '.join(options)} to their values"
            )
        given.update(*rest)
        y, targets = in_order(y, targets), ()
    for option in given.keys() - set(options):
        raise ValueError(f"{name} takes only {', '.join(options)}, not {option!r}")
    try:
        return read(features, response, X, given, y, targets, missing=missing)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
