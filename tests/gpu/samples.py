"""Small networks with the interpreter's results, for checks that need no large one."""

import struct
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.gpu import networks
from tests.gpu.networks import Model
from tests.gpu.options import TOLERANCES
from tests.gpu.report import Failure, Report
from tests.gpu.workers import run_program

BATCH = 2


@dataclass(frozen=True)
class Sample:
    model: Model
    plan: Path
    data: Path  # as tests/cuda/host/trial.h describes it


def interpret(model: Model, folder: Path, report: Report) -> None:
    command = ["aotc", "interpret", "model.json", "--input", f"{model.input_name}=input.npy"]
    run_program([*command, "-o", model.folder / "expected.npz"], report, cwd=folder)


def prepare(model: Model, report: Report) -> Model:
    networks.write(model)
    interpret(model, model.folder, report)
    return model


def compile_plan(model: Model, name: str, flags: list[str], report: Report) -> Path:
    plan = model.folder / f"{name}.plan"
    run_program(["aotc", model.folder / "model.json", *flags, "-o", plan], report)
    return plan


def make_sample(model: Model, precision: str, report: Report, *flags: str) -> Sample:
    name = "".join(["sample-", precision, *flags])
    plan = compile_plan(model, name, [*report.compile_flags(precision), *flags], report)
    ports = [(0.0, x) for x in model.inputs()]
    ports += [(TOLERANCES[precision] * np.abs(x).max(), x) for x in model.expected()]
    data = plan.with_suffix(".data")
    data.write_bytes(b"".join(struct.pack("<d", allowed) + x.tobytes() for allowed, x in ports))
    return Sample(model, plan, data)


def make_samples(report: Report, precisions: list[str]) -> dict[str, Sample]:
    """Of each network that was asked for."""
    with ThreadPoolExecutor(report.options.jobs) as pool:
        models = [Model(name, BATCH, small=True) for name in report.options.networks]
        list(pool.map(lambda model: prepare(model, report), models))
        made = {
            f"{model.name} {precision}": pool.submit(make_sample, model, precision, report)
            for model in models
            for precision in precisions
        }
    samples = {}
    for name, future in made.items():
        with report.attempt(name):
            samples[name] = future.result()
    if not samples:
        raise Failure("no sample compiles")
    return samples


def run_checks(report: Report, kind: str, checks: Mapping[str, Callable[[], object]]) -> None:
    """Side by side. Those that fail are reported by name."""

    def passes(name: str) -> bool:
        with report.attempt(f"{kind}, {name}"):
            checks[name]()
            return True
        return False

    with ThreadPoolExecutor(report.options.jobs) as pool:
        outcomes = report.results[kind] = dict(zip(checks, pool.map(passes, checks), strict=True))
    report.summary.append(f"{kind}: {sum(outcomes.values())} of {len(outcomes)} passed")
