"""The command line, and the walk through the workloads."""

import argparse
import shlex
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from . import forms, machine, report, searches, tables, workloads
from .heat import LONGEST, FullHeat, likely_order
from .process import Workers
from .results import OUR_MODES, PEERS, SYRK, Entry, Results
from .searches import SEARCHES
from .suites import FAMILY_SUITES, FORM_SUITES, GROUP_SUITES, LASSO_SUITES, SELECTION_SUITES, SUITES
from .survey import Survey

Plan = dict[str, list[str]]  # the workloads of each suite

WORKLOADS = tuple(dict.fromkeys(name for suite in SUITES.values() for name in suite.workloads))
WORKLOADS_AND_BASES = tuple(dict.fromkeys([*map(forms.base, WORKLOADS), *WORKLOADS]))
GROUPS = {
    "lasso": list(LASSO_SUITES),
    "forms": list(FORM_SUITES),
    "selection": list(SELECTION_SUITES),
    "families": list(FAMILY_SUITES),
    "groups": list(GROUP_SUITES),
}
DEFAULT_FOLDER = Path(__file__).parents[2] / "build-race"


def _names(choices: Iterable[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = [] if text == "none" else text.split(",")
        if unknown := set(chosen) - set(choices):
            raise argparse.ArgumentTypeError(f"{unknown.pop()} is not one of {', '.join(choices)}")
        return chosen

    return names


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "bench/run",
        description="Races lassogrid against its peers. Real workloads come from "
        "$LASSOGRID_DATA. Lists are comma-separated and default to everything but "
        "jobs, cliffs and ladder.",
    )
    add = parser.add_argument
    lists = {
        "suites": (*GROUPS, *SUITES, *SEARCHES),
        "workloads": (*WORKLOADS_AND_BASES, *searches.WORKLOADS),
        "peers": PEERS,
    }
    for option, choices in lists.items():
        default = [choice for choice in choices if choice not in SEARCHES]
        add(f"--{option}", type=_names(choices), default=default, help=", ".join(choices))
    add("--seed", type=int, default=0, help="draws the new shapes, and the first of the jobs (0)")
    add("--count", type=int, default=200, help="how many jobs to draw, one from each seed (200)")
    add(
        "--only",
        type=lambda text: text.split(","),
        default=[],
        help="words that a job must have, or lack: ridge,sparse,no-cv",
    )
    add(
        "--tuning",
        type=Path,
        metavar="FILE",
        help="one thread and CPU time; jobs and cliffs keep peers' times in FILE",
    )
    add("--patience", type=float, default=1, help="the least seconds that a peer is given (1)")
    add("--longest", type=float, default=LONGEST, help=f"the most that it is given ({LONGEST:g})")
    add("--against", type=Path, help="time lassogrid alone; take the peers from this earlier --out")
    add("--out", type=Path, help="the folder to write (build-race; with --against, its alone/)")
    return parser


def _plan(arguments: argparse.Namespace, warnings: list[str]) -> Plan:
    suites = [name for given in arguments.suites for name in GROUPS.get(given, [given])]
    suites = [name for name in suites if name in SUITES]
    entered = {workload for name in suites for workload in SUITES[name].workloads}
    wanted = {name for name in entered if {name, forms.base(name)} & set(arguments.workloads)}
    real = {name for name in wanted if forms.base(name) in workloads.FROM_FILES}
    if workloads.data_folder() is None and real:
        warnings.append("LASSOGRID_DATA is not set, so the real workloads are left out.")
        wanted -= real
    plan = {name: [w for w in SUITES[name].workloads if w in wanted] for name in suites}
    return {name: chosen for name, chosen in plan.items() if chosen}


class _Race:
    def __init__(self, arguments: argparse.Namespace, earlier: Results | None, workers: Workers):
        self._arguments, self._earlier, self._workers = arguments, earlier, workers
        self.results = Results()

    def run(self, workload: str, suites: list[str], scratch: Path) -> None:
        raw = workloads.load(forms.base(workload), self._arguments.seed)
        problem = forms.apply(workload, raw.standardized())
        n, p = problem.X.shape
        blank = Entry(workload, n, p, n_lambdas=0, solver="")
        if "shapes" in suites:
            self._record(replace(blank, solver=SYRK, seconds=machine.syrk_seconds(problem.X)))
        heats = [SUITES[name].heats_of(workload) for name in suites]
        limits = self._arguments.patience, self._arguments.longest
        for size in sorted({size for each in heats for size in each}):
            entered = {solver for each in heats for solver in each.get(size, ())}
            heat = FullHeat(replace(blank, n_lambdas=size), raw, problem, self._workers, scratch)
            # lassogrid goes first: its certified objectives are what the peers are held to.
            ours = [solver for solver in OUR_MODES if solver in entered]
            peers = likely_order(
                [name for name in self._arguments.peers if name in entered], problem
            )
            for solver in ours + peers:
                if self._earlier is None or solver in ours:
                    self._record(heat.enter(solver, *limits))
                elif (old := self._earlier.get(workload, size, solver)) and old.shape == (n, p):
                    self.results.add(old)

    def _record(self, entry: Entry) -> None:
        self.results.add(entry)
        place = f"{entry.workload:27}{entry.n_lambdas or '':>5}  {entry.solver:20}"
        print(place, tables.cell(entry), file=sys.stderr)


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    warnings = list(filter(None, [machine.blas_warning(), machine.load_warning()]))
    plan = _plan(arguments, warnings)
    chosen_searches = [SEARCHES[name] for name in arguments.suites if name in SEARCHES]
    if not plan and not chosen_searches:
        parser.error(" ".join(["No chosen suite has a chosen workload.", *warnings]))
    if arguments.seed < 0 or not (arguments.patience > 0 and arguments.longest > 0):
        parser.error("--seed must be at least 0, and --patience and --longest above 0")
    folder, earlier = arguments.out or DEFAULT_FOLDER, None
    if arguments.against:
        if not (arguments.against / "race.csv").is_file():
            parser.error(f"{arguments.against} holds no race.csv")
        earlier = Results.read(arguments.against / "race.csv")
        folder = arguments.out or arguments.against / "alone"
        warnings.append("Not a race: the peers' times are from an earlier run.")
    if arguments.tuning:
        warnings.append("Not a race: these are CPU times on one thread, some from earlier runs.")
    folder.mkdir(parents=True, exist_ok=True)

    started = time.monotonic()
    with (
        (folder / "race.log").open("w") as log,
        closing(Workers(log, cpu_time=bool(arguments.tuning))) as workers,
        TemporaryDirectory() as scratch,
    ):
        race = _Race(arguments, earlier, workers)
        for workload in WORKLOADS:
            if suites := [name for name, chosen in plan.items() if workload in chosen]:
                race.run(workload, suites, Path(scratch))
                race.results.write(folder / "race.csv")
        survey = Survey(
            arguments.peers,
            arguments.longest,
            workers,
            Path(scratch),
            race.results,
            arguments.tuning,
        )
        sections = {title: search(arguments, survey) for title, search in chosen_searches}
        race.results.write(folder / "race.csv")
    command = shlex.join(["bench/run", *sys.argv[1:]])
    facts = [f"`{command}`, {(time.monotonic() - started) / 60:.1f} minutes", *workers.versions()]
    print(report.write(folder, plan, race.results, facts, warnings, sections), end="")
    print(f"Written to {folder}", file=sys.stderr)
    return 0 if race.results.all_certified() else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are stopped
    try:
        sys.exit(main())
    except FileNotFoundError as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
