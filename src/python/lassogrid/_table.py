"""The columns of a pandas or polars data frame, or of an array, by name."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _arguments

Kind = Literal["numbers", "text", "levels", "other"]
"""Levels are a column whose type says that it is categorical."""


def is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and hasattr(X, "columns") and hasattr(X, "dtypes")


class _Row:
    """As much of a data frame as `Table` needs. Its cells are read as a file's would be."""

    def __init__(self, names: Iterable[Any], values: Iterable[Any]) -> None:
        self.columns = list(names)
        self.dtypes, self.shape = [np.dtype(object)] * len(self.columns), (1, len(self.columns))
        cells = (None if type(value).__name__ == "NAType" else value for value in values)
        self._cells = np.fromiter(cells, object, len(self.columns))[None]
        for name, value in zip(self.columns, self._cells[0], strict=True):
            if np.ndim(value):
                raise ValueError(
                    f"a mapping is one row, but {name!r} has several values; use a data frame"
                )

    def __getitem__(self, key: Any) -> Any:
        return self._cells[key]


def as_row(X: Any) -> Any:
    """A mapping or a pandas series as a data frame of one row; any other X as it is."""
    if isinstance(X, Mapping):
        return _Row(X.keys(), X.values())
    is_series = hasattr(X, "iloc") and X.ndim == 1
    return _Row(X.index, X) if is_series else X


def default_names(count: int, stem: str = "x") -> tuple[str, ...]:
    return tuple(f"{stem}{j + 1}" for j in range(count))


def as_names(given: str | Iterable[Any] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))


def _are_shuffled(first: Any, second: Any) -> bool:
    """A shift, as for a lag, is no shuffle; nor is a fresh count beside some of the old labels."""
    if first.equals(second) or first.nlevels != second.nlevels:
        return False
    shared = first[first.isin(second)], second[second.isin(first)]
    counts = any(np.array_equal(labels, range(len(first))) for labels in (first, second))
    is_whole = len(shared[0]) == len(shared[1]) == len(first)
    return not shared[0].equals(shared[1]) and (is_whole or not counts)


def check_order(**given: Any) -> None:
    """Rows are matched by position, so pandas' labels must not say that they belong otherwise."""
    labelled = [(name, values.index) for name, values in given.items() if hasattr(values, "iloc")]
    for (first, labels), (name, others) in combinations(labelled, 2):
        if len(labels) == len(others) and _are_shuffled(labels, others):
            raise ValueError(
                f"{name} has the row labels of {first} in another order; pass "
                f"{name}.loc[{first}.index] to match rows by label, or {name}.to_numpy() to match "
                "them by position"
            )


def spelled(value: Any) -> str:
    """As a cell of a table. A whole number keeps all its digits, whatever its type."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        return str(int(value))
    return str(value).strip(" \t")


def _kind(dtype: Any) -> Kind:
    name = str(dtype.base_type() if hasattr(dtype, "base_type") else dtype)
    if name in ("category", "Categorical", "Enum"):
        return "levels"
    if hasattr(dtype, "kind"):  # pandas
        return "numbers" if dtype.kind in "biuf" else "text" if dtype.kind in "OU" else "other"
    if dtype.is_numeric() or name in ("Boolean", "Null"):
        return "numbers"
    return "text" if name in ("String", "Object") else "other"


def declared_levels(dtype: Any) -> list[str]:
    """The levels that a type lists. Those of a polars Categorical are not a column's own."""
    listed = hasattr(dtype, "categories") and not str(dtype).startswith("Categorical")
    return list(map(spelled, dtype.categories)) if listed else []


