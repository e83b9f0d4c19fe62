"""The coefficients of a model that has several outputs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from ._lazy import LazyList


class Outputs(LazyList[csr_array]):
    """A list with each output's coefficients, which are copied out when they are first used."""

    _interleaved: csr_array

    @classmethod
    def split(cls, interleaved: csr_array, outputs: int) -> "Outputs":
        """From a row for each model and output, as the library and a result folder have them."""
        made = cls.of(outputs, lambda output: interleaved[output::outputs])
        made._interleaved = interleaved
        return made

    def _is_untouched(self) -> bool:
        """Once the caller has an item, that may have been changed."""
        return self._places is not None and not self._make.cache_info().currsize  # type: ignore[attr-defined]

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return list(found) if isinstance(key, slice) else found

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_untouched():
            return Outputs.split, (self._interleaved, len(self))
        return list, (list(self),)


def interleaved(coef: Any, models: Any = None) -> csr_array:
    """A result's `coef` with a row for each of these models and each output; by default for all."""
    if not isinstance(coef, list):
        return coef if models is None else coef[models]
    if isinstance(coef, Outputs) and coef._is_untouched():
        if models is None:
            return coef._interleaved
        return coef._interleaved[
            np.add.outer(np.multiply(models, len(coef)), range(len(coef))).ravel()
        ]
    stacked = vstack([interleaved(each, models) for each in coef], "csr")
    return stacked[np.arange(stacked.shape[0]).reshape(len(coef), -1).T.ravel()]
