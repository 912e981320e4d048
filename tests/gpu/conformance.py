"""The conformance suites, compiled on every processor and run in a few lasting contexts."""

import argparse
import fnmatch
import importlib
import queue
import runpy
import shlex
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.gpu.options import TOLERANCES
from tests.gpu.report import Failure, Report, home
from tests.gpu.workers import FAILED_CAPTURE, Resident

CONTEXTS = 6  # they are made one after another, and take turns on the device
SECONDS_FOR_A_RUN = 30
OF_WHOLE_MODELS = ("models", "published", "exports")
MOST_OPERATORS_SHOWN = 25


@dataclass
class Case:
    suite: str
    spec: dict[str, Any]
    precision: str = "float32"

    @property
    def operator(self) -> str:
        """A model, or a case of many operators, goes by its own name."""
        graph = self.spec["graph"]
        nodes = [] if isinstance(graph, str) else graph["nodes"]
        operators = sorted({node["op"] for node in nodes} - {"null"})
        return " + ".join(operators) if 0 < len(operators) <= 2 else str(self.spec["name"])


@dataclass
class Outcome:
    suite: str
    name: str
    operator: str
    problem: str | None


class Suites:
    """Cases are laid out and compared by the suites' own code."""

    def __init__(self, folder: Path) -> None:
        sys.path.append(str(folder))
        self.folder = folder
        self.format = importlib.import_module("cases")
        self.check = runpy.run_path(str(folder / "check"))

    def cases(self, suite: str, precisions: list[str]) -> Iterator[Case]:
        if suite != "published":
            specs = self.format.load(self.folder / f"{suite}.jsonl")
            yield from (Case(suite, spec) for spec in specs)
            return
        for spec in self.format.load(self.folder / "models.jsonl"):
            narrow = [name for name in precisions if name != "float32" and "params" in spec]
            yield from (Case(f"published-{name}", spec, name) for name in narrow)

    def lay_out(self, case: Case, work: Path, flags: list[str]) -> list[list[str]]:
        settings = argparse.Namespace(aotc="aotc", flags=shlex.join(flags), runner="", run_flags="")
        settings.interpret = settings.compile_only = False
        return [
            words[1:] for words in self.check["lay_out"](case.spec, self.folder, work, settings)
        ]

    def compare(self, case: Case, results: Path) -> None:
        with np.load(results) as stored:
            outputs = [stored[key] for key in stored.files]
        expected, tolerance = case.spec["expected"], case.spec["tolerance"]
        if case.precision != "float32":
            tolerance = max(tolerance, TOLERANCES[case.precision])
        if len(outputs) != len(expected):
            raise Failure(f"{len(outputs)} outputs, expected {len(expected)}")
        for index, (got, want) in enumerate(zip(outputs, expected, strict=True)):
            if problem := self.format.mismatch(got, want, tolerance):
                raise Failure(f"output {index}: {problem}")


class Crew:
    """Hands each command to a resident that is free."""

    def __init__(self, count: int, work: Path) -> None:
        self.residents = [Resident(work) for _ in range(count)]
        self.free: queue.LifoQueue[Resident] = queue.LifoQueue()
        for resident in self.residents:
            self.free.put(resident)

    def call(self, words: list[str], report: Report, most: float = np.inf) -> tuple[int, str]:
        resident = self.free.get()
        try:
            return resident.call(words, min(report.seconds_left(), most))
        finally:
            self.free.put(resident)


def require_success(status: int, printed: str) -> None:
    if status or FAILED_CAPTURE in printed:
        raise Failure(f"exit status {status}: {' '.join(printed.split())[:400]}")


class Stage:
    def __init__(self, report: Report, suites: Suites, work: Path) -> None:
        self.report, self.suites, self.work = report, suites, work
        self.compilers, self.runners = Crew(report.options.jobs, work), Crew(CONTEXTS, work)

    def try_case(self, case: Case, folder: Path) -> None:
        self.report.seconds_left()
        build, run = self.suites.lay_out(case, folder, self.report.compile_flags(case.precision))
        status, printed = self.compilers.call(build, self.report)
        if "refuse" in case.spec:
            if status != 1 or any(word not in printed for word in case.spec["refuse"]):
                raise Failure(f"expected a refusal, but exit status {status}: {printed}")
            return
        require_success(status, printed)
        require_success(*self.runners.call(run, self.report, SECONDS_FOR_A_RUN))
        self.suites.compare(case, folder / "out.npz")

    def outcome(self, case: Case) -> Outcome:
        problem = None
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            try:
                self.try_case(case, Path(folder))
            except (Failure, OSError, ValueError) as failure:
                problem = str(failure)
        return Outcome(case.suite, case.spec["name"], case.operator, problem)

    def outcomes(self, cases: list[Case]) -> list[Outcome]:
        try:
            with ThreadPoolExecutor(self.report.options.jobs + CONTEXTS) as pool:
                return list(pool.map(self.outcome, cases))
        finally:
            for resident in self.compilers.residents + self.runners.residents:
                resident.close()


def summarise(report: Report, stage: str, outcomes: list[Outcome]) -> None:
    if not outcomes:
        raise Failure(f"no case is named like {report.options.only}")
    by_operator: dict[str, dict[str, str]] = defaultdict(dict)
    for x in outcomes:
        if x.problem:
            by_operator[x.operator][f"{x.suite}/{x.name}"] = x.problem
            report.fail(f"{x.suite}/{x.name}", x.problem, quiet=True)
    totals = Counter(x.suite for x in outcomes)
    passed = Counter(x.suite for x in outcomes if not x.problem)
    report.results[stage] = {"cases": totals, "passed": passed, "failed": by_operator}
    lines = [
        f"  {operator}: {len(failed)} failed, such as {': '.join(next(iter(failed.items())))}"
        for operator, failed in sorted(by_operator.items())
    ]
    report.log("\n".join(["Failures by operator:", *(lines or ["  none"])]), quiet=True)
    report.summary += [line[:160] for line in lines[:MOST_OPERATORS_SHOWN]]
    if len(lines) > MOST_OPERATORS_SHOWN:
        report.summary.append(f"  and {len(lines) - MOST_OPERATORS_SHOWN} more operators")
    report.summary.append(", ".join(f"{name} {passed[name]}/{n}" for name, n in totals.items()))


def run(report: Report) -> None:
    options, folder = report.options, home() / "conformance"
    if not folder.exists():
        report.summary.append("This archive has no conformance suites.")
        return
    suites = Suites(folder)
    names = [name for name in options.suites if not (options.small and name in OF_WHOLE_MODELS)]
    cases = [case for name in names for case in suites.cases(name, options.precisions)]
    cases = [case for case in cases if fnmatch.fnmatchcase(case.spec["name"], options.only)]
    with tempfile.TemporaryDirectory() as work:
        summarise(report, "conformance", Stage(report, suites, Path(work)).outcomes(cases))
