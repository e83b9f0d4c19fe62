"""Half the summed deviance of each family, and its two derivatives.

η is rows × outputs. `curvature` takes a column of X for each coefficient, and that one's output.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp, softmax, xlogy

Array = NDArray[np.float64]

SUREST = 1e-5  # cross-validation keeps probabilities this far from 0 and 1


def _gram(columns: Array, weights: Any) -> Array:
    scaled = columns * np.sqrt(weights)[:, None]
    return np.asarray(scaled.T @ scaled)


class Gaussian:
    def __init__(self, y: Array) -> None:
        self._y = y.reshape(len(y), -1)

    def null(self, offset: Array) -> Any:
        return self._y.mean(axis=0)

    def value(self, eta: Array) -> Any:
        return np.square(eta - self._y).sum() / 2

    held_out = value

    def slope(self, eta: Array) -> Any:
        return eta - self._y

    def curvature(self, eta: Array, columns: Array, outputs: Any) -> Array:
        return np.asarray(columns.T @ columns * np.equal.outer(outputs, outputs))


class Binomial:
    def __init__(self, y: Array) -> None:
        self._y = y[:, None]

    def null(self, offset: Array) -> Any:
        """The intercepts of the model with no features."""
        return logit(self._y.mean(axis=0))

    def value(self, eta: Array) -> Any:
        return (np.logaddexp(0, eta) - self._y * eta).sum()

    def held_out(self, eta: Array) -> Any:
        return self.value(eta.clip(logit(SUREST), -logit(SUREST)))

    def slope(self, eta: Array) -> Any:
        return expit(eta) - self._y

    def curvature(self, eta: Array, columns: Array, outputs: Any) -> Array:
        return _gram(columns, (expit(eta) * expit(-eta))[:, 0])


class Poisson:
    def __init__(self, y: Array) -> None:
        self._y, self._saturated = y[:, None], (xlogy(y, y) - y).sum()

    def null(self, offset: Array) -> Any:
        return np.log(self._y.sum(axis=0) / np.exp(offset).sum())

    def value(self, eta: Array) -> Any:
        return (np.exp(eta) - self._y * eta).sum() + self._saturated

    held_out = value

    def slope(self, eta: Array) -> Any:
        return np.exp(eta) - self._y

    def curvature(self, eta: Array, columns: Array, outputs: Any) -> Array:
        return _gram(columns, np.exp(eta[:, 0]))


class Multinomial:
    def __init__(self, y: Array, classes: int) -> None:
        self._y = np.eye(classes)[y.astype(int)]

    def null(self, offset: Array) -> Any:
        return np.log(self._y.mean(axis=0))

    def value(self, eta: Array) -> Any:
        return logsumexp(eta, axis=1).sum() - (self._y * eta).sum()

    def held_out(self, eta: Array) -> Any:
        return -np.log(softmax(eta, axis=1)[self._y > 0].clip(SUREST, 1 - SUREST)).sum()

    def slope(self, eta: Array) -> Any:
        return softmax(eta, axis=1) - self._y

    def curvature(self, eta: Array, columns: Array, outputs: Any) -> Array:
        shares = softmax(eta, axis=1)
        means = columns * shares[:, outputs]
        found: Array = -(means.T @ means)
        for output, share in enumerate(shares.T):
            own = np.flatnonzero(outputs == output)
            found[np.ix_(own, own)] += _gram(columns[:, own], share)
        return found


class Cox:
    """With Breslow's ties."""

    def __init__(self, time: Array, event: Array) -> None:
        times, self._deaths = np.unique(time[event > 0], return_counts=True)
        self._event, self._latest_first = event, np.argsort(-time)
        self._at_risk = len(time) - np.searchsorted(np.sort(time), times)
        self._passed = np.searchsorted(times, time, "right")

    def _risk_sums(self, values: Array) -> Any:
        return values[self._latest_first].cumsum(axis=0)[self._at_risk - 1]

    def _expected(self, risks: Array) -> Any:
        hazard = np.r_[0, np.cumsum(self._deaths / self._risk_sums(risks))]
        return risks * hazard[self._passed]

    def null(self, offset: Array) -> Any:
        return np.zeros(1)

    def value(self, eta: Array) -> Any:
        logs = np.logaddexp.accumulate(eta[self._latest_first, 0])[self._at_risk - 1]
        return self._deaths @ (logs - np.log(self._deaths)) - self._event @ eta[:, 0]

    held_out = value

    def slope(self, eta: Array) -> Any:
        return (self._expected(np.exp(eta[:, 0] - eta.max())) - self._event)[:, None]

    def curvature(self, eta: Array, columns: Array, outputs: Any) -> Array:
        risks = np.exp(eta[:, 0] - eta.max())
        means = self._risk_sums(columns * risks[:, None]) / self._risk_sums(risks)[:, None]
        return np.subtract(_gram(columns, self._expected(risks)), _gram(means, self._deaths))


Loss = Gaussian | Binomial | Poisson | Multinomial | Cox
