"""The other families through Python: labels, columns, predictions, scores and files."""

import csv
import pickle
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from sklearn import metrics

import lassogrid
from race import workloads

GRID = [0.1, 0.03, 0.005]
FEATURES = ["a", "b", "c", "d"]
KINDS = [
    "-1",
    "fir",
    "oak, red",
]  # the first gains an apostrophe in a CSV file, and the last quotes
MODELS = {
    "gaussian": ("amount", {"offset": "shift"}),
    "binomial": ("status", {"positive_class": "case", "offset": "shift"}),
    "poisson": ("claims", {"offset": "shift"}),
    "multinomial": ("kind", {}),
    "cox": ("time", {"event": "died", "start": "entry", "strata": "site", "ties": "breslow"}),
}


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(0), 150
    X, shift = rng.standard_normal((rows, 4)) * [1, 2, 1, 3] + 1, rng.normal(0, 0.5, rows)
    eta = X[:, 0] - 0.5 * X[:, 1]
    time = np.ceil(10 * rng.exponential(np.exp(-eta / 2)))
    return pd.DataFrame(X, columns=FEATURES).assign(
        shift=shift,
        amount=eta + shift + rng.standard_normal(rows),
        status=np.where(rng.random(rows) < expit(eta + shift), "case", "control"),
        claims=rng.poisson(np.exp(eta / 2 + shift)),
        kind=np.take(KINDS, (X[:, :3] + rng.gumbel(size=(rows, 3))).argmax(axis=1)),
        time=time,
        died=rng.random(rows) < 0.7,
        entry=np.floor(time * rng.random(rows) / 2),
        site=rng.choice(["north", "south"], rows),
    )


def columns_of(family):
    target, options = MODELS[family]
    return [*FEATURES, target, *(options[k] for k in options.keys() - {"positive_class", "ties"})]


def by_name(table, family, call=lassogrid.path, **more):
    target, options = MODELS[family]
    return call(table[columns_of(family)], target, GRID, family=family, **options | more)


def as_arrays(table, family):
    """The arguments by row."""
    options = MODELS[family][1]
    return {k: table[name].to_numpy() for k, name in options.items() if name in table}


def dense(fit):
    """Outputs × λ × features."""
    return np.array([c.toarray() for c in (fit.coef if isinstance(fit.coef, list) else [fit.coef])])


def link(fit, table):
    """Rows × λ × outputs, with no offset."""
    products = np.einsum("ij,klj->ilk", table[FEATURES].to_numpy(), dense(fit))
    return products + fit.intercept.reshape(len(GRID), -1)


@pytest.mark.parametrize("family", MODELS)
@pytest.mark.parametrize("form", [np.asarray, csr_array, pl.DataFrame])
def test_columns_by_name_are_the_arrays(table, family, form):
    named, (target, options) = by_name(table, family, tol=1e-12), MODELS[family]
    if form is pl.DataFrame:
        data, given = (pl.from_pandas(table[columns_of(family)]), target), options
    else:
        data = form(table[FEATURES].to_numpy()), table[target].tolist()
        given = options | as_arrays(table, family)
    fit = lassogrid.path(*data, GRID, family=family, tol=1e-12, **given)
    assert (named.family, named.feature_names) == (family, tuple(FEATURES))
    assert dense(named)[:, -1].any()
    assert_allclose(dense(fit), dense(named), atol=1e-5)
    assert_array_equal(fit.classes, named.classes)


def test_binomial_answer_meets_the_conditions_of_optimality(table):
    fit, X = by_name(table, "binomial", tol=1e-12), table[FEATURES].to_numpy()
    assert fit.classes.tolist() == ["control", "case"]
    residual = (table.status == "case").to_numpy()[:, None] - fit.predict(table)
    pull, w = residual.T @ X / len(X) / X.std(axis=0) / fit.lambdas[:, None], dense(fit)[0]
    assert_allclose(residual.mean(axis=0), 0, atol=1e-6)
    assert_allclose(pull[w != 0], np.sign(w[w != 0]), atol=1e-3)
    assert (abs(pull[w == 0]) <= 1).all()
    assert "binomial, 'case' against 'control'" in repr(fit)


