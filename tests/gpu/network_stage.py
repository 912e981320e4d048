"""Whole networks: made, compiled and checked side by side, then timed one at a time."""

import contextlib
import json
import re
import shlex
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from tests.gpu import kernels, measure, networks, peer, samples, tables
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
            {
                "model": model.name,
                "batch": model.batch,
                "feed": model.feed,
                "precision": precision,
                "flags": flags,
            }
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
        row["plan"] = str(samples.compile_plan(self.model, plan.stem, flags, self.report))
        self.facts[plan] = json.loads(run_program(["aotc", "inspect", plan, "--json"], self.report))
        row["calls_cudnn"] = any("cuDNN" in step["label"] for step in self.facts[plan]["steps"])
        row["compile_seconds"] = time.monotonic() - began
        row |= {key: self.facts[plan][key] for key in ("streams", "step_counts", "arena_bytes")}

    def write_expected(self) -> None:
        if peer.is_installed() and not self.report.is_simulated:
            self.has_peer = self.theirs.call(peer.write_expected, self.model)
        else:
            # The interpreter would take an hour over a whole batch.
            self.theirs.call(networks.write_last_row, self.model)
            samples.interpret(self.model, self.model.folder / "last-row", self.report)

    def check(self, row: Row) -> None:
        row["error"] = self.ours.call(measure.check, *self.arguments(row))
        if not row["error"] <= TOLERANCES[row["precision"]]:
            raise Failure(f"wrong result, by {row['error']:.1e} of the largest")

    def prepare(self, compilers: ThreadPoolExecutor) -> None:
        """Leaves instances waiting in the worker."""
        plans: list[Future[None]] = []
        with self.attempt(*self.rows):
            self.theirs.call(networks.write, self.model)
            plans = [compilers.submit(self.compile, row) for row in self.rows]
            self.write_expected()
            for row, plan in zip(self.rows, plans, strict=True):
                with self.attempt(row):
                    plan.result()
                    self.check(row)
        self.report.log(f"{self.model.name} is checked")

    def descriptions(self, row: Row) -> list[str]:
        shapes = json.loads((self.model.folder / "shapes.json").read_text())
        return [tables.describe(step, shapes) for step in self.facts[self.plan(row)]["steps"]]

    def title(self, row: Row) -> str:
        return f"\n== {self.model.name} {self.plan(row).stem}: {row['ms']:.3f} ms"

    def time_plan(self, row: Row) -> list[str]:
        """Returns the table of its steps."""
        row |= self.ours.call(measure.time_plan, *self.arguments(row), self.report.options.seconds)
        times = self.ours.call(measure.time_steps, *self.arguments(row))
        steps = self.facts[self.plan(row)]["steps"]
        return [self.title(row), *tables.step_table(steps, times, self.descriptions(row))]

    def trace_kernels(self, row: Row) -> list[str]:
        events = self.ours.call(measure.record_kernels, *self.arguments(row))
        return [self.title(row), *kernels.table(events, self.descriptions(row))]


def time_plans(report: Report, entries: list[Entry]) -> None:
    lines = ["Each step alone between two events, without a graph, which adds some microseconds."]
    for entry in entries:
        for row in entry.rows:
            if "error" in row:
                with entry.attempt(row):
                    lines += entry.time_plan(row)
        report.write("steps.txt", "\n".join(lines) + "\n")
    report.log("aotc is timed")


def trace_kernels(report: Report, entries: list[Entry]) -> None:
    """After all timing, since CUPTI slows launches down from then on."""
    lines = ["Microseconds by which each kernel adds to a run on one stream, and that it lasts."]
    with report.attempt("tracing kernels"), ThreadPoolExecutor(len(entries)) as pool:
        list(pool.map(lambda entry: entry.ours.call(kernels.start_profiler), entries))
    for entry in entries:
        for row in entry.rows:
            if "ms" in row:
                with report.attempt(f"tracing {entry.model.name}"):
                    lines += entry.trace_kernels(row)
        report.write("kernels.txt", "\n".join(lines) + "\n")
    report.log("kernels are traced")


def time_peers(report: Report, entries: list[Entry]) -> None:
    options = report.options
    known = json.loads(options.peer_times.read_text()) if options.peer_times else {}
    times = known.setdefault(report.device, {})
    for entry in entries:
        for row in entry.rows:
            key = f"{entry.model.name} {row['precision']}"
            if key not in times and entry.has_peer and not options.no_peer_times:
                with report.attempt(f"PyTorch, {key}"):
                    task = entry.model, row["precision"], options.seconds
                    times[key] = entry.theirs.call(peer.time_peer, *task)
                    report.log(f"PyTorch, {key}: {times[key]['graph_ms']:.3f} ms", quiet=True)
                    report.write("peer.json", known)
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
            if options.kernels:
                trace_kernels(report, entries)
            time_peers(report, entries)
    finally:
        workers = [worker for entry in entries for worker in (entry.ours, entry.theirs)]
        with ThreadPoolExecutor(len(workers)) as pool:
            pool.map(Worker.close, workers)
        report.summary += [tables.HOW_TIMED, *tables.network_table(rows)]
    if not peer.is_installed():
        report.summary.append("PyTorch is not installed, so the interpreter judged the last rows.")
    if not any("peer" in row for row in rows):
        report.summary.append("No peer was timed.")
