"""Runs a flip followed by convolutions in many fresh processes, on one and two streams under each
engine. Every process must exit with 0 and give the same bits, which must be the interpreter's
result within 1e-4 of its largest value."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CHANNELS, SIDE = 32, 28


def write_model(folder):
    """Two towers read the flipped input, so that a second stream has something to do."""
    window = {"kernel": "(3, 3)", "pad": "(1, 1)", "num_filter": str(CHANNELS), "no_bias": "True"}
    rows = [
        ("null", "x", [], {"__shape__": str((1, CHANNELS, SIDE, SIDE))}),
        *(("null", f"w{i}", [], {}) for i in range(4)),
        ("flip", "flipped", [0], {"axis": "3"}),
        ("Convolution", "left0", [5, 1], window),
        ("Convolution", "left1", [6, 2], window),
        ("Convolution", "right0", [5, 3], window),
        ("Convolution", "right1", [8, 4], window),
        ("Concat", "both", [7, 9], {"num_args": "2"}),
    ]
    nodes = [
        {"op": op, "name": name, "inputs": [[i, 0, 0] for i in inputs], "attrs": attrs}
        for op, name, inputs, attrs in rows
    ]
    graph = {"nodes": nodes, "arg_nodes": list(range(5)), "heads": [[len(nodes) - 1, 0, 0]]}
    (folder / "model.json").write_text(json.dumps(graph))
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.1, (4, CHANNELS, CHANNELS, 3, 3)).astype(np.float32)
    np.savez(folder / "weights.npz", **{f"w{i}": w for i, w in enumerate(weights)})
    np.save(folder / "x.npy", random.normal(size=(1, CHANNELS, SIDE, SIDE)).astype(np.float32))
    return ["model.json", "--params", "weights.npz"]


def check(program, folder, processes, flags):
    def aotc(*words):
        done = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"aotc {' '.join(words)}: exit status {done.returncode}\n{done.stderr}")
        return done.stdout

    def result(*words):
        (folder / "out.npz").unlink(missing_ok=True)
        aotc(*words, "--input", "x=x.npy", "-o", "out.npz")
        with np.load(folder / "out.npz") as outputs:
            return outputs[outputs.files[0]]

    model = write_model(folder)
    expected = result("interpret", *model)
    for streams in [1, 2]:
        aotc(*model, *flags, "--streams", str(streams), "-o", "model.plan")
        if json.loads(aotc("inspect", "model.plan", "--json"))["streams"] != streams:
            sys.exit(f"the plan does not have {streams} streams")
        first = result("run", "model.plan", "--threads", "1")
        np.testing.assert_allclose(first, expected, atol=1e-4 * np.abs(expected).max())
        for engine in ["serial", "streams"]:
            for process in range(processes):
                again = result("run", "model.plan", "--threads", "2", "--engine", engine)
                if again.tobytes() != first.tobytes():
                    sys.exit(f"--streams {streams} --engine {engine}: process {process} differs")
            print(f"--streams {streams} --engine {engine}: {processes} processes agree", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aotc", type=Path)
    parser.add_argument("--processes", type=int, default=1000, help="for each of the four settings")
    parser.add_argument(
        "--flags", default="", help="for the compiler, as in --flags='--target cuda'"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = arguments.aotc.resolve()
        check(program, Path(folder), arguments.processes, shlex.split(arguments.flags))


if __name__ == "__main__":
    main()
