"""What results can do, whichever call made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from . import _arguments, _library, _save
from ._call import call
from ._request import Origin
from ._table import check_order
from ._views import point_at_csr

Choice = float | Literal["min", "1se", "pooled", "aic", "bic"]

_SAME_VALUE = 1e-11  # R and spreadsheets keep 15 digits of a number, and C's %g family often 12


class Result:
    _origin: Origin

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
        draft = _save.Draft(results[0]._origin, [result._origin.target for result in results])
        for result in results:
            result._describe(draft)
        return draft

    def _shared(self) -> dict[str, Any]:
        """What a folder states once for all its targets."""
        origin, own = self._origin, ("lambdas", "radii", "n_lambdas", "l1_ratio")
        settings = {name: value for name, value in origin.settings.items() if name not in own}
        return {"kind": type(self), "rows": origin.rows, "weights": origin.weighted} | settings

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
    coef: csr_array
    intercept: NDArray[np.float64]

    def _grid(self) -> tuple[str, NDArray[Any]]:
        """What a number for `at` means: its name, and its value for each model."""
        raise NotImplementedError

    def _chosen(self, name: str) -> int:
        raise ValueError(f"at must be a {self._grid()[0]} of the grid, not {name!r}")

    @property
    def nonzeros(self) -> NDArray[np.int64]:
        """How many features each model selects."""
        return np.asarray(np.diff(self.coef.indptr), np.int64)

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
        sides = np.sort(grid[grid < value])[-1:], np.sort(grid[grid > value])[:1]
        nearest = " and ".join(map(repr, np.concatenate(sides).tolist())) or "none"
        raise ValueError(f"{name} {at} is not on the grid; nearest to it: {nearest}")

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

    def show(self, at: Choice | None = None) -> dict[str, float]:
        """One model's intercept, as "(intercept)", and its non-zero coefficients by name."""
        row = self._one(at)
        model, names = self.coef[[row]], self.feature_names
        shown = {"(intercept)": float(self.intercept[row])}
        for j, value in zip(model.indices.tolist(), model.data.tolist(), strict=True):
            shown[f"{names[j]} [{j}]" if names[j] in shown else names[j]] = value
        return shown

    def predict(self, X: _arguments.DesignLike, at: Choice | None = None) -> NDArray[np.float64]:
        """Rows × models; or for one model, as `index` finds it, a value for each row.

        After cross-validation `at` is "min" by default. A data frame's columns are found by name.
        """
        row = self._row(at)
        design, models = _arguments.design(self._origin.features.match(X)), self._solutions(row)
        predictions = np.empty((design.rows, models.n_lambdas))
        every, threads = _library.EVERY_LAMBDA, self._threads
        call(_library.predict, models, every, design, threads, predictions.ctypes.data)
        return predictions if row is None else predictions[:, 0]

    def score(self, X: _arguments.DesignLike, y: ArrayLike, at: Choice | None = None) -> Any:
        """R² against the mean of this y, which may name a column: one for each model, or a float.

        `at` is as for `predict`.
        """
        row, features = self._row(at), self._origin.features
        check_order(X=X, y=y)
        if isinstance(y, str):
            columns, y = features.find(X, [y])
            matrix = columns.matrix()
        else:
            matrix = features.match(X)
        design, models = _arguments.design(matrix), self._solutions(row)
        mse, r2 = np.empty((2, models.n_lambdas))
        sample = design, _arguments.dense_matrix(_arguments.targets(y))
        call(_library.score, models, *sample, None, self._threads, mse.ctypes.data, r2.ctypes.data)
        return r2 if row is None else float(r2[0])

    @property
    def _threads(self) -> int:
        return int(self._origin.settings.get("threads", 0))

    def _solutions(self, row: int | None = None) -> _library.Solutions:
        """Built from the attributes, since an unpickled result has no memory in the library."""
        coef, intercept = self.coef, self.intercept
        if row is not None:
            coef, intercept = coef[[row]], intercept[[row]]
        solutions = _library.Solutions(*coef.shape)
        _library.point(solutions, "intercept", np.broadcast_to(intercept, coef.shape[:1]))
        point_at_csr(solutions, coef)
        return solutions


@dataclass
class Rows(Models):
    """Models that share only their features, to predict from all at once."""

    coef: csr_array
    intercept: NDArray[np.float64]
    _origin: Origin
