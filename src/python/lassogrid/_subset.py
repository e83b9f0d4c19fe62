"""lassogrid.subset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _library, _plots
from ._keywords import DataKeywords, refuse_others
from ._models import Models
from ._request import Origin, Request
from ._views import coefficients, view

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack


@dataclass(repr=False, eq=False)
class Subsets(Models):
    """Best subsets: one entry or row for each size from 0, or for each λ."""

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
        return _plots.subsets(self, ax)

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Subsets: {len(self.sizes)} models of up to {self.sizes.max()} of "
            f"{self.coef.shape[1]} features, {self.proven.sum()} proven>"
        )


def _wrap(result: _library.Handle, origin: Origin) -> Subsets:
    assert result.value
    subsets = _library.Subsets.from_address(result.value)
    count = subsets.n_models
    return Subsets(
        sizes=view(result, subsets.sizes, count, "i8"),
        lambdas=view(result, subsets.lambdas, count) if subsets.lambdas else None,
        coef=coefficients(result, subsets, count),
        intercept=view(result, subsets.intercept, count),
        rss=view(result, subsets.rss, count),
        r2=view(result, subsets.r2, count),
        proven=view(result, subsets.proven, count, "b1"),
        feature_sd=view(result, subsets.feature_sd, subsets.n_features),
        _origin=origin,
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
        A `Subsets`, or for a two-dimensional y a list with one per column.

    Raises:
        ValueError: Bad data or options.
        MemoryError: The search does not fit.
    """
    refuse_others("subset", keywords, DataKeywords)
    _arguments.flag("standardize", standardize)
    own = {"max_size": max_size, "lambdas": lambdas, "time_limit": time_limit}
    request = Request(X, y, {**keywords, **own})

    def solve(target: int) -> Subsets:
        (handle,) = request.solve(_library.subset, _library.SubsetsHandle, request.column(target))
        return _wrap(handle, request.origin(target))

    return request.each_target(solve)
