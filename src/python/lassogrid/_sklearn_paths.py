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
    if y.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"y has {y.shape[1]} columns, which scikit-learn would fit as a multi-task model with "
            "shared features; for separate paths use lassogrid.path"
        )
    keywords = _sklearn.steering(given["positive"], params.get("tol", 1e-4), given["verbose"])
    keywords |= {"intercept": False, "l1_ratio": given.get("l1_ratio", 1.0)}
    target = y[:, 0] if y.ndim == 2 else y
    fit = _sklearn.path(X, target, **keywords, **_sklearn.grid(given, X, target, **keywords))
    coef = _sklearn.coefficients(fit).T.astype(X.dtype, copy=False)
    gaps, steps = _sklearn.gaps_and_steps(fit)
    found = fit.lambdas.copy(), coef[None] if y.ndim == 2 else coef, gaps
    return (*found, steps) if given["return_n_iter"] else found


def _like(name: str) -> Callable[..., tuple[Any, ...]]:
    parameters = signature(getattr(linear_model, name))

    def function(*arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        bound = parameters.bind(*arguments, **keywords)
        bound.apply_defaults()
        return _solve(**bound.arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"scikit-learn's `{name}`, solved exactly: alphas, coefs and dual_gaps."
    function.__signature__ = parameters  # type: ignore[attr-defined]
    return function


lasso_path, enet_path = _like("lasso_path"), _like("enet_path")
