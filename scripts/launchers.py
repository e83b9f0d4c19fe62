"""For scripts/bundle: turns CTest's list of tests, on standard input, into shell scripts.

Usage: launchers.py BUILD_FOLDER TESTS_FOLDER. Each test goes to TESTS_FOLDER/cpu or /gpu, by its
LASSOGRID_TEST_DEVICE. Those that need the shim, MPI or a special build stay behind. It prints the
programs that the others run.
"""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PREAMBLE = """#!/bin/sh
bundle=$(cd "$(dirname "$0")/../.." && pwd)
export LASSOGRID_TEST_PROGRAM="$bundle/bin/lassogrid"
export LASSOGRID_TEST_FIXTURES="$bundle/tests/fixtures"
export LASSOGRID_TEST_TUTORIAL="$bundle/tests/tutorial.md"
"""


ON_GPU = "LASSOGRID_TEST_DEVICE=cuda"
# The last tests a copy of the library of its own, for which the bundle has no room.
LEFT_BEHIND = ("mpi", "faulty", "serial", "library_core")


class Test(NamedTuple):
    name: str
    program: Path
    arguments: list[str]
    environment: list[str]


def read_tests() -> Iterator[Test]:
    for test in json.load(sys.stdin)["tests"]:
        if "command" not in test:
            sys.exit(f"the test {test['name']} is not built")
        program, *arguments = test["command"]
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        yield Test(test["name"], Path(program), arguments, properties.get("ENVIRONMENT", []))


def portable(tests: list[Test], build: Path) -> list[Test]:
    """A program that meets CUDA only on the shim gains a test on the real GPU."""
    tests = [test for test in tests if not test.name.startswith(LEFT_BEHIND)]
    kept = [test for test in tests if "shim" not in test.name and build in test.program.parents]
    programs = {test.program.name: test.program for test in kept}
    covered = {test.program.name for test in kept if ON_GPU in test.environment}
    on_cuda = {test.program.name for test in tests if ON_GPU in test.environment}
    lacking = sorted((on_cuda & programs.keys()) - covered)
    return kept + [Test(name, programs[name], [], [ON_GPU]) for name in lacking]


def write_launcher(test: Test, folder: Path) -> None:
    launcher = folder / ("gpu" if ON_GPU in test.environment else "cpu") / test.name
    launcher.parent.mkdir(exist_ok=True)
    launcher.write_text(
        f'{PREAMBLE}exec env {shlex.join(test.environment)} "$bundle/bin/{test.program.name}" '
        f'{shlex.join(test.arguments)} "$@"\n'
    )
    launcher.chmod(0o755)


def main() -> None:
    build, folder = (Path(argument) for argument in sys.argv[1:])
    tests = portable(list(read_tests()), build)
    if not tests:
        sys.exit(f"{build} has no tests; configure it with -DLASSOGRID_TESTS=ON")
    for test in tests:
        write_launcher(test, folder)
    print(*sorted({test.program for test in tests}), sep="\n")


if __name__ == "__main__":
    main()
