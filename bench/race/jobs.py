"""Ordinary jobs, each drawn from its seed alone. `bench/README.md` lists the odds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from . import forms, structures
from .problem import Array, Problem
from .workloads import response

T = TypeVar("T")

FAMILIES = {"gaussian": 50, "binomial": 25, "poisson": 7, "multinomial": 7, "cox": 7, "joint": 4}
PENALTIES = {"lasso": 45, "enet": 25, "ridge": 15, "groups": 15}
L1_RATIOS = {0.5: 50, 0.9: 15, 0.2: 15, 0.1: 10, 0.01: 10}
GROUP_SIZES = {3: 25, 5: 30, 10: 25, 20: 10, 50: 10}
GRIDS = {1: 25, 100: 35, 1000: 15, None: 25}  # None is any number from 2 to MOST_LAMBDAS
FOLDS = {0: 70, 5: 15, 10: 15}  # for a grid of more than one λ
MOST_LAMBDAS = 4096
SPARSE_SHARE = 0.3
ELEMENTS, ENTRIES = (2e4, 1e7), (1e4, 1e6)  # of a dense and of a sparse X, for one fit
DENSE_ASPECT, SPARSE_ASPECT = (0.005, 500), (0.1, 100)  # n / p
LEAST_ROWS, LEAST_COLUMNS, MOST_SPARSE_ROWS = 60, 10, 100_000
MOST_COEFFICIENTS = 1e7  # a grid is thinned so that ridge's result stays below this


def _pick(rng: Generator, odds: Mapping[T, int]) -> T:
    return list(odds)[rng.choice(len(odds), p=np.divide(list(odds.values()), sum(odds.values())))]


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def standardized(X: Any, true_features: int, rng: Generator) -> Problem:
    """With a Gaussian y."""
    return Problem(X, response(X, true_features, rng)).standardized()


@dataclass(frozen=True)
class Job:
    seed: int
    structure: str
    rows: int
    cols: int
    per_row: int
    """The entries in a row of a sparse X, or 0."""
    family: str
    penalty: str
    l1_ratio: float
    group_size: int
    n_lambdas: int
    folds: int

    @property
    def words(self) -> list[str]:
        """What describes it, and what `--only` matches."""
        penalty = {"enet": [f"α={self.l1_ratio:g}"], "groups": [f"of={self.group_size}"]}
        grid = ["one-λ"] if self.n_lambdas == 1 else ["path", f"λ={self.n_lambdas}"]
        return [
            *(self.family, self.penalty, *penalty.get(self.penalty, [])),
            *("sparse" if self.per_row else "dense", self.structure),
            *grid,
            *(["cv", f"folds={self.folds}"] if self.folds else []),
        ]

    def _columns(self, rng: Generator) -> Any:
        """Those that vary, in whole groups."""
        if self.per_row:
            X = structures.SPARSE[self.structure][0](rng, self.rows, self.cols, self.per_row)
            kept = np.flatnonzero(np.diff(X.indptr))
        else:
            X = structures.DENSE[self.structure](rng, self.rows, self.cols)
            kept = np.flatnonzero(np.ptp(X, axis=0))
        return X[:, kept[: len(kept) - len(kept) % self.group_size]]

    def _grid(self, problem: Problem, rng: Generator) -> Array:
        if self.n_lambdas == 1 and self.penalty == "ridge":
            return np.array([_log_uniform(rng, 1 / self.rows, 1)])  # from scikit-learn's default
        if self.n_lambdas == 1:
            return np.array([problem.lambda_max() * _log_uniform(rng, 0.01, 0.3)])
        if self.penalty == "ridge":  # glmnet starts there too
            first, last = replace(problem, l1_ratio=1).grid(2)
            return np.geomspace(1000 * first, last, self.n_lambdas)
        return problem.grid(self.n_lambdas)

    def build(self) -> tuple[Problem, Array]:
        """The standardised problem and its λ."""
        rng = np.random.default_rng([self.seed, 1])
        X = self._columns(rng)
        problem = standardized(X, round(_log_uniform(rng, 3, max(3, min(X.shape) / 2))), rng)
        if form := (forms.FAMILY_FORMS | forms.GROUP_FORMS).get(self.family):
            problem = form(problem, rng)
        problem = replace(problem, l1_ratio=self.l1_ratio, group_size=self.group_size)
        folds = rng.permutation(self.rows) % self.folds if self.folds else None
        return replace(problem, folds=folds), self._grid(problem, rng)


def _shape(rng: Generator, fits: int, least_columns: int) -> tuple[str, int, int, int]:
    """A job of many fits gets a smaller X, so that a few jobs do not take most of the time."""
    if rng.random() >= SPARSE_SHARE:
        elements = _log_uniform(rng, ELEMENTS[0], ELEMENTS[1] / fits)
        rows = max(LEAST_ROWS, round((elements * _log_uniform(rng, *DENSE_ASPECT)) ** 0.5))
        structure = str(rng.choice(list(structures.DENSE)))
        return structure, rows, max(least_columns, round(elements / rows)), 0
    structure = str(rng.choice(list(structures.SPARSE)))
    per_row = round(_log_uniform(rng, *structures.SPARSE[structure][1:]))
    entries = _log_uniform(rng, ENTRIES[0], max(2 * ENTRIES[0], ENTRIES[1] / fits))
    rows = int(np.clip(entries / per_row, 5 * LEAST_ROWS, MOST_SPARSE_ROWS))
    cols = max(least_columns, 10 * per_row, round(rows / _log_uniform(rng, *SPARSE_ASPECT)))
    return structure, rows, cols, per_row


def draw(seed: int) -> Job:
    rng = np.random.default_rng([seed, 0])
    family, penalty = _pick(rng, FAMILIES), _pick(rng, PENALTIES)
    outputs = {"multinomial": forms.CLASSES, "joint": forms.JOINT_TARGETS}.get(family, 1)
    if (outputs > 1 and penalty == "groups") or (family, penalty) == ("joint", "ridge"):
        penalty = "lasso"  # the peers lack the first, and the second is separate targets
    l1_ratio = {"enet": _pick(rng, L1_RATIOS), "ridge": 0.0}.get(penalty, 1.0)
    group_size = _pick(rng, GROUP_SIZES) if penalty == "groups" else 1
    n_lambdas = _pick(rng, GRIDS) or round(_log_uniform(rng, 2, MOST_LAMBDAS))
    folds = _pick(rng, FOLDS) if n_lambdas > 1 else 0
    least_columns = max(LEAST_COLUMNS, 5 * group_size)
    structure, rows, cols, per_row = _shape(rng, (1 + folds) * outputs, least_columns)
    if penalty == "ridge":
        n_lambdas = min(n_lambdas, max(2, int(MOST_COEFFICIENTS / (cols * outputs))))
    model = family, penalty, l1_ratio, group_size
    return Job(seed, structure, rows, cols, per_row, *model, n_lambdas, folds)
