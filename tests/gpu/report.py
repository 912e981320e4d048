"""What the stages share: the device, the time that is left, and the results so far."""

import contextlib
import json
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.gpu.options import SECONDS, Options

SIMULATOR_PATIENCE = 100


def home() -> Path:
    """Where the archive was unpacked."""
    return Path(os.environ["AOTC_GPU_HOME"])


class Failure(Exception):
    """Of one case or network. The others go on."""


class Report:
    def __init__(self, options: Options, device: str, architecture: str) -> None:
        self.options, self.device, self.architecture = options, device, architecture
        self.started = self.deadline = time.monotonic()
        self.failures: list[str] = []
        self.summary: list[str] = []
        self.results: dict[str, Any] = {"device": device, "seconds": {}, "failures": self.failures}
        options.out.mkdir(parents=True, exist_ok=True)
        self.write("log.txt", "")

    @property
    def is_simulated(self) -> bool:
        return "simulated" in self.device

    def compile_flags(self, precision: str = "float32") -> list[str]:
        target = ["--target", "cuda", "--arch", self.architecture]
        narrow = ["--precision", precision] if precision != "float32" else []
        return [*target, *narrow, *shlex.split(self.options.flags)]

    def seconds_for(self, stage: str) -> float:
        usual = SECONDS[stage] * (SIMULATOR_PATIENCE if self.is_simulated else 1)
        return dict(self.options.limit).get(stage, usual)

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise Failure("the stage ran out of time")
        return left

    def log(self, text: str, quiet: bool = False) -> None:
        line = f"[{time.monotonic() - self.started:5.1f}] {text}\n"
        with (self.options.out / "log.txt").open("a") as file:
            file.write(line)
        if not quiet:
            print(line, end="")

    def fail(self, subject: str, reason: object, quiet: bool = False) -> None:
        self.failures.append(f"{subject}: {reason}")
        self.log(f"FAIL {subject}: {reason}", quiet)

    @contextlib.contextmanager
    def attempt(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.fail(subject, failure)

    def write(self, name: str, content: object) -> None:
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (self.options.out / name).write_text(text)
