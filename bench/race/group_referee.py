"""Objectives and gaps for feature groups and joint targets, sharing no code with any solver.

Models are as in `family_referee.py`, and for its reason the bound is taken from a point that the
referee has improved by steps of its own. X and y are centred, so the best intercepts are 0.
"""

import numpy as np
from scipy.sparse import csr_array

from . import family_referee
from .problem import Array

ROUNDS, STEPS = 200, 100  # the most checks of all the groups, and FISTA's steps between two
NEAR = 0.9  # of its penalty: a gradient this large puts a group in the working set
SETTLED = 1e-8  # the gap at which the steps end


def _norms(w: Array, size: int) -> Array:
    """Of each group, from features × outputs."""
    return np.asarray(np.linalg.norm(w.reshape(-1, size * w.shape[1]), axis=1))


class _Descent:
    """FISTA on some groups' columns, for ½‖y − Xw‖² + penalty·Σ‖w_g‖."""

    def __init__(self, X: Array, y: Array, w: Array, size: int, penalty: float) -> None:
        self._X, self._y, self._size, self._penalty = X, y, size, penalty
        tall = X if len(X) > X.shape[1] else X.T
        self._step = 1 / np.linalg.eigvalsh(tall.T @ tall)[-1]
        self.w, self._ahead, self._run = w, w, 0

    def advance(self) -> None:
        moved = self._ahead + self._step * (self._X.T @ (self._y - self._X @ self._ahead))
        cut = self._step * self._penalty
        kept = 1 - cut / np.maximum(_norms(moved, self._size), cut)
        new = moved * kept.repeat(self._size)[:, None]
        self._run = 0 if np.vdot(self._ahead - new, new - self.w) > 0 else self._run + 1
        self.w, self._ahead = new, new + self._run / (self._run + 3) * (new - self.w)


class Referee(family_referee.Referee):
    def _short(self) -> tuple[Array, Array]:
        """X, and y as columns, with as few rows as give the same norms and gradients."""
        n, p = self._problem.X.shape
        short = self._problem.rotated if n > 2 * p else self._problem
        return short.X, short.targets.T

    def _parts(self, model: Array) -> tuple[Array, Array]:
        """Features × outputs, and the intercepts."""
        by_output = model.reshape(self._problem.outputs, -1)
        return by_output[:, :-1].T.copy(), by_output[:, -1]

    def _objectives(self, lambdas: Array, coef: csr_array) -> Array:
        (X, y), n, size = self._short(), len(self._problem.y), self._problem.group_size
        found = np.empty(len(lambdas))
        for row, penalty in enumerate(lambdas * size**0.5):
            w, intercepts = self._parts(coef[[row]].toarray())
            squares = np.square(y - X @ w).sum() / n + intercepts @ intercepts
            found[row] = squares / 2 + penalty * _norms(w, size).sum()
        return found

    def _lower_bound(self, penalty: float, model: Array) -> float:
        """The dual objective at the largest feasible multiple of a residual."""
        (X, y), n, size = self._short(), len(self._problem.y), self._problem.group_size
        w, penalty = np.nan_to_num(self._parts(model)[0]), n * penalty * size**0.5
        held, descent, bound = np.zeros(len(w) // size, bool), None, 0.0
        for _ in range(ROUNDS):
            residual = y - X @ w
            squares, pulls = np.vdot(residual, residual), _norms(X.T @ residual, size)
            share, norms = penalty / max(penalty, pulls.max()), _norms(w, size)
            bound = max(bound, share * np.vdot(residual, y) - share**2 * squares / 2)
            if bound >= (1 - SETTLED) * (squares / 2 + penalty * norms.sum()):
                break
            if descent is None or (pulls[~held] > penalty).any():
                held |= (norms > 0) | (pulls >= NEAR * penalty)
                descent = _Descent(X[:, held.repeat(size)], y, w[held.repeat(size)], size, penalty)
            for _ in range(STEPS):
                descent.advance()
            w[held.repeat(size)] = descent.w
        return float(bound / n)
