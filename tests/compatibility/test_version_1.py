"""What the first release made goes on working. Nothing in v1/ is ever changed or made anew."""

import hashlib
import json
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from tests.cuda.simulation import libraries, simulated

KEPT = Path(__file__).parent / "v1"
# Each plan's model. MODEL.npz has its inputs and the interpreter's outputs, for each shape set.
MODELS = {"library": "products", "standalone": "products"}
MODELS |= {name: name for name in ("routines", "math", "control", "tables")}
DIGEST = "7a0d19a955d2cb4baa5cd55b951ae47271673a6d52eb05bbff45824771e457c7"


def recorded(model, prefix):
    with np.load(KEPT / f"{model}.npz") as arrays:
        return [arrays[key] for key in arrays if key.startswith(prefix)]


def check(program, file, model, shape_set, expected, environment=None):
    inputs = b"".join(array.tobytes() for array in recorded(model, f"{shape_set}/in/"))
    words = [program.parent / "tests/program_v1", file, str(shape_set)]
    done = subprocess.run(words, input=inputs, capture_output=True, timeout=300, env=environment)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout) == sum(array.nbytes for array in expected) > 0
    offset = 0
    for array in expected:
        actual = np.frombuffer(done.stdout, array.dtype, array.size, offset)
        tolerance = 1e-12 if array.dtype == np.float64 else 1e-5
        np.testing.assert_allclose(actual, array.ravel(), 0, tolerance * np.abs(array).max())
        offset += array.nbytes
    row = json.loads(done.stderr)["layers"][0]
    times = {"total_ms", "min_ms", "max_ms", "mean_ms"}
    assert row.keys() >= times | {"name", "count", "share_percent", "gflops"}


def test_the_files_are_those_that_were_kept():
    files = sorted(path for path in KEPT.iterdir() if path.suffix != ".c")
    assert hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest() == DIGEST


@pytest.mark.parametrize("plan", [plan for plan in MODELS if plan != "tables"])
def test_a_plan_gives_its_recorded_results(program, plan):
    model = MODELS[plan]
    for shape_set in range(2 if model == "products" else 1):
        expected = recorded(model, f"{shape_set}/out/")
        check(program, KEPT / f"{plan}.plan", model, shape_set, expected)


@pytest.mark.parametrize("shape_set", [0, 1])
def test_a_cuda_plan_gives_them_on_the_simulated_gpu(program, shape_set):
    if not (libraries(program) / "libcuda.so.1").exists():
        pytest.skip("the simulated GPU needs the CUDA toolkit, cuDNN and g++")
    expected = recorded("products", f"{shape_set}/out/")
    check(program, KEPT / "cuda.plan", "products", shape_set, expected, simulated(program))


def test_kept_kernels_find_pushed_rows(program):
    (ids,), (sparse, dense) = recorded("tables", "0/in/"), recorded("tables", "0/out/")
    pushed = np.float32([7, 8])
    after = (
        np.where(ids[:, None] == 1, pushed, sparse),
        np.where(ids[:, None] % 4 == 1, pushed, dense),
    )
    check(program, KEPT / "tables.plan", "tables", 0, [sparse, dense, *after])


def test_the_program_can_compile(program):
    check(program, KEPT / "control.json", "control", 0, recorded("control", "0/out/"))


@pytest.mark.parametrize("plan", [*MODELS, "cuda", "aarch64"])
def test_the_command_reads_a_plan(aotc, plan):
    assert json.loads(aotc("inspect", KEPT / f"{plan}.plan", "--json").stdout)["steps"]


def records_by_tag():
    records = defaultdict(list)
    for plan in MODELS:
        data = (KEPT / f"{plan}.plan").read_bytes()
        version, section_count = struct.unpack_from("<2I", data, 8)
        assert version == 1
        for tag, _, size, offset, length in struct.iter_unpack(
            "<2HI2Q", data[32:][: 24 * section_count]
        ):
            for start in range(offset, offset + length, size):
                records[tag].append(data[start : start + size])
    return records


def test_the_plans_use_all_that_a_cpu_plan_can():
    records = records_by_tag()

    def values(tag, offset=0):
        return {struct.unpack_from("<I", record, offset)[0] for record in records[tag]}

    programs, steps, operands, calls, routines, tables = 2, 4, 5, 9, 11, 15
    assert records.keys() == {*range(13), tables}
    assert values(steps) == {*range(8)}, "kinds"
    assert values(steps, 4) == {0, 1}, "flags"
    assert values(routines) == {*range(10)}, "kinds"
    assert values(calls) == {0, 1}, "kinds"
    assert values(operands) == {0, 1, 2, 3, 5}, "spaces"
    assert max(values(operands, 48)) > 1, "runs"
    assert max(values(programs, 44)) > 0, "events"
    assert values(programs, 48) == {0, 1}, "shape sets"
    assert len(values(tables, 32)) == 2, "buckets, and none"
