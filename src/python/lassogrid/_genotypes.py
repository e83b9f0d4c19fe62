"""A PLINK .bed as X. The reading is in C, and genotypes.c has the same structure."""

import copy
import ctypes
import os
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _library, _rules
from ._call import call
from ._features import Features
from ._rules import Strings, module, strings
from ._table import as_names, default_names, is_frame


class _Opening(ctypes.Structure):
    _fields_ = (
        ("path", c_char_p),
        ("memory", c_int64),
        ("rows", c_void_p),
        ("row_count", c_int64),
        *((name, Strings) for name in ("features", "model_effect", "model_other")),
        *((name, c_void_p) for name in ("means", "used", "frame")),
        ("calls", POINTER(_library.Matrix)),
        ("phenotypes", POINTER(c_double)),
        *((name, Strings) for name in ("families", "samples", "markers", "effect", "other")),
        ("notes", Strings),
    )


_open, _close = module.lassogrid_open_bed, module.lassogrid_close_bed
_open.argtypes = POINTER(_Opening), POINTER(_library.Error)
_close.argtypes, _close.restype = (c_void_p,), None


def _texts(listed: Strings) -> tuple[str, ...]:
    return tuple(item.decode() for item in listed.items[: listed.count])


def _by_identifier(frame: Any) -> Any:
    """With PLINK's columns FID and IID, if it has them, as its row labels."""
    keys = [key for key in ("#FID", "FID", "#IID", "IID") if key in frame.columns]
    return frame.set_index(keys) if keys and keys[-1].endswith("IID") else frame


class _File:
    """Mapped until nothing refers to it."""

    def __init__(self, path: str, rows: NDArray[np.int64] | None, **request: Any) -> None:
        request |= {} if rows is None else {"rows": rows, "row_count": len(rows)}
        fields = {k: v.ctypes.data if type(v) is np.ndarray else v for k, v in request.items()}
        self.opening = opening = _Opening(os.fsencode(path), **fields)
        try:
            call(_open, opening)
        except ValueError as error:
            raise ValueError(_rules.in_python(str(error))) from None
        finally:
            weakref.finalize(self, _close, opening.frame).atexit = False
            self.notes = _rules.taken(opening.notes)


