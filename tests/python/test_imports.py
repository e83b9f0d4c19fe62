"""The package's modules import each other in no circle, and a broken install says what it lacks."""

import ast
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import lassogrid


def imported(source):
    """Anywhere in it: also inside functions, and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield from [node.module] if node.module else (alias.name for alias in node.names)


def test_no_modules_import_each_other():
    sources = Path(lassogrid.__file__).parent.glob("*.py")
    graph = {source.stem: set(imported(source)) for source in sources}
    assert {"_library", "_models"} <= graph["_fit"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the circle


@pytest.mark.parametrize("part", ["liblassogrid.so", "liblassogrid_python.so"])
def test_a_compiled_part_that_cannot_load_is_an_import_error(tmp_path, part):
    def last_line():
        command = [sys.executable, "-c", "import lassogrid"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return run.stderr.splitlines()[-1]

    unneeded = shutil.ignore_patterns("*_cuda.so")
    installed = Path(lassogrid.__file__).parent
    file = shutil.copytree(installed, tmp_path / "lassogrid", ignore=unneeded) / part
    for carried in installed.parent.glob("lassogrid.libs"):
        (tmp_path / carried.name).symlink_to(carried)
    file.write_bytes(file.read_bytes().replace(b"libc.so.6\0", b"libQ.so.6\0"))
    assert last_line().startswith(f"ImportError: lassogrid cannot load {file}: libQ.so.6: ")
    file.unlink()
    assert last_line().startswith(f"ImportError: {file} is missing")
