"""Objectives and duality gaps from coefficients alone, sharing no code with any solver."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from .problem import Array, Problem, least_squares

TALL = 15  # with this many rows per column, one QR factorisation costs less than the residuals
CHUNK_ELEMENTS = 2**24  # bounds the residuals and gradients held at once


@dataclass(frozen=True)
class Verdict:
    objective: Array
    """Of the nearest point within the bounds."""
    gap: Array
    """As a fraction of the objective; infinite outside the bounds."""


def judge(problem: Problem, lambdas: Array, coef: csr_array, rotate: bool = True) -> Verdict:
    """`coef` has a row for each λ of the first target, then of the second, and so on."""
    n, p = problem.X.shape
    short = (
        problem.rotated if rotate and n > TALL * p and not problem.sparse else problem.unweighted()
    )
    step = max(1, CHUNK_ELEMENTS // max(short.X.shape))
    parts = []
    for target, y in enumerate(short.targets):
        own = coef[target * len(lambdas) : (target + 1) * len(lambdas)]
        for first in range(0, len(lambdas), step):
            rows = slice(first, first + step)
            parts.append(_judge_rows(short, y, n, lambdas[rows], own[rows]))
    objective, gap = np.concatenate(parts, axis=1)
    return Verdict(objective, gap / objective)


def judge_each(problem: Problem, lambdas: Array, coef: csr_array) -> Verdict:
    """`coef` has a row for each target, at its own entry of `lambdas`."""
    objective, gap = _judge_rows(problem, problem.targets, len(problem.y), lambdas, coef)
    return Verdict(objective, gap / objective)


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def _project_off(residual: Array, columns: Array, chosen: Array) -> Array:
    """Each row of `residual`, less its projection on the columns that its row of `chosen` marks."""
    projected = residual.copy()
    for pattern in np.unique(chosen, axis=0):
        rows, basis = (chosen == pattern).all(axis=1), columns[:, pattern]
        projected[rows] -= (basis @ least_squares(basis, residual[rows].T)).T
    return projected


def _judge_rows(
    problem: Problem, y: Array, n: int, lambdas: Array, coef: csr_array
) -> tuple[Array, Array]:
    """The objectives and absolute gaps. The dual point is a multiple of the residual θ that is
    left by the unpenalised features off their bounds."""
    X, p = problem.X, problem.X.shape[1]
    factors = np.ones(p) if problem.factors is None else problem.factors
    used = np.flatnonzero((np.bincount(coef.indices, minlength=p) > 0) | (factors == 0))
    given = coef[:, used].toarray()
    w = np.maximum(given, 0) if problem.positive else given
    l1, l2 = lambdas * problem.l1_ratio, lambdas * (1 - problem.l1_ratio)
    theta = residual = y - w @ X[:, used].T
    absolute, square = l1 * (np.abs(w) @ factors[used]), l2 * (w * w @ factors[used]) / 2
    objective = _dot(residual, residual) / (2 * n) + absolute + square

    free = factors[used] == 0
    inside = (w[:, free] != 0) | (not problem.positive)
    if free.any():
        theta = _project_off(residual, X[:, used[free]], inside)
    gradient = theta @ X / n
    # An unpenalised feature that is pulled off its bound leaves no dual point but 0.
    valid = (inside | (gradient[:, used[free]] <= 0)).all(axis=1) & (given == w).all(axis=1)
    gradient[:, used[free]] = 0
    inner = _dot(gradient[:, used], w)
    if problem.factors is not None:
        gradient /= np.where(factors > 0, factors, 1)

    def pull() -> Array:
        return np.asarray(gradient if problem.positive else np.abs(gradient))

    def misfit(a: Array) -> Array:
        difference = residual - a[:, None] * theta
        return _dot(difference, difference) / (2 * n)

    gap = np.full(len(lambdas), np.inf)
    if problem.l1_ratio < 1:  # θ itself: the penalty's conjugate is finite everywhere
        conjugate = np.maximum(pull() - l1[:, None], 0) ** 2 @ factors / (2 * l2)
        gap = misfit(np.ones(len(w))) + absolute + square + conjugate - inner
        gradient[:, used] -= l2[:, None] * w * ~free
    if problem.l1_ratio > 0:  # a lasso, on data with a row added for each squared penalty
        a = l1 / np.maximum(l1, pull().max(axis=1))
        gap = np.minimum(gap, misfit(a) + (1 + a * a) * square + absolute - a * inner)
    return objective, np.where(valid | np.isnan(gap), gap, np.inf)
