"""scikit-learn's lasso and elastic net estimators, with lassogrid as their solver.

They inherit the parameters and everything but `fit`. The parameters that only steer coordinate
descent change nothing: precompute, copy_X, max_iter, random_state and selection.
Nor does check_input, since the input is always checked.
"""

from numbers import Number
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config, linear_model
from sklearn.utils.metadata_routing import process_routing

from . import _sklearn, _warm
from ._cv import validate
from ._fit import Fit
from ._held_out import Plan

_Self = TypeVar("_Self")


def _prepare(self: Any, X: Any, y: Any, weights: Any, multi_output: bool) -> tuple[Any, ...]:
    weights = None if isinstance(weights, Number) else weights  # even 0, as in scikit-learn
    X, y, keywords = _sklearn.prepare(self, X, y, weights, multi_output)
    optional = getattr(self, "verbose", 0), getattr(self, "n_jobs", None)
    return X, y, keywords | _sklearn.steering(getattr(self, "positive", False), self.tol, *optional)


def _is_multi_task(self: Any) -> bool:
    return not self.__sklearn_tags__().target_tags.single_output


def _prepare_path(self: Any, X: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    """For an estimator whose targets, if it has several, are joint."""
    X, y, keywords = _prepare(self, X, y, weights, _is_multi_task(self))
    if not _is_multi_task(self):
        return X, y, keywords
    if y.ndim == 1:
        raise ValueError(
            f"For mono-task outputs, use {type(self).__name__.replace('MultiTask', '')}"
        )
    y, joint = _sklearn.joining(y, self.tol)
    return X, y, keywords | joint


def _set_model(self: Any, fit: Fit, row: int, X: Any, y: Any) -> None:
    coef, intercept = _sklearn.by_task(fit, [row])[0], np.ravel(fit.intercept[row])
    _sklearn.set_models(self, coef, intercept, X, y)
    if _is_multi_task(self):  # even for one task
        self.coef_ = np.atleast_2d(self.coef_)
        self.intercept_ = np.atleast_1d(self.intercept_) if self.fit_intercept else 0.0
    gaps, steps = _sklearn.gaps_and_steps(fit)
    self.dual_gap_, self.n_iter_ = float(gaps[row]), steps[row]


def _fit_one(self: Any, X: Any, y: Any, sample_weight: Any) -> None:
    X, y, keywords = _prepare(self, X, y, sample_weight, multi_output=True)
    keywords["l1_ratio"] = self.l1_ratio
    guess = _warm.guess(self, X, y, keywords) if self.warm_start else None
    models = _sklearn.at_one_alpha(X, y, self.alpha, guess, **keywords)
    _sklearn.set_models(self, _sklearn.coefficients(models), models.intercept, X, y)
    gaps, steps = _sklearn.gaps_and_steps(models)
    self.dual_gap_, self.n_iter_ = (gaps, steps) if len(gaps) > 1 else (float(gaps[0]), steps[0])


def _fit_tasks(self: Any, X: Any, y: Any, sample_weight: Any) -> None:
    X, y, keywords = _prepare_path(self, X, y, sample_weight)
    fit = _sklearn.path(X, y, lambdas=self.alpha, l1_ratio=self.l1_ratio, **keywords)
    _set_model(self, fit, 0, X, y)
    y, weights = np.asarray(y, float), keywords["weights"]
    centred = y - np.average(y, 0, weights) * self.fit_intercept
    self.eps_ = self.tol * len(y) * float(np.average(centred**2, 0, weights).sum())


def _errors(
    X: Any, y: Any, splits: _sklearn.Splits, **keywords: Any
) -> tuple[Fit, NDArray[np.float64]]:
    """The path on all rows, and its errors as λ × splits. Those of tasks are summed."""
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
        squares = np.square(misses).reshape(len(test), len(whole.lambdas), -1).sum(axis=2)
        errors.append(np.average(squares, axis=0, weights=weights[test]))
    return whole, np.array(errors).T


def _fit_by_cv(self: Any, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> None:
    X, y, keywords = _prepare_path(self, X, y, sample_weight)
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
    self.mse_path_ = np.squeeze(errors) / len(fits[0]._outputs)
    several = np.ndim(self.alphas) == 0 and len(mixes) > 1
    self.alphas_ = np.array([fit.lambdas for fit in fits] if several else fits[0].lambdas)
    best = fits[mix]
    self.alpha_ = float(best.lambdas[row])
    if hasattr(self, "l1_ratio"):
        self.l1_ratio_ = mixes[mix]
    _set_model(self, best, int(row), X, y)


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


class _TasksAtOneAlpha(_sklearn.PredictsOnGpu):
    def fit(self: _Self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> _Self:
        _fit_tasks(self, X, y, sample_weight)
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


class MultiTaskElasticNet(_TasksAtOneAlpha, linear_model.MultiTaskElasticNet):
    """scikit-learn's `MultiTaskElasticNet`, solved to a certified gap."""


class MultiTaskLasso(_TasksAtOneAlpha, linear_model.MultiTaskLasso):
    """scikit-learn's `MultiTaskLasso`, solved to a certified gap."""


class MultiTaskElasticNetCV(_ByCV, linear_model.MultiTaskElasticNetCV):
    """scikit-learn's `MultiTaskElasticNetCV`, solved to a certified gap."""


class MultiTaskLassoCV(_ByCV, linear_model.MultiTaskLassoCV):
    """scikit-learn's `MultiTaskLassoCV`, solved to a certified gap."""
