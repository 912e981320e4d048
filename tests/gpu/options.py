"""Checks and times aotc on the first GPU. The exit status is 1 if anything failed.

run.sh                                                     everything
run.sh --stages networks --networks resnet50 --batches 1   one network
run.sh --stages conformance --suites traps --only 'conv*'  some cases
run.sh --stages networks --also=--prefer-library           a second plan beside each
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

# The most that each stage may take, and all of them together.
SECONDS = {
    "conformance": 150,
    "recorded": 60,
    "networks": 240,
    "cudnn": 30,
    "runtime": 60,
    "exits": 90,
    "sanitizer": 90,
    "all": 470,
}
STAGES = [name for name in SECONDS if name != "all"]
SUITES = [
    "models",
    "published",
    "exports",
    "traps",
    "operators",
    "rare",
    "numpy",
    "half",
    "quantized",
]
NETWORKS = ["resnet50", "mobilenet-v2", "ssd-512", "bert-base", "lstm"]
# The error allowed in each precision, as a share of an output's largest magnitude.
TOLERANCES = {"float32": 1e-4, "tf32": 0.01, "float16": 0.01, "bfloat16": 0.05}


@dataclass
class Options:
    stages: list[str]
    limit: list[tuple[str, float]]
    out: Path
    jobs: int
    flags: str
    suites: list[str]
    only: str
    networks: list[str]
    batches: list[int]
    precisions: list[str]
    also: list[str]
    small: bool
    peer_times: Path | None
    no_peer_times: bool
    seconds: float
    kernels: bool
    exits: int


def stage_limit(text: str) -> tuple[str, float]:
    stage, _, seconds = text.partition("=")
    if stage not in SECONDS:
        raise ValueError(text)
    return stage, float(seconds)


def parse() -> Options:
    parser = argparse.ArgumentParser(
        "run.sh", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    for name, choices in [
        ("--stages", STAGES),
        ("--suites", SUITES),
        ("--networks", NETWORKS),
        ("--precisions", list(TOLERANCES)),
    ]:
        add(name, nargs="+", choices=choices, default=choices, metavar="", help=" ".join(choices))
    add("--batches", nargs="+", type=int, default=[1, 32], metavar="N")
    add("--only", default="*", help="a shell pattern for the names of cases")
    add(
        "--limit",
        nargs="+",
        type=stage_limit,
        default=[],
        metavar="STAGE=SECONDS",
        help=f"after which the rest of a stage fails; by default {SECONDS}",
    )
    add("--out", type=Path, default=Path("aotc-gpu-results"), help="the folder for the results")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="processors to use")
    add("--flags", default="", help="more flags for every compile")
    add("--also", action="append", default=[], metavar="FLAGS", help="time plans with these too")
    add(
        "--small",
        action="store_true",
        help="for the simulated GPU: no large models, and few layers",
    )
    add("--peer-times", type=Path, metavar="FILE", help="reuse what an earlier peer.json has")
    add("--no-peer-times", action="store_true", help="time PyTorch no further")
    add("--seconds", type=float, default=0.1, help="how long each timing lasts")
    add("--kernels", action="store_true", help="also trace the graphs' kernels, with PyTorch")
    add("--exits", type=int, default=100, metavar="N", help="processes in the stage exits")
    return Options(**vars(parser.parse_args()))