class Table:
    def __init__(self, X: Any, names: Iterable[str] | None = None) -> None:
        self.is_frame = is_frame(X)
        self._data = X if self.is_frame else _arguments.matrix(X)
        self._cells = getattr(self._data, "iloc", self._data)
        self.rows, count = self._data.shape
        self.named = self.is_frame or names is not None
        names = X.columns if self.is_frame and names is None else names
        self.names = default_names(count) if names is None else tuple(as_names(names))
        if len(self.names) != count:
            raise ValueError(f"names has {len(self.names)} entries, but X has {count} columns")
        self._types = list(X.dtypes) if self.is_frame else []
        self._kinds = {dtype: _kind(dtype) for dtype in set(self._types)}
        self.others: set[int] = set()
        """The places of the columns that are not plain numbers."""
        if set(self._kinds.values()) != {"numbers"}:
            self.others = {j for j in range(len(self._types)) if self.kind(j) != "numbers"}

    def kind(self, j: int) -> Kind:
        return self._kinds[self._types[j]] if self.is_frame else "numbers"

    def values(self, j: int) -> NDArray[Any]:
        """One column. A missing value is NaN or None."""
        if not self.is_frame:
            column = self._data[:, [j]]
            return np.ravel(column.toarray() if issparse(column) else column)
        return plain(self._cells[:, j])

    def words(self, j: int) -> tuple[list[str], NDArray[np.intp]]:
        """A column's different values as text, and each row's place among them; −1 if missing."""
        if self.kind(j) == "other":
            raise ValueError(
                f"column {self.names[j]!r} holds {self._types[j]}, which is neither numbers nor "
                "text; convert it, or leave it out with ignore="
            )
        if hasattr(self._data, "iloc"):
            codes, found = self._cells[:, j].factorize()  # which makes no object for each row
            return list(map(spelled, np.asarray(found, object))), codes
        found, codes = words_of(self.values(j))
        return list(map(spelled, found)), codes

    def declared(self, j: int) -> list[str]:
        return declared_levels(self._types[j]) if self.kind(j) == "levels" else []

    def columns(self, places: list[int]) -> Any:
        """Of a data frame, as it holds them: a series, or a frame of several."""
        return self._cells[:, places[0] if len(places) == 1 else places]

    def last_words(self) -> list[str]:
        """The last row's label and text."""
        places = [j for j in self.others if self.kind(j) != "other"]
        cells = [*getattr(self._data, "index", ())[-1:], *(self._cells[-1, j] for j in places)]
        return [spelled(cell) for cell in cells if isinstance(cell, str) and cell.isprintable()]

    def take(self, rows: NDArray[np.intp]) -> "Table":
        return Table(self._cells[rows], self.names if self.named else None)

    def numbers(self, places: Sequence[int]) -> Any:
        """These columns, as `_arguments.matrix` gives them."""
        if not places:
            return np.empty((self.rows, 0))
        whole = len(places) == len(self.names) and list(places) == list(range(len(places)))
        return _arguments.matrix(self._data if whole else self._cells[:, list(places)])


def plain(values: Any) -> NDArray[Any]:
    """A series or a sequence as an array, with NaN or None where a value is missing."""
    if hasattr(values, "iloc") and np.any(np.asarray(values.isna())):
        return np.asarray(values.astype(object).where(values.notna(), None))
    return np.asarray(values)


def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The different values, as they first appear, and each row's place among them."""
    items = values.tolist()
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return np.fromiter(places, object, len(places)), codes


def words_of(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """As `distinct`, but a missing value has the place −1."""
    found, codes = distinct(values)
    present = ~is_missing(found)
    return found[present], np.where(present, present.cumsum() - 1, -1)[codes]


def missing_cells(X: Any) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of each NaN."""
    if isinstance(X, _arguments.Described) or X.dtype.kind in "biu":
        return np.empty(0, np.intp), np.empty(0, np.intp)
    if not issparse(X):
        rows, columns = np.nonzero(np.isnan(X if X.ndim == 2 else X[:, None]))
        return rows, columns
    entries = X.tocoo()
    return entries.row[np.isnan(entries.data)], entries.col[np.isnan(entries.data)]


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    absent = values != values
    return np.asarray(absent | np.equal(values, None) if values.dtype == object else absent)  # type: ignore[call-overload]
