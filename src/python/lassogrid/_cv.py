"""lassogrid.cv."""

from ctypes import c_double, c_int64, pointer, string_at
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _kept, _keywords, _library, _plots, _results, _rules, _save
from ._criteria import Criteria
from ._dlpack import to_host
from ._fit import Fit, describe_paths, warn_if_unconverged, wrap
from ._held_out import HeldOut, Plan, Splits, are_splits, list_splits
from ._models import Rows
from ._request import Origin, Request, warn_of_lost_risks
from ._sample import Sample
from ._views import point_at, view, views

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack

# The fields of lassogrid_curve, by their length.
_BY_LAMBDA, _BY_ROW = ("mean", "se"), ("predicted_min", "predicted_1se")
_SINGLE = "l1_ratio", "at_min", "at_1se", "decades_added", "unconverged"
_MEASURES = {
    "deviance": "mean deviance",
    "mse": "mean squared error",
    "mae": "mean absolute error",
    "error": "share misclassified",
    "auc": "AUC",
    "concordance": "concordance",
}


@dataclass(repr=False, eq=False)
class CrossValidation(Fit):
    """The path on all rows, with its error on held-out ones. `at` is "min" by default."""

    l1_ratio: float
    mean: NDArray[np.float64]
    """For each λ, the `measure` on held-out rows."""
    se: NDArray[np.float64]
    """Its standard error, between folds or between the validation rows."""
    at_min: int
    """The row of the least error, or of the largest AUC or concordance."""
    at_1se: int
    """The row of the largest λ whose error is within one `se` of that."""
    held_out: HeldOut
    predicted_min: NDArray[np.float64] | None
    """For each held-out row, as from `predict`. A saved result keeps these only for folds."""
    predicted_1se: NDArray[np.float64] | None
    decades_added: int
    """To an automatic grid, to find the minimum."""
    try_min_ratio: float | None
    """If the error is still falling at an end: a ratio to try, or infinity for larger λ."""
    unconverged: int
    """How many λ missed `tol`, over all the folds."""
    by_fold: NDArray[np.float64] | None = None
    """Folds × λ: each one's own error, for up to 100 folds. A saved result does not keep it."""
    mixes: tuple["CrossValidation", ...] = ()
    """With several `l1_ratio`, the result for each. This one is the best of them."""

    @property
    def path(self) -> Fit:
        """The path alone, which predicts at every λ by default."""
        return Fit(**{field.name: getattr(self, field.name) for field in fields(Fit)})

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self.at_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambdas[self.at_1se])

    @property
    def measure(self) -> str:
        """For the Gaussian, "deviance" is the mean squared error."""
        return self.held_out.measure

    @property
    def _measured(self) -> str:
        is_squared = (self.family, self.measure) == ("gaussian", "deviance")
        is_sum = self._origin.response.joint_targets and self.measure not in ("error", "auc")
        return "summed " * bool(is_sum) + _MEASURES["mse" if is_squared else self.measure]

    @property
    def fold(self) -> NDArray[Any] | None:
        """As in `held_out`."""
        return self.held_out.fold

    def _row(self, at: Any) -> int:
        return self.index("min" if at is None else at)

    def _chosen(self, name: str) -> int:
        rows = {"min": self.at_min, "1se": self.at_1se}
        return rows[name] if name in rows else super()._chosen(name)

    def _columns(self) -> dict[str, NDArray[Any]]:
        l1_ratio = np.broadcast_to(self.l1_ratio, len(self.mean))
        return super()._columns() | {"l1_ratio": l1_ratio, "mean": self.mean, "se": self.se}

    def plot(self, ax: "Axes | None" = None, *, labels: int = _plots.LABELS) -> "Axes":
        """Draws the error with its band and both choices, and up to `labels` other mixes."""
        ax = _plots.axes(ax)
        others = [mix for mix in self.mixes if mix.l1_ratio != self.l1_ratio]
        for k, mix in enumerate(others[: _arguments.count("labels", labels, least=0)]):
            rows, x = _plots.along(ax, *mix._grid())
            colour = _plots.COLOURS[(k + 3) % len(_plots.COLOURS)]
            ax.plot(x, mix.mean[rows], color=colour, linewidth=0.8, label=f"α = {mix.l1_ratio:g}")
        name, grid = self._grid()
        rows, x = _plots.along(ax, name, grid, [self.at_min, self.at_1se])
        mean, se = self.mean[rows], self.se[rows]
        mix_name = f"α = {self.l1_ratio:g}, " if others else ""
        ax.fill_between(x, mean - se, mean + se, color="C0", alpha=0.2, linewidth=0)
        ax.plot(x, mean, color="C0", label=f"{mix_name}± one standard error")
        choices: Any = ("min", self.at_min, "C1", "-"), ("1se", self.at_1se, "C2", "--")
        for choice, row, colour, style in choices:
            size = f"{len(self.selected_groups(choice))} {self._unit}"
            label = f"{choice}: {name} = {grid[row]:.3g}, {size}"
            ax.axvline(grid[row], color=colour, linestyle=style, linewidth=1, label=label)
        if 0 < 20 * mean.min() < mean.max():
            ax.set_yscale("log")
        ax.set_ylabel(f"Held-out {self._measured}")
        ax.legend(fontsize=9, framealpha=0.9, edgecolor="none")
        return ax

    def _shared(self) -> dict[str, Any]:
        ratios = [mix.l1_ratio for mix in self.mixes or (self,)]
        return super()._shared() | self.held_out._shared() | {"l1_ratio": ratios}

    def _describe(self, draft: _save.Draft) -> None:
        mixes, held = self.mixes or (self,), self.held_out
        describe_paths(draft, mixes)
        names = *_BY_LAMBDA, *_BY_ROW, *_SINGLE, "try_min_ratio"
        curves = _save.array([point_at(_library.Curve(), mix, *names) for mix in mixes])
        ratios = [mix.l1_ratio for mix in mixes]
        validation = _library.Validation(len(mixes), curves, ratios.index(self.l1_ratio))
        held._describe(draft.saved, validation, ratios)
        draft.results.append(_save.Found(validation=pointer(validation)))
        if held.observed is not None:
            draft.observed.append(held.observed)

    def __repr__(self) -> str:
        value, nonzeros = self.mean[self.at_min], self.nonzeros
        best = f"{self._measured} {value:.4g}"
        best = f"least RMSE {value**0.5:.4g}" if self._measured == _MEASURES["mse"] else best
        return (
            f"<lassogrid.CrossValidation: {self._origin.response.title()}{best} at λ = "
            f"{self.lambda_min:.4g} with {nonzeros[self.at_min]} of {self._counted()}; "
            f"1se at λ = {self.lambda_1se:.4g} with {nonzeros[self.at_1se]}>"
        )


