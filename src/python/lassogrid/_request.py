"""A call's data and keywords, made ready for the library."""

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import isinf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _call, _features, _keywords, _library, _mapped, _rules, _targets
from ._columns import Columns
from ._criteria import Criteria
from ._dlpack import DeviceArray, to_host
from ._table import (
    Table,
    as_names,
    check_order,
    distinct,
    is_frame,
    is_missing,
    missing_cells,
    plain,
)

_LABELS = ("groups", "fold_column")
_MANY_TARGETS = 8  # from which targets.c lets one equal a feature that has no name
_COLUMN_KEYWORDS = ("target", "names", "ignore", "categorical", "reference")


class ConvergenceWarning(UserWarning):
    """Some λ missed `tol`; `Fit.converged` says which."""


class GridWarning(UserWarning):
    """The least error is at an end of the grid, and still falling."""


class DataWarning(UserWarning):
    """Rows were dropped, or y has only one or two values. `quiet=True` turns these off."""


def warn(message: str, category: type[Warning]) -> None:
    """From the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@dataclass(frozen=True)
class Origin:
    """What a result came from, without the data."""

    features: _features.Features
    target: str
    rows: int
    sparse: bool
    weighted: bool
    settings: _keywords.Settings


def _references(given: Any) -> list[str]:
    """As the command line takes them."""
    if isinstance(given, Mapping):
        return [f"{column}={level}" for column, level in given.items()]
    return as_names(given)


class Request:
    X: Any
    """As `_arguments.matrix` gives it."""
    y: _arguments.Dense
    features: _features.Features
    targets: Sequence[str]
    by_row: dict[str, NDArray[Any]]
    """The weights, groups and fold labels that were given."""
    kept: NDArray[np.intp] | None = None
    """The rows that are left, if any were dropped."""

    def __init__(self, X: Any, y: Any, keywords: Mapping[str, Any], as_given: bool = False) -> None:
        """`as_given` takes any target and any grid, as scikit-learn does."""
        self._wants_minimum = not as_given
        self._keywords = keywords
        X, y = self._placed("X", X), self._placed("y", y)
        self.watch = _mapped.Watch(X, y)
        self.quiet = _arguments.flag("quiet", keywords.get("quiet", False))
        missing = keywords.get("missing", "error")
        self._drops = bool(_arguments.choice("missing", missing, ("error", "drop")))
        self._notes: list[str] = []
        if y is not None and keywords.get("target") is not None:
            raise ValueError("give y or target, not both")
        self._target = y if isinstance(y, str) else keywords.get("target")
        given = {name: to_host(name, keywords.get(name)) for name in ("weights", *_LABELS)}
        check_order(
            X=X, y=y, weights=given["weights"], groups=given["groups"], folds=given["fold_column"]
        )
        picks = any(keywords.get(name) is not None for name in _COLUMN_KEYWORDS)
        if picks or is_frame(X) or str in map(type, (y, *given.values())):
            self._read_table(Table(X, keywords.get("names")), y, given)
        else:
            self.X = _arguments.matrix(X)
            self.features = _features.Features(self.X.shape[1])
            self._read_rows(y, given, self.X.shape[0])
            if self._drop_rows(lambda: missing_cells(self.X)[0]):
                self.X = self.X[self.kept]
        self.x = _arguments.design(self.X)
        self.settings = _keywords.check(keywords, self.features)
        self.options = _keywords.options(self.settings)
        if "weights" in self.by_row:
            _library.point(self.options, "weights", self.by_row["weights"])
        if not as_given:
            self._check_targets()

    def _placed(self, name: str, values: Any) -> Any:
        """Data on a GPU stays there, unless the CPU is to solve."""
        device = self._keywords.get("device")
        return to_host(name, values) if isinstance(device, str) and device == "cpu" else values

    def _check_targets(self) -> None:
        """Many targets of a bare array are not even read, and nor is data on a GPU."""
        names = self.features.given_names or ()
        is_wanted = names or len(self.targets) < _MANY_TARGETS
        if is_wanted and not self.x.device and isinstance(self.y, np.ndarray):
            self._notes += _rules.check_targets(self.x, names, self.options, self.y, self.targets)

    def _read_rows(self, y: Any, given: Mapping[str, Any], rows: int) -> None:
        self.y = _arguments.targets(y)
        self.targets = _targets.names_of(y, self.y.shape)
        if len(self.y) != rows:
            raise ValueError(f"X has {rows} rows but y has {len(self.y)}")
        self.by_row = {name: plain(given[name]) for name in _LABELS if given[name] is not None}
        for name, labels in self.by_row.items():
            if labels.shape != (rows,):
                raise ValueError(
                    f"{name.replace('_column', 's')} must have a label for each of the {rows} "
                    f"rows, not shape {labels.shape}"
                )
        if given["weights"] is not None:
            self.by_row["weights"] = _arguments.each("weights", given["weights"], rows, "row")

    def _read_table(self, table: Table, y: Any, given: dict[str, Any]) -> None:
        keywords, drop = self._keywords, self._drops
        named = {option: name for option, name in given.items() if isinstance(name, str)}
        if all(option in named for option in _LABELS):
            raise ValueError("give groups or fold labels, not both")
        roles = _rules.Roles(
            table.names,
            targets=as_names(self._target),
            weights=named.get("weights"),
            labels=named.get("groups", named.get("fold_column")),
            ignore=as_names(keywords.get("ignore")),
            categorical=as_names(keywords.get("categorical")),
            references=_references(keywords.get("reference")),
        )
        for option in named:
            given[option] = (
                Columns.numeric(table, roles, _rules.WEIGHT, drop)[:, 0]
                if option == "weights"
                else table.values(roles.places(_rules.LABEL)[0])
            )
        targets = tuple(table.names[j] for j in roles.places(_rules.TARGET))
        if targets:
            y = Columns.numeric(table, roles, _rules.TARGET, drop)
            y = y[:, 0] if isinstance(self._target, str) else y
        self._read_rows(y, given, table.rows)
        self.targets = targets or self.targets

        intercept = _arguments.flag("intercept", keywords.get("intercept", True))
        columns = Columns.of_features(table, roles, drop, intercept, ())
        totals = table.is_frame and table.rows > 0 and columns.check_numbers(np.asarray(self.y))
        self._notes += roles.notes + columns.notes
        if self._drop_rows(columns.incomplete, totals):
            assert self.kept is not None  # a level may have gone with the other rows
            table, texts = table.take(self.kept), set(columns.text_places)
            columns = Columns.of_features(table, roles, drop, intercept, texts)
        self.features, self.X = _features.Features.of(columns), columns.matrix()

    def _complete_rows(self, marked: Any, y: Any, *others: NDArray[Any]) -> NDArray[np.bool_]:
        """`marked` picks the rows that X lacks a value in."""
        complete = np.ones(len(y), bool)
        complete[marked] = complete[missing_cells(y)[0]] = False
        for values in others:
            complete &= ~is_missing(values)
        if not complete.any():
            raise ValueError("every row has a missing value")
        if not complete.all():
            self._note(f"dropped {(~complete).sum()} of {len(y)} rows for missing values")
        return complete

    def _drop_rows(self, incomplete: Callable[[], Any], totals: bool = False) -> bool:
        """From all but X: those with a missing value if that was asked for, and one of totals."""
        if not (self._drops or totals):
            return False
        keep = np.ones(len(self.y), bool)
        if self._drops:
            keep = self._complete_rows(incomplete(), self.y, *self.by_row.values())
        keep[-1] &= not totals
        if not keep.all():
            self.kept, self.y = np.flatnonzero(keep), self.y[keep]
            self.by_row = {name: values[keep] for name, values in self.by_row.items()}
        return self.kept is not None

    def _note(self, message: str) -> None:
        if not self.quiet:
            warn(message, DataWarning)

    def held_out(self, validation: Any) -> tuple[Any, _arguments.Dense]:
        """X and y from a pair, or from a table that has the target's column."""
        is_pair = isinstance(validation, (tuple, list)) and len(validation) == 2
        if not is_pair and not is_frame(validation):
            raise ValueError("validation must be a pair (X, y), or a data frame with y's column")
        X = self._placed("X", validation[0] if is_pair else validation)
        y = self._placed("y", validation[1] if is_pair else None)
        check_order(X=X, y=y)
        columns = None
        if is_frame(X):
            columns, own = self.features.find(X, () if is_pair else self.targets, self._drops)
            y = y if is_pair else own[:, 0] if self.y.ndim == 1 else own
            self._notes += columns.notes
        X = columns.matrix() if columns else _arguments.matrix(X)
        y = _arguments.targets(_targets.in_order(y, self.targets))
        if y.shape != (X.shape[0], *self.y.shape[1:]):
            raise ValueError(
                f"the validation y must have shape {(X.shape[0], *self.y.shape[1:])}, not {y.shape}"
            )
        if not self._drops:
            return X, y
        kept = np.flatnonzero(
            self._complete_rows(columns.incomplete() if columns else missing_cells(X)[0], y)
        )
        return (X, y) if len(kept) == len(y) else (X[kept], y[kept])

    def labels(self, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The distinct labels, rising, and each row's place among them."""
        values, name = self.by_row[name], name.replace("_column", "s")
        # Python's objects are slow to compare, so each is compared only once.
        values, codes = distinct(values) if values.dtype == object else (values, slice(None))
        if (absent := np.flatnonzero(is_missing(values)[codes])).size:
            raise ValueError(f"{name}: row {absent[0]} has no label")
        try:
            labels, places = np.unique(values, return_inverse=True)
        except TypeError:
            raise ValueError(f"{name} mixes labels of different types") from None
        return labels, places[codes]

    def resampling(self, seed: int) -> _library.Resampling:
        resampling: _library.Resampling = _library.default_resampling()
        resampling.seed = _arguments.count("seed", seed, bits=65, least=0)
        if "groups" in self.by_row:
            _library.point(resampling, "groups", self.labels("groups")[1], "i8")
        return resampling

    def origin(self, target: int) -> Origin:
        sparse, weighted = self.x.layout != _library.DENSE, "weights" in self.by_row
        return Origin(
            self.features, self.targets[target], self.x.rows, sparse, weighted, self.settings
        )

    def criteria(self) -> Criteria:
        return Criteria.of(self.x, self.y, self.options, self.watch)

    def column(self, target: int) -> _arguments.Dense:
        if self.y.ndim == 1:
            return self.y
        return self.y.column(target) if isinstance(self.y, DeviceArray) else self.y[:, target]

    def warn_missed(self, missed: Any, gaps: NDArray[np.float64]) -> None:
        """`missed` counts each target's unconverged λ, and `gaps` are those of all the λ."""
        if count := np.sum(missed):
            warn(
                f"{_targets.place(missed)}{count} of {len(gaps)} λ did not reach "
                f"tol={self.options.tol:g} (worst gap {gaps.max():.1e}); see .converged, and "
                "raise max_iter or tol",
                ConvergenceWarning,
            )

    def warn_unconverged(self, count: int, where: str) -> None:
        if count:
            missed = f"{count} λ in the {where} did not reach tol={self.options.tol:g}"
            warn(f"{missed}; raise max_iter or tol", ConvergenceWarning)

    def warn_falling(self, ratios: NDArray[np.float64]) -> None:
        """From each target's `try_min_ratio`, or 0."""
        if self._wants_minimum and ratios.any():
            least = ratios[ratios > 0].min()
            advice = [] if isinf(least) else [f"min_ratio={least:g}"]
            advice += ["larger lambdas"] * isinf(ratios.max())
            falling = "the error is still falling at the end of the grid"
            warn(f"{_targets.place(ratios)}{falling}; try {' and '.join(advice)}", GridWarning)

    def solve(
        self,
        function: Callable[..., Any],
        handle: type[_library.Handle],
        y: _arguments.Dense,
        *rest: Any,
    ) -> list[_library.Handle]:
        described = _arguments.dense_matrix(y)
        try:
            handles = _call.solve(
                function, handle, self.quiet, self.x, described, self.options, *rest
            )
        except ValueError as error:
            if str(error).startswith("X") and "NaN" in str(error) and not self.x.device:
                self._name_missing_values()
            raise
        finally:
            self.watch.check()
        while self._notes:
            self._note(self._notes.pop(0))
        return handles

    def _name_missing_values(self) -> None:
        rows, columns = missing_cells(self.X)
        if len(rows):
            first, names = np.lexsort((columns, rows))[0], self.features.given_names
            column = repr(names[columns[first]]) if names else columns[first]
            raise ValueError(
                f"X has a missing value (NaN) at row {rows[first]}, column {column}, and "
                f'{len(np.unique(rows))} of its rows have one; missing="drop" leaves them out'
            ) from None
