"""Times a checkpoint against a copy with a random half of its weights multiplied by 1e-38.

It reads the weights with MXNet, so run it with .deps/mxnet/bin/python. Flags that it does not know,
such as --shape, go to the compiler.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import mxnet as mx
import numpy as np


def make_denormal(source: Path, destination: Path) -> float:
    """Scales in filters and matrices. Returns the share of their values that is now denormal."""
    random, denormal, total = np.random.default_rng(0), 0, 0
    params = mx.nd.load(str(source))
    for key, array in params.items():
        if array.dtype == np.float32 and array.ndim >= 2:
            values = array.asnumpy()
            values[random.random(values.shape) < 0.5] *= np.float32(1e-38)
            params[key] = mx.nd.array(values)
            stored = params[key].asnumpy()
            denormal += int(np.sum((stored != 0) & (abs(stored) < np.finfo(np.float32).tiny)))
            total += stored.size
    mx.nd.save(str(destination), params)
    return denormal / max(total, 1)


def median_ms(aotc: Path, plan: Path, threads: int) -> float:
    flags = ["--threads", str(threads), "--seconds", "0.3", "--json"]
    return float(json.loads(subprocess.check_output([aotc, "bench", plan, *flags]))["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser("bench.denormals", description=__doc__, allow_abbrev=False)
    parser.add_argument("graph", type=Path, metavar="MODEL.json")
    parser.add_argument("params", type=Path, metavar="FILE.params")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--rounds", type=int, default=7, metavar="N")
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    args, flags = parser.parse_known_args()
    aotc = args.build / "aotc"
    with tempfile.TemporaryDirectory() as work:
        scaled = Path(work, "denormal.params")
        print(f"{make_denormal(args.params, scaled):.0%} of the weights are denormal.")
        plans = Path(work, "clean.plan"), Path(work, "denormal.plan")
        for params, plan in zip((args.params, scaled), plans, strict=True):
            subprocess.run([aotc, args.graph, "--params", params, *flags, "-o", plan], check=True)
        for threads in args.threads:
            rounds = [[median_ms(aotc, x, threads) for x in plans] for _ in range(args.rounds)]
            clean, denormal = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"--threads {threads}: clean {clean:.4g} ms, denormal {denormal:.4g} ms, "
                f"{denormal / clean - 1:+.1%}"
            )


if __name__ == "__main__":
    main()
