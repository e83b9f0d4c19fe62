"""Arrays that another library holds on a GPU, borrowed through DLPack."""

import ctypes
import weakref
from copy import copy
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CUDA, _CUDA_MANAGED = 2, 13  # of DLDeviceType. NumPy reads pinned memory as it does any other.
_LEGACY_STREAM = 1  # for which a lassogrid_matrix has NULL
_VERSION = 1, 0
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}  # of DLDataTypeCode
_BOOL = 6
_REFUSALS = BufferError, RuntimeError, TypeError, ValueError  # what the producers raise

_Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Unversioned(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("context", c_void_p), ("deleter", _Deleter))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", _Deleter),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# A capsule keeps the address of its name, so the second of each must last.
_CAPSULES = (
    (b"dltensor_versioned", b"used_dltensor_versioned", _Versioned),
    (b"dltensor", b"used_dltensor", _Unversioned),
)


def _capsule_function(name: str, returns: Any) -> Any:
    prototype = ctypes.PYFUNCTYPE(returns, ctypes.py_object, c_char_p)
    return prototype((f"PyCapsule_{name}", ctypes.pythonapi))


_has_name = _capsule_function("IsValid", c_int)
_contents = _capsule_function("GetPointer", c_void_p)
_rename = _capsule_function("SetName", c_int)


def is_on_gpu(values: Any) -> bool:
    locate = (
        None if type(values) is np.ndarray else getattr(type(values), "__dlpack_device__", None)
    )
    try:
        return locate is not None and locate(values)[0] in (_CUDA, _CUDA_MANAGED)
    except _REFUSALS:  # such as an array spread over several cards, which NumPy may yet convert
        return False


def to_host(name: str, values: Any) -> Any:
    """A copy by its producer if it is on a GPU, of any type; and otherwise `values` itself."""
    if not is_on_gpu(values):
        return values
    try:
        for method in ("cpu", "get"):  # PyTorch and CuPy, whose older releases lack the last way
            if hasattr(values, method):
                return np.asarray(getattr(values, method)())
        if hasattr(values, "__array__"):
            return np.asarray(values)
        return np.from_dlpack(values, device="cpu")
    except _REFUSALS as error:
        raise ValueError(f"{name} cannot be copied from its GPU: {error}") from None


def _export(name: str, values: Any) -> Any:
    """Its producer makes the legacy default stream wait for the work that writes it."""
    try:
        try:
            return values.__dlpack__(stream=_LEGACY_STREAM, max_version=_VERSION)
        except TypeError:  # from before DLPack 1.0
            return values.__dlpack__(stream=_LEGACY_STREAM)
    except _REFUSALS as error:
        raise ValueError(f"{name} cannot be read on its GPU: {error}") from None


class _Loan:
    """The tensor in a capsule. Its producer gets it back when this is collected."""

    def __init__(self, name: str, capsule: Any) -> None:
        known = [each for each in _CAPSULES if _has_name(capsule, each[0])]
        if not known:
            raise ValueError(f"{name}.__dlpack__ gave {capsule!r}, not an unused DLPack capsule")
        ((unused, used, layout),) = known
        address = _contents(capsule, unused)
        managed = layout.from_address(address)
        _rename(capsule, used)
        if managed.deleter:
            weakref.finalize(self, managed.deleter, address).atexit = False
        if layout is _Versioned and managed.major != _VERSION[0]:
            raise ValueError(f"{name} uses DLPack {managed.major}, and only {_VERSION[0]} is known")
        self.tensor: _Tensor = managed.tensor


def _type_name(tensor: _Tensor) -> str:
    if tensor.code == _BOOL:
        return "bool"
    kind = _KINDS.get(tensor.code, f"DLPack's type {tensor.code} of width ")
    return f"{kind}{tensor.bits}" + (f"x{tensor.lanes}" if tensor.lanes != 1 else "")


class DeviceArray:
    """Floats on a GPU, with NumPy's names for their layout.

    NumPy's functions and indexing work on a copy on the host, which is made on first use.
    """

    def __init__(self, name: str, values: Any) -> None:
        self._name, self._values, self._copy = name, values, None
        self._loan = _Loan(name, _export(name, values))
        tensor = self._loan.tensor
        self.device = f"cuda:{tensor.device_id}"
        if tensor.device_type not in (_CUDA, _CUDA_MANAGED):
            raise ValueError(f"{name} is on a GPU, but gave DLPack's device {tensor.device_type}")
        if (held := _type_name(tensor)) not in ("float32", "float64", "int8", "uint8"):
            raise ValueError(
                f"{name} holds {held} on {self.device}; convert it there to float32 or float64"
            )
        self.dtype = np.dtype(held)
        self.address: int = (tensor.data or 0) + tensor.byte_offset
        if self.address % self.dtype.itemsize:
            raise ValueError(f"{name} is not aligned on {self.device}; pass a copy of it")
        self.ndim: int = tensor.ndim
        self.shape: tuple[int, ...] = tuple(tensor.shape[: self.ndim])
        by_rows = [prod(self.shape[axis + 1 :]) for axis in range(self.ndim)]
        steps = tensor.strides[: self.ndim] if tensor.strides else by_rows
        self.strides: tuple[int, ...] = tuple(step * self.dtype.itemsize for step in steps)

    def column(self, j: int) -> "DeviceArray":
        """Only for the library to read."""
        part = copy(self)
        part.address += j * self.strides[1]
        part.ndim, part.shape, part.strides = 1, self.shape[:1], self.strides[:1]
        return part

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self._copy is None:
            self._copy = to_host(self._name, self._values)
        return (np.array if copy else np.asarray)(self._copy, dtype)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]
