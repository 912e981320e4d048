"""The runtime on plans that the compiler wrote."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.scaling import Symbol


def result(aotc, tmp_path, *words):
    aotc(*words, "--input", "x=x.npy", "-o", "out.npz")
    with np.load(tmp_path / "out.npz") as outputs:
        return outputs[outputs.files[0]]


@pytest.mark.parametrize("flags", [[], ["--prefer-library"]])
@pytest.mark.parametrize("streams", [1, 3])
def test_threads_and_engines_give_the_same_bits(aotc, towers, tmp_path, streams, flags):
    model = towers()
    aotc(*model, *flags, "--streams", streams, "-o", "model.plan")
    facts = json.loads(aotc("inspect", "model.plan", "--json").stdout)
    assert (facts["streams"] > 1) == (streams > 1)
    results = [
        result(aotc, tmp_path, "run", "model.plan", "--threads", threads, "--engine", engine)
        for threads in [1, 2, 3, 7]
        for engine in ["serial", "streams"]
    ]
    assert len({array.tobytes() for array in results}) == 1
    expected = result(aotc, tmp_path, "interpret", *model)
    np.testing.assert_allclose(results[0], expected, atol=1e-4 * expected.max())


def test_a_loop_of_many_tasks_gives_the_same_bits_in_every_order(aotc, tmp_path):
    s, width = Symbol(), 256
    x = s.data(3, 1, width)
    weights = s.add("_mul_scalar", s.weight(4 * width * (2 * width + 2)), scalar=1 / width)
    states = s.weight(1, 1, width), s.weight(1, 1, width)
    s.add("RNN", x, weights, *states, state_size=width, num_layers=1, mode="lstm")
    s.nodes[0]["name"] = "x"
    s.save(tmp_path)
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(3, 1, width)).astype("f"))
    model = "model.json", "--params", "weights.npz"
    aotc(*model, "-o", "model.plan")
    # Only a kernel of 2 to 64 tasks is ever taken backward.
    steps = json.loads(aotc("inspect", "model.plan", "--json").stdout)["steps"]
    loop = [step["kind"] for step in steps].index("loop")
    timed = aotc("bench", "model.plan", "--steps", "--seconds", 0.01).stdout
    tasks = dict(re.findall(r"^ *(\d+) .* kernel +(\d+) ", timed, re.MULTILINE))
    body = range(loop + 1, loop + 1 + steps[loop]["inner_steps"])
    assert any(2 <= int(tasks.get(str(step), 0)) <= 64 for step in body)
    results = [result(aotc, tmp_path, "run", "model.plan", "--threads", n) for n in [1, 2, 7]]
    assert len({array.tobytes() for array in results}) == 1
    np.testing.assert_allclose(results[0], result(aotc, tmp_path, "interpret", *model), rtol=1e-4)


def test_foreign_instructions_are_named_and_the_plan_can_be_inspected(aotc, towers):
    if "avx512f" in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor runs all that the compiler writes")
    aotc(*towers(), "--cpu", "x86-64-v4", "-o", "model.plan")
    refusal = aotc("run", "model.plan", "--input", "x=x.npy", "-o", "out.npz", status=1).stderr
    assert "built for x86-64-v4" in refusal and "avx512f" in refusal
    assert "cannot run here" in aotc("inspect", "model.plan").stdout


def test_a_damaged_plan_is_refused(aotc, towers, tmp_path):
    aotc(*towers(), "-o", "model.plan")
    whole = (tmp_path / "model.plan").read_bytes()
    for place in range(16, len(whole), len(whole) // 7):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in [whole[:place], changed]:
            (tmp_path / "bad.plan").write_bytes(damaged)
            assert "bad.plan: the plan is" in aotc("inspect", "bad.plan", status=1).stderr


@pytest.mark.parametrize("flags", ["", "--prefer-library"])
def test_fresh_processes_agree(program, flags):
    script = Path(__file__).with_name("fresh_processes.py")
    command = [sys.executable, script, program, "--processes", "5", f"--flags={flags}"]
    assert subprocess.check_output(command, text=True).count("5 processes agree") == 4
