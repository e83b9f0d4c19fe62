"""Cross-validation, validation data, AIC and BIC, and stability selection."""

import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.linear_model import LassoCV, LassoLarsIC
from sklearn.model_selection import PredefinedSplit

import lassogrid

GRID = np.geomspace(30, 0.03, 40)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.3}, {"relax": True, "lower": -1}])
def test_errors_are_those_of_separate_fits(correlated, form, options):
    X, y = correlated
    found = lassogrid.cv(form(X), y, GRID, folds=4, seed=5, **options)
    predictions = np.empty((len(y), len(GRID)))
    for held in found.fold == np.arange(4)[:, None]:
        predictions[held] = lassogrid.path(X[~held], y[~held], GRID, **options).predict(X[held])
    errors = ((predictions - y[:, None]) ** 2).mean(axis=0)
    assert_allclose(found.mean, errors, rtol=1e-8)
    first_fold = (predictions - y[:, None])[found.fold == 0]
    assert_allclose(found.by_fold[0], (first_fold**2).mean(axis=0), rtol=1e-8)
    assert errors[found.at_min] == pytest.approx(errors.min(), rel=1e-8)
    assert found.lambda_1se == GRID[errors <= errors.min() + found.se[found.at_min]].max()
    assert_allclose(found.predicted_min, predictions[:, found.at_min], rtol=1e-8)
    assert_allclose(found.predicted_1se, predictions[:, found.at_1se], rtol=1e-8)


def test_choices(correlated):
    X, y = correlated
    found = lassogrid.cv(X, y, GRID)
    every = found.path.predict(X)
    assert found.lambda_1se > found.lambda_min
    assert_allclose(found.predict(X), every[:, found.at_min])
    assert_allclose(found.predict(X, at="1se"), every[:, found.at_1se])
    assert_allclose(found.predict(X, at=GRID[3]), every[:, 3])
    assert found.score(X, y) == pytest.approx(found.r2[found.at_min])
    shown = found.show("1se")
    assert shown.pop("(intercept)") == found.intercept[found.at_1se]
    assert shown == {f"x{j + 1}": w for j, w in enumerate(found.coef.toarray()[found.at_1se]) if w}
    with pytest.raises(ValueError, match="needs held-out errors"):
        lassogrid.path(X, y, GRID).predict(X, at="min")
    with pytest.raises(ValueError, match="'1se', 'aic' or 'bic', not 'best'"):
        found.predict(X, at="best")


def test_nothing_leaks_into_a_fold():
    X, y = np.c_[[-1, 1, -1, 1, 100]], [-2, 2, -2, 2, 0]
    found = lassogrid.cv(X, y, 0.5, folds=["a", "a", "b", "b", "last"])
    assert found.predicted_min[-1] == pytest.approx(150)
    assert found.fold.tolist() == ["a", "a", "b", "b", "last"]


def test_degenerate_folds():
    with pytest.warns(lassogrid.DataWarning, match="has only two values"):
        found = lassogrid.cv([[1, 0], [2, 0], [3, 1], [5, 0]], [0, 0, 0, 1], n_lambdas=20)
    assert sorted(found.fold) == [0, 1, 2, 3]
    assert np.isfinite([found.mean, found.se]).all()


def test_groups_stay_together(correlated):
    groups = np.array([f"site {i % 7}" for i in range(60)])
    fold = lassogrid.cv(*correlated, GRID, folds=3, groups=groups).fold
    assert set(fold) == {0, 1, 2}
    assert len(set(zip(groups, fold, strict=True))) == 7


def test_several_mixes_and_targets(correlated):
    X, y = correlated
    first, second = lassogrid.cv(X, np.c_[y, -y], GRID, l1_ratio=[0.2, 1, 0.6], tol=1e-13)
    alone = [lassogrid.cv(X, y, GRID, l1_ratio=mix, tol=1e-13) for mix in (0.2, 1, 0.6)]
    assert_allclose([mix.mean for mix in first.mixes], [mix.mean for mix in alone], rtol=1e-8)
    assert_allclose([mix.aic for mix in first.mixes], [mix.aic for mix in alone], rtol=1e-8)
    assert first.l1_ratio == min(alone, key=lambda mix: mix.mean.min()).l1_ratio
    assert_allclose(second.predict(X), -first.predict(X))


