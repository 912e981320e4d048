"""Compiling, loading and calling plans."""

import copy
import hashlib
import os
import pickle
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import aotc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.mxnet_files import Graph, ramp


@pytest.fixture(scope="module")
def plan(digits):
    return aotc.compile(digits, batch=[1, 4], threads=1)


@pytest.fixture(scope="module")
def plan_file(plan, tmp_path_factory):
    path = tmp_path_factory.mktemp("plans") / "digits é.plan"
    plan.save(path)
    return path


def negation(model, shape, dtype=np.float32):
    graph = Graph()
    graph.op("negative", "minus", "x")
    return aotc.compile(model(graph), shapes={"x": shape}, dtypes={"x": dtype}, threads=1)


@pytest.mark.parametrize("rows", [1, 4, 3, 10])
def test_any_batch_gives_mxnets_results(plan, samples, expected, rows):
    (scores,) = plan(samples[:rows])
    assert_allclose(scores, expected[:rows], rtol=1e-4, strict=True)


def test_a_plan_describes_itself(plan):
    assert plan.inputs == (("data", (1, 1, 8, 8), np.float32),)
    assert [ports.outputs[0].shape for ports in plan.shape_sets] == [(1, 10), (4, 10)]
    assert plan.takes_any_batch
    assert repr(plan) == (
        "<aotc.Plan (data: float32[1, 1, 8, 8]) -> (softmax_output: float32[1, 10])>"
    )


def test_labels_a_version_and_a_digest(plan, digits, tmp_path):
    files = b"".join((digits / name).read_bytes() for name in ["model.json", "model.params"])
    assert plan.source_digest == "sha256:" + hashlib.sha256(files).hexdigest()
    assert (dict(plan.labels), plan.version) == ({}, None)
    names = ("zéro", "one\n", *"23456789")
    (tmp_path / "names").write_text("\n".join("abcdefghij"))
    for given, wanted in [(names, names), ({"softmax_output": tmp_path / "names"}, "abcdefghij")]:
        named = aotc.compile(digits, labels=given, version="2.1", flags=["-O0"], cache=tmp_path)
        assert (dict(named.labels), named.version) == ({"softmax_output": tuple(wanted)}, "2.1")
    with pytest.raises(aotc.Error, match="2 labels, and no output"):
        aotc.compile(digits, labels=["cat", "dog"])


def test_the_command_writes_the_same_plan(program, digits, plan_file, tmp_path):
    subprocess.run([program, digits, "--batch", "1,4", "-o", tmp_path / "cli.plan"], check=True)
    assert (tmp_path / "cli.plan").read_bytes() == plan_file.read_bytes()
    assert subprocess.check_output([program, "--version"], text=True).split()[1] == aotc.__version__


def test_options_reach_the_compiler(digits, samples, expected, tmp_path):
    (tmp_path / "-graph.json").write_bytes((digits / "model.json").read_bytes())
    plan = aotc.compile(
        tmp_path / "-graph.json",
        digits / "model.params",
        batch=10,
        outputs=["softmax", "data"],
        pixels={"data": "gray"},
        cpu="x86-64-v2" if os.uname().machine == "x86_64" else None,
        flags=["--prefer-library"],
    )
    assert plan.inputs == (("data", (10, 8, 8, 1), np.uint8),)
    scores, data = plan(samples.transpose(0, 2, 3, 1))
    assert_allclose(scores, expected, rtol=1e-4, strict=True)
    assert_array_equal(data, samples, strict=True)


