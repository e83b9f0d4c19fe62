"""Feature groups and joint targets through Python: labels, names, predictions and files."""

import pickle
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, hstack
from scipy.special import expit
from sklearn import metrics

import lassogrid

GRID = [0.4, 0.1, 0.01]
NUMBERS = list("abcdef")
FEATURES = [*NUMBERS, "site=east", "site=north", "site=west"]
LABELS = ["up", "idle", "up", "down", "idle", "down", "site", "site", "site"]
BY_NAME = dict(zip([*NUMBERS, "site"], LABELS, strict=False))
NAMES = ["up", "idle", "down", "site"]
TARGETS = {"gaussian": ["size", "mass"], "binomial": ["ill", "old"], "poisson": ["few", "many"]}
MEANS = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}
TIGHT = {"tol": 1e-10}


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(0), 150
    X = pd.DataFrame(rng.standard_normal((rows, 6)) * [1, 2, 1, 3, 1, 1] + 1, columns=NUMBERS)
    site, shift = rng.choice(["east", "north", "west"], rows), rng.normal(0, 0.3, rows)
    one, two = X.a + X.c - 0.2 * X.d - 2 + (site == "west"), X.a - 0.3 * X.d
    return X.assign(
        site=site,
        shift=shift,
        size=one + rng.standard_normal(rows),
        mass=two + rng.standard_normal(rows),
        ill=np.where(rng.random(rows) < expit(2 * one), "yes", "no"),
        old=np.where(rng.random(rows) < expit(two), "yes", "no"),
        few=rng.poisson(np.exp(one / 2)),
        many=rng.poisson(np.exp(two / 2 + 1)),
        kind=np.take(
            ["u", "v", "w"], (np.c_[one, two, -one] + rng.gumbel(size=(rows, 3))).argmax(1)
        ),
        time=rng.exponential(np.exp(-one)),
    )


def features(table):
    return table[[*NUMBERS, "site"]]


def matrix(table):
    return pd.get_dummies(features(table)).to_numpy(float)


def dense(fit):
    """λ × outputs × features."""
    return np.stack(
        [c.toarray() for c in (fit.coef if isinstance(fit.coef, list) else [fit.coef])], 1
    )


def by_group(values):
    """λ × groups: the norms of λ × outputs × features."""
    return np.transpose(
        [np.linalg.norm(values[..., np.equal(LABELS, name)], axis=(1, 2)) for name in NAMES]
    )


def joint(table, family, call=lassogrid.path, **more):
    data = table[[*NUMBERS, "site", "shift", *TARGETS[family]]]
    options = {"family": family, "joint": True, "feature_groups": BY_NAME, "offset": "shift"}
    return call(data, None, GRID, target=TARGETS[family], **options | more)


def drawn(result):
    return {text.get_text() for text in result.plot(Figure().subplots()).texts}


