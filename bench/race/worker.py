"""Times Python solvers for `process.py`, which describes the protocol.

`python -m race.worker MODULE DISTRIBUTION` imports the module once and forks for each job, so that
every job has a fresh process without paying for the import again.
"""

import os
import sys
import traceback
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, TextIO

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from .batches import BATCH_SOLVERS
from .families import FAMILY_SOLVERS
from .machine import proc_field
from .problem import Problem
from .solvers import SOLVERS, Solver, Task

CLOCK = process_time if "RACE_CPU_TIME" in os.environ else perf_counter


def _describe(module: str, distribution: str) -> str:
    package = import_module(module)
    if module == "lassogrid":
        return f"lassogrid {package.__version__}; {package.info().libraries}"
    kernels = sorted(
        f"{Path(pool['filepath']).parent.name.removesuffix('.libs')}: {pool['internal_api']} "
        f"{pool['version']}, {pool.get('architecture')} kernels"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    return "; ".join(
        [f"{distribution} {version(distribution)}", f"NumPy {np.__version__}", *kernels]
    )


def _bytes(field: str) -> int:
    return 1024 * int(proc_field("self/status", field).split()[0])


def _run(solver: Solver, task: Task, repeats: int) -> tuple[float, Any]:
    best, answer = float("inf"), None
    for _ in range(repeats):
        answer = None
        start = CLOCK()
        answer = solver.run(task)
        best = min(best, CLOCK() - start)
    return best, answer


def _job(request: list[str], replies: TextIO) -> None:
    _, folder, rows, order, name, mode, threads, gap = request
    problem = Problem.read(Path(folder), int(rows), order)
    solvers = BATCH_SOLVERS if problem.kept else FAMILY_SOLVERS if problem.curved else SOLVERS
    solver = solvers[name]

    def task_for(problem: Problem, lambdas: Any) -> Task:
        return Task(problem, lambdas, mode, int(threads), float(gap), solver.prepare(problem))

    task = task_for(problem, np.fromfile(Path(folder, "lambdas")))
    if name != "lassogrid":
        threadpool_limits(task.threads)
    solver.run(task_for(problem.corner(), task.lambdas[:2]))
    resident, answer = _bytes("VmRSS"), None
    print(os.getpid(), file=replies)

    while (command := input().split("\t"))[0] != "end":
        if command[0] == "run":
            seconds, answer = _run(solver, task, int(command[1]))
            print(seconds, _bytes("VmHWM") - resident, sep="\t", file=replies)
        else:
            coef = solver.coefficients(answer, task)
            coef.indptr.astype(np.int32).tofile(Path(folder, "start"))
            coef.indices.astype(np.int32).tofile(Path(folder, "feature"))
            coef.data.tofile(Path(folder, "value"))
            print("saved", file=replies)


def main() -> None:
    # Whatever a solver prints goes to standard error, clear of the replies.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    print(_describe(*sys.argv[1:]), file=replies)
    warnings.simplefilter("ignore")
    while request := sys.stdin.readline():
        if child := os.fork():
            os.waitpid(child, 0)
            print("ended", file=replies)
            continue
        try:
            _job(request.rstrip("\n").split("\t"), replies)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)


if __name__ == "__main__":
    main()
