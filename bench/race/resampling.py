"""Cross-validation and stability selection: their samples, and a loop over any path solver.

The answer is one row: the held-out error at each λ, or each feature's greatest frequency.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from . import family_referee
from .problem import Array, Problem
from .referee import judge

FOLDS, HALVES = 10, 100
THRESHOLD = 0.6  # lassogrid's default, with one false selection expected
# Two estimates of a frequency from different halves differ by at most this standard deviation.
SAMPLING_ERROR = (0.5 / HALVES) ** 0.5

Path = Callable[[Problem, Array], Array | csr_array]
"""The coefficients, λ × features."""


def with_folds(problem: Problem, rng: Generator) -> Problem:
    return replace(problem, folds=rng.permutation(len(problem.y)) % FOLDS)


def with_halves(problem: Problem, rng: Generator) -> Problem:
    rows = len(problem.y)
    return replace(
        problem, halves=np.array([rng.permutation(rows) < rows // 2 for _ in range(HALVES)])
    )


def _held_out_loss(problem: Problem, held: NDArray[np.bool_], coef: Array | csr_array) -> Array:
    """The summed deviance at each λ. Cox's is that of all the rows, less the training rows'."""
    if problem.family == "cox":
        training = family_referee.losses(problem.rows(~held), coef)
        return 2 * (family_referee.losses(problem, coef) - training)
    test = problem.rows(held)
    if problem.curved:
        return 2 * family_referee.losses(test, coef, held_out=True)
    used = np.flatnonzero(_selected(coef))
    w = coef[:, used]
    w = w if isinstance(w, np.ndarray) else w.toarray()
    return np.asarray(((w @ test.X[:, used].T - test.y) ** 2).sum(axis=1))


def loop(path: Path, problem: Problem, lambdas: Array) -> Array:
    if problem.folds is not None:
        total = np.zeros(len(lambdas))
        for fold in np.unique(problem.folds):
            held = problem.folds == fold
            total += _held_out_loss(problem, held, path(problem.rows(~held), lambdas))
        return total / len(problem.y)
    assert problem.halves is not None
    assert problem.depths is not None
    # The count at each λ is left out, to the peers' advantage: this counts what ever enters.
    halves = zip(problem.halves, problem.depths, strict=False)
    entered = [_selected(path(problem.rows(half), lambdas[:depth])) for half, depth in halves]
    return np.asarray(np.mean(entered, axis=0))


def _selected(coef: Array | csr_array) -> NDArray[np.bool_]:
    if isinstance(coef, np.ndarray):
        return np.asarray(coef.any(axis=0))
    return np.bincount(coef.indices, minlength=coef.shape[1]) > 0


@dataclass(frozen=True)
class Reference:
    """From a separate fit on each sample's rows, each checked by the referee."""

    problem: Problem
    """With the depth of each half."""
    answer: Array
    gap: float


def reference(problem: Problem, lambdas: Array, solve: Path) -> Reference:
    gaps = []

    def checked(part: Problem, lambdas: Array) -> Array | csr_array:
        coef = solve(part, lambdas)
        if part.squared:
            gaps.append(judge(part, lambdas, coef).gap.max())
        else:
            gaps.append(family_referee.Referee(part, lambdas).judge(coef)[1])
        return coef

    if problem.halves is not None:
        cap = int(((2 * THRESHOLD - 1) * problem.X.shape[1]) ** 0.5)
        depths = [_depth(solve(problem.rows(half), lambdas), cap) for half in problem.halves]
        problem = replace(problem, depths=np.array(depths))
    return Reference(problem, loop(checked, problem, lambdas), float(np.max(gaps)))


def _depth(coef: csr_array, cap: int) -> int:
    """How many λ come before the one where more than `cap` features have entered; at least 1."""
    entries = np.sort(np.unique(coef.indices, return_index=True)[1])
    if len(entries) <= cap:
        return int(coef.shape[0])
    return max(1, int(np.searchsorted(coef.indptr, entries[cap], "right")) - 1)