@pytest.mark.parametrize("family", TARGETS)
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_joint_groups_meet_the_conditions_of_optimality(table, family, l1_ratio):
    fit = joint(table, family, l1_ratio=l1_ratio, penalty_factor={"down": 0.5, "site": 2}, **TIGHT)
    X, Y = matrix(table), table[TARGETS[family]]
    Y = (Y == "yes" if family == "binomial" else Y).to_numpy(float)
    eta = np.einsum("ij,lkj->ilk", X, dense(fit)) + fit.intercept
    means = MEANS[family](eta + table["shift"].to_numpy()[:, None, None])
    assert_allclose(fit.predict(table), means, atol=1e-12)
    assert_allclose(fit.predict(table, 0.1), means[:, 1], atol=1e-12)

    w, residual = dense(fit) * X.std(axis=0), Y[:, None] - means
    of = [NAMES.index(label) for label in LABELS]
    penalties = np.outer(GRID, np.sqrt([2, 2, 2, 3]) * [1, 1, 0.5, 2])
    pull = np.einsum("ij,ilk->lkj", X / X.std(axis=0), residual) / len(X)
    pull = pull / penalties[:, None, of] - (1 - l1_ratio) * w
    norms = by_group(w)
    direction = w / np.where(norms > 0, norms, 1)[:, None, of]
    assert_allclose(residual.mean(axis=0), 0, atol=1e-6)
    assert_allclose(pull[w != 0], l1_ratio * direction[w != 0], atol=1e-3)
    assert (by_group(pull)[norms == 0] <= l1_ratio).all()
    assert 0 < np.count_nonzero(norms) < norms.size

    assert_allclose(fit.group_norms.toarray(), norms)
    assert_array_equal(fit.nonzeros, w.any(axis=1).sum(axis=1))
    for penalty, row in zip(GRID, norms, strict=True):
        assert fit.selected_groups(penalty) == list(np.compress(row, NAMES))


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (LABELS, NAMES),
        (BY_NAME.values(), NAMES),
        (BY_NAME, NAMES),
        (pd.Series(BY_NAME)[::-1], NAMES),
        (pd.Series(LABELS, FEATURES, "category").sort_values(), NAMES),
        (pd.Series(LABELS), NAMES),
        (pd.Series(BY_NAME)[::-1].reset_index(), NAMES),
        (np.array([7, -2, 7, 0, -2, 0, 2**62, 2**62, 2**62]), [7, -2, 0, 2**62]),
        (np.array([0.5, 1, 0.5, 2, 1, 2, 3]), [0.5, 1, 2, 3]),
        ([(1, 2), 0, (1, 2), "0.", 0, "0.", b"s"], [(1, 2), 0, "0.", b"s"]),
    ],
)
def test_any_labels_are_the_sorted_groups(table, given, names):
    order = np.argsort(LABELS, kind="stable")
    X, runs = matrix(table)[:, order], np.repeat(range(4), [2, 2, 3, 2])
    plain = lassogrid.path(csr_array(X), table["size"], GRID, feature_groups=runs, **TIGHT)
    fit = lassogrid.path(features(table), table["size"], GRID, feature_groups=given, **TIGHT)
    assert_allclose(dense(fit)[..., order], dense(plain), atol=1e-5)
    assert fit.group_names == tuple(names)
    assert fit.feature_groups == tuple(names[NAMES.index(label)] for label in LABELS)
    assert fit.selected_groups(0.4) == [names[0], names[2]]
    assert drawn(fit) >= {str(names[0]), str(names[3])}
    assert "9 features in 4 groups" in repr(fit)


@pytest.mark.parametrize(
    "given",
    [
        "columns",
        {"site": "site"},
        [None, np.nan, None, pd.NA, np.nan, None, "site"],
        pd.Series([None] * 6 + ["site"] * 3, dtype="string"),
    ],
)
def test_a_feature_with_no_label_is_alone(table, given):
    X, y = features(table), table["size"]
    fit = lassogrid.path(X, y, GRID, feature_groups=given)
    assert fit.group_names == (*NUMBERS, "site")
    assert fit.feature_groups == (None,) * 6 + ("site",) * 3
    assert_array_equal(dense(fit), dense(lassogrid.path(X, y, GRID, feature_groups=range(7))))


def test_groups_of_one_and_one_joint_target_are_the_lasso(table):
    X, y = table[NUMBERS], table[["size"]]
    (plain,), (fit,) = (
        lassogrid.path(X, y, GRID, **own)
        for own in ({}, {"feature_groups": "columns", "joint": True, "quiet": True})
    )
    assert_array_equal(dense(fit), dense(plain))
    assert_array_equal(fit.aic, plain.aic)
    assert not fit.joint
    assert_allclose(plain.group_norms.toarray(), abs(dense(plain)[:, 0]) * X.std(ddof=0).to_numpy())


@pytest.mark.parametrize("given", [{1.0: 0, "2": np.inf}, pd.Series({2: np.inf, 1: 0})])
def test_factors_by_a_groups_number(table, given):
    X, y, groups = matrix(table)[:, :6], table["size"], [0, 1, 2, 0, 1, 2]
    fit = lassogrid.path(X, y, [10, 0.01], feature_groups=groups, penalty_factor=given)
    assert [fit.selected_groups(at) for at in (10, 0.01)] == [[1], [0, 1]]


def test_an_unpenalised_text_column_is_least_squares(table):
    """Its indicators add up to the intercept."""
    X, y = features(table), table["size"]
    fit = lassogrid.path(X, y, n_lambdas=100, feature_groups=BY_NAME, penalty_factor={"site": 0})
    assert fit.converged.all()
    assert_allclose(fit.predict(X)[:, 0], y.groupby(table.site).transform("mean"), atol=1e-6)


