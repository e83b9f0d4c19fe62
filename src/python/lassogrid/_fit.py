"""A path of models, and how its sweep ran."""

from collections.abc import Sequence
from ctypes import c_double
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from . import _library, _plots, _save
from ._criteria import Criteria, Values
from ._models import Models
from ._request import Origin, Request
from ._views import models, point_at

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = (
    "lambdas",
    "radii",
    "intercept",
    "l1_norm",
    "r2",
    "objective",
    "gap",
    "iterations",
    "converged",
)
"""The arrays of a `Fit` that have an entry for each λ."""


@dataclass
class Report:
    """How a sweep ran."""

    device: str
    """Either cpu or cuda:N."""
    device_name: str
    threads: int
    lambda_max: float
    """The smallest λ that selects no penalised feature; infinite for ridge."""
    unconverged: int
    solved_by: dict[str, int]
    """How many λ each method solved."""
    seconds: dict[str, float]
    """The time in each phase."""
    transfer_seconds: float
    """The part of that time spent moving data to and from a GPU."""
    flops: float
    """In matrix products, factorisations and triangular solves."""


@dataclass(repr=False, eq=False)
class Fit(Models):
    """The model at every λ: one entry or row per λ, in the grid's order and the data's units."""

    _COLUMNS = COLUMNS

    lambdas: NDArray[np.float64]
    """With radii, the λ that gives the same answer."""
    radii: NDArray[np.float64] | None
    """None unless the grid was of radii."""
    coef: csr_array
    """λ × features."""
    intercept: NDArray[np.float64]
    l1_norm: NDArray[np.float64]
    """Σ f_j |d_j w_j|, with d_j column j's standard deviation, or 1 when not standardising."""
    r2: NDArray[np.float64]
    objective: NDArray[np.float64]
    gap: NDArray[np.float64]
    """A bound on the duality gap over all features, as a fraction of the objective."""
    iterations: NDArray[np.int64]
    """FISTA iterations plus changes of support."""
    converged: NDArray[np.bool_]
    """gap ≤ tol."""
    feature_sd: NDArray[np.float64]
    """One per feature: its weighted 1/n standard deviation."""
    report: Report
    _origin: Origin
    _criteria: Criteria

    def _grid(self) -> tuple[str, NDArray[Any]]:
        return ("λ", self.lambdas) if self.radii is None else ("radius", self.radii)

    def _chosen(self, name: str) -> int:
        if name in ("min", "1se"):
            raise ValueError(f"at={name!r} needs held-out errors; use cv, or give validation data")
        if name not in ("aic", "bic"):
            raise ValueError(f"at must be a number, 'min', '1se', 'aic' or 'bic', not {name!r}")
        return int(np.argmin(getattr(self, name)))

    def _find_criteria(self) -> Values | str:
        solutions = self._solutions()
        for name in ("lambdas", "r2"):
            _library.point(solutions, name, np.broadcast_to(getattr(self, name), len(self.gap)))
        return self._criteria.find(solutions)

    def _needed_criteria(self) -> Values:
        found = self._find_criteria()
        if isinstance(found, str):
            raise ValueError(found)
        return found

    @property
    def aic(self) -> NDArray[np.float64]:
        """For each λ. Raises ValueError where the noise cannot be estimated, as when n ≤ p."""
        return self._needed_criteria()[0]

    @property
    def bic(self) -> NDArray[np.float64]:
        """As `aic`."""
        return self._needed_criteria()[1]

    @property
    def noise_variance(self) -> float:
        """The estimate in AIC and BIC: that of least squares on all features."""
        return self._needed_criteria()[2]

    def plot(self, ax: "Axes | None" = None, *, labels: int = _plots.LABELS) -> "Axes":
        """Draws the standardised coefficients along the grid, and names the leading features."""
        ax = _plots.axes(ax)
        rows, x = _plots.along(ax, *self._grid())
        coef = self.coef[rows]
        # The area under a path favours features that enter early, as well as large ones.
        sizes = abs(coef).sum(axis=0) * self.feature_sd
        drawn = _plots.leading(sizes, labels)
        lines = _plots.draw_lines(ax, x, coef[:, drawn].toarray() * self.feature_sd[drawn], labels)
        ax.axhline(0, color="k", linewidth=0.6)
        ax.set_ylabel("Coefficient × standard deviation")
        return _plots.finish(ax, lines, self.feature_names, drawn, int(np.count_nonzero(sizes)))

    def _describe(self, draft: _save.Draft) -> None:
        describe_paths(draft, [self])
        draft.results.append(_save.Found())

    def __getstate__(self) -> dict[str, Any]:
        self._find_criteria()  # which lets go of the data
        return self.__dict__

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Fit: {len(self.lambdas)} λ from {self.lambdas[0]:.4g} to "
            f"{self.lambdas[-1]:.4g}, {self.coef.shape[1]} features, "
            f"worst gap {self.gap.max():.1e}, {self.report.unconverged} unconverged>"
        )


def _read_report(found: _library.Report) -> Report:
    return Report(
        device=found.device.decode(),
        device_name=found.device_name.decode(errors="replace"),
        threads=found.threads,
        lambda_max=found.lambda_max,
        unconverged=found.unconverged,
        solved_by=dict(zip(_library.METHODS, found.solved_by[:], strict=True)),
        seconds=dict(zip(_library.PHASES, found.seconds[:], strict=True)),
        transfer_seconds=found.transfer_seconds,
        flops=found.flops,
    )


def _describe_report(report: Report) -> _library.Report:
    lists = {
        "solved_by": tuple(report.solved_by.get(name, 0) for name in _library.METHODS),
        "seconds": tuple(report.seconds.get(name, 0) for name in _library.PHASES),
    }
    texts = {"device": report.device.encode(), "device_name": report.device_name.encode()}
    return _library.Report(**vars(report) | lists | texts)


def _describe_criteria(fit: Fit) -> Any:
    found = fit._find_criteria()
    if isinstance(found, str):
        return _save.Criteria(absent=found.encode())
    return point_at(_save.Criteria(), fit, "aic", "bic", "noise_variance")


def describe_paths(draft: _save.Draft, fits: Sequence[Fit]) -> None:
    kept = [name for name in COLUMNS if name != "intercept"]  # which _solutions has checked
    draft.paths += [point_at(fit._solutions(), fit, *kept, "feature_sd") for fit in fits]
    draft.reports += [_describe_report(fit.report) for fit in fits]
    draft.criteria += [_describe_criteria(fit) for fit in fits]


def wrap(result: _library.Handle, address: int | None, origin: Origin, criteria: Criteria) -> Fit:
    """The lassogrid_result at `address`, which `result` owns."""
    solutions = _library.result_solutions(address)[0]
    report = _read_report(_library.result_report(address)[0])
    arrays = models(result, solutions, COLUMNS, solutions.n_lambdas)
    return Fit(**arrays, report=report, _origin=origin, _criteria=criteria)


def warn_if_unconverged(request: Request, paths: Sequence[Sequence[int | None]]) -> None:
    """`paths` has the addresses of each target's lassogrid_results."""
    missed = [sum(_library.result_report(path)[0].unconverged for path in own) for own in paths]
    if any(missed):
        found = [_library.result_solutions(path)[0] for own in paths for path in own]
        gaps = [np.array((c_double * each.n_lambdas).from_address(each.gap)) for each in found]
        request.warn_missed(missed, np.concatenate(gaps))
