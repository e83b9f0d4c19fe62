"""scikit-learn's `LogisticRegression` and `LogisticRegressionCV`, with lassogrid as their solver.

They inherit the parameters and everything but `fit`. Those that only pick or steer a solver change
nothing: solver, dual, max_iter, warm_start and random_state. The exception is "liblinear", which
states another problem, in which the intercept is penalised.
"""

from copy import copy
from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import __version__, get_config, linear_model
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from . import _arguments, _sklearn
from ._dlpack import to_host

_Array = NDArray[np.float64]

_RATIOS = {"l1": 1.0, "l2": 0.0}
_FOLDS = 5  # by default, or as many as the largest class has rows
_NEVER = 750  # this far below the others' η, a class has a probability of 0
_HAD_ONLY_LEGACY_ATTRIBUTES = tuple(map(int, __version__.split(".")[:2])) < (1, 8)


@dataclass(frozen=True)
class _Problem:
    X: Any
    codes: NDArray[np.intp]
    """Each row's place among the classes."""
    classes: int
    weights: _Array
    """The rows' own, times their classes'."""
    intercept_scaling: float
    """If the intercept is penalised, the constant feature whose coefficient it is; or else 0."""
    keywords: dict[str, Any]

    def rows(self, chosen: NDArray[np.intp]) -> "_Problem":
        X = self.X[chosen]
        return replace(self, X=X, codes=self.codes[chosen], weights=self.weights[chosen])

    @property
    def present(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self.codes, self.weights))

    def solve(self, costs: Any, l1_ratio: Any) -> tuple[_Array, NDArray[np.int32]]:
        """The models as costs × outputs × (features, then the intercept), and their iterations.

        A class with no weight has its optimum at an intercept of −∞, and the others do without it.
        """
        present, features = self.present, self.X.shape[1]
        models, steps = np.zeros((len(costs), self.classes, features + 1)), np.ones(len(costs))
        if len(present) > 1:
            fit = self._path(present, 1 / (costs * self.weights.sum()), l1_ratio)
            coef = _sklearn.by_task(fit)
            if self.intercept_scaling:
                coef[..., -1] *= self.intercept_scaling
            else:
                coef = np.dstack([coef, np.reshape(fit.intercept, coef.shape[:2])])
            models[:, present[-coef.shape[1] :]], steps = coef, np.maximum(fit.iterations, 1)
        if self.classes > 2:  # without a penalty, only the differences between classes are fixed
            free = np.ix_(np.isinf(costs), present)
            models[free] -= models[free].mean(axis=1, keepdims=True)
        absent = np.setdiff1d(np.arange(self.classes), present)
        models[:, absent, -1] = models[:, present, -1].min(axis=1, keepdims=True) - _NEVER
        models = models if self.classes > 2 else models[:, 1:] - models[:, :1]
        return models, steps.astype(np.int32)

    def _path(self, present: NDArray[np.intp], lambdas: _Array, l1_ratio: float) -> Any:
        X, family = self.X, "binomial" if self.classes == 2 else "multinomial"
        y = np.where(self.weights > 0, self.codes, present[0])
        keywords = self.keywords | {"family": family, "weights": self.weights, "l1_ratio": l1_ratio}
        if self.intercept_scaling:
            X, constant = to_host("X", X), np.full((len(y), 1), self.intercept_scaling)
            X = sparse.hstack([X, constant], "csc") if sparse.issparse(X) else np.c_[X, constant]
            keywords["intercept"] = False
        return _sklearn.path(X, y, lambdas=lambdas, **keywords)


