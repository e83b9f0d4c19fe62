"""Noticing that the file behind an `np.memmap` has changed, and with it the array."""

import mmap
import os
from typing import Any

import numpy as np

from ._arguments import Described


def _file_of(array: Any) -> str | None:
    """Refuses a map that reaches past its file's end, since reading there kills the process."""
    if isinstance(array, Described):
        return array.path
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    if not isinstance(array, np.memmap) or array.filename is None:
        return None
    mapping: Any = array.base
    if mapping.size() < array.offset + array.nbytes:
        raise ValueError(f"{array.filename} has been cut short since it was mapped; load it again")
    return os.fspath(array.filename)


def _state(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Watch:
    """Over those of the arrays that are mapped from files, from now on."""

    def __init__(self, *arrays: Any) -> None:
        self._states = {path: _state(path) for path in map(_file_of, arrays) if path}

    def check(self) -> None:
        """A file that is removed, or replaced by a rename, lives on unchanged in its map."""
        for path, then in self._states.items():
            now = _state(path)
            if then and now and now[0] == then[0] and now != then:
                raise ValueError(
                    f"{path} changed while it was in use; run again once nothing is writing it"
                )