@pytest.mark.parametrize(("family", "target"), [("multinomial", "kind"), ("cox", "time")])
def test_groups_enter_whole_in_the_other_families(table, family, target):
    options = {"family": family, "feature_groups": BY_NAME, "standardize": False}
    given = {"event": 1} if family == "cox" else {}
    fit = lassogrid.path(features(table), table[target], GRID, **options, **given)
    for name in NAMES:
        selected = dense(fit)[..., np.equal(LABELS, name)] != 0
        assert_array_equal(selected.any(axis=2), selected.all(axis=2))
    assert_allclose(fit.group_norms.toarray(), by_group(dense(fit)))
    assert_allclose(fit.score(table, target, **given), fit.r2, atol=1e-9)
    assert 0 < fit.group_norms.nnz < 12


@pytest.mark.parametrize("grid", [0.1, GRID])
@pytest.mark.parametrize("call", [lassogrid.path, lassogrid.cv])
def test_separate_targets_with_groups(table, grid, call):
    X, Y, options = features(table), table[TARGETS["gaussian"]], {"feature_groups": BY_NAME} | TIGHT
    fits = call(X, Y, grid, **options)
    alone = [call(X, Y[name], grid, **options).predict(X, 0.1) for name in Y]
    assert_allclose(fits.predict(X, 0.1).T, alone, atol=1e-5)
    assert fits["mass"].group_names == tuple(NAMES)


def test_joint_layout_and_scores(table):
    train, test = table[:100], table[100:]
    fit, Y = joint(train, "gaussian", offset=None, ignore="shift"), test[["size", "mass"]]
    assert (fit.joint, fit.classes.tolist()) == (True, ["size", "mass"])
    assert fit.show(0.1)["mass"]["a"] == dense(fit)[1, 1, 0] > 0
    assert "2 joint targets" in repr(fit)
    assert drawn(fit) == set(NAMES)
    predicted = fit.predict(test, 0.1)
    r2 = metrics.r2_score(Y, predicted, multioutput="variance_weighted")
    for y in None, Y, Y[["mass", "size"]], Y.to_numpy():
        assert fit.score(test, y, 0.1) == pytest.approx(r2)
    mse = metrics.mean_squared_error(Y, predicted)
    assert fit.score(test, at=0.1, measure="mse") == pytest.approx(2 * mse)
    with pytest.raises(ValueError, match=r"each of the 2 joint targets, not shape \(50,\)"):
        fit.score(test, "size")
    with pytest.raises(ValueError, match="a data frame that has the targets' columns"):
        fit.score(matrix(test))


def test_joint_binomial_targets_keep_their_labels(table):
    fit = joint(table, "binomial", positive_class="no")
    assert (fit.classes.tolist(), fit.positive_class) == (["ill", "old"], "no")
    labels = fit.predict(table, 0.01, output="class")
    assert_array_equal(labels, np.where(fit.predict(table, 0.01) > 0.5, "no", "yes"))
    wrong = (labels != table[["ill", "old"]].to_numpy()).mean()
    assert fit.score(table, at=0.01, measure="error") == pytest.approx(wrong)
    assert wrong < 0.3


def test_the_list_of_outputs_is_a_list(table):
    fit = joint(table, "gaussian")
    before, copy = fit.predict(table), pickle.loads(pickle.dumps(fit))
    assert isinstance(fit.coef, list)
    assert [(type(c), c.shape) for c in fit.coef[::-1]] == [(csr_array, (3, 9))] * 2
    assert_array_equal(hstack(copy.coef).toarray(), dense(fit).reshape(3, -1))
    assert_array_equal(fit.predict(table), before)
    fit.coef[1].data *= 0
    for each in fit, pickle.loads(pickle.dumps(fit)):
        assert_allclose(each.predict(table, offset=0)[..., 1] - each.intercept[:, 1], 0, atol=1e-12)


