"""`run` and `interpret`, which treat their files alike, and `bench`."""

import json
import subprocess
from io import BytesIO

import numpy as np
import pytest

from tests.sanitizers import with_file_limit

INPUTS = ["--input", "a=a.npy", "--input", "b=b.npy"]


@pytest.fixture(params=["run", "interpret"])
def command(request, arithmetic):
    if request.param == "run":
        return ["run", request.getfixturevalue("plan")]
    return ["interpret", "model.json"]


def assert_results(file, a, b):
    with np.load(file) as stored:
        assert stored.files == ["sum_output", "difference_output"]
        np.testing.assert_array_equal(stored["sum_output"], a + b, strict=True)
        np.testing.assert_array_equal(stored["difference_output"], a - b, strict=True)


def test_inputs_go_by_name(aotc, command, arithmetic, tmp_path):
    aotc(*command, "--input", "b=b.npy", "--input", "a=a.npy", "-o", "out.npz")
    assert_results(tmp_path / "out.npz", *arithmetic)


@pytest.mark.parametrize("dtype", ["float64", "float16", ">f4", "int64"])
def test_other_types_and_orders_are_converted(aotc, plan, arithmetic, tmp_path, dtype):
    np.save(tmp_path / "a.npy", np.asfortranarray(arithmetic[0].astype(dtype)))
    aotc("run", plan, *INPUTS, "-o", "out.npz")
    assert_results(tmp_path / "out.npz", *arithmetic)


@pytest.mark.parametrize("engine", ["serial", "streams"])
@pytest.mark.parametrize("threads", [1, 3])
def test_engines_and_threads(aotc, plan, arithmetic, tmp_path, engine, threads):
    aotc("run", plan, *INPUTS, "--engine", engine, "--threads", threads, "-o", "out.npz")
    assert_results(tmp_path / "out.npz", *arithmetic)


def test_a_missing_input_shows_the_flag(aotc, command):
    assert "--input b=" in aotc(*command, *INPUTS[:2], "-o", "out.npz", status=1).stderr


def test_a_misspelt_input_shows_the_right_name(aotc, command):
    message = aotc(*command, *INPUTS[:2], "--input", "bb=b.npy", "-o", "out.npz", status=1).stderr
    assert "'bb'" in message
    assert "'b'" in message


def test_a_misshapen_input_shows_both_shapes(aotc, command, tmp_path):
    np.save(tmp_path / "b.npy", np.zeros((3, 2), np.float32))
    message = aotc(*command, *INPUTS, "-o", "out.npz", status=1).stderr
    assert "(3, 2)" in message
    assert "(2, 3)" in message


def test_an_unreadable_input_is_named(aotc, command, tmp_path):
    (tmp_path / "b.npy").write_text("1, 2, 3")
    assert "input 'b': b.npy" in aotc(*command, *INPUTS, "-o", "out.npz", status=1).stderr


def test_a_failed_write_leaves_the_old_file(aotc, command, tmp_path):
    (tmp_path / "out.npz").write_text("old")
    before = set(tmp_path.iterdir())
    done = aotc(*command, *INPUTS, "-o", "out.npz", status=1, **with_file_limit(100))
    assert "cannot write out.npz: File too large" in done.stderr
    assert (tmp_path / "out.npz").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


def test_a_replaced_file_keeps_its_link_and_mode(aotc, command, arithmetic, tmp_path):
    target = tmp_path / "target"
    target.touch(0o600)
    (tmp_path / "link").symlink_to("target")
    aotc(*command, *INPUTS, "-o", "link")
    assert_results(target, *arithmetic)
    assert target.stat().st_mode & 0o777 == 0o600


def test_results_can_go_to_a_pipe(program, command, arithmetic, tmp_path):
    piped = subprocess.check_output([program, *command, *INPUTS, "-o", "/dev/fd/1"], cwd=tmp_path)
    assert_results(BytesIO(piped), *arithmetic)


def test_an_input_is_never_overwritten(aotc, command):
    assert "would replace" in aotc(*command, *INPUTS, "-o", "./a.npy", status=1).stderr


def test_a_model_is_no_plan(aotc, arithmetic):
    assert "model.json" in aotc("run", "model.json", *INPUTS, "-o", "out.npz", status=1).stderr


def test_bench_reports_ordered_figures(aotc, plan):
    figures = json.loads(aotc("bench", plan, "--seconds", 0.01, "--threads", 1, "--json").stdout)
    assert figures["min_ms"] <= figures["p10_ms"] <= figures["median_ms"] <= figures["p90_ms"]
    assert figures["runs"] >= 3


def test_bench_reads_the_inputs_that_it_is_given(aotc, plan):
    assert "median" in aotc("bench", plan, "--seconds", 0.01, *INPUTS[:2]).stdout
    assert "absent.npy" in aotc("bench", plan, "--input", "a=absent.npy", status=1).stderr


def test_bench_times_steps_by_layer(aotc, plan):
    assert "difference" in aotc("bench", plan, "--seconds", 0.01, "--steps").stdout