@pytest.mark.parametrize(
    ("spell", "classes"),
    [
        (lambda y: y, [False, True]),
        (lambda y: pd.array(y, "boolean"), [False, True]),
        (lambda y: np.where(y, 1, -1), [-1, 1]),
        (lambda y: np.where(y, 7.5, 2), [2, 7.5]),
        (lambda y: np.where(y, "10", "9"), ["9", "10"]),
        (lambda y: np.where(y, b"yes", b"no"), ["no", "yes"]),
        (lambda y: pl.Series(np.where(y, "yes", "no")), ["no", "yes"]),
        (lambda y: pd.Categorical(np.where(y, "hi", "lo"), ["lo", "mid", "hi"]), ["lo", "hi"]),
        (lambda y: pd.Series(np.where(y, 1, 2), dtype=pd.CategoricalDtype([2, 1])), [2, 1]),
    ],
)
def test_any_two_labels(table, spell, classes, tmp_path):
    X, y = table[FEATURES].to_numpy(), (table.status == "case").to_numpy()
    plain = lassogrid.path(X, y * 1.0, GRID, family="binomial")
    fit = lassogrid.path(X, spell(y), GRID, family="binomial")
    fit.save(tmp_path / "r")
    for each in fit, lassogrid.load(tmp_path / "r"):
        assert each.classes.tolist() == classes
        assert each.classes.dtype.kind == np.array(classes).dtype.kind
        assert_allclose(dense(each), dense(plain))
        assert_allclose(each.score(X, spell(y)), plain.r2, atol=1e-9)
        likelier = np.take(classes, plain.predict(X, 0.03) > 0.5)
        assert_array_equal(each.predict(X, 0.03, output="class"), likelier)
    other = lassogrid.path(X, spell(y), GRID, family="binomial", positive_class=classes[0])
    assert_allclose(other.predict(X), 1 - plain.predict(X), atol=1e-3)


def test_proportions_with_weights_are_their_trials(tmp_path):
    x, successes, trials = np.array([[0.0], [1]]), np.array([1, 6]), np.array([4, 8])
    fit = lassogrid.path(x, successes / trials, 0, family="binomial", weights=trials, tol=1e-12)
    assert_allclose(list(fit.show().values()), [-np.log(3), 2 * np.log(3)], 1e-5)
    x, y = np.arange(12.0)[:, None], np.arange(12) * 7 % 12 / 24 + np.arange(12) / 24
    lassogrid.cv(x, y, GRID, family="binomial", folds=3).save(tmp_path / "r")
    assert_allclose(lassogrid.load(tmp_path / "r").held_out.observed, y)


def test_fractions_are_classes_if_the_target_is_categorical(table):
    data = table[FEATURES].assign(y=table.claims.clip(0, 2) / 2)
    fit = lassogrid.path(data, "y", GRID, family="multinomial", categorical="y")
    assert fit.classes.tolist() == [0, 0.5, 1]
    assert_allclose(fit.score(data, "y"), fit.r2, atol=1e-9)


def test_missing_labels_are_named_or_dropped_with_their_class(table):
    table.loc[3, "kind"], table.loc[5, ["kind", "a"]] = None, ["lone", np.nan]
    with pytest.raises(ValueError, match=r"row 3, column 'kind'.*missing=\"drop\""):
        by_name(table, "multinomial")
    with pytest.warns(lassogrid.DataWarning, match="dropped 2 of 150"):
        fit = by_name(table, "multinomial", missing="drop")
    assert fit.classes.tolist() == KINDS
    assert_allclose(dense(fit), dense(by_name(table.drop([3, 5]), "multinomial")))


