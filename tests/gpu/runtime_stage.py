"""The runtime in other programs: threads, shapes, tables, the profiler, and exits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tests.gpu import live_table, samples
from tests.gpu.networks import Model
from tests.gpu.options import TOLERANCES
from tests.gpu.report import Failure, Report
from tests.gpu.samples import Sample
from tests.gpu.timing import largest_error, step_spans
from tests.gpu.workers import Worker, run_program

ROWS = 11  # which sets of 1, 3 and 4 rows have to share


def run_trial(program: str, sample: Sample, report: Report, *words: str) -> None:
    run_program([program, sample.plan, sample.data, *words], report)


def check_profiler(sample: Sample, report: Report) -> None:
    trace = sample.plan.with_suffix(".trace.json")
    run_trial("profile_plan", sample, report, str(trace))
    durations = [span["dur"] for span in step_spans(trace)]
    if not durations or min(durations) < 0 or max(durations) == 0:
        raise Failure(f"the trace's steps take {durations} microseconds")


def check_shapes(model: Model, name: str, flags: list[str], report: Report) -> None:
    plan = samples.compile_plan(model, name, [*report.compile_flags(), *flags], report)
    results = plan.with_suffix(".npz")
    run_program(["aotc", "run", plan, "--input", model.feed, "-o", results], report)
    with np.load(results) as stored:
        error = largest_error([stored[key] for key in stored.files], model.expected())
    if not error <= TOLERANCES["float32"]:
        raise Failure(f"wrong result, by {error:.1e} of the largest")


def check_table(report: Report) -> None:
    worker = Worker(report)
    try:
        worker.call(live_table.check, live_table.compile_lookup(report))
    finally:
        worker.close()


def run(report: Report) -> None:
    checks: dict[str, Callable[[], object]] = {"tables": partial(check_table, report)}
    made = samples.make_samples(report, report.options.precisions[:1])
    first = next(iter(made.values())).model
    # cuDNN's and cuBLASLt's handles are the hard part of sharing a device, and of leaving it.
    made["libraries"] = samples.make_sample(first, "float32", report, "--prefer-library")
    for name, sample in made.items():
        checks[f"memories and engines, {name}"] = partial(run_trial, "check_plan", sample, report)
        checks[f"threads, {name}"] = partial(run_trial, "share_plan", sample, report)
        checks[f"profiler, {name}"] = partial(check_profiler, sample, report)
    rows = samples.prepare(Model("resnet50", ROWS, small=True), report)
    checks["shape sets"] = partial(check_shapes, rows, "sets", ["--batch", "1,3,4"], report)
    any_size = ["--shape", "data=N,3,H,W"]
    checks["open extents"] = partial(check_shapes, rows, "open", any_size, report)
    samples.run_checks(report, "runtime", checks)


def run_exits(report: Report) -> None:
    model = samples.prepare(Model("ssd-512", samples.BATCH, small=True), report)
    sample = samples.make_sample(model, "float32", report, "--prefer-library")
    # The simulated GPU takes whatever is held at the end for a leak.
    ways = ["closed"] if report.is_simulated else ["closed", "open", "running"]
    chosen = {number: ways[number % len(ways)] for number in range(report.options.exits)}
    checks = {
        f"{number}, {way}": partial(run_trial, "leave_plan", sample, report, way)
        for number, way in chosen.items()
    }
    samples.run_checks(report, "exits", checks)
