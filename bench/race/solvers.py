"""The timed call of each Python solver. Each imports its package only when asked for.

A call returns an answer for each target, in the solver's own form; `finish` makes one of those
λ × p coefficients, untimed. A peer that takes no weights gets them multiplied into its rows, and
one that takes one target at a time loops over them with one Gram matrix; both are timed.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.sparse import csr_array, issparse, vstack

from . import resampling
from .problem import Array, Problem

MANY = 10**8  # iteration caps that are never met
NEARLY_ZERO = 1e-9  # adelie's Gram mode raises an error on a factor or an α of exactly 0
MOST_DENSE = 2**25  # coefficients that a peer with a dense result is asked for in one call


@dataclass(frozen=True)
class Task:
    problem: Problem
    lambdas: Array
    mode: str
    threads: int
    gap: float
    """The absolute gap for celer and Lasso, or 0. They stop at tol·‖y‖²/n, which here is tol.
    For a peer that stops by another rule, it is that rule's tolerance."""
    prepared: Any = None
    """What the solver's `prepare` made."""


def gram_of(X: Any) -> Array:
    """XᵀX by SciPy's SYRK: beside adelie, NumPy is too old to have good kernels."""
    if issparse(X):
        return np.asarray((X.T @ X).toarray(order="F"))
    gram: Array = dsyrk(1.0, X, trans=1)
    # Mirror in strips, which stay in cache.
    for first in range(0, len(gram), 64):
        strip, below = slice(first, first + 64), slice(first + 64, None)
        gram[strip, strip] += np.triu(gram[strip, strip], 1).T
        gram[below, strip] = gram[strip, below].T
    return gram


def _with_products(problem: Problem) -> Iterable[tuple[Array, Array]]:
    """Each target y, with Xᵀy."""
    return zip(problem.targets, np.ascontiguousarray(problem.targets @ problem.X), strict=True)


def in_pieces(path: Callable[..., Any], X: Any, y: Array, lambdas: Array, **options: Any) -> Any:
    """λ × p from a `path` that returns dense coefficients, warm-started if they would not fit.

    Joint targets' coefficients lie side by side.
    """
    width = X.shape[1] * y[0].size
    step = MOST_DENSE // width
    if step >= len(lambdas):
        return path(X, y, alphas=lambdas, **options)[1].reshape(width, -1).T
    pieces, last = [], None
    for first in range(0, len(lambdas), step):
        coef = path(X, y, alphas=lambdas[first : first + step], coef_init=last, **options)[1]
        pieces.append(csr_array(coef.reshape(width, -1).T))
        last = coef[..., -1].copy()
    return vstack(pieces)


def _refitted(model: Any, task: Task) -> Array:
    """λ × p, from one estimator."""
    X, y = task.problem.X, task.problem.y
    return np.array(
        [model.set_params(alpha=alpha).fit(X, y).coef_.copy() for alpha in task.lambdas]
    )


def _lassogrid(task: Task) -> Any:
    import lassogrid

    if task.mode == "warm-start":
        model = lassogrid.Lasso(fit_intercept=False, warm_start=True)
        return [SimpleNamespace(coef=_refitted(model, task))]
    own_units, problem = task.mode == "own-units", task.problem
    fits = lassogrid.path(
        problem.X,
        problem.y,
        task.lambdas,
        l1_ratio=problem.l1_ratio,
        weights=problem.weights,
        penalty_factor=problem.factors,
        lower=0 if problem.positive else None,
        intercept=own_units,
        standardize=own_units,
        solver="fista" if task.mode == "fista" else "auto",
        device="cpu",
    )
    return fits if isinstance(fits, list) else [fits]


def _lassogrid_resampled(task: Task) -> Any:
    import lassogrid

    problem = task.problem
    plain: Any = {"intercept": False, "standardize": False, "device": "cpu"}
    if problem.folds is not None:
        plain |= {"folds": problem.folds, "l1_ratio": problem.l1_ratio}
        return lassogrid.cv(problem.X, problem.y, task.lambdas, **plain).mean
    assert problem.halves is not None
    plain["resamples"] = len(problem.halves)
    return lassogrid.stability(problem.X, problem.y, task.lambdas, **plain).max_frequency


