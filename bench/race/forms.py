"""The forms of a workload other than the plain lasso. `wide+ridge` is ridge on `wide`.

A workload may have several in turn, as `small+cox+cv` has.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from .problem import Problem
from .resampling import with_folds, with_halves
from .workloads import response

UNPENALISED = 10  # features with factor 0
TARGETS = 50
TRUE_SHARE = 0.1  # of the smaller of n and p: the features that each added target depends on
CLASSES, CLASS_FEATURES = 4, 30
GROUP_SIZE, JOINT_TARGETS = 5, 10
TICKS = 200  # survival times are rounded up to one over this, which ties many


def _weights(problem: Problem, rng: Generator) -> Problem:
    return replace(problem, weights=rng.uniform(0.2, 2, len(problem.y)))


def _factors(problem: Problem, rng: Generator) -> Problem:
    factors = rng.uniform(0.5, 2, problem.X.shape[1])
    factors[rng.choice(len(factors), UNPENALISED, replace=False)] = 0
    return replace(problem, factors=factors)


def _positive(problem: Problem, _: Generator) -> Problem:
    return replace(problem, positive=True)


def _targets(problem: Problem, rng: Generator, count: int = TARGETS) -> Problem:
    true_features = round(TRUE_SHARE * min(problem.X.shape))
    y = np.array([problem.y, *(response(problem.X, true_features, rng) for _ in range(1, count))])
    return replace(problem, y=(y.T - y.mean(axis=1)) / y.std(axis=1))


def _batch(
    count: int, l1_ratio: float, folds: int | None, problem: Problem, rng: Generator
) -> Problem:
    """`folds` of 0 is one for each row."""
    rows = len(problem.y)
    labels = None if folds is None else rng.permutation(rows) % (folds or rows)
    return replace(_targets(problem, rng, count), l1_ratio=l1_ratio, folds=labels, kept=True)


def _binomial(problem: Problem, rng: Generator) -> Problem:
    return replace(problem, family="binomial", y=rng.binomial(1, expit(3 * problem.y)) * 1.0)


def _poisson(problem: Problem, rng: Generator) -> Problem:
    y = rng.poisson(np.exp(0.7 * problem.y.clip(-4, 4))) * 1.0
    return replace(problem, family="poisson", y=y)


def _cox(problem: Problem, rng: Generator) -> Problem:
    end, censored = rng.exponential(np.exp(-1.5 * problem.y)), rng.exponential(2, len(problem.y))
    y = np.ceil(np.minimum(end, censored) * TICKS) / TICKS
    return replace(problem, family="cox", y=y, event=(end <= censored).astype(float))


def _shared_columns(problem: Problem, rng: Generator) -> Any:
    p = problem.X.shape[1]
    return problem.X[:, rng.choice(p, min(p, CLASS_FEATURES), replace=False)]


def _multinomial(problem: Problem, rng: Generator) -> Problem:
    """Each class's η has the spread of the binomial's."""
    shared = _shared_columns(problem, rng)
    eta = shared @ rng.standard_normal((shared.shape[1], CLASSES))
    y = (3 * eta / eta.std(axis=0) + rng.gumbel(size=eta.shape)).argmax(axis=1) * 1.0
    return replace(problem, family="multinomial", y=y, outputs=CLASSES)


def _joint(problem: Problem, rng: Generator) -> Problem:
    """The targets share as many features as the classes do."""
    shared = _shared_columns(problem, rng)
    y = np.array([response(shared, shared.shape[1], rng) for _ in range(JOINT_TARGETS)])
    return replace(problem, y=(y.T - y.mean(axis=1)) / y.std(axis=1), outputs=JOINT_TARGETS)


GROUP_FORMS: dict[str, Callable[[Problem, Generator], Problem]] = {
    "groups": lambda problem, _: replace(problem, group_size=GROUP_SIZE),
    "joint": _joint,
}
FAMILY_FORMS = {
    "binomial": _binomial,
    "poisson": _poisson,
    "cox": _cox,
    "multinomial": _multinomial,
}
BATCH_FORMS = {
    "2000-ridge-cv": partial(_batch, 2_000, 0.0, 5),
    "2000-ridge-loo": partial(_batch, 2_000, 0.0, 0),
    "20000-ridge": partial(_batch, 20_000, 0.0, None),
    "20000-lasso": partial(_batch, 20_000, 1.0, None),
    "10000-lasso": partial(_batch, 10_000, 1.0, None),
    "500-lasso-cv": partial(_batch, 500, 1.0, 5),
}
FORMS: dict[str, Callable[[Problem, Generator], Problem]] = {
    "enet": lambda problem, _: replace(problem, l1_ratio=0.5),
    "weights": _weights,
    "factors": _factors,
    "positive": _positive,
    "together": lambda problem, rng: _positive(_factors(_weights(problem, rng), rng), rng),
    "ridge": lambda problem, _: replace(problem, l1_ratio=0.0),
    "targets": _targets,
    "cv": with_folds,
    "stability": with_halves,
}


def base(workload: str) -> str:
    return workload.partition("+")[0]


def apply(workload: str, standardized: Problem) -> Problem:
    """The workload, from the standardised problem of its base."""
    earlier, _, form = workload.rpartition("+")
    if not earlier:
        return standardized
    rng = np.random.default_rng(list(workload.encode()))
    return (FORMS | FAMILY_FORMS | GROUP_FORMS | BATCH_FORMS)[form](
        apply(earlier, standardized), rng
    )
