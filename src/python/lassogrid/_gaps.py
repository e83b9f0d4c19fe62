"""Missing numbers in X, which is as `_arguments.matrix` gives it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _rules
from ._table import default_names, missing_cells


class Gaps:
    def __init__(self, X: Any, names: Sequence[str] | None) -> None:
        self._X, self._names = X, names
        self.rows, self.columns = missing_cells(X)

    def __len__(self) -> int:
        return len(self.rows)

    def forget(self, unused: NDArray[np.bool_]) -> None:
        """Those in these columns."""
        kept = ~unused[self.columns]
        self.rows, self.columns = self.rows[kept], self.columns[kept]

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.columns, minlength=self._X.shape[1])

    def by_column(self) -> list[tuple[str, NDArray[np.intp]]]:
        """The name of each column that has any, and its rows."""
        names, order = self._names or default_names(self._X.shape[1]), np.argsort(self.columns)
        columns, starts = np.unique(self.columns[order], return_index=True)
        parts = np.split(self.rows[order], starts)[1:]
        return [(names[j], rows) for j, rows in zip(columns, parts, strict=True)]

    def _listed(self, text: str) -> str:
        return _rules.with_gaps(text, self._names or default_names(self._X.shape[1]), self.counts())

    def refusal(self, hint: str = _rules.MISSING_HINT) -> str:
        first, names = np.lexsort((self.columns, self.rows))[0], self._names
        column = repr(names[self.columns[first]]) if names else self.columns[first]
        text = (
            f"X has a missing value (NaN) at row {self.rows[first]}, column {column}, and "
            f"{len(np.unique(self.rows))} of its rows have one"
        )
        return f"{self._listed(text) if names and np.ptp(self.columns) else text} {hint}"

    def notes(self) -> list[str]:
        """About filling them."""
        some = "1 gap in numbers takes" if len(self) == 1 else f"{len(self)} gaps in numbers take"
        return [self._listed(f"X: {some} the training mean")] if self else []


def filled(X: Any, values: Sequence[float] | NDArray[np.float64]) -> Any:
    """A copy with each column's value in place of its NaNs."""
    X = X.astype(float).tocsr() if issparse(X) else np.array(X, float)
    if issparse(X):
        X.data = np.where(np.isnan(X.data), np.asarray(values)[X.indices], X.data)
    else:
        np.copyto(X, values, where=np.isnan(X))
    return X
