"""The rules: one workload and grid, each solver in its best mode, every answer checked."""

import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from . import batches, family_referee, group_referee, resampling
from .families import FAMILY_SOLVERS
from .machine import CORES
from .problem import Array, Problem, column_scales
from .process import Failed, Worker, Workers
from .referee import judge
from .results import LOGISTIC_PEERS, OUR_MODES, OURS, OWN_UNITS, Entry
from .solvers import SOLVERS

TOL = 1e-6  # lassogrid's default, which the referee holds it to
WRONG_EXCESS = 0.1  # a peer whose objective is further off than this is ruled out
LONGEST = 120.0  # seconds for any call
CAP_MARGIN = 1.2  # a peer is stopped at this multiple of the fastest valid peer's time so far
MOST_REPEATS = 200
HOPELESS = 1.5  # a call this many times slower than the one to beat is not repeated
FAMILIAR_PATIENCE = {"lasso_path": 3}  # readers compare with it, so it gets longer to finish
THREADS_PAY_ABOVE = 10**6  # with more elements in X, all cores are tried before one
MOST_GRAM = 10_000  # with more features, no peer is asked to form a dense XᵀX
FEW_FACTORS = 10  # this many Cholesky factors cost less than one SVD
ESTIMATORS = "LogisticRegression", "PoissonRegressor"  # whose modes are their solvers
TOLERANCES = 0.1 ** np.arange(1, 13)  # to try for a peer that cannot be asked for a gap

_STATUS_RANK = ("ok", "uncertified", "capped", "wrong", "failed")


@dataclass(frozen=True)
class Pace:
    repeat_seconds: float
    """Quick calls are repeated for about this long,"""
    rerun_below: float
    """and slower ones once, unless they take more seconds than this."""
    noise_seconds: float
    """What a cold start could explain."""
    settle_seconds: float
    """Lets the referee's BLAS threads stop spinning before a call is timed."""
    our_seconds: float = LONGEST
    """When lassogrid is stopped."""


THOROUGH = Pace(repeat_seconds=0.4, rerun_below=2, noise_seconds=0.2, settle_seconds=0.1)


def likely_order(peers: list[str], problem: Problem) -> list[str]:
    """The likely winner first, so that its time caps the others."""
    n, p = problem.X.shape
    if problem.curved:
        first = "adelie" if problem.X.size > 5 * 10**6 else "glmnet"
        return sorted(peers, key=[first, "LIBLINEAR", *peers].index)
    first = "LARS" if min(n, p) <= 700 and n < 50 * p else "lasso_path" if n > 4 * p else "adelie"
    first = "glmnet" if problem.sparse else first
    if problem.folds is not None:
        first = "LassoCV" if n > 4 * p else "celer" if p > 4 * n else "adelie"
    return sorted(peers, key=[first, "Ridge", "adelie", "glmnet", "LARS", *peers].index)


def _estimator_modes(problem: Problem) -> list[str]:
    if problem.l1_ratio > 0:
        return ["liblinear", "saga"]
    modes = ["lbfgs", "newton-cg"] if problem.family != "poisson" else ["lbfgs"]
    n, p = problem.X.shape
    return modes + (["newton-cholesky"] if p * problem.outputs < min(n, MOST_GRAM) else [])


def _modes(solver: str, problem: Problem, n_lambdas: int) -> list[str]:
    """Whether to work from XᵀX ("gram") or from residuals ("naive"), likelier first."""
    if solver in OUR_MODES:
        return [OUR_MODES[solver]]
    if problem.joint or not problem.squared:
        return _estimator_modes(problem) if solver in ESTIMATORS else ["naive"]
    if problem.kept:
        return batches.modes(solver, problem)
    n, p = problem.X.shape
    if solver == "Ridge":
        direct = ["cholesky" if n_lambdas <= FEW_FACTORS else "svd"]
        return ["sparse_cg"] if problem.sparse else direct + ["sparse_cg"] * (n_lambdas == 1)
    if solver == "celer" or p > min(3 * n, MOST_GRAM) or (problem.sparse and problem.curved):
        return ["naive"]
    if n > p and (solver == "LARS" or (solver in ("lasso_path", "LassoCV") and not problem.sparse)):
        return ["gram"]
    return ["gram", "naive"] if n > 4 * p else ["naive", "gram"]


