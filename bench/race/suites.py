"""What each suite runs, and the table that it makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from . import tables
from .family_referee import GAPS, OBJECTIVES
from .forms import GROUP_SIZE, JOINT_TARGETS, TARGETS, UNPENALISED
from .machine import measure_rates
from .resampling import FOLDS, HALVES
from .results import (
    BATCH_PEERS,
    CV_PEERS,
    FAMILY_PEERS,
    FISTA,
    GROUP_PEERS,
    LOGISTIC_PEERS,
    OURS,
    OWN_UNITS,
    PATH_PEERS,
    RIDGE_PEERS,
    SINGLE_PEERS,
    Entry,
    Results,
)
from .workloads import GENERATED, NEW_SHAPES, TWELVE

LARGE = ("wide", "equi", "tall", "square", "mice", "very-tall", "very-wide")
GROWING = ("wide", "equi", "tall", "mice")
ALL_BUT_LARS = tuple(peer for peer in PATH_PEERS if peer != "LARS")
FACTOR_PEERS = ("adelie", "glmnet")  # the others cannot leave a feature unpenalised
FORM_GOALS = (2, 2)
BINOMIAL = ("small+binomial", "wide+binomial", "tall+binomial", "singh", "spambase", "sms_spam")
POISSON = ("small+poisson", "tall+poisson", "car_claims")
COX = ("small+cox", "wide+cox", "tall+cox", "dlbcl")
MULTINOMIAL = ("small+multinomial", "khan", "vowel", "zip")
GROUPED = ("small+groups", "wide+groups", "tall+groups")
JOINT = ("small+joint", "wide+joint", "tall+joint")

Heats = dict[int, tuple[str, ...]]


@dataclass(frozen=True)
class Suite:
    title: str
    workloads: tuple[str, ...]
    heats: Heats
    """The solvers to run at each number of λ."""
    table: Callable[[Results, Sequence[str]], str]
    note: str = ""
    charted: Callable[[Results, Sequence[str]], list[Entry]] | None = None
    """The entries whose speed-ups go in the chart."""
    own_heats: dict[str, Heats] = field(default_factory=dict)
    """In place of `heats`, where the workloads differ."""

    def heats_of(self, workload: str) -> Heats:
        return self.own_heats.get(workload, self.heats)


def _race(
    title: str,
    workloads: Sequence[str],
    n_lambdas: int,
    goals: tuple[float, float],
    ours: str = OURS,
    note: str = "",
    peers: Sequence[str] = PATH_PEERS,
) -> Suite:
    def entries(results: Results, names: Sequence[str]) -> list[Entry]:
        return results.of(names, n_lambdas, ours)

    def table(results: Results, names: Sequence[str]) -> str:
        return tables.race(results, entries(results, names), peers, goals)

    return Suite(title, tuple(workloads), {n_lambdas: (ours, *peers)}, table, note, entries)


def _batches(title: str, note: str, jobs: dict[str, tuple[int, tuple[str, ...]]]) -> Suite:
    """`jobs` has each workload's number of λ, and the peers that can do it."""

    def entries(results: Results, names: Sequence[str]) -> list[Entry]:
        return [entry for name in names for entry in results.of([name], jobs[name][0], OURS)]

    def table(results: Results, names: Sequence[str]) -> str:
        return tables.race(results, entries(results, names), BATCH_PEERS, (4, 2))

    heats = {name: {size: (OURS, *peers)} for name, (size, peers) in jobs.items()}
    return Suite(title, tuple(jobs), {}, table, note, entries, heats)


def _form(
    form: str,
    title: str,
    peers: Sequence[str],
    note: str = "",
    bases: Sequence[str] = ("wide", "tall", "wheat"),
) -> Suite:
    workloads = [f"{base}+{form}" for base in bases]
    return _race(f"{title}, 1,024 λ", workloads, 1024, FORM_GOALS, note=note, peers=peers)


def _with_peak_memory(suite: Suite) -> Suite:
    def table(results: Results, names: Sequence[str]) -> str:
        return f"{suite.table(results, names)}\n\n{tables.peak(results.of(names, 1024, OURS))}"

    return replace(suite, table=table)


