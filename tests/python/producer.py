"""A DLPack producer that says its array is on a GPU. It packs the structures by their offsets."""

import ctypes
import struct

import numpy as np

CUDA, PINNED, ROCM, MANAGED = 2, 3, 10, 13
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
VERSIONED, PLAIN = b"dltensor_versioned", b"dltensor"
OFFSET = 64

new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)


class Producer:
    """`address` is where the values are said to be; by default, where they are on the host."""

    def __init__(self, values, device=(CUDA, 0), major=1, strides=True, address=None, type=None):
        self.values, self.device, self.major, self.strides = values, device, major, strides
        self.address = values.ctypes.data if address is None else address
        self.type = type or (CODES[values.dtype.kind], 8 * values.itemsize, 1)
        self.streams, self.capsules, self.memory, self.deleted, self.copies = [], [], [], [], 0
        self.deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.deleted.append)

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, **newer):
        if newer and not self.major:
            raise TypeError("__dlpack__() got an unexpected keyword argument")
        if newer.get("dl_device") == (1, 0):
            self.copies += 1
            return self.values.copy().__dlpack__(max_version=newer["max_version"])
        values = self.values
        shape, steps = np.array(values.shape), np.array(values.strides) // values.itemsize
        layout = shape.ctypes.data, steps.ctypes.data if self.strides else 0, OFFSET
        head = self.address - OFFSET, *self.device, values.ndim, *self.type
        tensor = struct.pack("PiiiBBHPPQ", *head, *layout)
        owner = struct.pack("PP", 0, ctypes.cast(self.deleter, ctypes.c_void_p).value)
        is_versioned = self.major and newer.get("max_version")
        version = struct.pack("II", self.major, 1)
        packed = version + owner + bytes(8) + tensor if is_versioned else tensor + owner
        block = np.frombuffer(packed, np.uint64).copy()
        self.memory.append((block, shape, steps))
        self.streams.append(stream)
        name = VERSIONED if is_versioned else PLAIN
        self.capsules.append(new_capsule(block.ctypes.data, name, None))
        return self.capsules[-1]

    def is_settled(self):
        """Whether each capsule was marked as used, and its tensor deleted exactly once."""
        used = all(name_of(capsule).startswith(b"used_dltensor") for capsule in self.capsules)
        return used and sorted(self.deleted) == sorted(m[0].ctypes.data for m in self.memory)
