"""The lint of the folders' order must be able to fail."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("file", "line", "message"),
    [
        ("src/base/team.c", '#include "problem/problem.h"', "src/problem comes after src/base"),
        ("src/api/path.c", '#include "backend/cpu/cpu.h"', "private to a back end"),
        ("src/api/check.c", '#include "api/dispatch.h"', "include each other"),
        ("src/problem/cost.c", "x->layout == LASSOGRID_CSC", "asks how X is held"),
        ("src/stray.c", "", "is in no folder that is listed"),
    ],
)
def test_a_fault_is_named(tmp_path, file, line, message):
    for folder in ("docs", "include", "kernels", "src"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    with (tmp_path / file).open("a") as source:
        print(line, file=source)
    command = [sys.executable, ROOT / "scripts/layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
