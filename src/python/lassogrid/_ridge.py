"""scikit-learn's `Ridge` and `RidgeCV`, with lassogrid as their solver.

They inherit the parameters. The answer is exact, so those that only pick or steer a solver change
nothing: solver, gcv_mode, copy_X, max_iter and random_state.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config, linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metadata_routing import process_routing

from . import _arguments, _kept, _sklearn
from ._cv import gather
from ._held_out import Plan
from ._request import Request
from ._results import explained

_RIDGE: dict[str, Any] = {"l1_ratio": 0.0, "loss": "sum"}  # whose λ is scikit-learn's alpha
_MOST_COEFFICIENTS = 2**24  # to hold at once, over all the alphas of some targets

_Array = NDArray[np.float64]


def _columns(y: Any) -> int:
    return int(y.shape[1]) if y.ndim == 2 else 1


def _alphas(name: str, given: Any, zero: bool = True) -> _Array:
    alphas = _arguments.row(name, given).astype(float)
    bad = ~np.isfinite(alphas) | (alphas < 0 if zero else alphas <= 0)
    if bad.any():
        place, least = f"[{bad.argmax()}]" * np.ndim(given), ">= 0.0" if zero else "> 0.0"
        raise ValueError(f"{name}{place} == {alphas[bad][0]}, must be {least} and finite")
    return alphas


def _solve(X: Any, y: Any, alphas: _Array, **keywords: Any) -> tuple[_Array, _Array, Any]:
    """Coefficients, intercepts and iterations, from one alpha for all targets or one for each."""
    request = _sklearn.request(X, y, lambdas=alphas, **keywords, **_RIDGE)
    models = _kept.solve(request, _kept.EACH if len(alphas) > 1 else _kept.ONLY).models
    return _sklearn.coefficients(models), models.intercept, np.maximum(models.iterations, 1)


class _Exact(_sklearn.PredictsOnGpu):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.array_api_support, tags.input_tags.sparse = False, True
        return tags


class Ridge(_Exact, linear_model.Ridge):
    """scikit-learn's `Ridge`, solved exactly."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "Ridge":
        X, y, keywords = _sklearn.prepare(self, X, y, sample_weight, multi_output=True)
        alphas = _alphas("alpha", self.alpha)
        if len(alphas) not in (1, _columns(y)):
            raise ValueError(f"alpha has {len(alphas)} values, but y has {_columns(y)} targets")
        keywords |= _sklearn.steering(self.positive, self.tol)
        coef, intercept, self.n_iter_ = _solve(X, y, alphas, **keywords)
        _sklearn.set_models(self, coef, intercept, X, y)
        self.solver_ = "lassogrid"
        return self


class _Predicted(RegressorMixin, BaseEstimator):
    """Lets a scorer take predictions in place of X."""

    def predict(self, X: _Array) -> _Array:
        return X


def _folds(X: Any, y: Any, alphas: Any, labels: Any, **keywords: Any) -> tuple[Request, Plan]:
    """Those of the labels, or without them one for each row. Each takes alpha as it is."""
    request = _sklearn.request(X, y, lambdas=alphas, fold_column=labels, **keywords, **_RIDGE)
    plan = Plan(request)
    plan.resampling.same_lambda = True
    if labels is None:
        plan.resampling.folds = len(y)
    return request, plan


