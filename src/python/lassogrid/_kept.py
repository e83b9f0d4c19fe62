"""One model for each target, in one block of memory."""

from collections.abc import Sequence
from ctypes import pointer
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import vstack

from . import _arguments, _library, _save
from ._criteria import Criteria
from ._fit import COLUMNS, Fit, describe_paths, wrap
from ._held_out import HeldOut, Plan
from ._request import Request
from ._views import views

Keep = Literal["min", "1se", "pooled", "aic", "bic"]
ONLY, POOLED, EACH = "only", "pooled", "each"
SAVED = ONLY, *get_args(Keep)
_CRITERIA = "aic", "bic"
BY_TARGET = "lambda_max", "l1_ratio", "mean", "se", "lambda_min", "lambda_1se", "try_min_ratio"
_OF_THE_CALL = "choice", "held_out", "unconverged", "l1_ratios"

NO_CRITERIA = "AIC and BIC are not kept with one model for each target"


@dataclass(repr=False, eq=False)
class Kept(Fit):
    """The one model that `keep` chose for a target. Its arrays have one entry."""

    choice: str
    l1_ratio: float
    mean: NDArray[np.float64] | None = None
    """The mean squared error on held-out rows. This and the rest are None if there were none."""
    se: NDArray[np.float64] | None = None
    lambda_min: float | None = None
    lambda_1se: float | None = None
    try_min_ratio: float | None = None
    held_out: HeldOut | None = None
    unconverged: int = 0
    """How many λ missed `tol`, over all the folds and all the call's targets."""
    l1_ratios: tuple[float, ...] = ()
    """Those that were compared, if there were several."""

    def _row(self, at: Any) -> int:
        return 0 if at is None else self.index(at)

    def _chosen(self, name: str) -> int:
        if name != self.choice:
            raise ValueError(f"only the model at {self.choice!r} was kept, not {name!r}")
        return 0

    def _columns(self) -> dict[str, NDArray[Any]]:
        errors = {} if self.mean is None or self.se is None else {"mean": self.mean, "se": self.se}
        return super()._columns() | {"l1_ratio": np.array([self.l1_ratio])} | errors

    def _shared(self) -> dict[str, Any]:
        held = self.held_out._shared() if self.held_out else {}
        return (
            super()._shared()
            | {"choice": self.choice, "l1_ratio": self.l1_ratios, "grid": self._grid()[0]}
            | held
        )

    @classmethod
    def _describe_all(cls, results: Sequence[Any]) -> _save.Draft:
        return Block.of(results).describe()

    def __repr__(self) -> str:
        return (
            f"<lassogrid.Kept: the model at {self.choice}, λ = {self.lambdas[0]:.4g}, with "
            f"{self.nonzeros[0]} of {self.coef.shape[1]} features>"
        )


