"""The logistic estimators, against scikit-learn's."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import config_context, linear_model
from sklearn.datasets import load_iris
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import lassogrid

NAMES = "LogisticRegression", "LogisticRegressionCV"
TIGHT = {"tol": 1e-11, "max_iter": 10**5}
NEWTON = {"solver": "newton-cg"}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@parametrize_with_checks([getattr(lassogrid, name)() for name in NAMES])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def sample(classes):
    rng = np.random.default_rng(classes)
    X = rng.standard_normal((90, 6)) + rng.standard_normal((90, 1)) / 2 + 0.3
    codes = (X[:, :classes] + rng.gumbel(size=(90, classes))).argmax(axis=1)
    return X, np.array(["b", "a", "c"])[codes]


def expect_same(name, options, X, y, **fitting):
    ours = getattr(lassogrid, name)(**options, **TIGHT).fit(X, y, **fitting)
    theirs = getattr(linear_model, name)(**options, **TIGHT).fit(X, y, **fitting)
    attributes = {key for key in vars(theirs) if key.endswith("_") and key[0] != "_"}
    assert attributes == {key for key in vars(ours) if key.endswith("_") and key[0] != "_"}
    for key in attributes:
        a, b = getattr(ours, key), getattr(theirs, key)
        if isinstance(b, dict):
            assert list(a) == list(b)
            a, b = list(a.values()), list(b.values())
        assert np.shape(a) == np.shape(b), key
        if np.asarray(b).dtype.kind == "f":
            assert_allclose(a, b, 1e-5, 1e-5, err_msg=key)
        elif key != "n_iter_":
            assert_array_equal(a, b, key)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame])
def test_defaults(name, classes, form):
    X, y = sample(classes)
    expect_same(name, NEWTON, form(X), y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"C": 0.2, "l1_ratio": 1, "solver": "saga"},
        {"C": 0.2, "l1_ratio": 0.4, "solver": "saga", "fit_intercept": False},
        {"C": np.inf, **NEWTON},
        {"class_weight": "balanced", **NEWTON},
        {"class_weight": {"a": 3}, **NEWTON},
    ],
)
def test_penalties_and_weights(classes, options):
    weights = np.arange(90) % 4 / 2
    expect_same("LogisticRegression", options, *sample(classes), sample_weight=weights)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_liblinear_penalises_the_intercept(l1_ratio, form):
    X, y = sample(2)
    options = {"solver": "liblinear", "C": 0.5, "l1_ratio": l1_ratio, "intercept_scaling": 2}
    expect_same("LogisticRegression", options, form(X + np.eye(6)[0]), y)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratios": [0.2, 1], "solver": "saga", "use_legacy_attributes": True},
        {"l1_ratios": [0.2, 1], "solver": "saga", "use_legacy_attributes": False},
        {"refit": False, "fit_intercept": False, "class_weight": "balanced", **NEWTON},
    ],
)
def test_cv(classes, options):
    options = options | {"Cs": [0.7, 2, 0.4], "cv": 3, "scoring": "neg_log_loss"}
    weights = np.arange(90) % 4 / 2
    expect_same("LogisticRegressionCV", options, *sample(classes), sample_weight=weights)


def test_groups_reach_the_splitter():
    options, groups = {"cv": GroupKFold(3), "Cs": 3, **NEWTON}, np.arange(90) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        lassogrid.LogisticRegressionCV(**options).fit(*sample(2), groups=groups)
    with config_context(enable_metadata_routing=True):
        expect_same("LogisticRegressionCV", options, *sample(2), groups=groups)


def test_a_class_that_a_training_fold_lacks():
    X, y = sample(2)
    y[:2] = "A"
    model = lassogrid.LogisticRegressionCV(Cs=[1], cv=KFold(3), scoring="neg_log_loss").fit(X, y)
    assert np.isfinite(model.scores_["A"]).all()
    rest = linear_model.LogisticRegression(C=2, **NEWTON, **TIGHT).fit(X[30:], y[30:])
    first = {label: paths[0, 0] for label, paths in model.coefs_paths_.items()}
    assert_allclose(first["b"] - first["a"], [*rest.coef_[0], *rest.intercept_], atol=1e-3)
    assert first["A"][-1] < -700


@pytest.mark.parametrize("name", NAMES)
def test_fit_has_the_same_parameters(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name).fit).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert parameters(lassogrid) == parameters(linear_model)


def test_the_lasso_needs_no_other_solver():
    plain = lassogrid.LogisticRegression(C=0.1, l1_ratio=1).fit(*sample(2))
    saga = linear_model.LogisticRegression(C=0.1, l1_ratio=1, solver="saga", **TIGHT)
    assert_allclose(plain.coef_, saga.fit(*sample(2)).coef_, atol=1e-3)


def test_warnings_go_by_the_users_tol_and_speak_of_c():
    """At the largest C, rounding keeps iris's gap near 1e-7."""
    X, y = load_iris(return_X_y=True)
    lasso = {"l1_ratios": [1], "Cs": [1, 1e4], "cv": 2}
    lassogrid.LogisticRegressionCV(**lasso).fit(X, y)  # a ConvergenceWarning would be an error
    with pytest.warns(lassogrid.ConvergenceWarning, match="gap of 1e-11; .* smaller C") as missed:
        lassogrid.LogisticRegressionCV(**lasso, tol=1e-11).fit(X, y)
    with pytest.warns(lassogrid.ConvergenceWarning, match="separation.* finite C") as separated:
        lassogrid.LogisticRegression(C=np.inf).fit(X, y == 0)
    assert len(separated) == 1
    said = " ".join(str(each.message) for each in [*missed, *separated])
    assert not any(word in said for word in ("λ", "converged", "max_iter"))