def _families(n_lambdas: int, goals: tuple[float, float]) -> Suite:
    suite = _race(
        f"Other families, {n_lambdas:,} λ",
        BINOMIAL + POISSON + COX + MULTINOMIAL,
        n_lambdas,
        goals,
        note=f"Objectives are recomputed at up to {OBJECTIVES} λ, and gaps at {GAPS}. glum has no "
        "Cox or multinomial model.",
        peers=FAMILY_PEERS,
    )
    without_glum: Heats = {n_lambdas: (OURS, "glmnet", "adelie")}
    return replace(suite, own_heats=dict.fromkeys(COX + MULTINOMIAL, without_glum))


def _groups(n_lambdas: int, goals: tuple[float, float]) -> Suite:
    suite = _race(
        f"Groups of {GROUP_SIZE} features, and {JOINT_TARGETS} joint targets, {n_lambdas:,} λ",
        GROUPED + JOINT,
        n_lambdas,
        goals,
        note=f"Objectives are recomputed at up to {OBJECTIVES} λ, and gaps at {GAPS}. Of the "
        "peers, only adelie has groups of features.",
        peers=GROUP_PEERS,
    )
    adelie_alone: Heats = {n_lambdas: (OURS, "adelie")}
    return replace(suite, own_heats=dict.fromkeys(GROUPED, adelie_alone))


_rates = cache(measure_rates)

FORM_SUITES = {
    "enet": _form("enet", "Elastic net, α = 0.5", ALL_BUT_LARS),
    "weights": _form(
        "weights",
        "Row weights",
        PATH_PEERS,
        "Weights are uniform from 0.2 to 2. lasso_path, LARS and celer take none, so their time "
        "includes multiplying them into the rows.",
    ),
    "factors": _form(
        "factors",
        "Penalty factors",
        FACTOR_PEERS,
        f"Factors are uniform from 0.5 to 2, and {UNPENALISED} are 0.",
    ),
    "positive": _form("positive", "Non-negative coefficients", PATH_PEERS),
    "together": _form("together", "Weights, factors and non-negativity together", FACTOR_PEERS),
    "ridge": _form(
        "ridge",
        "Ridge",
        RIDGE_PEERS,
        "The grid runs from ten times the largest eigenvalue of XᵀX/n to a tenth of the smallest "
        "that is not 0. Ridge takes one SVD for all λ.",
    ),
    "paths": _form(
        "targets",
        f"{TARGETS} targets",
        PATH_PEERS,
        "The peers loop over the targets, and all but glmnet and celer can share a Gram matrix.",
        ("small", "tall"),
    ),
    "sparse": _race("Sparse X, 1,024 λ", ["we8there"], 1024, FORM_GOALS),
    "big-sparse": _with_peak_memory(
        _race(
            "Sparse X with 5 million non-zeros, 1,024 λ",
            ["big-sparse"],
            1024,
            FORM_GOALS,
            note="lasso_path and celer return dense coefficients, so they take the grid in "
            "warm-started pieces.",
            peers=ALL_BUT_LARS,
        )
    ),
}

LASSO_SUITES = {
    "dense": _race("1,024 λ", TWELVE, 1024, (5, 2)),
    "coarse": _race("100 λ", TWELVE, 100, (2, 1)),
    "fista": _race("FISTA alone, 1,024 λ", list(GENERATED), 1024, (2, 1), FISTA),
    "shapes": _race(
        "New shapes, 1,024 λ",
        list(NEW_SHAPES),
        1024,
        (5, 2),
        note="The SYRK forms the smaller of XᵀX and XXᵀ. Where it is most of the peer's time, "
        f"being within {tables.SYRK_GOAL}× of it meets the goal for the worst workload.",
    ),
    "single": _race(
        "One λ at λmax/10",
        TWELVE,
        1,
        (1, 1),
        peers=SINGLE_PEERS,
        note="The peers are asked for a gap of 1e-6 of the objective. celer certifies it with an "
        "extrapolated dual point, so its recomputed gap can read higher.",
    ),
    "units": Suite(
        "Row-major X in its own units",
        TWELVE,
        {1024: (OURS, OWN_UNITS)},
        tables.own_units,
        "With the intercept and standardising on, at the same λ.",
    ),
    "growth": Suite("8,192 λ", GROWING, {1024: (OURS,), 8192: (OURS,)}, tables.growth),
    "memory": Suite(
        "Peak memory, MB",
        LARGE,
        {1024: (OURS,), 8192: (OURS,)},
        lambda results, names: tables.memory(
            [e for name in names for size in (1024, 8192) for e in results.of([name], size, OURS)]
        ),
        "The rise in resident memory during a process's first full call, less the result; BLAS "
        f"buffers count. Allowed: half of X and {tables.GRAM_MATRICES} Gram matrices of "
        "min(p, max(256, 3 × the largest active set)) features.",
    ),
    "floor": Suite(
        "Unavoidable work, 1,024 λ",
        LARGE,
        {1024: (OURS,)},
        lambda results, names: tables.floor(results.of(names, 1024, OURS), _rates()),
        "Flops: n·E² for the Gram matrix of the E features that are ever active, and A³/3 for one "
        "Cholesky factor of the largest active set. Bytes: X read once and the result written "
        "once. The floor is the sum of the two times. It is a floor for exact methods on a Gram "
        "matrix, and leaves out the passes over X that check the inactive features.",
    ),
}

