"""The examples in the docs run."""

import re
from pathlib import Path

import matplotlib

DOCS = Path(__file__).parents[2] / "docs"


def run(page):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        exec(block, names)
    return names


def test_the_page_on_many_targets():
    assert run("targets.md")["best"].coefficients().shape == (2000, 200)


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = run("python.md")
    assert {"x1", "x2", "x3"} <= names["chosen"].show("1se").keys()
    assert names["priced"].feature_names == ("area", "town=Oslo")


def test_the_page_on_groups_in_python():
    names = run("python-groups.md")
    assert names["grouped"].selected_groups("1se") == ["gene0", "clinic"]
    assert names["predictions"].shape == (300, 2)


def test_the_page_on_families_in_python():
    names = run("python-families.md")
    assert names["logistic"].classes.tolist() == ["control", "case"]
    assert names["curves"].shape == (5, 3)
