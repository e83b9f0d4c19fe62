"""Missing values, in Python and the command, against the same steps in pandas and scikit-learn."""

import io
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lassogrid
from race import workloads

pytestmark = pytest.mark.filterwarnings("ignore::lassogrid.DataWarning")


def by_hand(train, new, target, alpha):
    """Means and indicators from the training rows, and then scikit-learn's lasso."""
    X, new = train.drop(columns=target), new[train.columns.drop(target)]
    numbers = X.select_dtypes("number").columns
    parts = [pd.concat([X, new])[numbers].fillna(X[numbers].mean())]
    for name in X.columns.drop(numbers):
        levels = sorted(set(X[name].fillna("NA")))
        cells = pd.concat([X, new])[name].fillna("NA")
        if len(levels) == 2:
            levels = ["NA"] if "NA" in levels else levels[1:]
        parts += [cells == level for level in levels]
    both = np.column_stack(parts).astype(float)
    model = make_pipeline(
        StandardScaler(), Lasso(alpha, tol=1e-10, precompute=True, max_iter=10**5)
    )
    has = train[target].notna().to_numpy()
    return model.fit(both[: len(X)][has], train[target][has]).predict(both[len(X) :])


def predicted(done):
    return pd.read_csv(io.StringIO(done.stdout)).iloc[:, 1:].to_numpy().squeeze()


def test_ames_is_fitted_on_the_second_run_and_predicted_from_the_raw_file(program):
    if (folder := workloads.data_folder()) is None:
        pytest.skip("set LASSOGRID_DATA to the folder that holds as_saved/")
    header, *lines = (folder / "as_saved/AmesHousing.txt").read_text().splitlines(keepends=True)
    Path("train.txt").write_text("".join([header, *lines[:2000]]))
    Path("new.txt").write_text("".join([header, *lines[2000:]]))
    command = "cv train.txt --target SalePrice --folds 3 --n-lambdas 20 --min-ratio 0.01 --out m"
    options = re.search(", add (.*)", program(command, 1).stderr)[1]
    assert options == "--ignore Order,PID --missing fill"
    program(f"{command} {options}")
    found, saved = predicted(program("predict m new.txt")), lassogrid.load("m")
    assert found.shape == (930,)

    read = {"sep": "\t", "keep_default_na": False, "na_values": ["NA", ""]}
    train, new = (pd.read_csv(name, **read) for name in ("train.txt", "new.txt"))
    expected = by_hand(train.drop(columns=["Order", "PID"]), new, "SalePrice", saved.lambda_min)
    assert_allclose(found, expected, 1e-6)
    assert_allclose(saved.predict(new), found, 1e-12)
    own = lassogrid.path(
        train, "SalePrice", saved.lambda_min, ignore=["Order", "PID"], missing="fill"
    )
    assert_allclose(own.predict(new)[:, 0], found, 1e-9)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(3, 1, (80, 3)), columns=["a", "b", "c"])
    frame["town"] = rng.choice(["Bern", "Oslo", "Rome"], 80)
    frame["y"] = frame.a * 2 - frame.b + (frame.town == "Oslo") + rng.normal(0, 0.3, 80)
    frame["z"] = frame.c + rng.normal(0, 0.3, 80)
    return frame.mask(rng.random(frame.shape) < 0.15)


@pytest.mark.parametrize("kind", ["str", "category"])
def test_a_filled_model_scores_raw_rows_however_it_was_kept(table, program, kind):
    train = table.drop(columns="z").astype({"town": kind})
    new = pd.DataFrame(
        {"a": [np.nan, 1, 2], "b": [1, np.nan, 2], "c": 0, "town": ["Oslo", None, "Riga"]}
    )
    expected = by_hand(table.drop(columns="z"), new, "y", 0.01)
    with pytest.warns(lassogrid.DataWarning) as caught:
        fit = lassogrid.path(train, "y", 0.01, missing="fill")
    said = " ".join(str(each.message) for each in caught)
    kept = train.dropna(subset="y")
    assert f"{kept[['a', 'b', 'c']].isna().sum().sum()} gaps in numbers" in said
    assert "gaps in text are the level NA, in 'town'" in said
    fit.save("m")
    for model in (fit, pickle.loads(pickle.dumps(fit)), lassogrid.load("m")):
        assert_allclose(model.predict(new, 0.01), expected, 1e-7)
    new.to_csv("new.csv", index=False)
    assert_allclose(predicted(program("predict m new.csv")), expected, 1e-7)
    for row in range(3):
        assert_allclose(fit.predict(new.iloc[row], 0.01), expected[[row]], 1e-7)
        assert_allclose(fit.predict(new.iloc[row].to_dict(), 0.01), expected[[row]], 1e-7)