@pytest.mark.parametrize("function", [lassogrid.path, lassogrid.cv])
def test_validation_data(correlated, function):
    X, y = correlated
    found = function(X[:45], y[:45], GRID, validation=(X[45:], y[45:]))
    squares = (lassogrid.path(X[:45], y[:45], GRID).predict(X[45:]) - y[45:, None]) ** 2
    assert_allclose(found.mean, squares.mean(axis=0))
    assert_allclose(found.se, squares.std(axis=0, ddof=1) / 15**0.5)
    assert_allclose(found.predict(X[45:]), found.predicted_min)
    assert found.fold is None


def test_a_grid_that_stops_short_is_warned_of(correlated):
    with pytest.warns(lassogrid.GridWarning, match="try min_ratio=0.01") as caught:
        lassogrid.cv(*correlated, n_lambdas=30, min_ratio=0.1)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(12))
def test_the_minimum_in_mixed_units_is_scikit_learns_on_a_long_grid(seed):
    rng = np.random.default_rng(seed)
    X, folds = rng.standard_normal((100, 8)), np.arange(100) % 4
    y = X[:, :5] @ rng.standard_normal(5) + 0.3 * rng.standard_normal(100)
    X *= 10.0 ** rng.choice([0, 4, 8], 8)
    found = lassogrid.cv(X, y, folds=folds, n_lambdas=16, standardize=False)
    grid = found.lambdas[0] * np.logspace(0, -13, 66)
    peer = LassoCV(alphas=grid, cv=PredefinedSplit(folds), tol=1e-14, max_iter=300).fit(X, y)
    assert found.mean.min() == pytest.approx(peer.mse_path_.mean(axis=1).min(), rel=2e-3)


def test_unconverged_folds_and_resamples_are_warned_of(correlated):
    options = {"lambdas": GRID, "solver": "fista", "max_iter": 1}
    with pytest.warns((lassogrid.ConvergenceWarning, lassogrid.GridWarning)) as caught:
        lassogrid.cv(*correlated, **options)
    assert any("in the folds" in str(each.message) for each in caught)
    with pytest.warns(lassogrid.ConvergenceWarning, match="in the resamples"):
        lassogrid.stability(*correlated, resamples=4, false_selections=20, **options)


@pytest.mark.parametrize(("name", "intercepts_part"), [("aic", 2), ("bic", np.log(60))])
def test_criteria_are_scikit_learns(correlated, name, intercepts_part):
    X, y = correlated
    peer = LassoLarsIC(name).fit(X, y)
    # Just above a knot, the support is the one that it counts; but it can also drop one there.
    fit = lassogrid.path(X, y, peer.alphas_[:8] * (1 + 1e-9), standardize=False)
    assert fit.noise_variance == pytest.approx(peer.noise_variance_)
    assert_allclose(getattr(fit, name)[:4], peer.criterion_[:4] + intercepts_part, rtol=1e-6)
    assert_allclose(fit.predict(X, at=name), fit.predict(X)[:, getattr(fit, name).argmin()])


def test_criteria_keep_the_data_only_while_they_need_it(correlated):
    X, y = correlated[0].copy(), correlated[1]
    fit, data = lassogrid.path(X, y, GRID), weakref.ref(X)
    del X
    again = pickle.loads(pickle.dumps(fit))
    assert data() is None
    assert_array_equal(again.bic, fit.bic)

    X = np.random.default_rng(0).standard_normal((20, 60000))
    fit, data = lassogrid.path(X, y[:20], GRID[:2]), weakref.ref(X)
    del X
    assert data() is None
    with pytest.raises(ValueError, match="choose by cv"):
        fit.index("aic")


def test_criteria_need_more_rows_than_the_rank_and_not_the_features(correlated):
    X, y = correlated
    repeated = lassogrid.path(np.tile(X, 6), y, GRID)
    assert repeated.noise_variance == pytest.approx(LassoLarsIC().fit(X, y).noise_variance_)
    with pytest.raises(ValueError, match="more rows than the 20 that there are"):
        lassogrid.path(X[:20], y[:20], GRID).index("aic")