@pytest.mark.parametrize(
    ("family", "mean"),
    [
        ("gaussian", lambda eta: eta),
        ("binomial", expit),
        ("poisson", np.exp),
        ("multinomial", lambda eta: softmax(eta, axis=-1)),
        ("cox", np.exp),
    ],
)
def test_predictions_and_r2(table, family, mean):
    fit, has_offset = by_name(table, family), "offset" in MODELS[family][1]
    eta = np.squeeze(link(fit, table) + has_offset * table["shift"].to_numpy()[:, None, None])
    assert_allclose(fit.predict(table, output="link"), eta, atol=1e-12)
    assert_allclose(fit.predict(table), mean(eta), atol=1e-12)
    assert_allclose(fit.predict(table, 0.03), mean(eta)[:, 1], atol=1e-12)
    assert_allclose(fit.score(table, MODELS[family][0]), fit.r2, atol=1e-9)
    X, y = table[FEATURES].to_numpy(), table[MODELS[family][0]]
    assert fit.score(X, y, 0.03, **as_arrays(table, family)) == pytest.approx(fit.r2[1])


def test_scores_are_scikit_learns(table):
    train, test = table[:100], table[100:]
    fit, y = by_name(train, "binomial"), test.status == "case"
    p, weights = fit.predict(test, 0.03), np.arange(50)
    expected = {
        "deviance": 2 * metrics.log_loss(y, p, sample_weight=weights),
        "auc": metrics.roc_auc_score(y, p, sample_weight=weights),
        "error": metrics.zero_one_loss(y, p > 0.5, sample_weight=weights),
    }
    for measure in expected:
        found = fit.score(test, "status", 0.03, measure=measure, weights=weights)
        assert found == pytest.approx(expected[measure])
    kinds = by_name(train, "multinomial")
    d2 = metrics.d2_log_loss_score(test.kind, kinds.predict(test, 0.03))
    assert kinds.score(test, "kind", 0.03) == pytest.approx(d2)


def test_an_exposure(table):
    X, exposure = table[FEATURES], table["shift"]
    fit, doubled = (
        lassogrid.path(X, table.claims, GRID, family="poisson", offset=exposure + more, tol=1e-12)
        for more in (0, np.log(2))
    )
    assert_allclose(doubled.intercept, fit.intercept - np.log(2), atol=1e-6)
    with pytest.raises(ValueError, match="fitted with offset=, so these rows need it too"):
        fit.predict(X)
    with pytest.raises(ValueError, match="or a data frame that has 'shift'"):
        by_name(table, "poisson").predict(X)
    assert_allclose(fit.predict(X, offset=np.log(3)), 3 * fit.predict(X, offset=0))
    with pytest.raises(ValueError, match="fitted without an offset"):
        by_name(table, "multinomial").predict(X, offset=exposure)


def test_multinomial_layout(table):
    fit = by_name(table, "multinomial")
    assert [(type(c), c.shape) for c in fit.coef] == [(csr_array, (3, 4))] * 3
    assert_allclose(fit.intercept.sum(axis=1), np.zeros(3), atol=1e-12)
    assert_array_equal(fit.nonzeros, dense(fit).any(axis=0).sum(axis=1))
    assert fit.show(0.03)["fir"]["b"] == fit.coef[1][1, 1] > 0
    likeliest = np.take(KINDS, link(fit, table).argmax(axis=2))
    assert_array_equal(fit.predict(table, output="class"), likeliest)
    names = {text.get_text() for text in fit.plot(Figure().subplots()).texts}
    assert {"-1: a", "fir: b"} <= names