def test_inputs_go_by_position_or_name_and_choose_the_shape_set(model):
    graph = Graph()
    difference = graph.op("elemwise_sub", "difference", "self", "b/c")
    heads = [difference, graph.op("sum", "total", difference), difference]
    shapes = {"self": [(2, 3), (1, 5)], "b/c": [(2, 3), (1, 5)]}
    plan = aotc.compile(model(graph, heads=heads), shapes=shapes)
    assert not plan.takes_any_batch
    for shape in shapes["self"]:
        a, b = ramp(*shape), np.ones(shape)
        by_name = plan.run({"b/c": b, "self": a})
        assert list(by_name) == [output.name for output in plan.outputs]
        for found in [plan(a, b), plan(a, **{"b/c": b}), plan(self=a, **{"b/c": b})]:
            for got, named, wanted in zip(
                found, by_name.values(), [a - 1, (a - 1).sum(), a - 1], strict=True
            ):
                assert_array_equal(got, wanted)
                assert_array_equal(named, wanted)
    with pytest.raises(aotc.Error, match="do not go together"):
        plan(ramp(2, 3), ramp(1, 5))


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "u1", "i4", "i1", "i8", "?"])
def test_every_type_passes_through(model, dtype):
    graph = Graph()
    graph.op("transpose", "turned", "x")
    plan = aotc.compile(model(graph), shapes={"x": (2, 3)}, dtypes={"x": dtype})
    assert_array_equal(plan(ramp(2, 3, dtype=dtype))[0], ramp(2, 3, dtype=dtype).T, strict=True)


def test_any_layout_is_taken(plan, samples):
    (wanted,) = plan(samples)
    unaligned = np.frombuffer(b"\0" + samples.tobytes(), np.float32, offset=1)
    for variant in [
        np.asfortranarray(samples),
        np.repeat(samples, 2, axis=3)[..., ::2],
        samples.astype(">f4"),
        samples.astype(np.float64),
        samples.tolist(),
        unaligned.reshape(samples.shape),
        np.frombuffer(samples.tobytes(), np.float32).reshape(samples.shape),
    ]:
        assert_array_equal(plan(variant)[0], wanted)


def test_no_conversion_changes_a_value(model):
    integers, floats = negation(model, (1,), np.int32), negation(model, (1,))
    assert integers([3.0])[0] == floats([3])[0] == -3
    for plan, value in [
        (integers, 0.5),
        (integers, np.nan),
        (integers, 2**31),
        (integers, np.uint32(2**32 - 1)),
        (floats, 2**24 + 1),
        (floats, 2**60 + 1),
    ]:
        with pytest.raises(aotc.Error, match="input 'x' is .*32, which cannot hold"):
            plan(np.array([value]))


def test_arrays_are_used_in_place(model):
    plan = negation(model, (256, 1024))
    x, y = ramp(256, 1024), np.zeros((256, 1024), np.float32)
    tracemalloc.start()
    outputs = plan.run({"x": x}, out={"minus_output": y})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outputs["minus_output"] is y and peak < x.nbytes / 10
    assert_array_equal(y, -x)
    with pytest.raises(aotc.Error, match="overlaps"):
        plan.run({"x": x}, out={"minus_output": x})


def test_wrong_calls_are_refused_and_the_plan_goes_on(plan, samples, expected):
    def into(array):
        return lambda: plan.run({"data": samples}, {"softmax_output": array})

    for call, words in [
        (lambda: plan(), "input 'data' is missing"),
        (lambda: plan(samples, samples), "2 inputs are too many: the plan takes 'data'"),
        (lambda: plan(samples, data=samples), "given twice"),
        (lambda: plan(image=samples), "no input 'image'"),
        (lambda: plan(samples[0]), r"\(1, 8, 8\), but the plan was built for"),
        (lambda: plan(1.0), r"float32 \(\), but"),
        (lambda: plan(samples.astype(complex)), "real numbers"),
        (lambda: plan(None), "real numbers"),
        (lambda: plan.run({"data": samples}, {"scores": expected}), "no output 'scores'"),
        (into(np.zeros((10, 10))), r"is float32 \(10, 10\), and its array float64"),
        (into(np.zeros((100,), np.float32)), r"its array float32 \(100,\)"),
        (into(np.zeros((10, 10), np.float32).T), "in C order"),
        (into(np.broadcast_to(expected, (10, 10))), "writable"),
    ]:
        with pytest.raises(aotc.Error, match=words) as caught:
            call()
        assert caught.value.status == aotc.Status.ARGUMENT
    assert_allclose(plan(samples)[0], expected, rtol=1e-4)


