"""The command line's rules for columns, which are in C. columns.c has the same structures."""

import ctypes
import re
from collections.abc import Callable, Iterable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _library
from ._call import call

FEATURE, TARGET, WEIGHT, LABEL = range(4)
SIDES = {"offset": 4, "event": 5, "start": 6, "strata": 7}
"""The roles of the columns that new data for a model needs too."""

module = ctypes.CDLL(str(files("lassogrid") / "liblassogrid_python.so"))


class Strings(ctypes.Structure):
    _fields_ = (("items", POINTER(c_char_p)), ("count", c_int64), ("capacity", c_int64))


class _Casting(ctypes.Structure):
    _fields_ = (
        *((name, Strings) for name in ("names", "targets", "ignore", "categorical", "references")),
        ("weights", c_char_p),
        ("labels", c_char_p),
        *((name, Strings) for name in (*SIDES, "features")),
        ("encodings", c_char_p),
        *((name, c_void_p) for name in ("role", "slot", "as_text", "reference")),
        ("notes", Strings),
    )


class _TextColumn(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("reference", c_char_p),
        ("role", c_int),
        *((name, c_bool) for name in ("as_text", "as_classes", "for_model", "intercept", "drop")),
        ("known", Strings),
        ("words", Strings),
        ("rows", c_int64),
        ("codes", c_void_p),
        ("cells", c_void_p),
        ("levels", Strings),
        ("notes", Strings),
        ("has_reference", c_bool),
    )


def _function(name: str, *arguments: Any) -> Callable[..., Any]:
    function: Any = getattr(module, f"lassogrid_{name}")
    function.argtypes = *arguments, POINTER(_library.Error)
    return function  # type: ignore[no-any-return]


_MATRIX, _STRINGS = POINTER(_library.Matrix), POINTER(Strings)
_choose_roles = _function("choose_roles", POINTER(_Casting))
_read_words = _function("read_words", POINTER(_TextColumn))
_check_numbers = _function(
    "check_numbers", _MATRIX, _MATRIX, _STRINGS, _STRINGS, POINTER(c_bool), _STRINGS
)
_check_targets = _function(
    "check_targets", _MATRIX, _STRINGS, POINTER(_library.Options), _MATRIX, _STRINGS, _STRINGS
)
_free_strings = module.lassogrid_free_strings
_free_strings.argtypes, _free_strings.restype = (_STRINGS,), None
check_risks = module.lassogrid_check_risks
check_risks.argtypes, check_risks.restype = (c_void_p, c_int64), c_char_p
are_sparse = module.lassogrid_indicators_are_sparse
are_sparse.argtypes, are_sparse.restype = (c_int64, c_int64), c_bool

_OPTION = re.compile(r"(?:^|(?<=[ (]))--(?:(ignore) (?=')|(ignore|categorical|reference)\b)")
_FAMILY, _SIDE = re.compile(r"--family (\w+)"), re.compile(rf"--({'|'.join(SIDES)}) COLUMN")
_DROP = " (--missing drop leaves such rows out)"


def strings(texts: Iterable[str]) -> Strings:
    items = [text.encode() for text in texts]
    if b"\0" in b"".join(items):
        raise ValueError(f"{next(each for each in items if 0 in each)!r} holds a zero byte")
    return Strings((c_char_p * len(items))(*items), len(items))


def _taken(made: Strings) -> list[str]:
    """Frees a list that C made."""
    texts = [item.decode(errors="replace") for item in made.items[: made.count]]
    _free_strings(made)
    return texts


def _with_keywords(message: str) -> str:
    """In place of the command's options."""
    message = _OPTION.sub(r"\1\2=", _SIDE.sub(r"\1=", _FAMILY.sub(r'family="\1"', message)))
    return message.replace("=: ", ": ")


def _ask(function: Callable[..., Any], *arguments: Any, can_drop: bool = True) -> None:
    try:
        call(function, *arguments)
    except ValueError as error:
        hint = _DROP.replace("--missing drop", 'missing="drop"') if can_drop else ""
        message = _with_keywords(str(error).replace(_DROP, hint))
        raise ValueError(message.removeprefix("X, ")) from None


class Roles:
    """What becomes of each column of a table."""

    def __init__(self, names: Sequence[str], **request: Sequence[str] | str | None) -> None:
        """The keywords are the fields of `casting`."""
        self._role, self._slot = np.empty((2, len(names)), np.int64)
        self.as_text = np.empty(len(names), bool)
        self._references = (c_char_p * len(names))()
        self._casting = _Casting(  # which the references point into
            names=strings(names),
            role=self._role.ctypes.data,
            slot=self._slot.ctypes.data,
            as_text=self.as_text.ctypes.data,
            reference=ctypes.addressof(self._references),
            **{
                name: value.encode() if isinstance(value, str) else strings(value)
                for name, value in request.items()
                if value is not None
            },
        )
        try:
            _ask(_choose_roles, self._casting)
        finally:
            self.notes = _taken(self._casting.notes)
        referenced = np.frombuffer(bytes(self._references), np.uintp) != 0
        self.marked = set(np.flatnonzero(self.as_text | referenced).tolist())
        """The places of those that the request takes to hold levels."""

    def places(self, role: int) -> list[int]:
        found = np.flatnonzero(self._role == role)
        return list(found[np.argsort(self._slot[found])].tolist())

    def reference(self, j: int) -> bytes | None:
        return self._references[j]


@dataclass(frozen=True)
class Column:
    cells: NDArray[np.float64]
    """Numbers, or places among the levels. A missing value is NaN."""
    levels: tuple[str, ...]
    has_reference: bool
    notes: list[str]


def read_words(
    name: str,
    words: Sequence[str],
    codes: NDArray[np.intp],
    known: Sequence[str],
    drop: bool | None,
    **rules: Any,
) -> Column:
    """Decides what a column is. `drop` is None where the caller has no such choice."""
    cells, codes = np.empty(len(codes)), np.ascontiguousarray(codes, np.int64)
    column = _TextColumn(name.encode(), known=strings(known), words=strings(words), **rules)
    column.rows, column.codes, column.cells = len(codes), codes.ctypes.data, cells.ctypes.data
    column.drop = bool(drop)
    try:
        _ask(_read_words, column, can_drop=drop is not None)
    finally:
        levels, notes = tuple(_taken(column.levels)), _taken(column.notes)
    return Column(cells, levels, column.has_reference, notes)


def check_numbers(
    X: _arguments.Floats, y: _arguments.Floats, names: Sequence[str], last: Sequence[str]
) -> tuple[bool, list[str]]:
    """Refuses identifiers and dates. Gives whether the last row is of totals, and any notes."""
    totals, notes = c_bool(), Strings()
    matrices = _arguments.dense_matrix(X), _arguments.dense_matrix(y)
    _ask(_check_numbers, *matrices, strings(names), strings(last), totals, notes)
    return totals.value, _taken(notes)


def check_targets(
    x: _library.Matrix,
    features: Sequence[str],
    options: _library.Options,
    y: _arguments.Floats,
    targets: Sequence[str],
) -> list[str]:
    """Refuses a target that is among the features, and gives any notes."""
    notes, described = Strings(), _arguments.dense_matrix(y)
    _ask(_check_targets, x, strings(features), options, described, strings(targets), notes)
    return list(map(_with_keywords, _taken(notes)))