def test_multinomial_offsets_are_matched_to_classes(table):
    offsets = np.outer(table["shift"], [1, 0, -2])
    named, X = pd.DataFrame(offsets, columns=KINDS)[KINDS[::-1]], table[FEATURES]
    fit = lassogrid.path(X, table.kind, GRID, family="multinomial", offset=offsets)
    expected = softmax(link(fit, table) + offsets[:, None], axis=2)
    assert_allclose(fit.predict(X, offset=named), expected)
    again = lassogrid.path(
        X.join(named), table.kind, GRID, family="multinomial", offset=KINDS[::-1]
    )
    assert_allclose(again.predict(named.join(X)), expected)


def test_cox_closed_form():
    time, event, x = [9, 1, 1, 6, 6, 8], [1, 1, 0, 1, 1, 0], [[0], [1], [1], [1], [0], [0]]
    fit = lassogrid.path(x, time, 0, family="cox", event=event, ties="breslow", tol=1e-14)
    risk = (3 + 33**0.5) / 2
    assert fit.show() == {"x1": pytest.approx(np.log(risk))}
    hazard = np.cumsum([0, 1 / (3 * risk + 3), 2 / (risk + 3), 1])
    assert_allclose(fit.baseline_hazard([0.5, 1, 7, 9]), hazard, 1e-6)
    assert_allclose(
        fit.survival([[0], [1]], [9, 1]), np.exp(-np.outer([1, risk], hazard[[3, 1]])), 1e-5
    )


@pytest.mark.parametrize("seed", [2, 139, 141])
def test_cox_recovers_where_a_rare_level_overshoots(seed):
    rng, rows, levels = np.random.default_rng(seed), 800, 33
    X = np.hstack([np.eye(levels)[(levels * rng.random(rows) ** 3).astype(int)] for _ in range(3)])
    eta = X @ (rng.standard_normal(3 * levels) * (rng.random(3 * levels) < 0.1))
    time = rng.exponential(np.exp(-np.clip(2 * (eta - eta.mean()) / eta.std(), -5, 5)))
    model = {"family": "cox", "event": rng.random(rows) < 0.3, "standardize": bool(seed % 2)}
    fine = lassogrid.path(csr_array(X), time, n_lambdas=201, min_ratio=1e-2, **model)
    coarse = lassogrid.path(csr_array(X), time, fine.lambdas[-1] * np.array([1, 0.5]), **model)
    assert coarse.converged.all()
    assert_allclose(coarse.objective[0], fine.objective[-1], rtol=2e-6)


def test_survival_by_stratum_and_after_pickling(table):
    fit, times = by_name(table, "cox"), [2, 10]
    risks = fit.predict(table, 0.03)

    def hazard(site, until):
        own = table.site == site
        events = table.time[own & table.died & (table.time <= until)]
        return sum(1 / risks[own & (table.entry < t) & (table.time >= t)].sum() for t in events)

    baselines = {site: [hazard(site, t) for t in times] for site in ("north", "south")}
    expected = np.exp(-np.array([baselines[site] for site in table.site]) * risks[:, None])
    assert_allclose(fit.baseline_hazard(times, 0.03)["south"], baselines["south"])
    south = (table.site == "south").to_numpy()
    assert_allclose(fit.survival(table[south], times, 0.03), expected[south])
    assert_allclose(fit.survival(table, times, 0.03, strata="site"), expected)
    with pytest.raises(ValueError, match="row 0 has 'east', but the model has 'north', 'south'"):
        fit.survival(table.assign(site="east"), times, 0.03)

    copy = pickle.loads(pickle.dumps(fit))
    with pytest.raises(ValueError, match="give them as training="):
        copy.survival(table, times, 0.03)
    for training in table, (table[FEATURES], table.time, as_arrays(table, "cox")):
        assert_allclose(copy.survival(table, times, 0.03, training=training), expected)
    with pytest.raises(ValueError, match="training is other data"):
        copy.survival(table, times, 0.03, training=table.assign(a=-table.a))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shift", [-5000, 5000])
