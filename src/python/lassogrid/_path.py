"""lassogrid.path."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _arguments, _kept, _library, _results
from ._cv import validate
from ._family import Family
from ._fit import Fit, warn_if_unconverged, wrap
from ._held_out import Plan
from ._keywords import Columns, FeatureGroups, Measure, PerFeature
from ._request import Request


def path(
    X: _arguments.DesignLike,
    y: ArrayLike | None = None,
    lambdas: ArrayLike | None = None,
    *,
    family: Family = "gaussian",
    offset: ArrayLike | None = None,
    positive_class: Any = None,
    event: ArrayLike | None = None,
    start: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    ties: Literal["efron", "breslow"] | None = None,
    n_lambdas: int = 1000,
    min_ratio: float | None = None,
    radii: ArrayLike | None = None,
    max_nonzeros: int | None = None,
    l1_ratio: float = 1.0,
    loss: Literal["mean", "sum"] = "mean",
    intercept: bool = True,
    standardize: bool = True,
    weights: ArrayLike | None = None,
    feature_groups: FeatureGroups | None = None,
    joint: bool = False,
    penalty_factor: PerFeature | None = None,
    lower: PerFeature | None = None,
    upper: PerFeature | None = None,
    relax: bool = False,
    tol: float = 1e-6,
    max_iter: int | None = None,
    solver: Literal["auto", "fista"] = "auto",
    device: str = "auto",
    threads: int | None = None,
    memory: int | str | None = None,
    validation: Any = None,
    measure: Measure | None = None,
    keep: _kept.Keep | None = None,
    target: Columns | None = None,
    names: Iterable[str] | None = None,
    ignore: Columns | None = None,
    categorical: Columns | None = None,
    reference: Mapping[str, Any] | Columns | None = None,
    missing: Literal["error", "drop", "fill"] = "error",
    quiet: bool = False,
) -> Fit | Any:  # `Any` is the list for a two-dimensional y, which no static type can tell apart
    """Solves the lasso, the elastic net or ridge at every λ of a grid.

    With r = y − b − Xw, weights v, penalty factors f, α = `l1_ratio` and d_j column j's standard
    deviation, it minimises Σ v r² / 2Σv + λ Σ f_j (α|d_j w_j| + ½(1 − α)(d_j w_j)²). The other
    families put a row's deviance at η = offset + b + Xw in place of its r².

    Args:
        X: n × p. A float32, float64, int8 or uint8 array is read in place, with any strides. So is
            a SciPy CSC or CSR matrix; other sparse formats are converted. A pandas or polars
            data frame keeps its names, and its text columns become indicators. An array on a GPU
            is read there, as such a y is.
        y: n values, n × k for k targets, or the name of a column.
        lambdas: Values ≥ 0 in any order. By default a geometric grid down from λmax.
        family: What y is: any numbers ("gaussian"), two labels or proportions ("binomial"), counts
            ("poisson"), several labels ("multinomial") or survival times ("cox").
        offset: Added to η: one for each row, or the name of a column. For the multinomial it is
            rows × classes, or a list of names.
        positive_class: The label whose log-odds is η, for the binomial. By default the later one.
        event: For Cox: 1 for each row, or 0 if it is censored; or the name of a column. It is
            required; `event=1` says that no row is censored.
        start: For Cox, likewise: a row is at risk after this time.
        strata: For Cox, likewise: labels of the rows that share a baseline hazard.
        ties: For Cox: "efron", the default, or "breslow".
        n_lambdas: The length of the default grid.
        min_ratio: Its last λ over its first. By default 1e-3, or 1e-2 if n < p.
        radii: In place of λ, bounds on Σ f_j |d_j w_j|. Needs `l1_ratio` 1.
        max_nonzeros: The path stops before the first λ that selects more features.
        l1_ratio: From 0 for ridge to 1 for the lasso.
        loss: "sum" minimises Σ v r² + λ Σ f_j (α|d_j w_j| + (1 − α)(d_j w_j)²) instead.
        intercept: Whether to fit b.
        standardize: If false, d_j = 1. Coefficients are in the data's own units either way.
        weights: One ≥ 0 for each row, or the name of a column.
        feature_groups: Features that share a label enter or leave together, and their group g costs
            λ f √|g| (α‖dw‖₂ + ½(1 − α)‖dw‖₂²). A label for each feature; a mapping from some
            features' names to labels; or "columns", which groups each text column's indicators.
        joint: Whether y's columns, or the multinomial's classes, share their features. They are
            then the outputs of one model, whose loss is the sum of theirs.
        penalty_factor: One for all features, one each, or a mapping from some names of features or
            groups to theirs. 0 leaves a feature unpenalised, and infinity excludes it.
        lower: Bounds ≤ 0 on the coefficients, given likewise.
        upper: Bounds ≥ 0, likewise.
        relax: Whether to refit each support without the penalty.
        tol: The largest relative duality gap that counts as converged.
        max_iter: The most FISTA iterations for one λ. By default 100,000.
        solver: "auto" gives exact answers; "fista" is FISTA alone, stopped at `tol`.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: By default one for each processor that this process may use.
        memory: Bytes to keep within, or a size such as "2G". An X of over half that is streamed if
            it is mapped from a file, as by `np.load(..., mmap_mode="r")`. By default no limit.
        validation: Held-out data to choose λ by, as for `cv`. The result is a `CrossValidation`.
        measure: What the validation data judges by, as for `cv`.
        keep: "aic" or "bic", or with validation data those of `cv`: keeps only that model of each
            target, as a `Kept`.
        target: In place of y, a column of X or a list of them.
        names: One for each column of X. By default a data frame's, or else x1, x2, …
        ignore: Columns to leave out.
        categorical: Columns to turn into indicators, whatever they hold.
        reference: A mapping from text columns to the level that gets no indicator, or columns whose
            first level gets none. By default only the first of two, with an intercept.
        missing: "drop" leaves out the rows that have a missing value. "fill" gives a number its
            column's mean and text the level "NA", in new data too, and leaves a row out of the
            targets that it lacks.
        quiet: Whether to do without the progress bar and `DataWarning`.

    Returns:
        A `Fit`, or for a two-dimensional y without `joint`, `Results` with one per column.

    Raises:
        ValueError: Bad data or options.
        MemoryError: On the host or the device.
        RuntimeError: The device is missing or failed.
    """
    request = Request(X, y, dict(locals()))
    return _results.on_own_rows(request, lambda own: _solve(own, validation, measure, keep), keep)


def _solve(request: Request, validation: Any, measure: str | None, keep: str | None) -> Any:
    if validation is not None:
        return validate(request, Plan(request, validation=validation, measure=measure), keep)
    if measure is not None:
        raise ValueError("measure needs held-out rows; use cv, or give validation data")
    if keep is not None:
        return _results.of_kept(request, _kept.choose(request, keep))
    return solve_path(request)


def solve_path(request: Request) -> Any:
    can_keep = request.response.family == "gaussian" and not request.is_grouped
    if can_keep and request.options.n_lambdas == 1 and len(request.targets) > 1:
        return _results.of_kept(request, _kept.solve(request, _kept.ONLY))
    handles = request.solve(_library.path, _library.ResultHandle, request.y)
    warn_if_unconverged(request, [[handle.value] for handle in handles])
    origin, names, criteria = request.origin(0), request.targets, request.criteria()
    training = request.training()

    def make(target: int) -> Fit:  # which must not hold the request, and with it the data
        own, handle = replace(origin, target=names[target]) if target else origin, handles[target]
        return wrap(handle, handle.value, own, criteria.of_target(target), training)

    return _results.of_request(request, make)
