"""The commands that pip installs. Each becomes the program of that name in the package.

This is outside the package, because importing that loads NumPy.
"""

import os
import signal
import sys
from typing import NoReturn

_CANNOT_START = 126  # as from a shell


def _become(name: str) -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "aotc", name)
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        print(f"aotc: cannot start {program}: {error.strerror}", file=sys.stderr)
        sys.exit(_CANNOT_START)


def aotc() -> NoReturn:
    _become("aotc")


def serve() -> NoReturn:
    _become("aotc-serve")