def test_a_feature_far_from_0_loses_only_the_risks(shift):
    x = np.arange(24.0)[:, None] % 2
    given = np.arange(1, 25) + 14 * (1 - x[:, 0]), 0.01
    options = {"family": "cox", "event": 1, "folds": 2, "tol": 1e-10}
    near = lassogrid.cv(x, *given, **options)
    with pytest.warns(RuntimeWarning, match="held-out relative risk underflows or overflows"):
        far = lassogrid.cv(x + shift, *given, **options)
    assert_allclose(far.mean, near.mean, 1e-6)
    expected = np.exp(-np.outer(near.predict(x), near.baseline_hazard([5, 20])))
    assert_allclose(far.survival(x + shift, [5, 20]), expected, 1e-6)
    with pytest.raises(ValueError, match=r"every relative risk .* link output"):
        far.predict(x + shift)
    with pytest.warns(RuntimeWarning, match=r"a relative risk .* link output"):
        assert near.predict([[0], [shift]])[0] == 1
    assert abs(near.predict([[shift]], output="link")) > 800


def test_likely_mistakes_are_noted(table):
    exposure = np.linspace(1, 25, 150)
    with pytest.warns(lassogrid.DataWarning, match="is negative in 3 rows, down to -3"):
        lassogrid.path(table[FEATURES], np.arange(-3, 147), 0.1, family="cox", event=1)
    with pytest.warns(lassogrid.DataWarning, match="from 1 to 25, which looks like an exposure"):
        lassogrid.path(table[FEATURES], table.claims, 1000, family="poisson", offset=exposure)


def test_separation_is_named():
    x, y = np.arange(8.0)[:, None], ["low"] * 4 + ["high"] * 4
    with pytest.warns(
        lassogrid.ConvergenceWarning, match="separation leaves 1 λ with no"
    ) as caught:
        fit = lassogrid.path(x, y, [0.1, 0], family="binomial")
    assert len(caught) == 1
    assert fit.converged.tolist() == [True, False]


@pytest.mark.parametrize("family", list(MODELS)[1:])
def test_criteria(table, family):
    fit, target = by_name(table, family), MODELS[family][0]
    deviance = len(table) * fit.score(table, target, measure="deviance")
    assert_allclose(
        np.diff(fit.aic - deviance) / 2, np.diff((dense(fit) != 0).sum((0, 2))), 0, 4.01
    )
    assert fit.index("bic") == fit.bic.argmin()


def test_criteria_need_no_more_rows_than_features():
    X = np.random.default_rng(0).standard_normal((30, 40000))
    fit = lassogrid.path(X, X[:, 0] > 0, [1, 0.3], family="binomial")
    deviance = 30 * fit.score(X, X[:, 0] > 0, measure="deviance")
    assert_allclose(np.diff(fit.aic), np.diff(deviance + 2 * fit.nonzeros))


@pytest.mark.parametrize(
    ("family", "measure"),
    [
        ("gaussian", "mae"),
        ("binomial", "auc"),
        ("poisson", "deviance"),
        ("multinomial", "error"),
        ("cox", "concordance"),
    ],
)
def test_cv_is_a_fit_on_each_fold(table, family, measure):
    folds, target, tight = np.arange(150) % 3, MODELS[family][0], {"tol": 1e-12}
    found = by_name(table, family, lassogrid.cv, folds=folds, measure=measure, **tight)
    for fold in range(3):
        train, test = table[folds != fold], table[folds == fold]
        fit = by_name(train, family, **tight)
        scores = fit.score(test, target, measure=measure)
        assert_allclose(found.by_fold[fold], scores, 1e-5)
        expected = fit.predict(test, found.lambda_min)
        assert_allclose(found.predicted_min[folds == fold], expected, 1e-4, 1e-6)
    for validation in test, (test[FEATURES], test[target], as_arrays(test, family)):
        chosen = by_name(train, family, validation=validation, measure=measure, **tight)
        assert_allclose(chosen.mean, scores, 1e-5)
    assert found.measure == measure
    assert found.plot(Figure().subplots()).get_ylabel().removeprefix("Held-out ") in repr(found)


