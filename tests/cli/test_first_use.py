"""What a new user meets: progress, the closing line, kinds of file, hints, and bench's figures."""

import ctypes
import json
import platform
import re
import subprocess

import numpy as np
import pytest

from tests.mxnet_files import Graph
from tests.terminal import Terminal


def test_compiling_ends_with_one_line_and_leaves_standard_output_alone(aotc, program, digits):
    words = [digits / "model.json", "--params", digits / "model.params", "--shape=data=1,1,8,8"]
    done = subprocess.run([program, *words, "-o", "/dev/stdout"], capture_output=True, check=True)
    line = r"aotc: wrote /dev/stdout: (.*) KiB, with an arena of .*; it takes (.*)\n"
    size, inputs = re.fullmatch(line, done.stderr.decode()).groups()
    assert inputs == "data float32 (1, 1, 8, 8)"
    assert size == f"{len(done.stdout) / 1024:.1f}"
    assert len(done.stdout) == int.from_bytes(done.stdout[16:24], "little")
    said = aotc(digits / "model.json", "--batch=1,4", "-o", "a.plan").stderr
    assert said.count("wrote") == 1 and said.endswith("in the first of 2 shape sets\n")


def test_progress_shows_on_a_terminal_and_leaves_nothing_there(aotc, program, digits, tmp_path):
    words = [digits / "model.json", "--batch=1,2", "-o", "a.plan"]
    lines = aotc(*words).stderr.splitlines()
    with Terminal([program, *words], tmp_path) as terminal:
        shown = terminal.finish()
    assert "program 2 of 2: generating kernels" in shown
    assert [line.split("\r\x1b[K")[-1] for line in shown.split("\r\n")] == [*lines, ""]
    with Terminal([program, *words], tmp_path, kind="dumb") as terminal:
        assert terminal.finish().splitlines() == lines


def test_an_npz_gives_inputs_and_json_takes_outputs(aotc, plan, arithmetic, tmp_path):
    a, b = arithmetic
    np.savez_compressed(tmp_path / "both.npz", b=b, a=a.astype(np.float64))
    np.savez(tmp_path / "lone.npz", b)
    np.savez(tmp_path / "more.npz", a=a, b=b, label=a)
    wanted = {"sum_output": (a + b).tolist(), "difference_output": (a - b).tolist()}
    for words in [
        ["run", plan, "--input=both.npz"],
        ["run", plan, "--input=a=more.npz", "--input=b=lone.npz"],
        ["interpret", "model.json", "--input=both.npz"],
    ]:
        assert aotc(*words, "-o", "out.JSON").stdout == ""
        assert json.loads((tmp_path / "out.JSON").read_text()) == wanted
        (tmp_path / "out.JSON").unlink()
    for words, complaint in [
        (["--input=more.npz"], "no input 'label'"),
        (["--input=lone.npz"], "--input NAME=lone.npz"),
        (["--input=both.npz", "--input=a=a.npy"], "already has values, from both.npz"),
        (["--input=both.npz", "-o", "out.npy"], "there are 2 outputs"),
        (["--input=both.npz", "-o", "both.npz"], "both.npz"),
    ]:
        assert complaint in aotc("run", plan, *words, status=1).stderr
    assert not (tmp_path / "out.npy").exists()


def test_outputs_that_are_no_row_of_scores(aotc, tmp_path):
    graph = Graph()
    data = graph.var("data")
    best = graph.op("Cast", "ids", graph.op("argmax", "best", data, axis=2), dtype="int32")
    (tmp_path / "net.json").write_text(graph.text(best, graph.op("relu", "map", data)))
    np.save(tmp_path / "x.npy", np.array([[[1, 7, 2], [9, 0, 3]]], np.float32))
    printed = aotc("interpret", "net.json", "--input=data=x.npy", "--top=2").stdout
    assert json.loads(printed.splitlines()[1]) == [[1, 0]]
    assert re.search(r"9  \(1, 0\)\n +7  \(0, 1\)\n$", printed)


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ((2, 8, 8, 1), r"\(NHWC\).* Transpose it to \(2, 1, 8, 8\)"),
        ((1, 8, 8), r"lacks the batch axis. Reshape it to \(1, 1, 8, 8\)"),
        ((8, 8, 1), r"\(HWC\).* to \(1, 1, 8, 8\)"),
        ((1, 1, 9, 9), r"another --shape\n$"),
    ],
)
def test_run_hints_at_the_order_of_axes(aotc, digits, tmp_path, shape, hint):
    aotc(digits / "model.json", "-O0", "-o", "a.plan")
    np.save(tmp_path / "x.npy", np.zeros(shape, np.float32))
    assert re.search(hint, aotc("run", "a.plan", "--input=data=x.npy", status=1).stderr)