def _best_of_repeats(worker: Worker, first: float, seconds: float) -> float:
    # The first call is cold, so the second sets the number of repeats.
    best = min(first, worker.run(1, LONGEST)[0])
    repeats = min(MOST_REPEATS, int(seconds / best))
    return min(best, worker.run(repeats, LONGEST)[0]) if repeats else best


def _compared(entry: Entry, answer: Array, reference: resampling.Reference) -> Entry:
    errors = reference.problem.folds is not None
    off = float(
        np.abs(answer / reference.answer - 1 if errors else answer - reference.answer).max()
    )
    if entry.solver in OUR_MODES:
        allowed = TOL if reference.problem.squared else TOL**0.5  # exact, or only within a gap
        close = off <= (allowed if errors else 4 * resampling.SAMPLING_ERROR)
        status = "ok" if close and reference.gap <= TOL else "uncertified"
    else:
        status = "ok" if off <= WRONG_EXCESS else "wrong"
    return replace(entry, status=status, gap=off)


class Heat(ABC):
    """The timing. A subclass checks the answers."""

    def __init__(
        self,
        blank: Entry,
        problem: Problem,
        lambdas: Array,
        workers: Workers,
        folder: Path,
        pace: Pace,
    ) -> None:
        """`blank` names the workload and the grid."""
        self._blank, self._problem, self._lambdas = blank, problem, lambdas
        self._workers, self._folder, self._pace = workers, folder, pace
        self._fastest_peer = LONGEST
        self._staged: Problem | None = None

    @abstractmethod
    def _answer_width(self) -> int: ...

    @abstractmethod
    def _judged(self, entry: Entry, coef: csr_array) -> Entry: ...

    def _tolerance(self, entry: Entry, cap: float) -> float:
        """For a peer, or 0 for its default."""
        return 0

    def _given(self, entry: Entry) -> tuple[Problem, Array]:
        return self._problem, self._lambdas

    def enter(self, solver: str, patience: float, longest: float) -> Entry:
        """The solver's best mode. A peer is given from `patience` to `longest` seconds."""
        ours = solver in OUR_MODES
        patience *= FAMILIAR_PATIENCE.get(solver, 1)
        cap = (
            self._pace.our_seconds
            if ours
            else min(longest, max(patience, CAP_MARGIN * self._fastest_peer))
        )
        serial = solver == "glmnet" or (solver in LOGISTIC_PEERS and self._problem.l1_ratio > 0)
        serial |= self._problem.sparse and solver in ("celer", "lasso_path")
        counts = {1} if serial or self._workers.cpu_time else {CORES} if ours else {CORES, 1}
        size = self._problem.X.size + (self._problem.y.size if self._problem.kept else 0)
        tried: list[Entry] = []
        for mode in _modes(solver, self._problem, len(self._lambdas)):
            for threads in sorted(counts, reverse=size > THREADS_PAY_ABOVE):
                entry = replace(self._blank, solver=solver, mode=mode, threads=threads)
                to_beat = min((e.seconds for e in tried if e.valid), default=LONGEST)
                mode_cap = min(cap, CAP_MARGIN * to_beat + self._pace.noise_seconds)
                tried.append(self._attempt(entry, mode_cap, to_beat))
                if not tried[-1].valid:
                    break  # the less likely thread count would not rescue this mode
        best = min(tried, key=lambda entry: (_STATUS_RANK.index(entry.status), entry.seconds))
        if best.valid and not ours:
            self._fastest_peer = min(self._fastest_peer, best.seconds)
        return best

    def _attempt(self, entry: Entry, cap: float, to_beat: float) -> Entry:
        try:
            worker = self._load(entry, self._tolerance(entry, cap))
            time.sleep(self._pace.settle_seconds)
            seconds, growth = worker.run(1, cap)
            rival = LONGEST if entry.solver in OUR_MODES else min(to_beat, self._fastest_peer)
            if seconds < min(self._pace.rerun_below, HOPELESS * rival + self._pace.noise_seconds):
                seconds = _best_of_repeats(worker, seconds, self._pace.repeat_seconds)
            coef = self._answer(worker)
        except TimeoutError:
            return replace(entry, status="capped", seconds=cap)
        except Failed as error:
            print(f"{entry.solver} failed: {error}; see the log", file=sys.stderr)
            return replace(entry, status="failed")
        entry = replace(entry, seconds=seconds, peak_bytes=growth)
        # A slower mode is never the one reported, so its answer needs no check.
        return entry if seconds > to_beat else self._judged(entry, coef)

    def _load(self, entry: Entry, gap: float) -> Worker:
        problem, lambdas = self._given(entry)
        if problem is not self._staged:
            problem.write(self._folder)
            lambdas.tofile(self._folder / "lambdas")
            self._staged = problem
        name = "lassogrid" if entry.solver in OUR_MODES else entry.solver
        worker = self._workers.get(name)
        order = "C" if entry.solver == OWN_UNITS else "F"
        worker.load(self._folder, entry.rows, order, name, entry.mode, entry.threads, gap)
        return worker

    def _answer(self, worker: Worker) -> csr_array:
        """Which ends its job."""
        coef = worker.coefficients(self._folder, self._answer_width())
        worker.end()
        return coef


