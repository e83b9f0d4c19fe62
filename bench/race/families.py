"""The timed call of each Python solver for groups, and for the families other than the Gaussian.

`finish` gives the models as `family_referee.py` takes them.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix, hstack

from .problem import Array, Problem
from .solvers import MANY, Solver, Task, gram_of, in_pieces

INTERCEPT_SCALING = 1e4  # by which scikit-learn's LIBLINEAR divides the intercept's penalty


def _models(coefs: Any, intercepts: Any) -> csr_array:
    """From each output's λ × p coefficients, and λ × outputs intercepts."""
    by_output = np.reshape(intercepts, (-1, len(coefs))).T
    pairs = zip(coefs, by_output, strict=True)
    return csr_array(hstack([csr_array(part) for w, b in pairs for part in (w, b[:, None])]))


def keywords(problem: Problem) -> dict[str, Any]:
    """For lassogrid."""
    own: dict[str, Any] = {"joint": problem.joint, "l1_ratio": problem.l1_ratio}
    if problem.family == "cox":
        own |= {"event": problem.event, "ties": "breslow"}
    if problem.group_size > 1:
        own["feature_groups"] = np.arange(problem.X.shape[1]) // problem.group_size
    return {"family": problem.family, "offset": problem.offset, "standardize": False, **own}


def _lassogrid(task: Task) -> Any:
    import lassogrid

    problem = task.problem
    options: dict[str, Any] = keywords(problem) | ({"tol": task.gap} if task.gap else {})
    return [lassogrid.path(problem.X, problem.y, task.lambdas, device="cpu", **options)]


def _lassogrid_models(fit: Any, _: Task) -> csr_array:
    """A λ that it flags spoils them all, even if the referee does not look at it."""
    coefs = fit.coef if isinstance(fit.coef, list) else [fit.coef]
    return _models(coefs, fit.intercept if fit.converged.all() else fit.intercept + np.nan)


def _lassogrid_cv(task: Task) -> Any:
    import lassogrid

    problem = task.problem
    options: dict[str, Any] = keywords(problem) | {"folds": problem.folds, "device": "cpu"}
    return lassogrid.cv(problem.X, problem.y, task.lambdas, **options).mean


class _Ungrouped:
    """adelie multiplies the groups' starts by the number of classes. These then come out single."""

    def __init__(self, features: int) -> None:
        self._features = features

    def __mul__(self, classes: int) -> Any:
        return np.arange(self._features * classes)


