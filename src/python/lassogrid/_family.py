"""What a model predicts: its family, and the classes that the library knows only by number."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _library, _rules
from ._dlpack import to_host
from ._table import (
    as_names,
    declared_levels,
    distinct,
    is_frame,
    is_missing,
    plain,
    spelled,
    words_of,
)

Family = Literal["gaussian", "binomial", "poisson", "multinomial", "cox"]
WITH_CLASSES = "binomial", "multinomial"
_LISTED = 6  # labels in a message
_CLASS = re.compile(r"\b(class,? )(\d+)\b(?!\.\d)")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "number": lambda label: native(float(label)),
    "boolean": lambda label: label.lower().startswith("t"),
}


@dataclass(frozen=True)
class Response:
    family: str = "gaussian"
    classes: tuple[Any, ...] = ()
    """By the library's numbers, so the binomial's positive class comes last."""
    by_row: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Those of offset, event, start and strata that were given, with the names of any columns."""
    proportions: bool = False
    """Whether a binomial y held shares of the class 1."""
    joint_targets: tuple[str, ...] = ()
    """Their names, if several targets are the outputs of one model."""

    @classmethod
    def of_summary(cls, summary: Mapping[str, Any]) -> "Response":
        family, parse = (
            summary.get("family", "gaussian"),
            _PARSERS[summary.get("class_type", "text")],
        )
        _arguments.choice("family", family, _library.FAMILIES)
        classes = tuple(map(parse, summary.get("classes", ())))
        by_row = {name: tuple(summary[name]["columns"]) for name in _rules.SIDES if name in summary}
        proportions = family == "binomial" and not classes
        joint = tuple(summary.get("targets", ())) if summary["settings"].get("joint") else ()
        return cls(family, (0, 1) if proportions else classes, by_row, proportions, joint)

    def as_summary(self) -> dict[str, Any]:
        """With the keys of summary.json."""
        found: dict[str, Any] = {name: {"columns": names} for name, names in self.by_row.items()}
        if self.classes and not self.proportions:
            types = set(map(type, self.classes))
            kind = "boolean" if types == {bool} else "number" if types <= {int, float} else "text"
            found |= {"classes": list(map(spelled, self.classes)), "class_type": kind}
        return found | {"family": self.family}

    @property
    def output_names(self) -> tuple[Any, ...]:
        """Empty if there is only one."""
        return self.classes if self.family == "multinomial" else self.joint_targets

    @property
    def outputs(self) -> int:
        return len(self.output_names) or 1

    @property
    def offsets(self) -> int:
        """How many a row has. Joint targets share one."""
        return 1 if self.joint_targets else self.outputs

    def describe(self, options: _library.Options) -> None:
        options.family = _library.FAMILIES.index(self.family)
        options.n_classes = len(self.classes) if self.family == "multinomial" else 0
        options.joint = options.joint or bool(self.joint_targets)

    def order_offset(self, by_row: dict[str, Any], given: Any, names: Sequence[str]) -> None:
        """Columns that are named as the classes are matched by name, and any others by position."""
        if self.offsets < 2:
            return
        found = places(names or (as_names(given.columns) if is_frame(given) else ()), self.classes)
        if found.min() >= 0 and by_row["offset"].shape[1] == self.offsets:
            by_row["offset"] = by_row["offset"][:, found]

    @contextmanager
    def naming_classes(self) -> Iterator[None]:
        """Puts the user's label in place of each class that a refusal numbers."""
        try:
            yield
        except ValueError as error:
            labels = {str(k): repr(label) for k, label in enumerate(self.classes)}
            error.args = (_CLASS.sub(lambda m: m[1] + labels.get(m[2], m[2]), str(error)),)
            raise

    def title(self) -> str:
        """To begin a result's repr with."""
        joint = f"{self.outputs} joint targets, " if self.joint_targets else ""
        if self.family == "binomial":
            return f"binomial, {self.classes[1]!r} against {self.classes[0]!r}, {joint}"
        if self.family == "multinomial":
            return f"multinomial, {len(self.classes)} classes, "
        return joint if self.family == "gaussian" else f"{self.family}, {joint}"


def listed(labels: Sequence[Any]) -> str:
    return ", ".join([*map(repr, labels[:_LISTED]), *["…"] * (len(labels) > _LISTED)])


