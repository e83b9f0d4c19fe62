"""A referee for any family and penalty that costs little beside the fit, for races of many jobs.

It looks at a few λ. For the squared loss without groups it recomputes their gaps. For the rest it
takes proximal gradient steps of its own from the model, and reports how far the objective fell:
that can show a model to be wrong, but cannot certify it.
"""

import numpy as np
from scipy.sparse import csr_array

from . import family_referee
from .problem import Array, Problem
from .referee import judge

OBJECTIVES, DESCENTS = 8, 2  # the most λ at which each is found, spread over the grid
STEPS = 25


def _group_norms(problem: Problem, w: Array) -> Array:
    """From features × outputs, with each coefficient in a group of its own unless it has one."""
    return np.asarray(np.linalg.norm(w.reshape(-1, problem.coefficients_per_group), axis=1))


def _penalty(problem: Problem, strength: float, w: Array) -> float:
    norms, alpha = _group_norms(problem, w), problem.l1_ratio
    total = alpha * norms.sum() + (1 - alpha) * (norms @ norms) / 2
    return float(strength * problem.group_size**0.5 * total)


def _shrunk(problem: Problem, strength: float, w: Array) -> Array:
    """The proximal map of the penalty."""
    strength *= problem.group_size**0.5
    norms = _group_norms(problem, w)
    kept = np.maximum(norms - strength * problem.l1_ratio, 0) / np.where(norms > 0, norms, 1)
    kept /= 1 + strength * (1 - problem.l1_ratio)
    return np.asarray((w.reshape(len(kept), -1) * kept[:, None]).reshape(w.shape))


def _least_objective(problem: Problem, strength: float, model: Array, steps: int) -> float:
    """Of the model and of the points that Barzilai and Borwein's steps reach from it."""
    X, loss, n = problem.X, problem.loss, len(problem.y)
    point = model.reshape(problem.outputs, -1).T.copy()  # the intercepts are its last row
    least, length, last = np.inf, 1 / X.shape[1], None
    for step in range(steps + 1):
        eta = X @ point[:-1] + point[-1] + problem.shift
        objective = loss.value(eta) / n + _penalty(problem, strength, point[:-1])
        least = min(least, objective)
        if step == steps or not np.isfinite(objective):
            break
        slope = loss.slope(eta) / n
        gradient = np.vstack([X.T @ slope, slope.sum(axis=0)])
        if last is not None and (bend := np.vdot(point - last[0], gradient - last[1])) > 0:
            length = np.vdot(point - last[0], point - last[0]) / bend
        last, point = (point, gradient), point - length * gradient
        point[:-1] = _shrunk(problem, length * strength, point[:-1])
    return float(least)


class Referee:
    def __init__(self, problem: Problem, lambdas: Array) -> None:
        self.rows = family_referee.spread(len(lambdas), OBJECTIVES)
        self._problem, self.lambdas = problem, lambdas[self.rows]

    def _least(self, coef: csr_array, place: int, steps: int) -> float:
        with np.errstate(all="ignore"):
            model = coef[[place]].toarray()
            return _least_objective(self._problem, self.lambdas[place], model, steps)

    def objectives(self, coef: csr_array) -> Array:
        """`coef` has a model for each of `lambdas`, here and below."""
        if not self._problem.curved:
            return judge(self._problem, self.lambdas, coef, rotate=False).objective
        return np.array([self._least(coef, place, 0) for place in range(len(self.rows))])

    def gap(self, coef: csr_array) -> float:
        """The worst gap or fall, as a fraction of its objective."""
        if not self._problem.curved:
            return float(judge(self._problem, self.lambdas, coef, rotate=False).gap.max())
        places = family_referee.spread(len(self.rows), DESCENTS)
        shares = [self._least(coef, k, STEPS) / self._least(coef, k, 0) for k in places]
        return float(1 - np.min(shares))