def _adelie_constraints(problem: Problem) -> Any:
    """An object for each feature, which only states the problem."""
    from adelie.constraint import lower

    return [lower(np.zeros(1)) for _ in range(problem.X.shape[1])] if problem.positive else None


def _adelie(task: Task) -> Any:
    import adelie

    problem = task.problem
    shared = {
        "alpha": problem.l1_ratio,
        "penalty": problem.factors,
        "constraints": task.prepared,
        "lmda_path": task.lambdas,
        "max_iters": MANY,
        "n_threads": task.threads,
        "early_exit": False,
        "progress_bar": False,
    }
    if task.mode == "gram":
        plain, n = problem.unweighted(), len(problem.y)
        gram = gram_of(plain.X) / n
        shared["alpha"] = max(problem.l1_ratio, NEARLY_ZERO)
        if problem.factors is not None:
            shared["penalty"] = np.maximum(problem.factors, NEARLY_ZERO)
        return [adelie.gaussian_cov(gram, Xy / n, **shared) for _, Xy in _with_products(plain)]
    X = adelie.matrix.sparse(problem.X, n_threads=task.threads) if problem.sparse else problem.X
    weights = None if problem.weights is None else problem.weights / problem.weights.sum()
    losses = (adelie.glm.gaussian(y, weights=weights) for y in problem.targets)
    return [adelie.grpnet(X, loss, intercept=False, **shared) for loss in losses]


def _lasso_path(task: Task) -> Any:
    from sklearn.linear_model import enet_path  # which lasso_path only calls

    problem = task.problem.unweighted()
    options = {"l1_ratio": problem.l1_ratio, "positive": problem.positive, "max_iter": MANY}
    options |= {"copy_X": False, "check_input": False}
    if task.mode == "naive":
        return [
            in_pieces(enet_path, problem.X, y, task.lambdas, precompute=False, **options)
            for y in problem.targets
        ]
    # It passes over a Gram matrix given with a sparse X, and with one needs only X's shape.
    X = np.zeros(problem.X.shape, order="F") if problem.sparse else problem.X
    gram = gram_of(problem.X).T
    return [
        in_pieces(enet_path, X, y, task.lambdas, precompute=gram, Xy=Xy, **options)
        for y, Xy in _with_products(problem)
    ]


def _lars(task: Task) -> Any:
    from sklearn.linear_model import lars_path, lars_path_gram

    problem = task.problem.unweighted()
    X, targets = problem.X, problem.targets
    # LARS allocates a row of coefficients for each step that it may take.
    options = {"method": "lasso", "alpha_min": task.lambdas[-1], "max_iter": 20 * min(X.shape)}
    options["positive"] = problem.positive
    if task.mode == "naive":
        return [lars_path(X, y, **options) for y in targets]
    # It permutes the Gram matrix, so only a lone target can do without a copy.
    gram, options["copy_Gram"] = gram_of(X).T, len(targets) > 1
    return [
        lars_path_gram(Xy, gram, n_samples=len(y), **options) for y, Xy in _with_products(problem)
    ]


def _between_knots(answer: Any, task: Task) -> Any:
    knots, _, coef = answer
    falling = np.minimum.accumulate(knots)
    position = np.interp(-task.lambdas, -falling, np.arange(len(knots)))
    before = position.astype(int)
    after, share = np.minimum(before + 1, len(knots) - 1), position - before
    return (coef[:, before] * (1 - share) + coef[:, after] * share).T


