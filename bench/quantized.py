"""Times int8 models, each made from the same samples by its runtime's own quantizer."""

import argparse
import os
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench import prepare
from bench.report import figure, on_threads, print_table
from bench.results import Measurement
from bench.runtimes import Array, import_onnxruntime
from bench.worker import Worker, take_turns

SAMPLE_COUNT = 8
Samples = list[dict[str, Array]]


def make_samples(folder: Path) -> Samples:
    """The timed input with its elements shuffled, which keeps tokens valid."""
    random = np.random.default_rng(0)
    with np.load(folder / "inputs.npz") as inputs:
        return [
            {name: random.permutation(x.ravel()).reshape(x.shape) for name, x in inputs.items()}
            for _ in range(SAMPLE_COUNT)
        ]


def has_convolutions(model: Any) -> bool:
    return any(node.op_type == "Conv" for node in model.graph.node)


def by_onnxruntime(model: Any, samples: Samples, result: Path) -> None:
    """Its makers advise static ranges for convolutions, and dynamic ones for the rest."""
    import_onnxruntime()
    from onnxruntime import quantization

    class Reader:
        left = iter(samples)

        def get_next(self) -> dict[str, Array] | None:
            return next(self.left, None)

    if has_convolutions(model):
        # This folds BatchNorm, which would else be quantized as a layer of its own.
        quantization.quant_pre_process(model, result, skip_symbolic_shape=True)
        bytes_ = quantization.QuantType.QUInt8
        quantization.quantize_static(
            onnx.load(result), result, Reader(), per_channel=True, activation_type=bytes_
        )
    else:
        quantization.quantize_dynamic(model, result, per_channel=True)


def by_openvino(model: Any, samples: Samples, result: Path) -> None:
    os.environ["NNCF_CI"] = "1"  # which stops its usage reports
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import nncf

    kind = None if has_convolutions(model) else nncf.ModelType.TRANSFORMER
    quantized = nncf.quantize(
        model, nncf.Dataset(samples), subset_size=len(samples), model_type=kind
    )
    result.write_bytes(quantized.SerializeToString())


QUANTIZERS = {"onnxruntime": by_onnxruntime, "openvino": by_openvino}


def folder_for(folder: Path, runtime: str) -> Path:
    return folder / f"int8-{runtime}"


def quantize(folder: Path, runtime: str, args: argparse.Namespace) -> None:
    own, samples = folder_for(folder, runtime), make_samples(folder)
    own.mkdir(exist_ok=True)
    shutil.copy(folder / "inputs.npz", own)
    if runtime == "aotc":
        flags = f"{args.flags} --quantize int8"
        for number, name in enumerate(samples[0]):
            np.save(own / f"samples{number}.npy", [sample[name] for sample in samples])
            flags += f" --calibrate {name}={own.name}/samples{number}.npy"
        prepare.compile_plan(folder, args.build / "aotc", flags, f"{own.name}/model.plan")
        return
    prepare.remembered(
        own / "made-by.sha256",
        [folder / "made-by.sha256", Path(__file__), Path(sys.prefix, "installed.txt")],
        lambda: QUANTIZERS[runtime](onnx.load(folder / "model.onnx"), samples, own / "model.onnx"),
    )


def error_of(results: Path, exact_results: Path) -> float:
    with np.load(results) as found, np.load(exact_results) as exact:
        pairs = zip(found.values(), exact.values(), strict=True)
        return max(float(np.linalg.norm(x - y) / np.linalg.norm(y)) for x, y in pairs)


def race(folder: Path, runtimes: list[str], threads: int, args: argparse.Namespace) -> list[str]:
    """A row of the table. The first entrant is aotc's float32 plan."""
    places = [("aotc", folder), *((runtime, folder_for(folder, runtime)) for runtime in runtimes)]
    with ExitStack() as stack:
        entrants = []
        for runtime, place in places:
            worker = Worker(Path(sys.executable), runtime, place, threads, args.build)
            stack.enter_context(closing(worker))
            entrants.append((worker, Measurement(folder.name, threads, runtime, **worker.answer())))
        take_turns(entrants, args.rounds, args.seconds)
    (exact, wide), *narrow = entrants
    cells = [
        f"{figure(m.median_ms())} ({error_of(worker.results_path, exact.results_path):.1%})"
        for worker, m in narrow
    ]
    gain = wide.median_ms() / narrow[0][1].median_ms()
    return [folder.name, figure(wide.median_ms()), *cells, f"{gain:.2f}"]


def runtimes_among(peers: list[str]) -> list[str]:
    return ["aotc", *(peer for peer in peers if peer in QUANTIZERS)]


def print_races(folders: list[Path], args: argparse.Namespace) -> None:
    runtimes = runtimes_among(args.peers)
    for threads in args.threads:
        print_table(
            f"int8 {on_threads(threads)}: milliseconds, and the error against float32",
            ["aotc in float32", *runtimes, "aotc's gain"],
            [race(folder, runtimes, threads, args) for folder in folders],
        )
