"""A call's data and keywords, made ready for the library."""

import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _arguments, _call, _features, _keywords, _library
from ._table import Table, as_names, default_names, distinct, is_frame, is_missing, plain

_LABELS = ("groups", "fold_column")
_COLUMN_KEYWORDS = ("target", "names", "ignore", "categorical")


class ConvergenceWarning(UserWarning):
    """Some λ missed `tol`; `Fit.converged` says which."""


class GridWarning(UserWarning):
    """The least error is at an end of the grid, and still falling."""


class DataWarning(UserWarning):
    """Rows were dropped, or y has only two values. `quiet=True` turns these off."""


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


def _gaps(X: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of each NaN."""
    if not issparse(X):
        rows, columns = np.nonzero(np.isnan(X).reshape(len(X), -1))
        return rows, columns
    entries = X.tocoo()
    return entries.row[np.isnan(entries.data)], entries.col[np.isnan(entries.data)]


def _target_names(y: Any, targets: _arguments.Floats) -> tuple[str, ...]:
    if is_frame(y):
        return tuple(as_names(y.columns))
    name = getattr(y, "name", None)
    return default_names(targets.shape[1], "y") if targets.ndim == 2 else (str(name or "y"),)


class Request:
    X: Any
    """As `_arguments.matrix` gives it."""
    y: _arguments.Floats
    features: _features.Features
    targets: tuple[str, ...]
    by_row: dict[str, NDArray[Any]]
    """The weights, groups and fold labels that were given."""
    kept: NDArray[np.intp] | None = None
    """The rows that are left, if any were dropped."""

    def __init__(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> None:
        self._keywords = keywords
        self.quiet = _arguments.flag("quiet", keywords.get("quiet", False))
        self._drops = _arguments.choice(
            "missing", keywords.get("missing", "error"), ("error", "drop")
        )
        if y is not None and keywords.get("target") is not None:
            raise ValueError("give y or target, not both")
        self._target = y if isinstance(y, str) else keywords.get("target")
        given = {name: keywords.get(name) for name in ("weights", *_LABELS)}
        picks = any(keywords.get(name) is not None for name in _COLUMN_KEYWORDS)
        if picks or is_frame(X) or str in map(type, (y, *given.values())):
            self._read_table(Table(X, keywords.get("names")), y, given)
        else:
            self.X = _arguments.matrix(X)
            self.features = _features.Features(self.X.shape[1])
            self._read_rows(y, given, self.X.shape[0])
            if self._drop_rows():
                self.X = self.X[self.kept]
        self.x = _arguments.design(self.X)
        self.settings = _keywords.check(keywords, self.features)
        self.options = _keywords.options(self.settings)
        if "weights" in self.by_row:
            _library.point(self.options, "weights", self.by_row["weights"])

    def _read_rows(self, y: Any, given: Mapping[str, Any], rows: int) -> None:
        self.y = _arguments.targets(y)
        self.targets = _target_names(y, self.y)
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
        def places(option: str) -> set[int]:
            return {table.place(option, name) for name in as_names(self._keywords.get(option))}

        used = places("ignore") | {table.place("target", name) for name in as_names(self._target)}
        for option, name in given.items():
            if isinstance(name, str):
                used.add(table.place(option, name))
                given[option] = table.values(table.place(option, name))
        self._read_rows(y if self._target is None else self._y_of(table), given, table.rows)
        self.targets = tuple(as_names(self._target)) or self.targets
        columns = [j for j in range(len(table.names)) if j not in used]

        def encode(table: Table) -> None:
            self.features = _features.learn(table, columns, places("categorical"))
            self.X = _features.encode(table, columns, self.features.encodings)

        encode(table)
        if self._drop_rows():
            assert self.kept is not None
            encode(table.take(self.kept))  # a level may have gone with those rows

    def _y_of(self, table: Table) -> Any:
        y = _features.encode(table, [table.place("target", n) for n in as_names(self._target)], {})
        y = y.toarray() if issparse(y) else y
        return y[:, 0] if isinstance(self._target, str) else y

    def _complete_rows(self, X: Any, y: Any, *others: NDArray[Any]) -> NDArray[np.intp] | None:
        """None if that is all of them."""
        complete = np.ones(len(y), bool)
        complete[_gaps(X)[0]] = complete[_gaps(y)[0]] = False
        for values in others:
            complete &= ~is_missing(values)
        if not complete.any():
            raise ValueError("every row has a missing value")
        if complete.all():
            return None
        if not self.quiet:
            warn(f"dropped {(~complete).sum()} of {len(y)} rows for missing values", DataWarning)
        return np.flatnonzero(complete)

    def _drop_rows(self) -> bool:
        """From all but X."""
        if self._drops:
            self.kept = self._complete_rows(self.X, self.y, *self.by_row.values())
        if self.kept is not None:
            self.y = self.y[self.kept]
            self.by_row = {name: values[self.kept] for name, values in self.by_row.items()}
        return self.kept is not None

    def held_out(self, validation: Any) -> tuple[Any, _arguments.Floats]:
        """X and y from a pair, or from a table that has the target's column."""
        if isinstance(validation, (tuple, list)) and len(validation) == 2:
            X, y = validation
        elif is_frame(validation) and all(name in validation.columns for name in self.targets):
            X, y = validation, validation[self.targets[0] if self.y.ndim == 1 else [*self.targets]]
        else:
            raise ValueError("validation must be a pair (X, y), or a data frame with y's column")
        X, y = self.features.match(X), _arguments.targets(y)
        if y.shape != (X.shape[0], *self.y.shape[1:]):
            raise ValueError(
                f"the validation y must have shape {(X.shape[0], *self.y.shape[1:])}, not {y.shape}"
            )
        kept = self._complete_rows(X, y) if self._drops else None
        return (X, y) if kept is None else (X[kept], y[kept])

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

    def column(self, target: int) -> _arguments.Floats:
        return self.y[:, target] if self.y.ndim == 2 else self.y

    def place(self, target: int) -> str:
        """To begin a message with."""
        return f"target {target}: " if len(self.targets) > 1 else ""

    def solve(
        self,
        function: Callable[..., Any],
        handle: type[_library.Handle],
        y: _arguments.Floats,
        *resampling: _library.Resampling,
    ) -> list[_library.Handle]:
        described = _arguments.dense_matrix(y)
        try:
            handles = _call.solve(
                function, handle, self.quiet, self.x, described, self.options, *resampling
            )
        except ValueError as error:
            if str(error).startswith("X") and "NaN" in str(error):
                self._name_missing_values()
            raise
        if y.ndim == 1 and not self.quiet and len(set(y[:8].tolist())) <= 2 < len(y):
            self._note_two_values(y)
        return handles

    def each_target(self, solve: Callable[[int], Any]) -> Any:
        """For a function that takes one target: its result, or a list for a two-dimensional y."""
        results = []
        for target in range(len(self.targets)):
            try:
                results.append(solve(target))
            except ValueError as error:
                error.args = (self.place(target) + str(error),)
                raise
        return results if self.y.ndim == 2 else results[0]

    def _name_missing_values(self) -> None:
        rows, columns = _gaps(self.X)
        if len(rows):
            first, names = np.lexsort((columns, rows))[0], self.features.given_names
            column = repr(names[columns[first]]) if names else columns[first]
            raise ValueError(
                f"X has a missing value (NaN) at row {rows[first]}, column {column}, and "
                f'{len(np.unique(rows))} of its rows have one; missing="drop" leaves them out'
            ) from None

    @staticmethod
    def _note_two_values(y: _arguments.Floats) -> None:
        least, most = y.min(), y.max()
        if least < most and ((y == least) | (y == most)).all():
            warn("y has two values; the loss is squared error, not logistic", DataWarning)
