"""The lasso's and the elastic net's estimators and paths, against scikit-learn's."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import config_context, linear_model
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lassogrid

NAMES = ("Lasso", "ElasticNet", "LassoCV", "ElasticNetCV")
MULTI_TASK = tuple(f"MultiTask{name}" for name in NAMES)
TIGHT = {"tol": 1e-13, "max_iter": 10**6}


@parametrize_with_checks([getattr(lassogrid, name)() for name in NAMES + MULTI_TASK])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def expect_same(name, options, X, y, **fitting):
    ours = getattr(lassogrid, name)(**options).fit(X, y, **fitting)
    theirs = getattr(linear_model, name)(**options | TIGHT).fit(X, y, **fitting)
    attributes = {key for key in vars(theirs) if key.endswith("_") and key[0] != "_"}
    assert attributes == {key for key in vars(ours) if key.endswith("_") and key[0] != "_"}
    for key in attributes:
        assert np.shape(getattr(ours, key)) == np.shape(getattr(theirs, key)), key
    for key in attributes - {"n_iter_", "eps_", "feature_names_in_"}:
        assert_allclose(getattr(ours, key), getattr(theirs, key), 1e-6, 1e-6, err_msg=key)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame])
def test_defaults(correlated, name, form):
    X, y = correlated
    expect_same(name, {}, form(X[:, :8]), y)


@pytest.mark.parametrize("targets", [1, 2])
def test_several_targets(correlated, targets):
    X, y = correlated
    expect_same("Lasso", {"positive": True}, X, np.c_[y, -y][:, :targets])


@pytest.fixture
def tasks(correlated):
    X, y = correlated
    return X[:, :8], np.c_[y, X[:, 1] - X[:, 5], y[::-1]]


@pytest.mark.parametrize("name", MULTI_TASK)
@pytest.mark.parametrize(
    ("form", "count", "intercept"),
    [(np.asarray, 3, True), (csr_array, 2, False), (pd.DataFrame, 1, True)],
)
def test_multi_task(tasks, name, form, count, intercept):
    options = {"tol": 0, "fit_intercept": intercept} | ({"alphas": 8} if "CV" in name else {})
    expect_same(name, options, form(tasks[0]), tasks[1][:, :count])


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(2)])
def test_multi_task_with_any_splitter_weights_and_mixes(tasks, cv):
    options = {"cv": cv, "alphas": 6, "l1_ratio": [0.3, 1], "tol": 0}
    expect_same("MultiTaskElasticNetCV", options, *tasks, sample_weight=np.arange(1, 61))


@pytest.mark.parametrize("intercept", [False, True])
def test_multi_task_at_the_default_tolerance(tasks, intercept):
    ours, theirs = (
        module.MultiTaskLasso(fit_intercept=intercept).fit(*tasks, np.arange(60))
        for module in (lassogrid, linear_model)
    )
    assert ours.eps_ == pytest.approx(theirs.eps_)
    assert ours.dual_gap_ < ours.eps_ / 60
    with pytest.raises(ValueError, match=r"For mono-task outputs, use LassoCV$"):
        lassogrid.MultiTaskLassoCV().fit(tasks[0], tasks[1][:, 0])


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_multi_task_paths(tasks, name):
    found = getattr(lassogrid, name)(*tasks, alphas=6, tol=0)
    for a, b in zip(found, getattr(linear_model, name)(*tasks, alphas=6, **TIGHT), strict=True):
        assert a.shape == b.shape
        assert_allclose(a, b, 1e-6, 1e-6)


def test_bytes_give_the_results_of_doubles(correlated):
    X, y = correlated[0].astype(np.int8), correlated[1]
    for fit in (
        lambda X: lassogrid.Lasso().fit(X, y).predict(X),
        lambda X: lassogrid.RidgeCV(store_cv_results=True).fit(X, y).cv_results_,
        lambda X: lassogrid.LogisticRegression().fit(X, y > y.mean()).coef_,
        lambda X: lassogrid.lasso_path(X, y, alphas=[1])[1],
    ):
        assert_allclose(fit(X), fit(X.astype(float)), atol=1e-6, strict=True)


def test_float32_and_no_intercept(correlated):
    X, y = (array.astype(np.float32) for array in correlated)
    for intercept in (False, True):
        ours, theirs = (
            module.ElasticNet(fit_intercept=intercept).fit(X[:, :8], np.c_[y, -y])
            for module in (lassogrid, linear_model)
        )
        for key in ("coef_", "intercept_"):
            a, b = (np.asarray(getattr(model, key)) for model in (ours, theirs))
            assert (a.dtype, a.shape) == (b.dtype, b.shape)


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("options", [{}, {"eps": 0.1, "positive": True}, {"alphas": [0.5, 30, 2]}])
def test_paths(correlated, name, form, options):
    X, y = form(correlated[0][:, :8]), correlated[1]
    ours, theirs = getattr(lassogrid, name), getattr(linear_model, name)
    assert inspect.signature(ours) == inspect.signature(theirs)
    *found, steps = ours(X, y, return_n_iter=True, **options)
    for a, b in zip(found, theirs(X, y, **options, **TIGHT), strict=True):
        assert a.shape == b.shape
        assert_allclose(a, b, 1e-6, 1e-6)
    assert len(steps) == len(found[0])


def test_paths_keep_the_type_and_refuse_bad_options(correlated):
    X, y = correlated
    coef = lassogrid.lasso_path(X.astype(np.float32), y[:, None], alphas=[1, 2])[1]
    assert (coef.dtype, coef.shape) == (np.float32, (1, 25, 2))
    with pytest.raises(ValueError, match="positive=True is for one target"):
        lassogrid.lasso_path(X, np.c_[y, y], positive=True)
    with pytest.raises(ValueError, match="unexpected parameters: fit_intercept"):
        lassogrid.enet_path(X, y, fit_intercept=True)
    with pytest.raises(ValueError, match="eps must be a positive number"):
        lassogrid.enet_path(X, y, eps=0)


@pytest.mark.parametrize("cv", [3, ShuffleSplit(3, random_state=0), TimeSeriesSplit(2)])
@pytest.mark.parametrize("alphas", [10, [0.1, 30, 2]])
def test_any_splitter_with_weights_and_mixes(correlated, cv, alphas):
    X, y = correlated
    options = {"cv": cv, "alphas": alphas, "l1_ratio": [0.3, 1], "fit_intercept": False}
    expect_same("ElasticNetCV", options, X[:, :8], y, sample_weight=np.arange(1, 61))


@pytest.mark.parametrize("name", NAMES + MULTI_TASK)
def test_fit_has_the_same_parameters(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name).fit).parameters.values()
        return [(each.name, each.kind, each.default) for each in found]

    assert parameters(lassogrid) == parameters(linear_model)


def test_what_scikit_learn_takes_at_its_limits(orthogonal, correlated):
    assert_allclose(lassogrid.Lasso(0.5).fit(*orthogonal, check_input=False).coef_, [2.5, 0.5])
    X, y = correlated[0][:, :8], correlated[1]
    expect_same("Lasso", {}, X, y, sample_weight=0)
    expect_same("Lasso", {}, X, y.astype(str))
    expect_same("LassoCV", {"eps": 1, "alphas": 1}, X, y)
    expect_same("ElasticNetCV", {"eps": 1, "alphas": 3, "l1_ratio": [0.5, 1]}, X, y)
    assert lassogrid.LassoCV(alphas=1, cv=2, n_jobs=10**4).fit(*orthogonal).alpha_ == 3
    rising = lassogrid.LassoCV(eps=4, alphas=3, cv=2).fit(*orthogonal)
    assert_allclose(rising.alphas_, [3, 6, 12])
    assert not rising.coef_.any()


@pytest.mark.parametrize(
    ("cv", "weightless", "message"),
    [
        (TimeSeriesSplit(2), slice(40, 60), "split 1 of cv has no test row"),
        (TimeSeriesSplit(2), slice(0, 20), "split 0 of cv has no training row"),
        (KFold(3), slice(20, 40), "split 1 of cv has no test row"),
    ],
)
def test_a_split_of_no_weight_is_named(correlated, cv, weightless, message):
    weights = np.ones(60)
    weights[weightless] = 0
    with pytest.raises(ValueError, match=f"{message} with a positive weight"):
        lassogrid.LassoCV(cv=cv).fit(*correlated, sample_weight=weights)


def test_weights_reach_a_splitter_that_asks_for_them(correlated):
    class HeavyRowsTrain(KFold):
        __metadata_request__split = {"sample_weight": True}  # noqa: RUF012

        def split(self, X, y=None, groups=None, sample_weight=None):
            yield np.flatnonzero(sample_weight > 20), np.flatnonzero(sample_weight <= 20)

    with config_context(enable_metadata_routing=True):
        options = {"cv": HeavyRowsTrain(), "alphas": 10}
        expect_same("LassoCV", options, *correlated, sample_weight=np.arange(1.0, 61))


def test_groups_reach_the_splitter(correlated):
    options, groups = {"cv": GroupKFold(3), "alphas": 10}, np.arange(60) % 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        lassogrid.LassoCV(**options).fit(*correlated, groups=groups)
    with config_context(enable_metadata_routing=True):
        expect_same("LassoCV", options, *correlated, groups=groups)


@pytest.mark.parametrize("name", NAMES)
def test_in_a_pipeline_and_a_grid_search(correlated, name):
    X, y = correlated

    def search(module, **options):
        step = name.lower()
        grid = {f"{step}__eps" if "CV" in name else f"{step}__alpha": [0.5, 0.01]}
        pipeline = make_pipeline(StandardScaler(), getattr(module, name)(**options))
        return GridSearchCV(pipeline, grid, cv=2).fit(X[:, :6], y).cv_results_["mean_test_score"]

    assert_allclose(search(lassogrid), search(linear_model, **TIGHT), rtol=1e-7)
