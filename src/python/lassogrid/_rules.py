"""The command line's rules for columns, which are in C. columns.c has the same structures."""

import ctypes
import re
from collections.abc import Callable, Iterable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _library
from ._call import call

FEATURE, TARGET, WEIGHT, LABEL = range(4)
SIDES = {"offset": 4, "event": 5, "start": 6, "strata": 7}
"""The roles of the columns that new data for a model needs too."""

Missing = Literal["error", "drop", "fill"]
MISSING = get_args(Missing)
MISSING_HINT = '(missing="drop" leaves such rows out; missing="fill" fills gaps in features)'

module = _library.load("liblassogrid_python.so")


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


class Faults(ctypes.Structure):
    """Gathers what is wrong with a table's columns. As a context, it ends by refusing them all."""

    _fields_ = (
        ("lines", Strings),
        ("columns", Strings),
        ("ignore", Strings),
        ("missing", c_char_p),
        ("remedied", c_int64),
    )

    def __init__(self, names: Sequence[str] = ()) -> None:
        """They are listed in the order of the columns' `names`."""
        self._names = names
        self.more: list[str] = []
        """About missing numbers."""

    def __bool__(self) -> bool:
        return bool(self.lines.count)

    def __enter__(self) -> "Faults":
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        lines, ignore = list(map(in_python, taken(self.lines))), taken(self.ignore)
        columns = taken(self.columns)
        if not lines or not isinstance(error, ValueError | None):
            return
        places = {name: j for j, name in enumerate(self._names)}
        order = sorted(range(len(columns)), key=lambda k: places.get(columns[k], len(places)))
        lines = [lines[k] for k in order]
        lines += self.more + [str(error)] * bool(error)
        missing = "fill" if self.more else (self.missing or b"").decode()
        options = [f"ignore={ignore}"] * bool(ignore) + [f'missing="{missing}"'] * bool(missing)
        if len(lines) > 1 and options:
            some = "some of " * (self.remedied + len(self.more) < len(lines))
            lines.append(f"to get past {some}these faults, pass {', '.join(options)}")
        raise ValueError("\n".join(lines)) from None


class _TextColumn(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("reference", c_char_p),
        ("role", c_int),
        ("missing", c_int),
        *((name, c_bool) for name in ("as_text", "as_classes", "for_model", "intercept")),
        *((name, c_bool) for name in ("has_gap_levels", "is_idle")),
        ("faults", POINTER(Faults)),
        ("known", Strings),
        ("words", Strings),
        ("rows", c_int64),
        ("codes", c_void_p),
        ("cells", c_void_p),
        ("levels", Strings),
        ("notes", Strings),
        ("has_reference", c_bool),
        ("is_faulty", c_bool),
    )


def _function(name: str, *arguments: Any) -> Callable[..., Any]:
    function: Any = getattr(module, f"lassogrid_{name}")
    function.argtypes = *arguments, POINTER(_library.Error)
    return function  # type: ignore[no-any-return]


_MATRIX, _STRINGS = POINTER(_library.Matrix), POINTER(Strings)
_choose_roles = _function("choose_roles", POINTER(_Casting))
_read_words = _function("read_words", POINTER(_TextColumn))
_check_numbers = _function(
    "check_numbers",
    _MATRIX,
    _MATRIX,
    _STRINGS,
    _STRINGS,
    c_bool,
    POINTER(c_bool),
    _STRINGS,
    POINTER(Faults),
)
_find_means = _function("find_means", _MATRIX, c_void_p)
_list_gaps = _function("list_gaps", c_char_p, _STRINGS, c_void_p, _STRINGS)
_check_targets = _function(
    "check_targets",
    _MATRIX,
    _STRINGS,
    POINTER(_library.Options),
    c_void_p,
    _MATRIX,
    _STRINGS,
    _STRINGS,
)
_check_times = _function("check_times", _STRINGS, c_void_p, c_int64)
_free_strings = module.lassogrid_free_strings
_free_strings.argtypes, _free_strings.restype = (_STRINGS,), None
check_risks = module.lassogrid_check_risks
check_risks.argtypes, check_risks.restype = (c_void_p, c_int64), c_char_p
are_sparse = module.lassogrid_indicators_are_sparse
are_sparse.argtypes, are_sparse.restype = (c_int64, c_int64), c_bool

