"""What the names taken from scikit-learn share: its checks of the data, its grids and splits."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.model_selection import check_cv
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _arguments, _kept, _library
from ._dlpack import DeviceArray, is_on_gpu
from ._family import WITH_CLASSES
from ._features import Features
from ._fit import Fit
from ._models import Rows
from ._outputs import interleaved
from ._path import solve_path
from ._request import ConvergenceWarning, Origin, Request, warn
from ._views import dense

_LEAST_TOL, _MOST_TOL = 1e-10, 1e-6  # scikit-learn's tol may be 0, and is 1e-4 by default
_ROOT_TOLS = 1e-6, 1e-3  # for answers that are not exact, whose error is about the gap's root
_FLOATS = np.float64, np.float32

Splits = list[tuple[NDArray[np.intp], NDArray[np.intp]]]


def _is_on_gpu(values: Any) -> bool:
    return isinstance(values, DeviceArray) or is_on_gpu(values)


def check_data(X: Any, y: Any, estimator: Any = None) -> tuple[Any, _arguments.Dense]:
    """Floats and bytes are not copied, and y is not read: the library finds any NaN in it."""
    if not _is_on_gpu(X):
        types = *_FLOATS, np.int8, np.uint8
        X = check_array(X, ("csc", "csr"), dtype=types, estimator=estimator, input_name="X")
    if not _is_on_gpu(y):
        lenient = {"ensure_2d": False, "ensure_all_finite": False}
        y = check_array(y, dtype=_FLOATS, estimator=estimator, input_name="y", **lenient)
    return _arguments.matrix(X), _arguments.targets(y)


def result_type(X: Any) -> Any:
    """As in scikit-learn, only a float32 X has results in float32."""
    return np.float32 if X.dtype == np.float32 else np.float64


def prepare(estimator: Any, X: Any, y: Any, weights: Any, multi_output: bool) -> tuple[Any, ...]:
    """X, y and the keywords for `path`."""
    estimator._validate_params()
    validate_data(estimator, X, y, skip_check_array=True)  # the names, and that there is a y
    X, y = check_data(X, y, estimator)
    estimator.n_features_in_ = X.shape[1]
    if not multi_output and y.ndim == 2:
        y = column_or_1d(np.asarray(y), warn=True)
    if weights is not None:
        weights = _arguments.each("sample_weight", weights, X.shape[0], "row")
        if not weights.any():
            raise ValueError("sample_weight is zero for every row")
    return X, y, {"weights": weights, "intercept": estimator.fit_intercept}


def steering(
    positive: bool, tol: float, verbose: Any = False, n_jobs: int | None = None
) -> dict[str, Any]:
    """As keywords for `path`. The solver aims at "tol", and "own_tol" is the user's."""
    tol = _arguments.real("tol", tol)
    tols = {"tol": min(max(tol, _LEAST_TOL), _MOST_TOL), "own_tol": tol}
    threads = min(n_jobs, os.cpu_count() or 1) if n_jobs and n_jobs > 0 else None
    return {"lower": 0 if positive else None, **tols, "quiet": not verbose, "threads": threads}


def squared_tol(tol: float) -> float:
    """In place of `steering`'s, for a solver that stops at the gap and is not exact."""
    return float(np.clip(_arguments.real("tol", tol), *_ROOT_TOLS)) ** 2


def joining(y: Any, tol: float) -> tuple[Any, dict[str, Any]]:
    """The y and the further keywords that make a multi-task model of its columns."""
    if y.shape[1] > 1:
        # A close fit has a small objective, of which rounding is a larger share.
        return y, {"joint": True, "tol": max(squared_tol(tol), min(tol, _LEAST_TOL))}
    return y.column(0) if isinstance(y, DeviceArray) else y[:, 0], {}


class _Request(Request):
    """Its warnings are in the terms of scikit-learn, and go by the tol that the user gave.

    The solver aims lower, which rounding can rule out where the penalty is tiny.
    """

    _separated = 0

    @property
    def _least_tol(self) -> float:
        return _LEAST_TOL if self.options.joint else 0

    def _warn_short(self, count: int, where: str, tol: float) -> None:
        stronger = "a smaller C" if self.response.family in WITH_CLASSES else "a larger alpha"
        fits = f"{count} fit{'s' * (count != 1)}{where}"
        advice = f"standardise the features, or use {stronger}"
        warn(
            f"{fits} did not reach a relative duality gap of {tol:g}; {advice}", ConvergenceWarning
        )

    def warn_missed(self, missed: Any, gaps: NDArray[np.float64]) -> None:
        tol = max(self._keywords.get("own_tol", 0), self.options.tol, self._least_tol)
        if (count := int(np.sum(~(gaps <= tol))) - self._separated) > 0:
            self._warn_short(count, "", tol)

    def warn_unconverged(self, count: int, where: str) -> None:
        if count and self.options.tol >= self._least_tol:  # the folds do not report their gaps
            self._warn_short(count, f" in the {where}", self.options.tol)

    def warn_separated(self, separated: Any) -> None:
        self._separated = int(np.sum(separated))
        if self._separated:
            warn(
                "with no penalty there is no answer, because of separation: the coefficients can "
                "grow without limit, and those returned are only where the search stopped. Use a "
                "penalty, with a finite C",
                ConvergenceWarning,
            )


