"""Checks, times and profiles one plan. These run in a worker, which keeps the instances."""

import functools
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from tests.gpu import kernels
from tests.gpu.networks import Model
from tests.gpu.report import Failure
from tests.gpu.runtime import SERIAL, STREAMS, Instance, Plan
from tests.gpu.timing import largest_error, median_ms, step_spans

PROFILED_RUNS = 5


@functools.cache
def instances(model: Model, path: Path, streams: int) -> list[Instance]:
    """One with the plan's streams and, if those are several, one with a single stream."""
    plan, inputs = Plan(path), model.inputs()
    return [Instance(plan, engine, inputs) for engine in [STREAMS, SERIAL][:streams]]


def check(model: Model, path: Path, streams: int) -> float:
    """The error. Each way to run the plan must give the same bits, and twice."""
    results = []
    for instance in 2 * instances(model, path, streams):
        instance.run()
        instance.require_graph()
        results.append(instance.results())
    for other in results[1:]:
        if not all(
            np.array_equal(a, b, equal_nan=True) for a, b in zip(results[0], other, strict=True)
        ):
            raise Failure(f"two runs differ, by {largest_error(other, results[0]):.1e}")
    return model.error_of(results[0])


def time_plan(model: Model, path: Path, streams: int, seconds: float) -> dict[str, float]:
    times = [median_ms(instance.run, seconds) for instance in instances(model, path, streams)]
    return {"ms": times[0], "one_stream_ms": times[-1]}


def record_kernels(model: Model, path: Path, streams: int) -> list[dict[str, Any]]:
    return kernels.record(instances(model, path, streams)[-1].run)


def time_steps(model: Model, path: Path, streams: int) -> dict[int, tuple[int, float]]:
    """For each step, how often a run has it, and its median microseconds on one stream."""
    trace = path.with_suffix(".trace.json")
    instances(model, path, streams)[-1].trace(PROFILED_RUNS, trace)
    samples = defaultdict(list)
    for span in step_spans(trace):
        samples[span["args"]["step"]].append(span["dur"])
    return {step: (len(x) // PROFILED_RUNS, statistics.median(x)) for step, x in samples.items()}