def cv(
    X: _arguments.DesignLike,
    y: ArrayLike | None = None,
    lambdas: ArrayLike | None = None,
    *,
    folds: int | ArrayLike | Splits | None = None,
    forward: bool = False,
    seed: int = 0,
    groups: ArrayLike | None = None,
    fold_column: str | None = None,
    validation: Any = None,
    measure: _keywords.Measure = "deviance",
    l1_ratio: ArrayLike = 1.0,
    keep: _kept.Keep | None = None,
    **keywords: "Unpack[_keywords.PathKeywords]",
) -> CrossValidation | Any:  # `Any` is the list for a two-dimensional y
    """Chooses λ by cross-validation. Each fold is centred and scaled by its own training rows.

    Given no grid and no `min_ratio`, the grid grows by decades until it holds the minimum.

    Args:
        X: n × p, as for `path`.
        y: n values, n × k for k targets, or the name of a column.
        lambdas: As for `path`.
        folds: How many (10), or a label for each row: rows that share one are a fold. Or a
            scikit-learn splitter, which gets X, y and `groups`; or a list of (train, test) rows.
        forward: For rows in the order of time: each fold is predicted from the rows before it.
        seed: For dealing the folds, which are stratified by class or event. They do not depend on
            the device or the threads.
        groups: A label for each row, or the name of a column. A group stays in one fold.
        fold_column: The name of a column of fold labels.
        validation: In place of folds, held-out data: a pair (X, y), or a data frame that has y's
            column. A third item gives those rows' offset and so on: (X, y, {"offset": values}).
        measure: What to choose by: "deviance", "mse", "mae", "error" (the share misclassified),
            "auc" for the binomial, or "concordance" for Cox.
        l1_ratio: One value, or several to choose among on the same folds.
        keep: "min" or "1se" keeps only that model of each target, as a `Kept`. "pooled" keeps the
            one of `lambdas` that is best for all the targets together.
        **keywords: As for `path`.

    Returns:
        A `CrossValidation`, or for a two-dimensional y without `joint`, `Results` of those.
    """
    _keywords.refuse_others("cv", keywords, _keywords.PathKeywords)
    if folds is not None and (fold_column is not None or validation is not None):
        raise ValueError("folds, fold_column and validation each say what is held out; give one")
    splitter, folds = (folds, None) if are_splits(folds) else (None, to_host("folds", folds))
    if _arguments.flag("forward", forward) and splitter is not None:
        raise ValueError("forward cuts its own folds, so it cannot go with a splitter")
    labelled = isinstance(folds, str) or np.asarray(folds).ndim > 0
    mixes = tuple(_arguments.row("l1_ratio", l1_ratio).tolist())
    own = {"lambdas": lambdas, "groups": groups, "fold_column": folds if labelled else fold_column}
    request = Request(X, y, {**keywords, **own, "l1_ratio": mixes[0] if len(mixes) == 1 else None})
    for name in request.by_row.keys() & {"groups", "fold_column"} if forward else ():
        _rules.check_times(*request.labels(name))
    splits = None if splitter is None else list_splits(splitter, request)

    def solve(part: Request) -> Any:
        plan = Plan(part, seed, validation, mixes if len(mixes) > 1 else (), measure, splits)
        plan.resampling.forward = forward
        if folds is not None and not labelled:
            plan.resampling.folds = _arguments.count("folds", folds, least=2)
        return validate(part, plan, keep)

    return _results.on_own_rows(request, solve, keep)