def test_large_ids_are_not_to_be_rounded(aotc, plan, tmp_path):
    np.save(tmp_path / "ids.npy", np.full((2, 3), 2**24 + 1))
    message = aotc("run", plan, "--input=a=ids.npy", "--input=b=b.npy", status=1).stderr
    assert ":int64" in message and "as float32" not in message


def test_where_executable_memory_is_denied_emit_is_the_way(aotc, plan):
    set_mdwe, get_mdwe, refuse_exec_gain = 65, 66, 1
    prctl = ctypes.CDLL(None).prctl
    if prctl(get_mdwe, 0, 0, 0, 0) != 0:
        pytest.skip("Linux can deny it from 6.3 on")

    def deny():
        prctl(set_mdwe, refuse_exec_gain, 0, 0, 0)

    assert "'aotc emit'" in aotc("bench", plan, preexec_fn=deny, status=1).stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86's processors")
def test_inspect_shows_the_program_that_would_run(aotc, plan):
    shapes = ["--shape=a=2,3", "--shape=b=2,3"]
    aotc("model.json", *shapes, "--cpu=x86-64-v2,x86-64-v4", "-o", plan)
    first = aotc("inspect", plan, "--program=1").stdout
    shown = json.loads(aotc("inspect", plan, "--json").stdout)
    assert shown["program"] == (2 if "but not with this program" in first else 1)
    assert "cannot run" not in first + aotc("inspect", plan).stdout


def test_inspect_refuses_what_compiling_refuses_of_a_sampler(aotc, tmp_path):
    for operator, size in [("_random_normal", "shape"), ("_npi_laplace", "size")]:
        graph = Graph()
        graph.op(operator, "draw", loc=0, scale=-1, **{size: (2,)})
        (tmp_path / "net.json").write_text(graph.text())
        [row] = json.loads(aotc("inspect", "net.json", "--json").stdout)["operators"]
        assert not row["supported"] and "scale is -1" in row["reason"]
        assert "scale is -1" in aotc("net.json", "-o", "a.plan", status=1).stderr


def test_bench_takes_a_shape_and_clients(aotc, write_graph):
    write_graph(
        ("null", "a", []),
        ("null", "b", []),
        ("sort", "sorted", [0]),
        ("elemwise_add", "sum", [2, 1]),
        heads=[3],
    )
    aotc("model.json", "--shape=a=N,3", "--shape=b=N,3", "-o", "a.plan")
    words = ["bench", "a.plan", "--seconds=0.001", "--shape=a=1000,3", "--clients=3"]
    figures = json.loads(aotc(*words, "--threads=1", "--json").stdout)
    assert (figures["clients"], figures["threads"]) == (3, 1) and figures["runs"] >= 3 * 3
    assert figures["median_ms"] <= figures["p90_ms"] <= figures["p99_ms"]
    assert 0 < figures["runs_per_second"] <= 3 * 1000 / figures["min_ms"]
    assert 1000 * 3 * 4 <= figures["arena_bytes"] < figures["peak_bytes"]
    assert re.search(r"p99 .*\nthroughput .* 3 clients(.*\n)+memory", aotc(*words).stdout)
    for shape, complaint in [("a=N,3", "a number"), ("a=2,4", "built for"), ("c=1", "no input")]:
        assert complaint in aotc("bench", "a.plan", "--shape", shape, status=1).stderr


def test_verify_calibrates_sample_by_sample_whatever_it_checks(aotc, digits, tmp_path):
    np.save(tmp_path / "x.npy", np.load(digits / "samples.npy")[:8])
    flags = ["--quantize=int8", "--calibrate=data=x.npy", "--input=data=x.npy"]
    assert "Narrowing moves" in aotc("verify", digits / "model.json", *flags).stdout
