"""The names of a call's targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._table import as_names, is_frame


class Numbered(Sequence[str]):
    """y1, y2, …, each spelt only when it is asked for."""

    def __init__(self, numbers: range) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, key: Any) -> Any:
        return Numbered(self._numbers[key]) if isinstance(key, slice) else f"y{self._numbers[key]}"


def names_of(y: Any, shape: tuple[int, ...]) -> Sequence[str]:
    if is_frame(y):
        return tuple(as_names(y.columns))
    if len(shape) == 2:
        return Numbered(range(1, shape[1] + 1))
    return (str(getattr(y, "name", None) or "y"),)


def in_order(y: Any, names: Sequence[str]) -> Any:
    """A data frame of just these targets is matched by name, and any other y by position."""
    if not is_frame(y) or sorted(set(as_names(y.columns))) != sorted(names):
        return y
    places = {name: place for place, name in enumerate(names)}
    return y[sorted(y.columns, key=lambda name: places[str(name)])]


def place(concerned: Any) -> str:
    """To begin a message with, from a value for each target that is true if it is concerned."""
    first, *others = np.flatnonzero(concerned)[:2]
    if len(concerned) == 1:
        return ""
    more = f" and {np.count_nonzero(concerned) - 1} more" if others else ""
    return f"target {first}{more}: "