def _solve(request: Request, plan: Plan) -> tuple[list[_library.Handle], list[_library.Validation]]:
    handles = request.solve(_library.cv, _library.ValidationHandle, request.y, plan.resampling)
    found = [_library.Validation.from_address(handle.value or 0) for handle in handles]
    curves = [each.curves[: each.n_curves] for each in found]
    warn_if_unconverged(request, [[curve.path for curve in own] for own in curves])
    request.warn_unconverged(sum(curve.unconverged for own in curves for curve in own), "folds")
    request.warn_falling(np.array([each.curves[each.best].try_min_ratio for each in found]))
    if request.response.family == "cox":
        risks = [(getattr(curve, name), found[0].n_rows) for curve in curves[0] for name in _BY_ROW]
        warn_of_lost_risks("the model and its measure are sound, but a held-out", *risks)
    return handles, found


def gather(request: Request, plan: Plan, field: str, length: int) -> NDArray[np.float64]:
    """Cross-validates one l1_ratio for just this array of each target's curve, as a row."""
    pairs = zip(*_solve(request, plan), strict=True)
    return np.array([view(handle, getattr(own.curves[0], field), length) for handle, own in pairs])


def validate(request: Request, plan: Plan, keep: str | None = None) -> Any:
    if keep is not None:
        return _results.of_kept(request, _kept.choose(request, keep, plan))
    handles, found = _solve(request, plan)
    origin, names, criteria = request.origin(0), request.targets, request.criteria()
    held_out, training = plan.outcome(handles[0], found[0]), request.training()
    observed = None
    if found[0].fold:
        observed = np.array(request.y, float)
        if request.absent is not None:
            observed[request.absent] = np.nan
        observed = observed.T if request.gives_list else observed[None]

    def make(target: int) -> CrossValidation:  # which must not hold the request, and so the data
        own = replace(origin, target=names[target])
        held = held_out if observed is None else replace(held_out, observed=observed[target])
        mixes = tuple(
            _wrap(
                handles[target],
                curve,
                held,
                own,
                criteria.of_target(target, curve.l1_ratio),
                training,
            )
            for curve in found[target].curves[: found[target].n_curves]
        )
        return replace(mixes[found[target].best], mixes=mixes) if len(mixes) > 1 else mixes[0]

    results = _results.of_request(request, make)
    if request.gives_list and request.response.outputs == 1:
        results._chosen = lambda places, at: _chosen([handles[t] for t in places], at, origin)
    return results


def _chosen(
    handles: list[_library.Handle], at: str, origin: Origin
) -> tuple[Rows, NDArray[np.float64]]:
    lambdas, intercepts, starts, features, values = [], [], [0], bytearray(), bytearray()
    for handle in handles:
        found = _library.Validation.from_address(handle.value or 0)
        curve = found.curves[found.best]
        path, row = _library.result_solutions(curve.path)[0], getattr(curve, f"at_{at}")
        first, end = (c_int64 * 2).from_address(path.coef_start + 8 * row)
        lambdas.append(c_double.from_address(path.lambdas + 8 * row).value)
        intercepts.append(c_double.from_address(path.intercept + 8 * row).value)
        starts.append(starts[-1] + end - first)
        features += string_at(path.coef_feature + 4 * first, 4 * (end - first))
        values += string_at(path.coef_value + 8 * first, 8 * (end - first))
    arrays = np.frombuffer(values), np.frombuffer(features, np.int32), np.array(starts)
    coef = csr_array(arrays, (len(handles), path.n_features))
    return Rows(coef, np.array(intercepts), origin), np.array(lambdas)


def _wrap(
    handle: _library.Handle,
    curve: _library.Curve,
    held_out: HeldOut,
    origin: Origin,
    criteria: Criteria,
    training: Sample | None,
) -> CrossValidation:
    origin = replace(origin, settings=origin.settings | {"l1_ratio": curve.l1_ratio})
    fit = wrap(handle, curve.path, origin, criteria, training)
    by_fold = None
    if curve.by_fold:
        shape = held_out.folds, len(fit.lambdas)
        by_fold = view(handle, curve.by_fold, shape[0] * shape[1]).reshape(shape)
    outputs = origin.response.outputs
    predicted = views(handle, curve, _BY_ROW, held_out.count * outputs)
    if outputs > 1:
        predicted = {name: values.reshape(-1, outputs) for name, values in predicted.items()}
    return CrossValidation(
        **vars(fit),
        **views(handle, curve, _BY_LAMBDA, len(fit.lambdas)),
        **predicted,
        **{name: getattr(curve, name) for name in _SINGLE},
        held_out=held_out,
        try_min_ratio=curve.try_min_ratio or None,
        by_fold=by_fold,
    )
