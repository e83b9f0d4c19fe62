"""Times the wheel against a source build in turns, and fails if it is over 10% slower on any job.

Each of the two is given as the words of a command that runs its Python.
"""

import argparse
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

LIMIT = 1.10


def jobs(threads: int, folder: str) -> dict[str, Callable[[], object]]:
    lassogrid, np, sparse = map(import_module, ("lassogrid", "numpy", "scipy.sparse"))
    rng = np.random.default_rng(0)
    tall, wide = rng.standard_normal((20000, 1000)), rng.standard_normal((600, 20000))
    X = rng.standard_normal((3000, 300))
    rows, columns = rng.integers((10000, 3000), size=(300000, 2)).T
    thin = sparse.csc_array((rng.standard_normal(300000), (rows, columns)))
    y, y_tall, y_wide, y_thin = (
        x[:, :30] @ rng.standard_normal(30) / 4 + rng.standard_normal(x.shape[0])
        for x in (X, tall, wide, thin)
    )
    targets = X @ rng.standard_normal((300, 300)) / 10 + rng.standard_normal((3000, 300))
    options = {"device": "cpu", "quiet": True} | ({"threads": threads} if threads else {})

    def job(call: str, *data: object, **more: object) -> Callable[[], object]:
        return lambda: getattr(lassogrid, call)(*data, **more, **options)

    program, table = Path(str(lassogrid.__file__)).with_name("lassogrid"), f"{folder}/table.csv"
    subprocess.run(
        [program, "generate", "--rows=8000", "--columns=400", "--out", table], check=True
    )
    fit = [str(program), "cv", table, "--target=y", f"--out={folder}/result", "--force", "--quiet"]
    fit += ["--device=cpu", *([f"--threads={threads}"] if threads else [])]
    return {
        "lasso, tall": job("path", tall, y_tall),
        "lasso, wide": job("path", wide, y_wide),
        "lasso, sparse": job("path", thin, y_thin, min_ratio=0.01),
        "elastic net": job("path", wide, y_wide, l1_ratio=0.5, n_lambdas=100),
        "cv": job("cv", tall, y_tall),
        "ridge, 300 targets": job("cv", X, targets, l1_ratio=0, n_lambdas=20, keep="min"),
        "binomial": job("path", tall, y_tall > 0, family="binomial", n_lambdas=100),
        "multinomial": job("path", X, np.digitize(y, [-1, 0, 1]), family="multinomial"),
        "Cox": job("path", X, np.exp(y), family="cox", event=1),
        "command, cv of a CSV": lambda: subprocess.run(fit, check=True, capture_output=True),
    }


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def serve(threads: int, with_torch: bool) -> None:
    """Prints the jobs' names, and then the seconds of each that it is sent."""
    if with_torch:
        torch = import_module("torch")
        (torch.ones(1000, 1000) @ torch.ones(1000, 1000)).sum()
    clock = processor_time if threads == 1 else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        table = jobs(threads, folder)
        print(*table, sep="\t", flush=True)
        for name in sys.stdin:
            began = clock()
            table[name.strip()]()
            print(clock() - began, flush=True)


def compare(commands: list[str], threads: int, rounds: int, with_torch: bool) -> bool:
    serving = [
        "-W",
        "ignore",
        __file__,
        "--serve",
        f"--threads={threads}",
        *["--torch"] * with_torch,
    ]
    with ExitStack() as stack:
        pipes = []
        for command in commands:
            process = subprocess.Popen(
                [*shlex.split(command), *serving],
                text=True,
                bufsize=1,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            stack.enter_context(process)
            assert process.stdin
            assert process.stdout
            pipes.append((process.stdin, process.stdout))
            names = process.stdout.readline().strip().split("\t")
        title = "After import torch" if with_torch else "Alone"
        print(f"{title:24}{'wheel, s':>10}{'source, s':>11}{'ratio':>7}")
        ratios = []
        for name in names:
            best = [float("inf")] * 2
            for turn in range(rounds):
                for side in (turn % 2, 1 - turn % 2):
                    ask, answer = pipes[side]
                    print(name, file=ask)
                    best[side] = min(best[side], float(answer.readline()))
            ratios.append(best[0] / best[1])
            print(f"  {name:22}{best[0]:10.3f}{best[1]:11.3f}{ratios[-1]:7.2f}", flush=True)
    return max(ratios) <= LIMIT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="the wheel's Python, and the source build's")
    parser.add_argument("--threads", type=int, default=0, help="with 1, processor time is taken")
    parser.add_argument("--rounds", type=int, default=7, help="of which the best counts")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--torch", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.threads, given.torch)
        return
    passed = [
        compare(given.commands, given.threads, given.rounds, torch) for torch in (False, True)
    ]
    if not all(passed):
        sys.exit(f"The wheel takes over {LIMIT} times as long on some job")


if __name__ == "__main__":
    main()
