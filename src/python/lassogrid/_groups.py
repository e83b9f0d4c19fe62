"""Features that enter or leave together, by the user's labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ._dlpack import to_host
from ._family import native
from ._features import Features
from ._table import Table, distinct, is_frame, plain

_OPTION = "feature_groups"


@dataclass(frozen=True, eq=False)
class Groups:
    names: tuple[Any, ...]
    """In the order of their first features. A feature with no label is a group, by its own name."""
    of: NDArray[np.int64]
    """Each feature's place among those."""
    labelled: NDArray[np.bool_]
    """By group."""

    @classmethod
    def single(cls, features: Features) -> "Groups":
        return cls(features.names, np.arange(features.count), np.zeros(features.count, bool))

    @classmethod
    def of_labels(cls, labels: Sequence[Any], features: Features) -> "Groups":
        """From each feature's, which may be missing."""
        found, codes = distinct(np.fromiter(labels, object, len(labels)))
        missing = np.fromiter(map(_is_missing, found), bool, len(found))
        heads = np.unique(codes, return_index=True)[1][codes]
        heads, of = np.unique(
            np.where(missing[codes], range(len(codes)), heads), return_inverse=True
        )
        names, labelled = list(map(native, found[codes[heads]])), ~missing[codes[heads]]
        own = features.names if missing.any() else ()
        for group in np.flatnonzero(~labelled):
            names[group] = own[heads[group]]
        return cls(tuple(names), of, labelled)

    @classmethod
    def _of_integers(cls, labels: NDArray[np.integer[Any]]) -> "Groups":
        """As `of_labels`, without a Python object for each feature."""
        begins = np.ones(len(labels), bool)  # of runs of one label
        np.not_equal(labels[1:], labels[:-1], out=begins[1:])
        names, of = labels[begins], begins.cumsum() - 1
        if not (names[1:] > names[:-1]).all():
            heads, codes = np.unique(names, return_index=True, return_inverse=True)[1:]
            heads, places = np.unique(heads[codes], return_inverse=True)
            names, of = names[heads], places[of]
        return cls(tuple(names.tolist()), of, np.ones(len(names), bool))

    @classmethod
    def read(cls, given: Any, features: Features, ignored: Sequence[str]) -> "Groups":
        """From the keyword `feature_groups`."""
        if (
            type(given) is np.ndarray
            and given.dtype.kind in "iu"
            and given.shape == (features.count,)
        ):
            return cls._of_integers(given)
        groups = cls.of_labels(_labels(given, features, set(ignored)), features)
        groups._check_names()
        return groups

    def _check_names(self) -> None:
        """A folder and `penalty_factor` know a group by its name as text."""
        seen: dict[str, Any] = {}
        for name in compress(self.names, self.labelled):
            if seen.setdefault(str(name), name) is not name:
                raise ValueError(f"{_OPTION} has both {seen[str(name)]!r} and {name!r} as labels")

    def namesakes(self) -> list[str]:
        """The features in no group whose names are groups' labels."""
        if self.labelled.all():
            return []
        labels = set(compress(self.names, self.labelled))
        return [name for name in compress(self.names, ~self.labelled) if name in labels]

    def notes(self) -> list[str]:
        """On what looks mistaken."""
        if len(self.names) == len(self.of):
            return [f"{_OPTION} puts no two features in one group"]
        return [
            f"{_OPTION} has a group {name!r}, but does not put the feature {name!r} in it"
            for name in self.namesakes()[:1]
        ]

    def labels(self) -> tuple[Any, ...]:
        """Each feature's, or None."""
        by_group = [
            name if has else None for name, has in zip(self.names, self.labelled, strict=True)
        ]
        return tuple(map(by_group.__getitem__, self.of.tolist()))

    def as_text(self) -> list[str | None]:
        """As summary.json has the labels."""
        return [None if label is None else str(label) for label in self.labels()]

    def members(self) -> dict[Any, NDArray[np.intp]]:
        """The features of each label."""
        each = np.split(self.of.argsort(kind="stable"), np.bincount(self.of).cumsum()[:-1])
        return dict(compress(zip(self.names, each, strict=True), self.labelled))

    def norms(self, coef: csr_array, outputs: int, scales: Any) -> csr_array:
        """Models × groups, from a row for each model and output, and a scale for each feature."""
        starts, places, values = [0], [], []
        ends = coef.indptr[::outputs].tolist()
        for span in map(slice, ends, ends[1:]):
            features = coef.indices[span].astype(np.intp)
            scaled = coef.data[span] * scales[features]
            unit = abs(scaled).max(initial=0) or 1  # so that no square overflows
            squares = np.bincount(self.of[features], np.square(scaled / unit))
            places.append(np.flatnonzero(squares != 0))
            values.append(unit * np.sqrt(squares[places[-1]]))
            starts.append(starts[-1] + len(places[-1]))
        arrays = np.concatenate(values), np.concatenate(places), starts
        return csr_array(arrays, (len(values), len(self.names)))


def _is_missing(label: Any) -> bool:
    same = label == label  # which for pandas' NA is neither true nor false
    return label is None or not (isinstance(same, (bool, np.bool_)) and same)


def _check_hashable(labels: Iterable[Any]) -> None:
    try:
        hash(tuple(labels))
    except TypeError as error:
        raise ValueError(
            f"{_OPTION} takes each feature's label, not each group's features ({error})"
        ) from None


def _from_frame(table: Table) -> dict[Any, Any]:
    if len(table.names) != 2:
        raise ValueError(
            f"{_OPTION}: a data frame must have two columns, the features' names and their "
            f"labels, not {len(table.names)}"
        )
    names, labels = table.values(0).tolist(), table.values(1).tolist()
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{_OPTION} names {name!r} twice, but groups cannot overlap")
    return dict(zip(names, labels, strict=True))


def _labels(given: Any, features: Features, ignored: set[str]) -> list[Any]:
    """One for each feature."""
    if is_frame(given):
        given = _from_frame(Table(given))
    if isinstance(given, str):
        if given != "columns":
            raise ValueError(f'{_OPTION} must be labels, a mapping or "columns", not {given!r}')
        given = {column: column for column in features.encodings}
    given = features.by_name(_OPTION, to_host(_OPTION, given))
    if isinstance(given, Mapping):
        _check_hashable(given.values())
        labels: list[Any] = [None] * features.count
        wanted = {name: label for name, label in given.items() if str(name) not in ignored}
        for _, places, label in features.find(_OPTION, wanted):
            for j in places:
                labels[j] = label
        return labels
    if hasattr(given, "__array__"):
        given = plain(given)
        given = given.tolist() if given.dtype.kind in "biufOU" or not given.ndim else list(given)
    if not isinstance(given, Iterable) or isinstance(given, (set, frozenset)):
        raise ValueError(f'{_OPTION} must be labels, a mapping or "columns", not {given!r}')
    labels = list(given)
    _check_hashable(labels)
    if len(labels) == features.count:
        return labels
    widths = features.widths()
    if len(labels) == len(widths):
        return [label for label, width in zip(labels, widths, strict=True) for _ in range(width)]
    columns = f", or for each of their {len(widths)} columns" * (len(widths) != features.count)
    raise ValueError(
        f"{_OPTION} must have a label for each of the {features.count} features{columns}, not "
        f"{len(labels)}"
    )