def _adelie(task: Task) -> Any:
    import adelie

    problem, y = task.problem, task.problem.y
    n, p = problem.X.shape
    options: dict[str, Any] = {
        "lmda_path": task.lambdas / problem.outputs
    }  # as it divides the loss
    options |= {"alpha": problem.l1_ratio, "max_iters": MANY, "n_threads": task.threads}
    options |= {"early_exit": False, "progress_bar": False}
    if problem.grouped:
        options["groups"] = np.arange(0, p, problem.group_size)
        options["penalty"] = np.full(p // problem.group_size, problem.group_size**0.5)
    if task.mode == "gram":  # with no intercept, which is 0 on centred data
        return [adelie.gaussian_cov(gram_of(problem.X) / n, y @ problem.X / n, **options)]
    if problem.joint:
        loss = adelie.glm.multigaussian(np.ascontiguousarray(y))
    elif problem.family == "multinomial":
        loss = adelie.glm.multinomial(np.eye(problem.outputs)[y.astype(int)])
        options["groups"] = _Ungrouped(p)
    elif problem.family == "cox":
        loss = adelie.glm.cox(np.zeros(n), y, problem.event, tie_method="breslow")
    else:
        loss = getattr(adelie.glm, problem.family)(y)
    X = adelie.matrix.sparse(problem.X, n_threads=task.threads) if problem.sparse else problem.X
    options |= {"offsets": problem.offset, "intercept": problem.has_intercept}
    return [adelie.grpnet(X, loss, irls_max_iters=MANY, **options)]


def _adelie_models(state: Any, task: Task) -> csr_array:
    outputs = task.problem.outputs
    return _models([state.betas[:, k::outputs] for k in range(outputs)], state.intercepts)


def _multi_task(task: Task) -> Any:
    """It has no intercept, which is 0 on centred data."""
    from sklearn.linear_model import enet_path

    options = {"precompute": False, "max_iter": MANY, "copy_X": False, "check_input": False}
    path = partial(enet_path, l1_ratio=task.problem.l1_ratio)
    return [in_pieces(path, task.problem.X, task.problem.y, task.lambdas, **options)]


def _multi_task_models(answer: Any, task: Task) -> csr_array:
    coef, p, outputs = csr_array(answer), task.problem.X.shape[1], task.problem.outputs
    coefs = [coef[:, k * p : (k + 1) * p] for k in range(outputs)]
    return _models(coefs, np.zeros((len(task.lambdas), outputs)))


def _glum(task: Task) -> Any:
    from glum import GeneralizedLinearRegressor

    problem = task.problem
    options = {"alpha": list(task.lambdas), "alpha_search": True, "max_iter": 10**4}
    options["l1_ratio"] = problem.l1_ratio
    model = GeneralizedLinearRegressor(family=problem.family, **options)
    return [model.fit(problem.X, problem.y, offset=problem.offset)]


def _sklearn(task: Task) -> Any:
    from sklearn.linear_model import LogisticRegression

    options = {"solver": task.mode, "tol": task.gap or 1e-4, "intercept_scaling": INTERCEPT_SCALING}
    model = LogisticRegression(l1_ratio=task.problem.l1_ratio, random_state=0, **options)
    return _warm_started(model, "C", 1 / (task.lambdas * len(task.problem.y)), task.problem)


def _sklearn_poisson(task: Task) -> Any:
    from sklearn.linear_model import PoissonRegressor

    return _warm_started(PoissonRegressor(solver=task.mode), "alpha", task.lambdas, task.problem)


def _warm_started(model: Any, parameter: str, values: Array, problem: Problem) -> Any:
    """An estimator's models at each value of its parameter."""
    model.set_params(warm_start=True, max_iter=MANY)
    fits = (model.set_params(**{parameter: value}).fit(problem.X, problem.y) for value in values)
    return [np.array([np.c_[np.atleast_2d(fit.coef_), fit.intercept_].ravel() for fit in fits])]


def _liblinear_problem(problem: Problem) -> Any:
    import liblinear.liblinear

    return liblinear.liblinear.problem(problem.y, csr_matrix(problem.X), bias=1)


def _liblinear(task: Task) -> Any:
    """-R leaves the intercept unpenalised."""
    from liblinear.liblinearutil import train

    cost = 1 / (task.lambdas[0] * len(task.problem.y))
    kind, tolerance = 6 if task.problem.l1_ratio else 0, f"-e {task.gap:g}" if task.gap else ""
    return [train(task.prepared, f"-s {kind} -B 1 -R -q -c {cost:.17g} {tolerance}")]


def _liblinear_models(model: Any, _: Task) -> csr_array:
    w, b = model.get_decfun(model.get_labels().index(1))
    return _models([np.array([w])], b)


FAMILY_SOLVERS = {
    "lassogrid": Solver(_lassogrid, _lassogrid_models, resample=_lassogrid_cv),
    "adelie": Solver(_adelie, _adelie_models),
    "lasso_path": Solver(_multi_task, _multi_task_models),
    "glum": Solver(_glum, lambda model, _: _models([model.coef_path_], model.intercept_path_)),
    "LogisticRegression": Solver(_sklearn, lambda models, _: csr_array(models)),
    "PoissonRegressor": Solver(_sklearn_poisson, lambda models, _: csr_array(models)),
    "LIBLINEAR": Solver(_liblinear, _liblinear_models, _liblinear_problem),
}
