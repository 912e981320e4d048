"""Processes that keep a CUDA context between tasks, and whose end loses only one task."""

import contextlib
import multiprocessing
import os
import select
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from tests.gpu.report import Failure, Report

Result = TypeVar("Result")

MOST_MESSAGE = 1500
FAILED_CAPTURE = "no CUDA graph could be captured"  # of which aotc only warns


def serve(connection: Connection) -> None:
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send((None, function(*arguments)))
            except Failure as failure:
                connection.send((str(failure), None))
            except Exception:
                connection.send((traceback.format_exc()[-MOST_MESSAGE:], None))
    os._exit(0)


class Worker:
    """Calls functions in a Python of its own. A failure may spoil its context, so it ends it."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.process: Any = None

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        seconds = self.report.seconds_left()
        if not self.process:
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(theirs,), daemon=True)
            self.process.start()
            theirs.close()
        result: Result
        try:
            self.connection.send((function, arguments))
            if not self.connection.poll(seconds):
                raise Failure("the stage ran out of time")
            problem, result = self.connection.recv()
            if problem:
                raise Failure(problem)
        except (EOFError, ConnectionError):
            raise Failure(f"the process ended with status {self.close()}") from None
        except Failure:
            self.close()
            raise
        return result

    def close(self) -> int | None:
        process, self.process = self.process, None
        if not process:
            return None
        process.kill()
        process.join()
        return int(process.exitcode)


class Resident:
    """An aotc that carries out one command after another: see host/resident.c."""

    def __init__(self, work: Path) -> None:
        descriptor, name = tempfile.mkstemp(dir=work)
        os.close(descriptor)
        self.log = Path(name)
        self.process: Any = None

    def call(self, words: Sequence[str], seconds: float) -> tuple[int, str]:
        """The exit status, and what was printed."""
        if not self.process:
            command = ["aotc", "resident", str(self.log)]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process.stdin.write(("\t".join(words) + "\n").encode())
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], seconds)[0]:
            self.close()
            raise Failure(f"no answer in {seconds:.0f} s")
        answer = self.process.stdout.readline()
        status = int(answer) if answer else self.process.wait()
        printed = self.log.read_text(errors="replace")
        if not answer or (status and words[0] == "run"):
            self.close()
        return status, printed

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None


def run_program(words: Sequence[str | Path], report: Report, **settings: Any) -> str:
    """What it printed, if it succeeded."""
    seconds = report.seconds_left()
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, errors="replace", timeout=seconds, **settings
        )
    except subprocess.TimeoutExpired:
        raise Failure("the stage ran out of time") from None
    if done.returncode or FAILED_CAPTURE in done.stderr:
        printed = (done.stdout + done.stderr).strip()[-MOST_MESSAGE:]
        raise Failure(f"exit status {done.returncode}: {printed}")
    return str(done.stdout)