def _left_out(X: Any, y: Any, alphas: _Array, **keywords: Any) -> Iterator[_Array]:
    """For each alpha, every row's prediction from the other rows, in the shape of y."""
    step = max(1, _MOST_COEFFICIENTS // (len(y) * _columns(y)))
    for some in np.split(alphas, range(step, len(alphas), step)):
        residuals = np.full((_columns(y), len(some), len(y)), np.nan)
        if keywords["weights"] is None or keywords["weights"].all():
            request, plan = _folds(X, y, some, None, **keywords)
            plan.resampling.left_out_residuals = residuals.ctypes.data
            _kept.solve(request, _kept.POOLED, plan)
        for alpha, missed in zip(some, residuals.swapaxes(0, 1), strict=True):
            if np.isnan(missed).any():  # there was no closed form
                found = gather(*_folds(X, y, alpha, None, **keywords), "predicted_min", len(y))
                yield found.T.reshape(y.shape)
            else:
                yield np.asarray(y) - missed.T.reshape(y.shape)


class RidgeCV(_Exact, linear_model.RidgeCV):
    """scikit-learn's `RidgeCV`, solved exactly."""

    alpha_: Any
    best_score_: Any

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> "RidgeCV":
        X, y, keywords = _sklearn.prepare(self, X, y, sample_weight, multi_output=True)
        if params and not get_config()["enable_metadata_routing"]:
            raise ValueError(f"{', '.join(params)} can be passed only with enable_metadata_routing")
        if sample_weight is not None:
            params["sample_weight"] = keywords["weights"]
        if X.shape[0] < 2:
            raise ValueError("X has 1 sample, and cross-validation needs at least 2")
        alphas = _alphas("alphas", self.alphas, zero=self.cv is not None)
        each = self.alpha_per_target and _columns(y) > 1
        if self.cv is None and self.scoring is None and not self.store_cv_results:
            request, plan = _folds(X, y, alphas, None, **keywords)
            block = _kept.solve(request, "min" if each else _kept.POOLED, plan)
            coef, intercept = _sklearn.coefficients(block.models), block.models.intercept
            chosen, best = block.models.lambdas.copy(), -block.by_target["mean"]
            best *= 1 if sample_weight is None else keywords["weights"].mean(dtype=float)
        else:
            score = self._score_rows if self.cv is None else self._score_splits
            scores = np.reshape(score(X, y, alphas, keywords, params), (len(alphas), -1))
            rows = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
            chosen, best = alphas[rows], scores[rows, range(len(rows))]
            coef, intercept, _ = _solve(X, y, chosen, **keywords)
        self.alpha_, self.best_score_ = (chosen, best) if each else (float(chosen[0]), best.mean())
        _sklearn.set_models(self, coef, intercept, X, y)
        return self

    def _score_rows(self, X: Any, y: Any, alphas: _Array, keywords: Any, params: Any) -> Any:
        """Leaves out each row in turn. Gives a score for each alpha, or alphas × targets."""
        observed, each = np.asarray(y), self.alpha_per_target and y.ndim == 2
        weights = np.reshape(params.get("sample_weight", 1), (-1, 1)[: y.ndim])
        scorer = self.scoring and check_scoring(self, self.scoring)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).scorer.score
        scores, stored = [], []
        for found in _left_out(X, y, alphas, **keywords):
            if not scorer:
                found = weights * (observed - found) ** 2
                scores.append(-found.mean(axis=0 if each else None))
            else:
                pairs = zip(found.T, observed.T, strict=True) if each else [(found, observed)]
                scores.append([scorer(_Predicted(), *pair, **params) for pair in pairs])
            stored += [found.astype(_sklearn.result_type(X))] if self.store_cv_results else []
        if stored:
            self.cv_results_ = np.stack(stored, axis=-1)
        return scores

    def _score_splits(self, X: Any, y: Any, alphas: _Array, keywords: Any, params: Any) -> Any:
        """The mean over the splits, for each alpha."""
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        splits, ridge = self.cv, Ridge(fit_intercept=self.fit_intercept)
        if get_config()["enable_metadata_routing"]:
            ridge.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        else:
            splits = _sklearn.split(self.cv, X, y, keywords["weights"])
            labels = _sklearn.fold_labels(splits, len(y))
            if self.scoring is None and labels is not None and np.bincount(labels).min() > 1:
                return _mean_r2(X, np.reshape(y, (len(y), -1)), alphas, labels, **keywords)
            if not callable(self.scoring) and y.ndim == 1 and keywords["weights"] is None:
                scorer = check_scoring(self, self.scoring or "r2")
                return np.mean(
                    [_scores(X[:], y[:], alphas, s, scorer, keywords) for s in splits], axis=0
                )
        search = GridSearchCV(
            ridge, {"alpha": alphas}, scoring=self.scoring, cv=splits, refit=False
        )
        return search.fit(X[:], y[:], **params).cv_results_["mean_test_score"]


def _scores(X: Any, y: Any, alphas: _Array, split: Any, scorer: Any, keywords: Any) -> _Array:
    """For each alpha, from one path. As in `GridSearchCV`, one that cannot be scored gets NaN."""
    train, test = split
    fit = _sklearn.path(X[train], y[train], lambdas=alphas, **keywords, **_RIDGE)
    predictions = X[test] @ _sklearn.coefficients(fit).T + fit.intercept
    scores = np.full(len(alphas), np.nan)
    for row, found in enumerate(predictions.T):
        try:
            scores[row] = scorer(_Predicted(), found, y[test])
        except ValueError as error:
            warnings.warn(f"Scoring failed at alpha={alphas[row]:g}: {error}", stacklevel=2)
    return scores


def _mean_r2(X: Any, y: Any, alphas: _Array, labels: Any, **keywords: Any) -> _Array:
    """For each alpha, over the folds and the targets. All the alphas share each fold's work."""
    weights = np.ones(len(y)) if keywords["weights"] is None else keywords["weights"]
    folds = int(labels.max()) + 1
    total, step = np.zeros(len(alphas)), max(1, _MOST_COEFFICIENTS // (len(alphas) * X.shape[1]))
    for first in range(0, y.shape[1], step):
        some = y[:, first : first + step]
        found = gather(*_folds(X, some, alphas, labels, **keywords), "by_fold", folds * len(alphas))
        for fold, errors in enumerate(found.T.reshape(folds, len(alphas), -1)):
            rows = np.flatnonzero((labels == fold) & (weights > 0))
            spread = np.subtract(some[rows], some[rows[0]], dtype=float)
            spread -= np.average(spread, 0, weights[rows])
            total += explained(errors, np.average(spread**2, 0, weights[rows])).sum(axis=1)
    return total / (int(y.shape[1]) * folds)
