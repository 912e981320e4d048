"""The profiler."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from aotc import _runtime
from aotc._arrays import Path

_TABLES, _JSON = 1, 2  # as in aotc_report


class Domain:
    """A named group of tasks, counters and markers, from Profiler.domain()."""

    def __init__(self, profiler: object, name: str) -> None:
        self._profiler = profiler
        self.name = name

    @contextmanager
    def task(self, name: str) -> Iterator[None]:
        """Records the time that a `with` block, or a decorated function, takes."""
        self.begin_task(name)
        try:
            yield
        finally:
            self.end_task(name)

    def begin_task(self, name: str) -> None:
        _runtime.begin_task(self._profiler, self.name, name)

    def end_task(self, name: str) -> None:
        """Ends the latest open task of that name, which any thread may have begun."""
        _runtime.end_task(self._profiler, self.name, name)

    def set_counter(self, name: str, value: int) -> None:
        _runtime.set_counter(self._profiler, self.name, name, value)

    def add_to_counter(self, name: str, amount: int = 1) -> None:
        _runtime.add_to_counter(self._profiler, self.name, name, amount)

    def mark(self, name: str) -> None:
        """Records an instant."""
        _runtime.mark(self._profiler, self.name, name)


class Profiler:
    """Records the runs of every plan whose `profiler` it is. Any thread may use it at any time.

    It starts out stopped, and a `with` block starts and stops it. A recording never takes more than
    `memory_bytes`, which is 16 MiB by default.
    """

    def __init__(self, memory_bytes: int = 0) -> None:
        self._handle = _runtime.create_profiler(memory_bytes)

    def start(self) -> None:
        """Begins a new recording, or goes on with one that was paused."""
        _runtime.start(self._handle)

    def pause(self) -> None:
        _runtime.pause_recording(self._handle)

    def stop(self) -> None:
        _runtime.stop(self._handle)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def domain(self, name: str) -> Domain:
        return Domain(self._handle, name)

    @property
    def dropped(self) -> int:
        """How many events the trace lacks for want of memory."""
        return _runtime.dropped(self._handle)

    def dump(self, path: Path) -> None:
        """Writes what has been recorded so far as a Chrome trace, which Perfetto opens."""
        _runtime.dump(self._handle, os.fsencode(path))

    def tables(self) -> str:
        """Times by layer, by operator and by task, for people."""
        return _runtime.report(self._handle, _TABLES)

    def statistics(self) -> dict[str, Any]:
        """The same as lists of rows, under "layers", "operators" and "tasks"."""
        rows: dict[str, Any] = json.loads(_runtime.report(self._handle, _JSON))
        return rows