def request(X: Any, y: Any, **keywords: Any) -> Request:
    return _Request(X, y, {"standardize": False, "quiet": True} | keywords, as_given=True)


def path(X: Any, y: Any, **keywords: Any) -> Any:
    return solve_path(request(X, y, **keywords))


def at_one_alpha(X: Any, y: Any, alpha: float, guess: Any = None, **keywords: Any) -> Fit:
    """Row t is target t's model. A guess is at a lone target's coefficients."""
    asked = request(X, y, lambdas=alpha, **keywords)
    if guess is not None:
        guess = np.ascontiguousarray(guess, float)
        asked.options.warm_start = guess.ctypes.data
    return _kept.solve(asked, _kept.ONLY).models


def grid(given: Mapping[str, Any], X: Any, y: Any, **keywords: Any) -> dict[str, Any]:
    """The keywords that give the alphas which scikit-learn takes from these parameters."""
    alphas, eps = given["alphas"], given["eps"]
    if np.ndim(alphas) > 0:
        return {"lambdas": np.sort(_arguments.row("alphas", alphas))[::-1]}
    # Depending on scikit-learn's release, either count may be unset or a word.
    counts = alphas, given.get("n_alphas"), 100
    count = _arguments.count(
        "alphas", next(int(each) for each in counts if isinstance(each, Integral))
    )
    if _arguments.positive("eps", eps) < 1:
        return {"n_lambdas": count, "min_ratio": eps}
    return {"lambdas": path(X, y, n_lambdas=1, **keywords).lambdas * np.geomspace(1, eps, count)}


def split(splitter: Any, X: Any, y: Any, weights: Any, **routed: Any) -> Splits:
    rows = np.arange(X.shape[0])
    splits = [(rows[a], rows[b]) for a, b in check_cv(splitter).split(X, y, **routed)]
    for number, both in enumerate(splits):
        for name, part in zip(("training", "test"), both, strict=True):
            if not (len(part) if weights is None else weights[part].any()):
                raise ValueError(f"split {number} of cv has no {name} row with a positive weight")
    return splits


def fold_labels(splits: Splits, rows: int) -> NDArray[np.intp] | None:
    """If each row is held out once and trained on otherwise, which `cv` does fastest."""
    labels = np.full(rows, -1)
    for fold, (train, test) in enumerate(splits):
        uses = np.bincount(np.r_[train, test], minlength=rows)
        if (uses != 1).any() or (labels[test] >= 0).any():
            return None
        labels[test] = fold
    return labels if labels.min() >= 0 and len(splits) <= _library.MAX_FOLDS_KEPT else None


def coefficients(models: Fit) -> NDArray[np.float64]:
    """For a caller that then lets go of the models."""
    return dense(models.coef, copy=False)


def by_task(fit: Fit, rows: Any = None) -> NDArray[np.float64]:
    """These models' coefficients, as λ × tasks × features."""
    coef = dense(interleaved(fit.coef, rows), copy=False)
    return coef.reshape(-1, len(fit._outputs), coef.shape[1])


def gaps_and_steps(models: Fit) -> tuple[NDArray[np.float64], list[int]]:
    """The absolute duality gaps, and the counts for `n_iter_`."""
    return models.gap * models.objective, np.maximum(models.iterations, 1).tolist()


def set_models(estimator: Any, coef: Any, intercept: Any, X: Any, y: Any) -> None:
    """From a row and an entry for each target, in the shapes and the type that scikit-learn has."""
    coef, intercept = coef.astype(result_type(X), copy=False), intercept.astype(result_type(X))
    estimator.coef_ = coef[0] if len(coef) == 1 else coef
    intercept = intercept[0] if y.ndim == 1 else intercept
    estimator.intercept_ = intercept if estimator.fit_intercept else 0.0


class PredictsOnGpu:
    """scikit-learn's own `predict` cannot read an X there."""

    def predict(self: Any, X: Any) -> Any:
        if not _is_on_gpu(X):
            return super().predict(X)  # type: ignore[misc]
        check_is_fitted(self)
        coef = csr_array(np.atleast_2d(self.coef_))
        origin = Origin(Features(coef.shape[1]), "y", 0, False, False, {})
        predictions = Rows(coef, self.intercept_, origin).predict(X)
        return predictions if self.coef_.ndim == 2 else predictions[:, 0]
