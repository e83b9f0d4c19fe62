"""The suites that search for slow jobs. Each runs only when it is named."""

import argparse
import time
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from . import cliffs, jobs, ladder, survey
from .survey import BRISK, Survey

WORKLOADS = (*cliffs.CLIFFS, "radii", *ladder.LADDERS)
SETTLE_SECONDS = 0.15  # NumPy's threads spin for a while after they have made the data


def _timer(arguments: argparse.Namespace) -> Callable[[Callable[[], object]], float]:
    """For calls in this process: the best of a few."""
    clock = time.process_time if arguments.tuning else time.perf_counter

    def seconds(call: Callable[[], object]) -> float:
        times: list[float] = []
        time.sleep(SETTLE_SECONDS)
        with threadpool_limits(1 if arguments.tuning else None):
            while not times or (
                sum(times[1:]) < BRISK.repeat_seconds and times[0] < BRISK.rerun_below
            ):
                start = clock()
                call()
                times.append(clock() - start)
        return min(times)

    return seconds


def _wanted(job: jobs.Job, words: list[str]) -> bool:
    return all((word.removeprefix("no-") in job.words) != word.startswith("no-") for word in words)


def _jobs(arguments: argparse.Namespace, races: Survey) -> str:
    drawn = map(jobs.draw, range(arguments.seed, arguments.seed + arguments.count))
    with threadpool_limits(1):  # idle BLAS threads spin, which would slow the next timed call
        outcomes = [
            races.race(f"seed {job.seed}", " ".join(job.words), *job.build())
            for job in drawn
            if _wanted(job, arguments.only)
        ]
    return survey.distribution(outcomes)


def _cliffs(arguments: argparse.Namespace, races: Survey) -> str:
    with threadpool_limits(1):
        outcomes = [
            races.race(name, cliff.title, *cliff.build(), cliff.solvers)
            for name, cliff in cliffs.CLIFFS.items()
            if name in arguments.workloads
        ]
    parts = [survey.listing(outcomes), survey.mean(outcomes)] if outcomes else []
    parts += [cliffs.radii(_timer(arguments))] if "radii" in arguments.workloads else []
    return "\n\n".join(parts)


def _ladder(arguments: argparse.Namespace, _: Survey) -> str:
    names = [name for name in ladder.LADDERS if name in arguments.workloads]
    return ladder.climb(names, _timer(arguments))


SEARCHES: dict[str, tuple[str, Callable[[argparse.Namespace, Survey], str]]] = {
    "jobs": ("Ordinary jobs, drawn at random", _jobs),
    "cliffs": ("Jobs that need a method of their own", _cliffs),
    "ladder": ("Steps in time over ladders of sizes", _ladder),
}
