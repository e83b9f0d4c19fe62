"""Result folders pass between Python and the command line, in both directions."""

import json
import os
import pickle
import subprocess
from dataclasses import fields
from importlib.resources import files
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import issparse

import lassogrid


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.standard_normal((60, 4)), columns=["a", "=1+1", '<b>&"x"', "z"])
    frame.insert(1, "town", rng.choice(["Bern", "Oslo", "Århus"], 60))
    frame["y"] = 3 * frame["a"] + (frame["town"] == "Oslo") + rng.standard_normal(60)
    frame.to_csv("t.csv", index=False)
    return frame


def command(line):
    program = files("lassogrid") / "lassogrid"
    return subprocess.run(
        [program, *line.split()], check=True, capture_output=True, text=True
    ).stdout


def assert_same(found, expected, tolerance=0):
    assert type(found) is type(expected)
    assert (found.feature_names, found.encodings) == (expected.feature_names, expected.encodings)
    unkept = {"report", "held_out", "by_fold", "mixes", "_origin", "_criteria"}
    for name in {field.name for field in fields(found)} - unkept:
        a, b = getattr(found, name), getattr(expected, name)
        if a is None or b is None or isinstance(a, str):
            assert a is b or (isinstance(a, str) and a == b), name
        else:
            a, b = (np.asarray(v.toarray() if issparse(v) else v, float) for v in (a, b))
            np.testing.assert_allclose(a, b, tolerance, tolerance, err_msg=name)


CALLS = {
    "fit --lower 0": lambda t: lassogrid.path(t, "y", lower=0),
    "fit --radii 1,2": lambda t: lassogrid.path(t, "y", radii=[1, 2]),
    "fit --l1-ratio 0": lambda t: lassogrid.path(t, "y", l1_ratio=0),
    "cv --l1-ratio 0.5,1 --seed 4": lambda t: lassogrid.cv(t, "y", l1_ratio=[0.5, 1], seed=4),
    "cv --fold-column town": lambda t: lassogrid.cv(t, "y", fold_column="town"),
    "cv --groups town": lambda t: lassogrid.cv(t, "y", groups="town"),
    "stability": lambda t: lassogrid.stability(t, "y"),
    "subset": lambda t: lassogrid.subset(t, "y"),
}


@pytest.mark.filterwarnings("ignore::lassogrid.GridWarning")
@pytest.mark.parametrize("line", CALLS)
def test_both_interfaces_give_one_result(table, line):
    result = CALLS[line](table)
    pickle.loads(pickle.dumps(result)).save("first")
    lassogrid.load("first").save("second")
    assert_same(lassogrid.load("second"), result)
    command(f"{line} t.csv --out theirs")
    assert_same(lassogrid.load("theirs"), result, 1e-6)
    command("plot first")


def test_the_command_line_predicts_from_a_saved_model(table):
    result = lassogrid.cv(table, "y", l1_ratio=[0.5, 1])
    result.save("r")
    printed = pd.read_csv(StringIO(command("predict r t.csv --at 1se")))
    np.testing.assert_allclose(printed["prediction"], result.predict(table, "1se"))
    loaded = lassogrid.load("r")
    assert [mix.l1_ratio for mix in loaded.mixes] == [0.5, 1]
    np.testing.assert_array_equal(loaded.predict(table, "bic"), result.predict(table, "bic"))


def test_dropped_rows_and_validation_data_are_kept(table):
    lassogrid.path(table[:40], "y", validation=table[40:]).save("v")
    assert lassogrid.load("v").held_out.count == 20
    table.loc[2, "a"] = np.nan
    lassogrid.cv(table, "y", missing="drop", quiet=True).save("r")
    assert lassogrid.load("r").held_out.rows[:3].tolist() == [0, 1, 3]


MANY = {
    "fit --n-lambdas 9": lambda t, **k: lassogrid.path(t, n_lambdas=9, **k),
    "cv --l1-ratio 0.5,1": lambda t, **k: lassogrid.cv(t, l1_ratio=[0.5, 1], **k),
    "stability": lassogrid.stability,
    "subset": lassogrid.subset,
    "fit --keep bic": lambda t, **k: lassogrid.path(t, keep="bic", **k),
    "cv --keep 1se --l1-ratio 0.5,1": lambda t, **k: lassogrid.cv(
        t, keep="1se", l1_ratio=[0.5, 1], **k
    ),
    "cv --keep min --fold-column town --radii 1,2": lambda t, **k: lassogrid.cv(
        t, keep="min", folds="town", radii=[1, 2], **k
    ),
}


@pytest.mark.parametrize("line", MANY)
def test_both_interfaces_give_one_list(table, line):
    results = MANY[line](table, target=["z", "y"])
    pickle.loads(pickle.dumps(results)).save("first")
    lassogrid.load("first").save("second")
    lassogrid.Results(results).save("items")
    results[1].save("one")
    assert_same(lassogrid.load("one"), results[1])
    command(f"{line} t.csv --target z,y --out theirs")
    for folder, tolerance in {"second": 0, "items": 0, "theirs": 1e-6}.items():
        loaded = lassogrid.load(folder)
        assert loaded.target_names == ("z", "y")
        assert sorted(os.listdir(folder)) == sorted(os.listdir("theirs"))
        for found, expected in zip(loaded, results, strict=True):
            assert_same(found, expected, tolerance)


def test_one_lambda_of_many_targets_takes_three_files(table):
    results = lassogrid.path(table, target=["z", "y", "a"], lambdas=0.1)
    results[::-2].save("r")
    assert sorted(os.listdir("r")) == ["coef.npz", "summary.json", "targets.csv"]
    assert_same(lassogrid.load("r")[1], results[0])
    printed = pd.read_csv(StringIO(command("predict r t.csv")))
    np.testing.assert_allclose(printed[["z", "a"]], results.predict(table)[:, [0, 2]])
    lines = Path("r/targets.csv").read_text().splitlines()
    Path("r/targets.csv").write_text("\n".join(lines[:-1]))
    with pytest.raises(ValueError, match="has 1 of the 2 targets"):
        lassogrid.load("r")


def test_unlike_results_do_not_share_a_folder(table):
    first = lassogrid.cv(table, "y", 0.1)
    others = {
        "kind": first.path,
        "folds": lassogrid.cv(table, "y", 0.1, seed=1),
        "l1_ratio": lassogrid.cv(table, "y", 0.1, l1_ratio=[0.5, 1]),
        "features": lassogrid.cv(table, "z", 0.1),
    }
    for name, other in others.items():
        with pytest.raises(ValueError, match=f"target 1: .*{name}"):
            lassogrid.Results([first, other]).save("r")


def test_only_a_result_is_replaced_and_only_by_force(table):
    fit = lassogrid.path(table, "y")
    fit.save("r")
    with pytest.raises(ValueError, match="already holds a result"):
        fit.save("r")
    fit.save("r", force=True)
    Path("notes/mine").mkdir(parents=True)
    with pytest.raises(ValueError, match="never replaced"):
        fit.save("notes", force=True)


@pytest.mark.parametrize("name", ["path.csv", "coef.npz", "summary.json"])
def test_a_cut_file_is_refused(table, name):
    lassogrid.path(table, "y").save("r")
    Path("r", name).write_bytes(Path("r", name).read_bytes()[:700])
    with pytest.raises(ValueError, match="r cannot be read as a result"):
        lassogrid.load("r")


def test_a_later_format_is_refused(table):
    lassogrid.path(table, "y").save("r")
    summary = Path("r/summary.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format": 4}))
    with pytest.raises(ValueError, match="format 4"):
        lassogrid.load("r")
