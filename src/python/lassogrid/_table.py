"""The columns of a pandas or polars data frame, or of an array, by name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _arguments

Kind = Literal["numbers", "text", "levels", "other"]
"""Levels are a column whose type says that it is categorical."""


def is_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and hasattr(X, "columns") and hasattr(X, "dtypes")


def default_names(count: int, stem: str = "x") -> tuple[str, ...]:
    return tuple(f"{stem}{j + 1}" for j in range(count))


def as_names(given: str | Iterable[Any] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(map(str, given))


def unknown(option: str, name: str, known: Iterable[str], thing: str = "column") -> ValueError:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower_case, 1)
    hint = f"; did you mean {by_lower_case[close[0]]!r}?" if close else ""
    return ValueError(f"{option}: there is no {thing} named {name!r}{hint}")


def _kind(dtype: Any) -> Kind:
    name = str(dtype.base_type() if hasattr(dtype, "base_type") else dtype)
    if name in ("category", "Categorical", "Enum"):
        return "levels"
    if hasattr(dtype, "kind"):  # pandas
        return "numbers" if dtype.kind in "biuf" else "text" if dtype.kind in "OU" else "other"
    if dtype.is_numeric() or name in ("Boolean", "Null"):
        return "numbers"
    return "text" if name in ("String", "Object") else "other"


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
        self._places = {name: j for j, name in enumerate(self.names)}
        self._repeats = {name for name, times in Counter(self.names).items() if times > 1}
        self._types = list(X.dtypes) if self.is_frame else []
        self._kinds = {dtype: _kind(dtype) for dtype in set(self._types)}

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def place(self, option: str, name: str) -> int:
        if name not in self._places:
            raise unknown(option, name, self.names)
        if name in self._repeats:
            raise ValueError(f"{option}: more than one column is named {name!r}")
        return self._places[name]

    def kind(self, j: int) -> Kind:
        return self._kinds[self._types[j]] if self.is_frame else "numbers"

    def type_name(self, j: int) -> str:
        return str(self._types[j])

    def values(self, j: int) -> NDArray[Any]:
        """One column. A missing value is NaN or None."""
        if not self.is_frame:
            column = self._data[:, [j]]
            return np.ravel(column.toarray() if issparse(column) else column)
        return plain(self._cells[:, j])

    def distinct(self, j: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """A column's different values, and each row's place among them; −1 if it is missing."""
        if hasattr(self._data, "iloc") and self.kind(j) in ("text", "levels"):
            codes, found = self._cells[:, j].factorize()  # which makes no object for each row
            return np.asarray(found, object), codes
        found, codes = distinct(self.values(j))
        present = ~is_missing(found)
        return found[present], np.where(present, present.cumsum() - 1, -1)[codes]

    def take(self, rows: NDArray[np.intp]) -> "Table":
        return Table(self._cells[rows], self.names if self.named else None)

    def numbers(self, places: Sequence[int]) -> Any:
        """These columns, as `_arguments.matrix` gives them."""
        whole = len(places) == len(self.names) and list(places) == list(range(len(places)))
        return _arguments.matrix(self._data if whole else self._cells[:, list(places)])


def plain(values: Any) -> NDArray[Any]:
    """A series or a sequence as an array, with NaN or None where a value is missing."""
    if hasattr(values, "iloc") and np.ndim(values) == 1 and values.isna().any():
        return np.asarray(values.astype(object).where(values.notna(), None))
    return np.asarray(values)


def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The different values, as they first appear, and each row's place among them."""
    items = values.tolist()
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return np.fromiter(places, object, len(places)), codes


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    absent = values != values
    return np.asarray(absent | np.equal(values, None) if values.dtype == object else absent)  # type: ignore[call-overload]