@dataclass(eq=False)
class Block:
    models: Fit
    """Row t is target t's model."""
    targets: Sequence[str]
    choice: str
    by_target: dict[str, NDArray[np.float64]]
    """Those arrays of lassogrid_models that apply."""
    criteria: Criteria
    """Of the call's whole y."""
    held_out: HeldOut | None = None
    unconverged: int = 0
    l1_ratios: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        """The report's times are those of the whole call, whichever targets are here."""
        largest, converged = self.by_target["lambda_max"].max(), self.models.converged
        own: Any = {"lambda_max": float(largest), "unconverged": int((~converged).sum())}
        self.models.report = replace(self.models.report, **own)

    @classmethod
    def of(cls, kept: Sequence[Kept]) -> "Block":
        first = kept[0]
        columns = {
            name: np.concatenate([getattr(each, name) for each in kept])
            for name in COLUMNS
            if getattr(first, name) is not None
        }
        plain: Any = {field.name: getattr(first, field.name) for field in fields(Fit)}
        models = Fit(**plain | columns | {"coef": vstack([each.coef for each in kept], "csr")})
        by_target = {"lambda_max": np.array([each.report.lambda_max for each in kept])}
        for name in BY_TARGET[1:] if first.held_out else ["l1_ratio"]:
            values = (getattr(each, name) for each in kept)
            by_target[name] = np.hstack([0.0 if value is None else value for value in values])
        targets = tuple(each._origin.target for each in kept)
        about = {name: getattr(first, name) for name in _OF_THE_CALL}
        return cls(models, targets, by_target=by_target, criteria=models._criteria, **about)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"criteria": Criteria(NO_CRITERIA)}  # in place of the data

    def take(self, rows: slice) -> "Block":
        """Some of the targets."""
        models = self.models
        names = [name for name in (*COLUMNS, "coef") if getattr(models, name) is not None]
        part = replace(models, **{name: getattr(models, name)[rows] for name in names})
        by_target = {name: values[rows] for name, values in self.by_target.items()}
        return replace(self, models=part, targets=self.targets[rows], by_target=by_target)

    def holds(self, at: Any) -> bool:
        """Whether `at` plainly means the model that each target has here."""
        if at is None or isinstance(at, str):
            return at is None or at == self.choice != ONLY
        return bool((self.models._grid()[1] == _arguments.real("at", at)).all())

    def columns(self) -> dict[str, NDArray[Any]]:
        """As each item's `_columns`, for all of them."""
        names = () if self.choice == ONLY else ("l1_ratio", "mean", "se")
        own = {name: self.by_target[name] for name in names if name in self.by_target}
        return self.models._columns() | own

    def item(self, target: int) -> Fit:
        """A plain `Fit` if the grid had only this λ."""
        one = self.take(slice(target, target + 1))
        fit, found = one.models, dict(one.by_target)
        fit._origin = replace(fit._origin, target=one.targets[0])
        fit._criteria = self.criteria.of_target(target)
        if self.choice == ONLY:
            return fit
        del found["lambda_max"]
        own: Any = {k: v if k in ("mean", "se") else float(v[0]) for k, v in found.items()}
        own["try_min_ratio"] = own.get("try_min_ratio") or None
        about = {name: getattr(self, name) for name in _OF_THE_CALL}
        return Kept(**vars(fit), **own, **about)

    def describe(self) -> _save.Draft:
        draft, kept = _save.Draft(self.models._origin, self.targets), _library.Models()
        describe_paths(draft, [self.models])
        for name, values in self.by_target.items():
            _library.point(kept, name, values)
        if self.held_out:
            kept.unconverged = self.unconverged
            self.held_out._describe(draft.saved, kept, self.l1_ratios)
        draft.saved.kept, draft.saved.keep = pointer(kept), _library.CHOICES.index(self.choice)
        return draft


def choose(request: Request, keep: str, plan: Plan | None = None) -> Block:
    """For the keyword `keep`. A criterion holds no rows out."""
    _arguments.choice("keep", keep, get_args(Keep))
    if keep not in _CRITERIA and not plan:
        raise ValueError(f"keep={keep!r} needs held-out errors; use cv, or give validation data")
    if keep in _CRITERIA and plan and plan.l1_ratios:
        raise ValueError(f"keep={keep!r} takes one l1_ratio, since it holds no rows out")
    return solve(request, keep, None if keep in _CRITERIA else plan)


def solve(request: Request, choice: str, plan: Plan | None = None) -> Block:
    how = plan and plan.resampling, _library.CHOICES.index(choice)
    (handle,) = request.solve(_library.keep, _library.ModelsHandle, request.y, *how)
    found = _library.Models.from_address(handle.value or 0)
    models = wrap(handle, found.models, request.origin(0), Criteria(NO_CRITERIA))
    arrays = views(handle, found, BY_TARGET, len(request.targets))
    by_target = {name: values for name, values in arrays.items() if values is not None}
    request.warn_missed(~models.converged, models.gap)
    criteria = request.criteria() if choice == ONLY else models._criteria
    block = Block(models, request.targets, choice, by_target, criteria)
    if plan:
        request.warn_unconverged(found.unconverged, "folds")
        request.warn_falling(by_target["try_min_ratio"])
        block.held_out, block.unconverged = plan.outcome(handle, found), found.unconverged
        block.l1_ratios = plan.l1_ratios
    return block
