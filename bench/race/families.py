"""The timed call of each Python solver for groups, and for the families other than the Gaussian.

`finish` gives the models as `family_referee.py` takes them.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, csr_matrix, hstack

from .problem import Problem
from .solvers import MANY, Solver, Task, gram_of, in_pieces

INTERCEPT_SCALING = 1e4  # by which scikit-learn's LIBLINEAR divides the intercept's penalty


def _models(coefs: Any, intercepts: Any) -> csr_array:
    """From each output's λ × p coefficients, and λ × outputs intercepts."""
    by_output = np.reshape(intercepts, (-1, len(coefs))).T
    pairs = zip(coefs, by_output, strict=True)
    return csr_array(hstack([csr_array(part) for w, b in pairs for part in (w, b[:, None])]))


def keywords(problem: Problem) -> dict[str, Any]:
    """For lassogrid."""
    own: dict[str, Any] = {"joint": problem.joint}
    if problem.family == "cox":
        own |= {"event": problem.event, "ties": "breslow"}
    if problem.group_size > 1:
        own["feature_groups"] = np.arange(problem.X.shape[1]) // problem.group_size
    return {"family": problem.family, "offset": problem.offset, "standardize": False, **own}


def _lassogrid(task: Task) -> Any:
    import lassogrid

    problem = task.problem
    return [lassogrid.path(problem.X, problem.y, task.lambdas, device="cpu", **keywords(problem))]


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
    options |= {"max_iters": MANY, "n_threads": task.threads}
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
    from sklearn.linear_model import lasso_path

    options = {"precompute": False, "max_iter": MANY, "copy_X": False, "check_input": False}
    return [in_pieces(lasso_path, task.problem.X, task.problem.y, task.lambdas, **options)]


def _multi_task_models(answer: Any, task: Task) -> csr_array:
    coef, p, outputs = csr_array(answer), task.problem.X.shape[1], task.problem.outputs
    coefs = [coef[:, k * p : (k + 1) * p] for k in range(outputs)]
    return _models(coefs, np.zeros((len(task.lambdas), outputs)))


def _glum(task: Task) -> Any:
    from glum import GeneralizedLinearRegressor

    problem = task.problem
    options = {"alpha": list(task.lambdas), "alpha_search": True, "l1_ratio": 1, "max_iter": 10**4}
    model = GeneralizedLinearRegressor(family=problem.family, **options)
    return [model.fit(problem.X, problem.y, offset=problem.offset)]


def _sklearn(task: Task) -> Any:
    from sklearn.linear_model import LogisticRegression

    options = {"solver": task.mode, "tol": task.gap, "intercept_scaling": INTERCEPT_SCALING}
    cost = 1 / (task.lambdas[0] * len(task.problem.y))
    model = LogisticRegression(C=cost, l1_ratio=1, max_iter=MANY, random_state=0, **options)
    return [model.fit(task.problem.X, task.problem.y)]


def _liblinear_problem(problem: Problem) -> Any:
    import liblinear.liblinear

    return liblinear.liblinear.problem(problem.y, csr_matrix(problem.X), bias=1)


def _liblinear(task: Task) -> Any:
    """-R leaves the intercept unpenalised."""
    from liblinear.liblinearutil import train

    cost = 1 / (task.lambdas[0] * len(task.problem.y))
    return [train(task.prepared, f"-s 6 -B 1 -R -q -c {cost:.17g} -e {task.gap:g}")]


def _liblinear_models(model: Any, _: Task) -> csr_array:
    w, b = model.get_decfun(model.get_labels().index(1))
    return _models([np.array([w])], b)


FAMILY_SOLVERS = {
    "lassogrid": Solver(_lassogrid, _lassogrid_models, resample=_lassogrid_cv),
    "adelie": Solver(_adelie, _adelie_models),
    "lasso_path": Solver(_multi_task, _multi_task_models),
    "glum": Solver(_glum, lambda model, _: _models([model.coef_path_], model.intercept_path_)),
    "LogisticRegression": Solver(_sklearn, lambda m, _: _models([m.coef_], m.intercept_)),
    "LIBLINEAR": Solver(_liblinear, _liblinear_models, _liblinear_problem),
}