@pytest.mark.parametrize("family", TARGETS)
def test_joint_cv_is_a_fit_on_each_fold(table, family):
    folds = np.arange(150) % 3
    found = joint(table, family, lassogrid.cv, folds=folds, **TIGHT)
    for fold in range(3):
        train, test = table[folds != fold], table[folds == fold]
        fit = joint(train, family, **TIGHT)
        scores = fit.score(test, measure="deviance")
        assert_allclose(found.by_fold[fold], scores, 1e-5)
        expected = fit.predict(test, found.lambda_min)
        assert_allclose(found.predicted_min[folds == fold], expected, 1e-4, 1e-5)
    pair = features(test), test[TARGETS[family][::-1]], {"offset": test["shift"]}
    for validation in test, pair:
        assert_allclose(joint(train, family, validation=validation, **TIGHT).mean, scores, 1e-5)
    assert "joint targets, summed mean" in repr(found)
    legend = found.plot(Figure().subplots()).get_legend().get_texts()
    assert legend[-1].get_text().endswith(f" {len(found.selected_groups('1se'))} groups")


def test_stability_names_groups(table, tmp_path):
    found = joint(table, "gaussian", lassogrid.stability, resamples=10, false_selections=6)
    found.save(tmp_path / "r")
    for each in found, lassogrid.load(tmp_path / "r"):
        assert (each.selected_groups, each.selected_names) == (["up", "down"], list("acdf"))
        assert {"up", "down"} <= drawn(each) <= set(NAMES)
        assert each.classes.tolist() == ["size", "mass"]


@pytest.mark.parametrize("family", [*TARGETS, "multinomial"])
def test_folders_and_pickles(table, family, program):
    targets = TARGETS.get(family, ["kind"])
    table = table[[*NUMBERS, "site", *targets]]
    options = {"family": family, "joint": True, "feature_groups": "columns", "folds": 3}
    fit = lassogrid.cv(table, None, GRID, target=targets, penalty_factor={"site": 0.5}, **options)
    fit = fit[0] if family == "multinomial" else fit
    fit.save("ours")
    table.to_csv("t.csv", index=False)
    program(
        f"cv t.csv --target {','.join(targets)} --family {family} --joint --feature-groups columns "
        "--penalty-factor site=0.5 --lambdas 0.4,0.1,0.01 --folds 3 --out its"
    )
    lassogrid.load("its").save("again")
    for copy in *map(lassogrid.load, ["ours", "its", "again"]), pickle.loads(pickle.dumps(fit)):
        assert repr(copy) == repr(fit)
        assert (copy.joint, copy.feature_groups) == (True, fit.feature_groups)
        assert_array_equal(copy.classes, fit.classes)
        assert_allclose(copy.group_norms.toarray(), fit.group_norms.toarray(), 1e-6)
        assert_allclose(copy.predict(table), fit.predict(table), 1e-6)
        assert_allclose(copy.predicted_1se, fit.predicted_1se, 1e-6)
        assert_allclose(copy.held_out.observed, fit.held_out.observed)
        with pytest.raises(ValueError, match="AIC and BIC"):
            copy.index("aic")
    printed = StringIO(program("predict ours t.csv").stdout)
    assert_allclose(pd.read_csv(printed, index_col=0), fit.predict(table), 1e-9)


def test_a_folder_keeps_labels_as_text_and_targets_of_one_name(table, tmp_path):
    X, Y = matrix(table)[:, :4], table[["size", "mass"]].set_axis(["y", "y"], axis=1)
    fit = lassogrid.cv(X, Y, GRID, joint=True, feature_groups=[1, "=1+1", 1, None], folds=3)
    fit.save(tmp_path / "r")
    copy = lassogrid.load(tmp_path / "r")
    assert copy.group_names == ("1", "=1+1", "x4")
    assert_array_equal(copy.predicted_min, fit.predicted_min)


