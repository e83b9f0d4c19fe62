"""Where an estimator with `warm_start` begins. A guess changes the work and never the answer.

A path costs far less than its λ one by one. So once the alphas of a loop keep a ratio or a
difference, those that would come next are solved together, and their fits need only check them.
"""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _sklearn

_FEWEST_AHEAD, _MOST_AHEAD = 8, 64
_FARTHEST = 10
"""The factor by which an alpha that may never be asked for can differ from the present one."""
_FEWEST_ACTIVE = 100
"""With fewer coefficients, a fit costs little more than its check."""
_SAME = 1e-12


@dataclass
class _Loop:
    seen: list[float] = field(default_factory=list)
    alphas: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    coefficients: Any = None
    """A sparse row for each of those alphas."""


def _continued(seen: list[float]) -> NDArray[np.float64]:
    """The last alpha and those to come, or none if the last three follow no rule."""
    first, second, last = seen[-3:]
    steps = np.arange(max(len(seen), _FEWEST_AHEAD) * 2)[:_MOST_AHEAD]
    if min(first, second, last) <= 0 or second == last:
        return np.empty(0)
    if np.isclose(second * second, first * last, rtol=_SAME, atol=0):
        with np.errstate(over="ignore", under="ignore"):
            alphas = last * (last / second) ** steps
    elif np.isclose(2 * second, first + last, rtol=_SAME, atol=0):
        alphas = last + (last - second) * steps
    else:
        return np.empty(0)
    near: NDArray[np.float64] = alphas[(alphas >= last / _FARTHEST) & (alphas <= last * _FARTHEST)]
    return near


def guess(estimator: Any, X: Any, y: Any, keywords: dict[str, Any]) -> Any:
    last: Any = getattr(estimator, "coef_", None)
    if np.ndim(y) != 1 or np.shape(last) != (X.shape[1],) or not np.isfinite(last).all():
        return None
    loop = estimator.__dict__.setdefault("_loop", _Loop())
    alpha = float(estimator.alpha)
    loop.seen = [*loop.seen[-_MOST_AHEAD:], alpha]
    rows = np.flatnonzero(abs(loop.alphas - alpha) <= _SAME * alpha)
    if len(rows) and loop.coefficients.shape[1] == X.shape[1]:
        return loop.coefficients[[rows[0]]].toarray()[0]
    is_dear = len(loop.seen) > 2 and np.count_nonzero(last) >= _FEWEST_ACTIVE
    if not is_dear or len(alphas := _continued(loop.seen)) < 3:
        return last
    with warnings.catch_warnings():  # each fit gives its own
        warnings.simplefilter("ignore")
        loop.coefficients = _sklearn.path(X, y, lambdas=alphas, **keywords).coef
    loop.alphas = alphas
    return loop.coefficients[[0]].toarray()[0]
