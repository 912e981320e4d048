"""Times aotc beside other runtimes, on the same networks with the same weights."""

import argparse
import hashlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from bench.architectures import ARCHITECTURES
from bench.network import Network
from bench.runtimes import RUNTIMES
from bench.worker import ROOT, Worker

PEERS = [name for name in RUNTIMES if name != "aotc"]
# Of an output's largest magnitude.
TOLERANCE = 1e-4


@dataclass
class Measurement:
    model: str
    threads: int
    runtime: str
    version: str
    cold_ms: float
    peak_mb: float = 0
    rounds_ms: list[float] = field(default_factory=list)

    def median_ms(self) -> float:
        return statistics.median(self.rounds_ms)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add(
        "--models",
        nargs="+",
        choices=[*ARCHITECTURES, "all"],
        default=["resnet18", "resnet50", "mobilenet-v2"],
        metavar="NAME",
        help="any of %(choices)s",
    )
    add(
        "--peers",
        nargs="*",
        choices=[*PEERS, "all"],
        default=["onnxruntime"],
        metavar="NAME",
        help="any of %(choices)s",
    )
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="counts to try")
    add("--rounds", type=int, default=7, metavar="N", help="turns that each runtime gets")
    add("--seconds", type=float, default=0.5, metavar="S", help="the length of a turn")
    add("--flags", default="", help="for the compiler, as in --flags='--streams 1'")
    add("--json", type=Path, metavar="FILE", help="where to write every figure as well")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="aotc's build folder")
    args = parser.parse_args()
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads start at 1")
    args.models = list(ARCHITECTURES) if "all" in args.models else args.models
    args.peers = PEERS if "all" in args.peers else list(dict.fromkeys(args.peers))
    args.build = args.build.resolve()
    return args


def python_for(runtime: str) -> Path:
    """MXNet needs an older NumPy than the others, and so has an environment of its own."""
    if runtime != "mxnet":
        return Path(sys.executable)
    subprocess.run([ROOT / "scripts/setup.sh", "mxnet"], check=True)
    return Path(os.environ.get("AOTC_DEPS", ROOT / ".deps")).resolve() / "mxnet/bin/python"


def generate(model: str, build: Path) -> Path:
    """The model's files are kept until the code that makes them changes."""
    folder = build / "bench" / model
    code = b"".join(
        (ROOT / "bench" / name).read_bytes() for name in ("network.py", "architectures.py")
    )
    digest, stamp = hashlib.sha256(code).hexdigest(), folder / "made-by.sha256"
    if not stamp.exists() or stamp.read_text() != digest:
        folder.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        network = Network()
        network.save(ARCHITECTURES[model](network), folder)
        stamp.write_text(digest)
    return folder


def compile_plan(folder: Path, args: argparse.Namespace) -> float:
    """Returns the seconds that it took."""
    command = [args.build / "aotc", "model.json", "--params", "model.params", "-o", "model.plan"]
    start = time.perf_counter()
    if subprocess.run([*command, *args.flags.split()], cwd=folder, check=False).returncode:
        sys.exit(f"bench: {folder.name} does not compile")
    return time.perf_counter() - start


def check_agreement(model: str, ours: Worker, peer: Worker) -> None:
    for i, (got, want) in enumerate(zip(ours.results(), peer.results(), strict=True)):
        error = np.abs(got - want).max() / np.abs(want).max() if got.shape == want.shape else np.inf
        if not error <= TOLERANCE:
            sys.exit(
                f"bench: on {model}, output {i} of {ours.runtime} {got.shape} differs from "
                f"{peer.runtime}'s {want.shape} by {error:.2g} of its largest magnitude"
            )


def race(
    folder: Path, threads: int, pythons: dict[str, Path], args: argparse.Namespace
) -> list[Measurement]:
    with ExitStack() as stack:
        entrants = []
        for runtime, python in pythons.items():
            worker = stack.enter_context(
                closing(Worker(python, runtime, folder, threads, args.build))
            )
            entrants.append((worker, Measurement(folder.name, threads, runtime, **worker.answer())))
        for peer, _ in entrants[1:]:
            check_agreement(folder.name, entrants[0][0], peer)
        for turn in range(args.rounds):
            first = turn % len(entrants)
            for worker, measurement in entrants[first:] + entrants[:first]:
                answer = worker.measure(args.seconds)
                measurement.rounds_ms.append(answer["ms"])
                measurement.peak_mb = answer["peak_mb"]
        return [measurement for _, measurement in entrants]


def print_row(*cells: object) -> None:
    widths = ("<16", ">7", "<20", ">9", ">6", ">5", ">8", ">7")
    print(
        "|", *(f"{cell:{width}} |" for cell, width in zip(cells, widths, strict=True)), flush=True
    )


def print_race(measurements: list[Measurement]) -> None:
    for m in measurements:
        print_row(
            m.model,
            m.threads,
            f"{m.runtime} {m.version}",
            f"{m.median_ms():.3f}",
            f"{(max(m.rounds_ms) - min(m.rounds_ms)) / m.median_ms():.0%}",
            f"{m.median_ms() / measurements[0].median_ms():.2f}",
            f"{m.cold_ms:.0f}",
            f"{m.peak_mb:.0f}",
        )


def print_summary(races: list[list[Measurement]]) -> None:
    print("\nThe fastest peer's time over aotc's:")
    ratios: dict[int, dict[str, float]] = {}
    for ours, *peers in races:
        fastest = min(peer.median_ms() for peer in peers)
        ratios.setdefault(ours.threads, {})[ours.model] = fastest / ours.median_ms()
    for threads, by_model in ratios.items():
        listed = ", ".join(f"{model} {ratio:.2f}" for model, ratio in by_model.items())
        mean = statistics.geometric_mean(by_model.values())
        print(f"- {threads} thread{'s' * (threads > 1)}: {listed}; geometric mean {mean:.2f}")


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else os.uname().machine}, {len(os.sched_getaffinity(0))} processors"


def main() -> None:
    args = parse_arguments()
    # A stopped worker cannot end by itself, so this process must get to close them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pythons = {runtime: python_for(runtime) for runtime in ["aotc", *args.peers]}
    print(f"{processor()}; float32; {args.rounds} rounds of {args.seconds} s\n")
    print_row("model", "threads", "runtime", "median ms", "spread", "ratio", "cold ms", "peak MB")
    print_row("---", "--:", "---", "--:", "--:", "--:", "--:", "--:")
    races, compile_seconds = [], {}
    for model in args.models:
        folder = generate(model, args.build)
        compile_seconds[model] = compile_plan(folder, args)
        for threads in args.threads:
            races.append(race(folder, threads, pythons, args))
            print_race(races[-1])
    if args.peers:
        print_summary(races)
    print("\nSeconds to compile:", ", ".join(f"{m} {s:.2f}" for m, s in compile_seconds.items()))
    if args.json:
        figures = {
            "processor": processor(),
            "compile_seconds": compile_seconds,
            "measurements": [asdict(m) for measurements in races for m in measurements],
        }
        args.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