def _celer(task: Task) -> Any:
    from celer import celer_path

    problem = task.problem.unweighted()
    # 1e-4 and the pruning are the defaults of celer's estimators.
    options = {"pb": "lasso", "tol": task.gap or 1e-4, "prune": True, "max_iter": 1000}
    options |= {"l1_ratio": problem.l1_ratio, "positive": problem.positive}
    return [in_pieces(celer_path, problem.X, y, task.lambdas, **options) for y in problem.targets]


def _sklearn_estimator(task: Task) -> Any:
    from sklearn.linear_model import Lasso

    options = {"precompute": task.mode == "gram", "copy_X": False, "max_iter": MANY}
    model = Lasso(fit_intercept=False, tol=task.gap or 1e-4, warm_start=True, **options)
    return [_refitted(model, task)]


def _sklearn_cv(task: Task) -> Any:
    from sklearn.linear_model import ElasticNetCV  # which at α = 1 is LassoCV
    from sklearn.model_selection import PredefinedSplit
    from threadpoolctl import threadpool_limits

    problem = task.problem
    assert problem.folds is not None
    options: dict[str, float] = {
        "precompute": task.mode == "gram",
        "max_iter": MANY,
        "n_jobs": task.threads,
    }
    folds = PredefinedSplit(problem.folds)
    options["l1_ratio"] = problem.l1_ratio
    model = ElasticNetCV(
        alphas=task.lambdas, cv=folds, fit_intercept=False, copy_X=False, **options
    )
    with threadpool_limits(1):  # its threads take a fold each
        errors = model.fit(problem.X, problem.y).mse_path_
    return np.average(errors, axis=1, weights=np.unique(problem.folds, return_counts=True)[1])


def _sklearn_ridge(task: Task) -> Any:
    """One SVD serves every λ, if each is given a copy of y as a target of its own. The other
    modes start afresh at each λ."""
    from sklearn.linear_model import ridge_regression

    X, y = task.problem.X, task.problem.y
    copies = np.tile(y, (len(task.lambdas), 1)).T
    options = {"solver": task.mode, "check_input": False}
    return [ridge_regression(X, copies, task.lambdas * len(y), **options).reshape(-1, X.shape[1])]


@dataclass(frozen=True)
class Solver:
    call: Callable[[Task], Any]
    finish: Callable[[Any, Task], Any] = lambda answer, _: answer
    prepare: Callable[[Problem], Any] = lambda _: None
    """Untimed."""
    resample: Callable[[Task], Any] | None = None
    """In place of a loop over `call`."""

    def run(self, task: Task) -> Any:
        if not task.problem.resampled:
            return self.call(task)
        if self.resample:
            return self.resample(task)

        def path(problem: Problem, lambdas: Array) -> Any:
            part = replace(task, problem=problem, lambdas=lambdas)
            (answer,) = self.call(part)
            # LARS's knots say which features enter, with no need for the grid.
            at_knots = self.finish is _between_knots and task.problem.halves is not None
            return answer[2].T if at_knots else self.finish(answer, part)

        return resampling.loop(path, task.problem, task.lambdas)

    def path(self, problem: Problem, lambdas: Array, gap: float = 0) -> csr_array:
        """For a solver that needs no mode, outside the race."""
        task = Task(problem, lambdas, "", 1, gap)
        return self.coefficients(self.call(task), task)

    def coefficients(self, answers: Any, task: Task) -> csr_array:
        if task.problem.resampled:
            return csr_array(answers[None])
        return csr_array(vstack([csr_array(self.finish(answer, task)) for answer in answers]))


SOLVERS = {
    "lassogrid": Solver(_lassogrid, lambda fit, _: fit.coef, resample=_lassogrid_resampled),
    "adelie": Solver(_adelie, lambda state, _: state.betas, _adelie_constraints),
    "lasso_path": Solver(_lasso_path),
    "LARS": Solver(_lars, _between_knots),
    "celer": Solver(_celer),
    "Lasso": Solver(_sklearn_estimator),
    "LassoCV": Solver(_lasso_path, resample=_sklearn_cv),
    "Ridge": Solver(_sklearn_ridge),
}
