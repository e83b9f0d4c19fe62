"""lassogrid.stability."""

from ctypes import pointer
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments, _keywords, _library, _plots, _results, _save
from ._models import Result
from ._request import Origin, Request
from ._views import csr_view, point_at, point_at_csr, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from scipy.sparse import csr_array
    from typing_extensions import Unpack

_RULES = "resamples", "threshold", "false_selections", "seed"


@dataclass(repr=False, eq=False)
class Stability(Result):
    """How often each feature is selected on half of the rows."""

    lambdas: NDArray[np.float64]
    """Falling."""
    frequency: "csr_array"
    """λ × features: the share of resamples that select the feature."""
    max_frequency: NDArray[np.float64]
    """For each feature, over λ."""
    selected: NDArray[np.int32]
    """The features whose `max_frequency` reaches the threshold, rising."""
    entrants: int
    """The most features, or groups, that one resample may bring in."""
    unconverged: int
    """How many λ missed `tol`, over all the resamples."""
    resamples: int
    threshold: float
    false_selections: float
    seed: int
    _origin: Origin

    @property
    def selected_names(self) -> list[str]:
        names = self.feature_names
        return [names[j] for j in self.selected]

    @property
    def selected_groups(self) -> list[Any]:
        """The names of the groups of the `selected` features."""
        groups = self._groups
        return [groups.names[g] for g in np.unique(groups.of[self.selected])]

    def plot(self, ax: "Axes | None" = None, *, labels: int = _plots.LABELS) -> "Axes":
        """Draws the frequencies along the grid, and names the most frequent features or groups."""
        ax, groups, count = _plots.axes(ax), self._groups, len(self.selected_groups)
        # A group's most frequent feature stands for it, since others may be excluded or constant.
        order = np.argsort(-self.max_frequency, kind="stable")
        standing = order[np.unique(groups.of[order], return_index=True)[1]]
        drawn = _plots.leading(self.max_frequency[standing], labels)
        values = self.frequency[:, standing[drawn]].toarray()
        # Once every resample has reached its cap, the lines are flat.
        changes = np.flatnonzero(np.diff(values, axis=0).any(axis=1))
        shown = int(1.1 * changes[-1]) + 2 if len(changes) else len(values)
        peaks = values[:, :labels].argmax(axis=0) if len(drawn) else []
        rows, x = _plots.along(ax, "λ", self.lambdas[:shown], list(peaks))
        lines = _plots.draw_lines(ax, x, values[rows], labels)
        for line in lines[count:]:
            line.set(linestyle=":", linewidth=1)
        ax.axhline(self.threshold, color="k", linewidth=0.8, linestyle="--")
        ax.set_title(f"{count} selected, at {self.threshold:g}", size=9, loc="left")
        ax.set(ylim=(-0.02, 1.02), ylabel="Selection frequency")
        active = int(np.count_nonzero(self.max_frequency[standing]))
        return _plots.finish(ax, lines, list(map(str, groups.names)), drawn, active, self._unit)

    def _shared(self) -> dict[str, Any]:
        return super()._shared() | {name: getattr(self, name) for name in _RULES}

    def _describe(self, draft: _save.Draft) -> None:
        found = _library.Frequencies(*self.frequency.shape, n_selected=len(self.selected))
        point_at_csr(found, self.frequency, ("start", "feature", "frequency"))
        point_at(found, self, "lambdas", "max_frequency", "selected", "entrants", "unconverged")
        draft.results.append(_save.Found(frequencies=pointer(found)))
        draft.saved.resampling = pointer(point_at(_library.Resampling(), self, *_RULES))

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Stability: {self._origin.response.title()}{len(self.selected)} of "
            f"{self._counted()} reach {self.threshold:g} in {self.resamples} "
            "resamples>"
        )


def stability(
    X: _arguments.DesignLike,
    y: ArrayLike | None = None,
    lambdas: ArrayLike | None = None,
    *,
    resamples: int = 100,
    threshold: float = 0.6,
    false_selections: float = 1.0,
    seed: int = 0,
    groups: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    **keywords: "Unpack[_keywords.PathKeywords]",
) -> Stability | Any:  # `Any` is the list for a two-dimensional y
    """Finds the features that are selected on most halves of the rows.

    Args:
        X: n × p, as for `path`.
        y: n values, n × k for k targets, or the name of a column.
        lambdas: As for `path`.
        resamples: How many halves to draw.
        threshold: The frequency that selects a feature; above 0.5.
        false_selections: The most to expect. With the threshold, it caps how many features may
            enter in one resample, by Meinshausen and Bühlmann's bound.
        seed: For drawing the halves. They do not depend on the device or the threads.
        groups: A label for each row, or the name of a column. Whole groups are drawn.
        l1_ratio: Above 0.
        **keywords: As for `path`, but for `radii`.

    Returns:
        A `Stability`, or for a two-dimensional y without `joint`, `Results` of those.
    """
    _keywords.refuse_others("stability", keywords, _keywords.PathKeywords)
    own = {"lambdas": lambdas, "groups": groups, "l1_ratio": l1_ratio}
    request = Request(X, y, {**keywords, **own})
    resampling = request.resampling(seed)
    resampling.resamples = _arguments.count("resamples", resamples)
    resampling.threshold = _arguments.real("threshold", threshold)
    resampling.false_selections = _arguments.real("false_selections", false_selections)
    return _results.on_own_rows(request, lambda own: _resample(own, resampling))


def _resample(request: Request, resampling: _library.Resampling) -> Any:
    def solve(target: int) -> Stability:
        y = request.column(target)
        (handle,) = request.solve(_library.stability, _library.FrequenciesHandle, y, resampling)
        found = _library.Frequencies.from_address(handle.value or 0)
        shape = found.n_lambdas, found.n_features
        return Stability(
            lambdas=view(handle, found.lambdas, found.n_lambdas),
            frequency=csr_view(handle, shape, found.start, found.feature, found.frequency),
            max_frequency=view(handle, found.max_frequency, found.n_features),
            selected=view(handle, found.selected, found.n_selected, "i4"),
            entrants=found.entrants,
            unconverged=found.unconverged,
            **{name: getattr(resampling, name) for name in _RULES},
            _origin=request.origin(target),
        )

    results = _results.in_turn(request, solve)
    request.warn_unconverged(sum(result.unconverged for result in results), "resamples")
    return _results.of_request(request, results.__getitem__)
