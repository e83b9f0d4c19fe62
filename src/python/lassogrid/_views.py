"""NumPy and SciPy views of the library's own memory, and the library's of theirs."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from . import _library
from ._outputs import Outputs

_INT32_MAX = 2**31 - 1
_CSR_FIELDS = "coef_start", "coef_feature", "coef_value"

TYPES = {"iterations": "i8", "sizes": "i8", "converged": "b1", "proven": "b1", "selected": "i4"}
"""Of a result's arrays. The others are of doubles."""


class _Memory:
    """An array inside a result. NumPy keeps this as its `base`, and so keeps the result alive."""

    __slots__ = ("__array_interface__", "_result")

    def __init__(self, result: _library.Handle, address: int, length: int, code: str) -> None:
        self._result = result
        self.__array_interface__ = {"data": (address, False), "shape": (length,), "typestr": code}


def view(result: _library.Handle, address: int, length: int, code: str = "f8") -> NDArray[Any]:
    return np.asarray(_Memory(result, address, length, code)) if length else np.empty(0, code)


@lru_cache(maxsize=8)
def _empty_csr(rows: int, cols: int) -> dict[str, Any]:
    return dict(vars(csr_array((rows, cols))))


def csr_view(
    result: _library.Handle, shape: tuple[int, int], start: int, index: int, value: int
) -> csr_array:
    """From the addresses of its three arrays."""
    starts = view(result, start, shape[0] + 1, "i8")
    entries = int(starts[-1])
    # SciPy's constructor would widen the indices to the type of the starts, a copy, and its checks
    # would show in a small sweep's time. So fill in an empty matrix, with one type for both arrays.
    index_type = np.int32 if entries <= _INT32_MAX else np.int64
    matrix = csr_array.__new__(csr_array)
    vars(matrix).update(_empty_csr(*shape))
    matrix.indptr = starts.astype(index_type, copy=False)
    matrix.indices = view(result, index, entries, "i4").astype(index_type, copy=False)
    matrix.data = view(result, value, entries)
    return matrix


def dense(matrix: csr_array, copy: bool) -> NDArray[np.float64]:
    """Without `copy`, a full matrix, as ridge gives, is a view of its values."""
    if matrix.nnz < matrix.shape[0] * matrix.shape[1]:
        return np.asarray(matrix.toarray())
    return (np.array if copy else np.asarray)(matrix.data.reshape(matrix.shape))


def views(result: _library.Handle, found: Any, names: Iterable[str], length: int) -> dict[str, Any]:
    """Those fields of a structure, by name. A null pointer is None."""
    made: dict[str, Any] = {}
    for name in names:
        address = getattr(found, name)
        made[name] = view(result, address, length, TYPES.get(name, "f8")) if address else None
    return made


def by_output(coef: csr_array, intercept: NDArray[np.float64], outputs: int) -> dict[str, Any]:
    """From a row for each model and output, as the library and a result folder have them."""
    if outputs == 1:
        return {"coef": coef, "intercept": intercept}
    return {"coef": Outputs.split(coef, outputs), "intercept": intercept.reshape(-1, outputs)}


def models(result: _library.Handle, found: Any, names: Iterable[str], count: int) -> dict[str, Any]:
    """As `views`, and with the coefficients and `feature_sd`."""
    outputs = max(getattr(found, "n_outputs", 1), 1)
    arrays = found.coef_start, found.coef_feature, found.coef_value
    coef = csr_view(result, (count * outputs, found.n_features), *arrays)
    return (
        views(result, found, names, count)
        | by_output(coef, view(result, found.intercept, count * outputs), outputs)
        | {"feature_sd": view(result, found.feature_sd, found.n_features)}
    )


def point_at(structure: Any, result: Any, *names: str) -> Any:
    """Sets those fields to the result's attributes of the same names, and gives the structure."""
    for name in names:
        value = getattr(result, name)
        if isinstance(value, np.ndarray):
            _library.point(structure, name, value, TYPES.get(name, "f8"))
        elif value is not None:
            setattr(structure, name, value)
    return structure


def point_at_csr(structure: Any, matrix: csr_array, fields: tuple[str, ...] = _CSR_FIELDS) -> None:
    _library.point(structure, fields[0], matrix.indptr, "i8")
    _library.point(structure, fields[1], matrix.indices, "i4")
    _library.point(structure, fields[2], matrix.data)