def _prepare(self: Any, X: Any, y: Any, sample_weight: Any) -> tuple[_Problem, Any]:
    """And y's labels. It sets `classes_`."""
    codes = None
    if y is not None:
        y = column_or_1d(to_host("y", y), warn=True)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
    X, _, keywords = _sklearn.prepare(self, X, codes, sample_weight, multi_output=False)
    assert codes is not None  # which `prepare` has refused
    if X.shape[0] != len(y):
        raise ValueError(f"X has {X.shape[0]} rows but y has {len(y)}")
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}, and needs at least 2")
    is_liblinear, scheme = self.solver == "liblinear", getattr(self, "multi_class", None)
    if len(classes) > 2 and (is_liblinear or scheme == "ovr"):
        raise ValueError(
            "Only binary classification is supported by the 'liblinear' solver or multi_class="
            "'ovr'. For multiclass classification use another, or OneVsRestClassifier."
        )
    if len(classes) == 2 and scheme == "multinomial":
        raise ValueError("multi_class='multinomial' is not supported for two classes")
    weights = np.ones(len(y)) if keywords["weights"] is None else keywords["weights"]
    if self.class_weight == "balanced":
        totals = np.bincount(codes, weights)[codes]
        weights = weights * weights.sum() / (len(classes) * np.where(totals > 0, totals, 1))
    elif self.class_weight is not None:
        weights = weights * compute_class_weight(self.class_weight, classes=classes, y=y)[codes]
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise ValueError(f"weights must be finite and at least 0, but row {row} has {weights[row]}")
    scaling = self.intercept_scaling if is_liblinear and self.fit_intercept else 0
    keywords |= _sklearn.steering(False, self.tol, self.verbose, getattr(self, "n_jobs", None))
    keywords["tol"] = _sklearn.squared_tol(self.tol)
    problem = _Problem(X, codes, len(classes), weights, scaling, keywords)
    if len(problem.present) < 2:
        raise ValueError("only one class has any weight, and at least 2 classes must")
    self.classes_ = classes
    return problem, y


def _l1_ratios(penalty: str | None, given: Any) -> _Array:
    """`penalty` overrules them, in the releases that still have it."""
    if penalty in _RATIOS:
        return np.array([_RATIOS[penalty]])
    if given is None and penalty == "elasticnet":
        raise ValueError("l1_ratio must be specified when penalty is elasticnet")
    return np.zeros(1) if given is None else _arguments.row("l1_ratios", given).astype(float)


def _set_model(self: Any, model: _Array, dtype: Any = float) -> None:
    self.coef_, self.intercept_ = model[:, :-1].astype(dtype), model[:, -1].astype(dtype)


class _Certified:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.array_api_support = False
        return tags


class LogisticRegression(_Certified, linear_model.LogisticRegression):
    """scikit-learn's `LogisticRegression`, with any penalty, solved to a certified gap."""

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "LogisticRegression":
        problem, _ = _prepare(self, X, y, sample_weight)
        penalty = getattr(self, "penalty", "deprecated")
        cost = np.array([np.inf if penalty is None else self.C], float)
        models, self.n_iter_ = problem.solve(cost, _l1_ratios(penalty, self.l1_ratio)[0])
        _set_model(self, models[0], _sklearn.result_type(problem.X))
        return self


def _unless_unset(value: Any, default: Any) -> Any:
    """scikit-learn spells a default that is about to change as "warn"."""
    return default if isinstance(value, str) and value == "warn" else value


