"""Some of a table's columns, read by the rules and laid out as a matrix."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csc_array, issparse

from . import _arguments, _rules
from ._gaps import Gaps
from ._table import Table


def indicator_names(column: str, levels: Sequence[str], has_reference: bool) -> tuple[str, ...]:
    return tuple(f"{column}={level}" for level in levels[has_reference:])


def _read(table: Table, j: int, known: Sequence[str], missing: str, **rules: Any) -> Any:
    return _rules.read_words(table.names[j], *table.words(j), known, missing, **rules)


class Columns:
    def __init__(self, table: Table, places: list[int], words: dict[int, _rules.Column]) -> None:
        """`words` has those that the table does not hold as plain numbers, by place."""
        self.table, self.places, self._words = table, places, words
        self._number_places = [j for j in places if j not in words]
        self._numbers = table.numbers(self._number_places)
        self.notes = [note for column in words.values() for note in column.notes]

    @classmethod
    def of_features(
        cls, table: Table, roles: _rules.Roles, missing: str, texts: Collection[int], **rules: Any
    ) -> "Columns":
        """`texts` are the places of those that are already known to hold levels."""
        places, words = roles.places(_rules.FEATURE), {}
        for j in filter((table.others | roles.marked).__contains__, places):
            as_text = bool(roles.as_text[j]) or table.kind(j) == "levels" or j in texts
            own = {"as_text": as_text, "reference": roles.reference(j)}
            words[j] = _read(table, j, table.declared(j), missing, **own, **rules)
        return cls(table, places, words)

    @classmethod
    def of_model(
        cls,
        table: Table,
        roles: _rules.Roles,
        missing: str,
        encodings: Iterable[tuple[tuple[str, ...], bool]],
        unused: NDArray[np.bool_] | None,
        **rules: Any,
    ) -> "Columns":
        """`encodings` are each text column's levels, and whether it has a reference.

        A column whose features are all `unused` may lack values.
        """
        places, words, rest = roles.places(_rules.FEATURE), {}, iter(encodings)
        wanted, extra = table.others | roles.marked, 0
        for place, j in enumerate(places if wanted else ()):
            if j not in wanted:
                continue
            levels, has_reference = next(rest) if roles.as_text[j] else ((), False)
            first, width = place + extra, len(levels) - has_reference if levels else 1
            extra += width - 1
            is_idle = unused is not None and bool(unused[first : first + width].all())
            own = {"as_text": bool(levels), "for_model": True, "is_idle": is_idle}
            reference = levels[0].encode() if has_reference else None
            read = _read(table, j, levels, missing, reference=reference, **own, **rules)
            words[j] = _rules.Column(read.cells, levels, has_reference, read.notes)
        return cls(table, places, words)

    @classmethod
    def numeric(cls, table: Table, places: list[int], role: int, missing: str) -> Any:
        """Columns that are not features and must hold numbers, as a dense matrix."""
        others = [j for j in places if j in table.others]
        matrix = cls(
            table, places, {j: _read(table, j, (), missing, role=role) for j in others}
        ).matrix()
        return matrix.toarray() if issparse(matrix) else matrix

    @property
    def text_places(self) -> list[int]:
        return [j for j, column in self._words.items() if column.levels]

    def texts(self) -> dict[str, _rules.Column]:
        found: dict[str, _rules.Column] = {}
        for j in self.text_places:
            if found.setdefault(self.table.names[j], self._words[j]) is not self._words[j]:
                raise ValueError(f"X has several text columns named {self.table.names[j]!r}")
        return found

    def feature_names(self) -> tuple[str, ...]:
        names: list[str] = []
        for j in self.places:
            name, column = self.table.names[j], self._words.get(j)
            if column and column.levels:
                names += indicator_names(name, column.levels, column.has_reference)
            else:
                names.append(name)
        return tuple(names)

    def number_gaps(self) -> Gaps:
        """In the columns that the table holds as numbers."""
        return Gaps(self._numbers, [self.table.names[j] for j in self._number_places])

    def word_gaps(self) -> list[tuple[str, NDArray[np.intp]]]:
        """The name of each other column, and the rows that it lacks."""
        words = self._words.items()
        return [(self.table.names[j], np.flatnonzero(np.isnan(each.cells))) for j, each in words]

    def check_numbers(self, y: _arguments.Floats, fills: bool, faults: _rules.Faults) -> bool:
        """Refuses identifiers and dates, and says whether the last row is of totals."""
        spelt = [j for j, column in self._words.items() if not column.levels]
        cells = [self._words[j].cells for j in spelt]
        numbers = np.column_stack([self._numbers, *cells]) if spelt else self._numbers
        names = [self.table.names[j] for j in self._number_places + spelt]
        totals, notes = _rules.check_numbers(
            numbers, y, names, self.table.last_words(), fills, faults
        )
        self.notes += notes
        return totals

    def _entries(self, j: int, start: int) -> tuple[Any, Any, Any]:
        """The rows, features and values that a column of words sets."""
        column = self._words[j]
        if not column.levels:
            rows = np.flatnonzero(column.cells)
            return rows, np.full(len(rows), start), column.cells[rows]
        rows = np.flatnonzero(column.cells >= column.has_reference)
        features = column.cells[rows].astype(np.intp) + (start - column.has_reference)
        return rows, features, np.ones(len(rows))

    def matrix(self) -> Any:
        """As `_arguments.matrix` gives it. A missing level sets no indicator."""
        if not self._words:
            return self._numbers
        starts, count = {}, 0
        for j in self.places:
            starts[j], column = count, self._words.get(j)
            count += len(column.levels) - column.has_reference if column and column.levels else 1
        shape = self.table.rows, count
        kept = np.array([starts[j] for j in self._number_places], np.intp)
        entries = (self._entries(j, starts[j]) for j in self._words)
        if issparse(self._numbers) or _rules.are_sparse(len(self.places), count):
            numbers = coo_array(self._numbers)
            parts = zip((numbers.row, kept[numbers.col], numbers.data), *entries, strict=True)
            rows, features, values = map(np.concatenate, parts)
            return csc_array((values, (rows, features)), shape)
        matrix = np.zeros(shape, order="F")
        matrix.T[kept] = self._numbers.T
        for rows, features, values in entries:
            matrix[rows, features] = values
        return matrix