def test_wrong_compiles_are_refused(digits, tmp_path):
    for options, words in [
        ({"flags": ["--fast"]}, "--fast"),
        ({"shapes": {"image": (1, 2)}}, "image"),
        ({"dtypes": {"data": "f2"}}, "needs a shape"),
        ({"batch": 0}, "--batch"),
        ({"threads": -1}, "threads"),
        ({"engine": "fast"}, "engine"),
    ]:
        with pytest.raises(aotc.Error, match=words):
            aotc.compile(digits, **options)
    with pytest.raises(aotc.Error, match="absent.json") as caught:
        aotc.compile(tmp_path / "absent.json")
    assert pickle.loads(pickle.dumps(caught.value)).status == aotc.Status.IO


def test_wrong_files_are_refused(plan_file, tmp_path):
    with pytest.raises(FileNotFoundError):
        aotc.load(tmp_path / "absent.plan")
    for contents in [b"", b"text", plan_file.read_bytes()[:-64]]:
        (tmp_path / "bad.plan").write_bytes(contents)
        with pytest.raises(aotc.Error, match="bad.plan: ") as caught:
            aotc.load(tmp_path / "bad.plan")
        assert caught.value.status == aotc.Status.FORMAT


def test_a_loaded_plan_outlives_its_file(plan, samples, model, tmp_path):
    other = negation(model, (1,))
    (tmp_path / "link.plan").symlink_to("served.plan")
    plan.save(tmp_path / "link.plan")
    loaded = aotc.load(tmp_path / "served.plan")
    other.save(tmp_path / "link.plan")
    assert aotc.load(tmp_path / "served.plan").inputs == other.inputs
    assert sorted(os.listdir(tmp_path)) == ["link.plan", "model.json", "served.plan"]
    for same in [loaded, pickle.loads(pickle.dumps(loaded)), copy.deepcopy(loaded)]:
        assert_array_equal(same(samples)[0], plan(samples)[0])


def test_closing_ends_the_threads_and_the_mapping(plan_file, samples):
    def is_mapped():
        with open("/proc/self/maps") as maps:
            return str(plan_file) in maps.read()

    with aotc.load(plan_file, mapped=True, threads=3) as plan:
        before = set(os.listdir("/proc/self/task"))
        plan(samples)
        workers = set(os.listdir("/proc/self/task")) - before
        assert len(workers) == 2 and is_mapped()
    assert not is_mapped()
    wait_until(lambda: workers.isdisjoint(os.listdir("/proc/self/task")))
    with pytest.raises(aotc.Error, match="closed"):
        plan(samples)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline


def test_other_threads_go_on_during_a_run(plan, samples):
    """Python is told never to switch threads by itself, so only a run can let the other one in."""
    batch, gate, entered = np.tile(samples, (100, 1, 1, 1)), threading.Lock(), []
    out = plan.run({"data": batch})
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            other = threading.Thread(target=lambda: entered.append(gate.acquire()))
            other.start()
        wait_until(lambda: plan.run({"data": batch}, out) and entered)
    finally:
        sys.setswitchinterval(interval)
    other.join()


def test_threads_share_a_plan_until_it_is_closed(plan_file, samples):
    plan = aotc.load(plan_file, threads=2)
    wanted = [plan(samples[: rows + 1])[0] for rows in range(8)]
    runs = [0] * 8

    def serve(rows):
        with pytest.raises(aotc.Error, match="closed"):
            while True:
                assert_array_equal(plan(samples[: rows + 1])[0], wanted[rows])
                runs[rows] += 1

    with ThreadPoolExecutor(8) as pool, plan:
        futures = [pool.submit(serve, rows) for rows in range(8)]
        wait_until(lambda: time.sleep(0.01) or min(runs) > 20 or any(f.done() for f in futures))
    for future in futures:
        future.result()


SCRIPT = """
import os, sys, threading, numpy, aotc
plan, x = aotc.load(sys.argv[1], threads=2), numpy.ones((40, 1, 8, 8))
(wanted,) = plan(x)
assert "libLLVM" not in open("/proc/self/maps").read()
if os.fork() == 0:
    sys.exit(not (plan(x)[0] == wanted).all())
assert os.wait()[1] == 0
def serve():
    while True:
        plan(x)
for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
"""


def test_a_process_needs_no_llvm_and_may_fork_and_exit_during_a_run(plan_file, environment):
    subprocess.run([sys.executable, "-c", SCRIPT, plan_file], env=environment, check=True)
