"""The commands that pip installs. Each becomes the program of that name in the package.

This is outside the package, because importing that loads NumPy.
"""

import os
import signal
import sys

_CANNOT_START = 126  # as from a shell


def _become(name: str) -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "aotc", name)
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        print(f"aotc: cannot start {program}: {error.strerror}", file=sys.stderr)
        sys.exit(_CANNOT_START)


def aotc() -> None:
    _become("aotc")


def serve() -> None:
    _become("aotc-serve")