def test_criteria_refuse_data_that_has_changed(correlated):
    X, y = correlated
    fit = lassogrid.path(X, y, GRID)
    X[:, 0] = X[::-1, 0]
    with pytest.raises(ValueError, match="did not come from these data"):
        fit.index("bic")


def test_stability_finds_the_true_features():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 300))
    found = lassogrid.stability(X, X[:, [4, 9, 70]] @ [3, -3, 3] + rng.standard_normal(120))
    assert found.selected.tolist() == [4, 9, 70]
    assert found.selected_names == ["x5", "x10", "x71"]
    assert found.entrants == int((0.2 * 300) ** 0.5)
    assert found.frequency.shape == (len(found.lambdas), 300)
    assert_array_equal(found.frequency.toarray().max(axis=0), found.max_frequency)
    assert_array_equal(pickle.loads(pickle.dumps(found)).max_frequency, found.max_frequency)


def test_the_seed_alone_sets_folds_and_resamples():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((90, 400)), rng.standard_normal(90)

    def draws(seed, threads):
        options = {"lambdas": np.geomspace(2, 0.1, 40), "seed": seed, "threads": threads}
        halves = lassogrid.stability(X, y, resamples=20, **options).frequency.toarray()
        return np.r_[lassogrid.cv(X, y, **options).fold, halves.ravel()]

    assert_array_equal(draws(2**64 - 1, 1), draws(2**64 - 1, 3))
    assert (draws(1, 1) != draws(2, 1))[:90].any()
    assert (draws(1, 1) != draws(2, 1))[90:].any()


def test_the_default_grid_finds_tecators_minimum(real_data):
    data = real_data("tecator")
    found = lassogrid.cv(data.X, data.y)
    assert found.mean[found.at_min] ** 0.5 < 2.4
    assert found.decades_added == 3  # the minimum is in the last of them


def test_stability_selects_little_on_shuffled_wheat(real_data):
    data, rng = real_data("wheat"), np.random.default_rng(0)
    found = lassogrid.stability(data.X, np.array([rng.permutation(data.y) for _ in range(5)]).T)
    assert np.mean([len(each.selected) for each in found]) <= 1


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lassogrid.cv, {"folds": 1}, "folds must be at least 2"),
        (lassogrid.cv, {"folds": 2.5}, "folds must be an integer"),
        (lassogrid.cv, {"folds": [0, 1]}, "folds must have a label for each of the 4 rows"),
        (lassogrid.cv, {"folds": [0, 1, np.nan, 1]}, "folds: row 2 has no label"),
        (lassogrid.cv, {"groups": ["a", None, "b", "b"]}, "groups: row 1 has no label"),
        (lassogrid.cv, {"groups": [1, 1, 2, 2], "folds": [1, 2, 1, 2]}, "groups, fold labels"),
        (lassogrid.cv, {"seed": -1}, "seed"),
        (lassogrid.cv, {"seed": 2**64}, "seed"),
        (lassogrid.cv, {"l1_ratio": [0.5, 2]}, "l1_ratio"),
        (lassogrid.cv, {"validation": np.eye(2)}, "validation must be a pair"),
        (lassogrid.cv, {"validation": (np.eye(2), [1])}, "validation: X has 2 rows but y has 1"),
        (lassogrid.cv, {"validation": (np.eye(3), [1, 2, 3])}, "3 columns"),
        (lassogrid.cv, {"validation": (np.eye(2), [1, 2]), "folds": 2}, "give one"),
        (lassogrid.stability, {"threshold": 0.5}, "threshold"),
        (lassogrid.stability, {"resamples": 0}, "resamples"),
        (lassogrid.stability, {"radii": [1]}, "radii"),
    ],
)
def test_bad_input_is_named(orthogonal, function, options, message):
    with pytest.raises(ValueError, match=message):
        function(*orthogonal, **options)


@pytest.mark.parametrize("function", [lassogrid.cv, lassogrid.stability, lassogrid.subset])
def test_a_mistyped_keyword_is_refused(orthogonal, function):
    with pytest.raises(TypeError, match="'n_lambda'"):
        function(*orthogonal, n_lambda=5)
