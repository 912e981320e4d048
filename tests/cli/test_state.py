"""The commands on plans with --state."""

import json

import numpy as np
import pytest

from tests import onnx_files
from tests.emit.emitted import STRICT, call, make, values
from tests.mxnet_files import Graph, assert_says, carrying, ramp
from tests.onnx_files import Workshop, assert_close, expected, noise

HEADS, WIDTH = 2, 8
CARRY_ALL = "--state=past_*=present_*"
DECODER = """
decoder (float[N, T, 16] x, float[N, 2, P, 8] past_keys, float[N, 2, P, 8] past_values)
    => (float[N, 2, L, 8] present_values, float[N, T, 16] y, float[N, 2, L, 8] present_keys) {
    joined = MatMul(x, weights)
    heads = Reshape(joined, by_head)
    turned = Transpose<perm = [0, 2, 1, 3]>(heads)
    queries, keys, values = Split<axis = 1>(turned)
    present_keys = Concat<axis = -2>(past_keys, keys)
    present_values = Concat<axis = -2>(past_values, values)
    columns = Transpose<perm = [0, 1, 3, 2]>(present_keys)
    scores = MatMul(queries, columns)
    shares = Softmax(scores)
    mixed = MatMul(shares, present_values)
    by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
    y = Reshape(by_token, whole)
}
"""


@pytest.fixture
def workshop(aotc, tmp_path):
    return Workshop(aotc, tmp_path)


def decoder():
    shapes = {"by_head": [0, 0, 3 * HEADS, WIDTH], "whole": [0, 0, HEADS * WIDTH]}
    return onnx_files.parse(DECODER, weights=noise(16, 48) / 4, **shapes)


@pytest.fixture
def flags(folder):
    graph, heads, flags = carrying()
    folder.save(graph, {}, heads)
    return ["net-symbol.json", *flags]


@pytest.mark.parametrize("more", [[], ["-O0"], ["--extent=T=:1", "--streams=3"]])
def test_a_decoder_starts_empty_or_from_files(workshop, more):
    model = decoder()
    workshop.compile(model, CARRY_ALL, *more)
    empty = np.zeros((3, HEADS, 0, WIDTH), np.float32)
    past = {}
    for tokens in 21, 1, 3:
        feeds = {"x": noise(3, tokens, 16)} | past
        cached, y, keys = expected(model, {"past_keys": empty, "past_values": empty} | feeds)
        assert_close(workshop.run(feeds), [y, keys, cached])
        past = {"past_keys": keys, "past_values": cached}


def test_attention_reads_the_cache_where_it_lies(workshop):
    workshop.compile(decoder(), CARRY_ALL, "--extent=T=:1")
    plan = workshop.describe("model.plan")
    assert [port["name"] for port in plan["inputs"] + plan["outputs"]] == ["x", "y"]
    assert [state["grows_in_place"] for state in plan["states"]] == [True, True]
    assert [extent["name"] for extent in plan["extents"]] == ["N", "T", "P"]
    assert "state" in plan["runtime_features"]
    # Whatever copied a cache would need room for that, which would grow with it.
    workshop.compile(decoder(), CARRY_ALL, "--extent=T=:1", "--extent=P=:4000")
    assert workshop.describe("model.plan")["arena_bytes"] == plan["arena_bytes"]
    said = workshop.aotc("verify", "model.onnx", CARRY_ALL, "--extent=T=:1", "--extent=P=:9")
    assert "agrees" in said.stdout


def test_a_window_that_slides_is_swapped(workshop):
    model = onnx_files.parse(
        """window (float[T] x, float[P] past) => (float[L] last) {
            joined = Concat<axis = 0>(past, x)
            last = Slice(joined, start, end)
        }""",
        start=[-4],
        end=[1 << 40],
    )
    workshop.compile(model, "--state=past=last")
    assert [state["grows_in_place"] for state in workshop.describe("model.plan")["states"]] == [
        False
    ]
    assert_close(workshop.run({"x": ramp(3)}), [ramp(3)])
    assert_close(workshop.run({"x": ramp(2), "past": ramp(3)}), [np.r_[ramp(3)[1:], ramp(2)]])


JOINS = {
    "of_a_convolution": "c = Conv<pads = [1, 1]>(x, w) present = Concat<axis = 2>(past, c)",
    "of_what_the_past_gives": "m = ReduceSum(past, two) present = Concat<axis = 2>(past, m, x)",
    "of_the_past_again": "c = Concat<axis = 2>(past) present = Concat<axis = 2>(c, x, past)",
}


