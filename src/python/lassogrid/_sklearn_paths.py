"""scikit-learn's `lasso_path` and `enet_path`, with lassogrid as their solver.

They take their parameters from the installed scikit-learn, as the estimators inherit theirs.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any

from sklearn import linear_model

from . import _sklearn

_DESCENT = {"tol", "max_iter", "random_state", "selection", "do_screening"}  # of **params


def _solve(X: Any, y: Any, params: dict[str, Any], **given: Any) -> tuple[Any, ...]:
    if others := params.keys() - _DESCENT:
        raise ValueError(f"unexpected parameters: {', '.join(sorted(others))}")
    X, y = _sklearn.check_data(X, y)
    tol = params.get("tol", 1e-4)
    target, keywords = _sklearn.joining(y, tol) if y.ndim == 2 else (y, {})
    if keywords and given["positive"]:
        raise ValueError(f"positive=True is for one target, and y has {y.shape[1]} columns")
    keywords = _sklearn.steering(given["positive"], tol, given["verbose"]) | keywords
    keywords |= {"intercept": False, "l1_ratio": given.get("l1_ratio", 1.0)}
    fit = _sklearn.path(X, target, **keywords, **_sklearn.grid(given, X, target, **keywords))
    coef = _sklearn.by_task(fit).transpose(1, 2, 0).astype(_sklearn.result_type(X), copy=False)
    gaps, steps = _sklearn.gaps_and_steps(fit)
    found = fit.lambdas.copy(), coef if y.ndim == 2 else coef[0], gaps
    return (*found, steps) if given["return_n_iter"] else found


def _like(name: str) -> Callable[..., tuple[Any, ...]]:
    parameters = signature(getattr(linear_model, name))

    def function(*arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        bound = parameters.bind(*arguments, **keywords)
        bound.apply_defaults()
        return _solve(**bound.arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"scikit-learn's `{name}`, by lassogrid: alphas, coefs and dual_gaps."
    function.__signature__ = parameters  # type: ignore[attr-defined]
    return function


lasso_path, enet_path = _like("lasso_path"), _like("enet_path")
