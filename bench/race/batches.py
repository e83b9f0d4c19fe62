"""Thousands of targets, with one model for each: every solver's timed call, and their referee.

A call gives dense coefficients, targets × features, and each target's λ. What is saved has two
more columns: that λ, and the λ of the final fit, on the scale of `Problem`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .problem import Array, Problem
from .referee import judge_each
from .solvers import MANY, Solver, Task


@dataclass(frozen=True)
class _Answer:
    coef: Array
    chosen: Array | float
    refit_share: float = 1
    """A solver that keeps a fold's penalty for all the rows refits at this share of `chosen`."""


def _folds(problem: Problem) -> Any:
    from sklearn.model_selection import PredefinedSplit

    return PredefinedSplit(problem.folds)


def _ridge_by_rows(estimator: Any, task: Task) -> _Answer:
    """scikit-learn's RidgeCV, or lassogrid's."""
    X, y = task.problem.X, task.problem.y
    model = estimator(task.lambdas * len(y), fit_intercept=False, alpha_per_target=True).fit(X, y)
    return _Answer(model.coef_, model.alpha_ / len(y))


def _lassogrid(task: Task) -> _Answer:
    import lassogrid

    problem = task.problem
    data, folds = (problem.X, problem.y, task.lambdas), problem.folds
    plain: Any = {"intercept": False, "standardize": False, "device": "cpu"}
    if folds is None:
        found: Any = lassogrid.path(*data, l1_ratio=problem.l1_ratio, **plain)
        return _Answer(found.coefficients(), task.lambdas[0])
    if len(np.unique(folds)) == len(folds):
        return _ridge_by_rows(lassogrid.RidgeCV, task)
    found = lassogrid.cv(*data, l1_ratio=problem.l1_ratio, folds=folds, keep="min", **plain)
    return _Answer(found.coefficients(), found.lambda_min)


def _himalaya(task: Task) -> _Answer:
    from himalaya import kernel_ridge, ridge

    problem, kernel = task.problem, task.mode == "kernel"
    X, y = problem.X, problem.y
    if problem.folds is None:
        model = (kernel_ridge.KernelRidge if kernel else ridge.Ridge)(task.lambdas[0] * len(y))
    else:
        trained = len(y) * (1 - 1 / len(np.unique(problem.folds)))
        estimator = kernel_ridge.KernelRidgeCV if kernel else ridge.RidgeCV
        model = estimator(task.lambdas * trained, cv=_folds(problem))
    model.fit(X, y)
    coef = (model.get_primal_coef() if kernel else model.coef_).T
    if problem.folds is None:
        return _Answer(coef, task.lambdas[0])
    return _Answer(coef, model.best_alphas_ / trained, trained / len(y))


def _ridge_cv(task: Task) -> _Answer:
    from sklearn.linear_model import RidgeCV

    return _ridge_by_rows(RidgeCV, task)


def _ridge(task: Task) -> _Answer:
    from sklearn.linear_model import Ridge

    X, y, penalty = task.problem.X, task.problem.y, task.lambdas[0]
    return _Answer(Ridge(penalty * len(y), fit_intercept=False).fit(X, y).coef_, penalty)


def _lasso(task: Task) -> _Answer:
    from sklearn.linear_model import Lasso

    model = Lasso(task.lambdas[0], fit_intercept=False, precompute=True, max_iter=MANY)
    return _Answer(model.fit(task.problem.X, task.problem.y).coef_, task.lambdas[0])


def _sparse_encode(task: Task) -> _Answer:
    from sklearn.decomposition import sparse_encode

    X, y, penalty = task.problem.X, task.problem.y, task.lambdas[0]
    options = {"algorithm": task.mode, "alpha": penalty * len(y), "n_jobs": task.threads}
    return _Answer(sparse_encode(y.T, X.T, **options), penalty)


def _lasso_cv(task: Task) -> _Answer:
    from sklearn.linear_model import LassoCV
    from threadpoolctl import threadpool_limits

    problem = task.problem
    options = {"fit_intercept": False, "precompute": True, "max_iter": MANY, "n_jobs": task.threads}
    with threadpool_limits(1):  # its threads take a fold each
        models = [
            LassoCV(alphas=task.lambdas, cv=_folds(problem), **options).fit(problem.X, y)
            for y in problem.targets
        ]
    return _Answer(np.array([m.coef_ for m in models]), np.array([m.alpha_ for m in models]))


class _BatchSolver(Solver):
    def run(self, task: Task) -> Any:
        return self.call(task)

    def coefficients(self, answers: _Answer, task: Task) -> csr_array:
        chosen = np.broadcast_to(answers.chosen, len(answers.coef))
        return csr_array(np.column_stack([answers.coef, chosen, chosen * answers.refit_share]))


BATCH_SOLVERS = {
    "lassogrid": _BatchSolver(_lassogrid),
    "himalaya": _BatchSolver(_himalaya),
    "RidgeCV": _BatchSolver(_ridge_cv),
    "Ridge": _BatchSolver(_ridge),
    "Lasso": _BatchSolver(_lasso),
    "sparse_encode": _BatchSolver(_sparse_encode),
    "LassoCV": _BatchSolver(_lasso_cv),
}


def modes(solver: str, problem: Problem) -> list[str]:
    """A peer's ways of solving, the likelier first."""
    if solver == "himalaya":
        return sorted(["svd", "kernel"], reverse=problem.X.shape[0] > problem.X.shape[1])
    if solver == "sparse_encode":
        return ["lasso_cd", "lasso_lars"]
    return ["gram" if solver in ("Lasso", "LassoCV") else "auto"]


class Referee:
    """The first answer, which is lassogrid's, is the one that the others are compared with."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._first: tuple[Array, Array, Array] | None = None

    def judge(self, saved: csr_array) -> tuple[csr_array, float, float]:
        """The coefficients, their worst gap, and how far they are off.

        That is the worst excess of an objective, or the share of targets that chose another λ if
        it is greater. At another λ than the first answer's, the gap stands for the excess.
        """
        coef, (chosen, fitted) = saved[:, :-2], saved[:, -2:].toarray().T
        verdict = judge_each(self._problem, fitted, coef)
        first = self._first = self._first or (chosen, fitted, verdict.objective)
        same_choice, same_fit = np.isclose([chosen, fitted], first[:2], 1e-6, 0)
        excess = np.where(same_fit, verdict.objective / first[2] - 1, verdict.gap)
        return coef, float(verdict.gap.max()), float(np.max([excess.max(), 1 - same_choice.mean()]))
