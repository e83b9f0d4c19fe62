"""Which columns of a table are features, and how text becomes indicators."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack, issparse

from . import _arguments
from ._table import Table, default_names, is_frame, unknown

_MOST_NAMED = 5  # in one message
_FEW_LEVELS = 10  # so few are a category, even if no two rows share one
# As on the command line, X is sparse with so many features for each column, and in all.
_SPARSE_RATIO, _SPARSE_FEATURES = 8, 100
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?\b|\d\d?([-/.])\d\d?\2\d{2,4}\b")


def indicator_name(column: str, level: str) -> str:
    return f"{column}={level}"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more


def _spelled(value: Any) -> str:
    """A level's text, which is the same for 1 and 1.0."""
    if isinstance(value, (float, np.floating)) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _texts(table: Table, j: int) -> tuple[list[str], NDArray[np.intp]]:
    found, codes = table.distinct(j)
    return list(map(_spelled, found)), codes


@dataclass(frozen=True)
class Features:
    count: int
    given_names: tuple[str, ...] | None = None
    encodings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each text column's levels. The first is the reference, which has no indicator."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.given_names or default_names(self.count)

    def _columns(self) -> list[str]:
        """Of a table, in the order of their features."""
        firsts, skipped = {}, set()
        for column, levels in self.encodings.items():
            indicators = [indicator_name(column, level) for level in levels[1:]]
            firsts.update(dict.fromkeys(indicators[:1], column))
            skipped.update(indicators[1:])
        return [firsts.get(name, name) for name in self.names if name not in skipped]

    def each(self, option: str, values: Any, usual: float) -> _arguments.Floats:
        """From one value, one for each feature, or a mapping from some names to theirs."""
        if hasattr(values, "iloc") and values.index.dtype.kind == "O":
            values = values.to_dict()
        if not isinstance(values, Mapping):
            return _arguments.each(option, values, self.count, "feature")
        places: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            places.setdefault(name, []).append(j)
        for column, levels in self.encodings.items():
            places[column] = [places[indicator_name(column, level)][0] for level in levels[1:]]
        array = np.full(self.count, usual)
        for name, value in values.items():
            if str(name) not in places:
                raise unknown(option, str(name), places, "feature")
            array[places[str(name)]] = _arguments.real(f"{option}[{name!r}]", value)
        return array

    def match(self, X: Any) -> Any:
        """New data as `_arguments.matrix` gives it: a frame by name, and an array by position."""
        if not is_frame(X):
            return _arguments.matrix(X)
        table, columns = Table(X), self._columns()
        if list(table.names) == columns:
            return encode(table, range(len(columns)), self.encodings)
        absent = [name for name in columns if name not in table]
        if absent and self.given_names is None:
            return encode(table, range(len(table.names)), {})
        if absent:
            raise ValueError(f"X lacks columns that the model needs: {_listed(absent)}")
        return encode(table, [table.place("X", name) for name in columns], self.encodings)


def _indicators(table: Table, j: int, levels: tuple[str, ...], sparse: bool) -> Any:
    texts, codes = _texts(table, j)
    known = {level: k for k, level in enumerate(levels)}
    if unseen := [text for text in texts if text not in known]:
        raise ValueError(
            f"column {table.names[j]!r} has levels that the model has not seen: {_listed(unseen)}"
        )
    level = np.array([*map(known.get, texts), -1])[codes]
    rows = np.flatnonzero((level != 0) & (len(levels) > 1))
    entries = np.where(level[rows] < 0, np.nan, 1), (rows, np.maximum(level[rows] - 1, 0))
    block = csc_array(entries, shape=(table.rows, len(levels) - 1))
    return block if sparse else block.toarray(order="F")


def _as_numbers(table: Table, j: int) -> NDArray[np.float64]:
    if table.kind(j) == "other":
        raise ValueError(
            f"column {table.names[j]!r} holds {table.type_name(j)}, which is neither numbers nor "
            "text; convert it, or leave it out with ignore="
        )
    return np.asarray(_arguments.floats(f"column {table.names[j]!r}", table.values(j)), float)


def encode(table: Table, places: Sequence[int], encodings: Mapping[str, tuple[str, ...]]) -> Any:
    """The matrix of these columns. A missing value is NaN."""
    features = len(places) + sum(len(levels) - 2 for levels in encodings.values())
    sparse = features > max(_SPARSE_RATIO * len(places), _SPARSE_FEATURES)
    blocks: list[Any] = []
    run: list[int] = []  # of numeric columns, which are converted together
    for j in places:
        levels = encodings.get(table.names[j])
        if levels is None and table.kind(j) == "numbers":
            run.append(j)
            continue
        blocks += [table.numbers(run)] if run else []
        run = []
        blocks += [
            _indicators(table, j, levels, sparse) if levels else _as_numbers(table, j)[:, None]
        ]
    blocks += [table.numbers(run)] if run or not blocks else []
    if len(blocks) == 1:
        return blocks[0]
    if any(map(issparse, blocks)):
        return hstack(list(map(csc_array, blocks)), "csc")
    shape = table.rows, sum(block.shape[1] for block in blocks)
    return np.concatenate(blocks, axis=1, out=np.empty(shape, order="F"))


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _check_is_category(name: str, texts: list[str], codes: NDArray[np.intp]) -> None:
    is_number = np.array([_number(text) is not None for text in texts])
    rows = np.flatnonzero(codes >= 0)
    words = rows[~is_number[codes[rows]]]
    if 2 * len(words) < len(rows):
        raise ValueError(
            f"column {name!r} holds numbers, but row {words[0]} has {texts[codes[words[0]]]!r}; "
            "correct it, or name the column in categorical="
        )
    dates = all(map(_DATE.match, texts))
    if dates or len(texts) > max(_FEW_LEVELS, len(rows) / 2):
        raise ValueError(
            f"column {name!r} looks like {'a date' if dates else 'an identifier'}; leave it out "
            "with ignore=, or name it in categorical="
        )


def _levels(table: Table, j: int, declared: bool) -> tuple[str, ...] | None:
    """In the command line's order. None for numbers that are held as text or objects."""
    texts, codes = _texts(table, j)
    if all(_number(text) is not None for text in texts):
        return tuple(sorted(set(texts), key=float)) if declared and texts else None
    if not declared:
        _check_is_category(table.names[j], texts, codes)
    return tuple(sorted(set(texts)))


def learn(table: Table, places: Sequence[int], categorical: set[int]) -> Features:
    names: list[str] = []
    encodings = {}
    for j in places:
        name, kind = table.names[j], table.kind(j)
        declared = j in categorical or kind == "levels"
        levels = _levels(table, j, declared) if declared or kind == "text" else None
        if levels is not None:
            encodings[name] = levels
        names += [name] if levels is None else [indicator_name(name, each) for each in levels[1:]]
    plain = not table.named and len(places) == len(table.names) and not encodings
    return Features(len(names), None if plain else tuple(names), encodings)