def native(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    return int(label) if isinstance(label, float) and label.is_integer() else label


def places(known: Sequence[Any], labels: Sequence[Any]) -> NDArray[np.intp]:
    """Of each label among the known ones, by value or else as text; −1 if it is not there."""
    index = {spelled(label): k for k, label in enumerate(known)}
    index |= {label: k for k, label in enumerate(known)}
    return np.array([index.get(each, index.get(spelled(each), -1)) for each in labels], np.intp)


def _is_text(label: Any) -> bool:
    try:
        float(label)
    except (TypeError, ValueError):
        return isinstance(label, (str, bytes))
    return False


def _refuse_text(name: str, y: Any, family: str) -> None:
    """If y is made of words, as against numbers with a stray word among them."""
    found = distinct(plain(y).ravel())[0]
    labels = list(map(native, found[~is_missing(found)]))
    if labels and all(map(_is_text, labels)):
        fitting = WITH_CLASSES[len(labels) > 2]
        raise ValueError(
            f"the target {name!r} is text ({listed(labels)}), and the {family} family needs "
            f'numbers; to classify, pass family="{fitting}"'
        ) from None


@dataclass
class Target:
    """y as numbers, with NaN where it is missing."""

    values: _arguments.Dense
    words: dict[float, Any] | None = None
    """If y was not numbers: what each value stands for. They rise in the order of the classes."""
    _is_numbered = False
    """Whether `complete` found the values to be the library's own numbers."""

    @classmethod
    def read(cls, name: str, y: Any, family: str, missing: str) -> "Target":
        is_pair = getattr(y, "shape", ())[1:] == (2,) or getattr(getattr(y, "dtype", 0), "names", 0)
        if family == "cox" and is_pair:
            raise ValueError("for Cox, y is only the times; give the events as event=")
        if family not in WITH_CLASSES:
            try:
                return cls(_arguments.targets(y))
            except ValueError:
                if getattr(getattr(y, "dtype", None), "kind", "O") in "OUST":
                    _refuse_text(name, y, family)
                raise
        y = to_host("y", y)
        declared = declared_levels(getattr(y, "dtype", None))
        cells = plain(y if hasattr(y, "iloc") else _arguments.dense_array("y", y))
        if cells.dtype.kind not in "bOUST" and not declared:
            return cls(_arguments.targets(cells))
        flat = (cells.astype(str) if cells.dtype.kind == "S" else cells).ravel()
        found, codes = words_of(flat)
        if not declared and all(isinstance(v, Real) and not isinstance(v, bool) for v in found):
            return cls(_arguments.targets(np.append(found, np.nan)[codes].reshape(cells.shape)))
        as_text = bool(declared) or not all(map(_is_text, found))
        rules: Any = {"role": _rules.TARGET, "as_text": as_text, "as_classes": True}
        column = _rules.read_words(
            name, list(map(spelled, found)), codes, declared, missing, **rules
        )
        ranks, rows = np.unique(column.cells, return_index=True)
        words = dict(zip(ranks.tolist(), flat[rows], strict=True))
        return cls(_arguments.targets(column.cells.reshape(cells.shape)), words)

    def as_categorical(self) -> None:
        """Makes each value a class, even if it is a fraction."""
        self.words = self.words or {value: value for value in np.unique(self.values).tolist()}

    def _labels(self) -> tuple[list[Any], NDArray[np.intp]]:
        """Those that occur, in order, and each cell's place among them."""
        values = np.asarray(self.values)
        for place in np.argwhere(~np.isfinite(values))[:1]:
            raise ValueError(f"y has {values[tuple(place)]} at row {place[0]}, which is no class")
        found = np.sort(values, axis=None)  # which is far quicker than sorting their places
        found = np.append(found[:1], found[1:][found[1:] != found[:-1]])
        labels = [native(self.words[v] if self.words else v) for v in found.tolist()]
        return labels, found.searchsorted(values)

    def _are_shares(self) -> bool:
        values = np.asarray(self.values)
        return not self.words and bool(((values >= 0) & (values <= 1)).all())

    def _are_zeros_and_ones(self) -> bool:
        values = np.asarray(self.values)
        ones = np.count_nonzero(values == 1)
        return not self.words and bool(0 < ones == np.count_nonzero(values != 0) < values.size)

    def complete(self, response: Response, positive: Any) -> Response:
        """With this target's classes."""
        family = response.family
        if positive is not None and family != "binomial":
            raise ValueError(f'positive_class is for family="binomial", not "{family}"')
        if family not in WITH_CLASSES:
            return response
        if family == "binomial" and positive is None and self._are_zeros_and_ones():
            self._is_numbered = True
            return replace(response, classes=(0, 1))
        if family == "binomial" and self._are_shares() and (np.asarray(self.values) % 1).any():
            if positive is not None:
                raise ValueError("y holds proportions, so it cannot go with positive_class")
            return replace(response, classes=(0, 1), proportions=True)
        return replace(response, classes=self._classes(family, positive))

    def _classes(self, family: str, positive: Any) -> tuple[Any, ...]:
        if np.ndim(positive):
            raise ValueError(f"positive_class must be one label, not {positive!r}")
        labels = self._labels()[0]
        if len(labels) > 2 and not self.words and float in map(type, labels):
            raise ValueError(
                f"y has fractions ({listed(labels)}), which look like neither classes nor "
                "proportions from 0 to 1; to make each a class, convert y to text, or name its "
                "column in categorical="
            )
        if len(labels) < 2:
            found = f"only one class, {listed(labels)}" if labels else "no rows"
            raise ValueError(f"y has {found}, so there is nothing to tell apart")
        if family == "binomial" and len(labels) > 2:
            counts = ". For counts, give successes / trials as y, and the trials as weights="
            plink = '. In PLINK\'s coding 0 means missing, so make it NaN and pass missing="drop"'
            is_plinks = not self.words and set(labels) <= {-9, 0, 1, 2} and 0 in labels
            raise ValueError(
                f"y has {len(labels)} values ({listed(labels)}), but the binomial family takes "
                'two, or proportions from 0 to 1; for more classes, pass family="multinomial"'
                + plink * is_plinks
                + counts * (not self.words and labels[0] >= 0)
            )
        place = 1 if positive is None else places(labels, [native(positive)])[0]
        if place < 0:
            raise ValueError(f"positive_class is {positive!r}, but y has only {listed(labels)}")
        return tuple(labels if place else labels[::-1])

    def numbered(self, response: Response) -> _arguments.Dense:
        """As the library takes it."""
        classes = response.classes
        if not classes or self._is_numbered:
            return self.values
        if response.family == "binomial" and set(classes) == {0, 1} and self._are_shares():
            return self.values if classes[1] else 1 - np.asarray(self.values)
        labels, codes = self._labels()
        found = places(classes, labels)[codes]
        for place in np.argwhere(found < 0)[:1]:
            raise ValueError(
                f"y has {labels[codes[tuple(place)]]!r} at row {place[0]}, but the model's classes "
                f"are {listed(classes)}"
            )
        return found.astype(float)
