"""Several targets: the list of their results, its matrices, and keeping one model of each."""

import copy
import pickle
import sys
import tracemalloc
import warnings
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
from sklearn.metrics import r2_score

import lassogrid

pytestmark = pytest.mark.filterwarnings("ignore::lassogrid.DataWarning")


@pytest.fixture
def data():
    """Target 3 is constant, and target 4 repeats target 0."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 7)) * np.arange(1, 8) + 2
    Y = X[:, :3] @ rng.standard_normal((3, 3)) + rng.standard_normal((50, 3)) * [1, 3, 6]
    return X, np.c_[Y, np.full(50, 2.5), Y[:, 0]]


def at_one_lambda(X, Y):
    return lassogrid.path(X, Y, 0.3)


def whole(X, Y):
    return lassogrid.cv(X, Y, n_lambdas=12)


def kept(X, Y):
    return lassogrid.cv(X, Y, n_lambdas=12, keep="min")


@pytest.mark.parametrize("solve", [at_one_lambda, whole, kept])
def test_it_behaves_as_a_list(data, solve):
    results = solve(*data)
    first, *middle, last = items = list(results)
    assert isinstance(results, list)
    assert len(results) == len(tuple(results)) == 5
    assert results[0] is first
    assert results[np.int64(-1)] is last
    assert results == items
    assert items == results
    assert results[1:-1] == middle
    assert results[1:][:2] == results[1:3]
    assert list(reversed(results)) == results[::-1] == items[::-1]
    assert [first] + results + results == [first, *items, *items]  # noqa: RUF005
    assert last in results
    assert results.index(last) == 4
    assert not results[5:]
    assert np.array(results).shape == (5,)
    assert "5 targets" in repr(results)
    with pytest.raises(IndexError):
        results[5]

    coef = results.coefficients()
    for part in (slice(1, 3), slice(None, None, -1), slice(3, 0, -2)):
        for some in (results[part], pickle.loads(pickle.dumps(results[part]))):
            assert_array_equal(some.coefficients(), coef[part])
            assert some.target_names == ("y1", "y2", "y3", "y4", "y5")[part]
            assert some[0].show() == items[part][0].show()
    changed = copy.copy(results)
    changed.reverse()
    changed.append(changed.pop(0))
    assert_array_equal(changed.coefficients(), coef[[3, 2, 1, 0, 4]])
    assert results == items


@pytest.mark.parametrize("form", [np.asarray, csc_array])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": 0},
        {"l1_ratio": [0.4, 1], "weights": np.linspace(0, 2, 50), "lower": -0.2},
    ],
)
def test_cv_gives_each_target_what_it_gets_alone(data, form, options):
    X, Y = data
    options = options | {"n_lambdas": 12, "folds": 4}
    alone = [lassogrid.cv(form(X), y.copy(), **options) for y in Y.T]
    together = lassogrid.cv(form(X), Y, **options)
    for at in ("min", "1se"):
        rows = [(each, each.index(at)) for each in alone]
        coef = np.array([each.coef.toarray()[row] for each, row in rows])
        for results in (together, lassogrid.cv(form(X), Y, keep=at, **options)):
            assert_allclose(results.coefficients(at), coef, atol=1e-8)
            assert_allclose(results.coefficients(at, sparse=True).toarray(), coef, atol=1e-8)
            assert_allclose(results.predict(X, at), X @ coef.T + results.intercepts(at), atol=1e-8)
            assert_allclose(results.lambda_min, [each.lambda_min for each in alone])
            assert_allclose(results.lambda_1se, [each.lambda_1se for each in alone])
            table = results.table(at)
            assert table.keys() == together.table().keys()
            assert_array_equal(table["l1_ratio"], [each.l1_ratio for each in alone])
            for name in ("lambdas", "intercept", "mean", "se", "r2", "nonzeros", "converged"):
                expected = [getattr(each, name)[row] for each, row in rows]
                assert_allclose(table[name], expected, atol=1e-8, err_msg=name)
            assert_array_equal(results[2].held_out.fold, alone[2].fold)


def test_ridge_at_one_lambda_solves_the_normal_equations(data):
    X, Y = data
    results = lassogrid.path(X, Y, 4, l1_ratio=0, loss="sum", standardize=False, intercept=False)
    expected = np.linalg.solve(X.T @ X + 4 * np.eye(7), X.T @ Y).T
    results.coefficients()[:] = 0  # which is the caller's own
    assert_allclose(results.coefficients(), expected)
    assert_allclose(results.coefficients(4), expected)
    with pytest.raises(ValueError, match="target 0: λ 5 is not on the grid"):
        results.coefficients(5)


def test_an_item_at_one_lambda_is_an_ordinary_fit(data):
    X, Y = data
    fit, alone = at_one_lambda(X, Y)[1], at_one_lambda(X, Y[:, 1])
    assert type(fit) is lassogrid.Fit
    assert_allclose(fit.predict(X), alone.predict(X))
    assert_allclose([fit.aic, fit.objective], [alone.aic, alone.objective])
    assert fit.report.lambda_max == pytest.approx(alone.report.lambda_max)


@pytest.mark.parametrize("at", ["aic", "bic"])
def test_keeping_by_a_criterion(data, at):
    X, Y = data[0], data[1][:, :3]
    expected = lassogrid.path(X, Y, n_lambdas=30).coefficients(at)
    assert_allclose(lassogrid.path(X, Y, n_lambdas=30, keep=at).coefficients(), expected, atol=1e-9)
    one = lassogrid.path(X, Y[:, 2], n_lambdas=30, keep=at)
    assert (type(one), one.mean) == (lassogrid.Kept, None)
    assert_allclose(one.predict(X), X @ expected[2] + one.intercept)


def test_keeping_one_lambda_for_all(data):
    lambdas = [3, 1, 0.3, 0.1, 0.01]
    results = lassogrid.cv(*data, lambdas)
    best = lambdas[np.sum([each.mean for each in results], axis=0).argmin()]
    pooled = lassogrid.cv(*data, lambdas, keep="pooled")
    assert_allclose(pooled.coefficients("pooled"), results.coefficients(best), atol=1e-9)


def test_keeping_by_validation_data(data):
    X, Y = data
    options = {"lambdas": [3, 1, 0.3, 0.01], "validation": (X[30:], Y[30:])}
    paths = lassogrid.path(X[:30], Y[:30], options["lambdas"])
    errors = [((paths.predict(X[30:], at) - Y[30:]) ** 2).mean(0) for at in options["lambdas"]]
    for keep in (None, "min"):
        results = lassogrid.path(X[:30], Y[:30], keep=keep, **options)
        assert_allclose(results.table()["mean"], np.min(errors, axis=0), atol=1e-12)


def test_best_subsets_have_matrices_too(data):
    X, Y = data
    results = lassogrid.subset(X, Y[:, :3], 2)
    assert_allclose(results.predict(X, 2)[:, 1], results[1].predict(X, 2))
    assert results.table(2)["proven"].all()


@pytest.mark.parametrize("keep", [None, "bic"])
def test_a_target_is_found_by_its_name(keep):
    X = np.random.default_rng(0).standard_normal((30, 4))
    Y = pd.DataFrame(X[:, :3] * [1, 10, 100] + X[:, 3:] ** 2, columns=["a", "b", "c"])
    results = lassogrid.path(X, Y, n_lambdas=5, keep=keep)
    for part in results, results[1:]:
        top = lassogrid.path(X, Y["c"], n_lambdas=5).report.lambda_max
        assert part["c"] is part[-1]
        assert part["c"].report.lambda_max == pytest.approx(top)
    with pytest.raises(KeyError, match="no target is named 'a'"):
        results[1:]["a"]


def test_scores_and_names(data):
    X, Y = data
    frame = pd.DataFrame(np.c_[X, Y], columns=[*"abcdefg", *"vwxyz"])
    results = lassogrid.cv(frame[:30], target=list("vwxyz"), n_lambdas=12, keep="1se")
    assert (results.feature_names, results.target_names) == (tuple("abcdefg"), tuple("vwxyz"))
    expected = r2_score(Y[30:], results.predict(X[30:]), multioutput="raw_values")
    assert_allclose(results.score(X[30:], Y[30:]), expected)
    assert_allclose(results.score(frame[30:]), expected)
    assert_allclose(results.score(frame[30:], frame[30:][list("zyxwv")]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, Y: lassogrid.path(X, Y, keep="min"), "keep='min' needs held-out errors"),
        (lambda X, Y: lassogrid.cv(X, Y, keep="best"), "keep must be 'min' or"),
        (lambda X, Y: kept(X, Y).predict(X, "1se"), "only the model at 'min' was kept"),
        (lambda X, Y: lassogrid.path(X, Y, [1, 2]).coefficients(), "2 models; choose one with at="),
        (lambda X, Y: lassogrid.stability(X, Y[:, :2]).intercepts(), "Stability holds no models"),
        (lambda X, Y: kept(X, Y)[:0].predict(X), "no results"),
        (lambda X, Y: kept(X, Y).score(X, Y[:, :2]), r"y must have shape \(50, 5\)"),
        (lambda X, Y: kept(X, Y).score(X), "score needs y"),
        (lambda X, Y: kept(X, Y).score(X, np.where(Y == 2.5, np.nan, Y)), "row 0, column 3"),
        (lambda X, Y: kept(X, np.where(Y == 2.5, np.nan, Y)), "row 0, column 3"),
    ],
)
def test_refusals(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(*data)


def test_only_cv_gives_its_choices(data):
    with pytest.raises(AttributeError, match="lambda_min needs held-out errors"):
        at_one_lambda(*data).lambda_min  # noqa: B018


@pytest.mark.parametrize(
    ("solve", "options", "count"),
    [
        (lassogrid.path, {"lambdas": 0.01}, 1),
        (lassogrid.path, {"lambdas": [0.01, 0.02]}, 1),
        (lassogrid.cv, {"lambdas": [0.01, 0.02]}, 2),
        (lassogrid.cv, {"lambdas": [0.01, 0.02], "keep": "min"}, 2),
    ],
)
def test_a_warning_speaks_for_the_whole_call(data, solve, options, count):
    with pytest.warns(lassogrid.ConvergenceWarning) as caught:
        solve(*data, solver="fista", max_iter=1, **options)
    found = [str(each.message) for each in caught if each.category is lassogrid.ConvergenceWarning]
    assert len(found) == count
    assert found[0].startswith("target 0 and 3 more: ")


@pytest.mark.parametrize("keep", [None, "min"])
def test_so_does_one_about_the_grid(data, keep):
    with pytest.warns(lassogrid.GridWarning, match="and 3 more: .* try min_ratio=") as caught:
        lassogrid.cv(*data, min_ratio=0.8, n_lambdas=5, keep=keep, quiet=True)
    assert len(caught) == 1


def test_a_signal_may_be_an_atom_of_the_dictionary():
    atoms = np.random.default_rng(0).standard_normal((16, 40))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        codes = lassogrid.path(atoms, atoms, 1e-3, intercept=False).coefficients()
    assert_allclose(codes, np.eye(40), atol=0.01)


ROUTES = {
    "path": lambda X, Y: lassogrid.path(X, Y, 0.1).intercepts(),
    "cv": lambda X, Y: lassogrid.cv(X, Y, [1, 2], folds=2, l1_ratio=0, keep="min").table(),
    "Ridge": lambda X, Y: lassogrid.Ridge().fit(X, Y),
    "RidgeCV": lambda X, Y: lassogrid.RidgeCV(alpha_per_target=True).fit(X, Y),
    "Lasso": lambda X, Y: lassogrid.Lasso(0.1).fit(X, Y),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_python_does_nothing_for_each_target_and_copies_no_y(route):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((400, 2)), rng.standard_normal((400, 1000), np.float32)
    route(X, Y[:, :20])
    calls = []

    def count(frame, event, _):
        if frame.f_code.co_name not in ("_until_interrupted", "update"):  # the progress callback
            calls.append(None)

    tracemalloc.start()
    sys.setprofile(count)
    try:
        route(X, Y[:, :20])
        few = len(calls)
        route(X, Y)
    finally:
        sys.setprofile(None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert len(calls) - 2 * few < 200
    assert peak < Y.nbytes / 5


def test_results_do_not_depend_on_the_callers_y(data):
    X, Y = data[0], data[1].copy()
    results = whole(X, Y)
    Y[:] = 0
    assert_array_equal(results[1].held_out.observed, data[1][:, 1])
    Y = data[1].copy()
    results, gone = kept(X, Y), weakref.ref(Y)
    del Y
    assert gone() is None
    assert results[0].mean > 0
