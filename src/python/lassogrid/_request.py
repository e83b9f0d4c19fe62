"""A call's data and keywords, made ready for the library."""

import copy
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isinf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import (
    _arguments,
    _by_row,
    _call,
    _features,
    _keywords,
    _library,
    _mapped,
    _rules,
    _sample,
    _targets,
)
from ._columns import Columns
from ._criteria import NOT_FOR_GROUPS, Criteria
from ._dlpack import DeviceArray, to_host
from ._family import WITH_CLASSES, Response, Target
from ._gaps import Gaps, filled
from ._genotypes import Genotypes
from ._groups import Groups
from ._table import Table, as_names, check_order, is_frame

_MANY_TARGETS = 8  # from which targets.c lets one equal a feature that has no name
_COLUMN_KEYWORDS = ("target", "names", "ignore", "categorical", "reference")
_TARGET = re.compile(r"column (\d+) of y")
_TWO_COLUMNS = re.compile(r"columns (\d+) and (\d+)(?= are in one group)")


class ConvergenceWarning(UserWarning):
    """Some λ missed `tol`, or have no answer; `Fit.converged` says which."""


class GridWarning(UserWarning):
    """The least error is at an end of the grid, and still falling."""


class DataWarning(UserWarning):
    """Rows were dropped, or some input looks mistaken. `quiet=True` turns these off."""


