"""Rows for a model that is already fitted: to predict, to score, or to choose λ by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arguments, _by_row, _keywords, _library, _rules
from ._dlpack import to_host
from ._family import Response, Target
from ._features import Features
from ._table import Table, as_names, check_order, is_frame, missing_cells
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
    dropped: int = 0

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
    drop: bool | None = None,
) -> Sample:
    """A data frame's columns are found by name, and an array's by position.

    `given` has the arguments by row that matter here. In place of y, `targets` name its columns.
    """
    y, targets = (None, [y]) if isinstance(y, str) else (y, targets)
    given = _completed(response, X, given)
    check_order(X=X, y=y, **given)
    named, columns = _by_row.named(given), None
    if is_frame(X) or targets or named:
        table = Table(X)
        claims = {"targets": targets, **_by_row.claims(named), **features.wanted_of(table)}
        roles = _rules.Roles(table.names, **claims)
        y = _by_row.target_columns(table, roles, response.family, drop) if targets else y
        given |= _by_row.from_table(table, roles, named, drop)
        columns = features.read(table, roles, drop)
    X = columns.matrix() if columns else _arguments.matrix(X)
    rows, notes = X.shape[0], columns.notes if columns else ()
    by_row = _by_row.checked(given, rows)
    response.order_offset(by_row, given.get("offset"), named.get("offset", ()))
    if y is None:
        return Sample(response, X, None, by_row, notes)
    target = Target.read(targets[0] if targets else "y", y, response.family, drop)
    if len(target.values) != rows:
        raise ValueError(f"X has {rows} rows but y has {len(target.values)}")
    if response.joint_targets and target.values.shape[1:] != (response.outputs,):
        raise ValueError(
            f"y must have a column for each of the {response.outputs} joint targets, not shape "
            f"{target.values.shape}"
        )
    if drop:
        marked = columns.incomplete() if columns else missing_cells(X)[0]
        kept = np.flatnonzero(_by_row.complete(marked, [target.values, *by_row.values()]))
        if len(kept) < rows:
            X, target.values = X[kept], target.values[kept]
            by_row = {option: values[kept] for option, values in by_row.items()}
    return Sample(response, X, target.numbered(response), by_row, notes, rows - X.shape[0])


def unpack(
    name: str,
    data: Any,
    features: Features,
    response: Response,
    targets: Sequence[str],
    options: Sequence[str],
    *,
    drop: bool,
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
        return read(features, response, X, given, y, targets, drop=drop)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
