"""Hands a result to the C code that writes result folders. save.c has the same structures."""

import ctypes
import json
import os
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_void_p, pointer
from typing import Any

import numpy as np

from . import _arguments, _keywords, _library
from ._call import call
from ._request import Origin
from ._rules import Strings, module, strings


class Criteria(ctypes.Structure):
    _fields_ = (
        ("aic", c_void_p),
        ("bic", c_void_p),
        ("noise_variance", c_double),
        ("absent", c_char_p),
    )


class Found(ctypes.Structure):
    """At most one is set, and it is the same one for every target."""

    _fields_ = (
        ("subsets", POINTER(_library.Subsets)),
        ("validation", POINTER(_library.Validation)),
        ("frequencies", POINTER(_library.Frequencies)),
    )


class Saved(ctypes.Structure):
    _fields_ = (
        ("x", POINTER(_library.Matrix)),
        ("y", POINTER(_library.Matrix)),
        ("targets", Strings),
        ("features", Strings),
        ("encodings", c_char_p),
        ("file_rows", c_int64),
        ("dropped", c_void_p),
        ("labels", c_void_p),
        ("label_names", Strings),
        ("options", POINTER(_library.Options)),
        ("resampling", POINTER(_library.Resampling)),
        ("paths", POINTER(_library.Solutions)),
        ("reports", POINTER(_library.Report)),
        ("criteria", POINTER(Criteria)),
        ("results", POINTER(Found)),
        ("kept", POINTER(_library.Models)),
        ("keep", c_int),
    )


_write = module.lassogrid_save
_write.argtypes = POINTER(Saved), c_char_p, c_bool, POINTER(_library.Error)


def array(structures: Sequence[Any]) -> Any:
    """A copy, which keeps the originals alive, and so what they point to."""
    copied = (type(structures[0]) * len(structures))(*structures)
    copied.originals = structures
    return copied


class Draft:
    """What results fill in to be saved. Each target adds to the lists that apply to it."""

    def __init__(self, origin: Origin, targets: Sequence[str]) -> None:
        features, options = origin.features, _keywords.options(origin.settings, origin.groups)
        origin.response.describe(options)
        layout = _library.CSC if origin.sparse else _library.DENSE
        if origin.weighted:
            _library.point(options, "weights", [1])  # the writer asks only whether there were any
        about = features.as_summary() | origin.response.as_summary()
        about["feature_groups"] = origin.groups and origin.groups.as_text()
        self.saved = Saved(
            x=pointer(_library.Matrix(rows=origin.rows, cols=features.count, layout=layout)),
            targets=strings(origin.response.joint_targets or targets),
            features=strings(features.names),
            encodings=json.dumps(about).encode(),
            options=pointer(options),
        )
        self.paths: list[_library.Solutions] = []
        self.reports: list[_library.Report] = []
        self.criteria: list[Criteria] = []
        self.results: list[Found] = []
        self.observed: list[_arguments.Floats] = []

    def write(self, folder: str | os.PathLike[str], force: bool) -> None:
        saved = self.saved
        for name in ("paths", "reports", "criteria", "results"):
            if structures := getattr(self, name):
                setattr(saved, name, array(structures))
        if self.observed:
            saved.y = pointer(_arguments.dense_matrix(np.column_stack(self.observed)))
        call(_write, saved, os.fsencode(folder), force)
