"""scikit-learn's lasso and elastic net estimators, with lassogrid as their solver.

They inherit the parameters and everything but `fit`. The answer is exact, so the parameters that
only steer coordinate descent change nothing: precompute, copy_X, max_iter, warm_start,
random_state and selection. Nor does check_input, since the input is always checked.
"""

from numbers import Number
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config, linear_model
from sklearn.utils.metadata_routing import process_routing

from . import _sklearn
from ._cv import validate
from ._fit import Fit
from ._held_out import Plan

_Self = TypeVar("_Self")


def _prepare(self: Any, X: Any, y: Any, weights: Any, multi_output: bool) -> tuple[Any, ...]:
    weights = None if isinstance(weights, Number) else weights  # even 0, as in scikit-learn
    X, y, keywords = _sklearn.prepare(self, X, y, weights, multi_output)
    optional = getattr(self, "verbose", 0), getattr(self, "n_jobs", None)
    return X, y, keywords | _sklearn.steering(self.positive, self.tol, *optional)


def _fit_one(self: Any, X: Any, y: Any, sample_weight: Any) -> None:
    X, y, keywords = _prepare(self, X, y, sample_weight, multi_output=True)
    models = _sklearn.at_one_alpha(X, y, self.alpha, l1_ratio=self.l1_ratio, **keywords)
    _sklearn.set_models(self, _sklearn.coefficients(models), models.intercept, X, y)
    gaps, steps = _sklearn.gaps_and_steps(models)
    self.dual_gap_, self.n_iter_ = (gaps, steps) if len(gaps) > 1 else (float(gaps[0]), steps[0])


def _errors(
    X: Any, y: Any, splits: _sklearn.Splits, **keywords: Any
) -> tuple[Fit, NDArray[np.float64]]:
    """The path on all rows, and its errors as λ × splits."""
    weights = np.ones(len(y)) if keywords["weights"] is None else keywords["weights"]
    if (labels := _sklearn.fold_labels(splits, len(y))) is not None:
        asked = _sklearn.request(X, y, fold_column=labels, **keywords)
        found = validate(asked, Plan(asked))
        return found, found.by_fold.T
    whole, errors = _sklearn.path(X, y, **keywords), []
    keywords |= {"lambdas": whole.lambdas, "min_ratio": None}
    for train, test in splits:
        keywords["weights"] = weights * np.bincount(train, minlength=len(y))
        misses = _sklearn.path(X, y, **keywords).predict(X[test]) - y[test, None]
        errors.append(np.average(misses**2, axis=0, weights=weights[test]))
    return whole, np.array(errors).T


def _fit_by_cv(self: Any, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> None:
    X, y, keywords = _prepare(self, X, y, sample_weight, multi_output=False)
    routed = {}
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(self, "fit", sample_weight=sample_weight, **params).splitter.split
    elif params:
        raise ValueError(f"{', '.join(params)} can be passed only with enable_metadata_routing")
    splits = _sklearn.split(self.cv, X, y, keywords["weights"], **routed)

    mixes, given = np.atleast_1d(getattr(self, "l1_ratio", 1.0)), self.get_params(deep=False)
    forms = [keywords | {"l1_ratio": mix} for mix in mixes]
    curves = [_errors(X, y, splits, **form, **_sklearn.grid(given, X, y, **form)) for form in forms]
    fits, errors = zip(*curves, strict=True)
    means = np.mean(errors, axis=2)
    mix, row = np.unravel_index(means.argmin(), means.shape)
    self.mse_path_ = np.squeeze(errors)
    several = np.ndim(self.alphas) == 0 and len(mixes) > 1
    self.alphas_ = np.array([fit.lambdas for fit in fits] if several else fits[0].lambdas)
    best = fits[mix]
    self.alpha_ = float(best.lambdas[row])
    if hasattr(self, "l1_ratio"):
        self.l1_ratio_ = mixes[mix]
    _sklearn.set_models(self, best.coef[[row]].toarray(), best.intercept[[row]], X, y)
    gaps, steps = _sklearn.gaps_and_steps(best)
    self.dual_gap_, self.n_iter_ = float(gaps[row]), steps[row]


class _AtOneAlpha(_sklearn.PredictsOnGpu):
    def fit(
        self: _Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> _Self:
        _fit_one(self, X, y, sample_weight)
        return self


class _ByCV(_sklearn.PredictsOnGpu):
    def fit(
        self: _Self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> _Self:
        _fit_by_cv(self, X, y, sample_weight, params)
        return self


class ElasticNet(_AtOneAlpha, linear_model.ElasticNet):
    """scikit-learn's `ElasticNet`, solved exactly."""


class Lasso(_AtOneAlpha, linear_model.Lasso):
    """scikit-learn's `Lasso`, solved exactly."""


class ElasticNetCV(_ByCV, linear_model.ElasticNetCV):
    """scikit-learn's `ElasticNetCV`, solved exactly."""


class LassoCV(_ByCV, linear_model.LassoCV):
    """scikit-learn's `LassoCV`, solved exactly."""
