"""lassogrid.load. docs/files.md describes the folder."""

import csv
import json
from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import chain
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from . import _arguments, _fit, _kept, _library, _subset
from ._criteria import Criteria
from ._cv import CrossValidation
from ._family import Response
from ._features import Features
from ._fit import Fit, Report
from ._groups import Groups
from ._held_out import HeldOut
from ._request import Origin
from ._results import Results
from ._stability import Stability
from ._subset import Subsets
from ._views import TYPES, by_output

_FORMATS = 1, 2, 3
_HEADINGS = {
    "lambdas": "lambda",
    "radii": "radius",
    "sizes": "size",
    "mean": "cv_mean",
    "se": "cv_se",
}

_Summary = dict[str, Any]
_Columns = dict[str, NDArray[Any]]


def _table(path: Path, *text: str) -> _Columns:
    """Its columns, which are numbers unless they begin with `text`. An empty cell is NaN.

    Targets may share a name, so a repeated heading gains a number.
    """
    with path.open(newline="", encoding="utf-8") as file:
        names, first = next(csv.reader(file), []), next(file, "")
        if not first.strip():
            raise ValueError(f"{path.name} has no rows")
        if len(set(names)) < len(names):
            names = [f"{name} [{j}]" if "_" in name else name for j, name in enumerate(names)]
        types = np.dtype([(name, object if name.startswith(text) else float) for name in names])
        rows = np.loadtxt(
            chain([first], file), types, comments=None, delimiter=",", quotechar='"', ndmin=1
        )
    return {name: rows[name].astype(str if name.startswith(text) else float) for name in names}


def _matrix(path: Path, rows: int, features: int) -> tuple[csr_array, Any, Any]:
    """And the features' standard deviations and the intercepts, if it has them."""
    with np.load(path) as arrays:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        matrix = csr_array(parts, shape=(rows, features))
        matrix.check_format(full_check=True)
        return matrix, arrays.get("feature_sd"), arrays.get("intercept")


def _origin(summary: _Summary, columns: _Columns) -> Origin:
    data, settings = summary["data"], dict(summary["settings"])
    names, grid, weighted = (
        tuple(summary["features"]),
        settings.pop("grid"),
        settings.pop("weights"),
    )
    for name in ("penalty_factor", "lower", "upper"):
        if settings.get(name) is not None:
            settings[name] = np.full(len(names), np.array(settings[name], float))
    if "time_limit" in settings:
        settings["time_limit"] = float(settings["time_limit"])
    if grid in ("given", "radii"):
        option, column = ("radii", "radius") if grid == "radii" else ("lambdas", "lambda")
        # Of a grid that was not kept, only the length is known.
        whole_grid = "keep" not in summary
        settings[option] = columns[column] if whole_grid else np.full(settings["n_lambdas"], np.nan)
    encodings = {name: tuple(each["levels"]) for name, each in summary["encodings"].items()}
    unnamed = summary.get("numbered_columns") == len(names) and not encodings
    whole = frozenset(
        name for name, each in summary["encodings"].items() if each["reference"] is None
    )
    means = tuple(map(float, summary["means"])) if "means" in summary else None
    if means is not None and len(means) != len(names):
        raise ValueError(f"it has {len(means)} means for {len(names)} features")
    effect, other = (tuple(summary.get(f"{which}_alleles", ())) for which in ("effect", "other"))
    genetic = (effect, other) if effect else None, summary.get("covariates", 0)
    if not 0 <= genetic[1] < len(names) or (
        effect and {len(effect), len(other)} != {len(names) - genetic[1]}
    ):
        raise ValueError("its alleles and covariates do not fit its features")
    features = Features(len(names), None if unnamed else names, encodings, whole, means, *genetic)
    given = {name: value for name, value in settings.items() if value is not None}
    labels, response = summary.get("feature_groups"), Response.of_summary(summary)
    if labels is not None and len(labels) != len(names):
        raise ValueError(f"it has {len(labels)} feature_groups for {len(names)} features")
    groups = None if labels is None else Groups.of_labels(labels, features)
    target = response.joint_targets[0] if response.joint_targets else data["target"]
    return Origin(features, target, data["rows"], data["sparse"], weighted, given, response, groups)


def _models(
    folder: Path, columns: _Columns, origin: Origin, names: Sequence[str], optional: str
) -> dict[str, Any]:
    """The arrays of a `Fit` or of `Subsets`. `names` are those in path.csv."""
    outputs, models = origin.response.outputs, len(columns["r2"])
    coef, sd, intercept = _matrix(folder / "coef.npz", models * outputs, origin.features.count)
    if outputs > 1:
        columns = columns | {"intercept": np.reshape(intercept, (models, outputs))}
    arrays: dict[str, Any] = {optional: None, "feature_sd": sd}
    for name in names:
        heading, code = _HEADINGS.get(name, name), TYPES.get(name, "f8")
        if name != optional or heading in columns:
            arrays[name] = columns[heading] == 1 if code == "b1" else columns[heading].astype(code)
    return arrays | by_output(coef, arrays["intercept"], outputs)


def _path(folder: Path, summary: _Summary, columns: _Columns, origin: Origin) -> Fit:
    same = [field.name for field in fields(Report) if field.name not in ("lambda_max", "flops")]
    largest, criteria = summary["lambda_max"], summary.get("criteria", {})
    return Fit(
        **_models(folder, columns, origin, _fit.COLUMNS, "radii"),
        report=Report(
            lambda_max=inf if largest is None else largest,
            flops=0,
            **{name: summary[name] for name in same},
        ),
        _origin=origin,
        _criteria=Criteria(
            (columns["aic"], columns["bic"], float(criteria["noise_variance"]))
            if "aic" in columns
            else criteria.get("absent") or "this result was saved without AIC and BIC"
        ),
    )


