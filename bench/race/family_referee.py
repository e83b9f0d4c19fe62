"""Objectives and gaps for the families other than the Gaussian, sharing no code with any solver.

A model is a row that has each output's p coefficients and then its intercept.

The gap of a model's own residual is of first order in its error, and reads thousands of times too
high. So the referee takes Newton steps of its own from the model, and bounds the optimum from
there. A loss f is convex and never negative, so if g is its gradient at any w whose intercepts are
right, and s = min(1, λ/‖g‖∞), then no objective is below s·(f(w) − g·w).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .problem import Array, Problem

OBJECTIVES, GAPS = 128, 8  # the most λ at which each is found, spread over the grid
STEPS, RENEW = 60, 6  # the most Newton steps, and the most on one Hessian
NEAR = 0.98  # of λ: a gradient this large puts its feature in the Hessian
SETTLED = 1e-10  # the gap at which the steps end, and the most that an intercept's gradient may be
DAMPING = 1e-10  # of the Hessian's diagonal, since copies of a column make it singular


def spread(count: int, most: int) -> NDArray[np.intp]:
    """Places from the last down, which leave out the first unless they are all."""
    return np.unique(np.linspace(count - 1, 0, most, endpoint=False).round().astype(int))


def predictors(problem: Problem, coef: csr_array) -> Array:
    """η, as models × rows × outputs."""
    n, p = problem.X.shape
    by_output = csr_array(coef.reshape(-1, p + 1))
    used = np.unique(by_output[:, :p].indices)
    eta = (problem.X[:, used] @ by_output[:, used].toarray().T).T + by_output[:, [p]].toarray()
    return np.asarray(eta.reshape(-1, problem.outputs, n).transpose(0, 2, 1) + problem.shift)


def losses(problem: Problem, coef: csr_array, held_out: bool = False) -> Array:
    """Half the summed deviance of each model."""
    pieces = (coef[first : first + OBJECTIVES] for first in range(0, coef.shape[0], OBJECTIVES))
    loss = problem.loss.held_out if held_out else problem.loss.value
    return np.array([loss(eta) for c in pieces for eta in predictors(problem, c)])


def _newton_step(hessian: Array, gradient: Array, w: Array, penalty: Array) -> Array:
    """Where the quadratic is least with the signs held, dropping each coefficient that meets 0."""
    signs = np.where(w != 0, np.sign(w), -np.sign(gradient)) * (penalty > 0)
    free = (w != 0) | (np.abs(gradient) >= penalty)
    pull, w = gradient + penalty * signs, w.copy()
    while free.any():
        step = np.zeros(len(w))
        step[free] = -np.linalg.solve(hessian[np.ix_(free, free)], pull[free])
        reach = np.divide(-w, step, out=np.full(len(w), np.inf), where=step * signs < 0)
        share = min(1, reach.min())
        w += share * step
        if share == 1:
            break
        pull += share * hessian @ step
        w[reach <= share], free[reach <= share] = 0, False
    return w


def lower_bound(problem: Problem, penalty: float, model: Array) -> float:
    """On the objective at this λ. It is tight if the model is near the optimum."""
    (n, p), loss = problem.X.shape, problem.loss
    w = model.reshape(-1, p + 1).copy()
    penalties = np.tile(np.r_[np.full(p, penalty), 0], (len(w), 1))
    held, bound = np.zeros(w.shape, bool), 0.0
    last, least = w.copy(), np.inf
    for step in range(STEPS):
        eta = problem.X @ w[:, :p].T + w[:, p] + problem.shift
        value, slope = loss.value(eta) / n, loss.slope(eta) / n
        objective = value + (penalties * np.abs(w)).sum()
        if not (objective <= (1 + SETTLED) * least and np.isfinite(slope).all()):
            w = (w + last) / 2
            continue
        last, least = w.copy(), objective
        gradient = np.c_[slope.T @ problem.X, slope.sum(axis=0)]
        if np.abs(gradient[:, p]).max() <= SETTLED:
            share = min(1, penalty / np.abs(gradient[:, :p]).max())
            bound = max(bound, share * (value - (gradient * w)[:, :p].sum()))
        if bound >= (1 - SETTLED) * objective:
            break
        if (((w != 0) | (np.abs(gradient) > penalties)) & ~held)[:, :p].any() or step % RENEW == 0:
            held = (w != 0) | (np.abs(gradient) >= NEAR * penalties)
            held[:, p] = problem.has_intercept
            outputs, features = np.nonzero(held)
            columns = problem.X[:, features % p]
            columns = columns.toarray() if problem.sparse else columns
            columns[:, features == p] = 1
            hessian = loss.curvature(eta, columns, outputs) / n
            hessian[np.diag_indices(len(hessian))] += DAMPING * hessian.diagonal().max(initial=0)
        w[held] = _newton_step(hessian, gradient[held], w[held], penalties[held])
    return float(bound)


class Referee:
    """The bounds come from the first models that it sees, and serve for every solver."""

    def __init__(self, problem: Problem, lambdas: Array) -> None:
        self._problem, self._lambdas = problem, lambdas
        self.rows = spread(len(lambdas), OBJECTIVES)
        self._bounded = spread(len(self.rows), GAPS)
        self._bounds: list[float] = []

    def _objectives(self, lambdas: Array, coef: csr_array) -> Array:
        n, p = self._problem.X.shape
        penalised = np.arange(coef.shape[1]) % (p + 1) < p
        return np.asarray(losses(self._problem, coef) / n + lambdas * (abs(coef) @ penalised))

    def _lower_bound(self, penalty: float, model: Array) -> float:
        return lower_bound(self._problem, penalty, model)

    def judge(self, coef: csr_array) -> tuple[Array, float]:
        """The objectives at `rows`, and the worst gap as a fraction of its objective."""
        coef, lambdas = coef[self.rows], self._lambdas[self.rows]
        with np.errstate(all="ignore"):
            objective = self._objectives(lambdas, coef)
            self._bounds = self._bounds or [
                self._lower_bound(lambdas[row], coef[[row]].toarray()) for row in self._bounded
            ]
        return objective, float((1 - self._bounds / objective[self._bounded]).max())
