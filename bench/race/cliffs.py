"""Jobs a step away from a dense path, on each of which one method is far better than another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_matrix, hstack

from . import structures, workloads
from .jobs import standardized
from .problem import Array, Problem
from .results import WARM
from .structures import one_hot

RADII = 20
MOST_PATHS = 8  # that the radii may cost


def _text(rng: Generator) -> Problem:
    return standardized(structures.counts(rng, 6_000, 20_000, 80), 300, rng)


def _bands(rng: Generator) -> Problem:
    return standardized(structures.bands(rng, 6_000, 6_000, 19), 150, rng)


def _blur(rng: Generator, n: int = 6_000) -> Problem:
    """With little noise, so that many neighbours, which are nearly alike, are active."""
    X = structures.bands(rng, n, n, 19)
    signal = X[:, rng.choice(n, 150, replace=False)] @ rng.standard_normal(150)
    return Problem(X, signal + 0.2 * signal.std() * rng.standard_normal(n)).standardized()


def _splines(rng: Generator) -> Problem:
    return standardized(structures.splines(rng, 30_000, 6_000, 4), 150, rng)


def _fixed_effects(rng: Generator, n: int = 30_000, levels: int = 3_000) -> Problem:
    level, numbers = rng.permutation(n) % levels, rng.standard_normal((n, 50))
    y = rng.standard_normal(levels)[level] + numbers[:, :5].sum(axis=1) + rng.standard_normal(n)
    X = csc_matrix(hstack([one_hot(level), csc_matrix(numbers)]))
    return Problem(X, y, factors=np.r_[np.zeros(levels), np.ones(50)]).standardized()


def _many_levels(rng: Generator) -> Problem:
    X = csc_matrix(hstack([one_hot(rng.integers(0, levels, 100_000)) for levels in (4_500, 50)]))
    return standardized(X, X.shape[1], rng)


def _dense(n: int, p: int, true_features: int, rng: Generator) -> Problem:
    return standardized(workloads.chain(rng, n, p), true_features, rng)


def _path(count: int) -> Callable[[Problem], Array]:
    return lambda problem: problem.grid(count)


def _one(share: float) -> Callable[[Problem], Array]:
    return lambda problem: np.array([share * problem.lambda_max()])


def _deep(problem: Problem) -> Array:
    return np.geomspace(1, 1e-3, 100) * problem.lambda_max()


COARSE = _path(100)


@dataclass(frozen=True)
class Cliff:
    title: str
    data: Callable[[Generator], Problem]
    grid: Callable[[Problem], Array] = COARSE
    l1_ratio: float = 1
    solvers: tuple[str, ...] | None = None

    def build(self) -> tuple[Problem, Array]:
        problem = replace(self.data(np.random.default_rng(0)), l1_ratio=self.l1_ratio)
        return problem, self.grid(problem)


CLIFFS = {
    "text-ridge-one": Cliff("Ridge on text, one λ", _text, lambda _: np.array([0.1]), 0),
    "text-ridge": Cliff("Ridge on text, 100 λ", _text, lambda _: np.geomspace(100, 0.1, 100), 0),
    "bands": Cliff("Banded X, 100 λ", _bands),
    "blur": Cliff("Banded X with little noise, 100 λ to λmax/1,000", _blur, _deep),
    "splines": Cliff("Cubic splines, 100 λ", _splines),
    "fixed-effects": Cliff("3,000 unpenalised indicators, 100 λ", _fixed_effects),
    "dense-ridge-one": Cliff(
        "Dense ridge, one λ", partial(_dense, 10_000, 4_000, 1_000), lambda _: np.ones(1), 0
    ),
    "enet-one": Cliff(
        "One elastic net, many active", partial(_dense, 5_000, 3_000, 1_500), _one(0.01), 0.5
    ),
    "wide-enet-one": Cliff(
        "One elastic net on wide X, many active",
        partial(_dense, 1_000, 10_000, 300),
        _one(0.02),
        0.1,
    ),
    "small-alpha": Cliff("α = 0.01, 100 λ", partial(_dense, 500, 10_000, 30), l1_ratio=0.01),
    "many-levels": Cliff("Indicators of 4,500 levels, 100 λ", _many_levels),
    "warm-start": Cliff(
        "A warm_start loop, 50 λ", partial(_dense, 2_000, 1_000, 300), _path(50), 1, (WARM, "Lasso")
    ),
    "tall-and-thin": Cliff("1,024 λ", partial(_dense, 150_000, 180, 30), _path(1024)),
}


def radii(seconds: Callable[[Callable[[], object]], float]) -> str:
    """No peer takes radii, so they are measured against lassogrid's own path."""
    import lassogrid

    rng = np.random.default_rng(0)
    leaf = rng.integers(0, 6_000, 40_000)
    X = csc_matrix(hstack([one_hot(leaf // size) for size in (600, 60, 6, 2, 1)]))
    y = workloads.response(X, 500, rng)
    path = partial(lassogrid.path, X, y, n_lambdas=100, device="cpu")
    bounds = np.linspace(0.1, 1.3, RADII) * path().l1_norm[-1]
    ours, own = seconds(lambda: lassogrid.path(X, y, radii=bounds, device="cpu")), seconds(path)
    return (
        f"{RADII} radii on nested indicators, some past the path's end, take {ours:.3g} s: "
        f"{ours / own:.1f} times lassogrid's own path at 100 λ (goal {MOST_PATHS} at most)."
    )
