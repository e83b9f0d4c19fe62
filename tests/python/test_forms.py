"""The forms beyond the plain lasso, on cases with known answers."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lassogrid


@pytest.mark.parametrize(
    ("options", "coef", "intercept"),
    [
        ({"l1_ratio": 0}, [2, 2 / 3], 10),
        ({"l1_ratio": 0.5}, [2.2, 0.6], 10),
        ({"weights": [1, 1, 0, 0]}, [0, 0.5], 13),
        ({"weights": 7}, [2.5, 0.5], 10),
        ({"penalty_factor": 2}, [2, 0], 10),
        ({"penalty_factor": [0, np.inf]}, [3, 0], 10),
        ({"upper": 1}, [1, 0.5], 10),
        ({"upper": np.array([np.inf, 0, 0.25], np.float32)[::2]}, [2.5, 0.25], 10),
        ({"relax": True}, [3, 1], 10),
    ],
)
def test_each_option_reaches_the_library(orthogonal, options, coef, intercept):
    fit = lassogrid.path(*orthogonal, 0.5, **options)
    assert_allclose(fit.coef.toarray(), [coef], atol=1e-7)
    assert_allclose(fit.intercept, intercept)
    assert fit.radii is None


def test_lower_bounds_move_the_start_of_the_grid(orthogonal):
    fit = lassogrid.path(orthogonal[0], [8, 6, 14, 12], lower=0, n_lambdas=2, min_ratio=0.5)
    assert_allclose(fit.lambdas, [1, 0.5])
    assert_allclose(fit.coef.toarray(), [[0, 0], [0, 0.5]])


@pytest.mark.parametrize(("most", "kept"), [(0, [4]), (1, [2, 4]), (2, [2, 0.5, 4])])
def test_max_nonzeros_drops_the_end_of_the_path(orthogonal, most, kept):
    fit = lassogrid.path(*orthogonal, [2, 0.5, 4], max_nonzeros=most)
    assert_array_equal(fit.lambdas, kept)
    assert fit.coef.shape == (len(kept), 2)


def test_radii_are_the_grid_that_at_refers_to(orthogonal):
    X, y = orthogonal
    fit = lassogrid.path(X, y, radii=[3, 1, 100])
    assert_array_equal(fit.radii, [3, 1, 100])
    assert_allclose(fit.lambdas, [0.5, 2, 0], atol=1e-9)
    assert_allclose(fit.coef.toarray(), [[2.5, 0.5], [1, 0], [3, 1]])
    assert_allclose(fit.predict(X, at=1), [11, 11, 9, 9])
    with pytest.raises(ValueError, match=r"radius 2 is not on the grid.* 1.0 and 3.0"):
        fit.predict(X, at=2)


def test_predict_and_score(correlated):
    X, y = correlated
    fit = pickle.loads(pickle.dumps(lassogrid.path(X, y, n_lambdas=20)))
    expected = X[:7] @ fit.coef.toarray().T + fit.intercept
    assert_allclose(fit.predict(X[:7]), expected)
    assert_allclose(fit.predict(X[:7], at=float(f"{fit.lambdas[9]:.13g}")), expected[:, 9])
    assert_allclose(fit.predict(X[:7], at=fit.lambdas[0]), y.mean())
    assert_allclose(fit.score(X, y), fit.r2, atol=1e-9)
    assert fit.score(X, y, at=fit.lambdas[9]) == pytest.approx(fit.r2[9])


def test_predict_and_score_refuse_bad_input(orthogonal):
    X, y = orthogonal
    fit = lassogrid.path(X, y, [2, 0.5])
    with pytest.raises(ValueError, match=r"λ 3 is not on the grid.* 2.0$"):
        fit.predict(X, at=3)
    with pytest.raises(ValueError, match="needs held-out errors"):
        fit.predict(X, at="min")
    with pytest.raises(ValueError, match="X has 1 column"):
        fit.predict(X[:, :1])
    with pytest.raises(ValueError, match="row 1, column 0"):
        fit.predict([[1, 1], [np.inf, 1]])
    with pytest.raises(ValueError, match="X has 4 rows"):
        fit.score(X, y[:3])
    with pytest.raises(ValueError, match="y has 2 columns"):
        fit.score(X, X)


def test_subsets_are_those_of_an_exhaustive_search(correlated):
    X, y = correlated[0][:, 2:10], correlated[1]
    weights = np.arange(len(y)) % 3
    rows, target = X.repeat(weights, axis=0), y.repeat(weights)

    def rss(features):
        return np.linalg.lstsq(np.c_[np.ones(len(rows)), rows[:, features]], target, None)[1][0]

    found = lassogrid.subset(X, y, max_size=4, weights=weights, time_limit=60, threads=1)
    best = [min(map(list, combinations(range(8), size)), key=rss) for size in range(5)]
    assert_array_equal(found.sizes, range(5))
    assert [list(np.flatnonzero(row)) for row in found.coef.toarray()] == best
    assert_allclose(found.rss, list(map(rss, best)))
    assert_allclose(weights @ (y - found.predict(X, at=3)) ** 2, found.rss[3])
    assert found.proven.all()
    assert found.lambdas is None
    assert_array_equal(pickle.loads(pickle.dumps(found)).rss, found.rss)


def test_subsets_by_lambda_and_for_several_targets(orthogonal):
    X, y = orthogonal
    first, second = lassogrid.subset(X, np.c_[y, 2 * y], lambdas=[10, 1, 40], loss="sum")
    assert_array_equal(first.sizes, [1, 2, 0])
    assert_allclose(first.rss, [4, 0, 40], atol=1e-12)
    assert_allclose(first.predict(X, at=10), [13, 13, 7, 7])
    assert_array_equal(second.sizes, [2, 2, 1])
    assert not lassogrid.subset(X, y, intercept=False, standardize=False).intercept.any()


@pytest.mark.parametrize(
    "change", [{"max_size": 0}, {"time_limit": -1}, {"lambdas": [-1]}, {"weights": [1, 2]}]
)
def test_bad_subset_options_are_named(orthogonal, change):
    with pytest.raises(ValueError, match=next(iter(change))):
        lassogrid.subset(*orthogonal, **change)