def _by_output(rows: _Columns, name: str) -> NDArray[Any] | None:
    each = [values for heading, values in rows.items() if heading.startswith(f"{name}_")]
    return np.column_stack(each) if each else rows.get(name)


def _held_out(folder: Path, summary: _Summary) -> tuple[HeldOut, _Columns]:
    """And the columns of folds.csv."""
    about, classes = summary["validation"], summary.get("classes")
    measure = about.get("measure", "deviance")
    _arguments.choice("measure", measure, _library.MEASURES)
    counts = about["seed"], about["folds"], about["rows"]
    held = HeldOut(about["by"], *counts, None, None, None, measure, bool(about.get("forward")))
    if held.by == "file":
        return held, {}
    rows = _table(folder / "folds.csv", "fold", *["observed"] * bool(classes))
    observed = _by_output(rows, "observed")
    if classes and observed is not None:
        # A label that a spreadsheet would run has gained an apostrophe.
        codes = {prefix + label: k for prefix in ("'", "") for k, label in enumerate(classes)}
        observed = np.vectorize(({"nan": np.nan} | codes).__getitem__, [float])(observed)
    fold = rows["fold"] if held.by == "labels" else rows["fold"].astype(np.int32) - 1
    places = rows["row"].astype(np.int64) - 1
    return replace(held, rows=places, fold=fold, observed=observed), rows


def _block(folder: Path, summary: _Summary) -> Any:
    columns, targets = _table(folder / "targets.csv", "target"), tuple(summary["targets"])
    if len(columns["target"]) != len(targets):
        raise ValueError(f"targets.csv has {len(columns['target'])} of the {len(targets)} targets")
    _arguments.choice("keep", summary["keep"], _kept.SAVED)
    origin = replace(_origin(summary, columns), target=targets[0])
    models = _path(folder, summary, columns, origin)
    names = _kept.BY_TARGET if "validation" in summary else _kept.BY_TARGET[:2]
    by_target = {name: columns[_HEADINGS.get(name, name)] for name in names}
    block = _kept.Block(models, targets, summary["keep"], by_target, models._criteria)
    if about := summary.get("validation"):
        block.held_out, block.unconverged = _held_out(folder, summary)[0], about["unconverged"]
        block.l1_ratios = tuple(summary.get("l1_ratios", ()))
    return Results.of_block(block) if len(targets) > 1 else block.item(0)


def _validation(folder: Path, summary: _Summary, columns: _Columns, fit: Fit) -> CrossValidation:
    about, choices = summary["validation"], summary["choices"]
    held, rows = _held_out(folder, summary)
    return CrossValidation(
        **vars(fit),
        l1_ratio=summary["settings"]["l1_ratio"],
        mean=columns["cv_mean"],
        se=columns["cv_se"],
        at_min=choices["min"]["row"],
        at_1se=choices["1se"]["row"],
        held_out=held,
        predicted_min=_by_output(rows, "predicted_min"),
        predicted_1se=_by_output(rows, "predicted_1se"),
        decades_added=about["decades_added"],
        try_min_ratio=float(about["try_min_ratio"] or 0) or None,
        unconverged=about["unconverged"],
    )


def _stability(folder: Path, summary: _Summary, columns: _Columns, origin: Origin) -> Stability:
    about, lambdas = summary["stability"], columns["lambda"]
    frequency, *_ = _matrix(folder / "frequency.npz", len(lambdas), origin.features.count)
    most = frequency.max(axis=0).toarray().ravel()
    return Stability(
        lambdas=lambdas,
        frequency=frequency,
        max_frequency=most,
        selected=np.flatnonzero(most >= about["threshold"]).astype(np.int32),
        unconverged=summary["unconverged"],
        false_selections=float(about["false_selections"]),
        _origin=origin,
        **{name: about[name] for name in ("entrants", "resamples", "threshold", "seed")},
    )


def _read(folder: Path) -> Any:
    summary = json.loads((folder / "summary.json").read_bytes())
    if summary["program"] != "lassogrid" or summary["format"] not in _FORMATS:
        found = summary["format"]
        raise ValueError(f"it has format {found}, and this release reads up to {_FORMATS[-1]}")
    if "keep" in summary:
        return _block(folder, summary)
    if "folders" in summary:
        if any(name in ("", ".", "..") or "/" in name for name in summary["folders"]):
            raise ValueError("it names a folder outside itself")
        parts = {name: _read(folder / name) for name in summary["folders"]}
        if "best" in summary:
            return replace(parts[summary["best"]], mixes=tuple(parts.values()))
        return Results(parts.values())
    columns = _table(folder / "path.csv")
    origin = _origin(summary, columns)
    if summary["command"] == "subset":
        return Subsets(
            **_models(folder, columns, origin, _subset.COLUMNS, "lambdas"), _origin=origin
        )
    if summary["command"] == "stability":
        return _stability(folder, summary, columns, origin)
    fit = _path(folder, summary, columns, origin)
    return _validation(folder, summary, columns, fit) if "validation" in summary else fit


def load(folder: str | PathLike[str]) -> Any:
    """Reads a result folder from `save` or the command line.

    Returns:
        A `Fit`, `CrossValidation`, `Kept`, `Stability` or `Subsets`; or `Results` of those.

    Raises:
        OSError: A file is missing or cannot be read.
        ValueError: The folder is damaged, or from a later release.
    """
    try:
        return _read(Path(folder))
    except (LookupError, TypeError, ValueError, EOFError, BadZipFile) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{folder} cannot be read as a result: {cause}") from error
