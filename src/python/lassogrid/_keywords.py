"""The keywords that the solving functions share, and the library's options that they set."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _arguments, _library
from ._family import Family
from ._features import Features
from ._groups import Groups

Columns = str | Iterable[str]
PerFeature = ArrayLike | Mapping[Any, float]
FeatureGroups = ArrayLike | Iterable[Hashable] | Mapping[Any, Hashable]
Measure = Literal["deviance", "mse", "mae", "error", "auc", "concordance"]
Settings = dict[str, Any]
"""Checked values by keyword, with an array for each grid and per-feature option."""


class DataKeywords(TypedDict, total=False):
    """`path` describes these."""

    target: Columns | None
    names: Iterable[str] | None
    ignore: Columns | None
    categorical: Columns | None
    reference: Mapping[str, Any] | Columns | None
    missing: Literal["error", "drop", "fill"]
    weights: ArrayLike | None
    loss: Literal["mean", "sum"]
    intercept: bool
    threads: int | None
    quiet: bool


class PathKeywords(DataKeywords, total=False):
    family: Family
    offset: ArrayLike | None
    positive_class: Any
    event: ArrayLike | None
    start: ArrayLike | None
    strata: ArrayLike | None
    ties: Literal["efron", "breslow"] | None
    n_lambdas: int
    min_ratio: float | None
    radii: ArrayLike | None
    max_nonzeros: int | None
    standardize: bool
    feature_groups: FeatureGroups | None
    joint: bool
    penalty_factor: PerFeature | None
    lower: PerFeature | None
    upper: PerFeature | None
    relax: bool
    tol: float
    max_iter: int | None
    solver: Literal["auto", "fista"]
    device: str
    memory: int | str | None


def refuse_others(function: str, given: Mapping[str, Any], kind: Any) -> None:
    for name in given.keys() - kind.__optional_keys__:
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def _name(choices: tuple[str, ...], name: str, value: str) -> str:
    return choices[_arguments.choice(name, value, choices)]


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "n_lambdas": _arguments.count,
    "lambdas": _arguments.row,
    "radii": _arguments.row,
    "min_ratio": _arguments.positive,
    "max_nonzeros": partial(_arguments.count, least=0),
    "loss": partial(_name, _library.LOSSES),
    "ties": partial(_name, _library.TIES),
    "l1_ratio": _arguments.real,
    "intercept": _arguments.flag,
    "standardize": _arguments.flag,
    "relax": _arguments.flag,
    "joint": _arguments.flag,
    "max_size": _arguments.count,
    "time_limit": _arguments.real,
    "tol": _arguments.positive,
    "max_iter": _arguments.count,
    "solver": partial(_name, _library.SOLVERS),
    "device": lambda name, value: _arguments.text(name, value).decode(),
    "threads": partial(_arguments.count, bits=32),
    "memory": _arguments.size,
}
_UNSET_FEATURES = {"penalty_factor": 1.0, "lower": -np.inf, "upper": np.inf}
_FLAGS = {"intercept", "standardize", "relax", "joint"}  # for which None might be meant as False
_ENUMS = {"loss": _library.LOSSES, "solver": _library.SOLVERS, "ties": _library.TIES}


def _per_feature(name: str, value: Any, features: Features, groups: Groups | None) -> Any:
    is_named = isinstance(value, Mapping) or hasattr(value, "iloc")
    for both in groups.namesakes() if groups and is_named else ():
        if both in value:
            raise ValueError(f"{name}: {both!r} is both a group and a feature outside it")
    members = groups.members() if groups and is_named else None
    return features.each(name, value, _UNSET_FEATURES[name], members)


def check(keywords: Mapping[str, Any], features: Features, groups: Groups | None) -> Settings:
    """Those that set an option. None leaves the library's default."""
    settings = {}
    for name, value in keywords.items():
        if value is None and name not in _FLAGS:
            continue
        if checker := _CHECKS.get(name):
            found = checker(name, value)
        elif name in _UNSET_FEATURES:
            found = _per_feature(name, value, features, groups)
        else:
            continue
        # The caller may change its own array.
        settings[name] = np.array(found, float) if type(found) is np.ndarray else found
    return settings


def options(settings: Settings, groups: Groups | None = None) -> _library.Options:
    made: _library.Options = _library.default_options()
    if groups:
        _library.point(made, "feature_groups", groups.of, "i8")
    for name, value in settings.items():
        if type(value) is np.ndarray:
            _library.point(made, name, value)
        elif name in _ENUMS:
            setattr(made, name, _ENUMS[name].index(value))
        else:
            setattr(made, name, value.encode() if name == "device" else value)
    for grid in settings.keys() & {"lambdas", "radii"}:
        made.n_lambdas = len(settings[grid])
    return made
