"""Starts the command. It is apart from the package, whose imports take longer than a small fit."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.dirname(__file__)), "lassogrid", "lassogrid")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and a child inherits that
    try:
        os.execv(program, ["lassogrid", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"lassogrid: cannot run {program}: {error.strerror}")