@pytest.mark.parametrize("kind", [np.float32, csr_array])
def test_arrays_are_filled_in_a_copy(table, program, kind):
    rows = table.dropna(subset="y")
    X, y = rows[["a", "b", "c"]].to_numpy(np.float32).astype(float), rows.y.to_numpy()
    whole = np.where(np.isnan(X), np.nanmean(X, 0), X)
    expected, given = lassogrid.path(whole, y, 0.01).predict(whole, 0.01), kind(X)
    assert_allclose(lassogrid.path(given, y, 0.01, missing="fill").predict(given, 0.01), expected)
    assert np.isnan(given.sum())
    np.save("x.npy", X.T.astype(np.float32))
    np.save("y.npy", y)
    program("fit x.npy --transpose --y y.npy --missing fill --lambdas 0.01 --out m")
    assert_allclose(predicted(program("predict m x.npy --transpose")), expected)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_row_is_left_out_only_of_the_target_that_it_lacks(table, program, family):
    table = table.fillna({"a": 0, "b": 0, "c": 0, "town": "Bern"})
    if family == "binomial":
        table[["y", "z"]] = np.sign(table[["y", "z"]] - 3)
    table.to_csv("t.csv", index=False)
    options = {"family": family, "missing": "fill", "lambdas": [0.1, 0.01]}
    program(f"cv t.csv --target y,z --family {family} --missing fill --lambdas 0.1,0.01 --out m")
    found = lassogrid.cv(table, target=["y", "z"], **options)
    found.save("p")
    for target, other in ("yz", "zy"):
        alone = lassogrid.cv(table.dropna(subset=target), target, ignore=other, **options)
        for each in (found, lassogrid.load("m"), lassogrid.load("p")):
            assert_allclose(each[target].coef.toarray(), alone.coef.toarray(), atol=1e-4)
            assert_allclose(each[target].mean, found[target].mean, 1e-6)
            assert np.isfinite(each[target].held_out.observed).sum() == table[target].count()
    scores = pd.read_csv(io.StringIO(program("score m t.csv --at 0.1").stdout))
    assert_allclose(scores.r2, [each.r2[0] for each in found], 1e-6)
    assert_allclose(found.score(table, at=0.1), scores.r2, 1e-6)


def test_only_the_columns_that_a_model_uses_may_stop_it(table, program):
    train = table.dropna().drop(columns="z")
    fit = lassogrid.path(train, "y", 0.1, penalty_factor={"c": np.inf, "town": np.inf})
    fit.save("m")
    new = train.head(3).assign(c=np.nan, town=[None, "Riga", "Bern"])
    expected = fit.predict(train.head(3), 0.1)
    assert_allclose(fit.predict(new, 0.1), expected)
    new.to_csv("new.csv", index=False)
    assert_allclose(predicted(program("predict m new.csv")), expected)
    assert_allclose(fit.predict(np.c_[new[["a", "b"]], np.full((3, 4), np.nan)], 0.1), expected)
    with pytest.raises(ValueError, match="infinite at row 0, column 'b'"):
        fit.predict(new.assign(b=np.inf))
    new.iloc[1, 1] = np.nan
    for missing in ("error", "fill"):
        with pytest.raises(ValueError, match="row 1, column 'b'"):
            fit.predict(new, 0.1, missing=missing)
    assert_allclose(fit.predict(new, 0.1, missing="drop"), expected * [1, np.nan, 1])
    assert np.isnan(fit.predict(new.iloc[1], 0.1, missing="drop")).all()


def test_one_refusal_lists_every_fault(table):
    table = table.assign(
        name=[f"s{i}" for i in range(80)], id=range(80), y=1.0 * np.arange(80) ** 2
    )
    with pytest.raises(ValueError, match="looks like an identifier") as caught:
        lassogrid.path(table, "y")
    *lines, advice = str(caught.value).splitlines()
    assert all(f"'{name}'" in " ".join(lines) for name in ("name", "id", "town", "a", "b", "c"))
    assert advice.endswith("""pass ignore=['name', 'id'], missing="fill\"""")
    with pytest.raises(ValueError, match=r"every row has a missing value, in 'p' \(40\), 'q' \(40"):
        lassogrid.path(
            pd.DataFrame({"p": [1, np.nan] * 40, "q": [np.nan, 1] * 40}), table.y, missing="drop"
        )


