"""One record per solver, workload and grid, and their CSV file."""

import csv
import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from math import nan
from pathlib import Path
from typing import get_type_hints

# lassogrid's entries and the mode that each stands for.
OURS, FISTA, OWN_UNITS = "lassogrid", "lassogrid-fista", "lassogrid-own-units"
WARM = "lassogrid-warm-start"
OUR_MODES = {OURS: "auto", FISTA: "fista", OWN_UNITS: "own-units", WARM: "warm-start"}
PATH_PEERS = ("lasso_path", "LARS", "celer", "adelie", "glmnet")
SINGLE_PEERS = ("Lasso", "celer")
RIDGE_PEERS = ("Ridge", "lasso_path", "adelie", "glmnet")
CV_PEERS = ("LassoCV", "celer", "adelie", "glmnet")
BATCH_PEERS = ("himalaya", "RidgeCV", "Ridge", "Lasso", "sparse_encode", "LassoCV")
FAMILY_PEERS = ("glmnet", "adelie", "glum")
GROUP_PEERS = ("adelie", "glmnet", "lasso_path")
LOGISTIC_PEERS = ("LIBLINEAR", "LogisticRegression")
_GAUSSIAN_PEERS = PATH_PEERS + SINGLE_PEERS + RIDGE_PEERS + CV_PEERS + BATCH_PEERS
PEERS = tuple(
    dict.fromkeys(_GAUSSIAN_PEERS + FAMILY_PEERS + LOGISTIC_PEERS + ("PoissonRegressor",))
)
SYRK = "SYRK"  # no solver, but timed beside them


@dataclass(frozen=True)
class Entry:
    workload: str
    rows: int
    cols: int
    n_lambdas: int
    solver: str
    mode: str = ""
    threads: int = 0
    status: str = "ok"
    """Or capped (`seconds` is the cap), wrong, uncertified or failed."""
    seconds: float = nan
    gap: float = nan
    """The worst relative duality gap, recomputed; after resampling, the answer's worst error."""
    excess: float = nan
    """The worst relative excess of the objective over the best that any solver had found."""
    peak_bytes: int = 0
    """How far the first call raised the process's resident memory; 0 for glmnet."""
    nonzeros: int = 0
    most_active: int = 0
    ever_active: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @property
    def valid(self) -> bool:
        return self.status == "ok"


class Results:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, int, str], Entry] = {}

    def add(self, entry: Entry) -> None:
        self._entries[entry.workload, entry.n_lambdas, entry.solver] = entry

    def get(self, workload: str, n_lambdas: int, solver: str) -> Entry | None:
        return self._entries.get((workload, n_lambdas, solver))

    def of(self, workloads: Iterable[str], n_lambdas: int, solver: str) -> list[Entry]:
        return [entry for name in workloads if (entry := self.get(name, n_lambdas, solver))]

    def fastest_peer(self, workload: str, n_lambdas: int) -> Entry | None:
        """The fastest valid peer; or a capped one, where that cap is the only bound known."""
        peers = (self.get(workload, n_lambdas, name) for name in PEERS)
        contenders = [entry for entry in peers if entry and entry.status in ("ok", "capped")]
        return min(contenders, key=lambda entry: entry.seconds, default=None)

    def speed_up(self, ours: Entry) -> float:
        """NaN without a peer, or where lassogrid did not certify every λ."""
        peer = self.fastest_peer(ours.workload, ours.n_lambdas)
        return peer.seconds / ours.seconds if peer and ours.valid else nan

    def all_certified(self) -> bool:
        return all(entry.valid for entry in self._entries.values() if entry.solver in OUR_MODES)

    def write(self, file: Path) -> None:
        """Whole or not at all, since another run may be reading it."""
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        with draft.open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(field.name for field in fields(Entry))
            writer.writerows(map(astuple, self._entries.values()))
        draft.replace(file)

    @classmethod
    def read(cls, file: Path) -> "Results":
        results, types = cls(), get_type_hints(Entry)
        with file.open(newline="") as stream:
            for row in csv.DictReader(stream):
                results.add(Entry(**{name: types[name](row[name]) for name in types}))
        return results
