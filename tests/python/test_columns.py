"""The command and Python make the same features of one table, or refuse it for the same cause."""

import os
import pickle
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csc_array, csr_array

import lassogrid

ROWS = 24
RELEASED = Path(__file__).with_name("fixtures") / "44a5642"


def table(cells, name="c"):
    rng = np.random.default_rng(0)
    column = pd.Series(list(cells) * (ROWS // len(cells)))
    return pd.DataFrame({"a": rng.normal(size=ROWS), name: column, "y": rng.normal(size=ROWS)})


@pytest.mark.parametrize(
    ("cells", "options", "keywords", "features"),
    [
        (["q", "p", " r "], "", {}, "c=p c=q c=r"),
        (["q", "p"], "", {}, "c=q"),
        (["q", "p"], "--no-intercept", {"intercept": False}, "c=p c=q"),
        (["p"], "", {}, ""),
        (["q", "p", "r"], "--reference c=q", {"reference": {"c": "q"}}, "c=p c=r"),
        (["q", "p", "r"], "--reference C", {"reference": "C"}, "c=q c=r"),
        (["TRUE", "false", "T"], "", {}, "c"),
        (["1.5", "−2", "1e3"], "", {}, "c"),
        (["None", "-", "p"], "", {}, "c=- c=None c=p"),
        (["p", "NA", "q", "?"], "--missing drop", {"missing": "drop"}, "c=q"),
        (["1", "NA", "4", "."], "--missing drop", {"missing": "drop"}, "c"),
        (["10", "2.0", "2", "9"], "--categorical c", {"categorical": "c"}, "c=2 c=9 c=10"),
        (["1.10", "1.1", "1"], "--categorical c", {"categorical": "c"}, "c=1 c=1.1 c=1.10"),
        (["Aa", "aa", "AA"], "--categorical c", {"categorical": "c"}, "c=AA c=Aa c=aa"),
    ],
)
def test_both_make_the_same_features(program, cells, options, keywords, features):
    frame = table(cells)
    frame.to_csv("t.csv", index=False)
    program(f"fit t.csv --lambdas 0.01 --out r {options}")
    theirs, ours = lassogrid.load("r"), lassogrid.path(frame, "Y", 0.01, quiet=True, **keywords)
    assert ours.feature_names == theirs.feature_names == ("a", *features.split())
    assert (ours.encodings, ours.references) == (theirs.encodings, theirs.references)
    assert_allclose(ours.coef.toarray(), theirs.coef.toarray(), atol=1e-12)
    ours.save("s")
    frame.head(1).to_csv("new.csv", index=False)
    printed = pd.read_csv(StringIO(program("predict s new.csv").stdout))
    assert_allclose(printed["prediction"], theirs.predict(frame.head(1), 0.01))


@pytest.mark.parametrize(
    ("cells", "name", "cause"),
    [
        (["1", "2", "oops"], "c", "'oops' is not a number"),
        (["low", "low", "0.5"], "c", "the cell is a number, but 16 others are words"),
        (["red", "Red", "red"], "c", "'Red' differs from 'red' only in letter case"),
        (["$5", "$7"], "c", "'$5' is not a plain number"),
        (["5 Jan 24", "6 Jan 24"], "c", "looks like a date"),
        ([20240131, 20240201], "c", "looks like a date"),
        (["p", "NA", "q"], "c", "'NA' is a missing value, the first of 8"),
        (range(ROWS), "patient_id", "'0' looks like an identifier"),
        (range(ROWS), "index", "'0' looks like an identifier"),
        (table([1])["y"], "copy", "the feature 'copy' equals the target 'y' in every row"),
    ],
)
def test_both_refuse_the_same_columns(program, cells, name, cause):
    frame = table(cells, name)
    frame.to_csv("t.csv", index=False)
    assert cause in program("fit t.csv", status=1).stderr
    with pytest.raises(ValueError, match=f"'{name}'") as refusal:
        lassogrid.path(frame, "y")
    assert cause in str(refusal.value)
    assert "--" not in str(refusal.value)


def test_row_names_that_pandas_read_as_a_column_are_left_out():
    frame = pd.read_csv(StringIO(table([1, 5, 2]).sample(frac=1, random_state=0).to_csv()))
    with pytest.warns(lassogrid.DataWarning, match="left out as row names"):
        assert lassogrid.path(frame, "y", 0.01).feature_names == ("a", "c")


def test_a_row_of_totals_is_left_out():
    frame = table([1, 5, 2])
    expected = lassogrid.path(frame, "y", 0.01)
    frame.loc["Total"] = frame.sum()
    with pytest.warns(lassogrid.DataWarning, match="the sum of the others, and is left out"):
        assert_allclose(lassogrid.path(frame, "y", 0.01).coef.toarray(), expected.coef.toarray())


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, csc_array, csr_array])
def test_a_target_among_the_features_is_refused(correlated, form):
    X = np.where(correlated[0] > 3, correlated[0], 0)
    y = X[:, 4].copy()
    with pytest.raises(ValueError, match="feature 'x5' equals the target 'y2'"):
        lassogrid.cv(form(X), np.c_[y + 1, y])
    assert lassogrid.path(form(X), y, 1, penalty_factor={"x5": np.inf}).coef[0, 4] == 0
    assert lassogrid.Lasso(0.01).fit(form(X), y).coef_[4] == pytest.approx(1, abs=0.01)
    y[np.argmin(y)] = 1
    assert lassogrid.path(form(X), y, 0.01).r2[0] > 0.99