class LogisticRegressionCV(_Certified, linear_model.LogisticRegressionCV):
    """scikit-learn's `LogisticRegressionCV`, with any penalty, solved to a certified gap."""

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> "LogisticRegressionCV":
        problem, y = _prepare(self, to_host("X", X), y, sample_weight)
        given = _unless_unset(self.l1_ratios, None)
        penalty = getattr(self, "penalty", None)
        ratios, given = _l1_ratios(penalty, given), None if penalty in _RATIOS else given
        is_count = isinstance(self.Cs, Integral)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if is_count else _arguments.row("Cs", self.Cs).copy()
        if not (self.Cs_ > 0).all():
            raise ValueError(f"Cs must be positive, not {self.Cs_[~(self.Cs_ > 0)][0]}")
        paths, steps, scores = self._walk(problem, y, ratios, problem.keywords["weights"], params)

        by_cost = scores.swapaxes(1, 2)  # so that a tie goes to the first C
        if self.refit:
            cost, mix = np.unravel_index(by_cost.sum(axis=0).argmax(), by_cost.shape[1:])
            model = problem.solve(self.Cs_[[cost]], ratios[mix])[0][0]
        else:
            best = by_cost.reshape(len(by_cost), -1).argmax(axis=1)
            cost, mix = np.unravel_index(best, by_cost.shape[1:])
            model = paths[np.arange(len(paths)), mix, cost].mean(axis=0)
        _set_model(self, model)
        self.C_, self.l1_ratio_ = float(np.mean(self.Cs_[cost])), float(np.mean(ratios[mix]))
        self.l1_ratios_ = np.array([None]) if given is None else ratios
        self.coefs_paths_ = paths if self.fit_intercept else paths[..., :-1]
        self.scores_, self.n_iter_ = scores, steps
        legacy = getattr(self, "use_legacy_attributes", _HAD_ONLY_LEGACY_ATTRIBUTES)
        if _unless_unset(legacy, True):
            self._repeat_by_class(has_mixes=given is not None)
        return self

    def _walk(
        self, problem: _Problem, y: Any, ratios: _Array, weights: Any, params: dict[str, Any]
    ) -> list[Any]:
        """The models, iterations and scores. Each begins with folds × l1_ratios × Cs."""
        to_split, to_score = {}, {} if weights is None else {"sample_weight": weights}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", sample_weight=weights, **params)
            to_split, to_score = routed.splitter.split, routed.scorer.score
        elif params:
            raise ValueError(f"{', '.join(params)} can be passed only with enable_metadata_routing")
        folds = int(np.clip(np.bincount(problem.codes).max(), 2, _FOLDS))
        splitter = check_cv(folds if self.cv is None else self.cv, y, classifier=True)
        X, scorer, found = problem.X, self._scorer(), []
        splits = _sklearn.split(splitter, X, y, problem.weights, **to_split)
        candidate = linear_model.LogisticRegression()
        candidate.classes_ = self.classes_
        for train, test in splits:
            training, held = problem.rows(train), (X[test], y[test])
            own = {
                name: np.asarray(values)[test] if np.shape(values)[:1] == y.shape else values
                for name, values in to_score.items()
            }
            for ratio in ratios:
                for model, steps in zip(*training.solve(self.Cs_, ratio), strict=True):
                    _set_model(candidate, model)
                    found.append((model, steps, scorer(candidate, *held, **own)))
        shape = len(splits), len(ratios), len(self.Cs_)
        return [np.reshape(each, shape + np.shape(each[0])) for each in zip(*found, strict=True)]

    def _scorer(self) -> Any:
        """It is told the classes if it can be, since a fold may lack one."""
        scorer = copy(get_scorer(_unless_unset(self.scoring, None) or "accuracy"))
        takes = signature(getattr(scorer, "_score_func", id)).parameters
        if "labels" in takes:
            is_binary = len(self.classes_) == 2 and "pos_label" in takes
            positive = {"pos_label": self.classes_[-1]} if is_binary else {}
            scorer._kwargs = {"labels": self.classes_, **positive, **scorer._kwargs}
        return scorer

    def _repeat_by_class(self: Any, has_mixes: bool) -> None:
        """The attributes as scikit-learn had them before `use_legacy_attributes`."""

        def by_cost(values: NDArray[Any]) -> NDArray[Any]:
            return values.swapaxes(1, 2) if has_mixes else values[:, 0]

        labels, paths = self.classes_[-len(self.coef_) :], by_cost(self.coefs_paths_)
        self.coefs_paths_ = dict(zip(labels, np.moveaxis(paths, -2, 0), strict=True))
        self.scores_ = {label: by_cost(self.scores_).copy() for label in labels}
        self.n_iter_, self.C_ = by_cost(self.n_iter_)[None], np.full(len(labels), self.C_)
        is_unset = self.refit and not has_mixes
        self.l1_ratio_ = np.full(len(labels), None if is_unset else self.l1_ratio_)
