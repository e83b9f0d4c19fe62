"""One call into the library, with a progress bar, and its failures and Ctrl-C as exceptions."""

import sys
import warnings
from collections.abc import Callable, Generator
from ctypes import c_void_p
from functools import lru_cache
from time import monotonic
from typing import Any

from . import _library

_EXCEPTIONS = {_library.INVALID: ValueError, _library.NO_MEMORY: MemoryError}
_BAR_WIDTH = 30
_FIRST_DRAW, _BETWEEN_DRAWS = 0.5, 0.1  # seconds; a quicker bar would only flicker


def _failure(error: _library.Error) -> Exception:
    return _EXCEPTIONS.get(error.status, RuntimeError)(error.message.decode(errors="replace"))


def call(function: Callable[..., Any], *arguments: Any) -> None:
    """For a function whose last argument is the error, and which takes no progress callback."""
    error = _library.Error()
    if function(*arguments, error) != _library.OK:
        raise _failure(error)


class _Bar:
    """On standard error, if that is a terminal or a notebook."""

    def __init__(self, quiet: bool) -> None:
        self._started = monotonic()
        self._next_draw = float("inf") if quiet else self._started + _FIRST_DRAW
        self._width = 0

    def update(self, count: _library.Count) -> None:
        now = monotonic()
        if now < self._next_draw or count.total <= 0:
            return
        self._next_draw = now + _BETWEEN_DRAWS
        if sys.stderr and (sys.stderr.isatty() or type(sys.stderr).__name__ == "OutStream"):
            share = min(count.done / count.total, 1)
            cells = "#" * int(_BAR_WIDTH * share)
            line = f"[{cells:{_BAR_WIDTH}}] {share:4.0%}, {now - self._started:.1f} s"
            self._width = len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


def _until_interrupted(
    bar: _Bar, raised: list[BaseException]
) -> Generator[bool, _library.Count, None]:
    """Yields True until a signal handler raises, then records the exception and yields False.

    Python runs pending handlers as soon as a callback starts. In a plain function that is before
    any `try`, and ctypes would swallow the exception; a generator resumes inside its `try`.
    """
    try:
        count = yield True
        while True:
            bar.update(count)
            count = yield True
    except GeneratorExit:
        raise
    except BaseException as exception:
        raised.append(exception)
    while True:
        yield False


@lru_cache(maxsize=8)
def _pointers(count: int) -> Any:
    return c_void_p * count


def solve(
    function: Callable[..., Any],
    handle: type[_library.Handle],
    quiet: bool,
    x: _library.Matrix,
    y: _library.Matrix,
    options: _library.Options,
    *rest: Any,
) -> list[_library.Handle]:
    """Calls one of the functions that solve, and gives what it made, as `handle`s."""
    raised: list[BaseException] = []
    bar = _Bar(quiet)
    steps = _until_interrupted(bar, raised)
    watched = _library.Options.from_buffer_copy(options)
    watched.progress = _library.Progress(steps.send)
    pointers = _pointers(y.cols if handle.each_target and not options.joint else 1)()
    error, status = _library.Error(), _library.CANCELLED
    try:
        if next(steps):  # which only enters the generator's `try`
            status = function(x, y, watched, *rest, pointers, error)
    finally:
        handles = [handle(pointer) for pointer in pointers]
        bar.erase()
    if raised:
        raise raised.pop()
    if status != _library.OK:
        raise _failure(error)
    if error.message:
        warnings.warn(error.message.decode(errors="replace"), RuntimeWarning, stacklevel=2)
    return handles