_OPTION = re.compile(r"(?:^|(?<=[ (]))--(?:(ignore) (?=')|(ignore|categorical|reference)\b)")
_FAMILY, _SIDE = re.compile(r"--family (\w+)"), re.compile(rf"--({'|'.join(SIDES)}) COLUMN")
_MISSING = re.compile(r"--missing (drop|fill)")


def strings(texts: Iterable[str]) -> Strings:
    items = [text.encode() for text in texts]
    if b"\0" in b"".join(items):
        raise ValueError(f"{next(each for each in items if 0 in each)!r} holds a zero byte")
    return Strings((c_char_p * len(items))(*items), len(items))


def taken(made: Strings) -> list[str]:
    """Frees a list that C made."""
    texts = [item.decode(errors="replace") for item in made.items[: made.count]]
    _free_strings(made)
    return texts


def _with_keywords(message: str) -> str:
    """In place of the command's options."""
    message = _OPTION.sub(r"\1\2=", _SIDE.sub(r"\1=", _FAMILY.sub(r'family="\1"', message)))
    return _MISSING.sub(r'missing="\1"', message).replace("=: ", ": ")


def in_python(message: str) -> str:
    return _with_keywords(message).removeprefix("X, ")


def _ask(function: Callable[..., Any], *arguments: Any) -> None:
    try:
        call(function, *arguments)
    except ValueError as error:
        raise ValueError(in_python(str(error))) from None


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
            self.notes = taken(self._casting.notes)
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
    missing: str,
    faults: Faults | None = None,
    **rules: Any,
) -> Column:
    """Decides what a column is. If it adds to the `faults`, it may have no values."""
    if faults is None:
        with Faults() as own:
            return read_words(name, words, codes, known, missing, own, **rules)
    cells, codes = np.empty(len(codes)), np.ascontiguousarray(codes, np.int64)
    column = _TextColumn(name.encode(), known=strings(known), words=strings(words), **rules)
    column.rows, column.codes, column.cells = len(codes), codes.ctypes.data, cells.ctypes.data
    column.missing, column.faults = MISSING.index(missing), ctypes.pointer(faults)
    try:
        _ask(_read_words, column)
    finally:
        levels, notes = tuple(taken(column.levels)), taken(column.notes)
    if column.is_faulty:
        return Column(np.full(len(codes), np.nan), (), False, [])
    return Column(cells, levels, column.has_reference, notes)


def check_numbers(
    X: _arguments.Floats,
    y: _arguments.Floats,
    names: Sequence[str],
    last: Sequence[str],
    fills: bool,
    faults: Faults,
) -> tuple[bool, list[str]]:
    """Identifiers and dates are faults. Gives whether the last row is of totals, and any notes."""
    totals, notes = c_bool(), Strings()
    matrices = _arguments.dense_matrix(X), _arguments.dense_matrix(y)
    try:
        _ask(_check_numbers, *matrices, strings(names), strings(last), fills, totals, notes, faults)
    finally:
        found = list(map(_with_keywords, taken(notes)))
    return totals.value, found


def means(X: Any) -> tuple[float, ...]:
    """Of the values that each column has."""
    found = np.empty(X.shape[1])
    _ask(_find_means, _arguments.design(X), found.ctypes.data)
    return tuple(found.tolist())


def check_times(labels: Any, places: Any) -> None:
    """Refuses labels that are times and fall. Each row has a place among them."""
    places = np.ascontiguousarray(places, np.int64)
    _ask(_check_times, strings(map(str, labels)), places.ctypes.data, len(places))


def with_gaps(text: str, names: Sequence[str], counts: Any) -> str:
    """The text, and then the columns that have gaps, the worst first."""
    places, made = np.flatnonzero(counts).tolist(), Strings()
    counts = np.ascontiguousarray(np.asarray(counts)[places], np.int64)
    _ask(_list_gaps, text.encode(), strings(names[j] for j in places), counts.ctypes.data, made)
    return taken(made)[0]


def check_targets(
    x: _library.Matrix,
    features: Sequence[str],
    options: _library.Options,
    means: Sequence[float] | None,
    y: _arguments.Floats,
    targets: Sequence[str],
) -> list[str]:
    """Refuses a target that is among the features, and gives any notes."""
    notes, described = Strings(), _arguments.dense_matrix(y)
    fills = (ctypes.c_double * len(means))(*means) if means else None
    _ask(_check_targets, x, strings(features), options, fills, described, strings(targets), notes)
    return list(map(_with_keywords, taken(notes))) if notes.capacity else []