def test_results_that_differ_are_not_saved_together(table, tmp_path):
    X, y = features(table), table["size"]
    fits = [lassogrid.path(X, y, GRID, feature_groups=given) for given in (BY_NAME, "columns")]
    with pytest.raises(ValueError, match=r"target 1: .* feature_groups"):
        lassogrid.Results(fits).save(tmp_path / "r")
    with pytest.raises(ValueError, match="one result of joint targets"):
        lassogrid.Results([joint(table, "gaussian")] * 2).save(tmp_path / "r")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"feature_groups": [0, 1]},
            "each of the 9 features, or for each of their 7 columns, not 2",
        ),
        ({"feature_groups": "site"}, "or \"columns\", not 'site'"),
        ({"feature_groups": 3}, "must be labels"),
        ({"feature_groups": {"sit": 1}}, "no feature named 'sit'; did you mean 'site'"),
        ({"feature_groups": {"a": ["a", "b"]}}, "not each group's features"),
        ({"feature_groups": {"up": ["a", "c"]}}, "not each group's features"),
        ({"feature_groups": [[0, 1], [2, 3]]}, "not each group's features"),
        ({"feature_groups": {"a": 1, "b": "1"}}, "both 1 and '1'"),
        ({"feature_groups": {"b": "a"}, "penalty_factor": {"a": 2}}, "both a group and a feature"),
        ({"feature_groups": pd.DataFrame([LABELS])}, "must have two columns"),
        ({"feature_groups": pd.DataFrame([["a", 1], ["a", 2]])}, "names 'a' twice"),
        ({"penalty_factor": {"dwn": 1}}, "no feature or group named 'dwn'; did you mean 'down'"),
        ({"penalty_factor": {"c": 2}}, "'a' and 'c' are in one group"),
        ({"lower": 0}, "bounds .* feature_groups"),
        ({"radii": [1]}, "radii .* feature_groups"),
        ({"solver": "fista"}, "fista .* feature_groups"),
        ({"keep": "bic"}, "keep.* feature_groups"),
        ({"joint": "yes"}, "joint must be True or False"),
        ({"joint": True, "family": "cox", "event": 1}, "joint .* cox"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        lassogrid.path(features(table), table.time, **{"feature_groups": BY_NAME} | options)


def test_joint_targets_share_one_offset(table):
    with pytest.raises(ValueError, match=r"offset must have one column, not shape \(150, 2\)"):
        joint(table, "poisson", offset=np.zeros((150, 2)))


def test_an_ignored_column_is_skipped(table):
    fit = lassogrid.path(features(table), table.time, GRID, feature_groups=BY_NAME, ignore="c")
    assert fit.feature_groups == (*LABELS[:2], *LABELS[3:])


@pytest.mark.parametrize(
    ("given", "note"),
    [("columns", "no two features"), ({"b": "a", "c": "a"}, "does not put the feature 'a' in it")],
)
def test_doubtful_groups_get_a_note(table, given, note):
    with pytest.warns(lassogrid.DataWarning, match=note):
        lassogrid.path(table[NUMBERS], table.time, GRID, feature_groups=given)


def test_groups_of_rows_are_not_for_features(table):
    with pytest.raises(ValueError, match="use feature_groups="):
        lassogrid.cv(features(table), table.time, groups=LABELS)


def test_warnings_name_what_took_the_penalty_away():
    x, options = np.arange(1.0, 6), {"feature_groups": [0, 0], "relax": True}
    with pytest.warns(lassogrid.ConvergenceWarning, match="nearly dependent.* leave out relax"):
        lassogrid.path(
            np.c_[x, x + 1e-8 * np.array([0, 1, 0, -1, 0])],
            [0, 5, 1, 2, 7],
            0.1,
            family="poisson",
            **options,
        )
    with pytest.warns(lassogrid.ConvergenceWarning, match="separation.*; leave out relax$"):
        lassogrid.path(np.c_[x, x * x], x > 2, 0.1, family="binomial", **options)


@pytest.mark.parametrize("span", [1.05, 1.5, 2.4, 4.5, 9, 12])
def test_ticks_stay_apart_on_a_short_grid(table, span):
    fit = lassogrid.path(table[NUMBERS], table.time, np.geomspace(0.0051 * span, 0.0051, 5))
    ax = fit.plot(Figure((5, 3)).subplots())
    ax.figure.draw_without_rendering()
    low, high = sorted(ax.get_xlim())
    ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
    boxes = [tick.get_window_extent() for tick in ticks]
    assert len(boxes) > 1
    assert not any(box.count_overlaps(boxes) > 1 for box in boxes)


@pytest.mark.parametrize("labels", [[0, 0, 1, 1, 1, 7], [5, 5, -2, 9, 5, -2], [3, 3, 2, 2, 1, 1]])
def test_an_array_of_integers_groups_as_a_list_does(labels):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((20, 6)), rng.standard_normal(20)
    fits = [lassogrid.path(X, y, 0.05, feature_groups=g) for g in (labels, np.array(labels))]
    assert fits[1].group_names == fits[0].group_names
    assert (fits[1].coef != fits[0].coef).nnz == 0
