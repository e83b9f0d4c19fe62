"""Which rows a call holds out: told to the library, read back from it, and saved."""

from collections.abc import Iterable, Iterator, Sequence
from ctypes import pointer
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _by_row, _library, _save
from ._dlpack import to_host
from ._request import Request
from ._rules import strings
from ._views import view

_TRAINS, _TESTS = 1, 2  # of lassogrid_use


class _Splitter(Protocol):
    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any: ...


Splits = _Splitter | Iterable[tuple[Any, Any]]


def are_splits(folds: Any) -> bool:
    if isinstance(folds, (list, tuple)) and folds:
        return isinstance(folds[0], (list, tuple, np.ndarray))
    return isinstance(folds, Iterator) or (
        hasattr(folds, "split") and hasattr(folds, "get_n_splits")
    )


def list_splits(folds: Any, request: Request) -> NDArray[np.uint8]:
    """Splits × the request's rows. A list counts the rows as they were given."""
    rows, kept = request.rows_given, request.kept
    if hasattr(folds, "split"):
        rows, kept, groups = request.x.rows, None, request.by_row.pop("groups", None)
        folds = folds.split(request.X, to_host("y", request.y), groups)
    found = []
    for number, pair in enumerate(folds):
        uses = np.zeros(rows, np.uint8)
        try:
            train, test = (np.arange(rows)[np.asarray(part)] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"folds: split {number} is not a pair of lists of rows: {error}"
            ) from None
        uses[train], uses[test] = _TRAINS, _TESTS
        if np.count_nonzero(uses) != len(train) + len(test):
            raise ValueError(f"folds: split {number} lists a row twice")
        found.append(uses if kept is None else uses[kept])
    if not found:
        raise ValueError("folds has no splits")
    return np.array(found)


def _compare(resampling: _library.Resampling, l1_ratios: Sequence[float]) -> None:
    if l1_ratios:
        _library.point(resampling, "l1_ratios", l1_ratios)
        resampling.n_l1_ratios = len(l1_ratios)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that were held out: all of X in turn, or the validation data."""

    by: str
    """One of "rows", "groups", "labels", "splits" and "file", which is validation data."""
    seed: int
    folds: int
    count: int
    """Of the rows."""
    rows: NDArray[np.int64] | None
    """Their places in X, which skip any that were dropped. None with validation data."""
    fold: NDArray[Any] | None
    """Each one's fold: from 0, or −1 for no one fold; or its label. None with validation data."""
    observed: NDArray[np.float64] | None
    """Their y, or its place among the labels. None with validation data, or with `keep`."""
    measure: str = "deviance"
    """What they judged the models by."""
    forward: bool = False
    """Whether each fold was predicted from the rows before it."""

    def _shared(self) -> dict[str, Any]:
        about = self.by, str(self.seed), str(self.count), self.measure, str(self.forward)
        labels = self.fold if self.by == "labels" else str(self.seed)  # own rows deal their own
        return {"held-out rows": self.rows, "folds": labels, "way of holding rows out": about}

    def _describe(self, saved: _save.Saved, found: Any, l1_ratios: Sequence[float]) -> None:
        """`found` is the library's structure that has `n_rows`, `n_folds` and `fold`."""
        point = _library.point
        found.n_rows, found.n_folds = self.count, self.folds
        resampling = _library.Resampling(
            seed=self.seed, forward=self.forward, measure=_library.MEASURES.index(self.measure)
        )
        _compare(resampling, l1_ratios)
        if self.fold is not None and self.rows is not None:
            labels, codes = np.unique(self.fold, return_inverse=True)
            point(found, "fold", codes if self.by == "labels" else self.fold, "i4")
            point(saved, "labels", codes, "i8")
            saved.label_names = strings(map(str, labels))
            if self.by == "splits":
                point(
                    resampling, "splits", [0], "u1"
                )  # the writer asks only whether there were any
            elif self.by != "rows":
                point(resampling, "groups" if self.by == "groups" else "fold_labels", codes, "i8")
            saved.file_rows = self.rows[-1] + 1
            point(saved, "dropped", ~np.isin(np.arange(saved.file_rows), self.rows), "b1")
        saved.resampling = pointer(resampling)


class Plan:
    """How a request is to be cross-validated, or scored on validation data."""

    def __init__(
        self,
        request: Request,
        seed: int = 0,
        validation: Any = None,
        l1_ratios: tuple[float, ...] = (),
        measure: str | None = None,
        splits: NDArray[np.uint8] | None = None,
    ) -> None:
        """`l1_ratios` are to be compared, in place of the request's one."""
        self.resampling = resampling = request.resampling(seed)
        if measure is not None:
            resampling.measure = _arguments.choice("measure", measure, _library.MEASURES)
        self.l1_ratios = l1_ratios
        _compare(resampling, l1_ratios)
        self._by, self._labels = "groups" if resampling.groups else "rows", None
        self._rows = request.kept
        if "fold_column" in request.by_row:
            self._by, (labels, codes) = "labels", request.labels("fold_column")
            self._labels = labels[codes]
            _library.point(resampling, "fold_labels", codes, "i8")
        if splits is not None:
            self._by, resampling.folds = "splits", len(splits)
            if splits.all() and ((splits == _TESTS).sum(axis=0) == 1).all():  # which is quicker
                _library.point(resampling, "fold_labels", splits.argmax(axis=0), "i8")
            else:
                _library.point(resampling, "splits", splits, "u1")
        if validation is not None:
            self._by, sample = "file", request.held_out(validation)
            resampling.validation_x = pointer(_arguments.design(sample.X))
            resampling.validation_y = pointer(_arguments.dense_matrix(sample.y))
            _by_row.point(resampling, sample.by_row, request.response.offsets, "validation_")

    def outcome(self, handle: _library.Handle, found: Any) -> HeldOut:
        """From the library's structure that has `n_rows`, `n_folds` and `fold`."""
        seed, measure = self.resampling.seed, _library.MEASURES[self.resampling.measure]
        held = HeldOut(self._by, seed, found.n_folds, found.n_rows, None, None, None, measure)
        if not found.fold:
            return held
        fold = view(handle, found.fold, found.n_rows, "i4")
        return replace(
            held,
            rows=np.arange(found.n_rows) if self._rows is None else self._rows,
            fold=fold if self._labels is None else self._labels,
            forward=self.resampling.forward,
        )
