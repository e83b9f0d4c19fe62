"""What results can do, whichever call made them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _library, _sample, _save, _targets
from ._call import call
from ._groups import Groups
from ._keywords import Measure
from ._outputs import interleaved
from ._request import DataWarning, Origin, warn, warn_of_lost_risks
from ._rules import MISSING, Missing
from ._table import is_frame
from ._views import point_at_csr

Choice = float | Literal["min", "1se", "pooled", "aic", "bic"]
Output = Literal["response", "link", "class"]

_SAME_VALUE = 1e-11  # R and spreadsheets keep 15 digits of a number, and C's %g family often 12


class Result:
    _origin: Origin

    @property
    def family(self) -> str:
        return self._origin.response.family

    @property
    def classes(self) -> NDArray[Any] | None:
        """The names of several outputs; or else the binomial's labels, the positive one last."""
        classes = self._origin.response.output_names or self._origin.response.classes
        return np.array(classes) if classes else None

    @property
    def positive_class(self) -> Any:
        """The label whose probability a binomial model gives, and otherwise None."""
        return self._origin.response.classes[1] if self.family == "binomial" else None

    @property
    def joint(self) -> bool:
        """Whether several outputs share their features."""
        return bool(self._origin.settings.get("joint"))

    @property
    def _groups(self) -> Groups:
        return self._origin.groups or Groups.single(self._origin.features)

    @property
    def feature_groups(self) -> tuple[Any, ...] | None:
        """Each feature's label, or None if it has none; and None without the keyword."""
        return self._origin.groups.labels() if self._origin.groups else None

    @property
    def group_names(self) -> tuple[Any, ...]:
        """In the order of their first features. One with no label goes by its feature's name."""
        return self._groups.names

    @property
    def feature_names(self) -> tuple[str, ...]:
        """From a data frame or `names`, and otherwise x1, x2, …"""
        return self._origin.features.names

    @property
    def encodings(self) -> dict[str, tuple[str, ...]]:
        """Each text column's levels. Any reference comes first."""
        return dict(self._origin.features.encodings)

    @property
    def references(self) -> dict[str, str | None]:
        """Each text column's level that has no indicator, or None if all have one."""
        features = self._origin.features
        return {column: features.reference(column) for column in features.encodings}

    @property
    def _unit(self) -> str:
        return "groups" if self._origin.groups else "features"

    def _counted(self) -> str:
        groups = self._origin.groups
        within = f" in {len(groups.names)} groups" if groups else ""
        return f"{self._origin.features.count} features{within}"

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes a result folder, whole or not at all, for `load` and the command line.

        Raises:
            ValueError: The folder holds something else, or without `force` an earlier result; or
                it cannot be written.
        """
        self._describe_all([self]).write(folder, force)

    @classmethod
    def _describe_all(cls, results: Sequence[Any]) -> _save.Draft:
        """Results of this kind, as the targets of one folder."""
        if len(results) > 1 and results[0]._origin.response.joint_targets:
            raise ValueError("a folder holds one result of joint targets; save each by itself")
        draft = _save.Draft(results[0]._origin, [result._origin.target for result in results])
        for result in results:
            result._describe(draft)
        return draft

    def _shared(self) -> dict[str, Any]:
        """What a folder states once for all its targets."""
        origin, own = self._origin, ("lambdas", "radii", "n_lambdas", "l1_ratio")
        settings = {name: value for name, value in origin.settings.items() if name not in own}
        about = {"kind": type(self), "rows": origin.rows, "weights": origin.weighted}
        about["feature_groups"] = origin.groups and origin.groups.as_text()
        return about | settings | vars(origin.response)

    def _check_alike(self, other: "Result") -> None:
        ours, theirs = self._shared(), other._shared()
        for name in ours | theirs:
            if not np.array_equal(ours.get(name), theirs.get(name)):  # type: ignore[arg-type]
                raise ValueError(f"it differs from target 0 in its {name}; save it by itself")

    def _describe(self, draft: _save.Draft) -> None:
        """Adds what is particular to this kind of result."""
        raise NotImplementedError


class Models(Result):
    _COLUMNS: ClassVar[tuple[str, ...]]
    coef: Any
    intercept: NDArray[np.float64]
    feature_sd: NDArray[np.float64]

    @property
    def _outputs(self) -> list[csr_array]:
        """The coefficients of each."""
        return self.coef if isinstance(self.coef, list) else [self.coef]

    def _grid(self) -> tuple[str, NDArray[Any]]:
        """What a number for `at` means: its name, and its value for each model."""
        raise NotImplementedError

    def _chosen(self, name: str) -> int:
        raise ValueError(f"at must be a {self._grid()[0]} of the grid, not {name!r}")

    @property
    def nonzeros(self) -> NDArray[np.int64]:
        """How many features each model selects, for any of its outputs."""
        coef, outputs = interleaved(self.coef), len(self._outputs)
        ends = coef.indptr[::outputs]
        if outputs == 1:
            return np.asarray(np.diff(ends), np.int64)
        counts, selected = np.empty(len(ends) - 1, np.int64), np.empty(coef.shape[1], bool)
        for row in range(len(counts)):
            selected.fill(False)
            selected[coef.indices[ends[row] : ends[row + 1]].astype(np.intp)] = True
            counts[row] = np.count_nonzero(selected)
        return counts

    def _norms(self, rows: Any, standardized: bool) -> csr_array:
        scales = self.feature_sd if standardized else np.ones(len(self.feature_sd))
        return self._groups.norms(interleaved(self.coef, rows), len(self._outputs), scales)

    @property
    def group_norms(self) -> csr_array:
        """Models × `group_names`: the ‖dw‖₂ that is penalised, over all the outputs."""
        return self._norms(None, self._origin.settings.get("standardize", True))

    def selected_groups(self, at: Choice | None = None) -> list[Any]:
        """The names of the groups in which one model has a non-zero coefficient."""
        groups, model = self._groups, interleaved(self.coef, [self._one(at)])
        return [groups.names[g] for g in np.unique(groups.of[model.indices])]

    def index(self, at: Choice) -> int:
        """The row of a model: "min", "1se", "aic", "bic", or a λ, radius or size of the grid.

        Raises:
            ValueError: There is no such model. The message says why, or names its neighbours.
        """
        if isinstance(at, str):
            return self._chosen(at)
        name, grid = self._grid()
        value = _arguments.real("at", at)
        matches = np.flatnonzero(grid == value)
        if not len(matches):
            matches = np.flatnonzero(np.isclose(grid, value, _SAME_VALUE, 0))
        if len(matches):
            return int(matches[0])
        if row := self._printed_as(value):
            return row[0]
        sides = np.sort(grid[grid < value])[-1:], np.sort(grid[grid > value])[:1]
        nearest = " and ".join(map(repr, np.concatenate(sides).tolist())) or "none"
        raise ValueError(f"{name} {at} is not on the grid; nearest to it: {nearest}")

    def _printed_as(self, value: float) -> list[int]:
        """The rows that round to this at 4 digits or more: the chosen, then the nearest."""
        grid, chosen = self._grid()[1], (getattr(self, "at_min", -1), getattr(self, "at_1se", -1))
        near = np.flatnonzero(np.isclose(grid, value, 1e-3, 0)).tolist()
        rows = [
            row
            for row in (near if grid.dtype.kind == "f" else ())
            if any(float(f"{grid[row]:.{digits}g}") == value for digits in range(4, 16))
        ]
        return sorted(rows, key=lambda row: (row not in chosen, abs(grid[row] - value)))

    def _row(self, at: Choice | None) -> int | None:
        """None for all of them."""
        return None if at is None else self.index(at)

    def _one(self, at: Choice | None) -> int:
        row = 0 if at is None and len(self.intercept) == 1 else self._row(at)
        if row is None:
            raise ValueError(f"there are {len(self.intercept)} models; choose one with at=")
        return row

    def _columns(self) -> dict[str, NDArray[Any]]:
        """The arrays that have an entry for each model."""
        found = {name: getattr(self, name) for name in (*self._COLUMNS, "nonzeros")}
        return {name: values for name, values in found.items() if values is not None}

    def show(self, at: Choice | None = None) -> dict[Any, Any]:
        """One model's intercept, as "(intercept)", and its non-zero coefficients by name.

        Several outputs have such a dictionary each. Cox has no intercept.
        """
        row, names, outputs = self._one(at), self.feature_names, []
        coef = interleaved(self.coef, [row])
        for output, intercept in enumerate(np.ravel(self.intercept[row])):
            model = coef[[output]]
            shown = {} if self.family == "cox" else {"(intercept)": float(intercept)}
            for j, value in zip(model.indices.tolist(), model.data.tolist(), strict=True):
                shown[f"{names[j]} [{j}]" if names[j] in shown else names[j]] = value
            outputs.append(shown)
        if len(outputs) == 1:
            return outputs[0]
        return dict(zip(self._origin.response.output_names, outputs, strict=True))

    def predict(
        self,
        X: _arguments.DesignLike,
        at: Choice | None = None,
        *,
        output: Output = "response",
        offset: ArrayLike | None = None,
        missing: Missing | None = None,
    ) -> NDArray[Any]:
        """Rows × models; or for one model, as `index` finds it, a value for each row.

        Args:
            X: A data frame's columns are found by name. A series or a mapping is one row.
            at: After cross-validation, "min" by default.
            output: "response" is the mean, the positive class's probability or the relative risk,
                and "link" is η. With several outputs, both have a last axis of those. "class" is
                the likeliest label.
            offset: For these rows, if the model had one. By default X's column of the same name.
            missing: For a gap or an unseen level in a column that the model uses. "drop" predicts
                NaN, or None for a class. "fill" is the default of a model that was fitted with it.
        """
        _arguments.choice("output", output, get_args(Output))
        labels = self._origin.response.classes
        if output == "class" and not labels:
            raise ValueError(f'output="class" needs classes, and the family is "{self.family}"')
        row = self._row(at)
        respond = partial(self._respond, row=row, link=output != "response")
        sample, found = self._apply(respond, X, {"offset": offset}, row=row, missing=missing)
        if (self.family, output) == ("cox", "response"):
            warn_of_lost_risks("a", (found.ctypes.data, found.size))
        if output == "class":
            found = np.array(labels).take(
                found > 0 if self.family == "binomial" else found.argmax(-1)
            )
        return sample.spread(found)

    def score(
        self,
        X: _arguments.DesignLike,
        y: ArrayLike | None = None,
        at: Choice | None = None,
        *,
        measure: Measure | None = None,
        weights: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        event: ArrayLike | None = None,
        start: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        missing: Missing | None = None,
    ) -> Any:
        """R², the share of these rows' null deviance that is explained; or one of `cv`'s measures.

        There is one for each model, or a float; `at` and `missing` are as for `predict`. y and the
        other arguments after `measure` may name columns, and are as for `path`. Joint targets
        need no y if X is a data frame that has their columns.
        """
        row = self._row(at)
        given = {"offset": offset, "event": event, "start": start, "strata": strata}
        joint = self._origin.response.joint_targets
        if y is None and not (joint and is_frame(X)):
            other = (
                "a data frame that has the targets' columns" if joint else "the name of its column"
            )
            raise ValueError(f"score needs y, or {other}")
        target = (None, joint) if y is None else (_targets.in_order(y, joint),)
        assess, given["weights"] = partial(self._assess, row=row, measure=measure), weights
        _, found = self._apply(assess, X, given, *target, row=row, missing=missing)
        return found if row is None else float(found[0])

    def _apply(
        self, use: Callable[[_sample.Sample], Any], *data: Any, **how: Any
    ) -> tuple[_sample.Sample, Any]:
        """Reads new data and uses it, and again if the library finds a gap in an array."""
        sample = self._read(*data, **how)
        try:
            return sample, use(sample)
        except ValueError as error:
            if str(error).startswith("X is NaN") and not how.get("has_gaps"):
                return self._apply(use, *data, **how, has_gaps=True)
            rows = None if sample.kept is None else np.flatnonzero(sample.kept)
            error.args = (self._origin.features.renamed(str(error), rows),)
            raise

    def _read(
        self,
        X: Any,
        given: Mapping[str, Any],
        *target: Any,
        row: int | None = None,
        missing: str | None = None,
        has_gaps: bool = False,
    ) -> _sample.Sample:
        features = self._origin.features
        missing = ("fill" if features.means else "error") if missing is None else missing
        _arguments.choice("missing", missing, MISSING)

        def unused() -> NDArray[np.bool_]:
            found = np.ones(features.count, bool)
            found[interleaved(self.coef, None if row is None else [row]).indices] = False
            return found

        is_compared = target and missing == "drop"  # so every model is scored on the same rows
        about: Any = features, self._origin.response, X, given, *target
        sample = _sample.read(
            *about, missing=missing, unused=None if is_compared else unused, has_gaps=has_gaps
        )
        if sample.notes:
            warn("\n".join(sample.notes), DataWarning)
        return sample

    def _respond(self, sample: _sample.Sample, row: int | None, link: bool) -> NDArray[np.float64]:
        design, _, options = sample.problem(self._origin.settings)
        models, outputs = self._solutions(row), len(self._outputs)
        shape = design.rows, *[models.n_lambdas] * (row is None), *[outputs] * (outputs > 1)
        found = np.empty(shape)
        every = _library.EVERY_LAMBDA
        if design.rows or sample.kept is None:
            call(_library.respond, models, every, design, options, link, found.ctypes.data)
        return found

    def _assess(
        self, sample: _sample.Sample, row: int | None, measure: str | None = None
    ) -> NDArray[np.float64]:
        """R² if there is no measure."""
        models = self._solutions(row)
        values, r2 = np.empty((2, models.n_lambdas))
        code = 0 if measure is None else _arguments.choice("measure", measure, _library.MEASURES)
        places = values.ctypes.data, r2.ctypes.data if measure is None else None
        with self._origin.response.naming_classes():
            call(_library.assess, models, *sample.problem(self._origin.settings), code, *places)
        return np.asarray(r2 if measure is None else values)

    def _solutions(self, row: int | None = None) -> _library.Solutions:
        """Built from the attributes, since an unpickled result has no memory in the library."""
        coef, outputs = interleaved(self.coef, None if row is None else [row]), len(self._outputs)
        intercept, models = (
            self.intercept if row is None else self.intercept[[row]],
            coef.shape[0] // outputs,
        )
        solutions = _library.Solutions(models, coef.shape[1], n_outputs=outputs)
        shape = models, *[outputs] * (outputs > 1)
        _library.point(solutions, "intercept", np.broadcast_to(intercept, shape))
        point_at_csr(solutions, coef)
        return solutions


@dataclass
class Rows(Models):
    """Models that share only their features, to predict from all at once."""

    coef: csr_array
    intercept: NDArray[np.float64]
    _origin: Origin