SELECTION_SUITES = {
    "cv": _race(
        f"{FOLDS}-fold cross-validation, 1,024 λ",
        [f"{base}+cv" for base in ("small", "wide", "tall", "wheat", "ames")],
        1024,
        (5, 2),
        note="glmnet is cv.glmnet; celer and adelie loop over the folds. In brackets is how far "
        "the errors are, at worst and relatively, from those of a certified fit on each fold.",
        peers=CV_PEERS,
    ),
    "stability": _race(
        f"Stability selection with {HALVES} resamples, 1,024 λ",
        ["riboflavin+stability"],
        1024,
        (5, 5),
        note="The peers loop over the halves, and are told the λ at which each reaches its cap. In "
        "brackets is how far the frequencies are from those of a certified fit on each half; "
        "lassogrid draws halves of its own, so its figure is sampling error.",
    ),
}

BATCH_SUITES = {
    "targets": _batches(
        "Thousands of targets, with one model for each",
        "A workload's name gives its number of targets. Ridge chooses among 20 λ, by 5 folds (cv) "
        "or by leaving out each row (loo), and the lasso among 100 by 5 folds. The others have one "
        "λ. A peer runs only the jobs that it can do, and is also wrong if it chooses another λ "
        "than lassogrid for over a tenth of the targets.",
        {
            "voxels+2000-ridge-cv": (20, ("himalaya",)),
            "voxels-wide+2000-ridge-cv": (20, ("himalaya",)),
            "voxels+2000-ridge-loo": (20, ("RidgeCV",)),
            "voxels-wide+2000-ridge-loo": (20, ("RidgeCV",)),
            "genes+20000-lasso": (1, ("Lasso", "sparse_encode")),
            "genes+20000-ridge": (1, ("Ridge", "himalaya")),
            "dictionary+10000-lasso": (1, ("Lasso", "sparse_encode")),
            "voxels+500-lasso-cv": (100, ("LassoCV",)),
        },
    )
}
FAMILY_SUITES = {
    "families-dense": _families(1024, (8, 2)),
    "families-coarse": _families(100, (3, 1)),
    "families-cv": _race(
        f"Other families, {FOLDS}-fold cross-validation, 1,024 λ",
        [f"{name}+cv" for name in (BINOMIAL[0], "spambase", POISSON[0], "dlbcl", MULTINOMIAL[0])],
        1024,
        (5, 5),
        note="glmnet is cv.glmnet. In brackets is how far the mean deviances are, at worst and "
        "relatively, from those of a certified fit on each fold.",
        peers=["glmnet"],
    ),
    "families-single": _race(
        "Logistic regression, one λ at λmax/10",
        BINOMIAL,
        1,
        (1, 1),
        peers=LOGISTIC_PEERS,
        note="Each peer runs at the loosest power of ten for its tolerance that gives a gap of "
        "1e-6 of the objective.",
    ),
}
GROUP_SUITES = {"groups-dense": _groups(1024, (5, 2)), "groups-coarse": _groups(100, (2, 1))}
SUITES = LASSO_SUITES | FORM_SUITES | SELECTION_SUITES | BATCH_SUITES | FAMILY_SUITES | GROUP_SUITES
