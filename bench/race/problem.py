"""A problem as every solver gets it: the data, the form and the grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.sparse import csc_matrix, diags_array, issparse
from scipy.sparse.linalg import splu

from . import losses

Array = NDArray[np.float64]

FAMILIES = "gaussian", "binomial", "poisson", "multinomial", "cox"
RIDGE_MARGIN = 10  # ridge's grid runs this far past the eigenvalues, at both ends
RANK_CUT = 1e-10  # an eigenvalue below this fraction of the largest is a zero


@dataclass(frozen=True)
class Problem:
    """Σ v r² / 2Σv + λ Σ f (α|w| + ½(1 − α)w²), with no intercept.

    The other families have a row's deviance for r², and all but Cox have an intercept. Of the
    forms, they take only α. Groups have an intercept too, and a lasso on them costs λ√size‖w_g‖₂.
    """

    X: Any
    """An array, or a CSC matrix."""
    y: Array
    """A vector, or one column for each target."""
    l1_ratio: float = 1.0
    weights: Array | None = None
    factors: Array | None = None
    positive: bool = False
    folds: NDArray[np.int64] | None = None
    """For cross-validation, each row's."""
    halves: NDArray[np.bool_] | None = None
    """For stability selection, resamples × rows."""
    depths: NDArray[np.int64] | None = None
    """How many λ each half needs."""
    kept: bool = False
    """Whether each target gets one model: the grid's only one, or the best over the folds."""
    family: str = "gaussian"
    outputs: int = 1
    """The multinomial's classes, or the targets if they are joint."""
    offset: Array | None = None
    event: Array | None = None
    group_size: int = 1
    """Each run of this many columns is a group."""

    @property
    def squared(self) -> bool:
        return self.family == "gaussian"

    @property
    def joint(self) -> bool:
        return self.squared and self.outputs > 1

    @property
    def grouped(self) -> bool:
        return self.joint or self.group_size > 1

    @property
    def coefficients_per_group(self) -> int:
        return self.group_size * (self.outputs if self.joint else 1)

    @property
    def curved(self) -> bool:
        """Whether its solvers are those of `families.py`."""
        return self.grouped or not self.squared

    @property
    def has_intercept(self) -> bool:
        return self.curved and self.family != "cox"

    @property
    def shift(self) -> Array:
        """The offset, as a column."""
        return (np.zeros(len(self.y)) if self.offset is None else self.offset)[:, None]

    @cached_property
    def loss(self) -> losses.Loss:
        if self.squared:
            return losses.Gaussian(self.y)
        if self.event is not None:
            return losses.Cox(self.y, self.event)
        if self.family == "multinomial":
            return losses.Multinomial(self.y, self.outputs)
        return (losses.Binomial if self.family == "binomial" else losses.Poisson)(self.y)

    @property
    def resampled(self) -> bool:
        return self.folds is not None or self.halves is not None

    @property
    def sparse(self) -> bool:
        return bool(issparse(self.X))

    @property
    def targets(self) -> Array:
        """One row for each."""
        return np.atleast_2d(self.y.T)

    def standardized(self) -> "Problem":
        """Column-major, with mean 0 and variance 1 in a Gaussian y and every column that varies.

        Centring would fill a sparse X, so its columns only get a mean square of 1.
        """
        if self.sparse:
            squares = np.ravel(self.X.power(2).mean(axis=0))
            X = csc_matrix(self.X @ diags_array(np.where(squares > 0, squares, 1) ** -0.5))
            X.sort_indices()
        else:
            X = np.array(self.X, order="F")
            X -= X.mean(axis=0)
            X /= column_scales(self.X)
        y = (self.y - self.y.mean(axis=0)) / self.y.std(axis=0) if self.squared else self.y
        return replace(self, X=X, y=y)

    def rows(self, chosen: NDArray[np.bool_]) -> "Problem":
        """Without its weights and samples."""
        X = self.X[chosen] if self.sparse else self.X.T.compress(chosen, axis=1).T
        offset, event = (None if a is None else a[chosen] for a in (self.offset, self.event))
        part = replace(self, X=X, y=np.asfortranarray(self.y[chosen]), offset=offset, event=event)
        return replace(part, weights=None, folds=None, halves=None, depths=None, kept=False)

    def unweighted(self) -> "Problem":
        """The same problem, with its weights multiplied into the rows."""
        if self.weights is None:
            return self
        roots = np.sqrt(self.weights / self.weights.mean())
        return replace(self, X=self.X * roots[:, None], y=(self.y.T * roots).T, weights=None)

    @cached_property
    def rotated(self) -> "Problem":
        """The same residual norms and gradients from few rows: R of the QR factors of [X y]."""
        plain, p = self.unweighted(), self.X.shape[1]
        triangle = np.asarray(np.linalg.qr(np.column_stack([plain.X, plain.y]), mode="r"), float)
        return replace(plain, X=triangle[:, :p], y=triangle[:, p:])

    def grid(self, n_lambdas: int) -> Array:
        """The race's λ for a standardised problem. A grid of one is λmax/10, or 1/10 for ridge."""
        n, p = self.X.shape
        if self.l1_ratio == 0 and n_lambdas == 1:
            return np.array([0.1])
        if self.l1_ratio == 0:
            tall = self.X if n > p else self.X.T
            spectrum = np.linalg.eigvalsh(tall.T @ tall) / n
            least = spectrum[spectrum > RANK_CUT * spectrum[-1]][0]
            return np.geomspace(spectrum[-1] * RIDGE_MARGIN, least / RIDGE_MARGIN, n_lambdas)
        ratios = np.geomspace(1, 1e-3 if n > p else 1e-2, n_lambdas) if n_lambdas > 1 else [0.1]
        return np.asarray(np.multiply(ratios, self.lambda_max()))

    def lambda_max(self) -> float:
        if not self.curved:
            plain = self.unweighted()
            return max(map(plain._lambda_max, plain.targets))
        eta = self.shift + self.loss.null(self.shift)
        pulls = self.X.T @ self.loss.slope(eta) / len(self.y)
        norms = np.linalg.norm(pulls.reshape(-1, self.coefficients_per_group), axis=1)
        return float(norms.max() / self.group_size**0.5 / self.l1_ratio)

    def _lambda_max(self, y: Array) -> float:
        factors = np.ones(self.X.shape[1]) if self.factors is None else self.factors
        if not factors.all():
            free = self.X[:, factors == 0]
            y = y - free @ (nnls(free, y)[0] if self.positive else least_squares(free, y))
        gradient = (self.X.T @ y / len(y))[factors > 0] / factors[factors > 0]
        return float((gradient if self.positive else np.abs(gradient)).max() / self.l1_ratio)

    def corner(self) -> "Problem":
        """A little of it, to warm a solver up. The rows all stay if a few might lack a class, or
        be empty."""
        rows = slice(50 if self.squared and not self.sparse else None)
        cols = slice(-10 if self.group_size == 1 else -2 * self.group_size, None)
        return replace(
            self,
            X=self.X[rows, cols] if self.sparse else self.X[rows, cols].copy("K"),
            y=(self.y[rows, :2] if self.kept else self.y[rows]).copy("K"),
            weights=None if self.weights is None else self.weights[rows],
            factors=None if self.factors is None else self.factors[cols],
            folds=None if self.folds is None else self.folds[rows],
            halves=None if self.halves is None else self.halves[:2, rows],
        )

    def write(self, folder: Path) -> None:
        """As raw arrays, which R reads too. A part that the problem lacks has no file."""
        kind = FAMILIES.index(self.family), self.outputs, self.group_size
        parts = {
            "X": self.X.data if self.sparse else self.X.ravel("K"),
            "X.start": self.X.indptr.astype(np.int32) if self.sparse else None,
            "X.index": self.X.indices.astype(np.int32) if self.sparse else None,
            "y": self.targets,
            "form": np.array([self.l1_ratio, self.positive, self.kept], float),
            "family": np.array(kind, np.int32),
            "offset": self.offset,
            "event": self.event,
            "weights": self.weights,
            "factors": self.factors,
            "folds": None if self.folds is None else self.folds.astype(np.int32),
            "halves": None if self.halves is None else self.halves.astype(np.int32),
            "depths": None if self.depths is None else self.depths.astype(np.int32),
        }
        for name, values in parts.items():
            (folder / name).unlink(missing_ok=True)
            if values is not None:
                values.tofile(folder / name)

    @classmethod
    def read(cls, folder: Path, rows: int, order: str) -> "Problem":
        def part(name: str, dtype: type = float) -> Any:
            return np.fromfile(folder / name, dtype) if (folder / name).exists() else None

        X, start, y = part("X"), part("X.start", np.int32), part("y")
        if start is not None:
            X = csc_matrix((X, part("X.index", np.int32), start), (rows, len(start) - 1))
        else:
            X = X.reshape(rows, -1) if order == "C" else X.reshape(-1, rows).T
        y = y if len(y) == rows else y.reshape(-1, rows).T
        l1_ratio, positive, kept = part("form").tolist()
        folds, halves, depths = (part(name, np.int32) for name in ("folds", "halves", "depths"))
        halves = None if halves is None else halves.reshape(-1, rows) > 0
        form = l1_ratio, part("weights"), part("factors"), bool(positive)
        family, outputs, group_size = part("family", np.int32).tolist()
        response = FAMILIES[family], outputs, part("offset"), part("event")
        return cls(X, y, *form, folds, halves, depths, bool(kept), *response, group_size)


def least_squares(columns: Any, y: Array) -> Array:
    """Sparse columns must be independent."""
    if issparse(columns):
        return np.asarray(splu(csc_matrix(columns.T @ columns)).solve(columns.T @ y))
    return np.asarray(np.linalg.lstsq(columns, y, None)[0])


def column_scales(X: Array) -> Array:
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