def test_a_constant_target_gets_a_warning(correlated):
    with pytest.warns(lassogrid.DataWarning, match="the target 'y' is constant, always 2"):
        lassogrid.cv(correlated[0], np.full(60, 2))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("levels", [2, 3, 6, 150])
def test_renaming_levels_changes_no_prediction(levels, intercept):
    rng = np.random.default_rng(levels)
    codes, a = rng.permutation(900) % levels, rng.normal(size=900)
    y = rng.normal(5, 2, levels)[codes] + a + rng.normal(size=900)
    found = []
    for names in (np.arange(levels), rng.permutation(levels), np.arange(levels)[::-1]):
        X = pd.DataFrame({"a": a, "g": [f"n{k:03}" for k in names[codes]]})
        found.append(lassogrid.path(X, y, n_lambdas=20, intercept=intercept).predict(X))
    assert_allclose(found[1:], [found[0]] * 2, atol=1e-7)


def test_the_order_of_levels_does_not_depend_on_the_hash_seed():
    code = (
        "import lassogrid, pandas as pd\n"
        "X = pd.DataFrame({'n': [2**60 + 2, 2**60, 2**60 + 1] * 2, 'v': ['1.10', '1.1'] * 3})\n"
        "print(*lassogrid.path(X, range(6), 1, categorical=['n', 'v']).feature_names)"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        assert said.split() == [*(f"n={2**60 + k}" for k in range(3)), "v=1.10"]


def test_released_results_keep_their_coding(program):
    """At λ = 0 they are least squares on the indicators of all levels but the first."""
    frame = pd.read_csv(RELEASED / "table.csv")
    design = pd.get_dummies(frame.drop(columns="y"), drop_first=True).assign(one=1).to_numpy(float)
    fitted = design @ np.linalg.lstsq(design, frame["y"], rcond=None)[0]
    results = pickle.loads((RELEASED / "results.pickle").read_bytes())
    results["folder"] = lassogrid.load(RELEASED / "folder")
    results["today"] = lassogrid.path(frame, "y", [1, 0.1, 0], reference="town")
    for name, result in results.items():
        assert result.feature_names == ("area", "town=Oslo", "town=Rome", "lift=yes")
        assert result.references == {"town": "Bern", "site": "here", "lift": "no"}
        result.save(name)
        assert lassogrid.load(name).references == result.references
        if name != "stability":
            assert_allclose(result.predict(frame, 4 if name == "subset" else 0), fitted)
    assert_allclose(results["today"].coef.toarray(), results["folder"].coef.toarray(), atol=1e-12)
    printed = program(f"predict {RELEASED}/folder {RELEASED}/table.csv --at 0").stdout
    assert_allclose(pd.read_csv(StringIO(printed))["prediction"], fitted)


@pytest.mark.parametrize("names", [("F", "M"), ("woman", "man")])
def test_a_rare_level_does_not_split_the_vote_in_stability_selection(names):
    """Without that level's row, a half cannot tell the other two indicators apart."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((400, 40))).add_prefix("x")
    X["sex"] = ["other", *rng.choice(names, 399)]
    y = 5 * (X["sex"] == names[1]) + X["x0"] + rng.standard_normal(400)
    assert lassogrid.stability(X, y).selected_names == ["x0", f"sex={names[1]}"]


def test_a_cox_model_remembers_how_its_data_was_encoded(program):
    rows = [f"{'Zürich' if i % 3 else 'Bern'},{i + 1},{i % 4 > 0}\n" for i in range(12)]
    Path("t.csv").write_text("town,y,died\n" + "".join(rows), "cp1252")
    Path("new.csv").write_text("town\nZürich\n", "utf-8")
    program("fit t.csv --encoding cp1252 --family cox --event died --lambdas 0.01 --out m")
    assert 0 < float(program("predict m new.csv --times 5").stdout.split(",")[-1]) < 1


def test_faults_are_listed_by_column_and_case_is_not_only_ascii(program):
    towns = ["Zürich", "ZÜRICH", "Bern"] * 2
    rows = [f"{i},{town},{i or '1.2.3'},{i * i}\n" for i, town in enumerate(towns)]
    Path("t.csv").write_text("id,town,b,y\n" + "".join(rows), "utf-8")
    said = program("fit t.csv", 1).stderr
    assert said.index("column 'id'") < said.index("only in letter case") < said.index("column 'b'")
    Path("e.csv").write_text("a,y\n1,2\n")
    assert "--encoding is wrong" in program("fit e.csv --encoding UTF-16", 1).stderr
