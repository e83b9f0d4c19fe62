"""Ridge and RidgeCV against scikit-learn's checks and against its own."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import config_context, linear_model
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

import lassogrid
from lassogrid import _ridge

ALPHAS = [3, 0.01, 300, 30, 3000]


@parametrize_with_checks([lassogrid.Ridge(), lassogrid.RidgeCV()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["Ridge", "RidgeCV"])
def test_fit_has_the_same_parameters(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name).fit).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert parameters(lassogrid) == parameters(linear_model)


def data(features=8, targets=4):
    """The noise, and so the best alpha, differs between the targets. 0 of them is a vector."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, features)) + 1
    noise = rng.standard_normal((30, 4)) * [3, 0.1, 1, 20]
    Y = X @ rng.standard_normal((features, 4)) + noise + 5
    return X, Y[:, :targets] if targets else Y[:, 0]


WEIGHTS = np.r_[0, np.linspace(0.2, 3, 29)]


def expect_same(name, options, X, y, tolerance=1e-7, theirs=(), **fitting):
    ours = getattr(lassogrid, name)(**options).fit(X, y, **fitting)
    dense = X.toarray() if hasattr(X, "toarray") else X
    theirs = getattr(linear_model, name)(**options | dict(theirs)).fit(dense, y, **fitting)
    attributes = {key for key in vars(theirs) if key.endswith("_") and key[0] != "_"}
    assert attributes == {key for key in vars(ours) if key.endswith("_") and key[0] != "_"}
    for key in attributes - {"n_iter_", "solver_"}:
        a, b = (np.asarray(getattr(model, key)) for model in (ours, theirs))
        assert a.shape == b.shape, key
        assert a.dtype == b.dtype or key == "alpha_", key
        assert_allclose(a, b, tolerance, tolerance, err_msg=key)
    assert_allclose(ours.predict(X), theirs.predict(dense), tolerance, 10 * tolerance)
    return ours


@pytest.mark.parametrize("name", ["Ridge", "RidgeCV"])
@pytest.mark.parametrize("features", [8, 70])
@pytest.mark.parametrize("targets", [0, 1, 4])
@pytest.mark.parametrize("intercept", [False, True])
def test_shapes(name, features, targets, intercept):
    X, y = data(features, targets)
    expect_same(name, {"fit_intercept": intercept}, X, y)
    expect_same(name, {"fit_intercept": intercept}, csr_array(X), y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("name", ["Ridge", "RidgeCV"])
def test_float32_and_one_weight_for_all(name):
    X, y = data()
    expect_same(name, {}, X.astype(np.float32), y, 1e-4)
    expect_same(name, {}, X, y, sample_weight=4)


@pytest.mark.parametrize("features", [8, 70])
@pytest.mark.parametrize("alpha", [0, [2, 0, 50, 2], [7]])
def test_alpha_of_0_or_for_each_target(features, alpha):
    options = {"alpha": alpha, "fit_intercept": features < 30}
    expect_same("Ridge", options, *data(features), theirs={"solver": "svd"})


def test_many_targets_with_their_own_alphas():
    X, Y = data()
    alphas = np.random.default_rng(0).permutation(np.r_[np.full(20, 5), 1:61])
    expect_same("Ridge", {"alpha": alphas}, X, np.tile(Y, 20) * np.arange(1, 81))


def test_positive():
    model = expect_same("Ridge", {"positive": True}, *data(), 1e-5, {"tol": 1e-15})
    assert model.coef_.min() == 0


@pytest.mark.parametrize("each", [False, True])
@pytest.mark.parametrize("features", [8, 70])
@pytest.mark.parametrize("weights", [None, WEIGHTS + 0.5])
@pytest.mark.parametrize(
    "options",
    [{}, {"store_cv_results": True}, {"scoring": "r2", "store_cv_results": True}],
)
def test_leaving_one_out(each, features, weights, options):
    options = options | {"alphas": ALPHAS, "alpha_per_target": each}
    model = expect_same("RidgeCV", options, *data(features), sample_weight=weights)
    assert not each or len(set(model.alpha_)) > 1


@pytest.mark.parametrize(
    "scoring", [None, make_scorer(mean_absolute_error, greater_is_better=False)]
)
def test_leaving_one_out_of_one_target(scoring):
    options = {"alphas": ALPHAS, "scoring": scoring, "store_cv_results": True}
    expect_same("RidgeCV", options, *data(targets=0))


@pytest.mark.parametrize(
    ("options", "targets"),
    [
        ({"cv": 4}, 0),
        ({"cv": 4, "alphas": [0, 5]}, 4),
        ({"cv": 3, "scoring": "neg_mean_absolute_error"}, 4),
        ({"cv": 3, "scoring": "neg_mean_absolute_error"}, 0),
        ({"cv": ShuffleSplit(2, test_size=9, random_state=0)}, 0),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_splitters(monkeypatch, options, targets, weights):
    monkeypatch.setattr(_ridge, "_MOST_COEFFICIENTS", 50)
    X, y = data(targets=targets)
    expect_same("RidgeCV", {"alphas": ALPHAS} | options, X, y, sample_weight=weights)


def test_groups_reach_the_splitter():
    options, groups = {"cv": GroupKFold(3)}, np.arange(30) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        lassogrid.RidgeCV(**options).fit(*data(), groups=groups)
    with config_context(enable_metadata_routing=True):
        expect_same("RidgeCV", options, *data(), groups=groups, sample_weight=WEIGHTS)
        expect_same("RidgeCV", {"store_cv_results": True}, *data(), sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lassogrid.Ridge([1, 2]), "alpha has 2 values, but y has 4 targets"),
        (lassogrid.Ridge([1, 2, -3, 4]), r"alpha\[2\] == -3.0, must be >= 0"),
        (lassogrid.RidgeCV([1, 0]), r"alphas\[1\] == 0.0, must be > 0"),
        (lassogrid.RidgeCV(cv=3, alpha_per_target=True), "alpha_per_target=True are incompatible"),
        (lassogrid.RidgeCV(cv=3, store_cv_results=True), "store_cv_results=True are incompatible"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data())


def test_nan_in_y_is_placed():
    X, y = data()
    y[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        lassogrid.Ridge().fit(X, y)
