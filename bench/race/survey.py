"""Races of many jobs: each against its best peer, briskly, and the spread of the speed-ups."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from scipy.sparse import csr_array

from . import resampling, tables
from .families import FAMILY_SOLVERS
from .heat import LONGEST, TOL, WRONG_EXCESS, Heat, Pace, likely_order
from .problem import Array, Problem
from .process import Workers
from .quick_referee import Referee
from .results import OUR_MODES, OURS, Entry, Results
from .solvers import SOLVERS

BRISK = Pace(
    repeat_seconds=0.05, rerun_below=1, noise_seconds=0.03, settle_seconds=0, our_seconds=30
)
PATIENCE = 0.05  # the least seconds that a peer is given, and what is added for a cold start
FAR_SLOWER = 4  # a peer is stopped at this multiple of lassogrid's time
REFERENCE_TOL = 1e-8  # of the separate fits on folds, so that their own error hardly counts
FLOOR, GOAL, GOAL_SHARE = 0.7, 1.5, 0.95  # no job is to be under the floor, and most over the goal
QUANTILES = 0, 0.01, 0.05, 0.25, 0.5, 0.75
WORST = 20  # jobs to list, or all that miss the goal


def peers_for(problem: Problem, n_lambdas: int) -> list[str]:
    """Those that can do the job."""
    peers, ridge = ["adelie"], problem.l1_ratio == 0
    if problem.group_size > 1:
        return peers
    peers.append("glmnet")
    if problem.joint:
        return peers + ([] if problem.sparse else ["lasso_path"])
    if problem.squared and problem.factors is None:
        peers.append("lasso_path" if problem.folds is None or ridge else "LassoCV")
        peers.append("Ridge" if ridge else "celer")
        peers += ["LARS"] if problem.l1_ratio == 1 and not problem.sparse else []
    if problem.family in ("binomial", "poisson"):
        peers.append("glum")
    if problem.family in ("binomial", "multinomial") and ridge:
        peers.append("LogisticRegression")
    if problem.family == "poisson" and ridge:
        peers.append("PoissonRegressor")
    if problem.family == "binomial" and n_lambdas == 1 and problem.l1_ratio in (0, 1):
        peers.append("LIBLINEAR")
    return peers


class QuickHeat(Heat):
    """Every peer runs at its default tolerance, and answers are checked at a few λ."""

    def __init__(
        self, blank: Entry, problem: Problem, lambdas: Array, workers: Workers, folder: Path
    ) -> None:
        super().__init__(blank, problem, lambdas, workers, folder, BRISK)
        self._referee = Referee(problem, lambdas)
        self._ours: Array = np.full(len(self._referee.rows), nan)
        self.beaten = False
        """Whether a peer found an objective that shows lassogrid's gap to be false."""

    def _answer_width(self) -> int:
        if self._problem.folds is not None:
            return len(self._lambdas)
        cols = self._blank.cols
        return (cols + 1) * self._problem.outputs if self._problem.curved else cols

    def _errors_gap(self, errors: Array) -> float:
        """The gap of a separate fit on one fold, or the square of how far `errors` are from those
        of separate fits on all: a gap of ε leaves coefficients off by about √ε."""
        solver, gaps = (FAMILY_SOLVERS if self._problem.curved else SOLVERS)[OURS], list[float]()

        def path(part: Problem, lambdas: Array) -> csr_array:
            coef = solver.path(part, lambdas, REFERENCE_TOL)
            if not gaps:
                referee = Referee(part, lambdas)
                gaps.append(referee.gap(coef[referee.rows]))
            return coef

        separate = resampling.loop(path, self._problem, self._referee.lambdas)
        return float(np.max([*gaps, np.square(errors / separate - 1).max()]))

    def _judged(self, entry: Entry, coef: csr_array) -> Entry:
        resampled, rows = self._problem.folds is not None, self._referee.rows
        if coef.shape[0] != (1 if resampled else len(self._lambdas)):
            return replace(entry, status="wrong")
        scores = coef.toarray()[0, rows] if resampled else self._referee.objectives(coef[rows])
        if entry.solver in OUR_MODES:
            self._ours = scores
            gap = self._errors_gap(scores) if resampled else self._referee.gap(coef[rows])
            most = 0 if resampled else int(np.diff(coef.indptr).max())
            return replace(
                entry, status="ok" if gap <= TOL else "uncertified", gap=gap, most_active=most
            )
        off = scores / self._ours - 1
        self.beaten |= not resampled and bool(off.min() < -TOL)
        excess = float(np.abs(off).max())
        return replace(entry, status="ok" if excess <= WRONG_EXCESS else "wrong", excess=excess)


