"""Saves cuDNN's description of the device, and the engines that ran the networks' library calls."""

import ctypes
import json
from ctypes import byref, c_int, c_int64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

from tests.gpu import runtime, samples
from tests.gpu.driver import open_library
from tests.gpu.networks import Model
from tests.gpu.report import Failure, Report
from tests.gpu.timing import step_spans
from tests.gpu.workers import Worker, run_program

DEVICEPROP_DESCRIPTOR, DEVICE_ID, JSON_REPRESENTATION = 38, 2700, 2702
TYPE_CHAR, TYPE_INT32 = 24, 23
MOST_JSON_BYTES = 1 << 16


def describe_device() -> dict[str, Any]:
    runtime.driver()
    library, device = open_library("libcudnn.so.9"), c_void_p()
    text, length = ctypes.create_string_buffer(MOST_JSON_BYTES), c_int64()

    def call(function: str, *arguments: object) -> None:
        if status := getattr(library, f"cudnnBackend{function}")(*arguments):
            raise Failure(f"cudnnBackend{function} failed with {status}")

    call("CreateDescriptor", DEVICEPROP_DESCRIPTOR, byref(device))
    call("SetAttribute", device, DEVICE_ID, TYPE_INT32, c_int64(1), byref(c_int(0)))
    call("Finalize", device)
    call("GetAttribute", device, JSON_REPRESENTATION, TYPE_CHAR, length, byref(length), None)
    call("GetAttribute", device, JSON_REPRESENTATION, TYPE_CHAR, length, byref(length), text)
    return {"version": library.cudnnGetVersion(), "profile": json.loads(text.value)}


def list_engines(plan: Path, feed: str, report: Report) -> dict[str, str]:
    """By the layers that they ran, as the profiler names them."""
    trace, results = plan.with_suffix(".engines.json"), plan.with_suffix(".engines.npz")
    run_program(["aotc", "run", plan, "--input", feed, "--profile", trace, "-o", results], report)
    works = {span["name"]: span["args"]["work"] for span in step_spans(trace)}
    engines = {layers: work for layers, work in works.items() if "cuDNN" in work}
    if not engines:
        raise Failure("the profile names no engine of cuDNN's")
    return engines


def run(report: Report) -> None:
    saved: dict[str, Any] = {"engines": {}}
    worker = Worker(report)

    def save_profile() -> None:
        try:
            saved.update(worker.call(describe_device))
        finally:
            worker.close()

    def save_engines(name: str, plan: Path, feed: str) -> None:
        saved["engines"][name] = list_engines(plan, feed, report)

    model = samples.prepare(Model("resnet50", samples.BATCH, small=True), report)
    sample = samples.make_sample(model, "float32", report, "--prefer-library")
    plans = {f"{model.name} {sample.plan.stem}": (sample.plan, model.feed)}
    for row in report.results.get("networks", []):
        if row.get("calls_cudnn") and "error" in row:
            plans[f"{row['model']} {Path(row['plan']).stem}"] = Path(row["plan"]), row["feed"]
    checks: dict[str, Any] = {} if report.is_simulated else {"the device's profile": save_profile}
    checks |= {name: partial(save_engines, name, *plan) for name, plan in plans.items()}
    samples.run_checks(report, "cudnn", checks)
    report.write("cudnn.json", saved)