class FullHeat(Heat):
    """Every gap is recomputed."""

    def __init__(
        self, blank: Entry, raw: Problem, problem: Problem, workers: Workers, folder: Path
    ) -> None:
        """`problem` is `raw` standardised."""
        super().__init__(blank, problem, problem.grid(blank.n_lambdas), workers, folder, THOROUGH)
        self._raw = raw
        referee = group_referee.Referee if problem.grouped else family_referee.Referee
        self._family = referee(problem, self._lambdas) if problem.curved else None
        self._models = blank.n_lambdas * (1 if problem.joint else len(problem.targets))
        judged = len(self._family.rows) if self._family else self._models
        self._best_objective: Array = np.full(judged, np.inf)
        self._reference = None
        self._batch = batches.Referee(problem) if problem.kept else None
        if problem.resampled and not problem.kept:
            solve = (SOLVERS if problem.squared else FAMILY_SOLVERS)[OURS].path
            self._reference = resampling.reference(problem, self._lambdas, solve)
            self._problem = self._reference.problem

    def _answer_width(self) -> int:
        cols = self._blank.cols + (2 if self._batch else 0)
        cols = (cols + 1) * self._problem.outputs if self._family else cols
        return len(self._reference.answer) if self._reference else cols

    def _tolerance(self, entry: Entry, cap: float) -> float:
        """What gives a peer lassogrid's gap, where the grid has one λ; or else 0."""
        if entry.n_lambdas > 1 or not np.isfinite(self._best_objective[0]):
            return 0
        if not self._family:
            return TOL * float(self._best_objective[0])
        for tolerance in TOLERANCES:
            worker = self._load(entry, tolerance)
            worker.run(1, cap)
            if self._family.judge(self._answer(worker))[1] <= TOL:
                return float(tolerance)
        raise Failed(f"no tolerance gave it a gap of {TOL:g}")

    def _given(self, entry: Entry) -> tuple[Problem, Array]:
        if entry.solver == OWN_UNITS:
            return self._raw, self._lambdas * self._raw.y.std()
        return super()._given(entry)

    def _judged(self, entry: Entry, coef: csr_array) -> Entry:
        if self._reference:
            return _compared(entry, coef.toarray()[0], self._reference)
        if self._batch:
            coef, gap, excess = self._batch.judge(coef)
        elif coef.shape[0] != self._models:
            return replace(entry, status="wrong")
        else:
            if entry.solver == OWN_UNITS:
                coef.data *= column_scales(self._raw.X)[coef.indices] / self._raw.y.std()
            if self._family:
                objective, gap = self._family.judge(coef)
            else:
                verdict = judge(self._problem, self._lambdas, coef)
                objective, gap = verdict.objective, verdict.gap.max()
            self._best_objective = np.fmin(self._best_objective, objective)
            excess = (objective / self._best_objective).max() - 1
        if entry.solver in OUR_MODES:
            status = "ok" if gap <= TOL else "uncertified"
        else:
            status = "ok" if excess <= WRONG_EXCESS else "wrong"
        return replace(
            entry,
            status=status,
            gap=float(gap),
            excess=float(excess),
            nonzeros=coef.nnz,
            most_active=int(np.diff(coef.indptr).max()),
            ever_active=int(np.count_nonzero(np.bincount(coef.indices))),
        )
