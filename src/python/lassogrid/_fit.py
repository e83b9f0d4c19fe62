"""A path of models, and how its sweep ran."""

from collections.abc import Sequence
from ctypes import c_double
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arguments, _library, _plots, _save, _survival
from ._criteria import Criteria, Values
from ._models import Choice, Models
from ._outputs import interleaved
from ._request import Origin, Request
from ._sample import Sample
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
_SEPARATED = _library.METHODS.index("separated")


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
    coef: Any
    """A `csr_array` of λ × features; for the multinomial or joint targets, a list of those."""
    intercept: NDArray[np.float64]
    """For the multinomial or joint targets, λ × outputs. For Cox, 0."""
    l1_norm: NDArray[np.float64]
    """Σ f_j |d_j w_j|, with d_j column j's standard deviation, or 1 when not standardising.

    With groups it is Σ f √|g| ‖dw‖₂."""
    r2: NDArray[np.float64]
    """The share of the null deviance that is explained."""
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
    _training: Sample | None = field(default=None, kw_only=True)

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
        """The estimate in AIC and BIC: that of least squares on all features, or else 1."""
        return self._needed_criteria()[2]

    def survival(
        self,
        X: _arguments.DesignLike,
        times: ArrayLike,
        at: Choice | None = None,
        *,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        training: Any = None,
    ) -> NDArray[np.float64]:
        """Rows × times: the chance of no event by each time, under one Cox model.

        Args:
            X: As for `predict`.
            times: One or more, in any order.
            at: The model, as `index` finds it. After cross-validation, "min" by default.
            offset: As for `predict`.
            strata: Likewise, if the model had them.
            training: The data of the fit, in the forms that `cv` takes as `validation`. A result
                needs it once it has been saved or pickled.
        """
        row = self._one(at)
        baseline = _survival.baseline(self, row, times, training, centred=True)
        sample = self._read(X, {"offset": offset, "strata": strata}, row=row)
        return sample.spread(_survival.survival(self, row, sample, *baseline))

    def baseline_hazard(
        self, times: ArrayLike, at: Choice | None = None, *, training: Any = None
    ) -> Any:
        """The cumulative hazard by each time where η = 0; with strata, a dictionary of those.

        The arguments are as for `survival`.
        """
        hazard, strata, _ = _survival.baseline(self, self._one(at), times, training)
        return dict(zip(strata, hazard, strict=True)) if strata else hazard[0]

    def plot(self, ax: "Axes | None" = None, *, labels: int = _plots.LABELS) -> "Axes":
        """Draws the standardised coefficients along the grid, and names the leading features.

        The multinomial has a line for each feature and class. With groups or `joint`, a line is the
        norm of a group.
        """
        ax = _plots.axes(ax)
        rows, x = _plots.along(ax, *self._grid())
        outputs, by_group = self._origin.response.output_names, self.joint or self._origin.groups
        if by_group:
            values, names = self._norms(rows, standardized=True), list(map(str, self.group_names))
        else:
            coef = interleaved(self.coef, rows).multiply(self.feature_sd)
            values, names = coef.reshape(len(rows), -1).tocsr(), list(self.feature_names)
            names = [f"{k}: {name}" for k in outputs for name in names] or names
        # The area under a path favours features that enter early, as well as large ones.
        sizes = np.ravel(abs(values).sum(axis=0))
        drawn = _plots.leading(sizes, labels)
        lines = _plots.draw_lines(ax, x, values[:, drawn].toarray(), labels)
        ax.axhline(0, color="k", linewidth=0.6)
        ax.set_ylabel(
            f"{'Norm of coefficient' if by_group else 'Coefficient'} × standard deviation"
        )
        return _plots.finish(ax, lines, names, drawn, int(np.count_nonzero(sizes)), self._unit)

    def _describe(self, draft: _save.Draft) -> None:
        describe_paths(draft, [self])
        draft.results.append(_save.Found())

    def __getstate__(self) -> dict[str, Any]:
        self._find_criteria()  # which lets go of the data
        return vars(self) | {"_training": None}

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Fit: {self._origin.response.title()}{len(self.lambdas)} λ from "
            f"{self.lambdas[0]:.4g} to {self.lambdas[-1]:.4g}, {self._counted()}, "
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


def wrap(
    result: _library.Handle,
    address: int | None,
    origin: Origin,
    criteria: Criteria,
    training: Sample | None = None,
) -> Fit:
    """The lassogrid_result at `address`, which `result` owns."""
    solutions = _library.result_solutions(address)[0]
    report = _read_report(_library.result_report(address)[0])
    arrays = models(result, solutions, COLUMNS, solutions.n_lambdas)
    return Fit(**arrays, report=report, _origin=origin, _criteria=criteria, _training=training)


def warn_if_unconverged(request: Request, paths: Sequence[Sequence[int | None]]) -> None:
    """`paths` has the addresses of each target's lassogrid_results."""
    reports = [[_library.result_report(path)[0] for path in own] for own in paths]
    missed = [sum(report.unconverged for report in own) for own in reports]
    separated = [sum(report.solved_by[_SEPARATED] for report in own) for own in reports]
    request.warn_separated(separated)
    if sum(missed) > sum(separated):
        found = [_library.result_solutions(path)[0] for own in paths for path in own]
        gaps = [np.array((c_double * each.n_lambdas).from_address(each.gap)) for each in found]
        request.warn_missed(missed, np.concatenate(gaps))
