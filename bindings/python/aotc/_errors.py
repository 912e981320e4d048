"""Failures that the compiler and the runtime report."""

from enum import IntEnum


class Status(IntEnum):
    """The kind of a failure, numbered as in aotc/types.h."""

    ARGUMENT = 1
    MEMORY = 2
    IO = 3
    FORMAT = 4
    MODEL = 5
    UNSUPPORTED = 6
    LIMIT = 7
    LIBRARY = 8
    MISMATCH = 9
    INTERNAL = 10


class Error(Exception):
    """A failure of a compile, a load or a run."""

    def __init__(self, message: str, status: Status = Status.ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


def from_runtime(status: int, message: bytes) -> Error:
    """Called by the extension modules."""
    return Error(message.decode(errors="backslashreplace"), Status(status))
