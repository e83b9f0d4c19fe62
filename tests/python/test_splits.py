"""Folds that are not fitted to all the other rows, against a fit to each one's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, ShuffleSplit, TimeSeriesSplit

import lassogrid

GRID = [3.0, 0.3, 0.03]


def errors(X, y, splits, **options):
    fits = ((lassogrid.path(X[train], y[train], GRID, **options), test) for train, test in splits)
    return np.array([fit.score(X[test], y[test], measure="deviance") for fit, test in fits])


@pytest.mark.parametrize("l1_ratio", [1, 0])
@pytest.mark.parametrize(
    "splitter",
    [TimeSeriesSplit(3, gap=2, max_train_size=25), ShuffleSplit(4, test_size=20, random_state=0)],
)
def test_a_splitter_gives_the_folds(correlated, splitter, l1_ratio):
    X, y = correlated
    expected = errors(X, y, splitter.split(X), l1_ratio=l1_ratio)
    for folds in (splitter, list(splitter.split(X))):
        found = lassogrid.cv(X, y, GRID, folds=folds, l1_ratio=l1_ratio)
        assert_allclose(found.by_fold, expected, 1e-7)
        assert_array_equal(np.isnan(found.predicted_min), found.fold < 0)
    many = np.outer(y, np.arange(1, 10))
    assert_allclose(
        lassogrid.cv(X, many, GRID, folds=splitter, l1_ratio=l1_ratio)[0].mean,
        expected.mean(0),
        1e-7,
    )
    kept = lassogrid.cv(X, many, GRID, folds=splitter, l1_ratio=l1_ratio, keep="min")
    assert_allclose(kept[0].mean, expected.mean(0).min(), 1e-7)


def test_forward_folds_are_those_of_a_time_series(correlated, program):
    X, y = correlated
    splits = list(TimeSeriesSplit(6).split(X))
    np.savez("d.npz", X=X, y=y)
    program("cv d.npz --forward --folds 6 --lambdas 3,0.3,0.03 --out m")
    own = lassogrid.cv(X, y, GRID, folds=6, forward=True)
    own.save("p")
    train, test = splits[2]
    for found in (own, lassogrid.load("m"), lassogrid.load("p")):
        assert found.held_out.forward
        assert_allclose(found.mean, errors(X, y, splits).mean(0), 1e-7)
        assert_array_equal(found.fold, np.repeat(range(-1, 6), [12] + [8] * 6))
        fit = lassogrid.path(X[train], y[train], found.lambda_min)
        assert_allclose(found.predicted_min[test], fit.predict(X[test])[:, 0], 1e-7)


def test_labels_and_groups_mark_the_times(correlated):
    X, y = correlated
    months = np.repeat(["May", "June", "July", "August"], 15)
    expected = errors(X, y, TimeSeriesSplit(3).split(X))
    for given in ({"folds": months}, {"groups": months}):
        assert_allclose(lassogrid.cv(X, y, GRID, forward=True, **given).by_fold, expected, 1e-7)
    with pytest.raises(ValueError, match=r"order of time.*row 4"):
        lassogrid.cv(X, y, GRID, forward=True, groups=np.tile(list("abcd"), 15))
    found = lassogrid.cv(X, y, GRID, folds=GroupKFold(2), groups=months)
    assert_allclose(found.by_fold, errors(X, y, GroupKFold(2).split(X, y, months)), 1e-7)


def test_a_cox_fold_adds_its_deviance_to_that_of_the_rows_before_it(correlated):
    X, time = correlated[0][:, :5], np.argsort(np.argsort(correlated[1])) + 1.0
    cox = {"family": "cox", "event": 1}
    found = lassogrid.cv(X, time, 0.1, folds=2, forward=True, **cox)
    fit = lassogrid.path(X[:20], time[:20], 0.1, **cox)
    sums = [n * fit.score(X[:n], time[:n], 0.1, measure="deviance", event=1) for n in (20, 40)]
    assert_allclose(found.by_fold[0], (sums[1] - sums[0]) / 20, 1e-5)


def test_listed_rows_are_those_that_were_given(correlated):
    X, y = correlated
    y = np.where(np.arange(60) == 5, np.nan, y)
    found = lassogrid.cv(X, y, GRID, folds=[(range(40), range(40, 60))], missing="drop", quiet=True)
    assert_allclose(found.by_fold, errors(X, y, [(np.delete(range(40), 5), np.arange(40, 60))]))
    for folds, message in [
        ([([0, 1], [1, 2])], "twice"),
        ([([0], [99])], "not a pair"),
        ([([5], [1])], "no training row"),
    ]:
        with pytest.raises(ValueError, match=message):
            lassogrid.cv(X, y, GRID, folds=folds, missing="drop", quiet=True)


@pytest.mark.parametrize(
    "times",
    [
        [9, 10, 11],
        ["2023-12-31", "2024-01-05", "2024-02-01"],
        ["31.1.24", "15.2.24", "1.3.24"],
        ["12/31/2023", "1/20/2024", "2/1/2024"],
        ["Nov 2023", "Dec 2023", "Apr 2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
    ],
)
def test_forward_folds_refuse_times_that_fall(correlated, program, times):
    X, y = correlated
    labels = np.repeat(times, 20)
    assert len(lassogrid.cv(X, y, 1, forward=True, folds=labels).by_fold) == 2
    for keyword in ("folds", "groups"):
        with pytest.raises(ValueError, match=f"'{times[1]}' comes after '{times[2]}'"):
            lassogrid.cv(X, y, 1, forward=True, **{keyword: labels[::-1]})
    with open("t.csv", "w") as file:
        file.write("t,a,y\n")
        file.writelines(f"{t},{a},{b}\n" for t, a, b in zip(labels[::-1], X[:, 0], y, strict=True))
    assert "comes after" in program("cv t.csv --forward --fold-column t", 1).stderr