@pytest.mark.parametrize("rows", JOINS)
def test_a_cache_grows_in_place_by_rows(workshop, rows):
    model = onnx_files.parse(
        "joins (float[2, 8, T] x, float[2, 8, P] past) => (float[2, 8, L] present) {"
        + JOINS[rows]
        + "}",
        w=noise(8, 8, 3),
        two=[2],
    )
    workshop.compile(model, "--state=past=present", "--extent=P=:4")
    assert workshop.describe("model.plan")["states"][0]["grows_in_place"]
    feeds = {"x": noise(2, 8, 5), "past": noise(2, 8, 11)}
    assert_close(workshop.run(feeds), expected(model, feeds))


def test_an_lstm_goes_on_where_it_stopped(folder):
    graph = Graph()
    options = {"mode": "lstm", "state_size": 4, "num_layers": 1, "state_outputs": True}
    rnn = graph.op("RNN", "rnn", "data", "parameters", "h", "c", **options)
    folder.save(graph, {"arg:parameters": noise(144)}, [(rnn[0], i) for i in range(3)])
    data, zeros = noise(6, 2, 3), np.zeros((1, 2, 4), np.float32)
    whole = folder.interpret(data=data, h=zeros, c=zeros)
    shapes = ["--shape=data=3,2,3", "--shape=h=1,2,4", "--shape=c=1,2,4"]
    _, h, c = whole
    folder.aotc("net-symbol.json", *shapes, f"--state=h={h}", f"--state=c={c}", "-o", "p")
    folder.aotc("run", "p", *folder.feed({"data": data[:3]}))
    half = folder.results()
    folder.aotc("run", "p", *folder.feed({"data": data[3:], "h": half[h], "c": half[c]}))
    y, *states = whole.values()
    assert_close(list(folder.results().values()), [y[3:], *states])


def test_inspect_bench_verify_and_tune_take_state(folder, flags):
    folder.aotc(*flags, "--tune", "-o", "p")
    assert_says(
        folder.aotc("inspect", "p").stdout,
        "past  float32 (N, P)  grows in place to  present_output  float32 (N, P+3)",
        "sum  float32 (N, 3)  is replaced by  total_output",
    )
    assert json.loads(folder.aotc("bench", "p", "--seconds=0.01", "--json").stdout)["runs"] >= 3
    assert "agrees" in folder.aotc("verify", *flags).stdout


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--state=date=spread", ["--state date=spread", "no input 'date'", "Did you mean 'data'"]),
        ("--state=data=nothing", ["no output 'nothing'", "spread_output"]),
        ("--state=data=total", ["'total' is part of a state already"]),
        ("--state=x*=y*", ["no input 'x*'"]),
    ],
)
def test_a_wrong_state_is_refused(folder, flags, flag, words):
    assert_says(folder.aotc(*flags, flag, "-o", "p", status=1).stderr, *words)


def test_an_axis_that_grows_must_be_open(folder, flags):
    fixed = [flag.replace("N,P", "N,5") for flag in flags]
    said = folder.aotc(*fixed, "-o", "p", status=1).stderr
    assert_says(said, "is float32 (N, 8), which input 'past' cannot take", "give a name")


HOST = r"""
#include <stdio.h>
#include "p.h"
int main(void)
{
    p_plan *plan;
    p_instance *instance;
    p_state *other;
    float data[] = {1, 2, 3}, out[3];
    if (p_load(&plan, NULL) || p_instance_create(plan, NULL, &instance, NULL) ||
        p_state_create(plan, &other, NULL))
        return 1;
    for (int step = 0; step < 4; step++) {
        if (p_instance_set_state(instance, step == 2 ? other : NULL, NULL) ||
            p_run(instance, data, out, NULL))
            return 1;
        printf("%g ", out[0]);
    }
    p_state_release(other);
    p_instance_destroy(instance);
    p_plan_release(plan);
}
"""


def test_an_emitted_program_carries_state(folder, flags):
    folder.aotc(*flags, "-o", "p")
    folder.aotc("emit", "p", "-o", "out")
    out = make(folder.path / "out").parent
    folder.write("host.c", HOST)
    objects = [out / "p_runtime.o", out / "p_kernels.o", "-lm", "-pthread"]
    call("cc", *STRICT.split(), "-I", out, "host.c", *objects, "-o", "host", cwd=folder.path)
    assert list(values(call(folder.path / "host").stdout)) == [6, 24, 6, 54]
