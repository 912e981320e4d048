"""Whole networks: made, compiled and checked side by side, then timed one at a time."""

import contextlib
import json
import re
import shlex
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tests.gpu import measure, networks, peer, tables
from tests.gpu.networks import Model
from tests.gpu.options import TOLERANCES
from tests.gpu.report import Failure, Report
from tests.gpu.tables import Row
from tests.gpu.workers import Worker, run_program


class Entry:
    """One network at one batch size. It has a row for each of its plans."""

    def __init__(self, report: Report, model: Model) -> None:
        self.report, self.model = report, model
        self.ours, self.theirs = Worker(report), Worker(report)
        self.has_peer = False
        self.rows: list[Row] = [
            {"model": model.name, "precision": precision, "flags": flags}
            for precision in report.options.precisions
            for flags in ["", *report.options.also]
        ]
        self.facts: dict[Path, Row] = {}

    def plan(self, row: Row) -> Path:
        name = re.sub(r"\W+", "-", f"{row['precision']} {row['flags']}".strip())
        return self.model.folder / f"{name}.plan"

    def arguments(self, row: Row) -> tuple[Model, Path, int]:
        return self.model, self.plan(row), self.facts[self.plan(row)]["streams"]

    @contextlib.contextmanager
    def attempt(self, *rows: Row) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            for row in rows:
                row["failure"] = str(failure)
                self.report.fail(f"{self.model.name} {self.plan(row).stem}", failure)

    def compile(self, row: Row) -> None:
        began, plan = time.monotonic(), self.plan(row)
        flags = [*self.report.compile_flags(row["precision"]), *shlex.split(row["flags"])]
        run_program(["aotc", self.model.folder / "model.json", *flags, "-o", plan], self.report)
        self.facts[plan] = json.loads(run_program(["aotc", "inspect", plan, "--json"], self.report))
        row["compile_seconds"] = time.monotonic() - began
        row |= {key: self.facts[plan][key] for key in ("streams", "step_counts", "arena_bytes")}

    def write_expected(self, input_name: str) -> None:
        if peer.is_installed() and not self.report.is_simulated:
            self.has_peer = self.theirs.call(peer.write_expected, self.model)
            return
        command = ["aotc", "interpret", "model.json", "--input", f"{input_name}=input.npy"]
        run_program([*command, "-o", "expected.npz"], self.report, cwd=self.model.folder)

    def check(self, row: Row) -> None:
        row["error"] = self.ours.call(measure.check, *self.arguments(row))
        if not row["error"] <= TOLERANCES[row["precision"]]:
            raise Failure(f"wrong result, by {row['error']:.1e} of the largest")

    def prepare(self, compilers: ThreadPoolExecutor) -> None:
        """Leaves instances waiting in the worker."""
        plans: list[Future[None]] = []
        with self.attempt(*self.rows):
            input_name = self.theirs.call(networks.write, self.model)
            plans = [compilers.submit(self.compile, row) for row in self.rows]
            self.write_expected(input_name)
            for row, plan in zip(self.rows, plans, strict=True):
                with self.attempt(row):
                    plan.result()
                    self.check(row)
        self.report.log(f"{self.model.name} is checked")

    def time_plan(self, row: Row) -> list[str]:
        """Returns the table of its steps."""
        row |= self.ours.call(measure.time_plan, *self.arguments(row), self.report.options.seconds)
        self.report.log(f"{self.model.name} {self.plan(row).stem}: {row['ms']:.3f} ms", quiet=True)
        times = self.ours.call(measure.time_steps, *self.arguments(row))
        shapes = json.loads((self.model.folder / "shapes.json").read_text())
        title = f"\n== {self.model.name} {self.plan(row).stem}: {row['ms']:.3f} ms"
        return [title, *tables.step_table(self.facts[self.plan(row)]["steps"], times, shapes)]


def time_plans(report: Report, entries: list[Entry]) -> None:
    lines = ["Each step alone between two events, without a graph, which adds some microseconds."]
    for entry in entries:
        for row in entry.rows:
            if "error" in row:
                with entry.attempt(row):
                    lines += entry.time_plan(row)
        report.write("steps.txt", "\n".join(lines) + "\n")
    report.log("aotc is timed")


def time_peers(report: Report, entries: list[Entry]) -> None:
    options = report.options
    known = json.loads(options.peer_times.read_text()) if options.peer_times else {}
    times = known.setdefault(report.device, {})
    for entry in entries:
        for row in entry.rows:
            key = f"{entry.model.name} {row['precision']}"
            if key not in times and entry.has_peer and not options.no_peer_times:
                try:
                    task = entry.model, row["precision"], options.seconds
                    times[key] = entry.theirs.call(peer.time_peer, *task)
                    report.log(f"PyTorch, {key}: {times[key]['graph_ms']:.3f} ms", quiet=True)
                    report.write("peer.json", known)
                except Failure as failure:
                    report.fail(f"PyTorch, {key}", failure)
            if key in times:
                row["peer"] = times[key]


def run(report: Report) -> None:
    options = report.options
    models = [Model(name, n, options.small) for name in options.networks for n in options.batches]
    entries = [Entry(report, model) for model in models]
    rows = report.results["networks"] = [row for entry in entries for row in entry.rows]
    try:
        with (
            ThreadPoolExecutor(options.jobs) as compilers,
            ThreadPoolExecutor(options.jobs) as pool,
        ):
            list(pool.map(lambda entry: entry.prepare(compilers), entries))
        if not report.is_simulated:
            time_plans(report, entries)
            report.write("results.json", report.results)
            time_peers(report, entries)
    finally:
        workers = [worker for entry in entries for worker in (entry.ours, entry.theirs)]
        with ThreadPoolExecutor(len(workers)) as pool:
            pool.map(Worker.close, workers)
        report.summary += [tables.HOW_TIMED, *tables.network_table(rows)]
    if not peer.is_installed():
        report.summary.append("PyTorch is not installed, so the interpreter judged the results.")
    if not any("peer" in row for row in rows):
        report.summary.append("No peer was timed.")