class Genotypes(_arguments.Described):
    """Samples × markers, which any function takes as X. `read_bed` makes one.

    A value counts the marker's effect allele, and a missing call is the marker's mean in the file.
    `genotypes[rows]` takes some samples, by a mask or by rising numbers.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._state = self._stat()
        self._rows: NDArray[np.int64] | None = None
        self._request: dict[str, Any] = {}
        """For a model's markers, if these are its."""
        self._file = _File(self.path, None)
        opening = self._file.opening
        self.notes = self._file.notes
        """On what looks mistaken in the files."""
        self.families, self.samples = _texts(opening.families), _texts(opening.samples)
        self.markers = _texts(opening.markers)
        self.effect_alleles, self.other_alleles = _texts(opening.effect), _texts(opening.other)
        self.phenotype = np.ctypeslib.as_array(opening.phenotypes, (len(self.samples),)).copy()
        """From the .fam, with NaN where it is missing."""
        self.covariates: tuple[str, ...] = ()
        """Their names."""
        self._values = np.empty((len(self.samples), 0))

    def __repr__(self) -> str:
        more = f" and {len(self.covariates)} covariates" if self.covariates else ""
        return f"<Genotypes of {len(self.samples)} samples, with {len(self.markers)} markers{more}>"

    def __len__(self) -> int:
        return len(self.samples)

    def __getstate__(self) -> Any:
        raise TypeError("Genotypes are a mapped file and cannot be pickled; call read_bed there")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("Genotypes are no array; give them to lassogrid's path, cv or predict")

    def __copy__(self) -> "Genotypes":
        other = object.__new__(Genotypes)
        other.__dict__.update(self.__dict__)
        return other

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples), len(self.markers) + len(self.covariates)

    def _stat(self) -> tuple[int, int, int]:
        status = os.stat(self.path)
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._stat() != self._state:
            raise ValueError(f"{self.path} has changed since it was read; read it again")

    def describe(self) -> _library.Matrix:
        self._check_unchanged()
        matrix = _library.Matrix.from_buffer_copy(self._file.opening.calls.contents)
        matrix.arrays = self._file, self._values
        if self.covariates:
            matrix.covariates, matrix.covariate_stride = self._values.ctypes.data, matrix.rows
            matrix.first_covariate, matrix.cols = matrix.cols, self.shape[1]
        return matrix

    def __getitem__(self, rows: Any) -> "Genotypes":
        return self.take(rows)

    def take(self, rows: Any, memory: int = 0) -> "Genotypes":
        """As `self[rows]`. The calls are copied; to a temporary file, if over half of `memory`."""
        if isinstance(rows, tuple):
            raise ValueError("only samples can be taken; choose markers with plink2 --extract")
        if hasattr(rows, "iloc") and rows.dtype.kind == "b":
            rows = self.in_order(rows).to_numpy(float, na_value=0) > 0
        places = np.arange(len(self))[rows]
        if places.ndim != 1 or not len(places) or np.any(np.diff(places) <= 0):
            raise ValueError("take one or more samples, each once and in the order of the file")
        part = copy.copy(self)
        part._rows = places if self._rows is None else self._rows[places]
        part._reopen(memory=memory)
        part.families = tuple(self.families[i] for i in places)
        part.samples = tuple(self.samples[i] for i in places)
        part.phenotype = self.phenotype[places]
        part._values = np.asfortranarray(self._values[places])
        return part

    def _reopen(self, **request: Any) -> None:
        self._check_unchanged()
        self._file = _File(self.path, self._rows, **self._request | request)

    def in_order(self, values: Any) -> Any:
        """A pandas series or frame that is labelled by IID, with a row for each sample, and NaN for
        those that it lacks. Anything else stays as it is."""
        if not hasattr(values, "iloc"):
            return values
        values = _by_identifier(values) if is_frame(values) else values
        index = values.index
        if type(index).__name__ == "RangeIndex" and index.name is None:
            raise ValueError(
                "the row labels only count the rows, so they name no samples; label them with "
                "set_index('IID'), or pass .to_numpy() if they are in the order of the .fam"
            )
        samples, labels = self.samples, as_names(index.get_level_values(-1))
        if index.nlevels == 2 and len(set(samples)) < len(self):
            samples = tuple(map(" ".join, zip(self.families, samples, strict=True)))
            labels = [f"{family} {name}" for family, name in index]
        labelled = values.set_axis(labels)
        if tuple(labels) == samples:
            return labelled
        if not labelled.index.is_unique or len(set(samples)) < len(self):
            raise ValueError(
                "a sample's IID recurs, so rows cannot be matched; label them by FID and IID, or "
                "pass an array"
            )
        if index.name is None and index.dtype.kind in "iu" and index.min() < len(self):
            raise ValueError(
                "the row labels may be IIDs or only row numbers; name them with rename_axis('IID'),"
                " or pass an array to match the rows by position"
            )
        if not labelled.index.isin(samples).any():
            raise ValueError(
                f"no row label, such as {labelled.index[0]!r}, is the IID of a sample; label the "
                "rows with those, or pass an array to match them by position"
            )
        return labelled.reindex(samples)

    def with_covariates(self, table: Any) -> "Genotypes":
        """The same with these numbers as its last columns, which are unpenalised by default."""
        table = self.in_order(table)
        values = np.array(_arguments.floats("covariates", table), float, order="F", ndmin=1)
        values = values[:, None] if values.ndim == 1 else values
        if values.ndim != 2 or len(values) != len(self):
            raise ValueError(f"covariates must have {len(self)} rows, not shape {values.shape}")
        label = getattr(table, "name", None)
        named = table.columns if is_frame(table) else [] if label is None else [label]
        names = tuple(as_names(named)) or default_names(values.shape[1], "covariate")
        for i, j in np.argwhere(~np.isfinite(values))[:1]:
            raise ValueError(
                f"the covariate {names[j]!r} is missing or infinite for sample "
                f"{self.samples[i]!r}; fill it, or first leave such samples out"
            )
        both = copy.copy(self)
        both.covariates, both._values = names, values
        return both

    def features(self) -> Features:
        alleles = self.effect_alleles, self.other_alleles
        names = self.markers + self.covariates
        return Features(len(names), names, alleles=alleles, covariates=len(self.covariates))

    def for_model(
        self, features: Features, used: NDArray[np.bool_] | None
    ) -> tuple["Genotypes", list[str]]:
        """With the model's features and effect alleles, by name; and any notes."""
        split = features.count - features.covariates
        markers, wanted = features.names[:split], features.names[split:]
        if lacking := [name for name in wanted if name not in self.covariates]:
            raise ValueError(f"the model needs the covariates {lacking}; use with_covariates")
        effect, other = features.alleles or ((), ())
        matched = copy.copy(self)
        matched._request = {
            "features": strings(markers),
            "model_effect": strings(effect),
            "model_other": strings(other),
            "means": np.array(features.means) if features.means else None,
            "used": used,
        }
        matched._reopen()
        matched.markers, matched.covariates = markers, wanted
        columns = [self.covariates.index(name) for name in wanted]
        matched._values = np.asfortranarray(self._values[:, columns])
        return matched, matched._file.notes


def read_bed(path: str | os.PathLike[str]) -> Genotypes:
    """Maps NAME.bed, and reads NAME.bim and NAME.fam. The calls stay at two bits each."""
    return Genotypes(path)
