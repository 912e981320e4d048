"""How the time and memory of a compile grow with the graph."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

WIDTH = 16
MOST_SECONDS = 20
MOST_BYTES = 1 << 30
MOST_GROWTH = 12
ROUNDS = 3  # one alone can be a third off on a shared machine


class Symbol:
    """Symbol JSON in the making. Weights are shared, so that they count for nothing."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, object]] = []
        self.weights: dict[str, np.ndarray] = {}

    def add(self, op: str, *inputs: tuple[int, int], **attrs: object) -> tuple[int, int]:
        self.nodes.append(
            {
                "op": op,
                "name": f"n{len(self.nodes)}",
                "attrs": {key: str(value) for key, value in attrs.items()},
                "inputs": [[*entry, 0] for entry in inputs],
            }
        )
        return len(self.nodes) - 1, 0

    def data(self, *shape: int) -> tuple[int, int]:
        return self.add("null", __shape__=shape)

    def weight(self, *shape: int) -> tuple[int, int]:
        values = np.random.default_rng(len(self.nodes)).uniform(0.1, 1, shape)
        self.weights[f"n{len(self.nodes)}"] = values.astype(np.float32)
        return self.add("null")

    def save(self, folder: Path) -> None:
        graph = {
            "nodes": self.nodes,
            "arg_nodes": [i for i, node in enumerate(self.nodes) if node["op"] == "null"],
            "heads": [[len(self.nodes) - 1, 0, 0]],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        (folder / "model.json").write_text(json.dumps(graph))
        np.savez(folder / "weights.npz", allow_pickle=False, **self.weights)


def chain(s: Symbol, count: int) -> None:
    x = s.data(4, WIDTH)
    bias = s.weight(1, WIDTH)
    while len(s.nodes) < count:
        x = s.add("tanh", s.add("_mul_scalar", s.add("broadcast_add", x, bias), scalar=0.5))


def residual_cnn(s: Symbol, count: int) -> None:
    x = s.data(1, WIDTH, 8, 8)
    filters = s.weight(WIDTH, WIDTH, 3, 3)
    statistics = [s.weight(WIDTH) for _ in range(4)]
    while len(s.nodes) < count:
        y = x
        for last in (False, True):
            y = s.add(
                "Convolution", y, filters, kernel=(3, 3), pad=(1, 1), num_filter=WIDTH, no_bias=True
            )
            y = s.add("BatchNorm", y, *statistics)
            y = s.add("Activation", s.add("elemwise_add", x, y) if last else y, act_type="relu")
        x = y


def unrolled_rnn(s: Symbol, count: int) -> None:
    """An LSTM whose inputs are split from one tensor, and whose outputs are all joined."""
    steps = count // 14
    split, _ = s.add(
        "SliceChannel", s.data(2, steps, WIDTH), num_outputs=steps, axis=1, squeeze_axis=True
    )
    layers = [(s.weight(4 * WIDTH, WIDTH), s.weight(4 * WIDTH)) for _ in range(2)]
    hidden, cell = s.data(2, WIDTH), s.data(2, WIDTH)
    outputs = []
    for step in range(steps):
        sums = [
            s.add("FullyConnected", source, *layer, num_hidden=4 * WIDTH)
            for source, layer in zip(((split, step), hidden), layers, strict=True)
        ]
        gates, _ = s.add("SliceChannel", s.add("elemwise_add", *sums), num_outputs=4)
        enter, keep, new, leave = (
            s.add("tanh" if i == 2 else "sigmoid", (gates, i)) for i in range(4)
        )
        cell = s.add(
            "elemwise_add", s.add("elemwise_mul", keep, cell), s.add("elemwise_mul", enter, new)
        )
        hidden = s.add("elemwise_mul", leave, s.add("tanh", cell))
        outputs.append(s.add("expand_dims", hidden, axis=1))
    s.add("Concat", *outputs, dim=1, num_args=steps)


def measure(program: str, build: Callable[[Symbol, int], None], count: int) -> tuple[float, int]:
    """The compiler's processor time in seconds, and its peak memory in bytes."""
    symbol = Symbol()
    build(symbol, count)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        symbol.save(folder)
        del symbol
        command = [program, "model.json", "--params", "weights.npz", "-o", "model.plan"]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{build.__name__} with {count} nodes did not compile")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def summarise(samples: Iterable[tuple[float, int]]) -> tuple[float, int]:
    seconds, peaks = zip(*samples, strict=True)
    return statistics.median(seconds), max(peaks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("--nodes", type=int, default=6000, help="of the smaller graph")
    arguments = parser.parse_args()
    within_limits = True
    for build in (chain, residual_cnn, unrolled_rnn):
        counts = arguments.nodes, 10 * arguments.nodes
        rounds = [
            [measure(arguments.program, build, count) for count in counts] for _ in range(ROUNDS)
        ]
        small, large = (summarise(samples) for samples in zip(*rounds, strict=True))
        growth = large[0] / small[0]
        for count, (seconds, peak) in zip(counts, (small, large), strict=True):
            print(f"{build.__name__:13} {count:7} nodes {seconds:7.2f} s {peak >> 20:6} MiB")
        print(f"{'':13} ten times the nodes take {growth:.1f} times as long", flush=True)
        within_limits &= small[0] < MOST_SECONDS and small[1] < MOST_BYTES and growth <= MOST_GROWTH
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
