"""A solver in a process of its own, stopped when it runs past its cap.

A worker first prints its versions, then answers each tab-separated line with one line:

    load FOLDER ROWS ORDER SOLVER MODE THREADS GAP   the id of the process that will solve
    run REPEATS                                      the best seconds, the peak growth in bytes
    save                                             "saved"
    end                                              "ended", which also reports a dead job

FOLDER holds lambdas as raw doubles, and what `Problem.write` puts there. `save` adds a CSR matrix
with a row for each target and λ: start, feature, value. After resampling, its row is the answer,
and where each target keeps one model, its rows are as `batches.py` describes. For groups and the
other families, `family_referee.py` describes them.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from scipy.sparse import csr_array

SET_UP_SECONDS = 300  # for imports, reading and saving: anything but the timed call


class Failed(Exception):
    """The worker is missing or died."""


def _python(*arguments: str, python: str | Path = sys.executable) -> tuple[str, ...]:
    return (str(python), "-m", "race.worker", *arguments)


_SKLEARN = _python("sklearn.linear_model", "scikit-learn")
COMMANDS = {
    "lassogrid": _python("lassogrid", "lassogrid"),
    "adelie": _python("adelie", "adelie", python=Path(sys.prefix).parent / "adelie/bin/python"),
    "lasso_path": _SKLEARN,
    "LARS": _SKLEARN,
    "Lasso": _SKLEARN,
    "LassoCV": _SKLEARN,
    "Ridge": _SKLEARN,
    "RidgeCV": _SKLEARN,
    "sparse_encode": _SKLEARN,
    "LogisticRegression": _SKLEARN,
    "PoissonRegressor": _SKLEARN,
    "LIBLINEAR": _python("liblinear.liblinearutil", "liblinear-official"),
    "glum": _python("glum", "glum"),
    "himalaya": _python("himalaya", "himalaya"),
    "celer": _python("celer", "celer"),
    "glmnet": ("Rscript", "--vanilla", str(Path(__file__).with_name("glmnet.R"))),
}


class Worker:
    def __init__(self, command: tuple[str, ...], log: IO[str], cpu_time: bool) -> None:
        # Importing adelie would otherwise set OMP_PROC_BIND, which can pin it to one core.
        environment = {**os.environ, "OMP_PROC_BIND": "FALSE"}
        if cpu_time:
            environment |= dict.fromkeys(
                ["RACE_CPU_TIME", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"
            )
        self._cpu_time = cpu_time
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command,
                0,
                stdin=pipe,
                stdout=pipe,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise Failed(error) from None
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._solving = self._process.pid
        self.versions = self._read(SET_UP_SECONDS)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def _clock(self) -> float:
        if not self._cpu_time:
            return time.monotonic()
        with suppress(OSError):  # it may have just ended
            return int(Path(f"/proc/{self._solving}/schedstat").read_text().split()[0]) / 1e9
        return 0

    def _replies_within(self, seconds: float) -> bool:
        end = self._clock() + seconds
        while (left := end - self._clock()) > 0:
            if select.select([self._replies], [], [], left)[0]:
                return True
        return False

    def _read(self, seconds: float) -> str:
        if not self._replies_within(seconds):
            os.kill(self._solving, signal.SIGKILL)
            with suppress(Failed):
                while self._read(SET_UP_SECONDS) != "ended":
                    pass  # an answer that came just too late
            raise TimeoutError
        line = self._replies.readline().decode().strip()
        self._solving = self._process.pid if line == "ended" else self._solving
        if not line:
            self._process.wait()
            raise Failed("its process died")
        return line

    def _ask(self, *request: object, seconds: float = SET_UP_SECONDS) -> str:
        self._requests.write("\t".join(map(str, request)).encode() + b"\n")
        reply = self._read(seconds)
        if reply == "ended" and request != ("end",):
            raise Failed("it raised an error")
        return reply

    def load(self, *job: object) -> None:
        self._solving = int(self._ask("load", *job))

    def run(self, repeats: int, cap: float) -> tuple[float, int]:
        """Seconds and bytes. Past the cap, it ends the job and raises TimeoutError."""
        seconds, growth = self._ask("run", repeats, seconds=cap).split("\t")
        return float(seconds), int(growth)

    def coefficients(self, folder: Path, cols: int) -> csr_array:
        self._ask("save")
        start, feature = (np.fromfile(folder / name, np.int32) for name in ("start", "feature"))
        return csr_array((np.fromfile(folder / "value"), feature, start), (len(start) - 1, cols))

    def end(self) -> None:
        self._ask("end")

    def close(self) -> None:
        if self.alive:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._requests.close()
        self._replies.close()


class Workers:
    """Starts each worker when it is first needed, and again if it has died."""

    def __init__(self, log: IO[str], cpu_time: bool = False) -> None:
        """With `cpu_time`, solvers get one thread, and are timed and stopped by its clock."""
        self._log, self.cpu_time = log, cpu_time
        self._workers: dict[tuple[str, ...], Worker] = {}

    def get(self, solver: str) -> Worker:
        command = COMMANDS[solver]
        if command not in self._workers or not self._workers[command].alive:
            self._workers[command] = Worker(command, self._log, self.cpu_time)
        return self._workers[command]

    def versions(self) -> list[str]:
        return [worker.versions for worker in self._workers.values()]

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