def warn(message: str, category: type[Warning]) -> None:
    """From the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_lost_risks(subject: str, *arrays: tuple[int, int]) -> None:
    """Each array of relative risks is an address and a length."""
    if fault := next(filter(None, (_rules.check_risks(*array) for array in arrays)), None):
        warn(f"{subject} {fault.decode()}", RuntimeWarning)


@dataclass(frozen=True)
class Origin:
    """What a result came from, without the data."""

    features: _features.Features
    target: str
    rows: int
    sparse: bool
    weighted: bool
    settings: _keywords.Settings
    response: Response = Response()  # noqa: RUF009  # which old pickles fall back on
    groups: Groups | None = None


def _references(given: Any) -> list[str]:
    """As the command line takes them."""
    if isinstance(given, Mapping):
        return [f"{column}={level}" for column, level in given.items()]
    return as_names(given)


class Request:
    X: Any
    """As `_arguments.matrix` gives it."""
    y: _arguments.Dense
    """As the library takes it."""
    features: _features.Features
    response: Response
    groups: Groups | None = None
    """Of the features."""
    targets: Sequence[str]
    by_row: _by_row.Arrays
    """The weights, groups, offset and so on that were given."""
    kept: NDArray[np.intp] | None = None
    """The rows that are left, if any were dropped."""
    absent: NDArray[np.bool_] | None = None
    """The cells of y that only stand in for missing ones, if targets have their own rows."""
    _whole: "tuple[Request, int] | None" = None
    """The request of which this is one target."""

    def __init__(self, X: Any, y: Any, keywords: Mapping[str, Any], as_given: bool = False) -> None:
        """`as_given` takes any target and any grid, as scikit-learn does."""
        self._wants_minimum = not as_given
        self._keywords = keywords
        X, y = self._placed("X", X), self._placed("y", y)
        self.watch = _mapped.Watch(X, y)
        self.quiet = _arguments.flag("quiet", keywords.get("quiet", False))
        self._missing = keywords.get("missing", "error")
        _arguments.choice("missing", self._missing, _rules.MISSING)
        self._notes: list[str] = []
        if y is not None and keywords.get("target") is not None:
            raise ValueError("give y or target, not both")
        if (
            is_frame(X)
            and isinstance(y, (list, tuple))
            and 0 < len(y) != len(X)
            and all(isinstance(name, str) and name in X.columns for name in y)
        ):
            raise ValueError(f"y holds values, or names one column; pass target={list(y)!r}")
        self._target = y if isinstance(y, str) else keywords.get("target")
        family = keywords.get("family", "gaussian")
        _arguments.choice("family", family, _library.FAMILIES)
        if keywords.get("ties") is not None and family != "cox":
            raise ValueError(f'ties is for family="cox", not "{family}"')
        given = {n: to_host(n, keywords[n]) for n in _by_row.ALL if keywords.get(n) is not None}
        if type(X) is Genotypes:
            y, given = X.in_order(y), {name: X.in_order(each) for name, each in given.items()}
        check_order(X=X, y=y, **{_by_row.keyword(name): given[name] for name in given})
        named = _by_row.named(given)
        used = [name for name in _by_row.OF_A_MODEL if name in given]
        self.response = Response(family, by_row={name: named.get(name, ()) for name in used})
        picks = [name for name in _COLUMN_KEYWORDS if keywords.get(name) is not None]
        if type(X) is Genotypes:
            if picks or named or isinstance(y, str):
                raise ValueError(
                    "Genotypes have only markers and covariates as columns; pass y and any "
                    "other values by row as arrays or series"
                )
            self._read_genotypes(X, y, given)
            if X.covariates and keywords.get("penalty_factor") is None:
                keywords = {**keywords, "penalty_factor": 1}  # which spares the covariates
        elif picks or named or is_frame(X) or isinstance(y, str):
            self._read_table(Table(X, keywords.get("names")), y, given, named)
        else:
            self.X = _arguments.matrix(X)
            self.features = _features.Features(self.X.shape[1])
            self._read_rows(y, given, self.X.shape[0])
            if self._drop_rows(lambda: Gaps(self.X, None).by_column()) and self._missing != "fill":
                self.X = self.X[self.kept]
        if self._missing == "fill":
            self._fill()
        if family == "cox" and "event" not in given:  # a column of events would be a feature
            raise ValueError(
                'family="cox" needs event=, with 1 for an event and 0 for a censored time; if no '
                "row is censored, pass event=1"
            )
        self.x = _arguments.design(self.X)
        if keywords.get("feature_groups") is not None:
            self.groups = Groups.read(
                keywords["feature_groups"], self.features, as_names(keywords.get("ignore"))
            )
            self._notes += self.groups.notes()
        self.settings = _keywords.check(keywords, self.features, self.groups)
        self._join_targets()
        if family == "cox":
            self.settings.setdefault("ties", _library.TIES[0])
        self.options = _keywords.options(self.settings, self.groups)
        self._describe_response(given.get("offset"), named.get("offset", ()))
        if not as_given:
            self._check_targets()

    def _placed(self, name: str, values: Any) -> Any:
        """Data on a GPU stays there, unless the CPU is to solve."""
        device = self._keywords.get("device")
        return to_host(name, values) if isinstance(device, str) and device == "cpu" else values

    def _join_targets(self) -> None:
        """With one output `joint` changes nothing, and so is forgotten. The library refuses Cox."""
        is_multinomial = self.response.family == "multinomial"
        if not self.settings.pop("joint", False):
            return
        if len(self.targets) > 1 and not is_multinomial:
            self.response = replace(self.response, joint_targets=tuple(self.targets))
        if len(self.targets) > 1 or is_multinomial or self.response.family == "cox":
            self.settings["joint"] = True

    @property
    def is_grouped(self) -> bool:
        """Whether any coefficients share a penalty."""
        groups = self.groups
        return "joint" in self.settings or bool(groups and len(groups.names) < len(groups.of))

    @property
    def models(self) -> int:
        """How many results there will be."""
        return 1 if self.response.joint_targets else len(self.targets)

    @property
    def gives_list(self) -> bool:
        return self.y.ndim == 2 and not self.response.joint_targets

    def _describe_response(self, offset: Any, offset_names: Sequence[str]) -> None:
        """From the rows that are left, since a class may have gone with the others."""
        self.response = self._read.complete(self.response, self._keywords.get("positive_class"))
        self.response.order_offset(self.by_row, offset, offset_names)
        self.y = self._read.numbered(self.response)
        self.response.describe(self.options)
        _by_row.point(self.options, self.by_row, self.response.offsets)

    def _check_targets(self) -> None:
        """Many targets of a bare array are not even read, and nor is data on a GPU."""
        names, y = self.features.given_names or (), self._read.values
        is_wanted = names or len(self.targets) < _MANY_TARGETS
        if is_wanted and not self.x.device and isinstance(y, np.ndarray):
            y = y if self.absent is None else np.where(self.absent, np.nan, y)
            about = self.x, names, self.options, self.features.means
            self._notes += _rules.check_targets(*about, y, self.targets)
            if "event" in self.by_row:
                _rules.check_targets(*about, self.by_row["event"], ["event"])

    def _read_rows(
        self, y: Any, given: Mapping[str, Any], rows: int, targets: Sequence[str] = ()
    ) -> None:
        name = (targets or _targets.names_of(y, ()))[0]
        self._read = Target.read(name, y, self.response.family, self._missing)
        if targets and not isinstance(self._target, str):
            self._read.values = np.reshape(self._read.values, (rows, len(targets)))
        self.targets = targets or _targets.names_of(y, self._read.values.shape)
        if len(self._read.values) != rows:
            raise ValueError(f"X has {rows} rows but y has {len(self._read.values)}")
        self.rows_given, self.by_row = rows, _by_row.checked(given, rows)

    def _read_genotypes(self, X: Genotypes, y: Any, given: Mapping[str, Any]) -> None:
        self.X, self.features = X, X.features()
        for note in X.notes:
            self._note(note)
        self._read_rows(y, given, len(X))
        if self._drop_rows(list):
            self.X = X.take(self.kept, _arguments.size("memory", self._keywords.get("memory") or 0))

    def _read_table(
        self, table: Table, y: Any, given: dict[str, Any], named: _by_row.Named
    ) -> None:
        keywords, missing = self._keywords, self._missing
        categorical = as_names(keywords.get("categorical"))
        classes = as_names(self._target) if self.response.family in WITH_CLASSES else []
        roles = _rules.Roles(
            table.names,
            targets=as_names(self._target),
            ignore=as_names(keywords.get("ignore")),
            categorical=[name for name in categorical if name not in classes],
            references=_references(keywords.get("reference")),
            **_by_row.claims(named),
        )
        given |= _by_row.from_table(table, roles, named, missing)
        targets = tuple(table.names[j] for j in roles.places(_rules.TARGET))
        y = _by_row.target_columns(table, roles, self.response.family, missing) if targets else y
        self._read_rows(y, given, table.rows, targets)
        if set(categorical) & set(classes):
            self._read.as_categorical()

        intercept = _arguments.flag("intercept", keywords.get("intercept", True))
        with _rules.Faults(table.names) as faults:
            columns = Columns.of_features(
                table, roles, missing, (), intercept=intercept, faults=faults
            )
            y, fills = np.asarray(self._read.values), missing == "fill"
            totals = table.is_frame and table.rows > 0 and columns.check_numbers(y, fills, faults)
            if faults and missing == "error" and (gaps := columns.number_gaps()):
                faults.more.append(gaps.refusal())
        self._notes += roles.notes + columns.notes
        self._drop_rows(lambda: columns.number_gaps().by_column() + columns.word_gaps(), totals)
        if self.kept is not None and (totals or not fills):  # a level may go with the other rows
            rows = np.arange(table.rows - 1) if fills else self.kept
            table, texts = table.take(rows), set(columns.text_places)
            columns = Columns.of_features(table, roles, missing, texts, intercept=intercept)
        self.features, self.X = _features.Features.of(columns), columns.matrix()

    def _drop_rows(self, gaps: Callable[[], Any], totals: bool = False) -> bool:
        """From all but X: those with a gap that is not to be filled, and one of totals."""
        if self._missing == "error" and not totals:
            return False
        y, fills = self._read.values, self._missing == "fill"
        has_own_rows = fills and len(self.targets) > 1 and not self._keywords.get("joint")
        keep = np.ones(len(y), bool)
        if self._missing != "error":
            arrays: dict[str, Any] = {
                _by_row.keyword(name): values for name, values in self.by_row.items()
            }
            name = self.targets[0] if len(self.targets) == 1 else "y"
            arrays[name] = np.fmax.reduce(y, 1) if has_own_rows else y
            keep, notes = _by_row.complete(() if fills else gaps(), arrays, len(y))
            for note in notes:
                self._note(note)
        keep[-1] &= not totals
        if not keep.all():
            self.kept, self._read.values = np.flatnonzero(keep), y[keep]
            self.by_row = {name: values[keep] for name, values in self.by_row.items()}
        if has_own_rows:
            self._find_own_rows()
        return self.kept is not None

    def _find_own_rows(self) -> None:
        y = np.asarray(self._read.values)
        if (absent := np.isnan(y)).any():
            for target in np.flatnonzero(absent.all(axis=0))[:1]:
                raise ValueError(f"every value of the target {self.targets[target]!r} is missing")
            self.absent, self._read.values = absent, np.where(absent, np.fmax.reduce(y), y)
            text = "each target leaves out the rows that it lacks"
            self._note(_rules.with_gaps(text, self.targets, absent.sum(axis=0)))

    def of_target(self, target: int) -> "Request":
        """The rows that are `absent` get weight 0."""
        assert self.absent is not None
        own = copy.copy(self)
        own._whole, own.absent = (self, target), self.absent[:, target]
        own.y, own.targets = self.column(target), [self.targets[target]]
        own.by_row = self.by_row | {"weights": self.by_row.get("weights", 1.0) * ~own.absent}
        own.options = _keywords.options(self.settings, self.groups)
        self.response.describe(own.options)
        _by_row.point(own.options, own.by_row, self.response.offsets)
        return own

    def _fill(self) -> None:
        """X still has the rows that are not `kept`, so that no target has a say in its means."""
        if isinstance(self.X, DeviceArray):
            raise ValueError(
                'missing="fill" needs X on the host; pass device="cpu", or fill X there'
            )
        means = _rules.means(self.X)
        self.features = replace(self.features, means=means)
        if self.kept is not None and type(self.X) is not Genotypes:
            self.X = _arguments.matrix(self.X[self.kept])
        if gaps := Gaps(self.X, self.features.given_names):
            self.X = filled(self.X, means)
            self._notes += gaps.notes()

    def _note(self, message: str) -> None:
        if not self.quiet:
            warn(message, DataWarning)

    def held_out(self, validation: Any) -> _sample.Sample:
        if self._whole:
            sample = self._whole[0].held_out(validation)
            return replace(sample, y=sample.y[:, self._whole[1]])
        if isinstance(validation, (tuple, list)):
            validation = [*map(self._placed, "Xy", validation), *validation[2:]]
        about = self.features, self.response, self.targets, _by_row.OF_A_MODEL
        sample = _sample.unpack("validation", validation, *about, missing=self._missing)
        shape = len(sample.y), *self.y.shape[1:]
        if is_frame(validation):
            sample.y = np.reshape(sample.y, shape)
        if sample.y.shape != shape:
            raise ValueError(f"the validation y must have shape {shape}, not {sample.y.shape}")
        self._notes += sample.notes
        return sample

    def labels(self, name: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
        return _by_row.labels(name, self.by_row[name])

    def resampling(self, seed: int) -> _library.Resampling:
        resampling: _library.Resampling = _library.default_resampling()
        resampling.seed = _arguments.count("seed", seed, bits=65, least=0)
        if "groups" in self.by_row:
            _library.point(resampling, "groups", self.labels("groups")[1], "i8")
        return resampling

    def origin(self, target: int) -> Origin:
        sparse, weighted = self.x.layout != _library.DENSE, "weights" in self.by_row
        about = self.x.rows, sparse, weighted, self.settings, self.response, self.groups
        return Origin(self.features, self.targets[target], *about)

    def training(self) -> _sample.Sample | None:
        """For a Cox model's baseline hazard. No result holds on to data on a GPU."""
        if self.response.family != "cox" or self.x.device:
            return None
        return _sample.Sample(self.response, self.X, np.asarray(self.y), self.by_row)

    def criteria(self) -> Criteria:
        if self.is_grouped:
            return Criteria(NOT_FOR_GROUPS)
        return Criteria.of(self.x, self.y, self.options, self.watch)

    def column(self, target: int) -> _arguments.Dense:
        """The y of one result."""
        if not self.gives_list:
            return self.y
        return self.y.column(target) if isinstance(self.y, DeviceArray) else self.y[:, target]

    def _how_to_penalise(self) -> str | None:
        """Every feature, unless each always has a penalty."""
        if self.settings.get("relax"):
            return "leave out relax"
        for name in ("lambdas", "penalty_factor"):
            if not np.all(self.settings.get(name, 1)):
                return f"keep {name} above 0"
        return None

    def _advice(self) -> str:
        """For λ that missed `tol`."""
        usual, remedy = "raise max_iter or tol", self._how_to_penalise()
        if not remedy or (self.response.family == "gaussian" and not self.is_grouped):
            return usual
        cause = "unpenalised features may be nearly dependent"
        return f"{cause}, so remove some or {remedy}; failing that, {usual}"

    def warn_missed(self, missed: Any, gaps: NDArray[np.float64]) -> None:
        """`missed` counts each target's unconverged λ, and `gaps` are those of all the λ."""
        if count := np.sum(missed):
            warn(
                f"{_targets.place(missed)}{count} of {len(gaps)} λ did not reach "
                f"tol={self.options.tol:g} (worst gap {gaps.max():.1e}); see .converged; "
                f"{self._advice()}",
                ConvergenceWarning,
            )

    def warn_separated(self, separated: Any) -> None:
        """`separated` counts each target's λ that have no answer."""
        if count := sum(separated):
            warn(
                f"{_targets.place(separated)}separation leaves {count} λ with no answer: "
                "coefficients that are not penalised can grow without limit, and those returned "
                "are only where the search stopped; "
                + (self._how_to_penalise() or "give them a larger penalty")
                + ("" if self.is_grouped else ", or give them bounds"),
                ConvergenceWarning,
            )

    def warn_unconverged(self, count: int, where: str) -> None:
        if count:
            missed = f"{count} λ in the {where} did not reach tol={self.options.tol:g}"
            may_separate = self.response.family != "gaussian" and self._how_to_penalise()
            cause = "separation is likelier on fewer rows, or " if may_separate else ""
            warn(f"{missed}; {cause}{self._advice()}", ConvergenceWarning)

    def warn_falling(self, ratios: NDArray[np.float64]) -> None:
        """From each target's `try_min_ratio`, or 0."""
        if self._wants_minimum and ratios.any():
            least = ratios[ratios > 0].min()
            advice = [] if isinf(least) else [f"min_ratio={least:g}"]
            advice += ["larger lambdas"] * isinf(ratios.max())
            falling = "the error is still falling at the end of the grid"
            warn(f"{_targets.place(ratios)}{falling}; try {' and '.join(advice)}", GridWarning)

    def solve(
        self,
        function: Callable[..., Any],
        handle: type[_library.Handle],
        y: _arguments.Dense,
        *rest: Any,
    ) -> list[_library.Handle]:
        described = _arguments.dense_matrix(y)
        try:
            with self.response.naming_classes():
                handles = _call.solve(
                    function, handle, self.quiet, self.x, described, self.options, *rest
                )
        except ValueError as error:
            if str(error).startswith("X") and "NaN" in str(error) and not self.x.device:
                self._name_missing_values()
            message = _TWO_COLUMNS.sub(self._name_columns, str(error))
            message = _TARGET.sub(self._name_target, message)
            error.args = (self.features.renamed(message, self.kept),)
            raise
        finally:
            self.watch.check()
        while self._notes:
            self._note(self._notes.pop(0))
        return handles

    def _name_target(self, match: re.Match[str]) -> str:
        is_named = not isinstance(self.targets, _targets.Numbered)
        return f"the target {self.targets[int(match[1])]!r}" if is_named else match[0]

    def _name_columns(self, match: re.Match[str]) -> str:
        names = self.features.given_names
        return " and ".join(repr(names[int(j)]) for j in match.groups()) if names else match[0]

    def _name_missing_values(self) -> None:
        if gaps := Gaps(self.X, self.features.given_names):
            raise ValueError(gaps.refusal()) from None