def test_a_target_has_the_same_model_alone_as_beside_others(program):
    text = "a,g,y,z\n1,p,2,1\n2,q,1,5\n,p,3,2\n4,q,6,7\n5,q,5,3\n100,r,,4\n3,p,2,\n"
    Path("t.csv").write_text(text + "115,Total,19,22\n")
    frame = pd.read_csv("t.csv")
    options = "--missing fill --lambdas 0.1 --l1-ratio 0.5"
    program(f"fit t.csv --target y,z {options} --out both")
    keywords = {"missing": "fill", "lambdas": 0.1, "l1_ratio": 0.5}
    together = lassogrid.path(frame, target=["y", "z"], **keywords)
    for target, other in ("yz", "zy"):
        program(f"fit t.csv --target {target} --ignore {other} {options} --out {target}")
        by_hand = frame[:-1].fillna({"a": frame.a[:-1].mean()})
        X = pd.get_dummies(by_hand[["a", "g"]]).to_numpy(float)
        expected = lassogrid.path(X, by_hand[target], 0.1, l1_ratio=0.5, missing="drop")
        alone = lassogrid.path(frame, target, ignore=other, **keywords)
        for each in (
            alone,
            together[target],
            lassogrid.load(target),
            lassogrid.load("both")[target],
        ):
            assert_allclose(each.coef.toarray(), expected.coef.toarray(), atol=1e-3)


@pytest.mark.parametrize("gappy", ["copy", "y"])
def test_a_gap_does_not_hide_a_copy_of_the_target(program, gappy):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)), columns=["a", "y", "z"])
    frame["copy"] = frame.y
    frame.loc[frame.y.abs().idxmax(), gappy] = np.nan
    frame.to_csv("t.csv", index=False)
    assert "'copy' equals" in program("fit t.csv --target y,z --missing fill", 1).stderr
    with pytest.raises(ValueError, match="'copy' equals"):
        lassogrid.path(frame, target=["y", "z"], missing="fill")
    for kind in (np.array, csr_array):
        with pytest.raises(ValueError, match="'x2' equals"):
            lassogrid.path(kind(frame[["a", "copy"]].to_numpy()), frame.y, missing="fill")
        constant = kind(np.c_[frame.a, np.ones(9)])
        assert lassogrid.path(constant, np.arange(9) % 2, 0.1, missing="fill").converged.all()


@pytest.mark.parametrize("total", [",,160", "15,11,"])
def test_a_total_that_is_partly_blank_is_not_filled(program, total):
    Path("t.csv").write_text(f"a,b,y\n1,2,10\n2,1,25\n3,3,30\n4,0,45\n5,5,50\n{total}\n")
    assert "sum of the others" in program("fit t.csv --missing fill", 1).stderr
    with pytest.raises(ValueError, match="sum of the others"):
        lassogrid.path(pd.read_csv("t.csv"), "y", missing="fill")
    assert "Read 5 rows" in program("fit t.csv --missing drop --lambdas 1").stderr


def test_forward_folds_share_the_means_of_all_rows(table):
    rows = table.dropna(subset="y")[["a", "b", "y"]]
    options = {"lambdas": 0.01, "forward": True, "folds": 3}
    found = lassogrid.cv(rows, "y", missing="fill", **options)
    assert_allclose(found.mean, lassogrid.cv(rows.fillna(rows.mean()), "y", **options).mean)


def test_an_unseen_level_is_said_to_count_as_the_reference(table, program):
    train = table.dropna().drop(columns="z").query("town != 'Rome'")
    fit = lassogrid.path(train, "y", 0.01, missing="fill")
    new = train.head(1).assign(town="Riga")
    with pytest.warns(lassogrid.DataWarning, match="predicted as 'Bern' is"):
        assert_allclose(fit.predict(new), fit.predict(new.assign(town="Bern")))
    fit.save("m")
    new.to_csv("new.csv", index=False)
    assert "predicted as 'Bern' is" in program("predict m new.csv").stderr
    new.assign(town="Zürich").to_csv("new.csv", index=False, encoding="cp1252")
    assert "not UTF-8" in program("predict m new.csv", 1).stderr
