"""A model's features, and how a table's columns become them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _rules
from ._columns import Columns, indicator_names
from ._table import Table, default_names

Members = Mapping[Any, Any] | None
"""Each group's features, by its name, which overrules a feature's."""


_PLACE = re.compile(r"(?<=^X is )(\w+ at row )(\d+), column (\d+)|column (\d+) of X")


def _unknown(option: str, name: str, known: Sequence[str], has_groups: bool) -> ValueError:
    close = get_close_matches(name, known, 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    kind = "feature or group" if has_groups else "feature"
    return ValueError(f"{option}: there is no {kind} named {name!r}{hint}")


@dataclass(frozen=True)
class Features:
    count: int
    given_names: tuple[str, ...] | None = None
    encodings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each text column's levels, in the order of their features."""
    unreferenced: frozenset[str] = frozenset()
    """The text columns with an indicator for every level. In the others the first has none."""
    means: tuple[float, ...] | None = None
    """Of each feature, if missing values were filled."""
    alleles: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    """The effect alleles of a .bed's markers, and their others."""
    covariates: int = 0
    """How many of the last features are those."""

    @classmethod
    def of(cls, columns: Columns) -> "Features":
        table, names, texts = columns.table, columns.feature_names(), columns.texts()
        plain = not table.named and len(columns.places) == len(table.names) and not texts
        return cls(
            len(names),
            None if plain else names,
            {name: column.levels for name, column in texts.items()},
            frozenset(name for name, column in texts.items() if not column.has_reference),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.given_names or default_names(self.count)

    def renamed(self, message: str, rows: Any = None) -> str:
        """The library's message, with columns' names, and places among the `rows` as given."""

        def rename(match: re.Match[str]) -> str:
            j = int(match[3] or match[4])
            column = f"column {self.given_names[j]!r}" if self.given_names else f"column {j}"
            if match[4]:
                return f"{column} of X"
            return f"{match[1]}{match[2] if rows is None else rows[int(match[2])]}, {column}"

        return _PLACE.sub(rename, message)

    def reference(self, column: str) -> str | None:
        return None if column in self.unreferenced else self.encodings[column][0]

    def _indicators(self) -> Iterator[tuple[str, range]]:
        """Each text column's features."""
        start = 0
        for column, levels in self.encodings.items():
            wanted = indicator_names(column, levels, column not in self.unreferenced)
            while self.names[start : start + len(wanted)] != wanted:
                start = self.names.index(wanted[0], start + 1)
            yield column, range(start, start + len(wanted))
            start += len(wanted)

    def as_summary(self) -> dict[str, Any]:
        """With the keys of summary.json."""
        encodings = {
            column: {
                "reference": self.reference(column),
                "levels": self.encodings[column],
                "first_feature": places.start,
            }
            for column, places in self._indicators()
        }
        numbered = 0 if self.given_names else self.count
        means = {"means": self.means} if self.means else {}
        genetic: dict[str, Any] = {"covariates": self.covariates} if self.covariates else {}
        if self.alleles:
            genetic["effect_alleles"], genetic["other_alleles"] = self.alleles
        return {"encodings": encodings, "numbered_columns": numbered} | means | genetic

    def widths(self) -> list[int]:
        """How many features each of the table's columns became."""
        widths = np.ones(self.count, int)
        for _, places in self._indicators():
            widths[places], widths[places.start] = 0, len(places)
        return list(widths[widths > 0].tolist())

    def _places(self, groups: Members) -> dict[str, Any]:
        """The features that each name stands for."""
        places: dict[str, Any] = {}
        for j, name in enumerate(self.names):
            places.setdefault(name, []).append(j)
        places |= {column: list(features) for column, features in self._indicators()}
        return places | {str(name): features for name, features in (groups or {}).items()}

    def by_name(self, option: str, values: Any, groups: Members = None) -> Any:
        """A series as a mapping, unless its labels only count the features; else `values`."""
        if not hasattr(values, "iloc") or values.ndim != 1:
            return values
        labels, places = values.index, self._places(groups)
        if not labels.is_unique:
            raise ValueError(f"{option} has the label {labels[labels.duplicated()][0]!r} twice")
        if labels.dtype.kind in "iu" and not all(str(label) in places for label in labels):
            if np.array_equal(labels, range(self.count)):
                return values
            if self.given_names is None and labels.isin(range(self.count)).all():
                return dict(zip(np.array(self.names)[labels], values, strict=True))
        return values.to_dict()

    def find(
        self, option: str, values: Mapping[Any, Any], groups: Members = None
    ) -> Iterator[tuple[Any, Any, Any]]:
        """Each name, the features that it stands for, and its value."""
        places = self._places(groups)
        for name, value in values.items():
            found = (groups or {}).get(name, places.get(str(name)))  # so that 1.0 finds 1
            if found is None:
                raise _unknown(option, str(name), list(places), bool(groups))
            yield name, found, value

    def each(
        self, option: str, values: Any, usual: float, groups: Members = None
    ) -> _arguments.Floats:
        """From one value, one for each feature, or a mapping from some names to theirs."""
        values = self.by_name(option, values, groups)
        if not isinstance(values, Mapping) and (np.ndim(values) or not self.covariates):
            return _arguments.each(option, values, self.count, "feature")
        if not isinstance(values, Mapping):
            usual, values = _arguments.real(option, values), {}
        array = np.full(self.count, usual)
        if option == "penalty_factor":
            array[self.count - self.covariates :] = 0
        for name, places, value in self.find(option, values, groups):
            array[places] = _arguments.real(f"{option}[{name!r}]", value)
        return array

    def wanted_of(self, table: Table) -> dict[str, Any]:
        """The keywords for `_rules.Roles` that find the model's columns in new data, by name."""
        by_place = self.given_names is None and not set(self.names) <= set(table.names)
        if by_place or (not self.encodings and table.names == self.names):
            return {}
        return {
            "features": self.names,
            "encodings": json.dumps(replace(self, means=None).as_summary()),
        }

    def read(
        self, table: Table, roles: _rules.Roles, missing: str, unused: NDArray[np.bool_] | None
    ) -> Columns:
        known = ((levels, name not in self.unreferenced) for name, levels in self.encodings.items())
        with _rules.Faults() as faults:
            rules = {"faults": faults, "has_gap_levels": self.means is not None}
            return Columns.of_model(table, roles, missing, known, unused, **rules)
