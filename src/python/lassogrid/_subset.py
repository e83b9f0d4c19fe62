"""lassogrid.subset."""

from ctypes import pointer
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _library, _plots, _results, _save
from ._dlpack import to_host
from ._keywords import DataKeywords, refuse_others
from ._models import Models
from ._request import Origin, Request
from ._views import models, point_at, point_at_csr

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack

COLUMNS = "sizes", "lambdas", "intercept", "rss", "r2", "proven"
"""The arrays of `Subsets` that have an entry for each model."""


@dataclass(repr=False, eq=False)
class Subsets(Models):
    """Best subsets: one entry or row for each size from 0, or for each λ."""

    _COLUMNS = COLUMNS

    sizes: NDArray[np.int64]
    """The most features allowed; with λ, the number chosen."""
    lambdas: NDArray[np.float64] | None
    """None unless λ were given."""
    coef: csr_array
    """Models × features."""
    intercept: NDArray[np.float64]
    rss: NDArray[np.float64]
    """The weighted sum of the squared residuals."""
    r2: NDArray[np.float64]
    proven: NDArray[np.bool_]
    """Whether no other subset is better, to rounding."""
    feature_sd: NDArray[np.float64]
    _origin: Origin

    def _grid(self) -> tuple[str, NDArray[Any]]:
        return ("size", self.sizes) if self.lambdas is None else ("λ", self.lambdas)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the RSS against the size."""
        ax = _plots.axes(ax)
        sizes, rows = np.unique(self.sizes, return_index=True)
        rss, proven = self.rss[rows], self.proven[rows]
        ax.plot(sizes, rss, color="C0", linewidth=1)
        for chosen, face, label in (
            (proven, "C0", "proven the best"),
            (~proven, "w", "not proven"),
        ):
            if chosen.any():
                ax.plot(sizes[chosen], rss[chosen], "o", color="C0", mfc=face, ms=5, label=label)
        ax.locator_params("x", integer=True)
        ax.set(xlabel="Features", ylabel="Residual sum of squares")
        ax.legend(fontsize=9, frameon=False)
        return ax

    def _describe(self, draft: _save.Draft) -> None:
        subsets = _library.Subsets(*self.coef.shape)
        point_at_csr(subsets, self.coef)
        point_at(subsets, self, *COLUMNS, "feature_sd")
        draft.results.append(_save.Found(subsets=pointer(subsets)))

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Subsets: {len(self.sizes)} models of up to {self.sizes.max()} of "
            f"{self.coef.shape[1]} features, {self.proven.sum()} proven>"
        )


def subset(
    X: _arguments.DesignLike,
    y: ArrayLike | None = None,
    max_size: int | None = None,
    lambdas: ArrayLike | None = None,
    *,
    time_limit: float | None = None,
    standardize: bool = True,
    **keywords: "Unpack[DataKeywords]",
) -> Subsets | Any:  # `Any` is the list for a two-dimensional y
    """Finds the features that fit best by least squares, for each size or each λ.

    Args:
        X: n × p, as for `path`.
        y: n values, or n × k for k targets.
        max_size: The most features in a model. By default up to 50, or as many as the λ need.
        lambdas: Values ≥ 0. In place of one model for each size from 0, gives one for each λ,
            which minimises the loss plus λ times its size.
        time_limit: The seconds that proofs may take, for each target. By default 10.
        standardize: Changes nothing, since no subset depends on the units.
        **keywords: `loss`, `intercept`, `weights`, `threads`, `quiet` and those on columns, as for
            `path`. The intercept does not count towards the size.

    Returns:
        A `Subsets`, or for a two-dimensional y `Results` with one per column.

    Raises:
        ValueError: Bad data or options.
        MemoryError: The search does not fit.
    """
    refuse_others("subset", keywords, DataKeywords)
    _arguments.flag("standardize", standardize)
    own = {"max_size": max_size, "lambdas": lambdas, "time_limit": time_limit}
    request = Request(to_host("X", X), to_host("y", y), {**keywords, **own})
    return _results.on_own_rows(request, _search)


def _search(request: Request) -> Any:
    def solve(target: int) -> Subsets:
        (handle,) = request.solve(_library.subset, _library.SubsetsHandle, request.column(target))
        found = _library.Subsets.from_address(handle.value or 0)
        arrays = models(handle, found, COLUMNS, found.n_models)
        return Subsets(**arrays, _origin=request.origin(target))

    return _results.of_request(request, _results.in_turn(request, solve).__getitem__)