@pytest.mark.parametrize("family", MODELS)
def test_stability_finds_the_true_feature(table, family):
    found = by_name(table, family, lassogrid.stability, resamples=10, false_selections=20)
    assert "b" in found.selected_names
    assert found.family == family


@pytest.mark.parametrize("family", MODELS)
def test_folders_and_pickles(table, family, program):
    fit, (target, options) = by_name(table, family, lassogrid.cv, folds=3), MODELS[family]
    table[columns_of(family)].to_csv("t.csv", index=False)
    fit.save("ours")
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    flags += " --categorical kind" * (family == "multinomial")
    grid = ",".join(map(str, GRID))
    program(
        f"cv t.csv --target {target} --family {family} {flags} --lambdas {grid} --folds 3 --out its"
    )
    for copy in lassogrid.load("ours"), lassogrid.load("its"), pickle.loads(pickle.dumps(fit)):
        assert repr(copy) == repr(fit)
        assert_array_equal(copy.classes, fit.classes)
        assert_allclose(copy.predict(table), fit.predict(table), 1e-6)
        assert_allclose(copy.score(table, target), fit.score(table, target), 1e-6)
        assert_allclose(copy.predicted_1se, fit.predicted_1se, 1e-6)
        assert_allclose(copy.held_out.observed, fit.held_out.observed)
    printed = StringIO(program("predict ours t.csv").stdout)
    assert_allclose(pd.read_csv(printed, index_col=0).squeeze(), fit.predict(table), 1e-9)


def test_several_binomial_targets(table):
    X, Y = table[FEATURES], pd.DataFrame({"ill": table.status == "case", "dead": table.died})
    for call, grid, at in (lassogrid.path, 0.03, None), (lassogrid.cv, GRID, "1se"):
        fits = call(X, Y, grid, family="binomial")
        alone = np.column_stack([fit.predict(X, at).ravel() for fit in fits])
        assert_allclose(fits.predict(X, at), alone)
        assert_array_equal(fits.predict(X, at, output="class"), alone > 0.5)
        d2 = [metrics.d2_log_loss_score(Y[name], p) for name, p in zip(Y, alone.T, strict=True)]
        assert_allclose(fits.score(X.join(Y), at=at), d2, atol=1e-12)


def test_an_old_pickle_and_folder_are_gaussian():
    old = Path(__file__).parent / "fixtures/44a5642"
    results = pickle.loads((old / "results.pickle").read_bytes())
    results = list(results.values() if isinstance(results, dict) else results)
    for result in [*results, lassogrid.load(old / "folder")]:
        assert (result.family, result.classes) == ("gaussian", None)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ("status", {}, 'give family="binomial"'),
        ("site", {"family": "poisson"}, 'give family="binomial"'),
        (lambda t: t.status, {}, "'status' is text .*family=\"binomial\""),
        (lambda t: t.kind.str.upper() + "!", {}, 'pass family="multinomial"'),
        ("kind", {"family": "binomial"}, r"3 values \('-1', 'fir', 'oak, red'\)"),
        ("amount", {"family": "multinomial"}, "y has fractions"),
        (lambda t: ["ill"] * len(t), {"family": "binomial"}, "only one class, 'ill'"),
        (lambda t: ["Case", *t.status[1:]], {"family": "binomial"}, "only in letter case"),
        (lambda t: [np.nan, *t.died[1:] * 2], {"family": "binomial"}, "nan at row 0"),
        ("status", {"family": "binomial", "positive_class": "ill"}, "only 'case', 'control'"),
        ("claims", {"family": "poisson", "positive_class": 1}, "positive_class is for"),
        ("claims", {"family": "logistic"}, "family must be 'gaussian' or 'binomial'"),
        ("claims", {"ties": "efron"}, 'ties is for family="cox"'),
        ("claims", {"event": "died"}, "event.* (cox|Cox)"),
        ("claims", {"offset": "shft"}, "shift"),
        (lambda t: t[["time", "died"]], {"family": "cox"}, "only the times.* event="),
        ("time", {"family": "cox"}, "needs event=.* pass event=1"),
        ("time", {"family": "cox", "event": 1, "strata": range(150)}, "no risk set has two"),
        ("claims", {"family": "binomial"}, "successes / trials as y, and the trials as weights"),
        (lambda t: np.c_[t.claims, -t.claims], {"family": "poisson"}, "column 1 of y"),
        ("claims", {"measure": "mae"}, "measure needs held-out rows"),
        (lambda t: t.claims - 1, {"family": "poisson"}, r"row \d+"),
        ("kind", {"family": "multinomial", "offset": "shift"}, "each of the 3 classes"),
        ("time", {"family": "cox", "event": "site"}, "column 'site'"),
        (
            "time",
            {"family": "cox", "event": 1, "start": "claims"},
            r"start.*row \d+|row \d+.*start",
        ),
        ("status", {"family": "binomial", "keep": "aic"}, "binomial"),
        ("status", {"family": "binomial", "radii": [1]}, "radii"),
    ],
)
def test_bad_input_is_named(table, y, options, message):
    named = [name for name in [y, *options.values()] if isinstance(name, str) and name in table]
    X = table[[*FEATURES, *named, *["shift"] * ("shft" in options.values())]]
    with pytest.raises(ValueError, match=message):
        lassogrid.path(X, y if isinstance(y, str) else y(table), **options)


