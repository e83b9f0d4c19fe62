"""Follows the tutorial with the command and then with the package, in the current folder.

Usage: tutorial.py TUTORIAL
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import lassogrid


def expect(printed: str, shown: str) -> None:
    """An ellipsis stands for anything."""
    for part in shown.split("…"):
        assert part in printed, f"{part!r} is not in:\n{printed}"


def from_the_command(page: str) -> None:
    printed, outputs = "", 0
    for kind, block in re.findall(r"^```(sh|text)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if kind == "text":
            expect(printed, block)
            outputs += 1
            continue
        run = subprocess.run(["bash", "-ec", "exec 2>&1\n" + block], stdout=subprocess.PIPE)
        printed = run.stdout.decode()
        assert run.returncode == 0, block + printed
    assert outputs >= 3
    assert Path("model/cv.svg").exists()


def read(file: str) -> tuple[np.ndarray, np.ndarray]:
    cells = np.loadtxt(file, str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), cells[:, -1]


def from_python(page: str) -> None:
    """Each figure is one that the tutorial shows, to the digits that it shows."""

    def cut(value: float, digits: int) -> str:
        return f"{value:.12f}"[: digits - 12] + "…"

    (X, y), (new_X, new_y) = ((X, y.astype(float)) for X, y in map(read, ("train.csv", "test.csv")))
    model = lassogrid.cv(X, y)
    model.save("saved")
    for fit in model, lassogrid.load("saved"), lassogrid.load("model"):
        assert isinstance(fit, lassogrid.CrossValidation)
        assert f"1se         {fit.lambda_1se:.4g}        {fit.nonzeros[fit.at_1se]}" in page
        assert f"x24,{cut(fit.show('1se')['x24'], 4)}" in page
        assert f",{cut(float(fit.score(new_X, new_y, at='1se')), 4)}\nrow" in page
        assert f"\n1,{cut(fit.predict(new_X, at='1se')[0], 4)}" in page
    stable = lassogrid.stability(X, y)
    assert isinstance(stable, lassogrid.Stability)
    assert sorted(stable.selected_names) == ["x24", "x57"]

    classifier = lassogrid.cv(*read("seen.csv"), family="binomial")
    unseen = read("unseen.csv")[0]
    assert f"\n1,{cut(classifier.predict(unseen, at='1se')[0], 3)}" in page
    assert list(classifier.predict(unseen, at="1se", output="class")[:2]) == ["sick", "healthy"]


if __name__ == "__main__":
    tutorial = Path(sys.argv[1]).read_text(encoding="utf-8")
    from_the_command(tutorial)
    from_python(tutorial)