@dataclass(frozen=True)
class Outcome:
    title: str
    ours: Entry
    peer: Entry | None

    @property
    def speed_up(self) -> float:
        """0 if lassogrid's answer did not pass, and otherwise NaN without a valid peer."""
        if not self.ours.valid:
            return 0
        return self.peer.seconds / self.ours.seconds if self.peer else nan

    def row(self) -> list[str]:
        peer = f"{self.peer.solver}, {self.peer.mode}" if self.peer else "none"
        bound = "> " if self.peer and self.peer.status == "capped" else ""
        shape = f"{self.ours.rows:,} × {self.ours.cols:,}"
        times = tables.cell(self.ours), peer, tables.cell(self.peer)
        return [self.ours.workload, self.title, shape, *times, f"{bound}{self.speed_up:.2f}×"]


class Survey:
    def __init__(
        self,
        peers: Sequence[str],
        longest: float,
        workers: Workers,
        scratch: Path,
        results: Results,
        memory: Path | None,
    ) -> None:
        """`memory` is a file of peers' times, which are reused and added to."""
        self._peers, self._workers, self._scratch, self._memory = peers, workers, scratch, memory
        self.results, self._longest = results, longest

    def _recall(self) -> Results:
        return Results.read(self._memory) if self._memory and self._memory.exists() else Results()

    def _remember(self, entries: Iterable[Entry]) -> None:
        if self._memory:
            known = self._recall()
            for entry in entries:
                known.add(entry)
            known.write(self._memory)

    def race(
        self,
        name: str,
        title: str,
        problem: Problem,
        lambdas: Array,
        solvers: Sequence[str] | None = None,
    ) -> Outcome:
        """`solvers` are lassogrid's entry and then its peers; by default all that can."""
        our_name, *peers = solvers or [OURS, *peers_for(problem, len(lambdas))]
        blank = Entry(name, problem.X.shape[0], problem.X.shape[1], len(lambdas), "")
        heat = QuickHeat(blank, problem, lambdas, self._workers, self._scratch)
        ours = heat.enter(our_name, PATIENCE, LONGEST)
        known, timed = self._recall(), []
        longest = min(self._longest, FAR_SLOWER * ours.seconds + PATIENCE)
        peers = [] if isnan(ours.gap) else [peer for peer in peers if peer in self._peers]
        for peer in likely_order(peers, problem):
            entry = known.get(name, len(lambdas), peer)
            if not (entry and entry.shape == blank.shape):
                timed.append(entry := heat.enter(peer, PATIENCE, longest))
            self.results.add(entry)
        self._remember(timed)
        self.results.add(ours := replace(ours, status="uncertified") if heat.beaten else ours)
        outcome = Outcome(title, ours, self.results.fastest_peer(name, len(lambdas)))
        print(*outcome.row(), sep="  ", file=sys.stderr)
        return outcome


def listing(outcomes: Iterable[Outcome]) -> str:
    header = ["Job", "What", "n × p", OURS, "Fastest peer", "Its time", "Speed-up"]
    return tables.table(header, [outcome.row() for outcome in outcomes])


def mean(outcomes: Sequence[Outcome]) -> str:
    ratios = [outcome.speed_up for outcome in outcomes]
    if not ratios or not all(ratio > 0 for ratio in ratios):
        return "**No mean: a job has no valid comparison.**"
    return f"Geometric mean of {len(ratios)}: at least {geometric_mean(ratios):.2f}×."


def distribution(outcomes: Sequence[Outcome]) -> str:
    raced = sorted((o for o in outcomes if not isnan(o.speed_up)), key=lambda o: o.speed_up)
    alone = [outcome for outcome in outcomes if isnan(outcome.speed_up)]
    parts = []
    if raced:
        ratios = np.array([outcome.speed_up for outcome in raced])
        over, under = int((ratios > GOAL).sum()), int((ratios < FLOOR).sum())
        quantiles = [f"{q:.2f}×" for q in np.quantile(ratios, QUANTILES, method="lower")]
        parts += [
            f"Of {len(raced)} jobs, {over / len(raced):.1%} are over {GOAL}× their fastest peer "
            f"(goal {GOAL_SHARE:.0%}), and {under} are under {FLOOR}× (goal 0). {mean(raced)} "
            f"Peers are stopped at {FAR_SLOWER} times lassogrid's time, so higher figures are "
            "lower bounds.",
            tables.table([f"{q:.0%}" if q else "Least" for q in QUANTILES], [quantiles]),
            "The worst:",
            listing(raced[: max(WORST, len(raced) - over)]),
        ]
    if alone:
        parts += ["No peer gave a valid answer to these:", listing(alone)]
    return "\n\n".join(parts)
