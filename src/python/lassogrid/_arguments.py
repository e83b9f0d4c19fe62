"""Python values as C values. Only what C cannot see is checked here; it checks the ranges."""

import operator
import re
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from . import _library
from ._dlpack import DeviceArray, is_on_gpu, to_host

Floats = NDArray[np.floating[Any]]
Dense = Floats | DeviceArray


class _Sparse(Protocol):
    def tocsc(self) -> Any: ...


class Described:
    """An X that the library reads as it is, and that has no missing values."""

    ndim = 2
    path: str
    """Of the file that it maps."""

    def describe(self) -> _library.Matrix:
        raise NotImplementedError


DesignLike = ArrayLike | _Sparse | Described

_LAYOUTS = {"csc": _library.CSC, "csr": _library.CSR}
_TYPES = {np.dtype(np.float64): _library.FLOAT64, np.dtype(np.float32): _library.FLOAT32}
_BYTES = {
    np.dtype(np.int8): _library.INT8,
    np.dtype(np.uint8): _library.UINT8,
    np.dtype(np.bool_): _library.UINT8,
}
_ALL_TYPES = _TYPES | _BYTES


def floats(name: str, values: ArrayLike) -> Floats:
    """`values` itself if the library can read it in place, otherwise a float64 copy."""
    array = values if type(values) is np.ndarray else dense_array(name, values)
    if array.dtype in _TYPES and array.flags.aligned:
        return array
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def in_place(name: str, values: Any) -> Dense:
    """As `floats`, but what is on a GPU stays there."""
    if isinstance(values, DeviceArray):
        return values
    return DeviceArray(name, values) if is_on_gpu(values) else floats(name, values)


def _mixes_numbers(frame: Any) -> bool:
    """Whether NumPy would make objects of pandas' numbers, and fail on a missing one."""
    types = set(frame.dtypes) if frame.ndim == 2 else {frame.dtype}
    return all(each.kind in "biuf" for each in types) and not types <= _TYPES.keys()


def dense_array(name: str, values: Any) -> NDArray[Any]:
    if issparse(values):
        raise ValueError(f"{name} is sparse, and only X may be; pass {name}.toarray()")
    if isinstance(values, np.ma.MaskedArray):
        raise ValueError(f"{name} is a masked array; drop or fill its masked entries first")
    values = to_host(name, values)
    try:
        if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
            return np.from_dlpack(values)
        if hasattr(values, "iloc") and _mixes_numbers(values):
            return np.asarray(values.to_numpy(float, na_value=np.nan))
        return np.asarray(values)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from None


def dense_matrix(array: Dense) -> _library.Matrix:
    """Describes a result of `in_place`. A vector is one column."""
    (rows, cols), (row_bytes, col_bytes) = (*array.shape, 1)[:2], (*array.strides, 0)[:2]
    size = array.dtype.itemsize
    matrix = _library.Matrix(
        None, _ALL_TYPES[array.dtype], rows, cols, row_bytes // size, col_bytes // size
    )
    if isinstance(array, DeviceArray):
        matrix.data, matrix.device = array.address, array.device.encode()
    else:
        matrix.data = _library.address(array)
    matrix.arrays = (array,)
    return matrix


def _indices(array: NDArray[Any], wide: bool) -> NDArray[Any]:
    found = np.ascontiguousarray(array, np.int64 if wide else np.int32)
    return found if found.flags.aligned else found.copy()


def _sparse_matrix(X: Any) -> _library.Matrix:
    wide = not X.indptr.dtype == X.indices.dtype == np.int32
    values = np.ascontiguousarray(floats("X", X.data))
    start, index = _indices(X.indptr, wide), _indices(X.indices, wide)
    if start.shape != (X.shape[X.format == "csc"] + 1,) or index.shape != values.shape:
        raise ValueError("X is damaged: its indptr, indices and data do not match its shape")
    matrix = _library.Matrix(_library.address(values), _TYPES[values.dtype], *X.shape)
    matrix.layout, matrix.wide_indices, matrix.entries = _LAYOUTS[X.format], wide, values.size
    matrix.start, matrix.index = _library.address(start), _library.address(index)
    matrix.arrays = (values, start, index)
    return matrix


def _dense_design(X: Any) -> Dense:
    """As `in_place`, but bytes stay as they are."""
    if isinstance(X, DeviceArray) or is_on_gpu(X):
        return in_place("X", X)
    array = X if type(X) is np.ndarray else dense_array("X", X)
    return array if array.dtype in _BYTES else floats("X", array)


def matrix(X: Any) -> Any:
    """X as the library can read it: a result of `in_place`, or CSC or CSR."""
    if isinstance(X, Described):
        return X
    sparse = type(X) is not np.ndarray and issparse(X)
    array = X if sparse else _dense_design(X)
    if array.ndim != 2:
        raise ValueError(f"X must be two-dimensional, rows × features, not shape {array.shape}")
    return X.tocsc() if sparse and X.format not in _LAYOUTS else array


def design(X: Any) -> _library.Matrix:
    """Describes a result of `matrix`."""
    if type(X) in (np.ndarray, DeviceArray):
        return dense_matrix(X)
    return X.describe() if isinstance(X, Described) else _sparse_matrix(X)


def targets(y: Any) -> Dense:
    array = in_place("y", y)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise ValueError(
            f"y must be a vector or have one column per target, not shape {array.shape}"
        )
    return array


def row(name: str, values: ArrayLike) -> Floats:
    array = floats(name, values)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"{name} must be one or more numbers in a row, not shape {array.shape}")
    return array.reshape(-1)


def each(name: str, values: ArrayLike, length: int, thing: str) -> Floats:
    """A value for each row or feature, from those or from one for all."""
    array = floats(name, values)
    if array.shape not in ((), (length,)):
        raise ValueError(
            f"{name} must be one number, or one for each of the {length} {thing}s, "
            f"not shape {array.shape}"
        )
    return array if array.ndim else np.full(length, array)


def count(name: str, value: int, bits: int = 64, least: int = 1) -> int:
    """An integer that ctypes will not wrap around."""
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    if number.bit_length() >= bits:
        raise ValueError(f"{name} is too large: {number}")
    return number


def size(name: str, value: int | str) -> int:
    """Bytes, from a number of them or as the command line spells them."""
    if isinstance(value, str):
        match = re.fullmatch(r"(\d+\.?\d*) ?(?:([KMGT])I?)?B?", value.upper())
        if not match:
            raise ValueError(f'{name} must be a size such as "500M" or "2G", not {value!r}')
        value = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
    return count(name, int(value) if isinstance(value, float) and value < 2**63 else value, least=0)


def real(name: str, value: float) -> float:
    try:
        return float(value + 0)  # the sum refuses text, which float would parse
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number, not {value!r}") from None


def positive(name: str, value: float) -> float:
    try:
        if value > 0:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be a positive number, not {value!r}")


def flag(name: str, value: bool) -> bool:
    if value is True or value is False:
        return value
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def text(name: str, value: str) -> bytes:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"{name} must be a plain string, not {value!r}")
    return value.encode()