def test_errors_name_the_users_label(table):
    fit = by_name(table, "multinomial")
    table.loc[7, "kind"] = "yew"
    with pytest.raises(ValueError, match="class 'yew'"):
        by_name(table, "multinomial", lassogrid.cv)
    with pytest.raises(ValueError, match="'yew' at row 7, but the model's classes are '-1', 'fir'"):
        fit.score(table, "kind")
    with pytest.raises(ValueError, match="only one class, 'case'"):
        by_name(table, "binomial", weights=table.status == "case")
    with pytest.warns(lassogrid.DataWarning, match='family="binomial"'):
        lassogrid.path(table[FEATURES], table.died)
    with pytest.raises(ValueError, match='needs classes, and the family is "cox"'):
        by_name(table, "cox").predict(table, output="class")
    with pytest.raises(ValueError, match="'died' equals the target 'event'"):
        lassogrid.path(table[["a", "died"]], table.time, family="cox", event=table.died)


@pytest.mark.parametrize(
    ("data", "model", "family", "penalty"),
    [
        ("saheart", "glmnet 5.0 binomial, lambda 0.02", "binomial", 0.02),
        ("recreation", "glm poisson", "poisson", 0),
        ("car_claims", "glm poisson with offset", "poisson", 0),
        ("veteran", "glmnet 5.0 cox efron, lambda 0.05", "cox", 0.05),
    ],
)
def test_rs_answers(data, model, family, penalty):
    folder = workloads.data_folder()
    if folder is None:
        pytest.skip("set LASSOGRID_DATA to the folder that holds families/")
    with (folder / "families/reference.csv").open() as stream:
        rows = [
            row for row in csv.DictReader(stream) if (row["data"], row["model"]) == (data, model)
        ]
    expected = {row["term"]: float(row["value"]) for row in rows}
    with np.load(folder / f"families/{data}.npz") as arrays:
        given = {name: arrays[name] for name in ("offset", "event", "names") if name in arrays}
        y = arrays["time" if family == "cox" else "y"]
        fit = lassogrid.path(arrays["X"], y, penalty, family=family, tol=1e-13, **given)
    assert_allclose(dense(fit)[0, 0], [expected[name] for name in fit.feature_names], 1e-6, 1e-6)
    assert fit.intercept[0] == pytest.approx(expected.get("(Intercept)", 0), abs=1e-6)
