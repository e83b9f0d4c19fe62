"""lassogrid's time over fine ladders of sizes, to find steps where it changes its method."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_matrix, hstack

from . import forms, structures, tables, workloads
from .families import FAMILY_SOLVERS
from .problem import Array, Problem
from .results import OURS
from .solvers import SOLVERS, Task

RUNG = 2**0.25  # the ratio of neighbouring sizes
NEARBY = 3  # the steps on each side whose median is the growth to expect
GOAL = 2
CLIMBS = 3  # a rung's best time counts, since a machine's slow spells would look like steps
LAST_SHARE = 0.01  # of λmax: where every grid ends, so that it does not jump where n passes p
TRUE_SHARE = 0.05  # of the smaller of n and p


@dataclass(frozen=True)
class Ladder:
    title: str
    columns: Callable[[Generator, int], Any]
    """X, from the size."""
    least: int
    most: int
    l1_ratio: float = 1
    n_lambdas: int = 100
    family: str = "gaussian"

    @property
    def sizes(self) -> list[int]:
        rungs = round(np.log(self.most / self.least) / np.log(RUNG))
        return [round(size) for size in np.geomspace(self.least, self.most, rungs + 1)]

    def call(self, size: int) -> Callable[[], object]:
        rng = np.random.default_rng(0)
        X = self.columns(rng, size)
        # Effects of one size keep λmax, and so the work, steady from rung to rung.
        signal = (
            X
            @ np.where(np.arange(X.shape[1]) < TRUE_SHARE * min(X.shape), 1.0, 0)[
                rng.permutation(X.shape[1])
            ]
        )
        problem = Problem(X, signal + rng.normal(0, signal.std() / 2, len(signal))).standardized()
        if self.family in forms.FAMILY_FORMS:
            problem = forms.FAMILY_FORMS[self.family](problem, rng)
        first = problem.lambda_max() / (self.l1_ratio or LAST_SHARE)
        lambdas = first * np.geomspace(LAST_SHARE, 1, self.n_lambdas)[::-1]
        task = Task(replace(problem, l1_ratio=self.l1_ratio), lambdas, "auto", 0, 0)
        return partial((FAMILY_SOLVERS if problem.curved else SOLVERS)[OURS].call, task)


def _text(rng: Generator, size: int) -> Any:
    return structures.counts(rng, size, 3 * size, 40)


def _levels(rng: Generator, size: int) -> Any:
    """Three variables with the same shares of the columns on every rung."""
    drawn = (rng.permutation(20 * size) % round(share * size) for share in (0.8, 0.15, 0.05))
    return csc_matrix(hstack([structures.one_hot(levels) for levels in drawn]))


def _square(rng: Generator, size: int) -> Any:
    return workloads.chain(rng, size, size)


LADDERS = {
    "dense-rows": Ladder("n × 300", lambda rng, n: workloads.chain(rng, n, 300), 100, 50_000),
    "dense-columns": Ladder("300 × p", lambda rng, p: workloads.chain(rng, 300, p), 100, 50_000),
    "dense-square": Ladder("n × n", _square, 100, 2_500),
    "dense-enet": Ladder("n × n, α = 0.1, one λ", _square, 100, 2_500, 0.1, 1),
    "dense-ridge": Ladder("n × n, ridge, one λ", _square, 100, 2_500, 0, 1),
    "dense-logistic": Ladder("n × n, logistic", _square, 100, 1_500, family="binomial"),
    "sparse-bands": Ladder("n × n", lambda rng, n: structures.bands(rng, n, n, 19), 500, 12_000),
    "sparse-levels": Ladder("20p × p", _levels, 200, 8_000),
    "sparse-text": Ladder("n × 3n", _text, 300, 8_000),
    "sparse-ridge": Ladder("n × 3n, ridge", _text, 300, 8_000, 0),
    "sparse-logistic": Ladder("n × 3n, logistic", _text, 300, 5_000, family="binomial"),
}


def excesses(seconds: Array) -> Array:
    """Each time over the lower of what its two neighbours predict, at the growth that is usual
    nearby. So a step shows at its full height, as a spike does."""
    steps = np.diff(np.log(seconds))
    usual = [np.median(steps[max(0, k - NEARBY) : k + NEARBY + 1]) for k in range(len(steps))]
    return np.asarray(
        np.exp(np.maximum(np.r_[-np.inf, steps - usual], np.r_[usual - steps, -np.inf]))
    )


def climb(names: Iterable[str], seconds: Callable[[Callable[[], object]], float]) -> str:
    rows, worst = [], 0.0
    for name in names:
        ladder = LADDERS[name]
        climbs = [[seconds(ladder.call(size)) for size in ladder.sizes] for _ in range(CLIMBS)]
        times = np.min(climbs, axis=0)
        print(
            name,
            *(f"{n}: {t:.3g}" for n, t in zip(ladder.sizes, times, strict=True)),
            sep="  ",
            file=sys.stderr,
        )
        ratios = excesses(times)
        place, worst = int(ratios.argmax()), max(worst, ratios.max())
        around = ", ".join(f"{time:.3g}" for time in times[max(0, place - 1) : place + 2])
        span = f"{len(times)} from {ladder.least:,} to {ladder.most:,}"
        rows.append(
            [name, ladder.title, span, f"{ladder.sizes[place]:,}", around, f"{ratios[place]:.2f}×"]
        )
    header = ["Ladder", "X", "Sizes", "Worst at", "Seconds around it", "Over the prediction"]
    return f"{tables.table(header, rows)}\n\nWorst: {worst:.2f}× (goal {GOAL}× at most)."
