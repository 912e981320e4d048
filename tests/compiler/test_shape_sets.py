"""Several shapes and processors in one plan, and batches that are split."""

import json

import numpy as np
import pytest

from tests.mxnet_files import DENSE_WEIGHTS, Graph, assert_says, dense, ramp

MODEL = "net-symbol.json"


def compile_plan(folder, *flags):
    folder.aotc(MODEL, *flags, "-o", "net.plan")
    return json.loads(folder.aotc("inspect", "net.plan", "--json").stdout)


def refusal(folder, *flags):
    return folder.aotc(MODEL, *flags, "-o", "net.plan", status=1).stderr


def assert_runs_as_interpreted(folder, *flags, **inputs):
    expected = folder.interpret(**inputs)
    folder.aotc("run", "net.plan", *flags, *folder.feed(inputs))
    for name, got in folder.results().items():
        assert got.shape == expected[name].shape
        np.testing.assert_allclose(got, expected[name], rtol=1e-5, atol=1e-5)


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def chain(*layers):
    graph = Graph()
    last = graph.var("data")
    for i, (op, attrs) in enumerate(layers):
        last = graph.op(op, f"layer{i}", last, **attrs)
    return graph


@pytest.mark.parametrize("batches", ["1,4,16", "4,6", "16,2"])
def test_any_batch_is_served(folder, batches):
    folder.save(dense(), DENSE_WEIGHTS)
    facts = compile_plan(folder, "--shape", "data=1,3", "--batch", batches)
    listed = [program["inputs"][0]["shape"][0] for program in facts["programs"]]
    assert listed == [int(batch) for batch in batches.split(",")] and facts["any_batch"]
    for batch in [1, 3, 4, 7, 16, 39]:
        assert_runs_as_interpreted(folder, data=noise(batch, 3))


def test_image_sizes_are_chosen_and_never_padded(folder):
    folder.save(chain(("Pooling", {"kernel": (2, 2), "stride": (2, 2)})))
    compile_plan(folder, "--shape", "data=1,2,4,4", "--shape", "data=2,2,8,6")
    for shape in [(1, 2, 4, 4), (2, 2, 8, 6), (3, 2, 4, 4), (5, 2, 8, 6)]:
        assert_runs_as_interpreted(folder, "--threads", "2", data=noise(*shape))
    for shape in [(1, 2, 6, 6), (0, 2, 4, 4)]:
        done = folder.aotc("run", "net.plan", *folder.feed({"data": noise(*shape)}), status=1)
        assert_says(done.stderr, str(shape), "(1, 2, 4, 4) or float32 (2, 2, 8, 6)")


def test_every_set_runs_its_streams(folder):
    graph = Graph()
    data = graph.var("data")
    branches = [graph.op("softmax", f"softmax{axis}", data, axis=axis) for axis in (1, 2)]
    folder.save(graph, heads=branches)
    facts = compile_plan(folder, "--shape=data=4,30,40", "--batch=4,1", "--streams=2")
    assert facts["streams"] == 2
    assert_runs_as_interpreted(folder, "--threads=2", "--engine=streams", data=noise(9, 30, 40))


def test_the_kth_shapes_form_the_kth_set(folder):
    graph = Graph()
    graph.op("add_n", "sum", graph.op("broadcast_add", "ab", "a", "c"), "b", num_args=2)
    folder.save(graph)
    shapes = ["a=2,3", "a=5,3", "b=2,3", "b=5,3", "c=1,3"]
    facts = compile_plan(folder, *(f"--shape={shape}" for shape in shapes))
    assert not facts["any_batch"]
    for rows in [2, 5]:
        assert_runs_as_interpreted(folder, a=noise(rows, 3), b=ramp(rows, 3), c=ramp(1, 3))
    mixed = folder.feed({"a": ramp(2, 3), "b": ramp(5, 3), "c": ramp(1, 3)})
    message = folder.aotc("run", "net.plan", *mixed, status=1).stderr
    assert_says(message, "do not go together", "'b' is float32 (5, 3)")


@pytest.mark.parametrize(
    "flags, said",
    [
        ("--shape a=1 --shape a=2 --shape b=1 --shape b=2 --shape b=3", "'a' has 2 shapes"),
        ("--shape a=2 --shape a=2 --shape b=2", "two shape sets are the same"),
        ("--shape a=1:int32 --shape a=2:float64 --shape b=1", "it has one type"),
        ("--shape a=2 --shape b=1 --batch 4", "none in common"),
        ("--shape a=2 --shape a=3 --shape b=2", "in the shape set with 'a' as (3"),
        ("--shape a=2 --shape b=2 --cpu x86-64-v2,", "names with commas"),
    ],
)
def test_sets_that_make_no_sense(folder, flags, said):
    graph = Graph()
    graph.op("broadcast_add", "sum", "a", "b")
    folder.save(graph)
    assert said in refusal(folder, *flags.split())


def assign(begin, end):
    return "_slice_assign_scalar", {"scalar": 0, "begin": (begin,), "end": (end,)}


INDEPENDENT = {
    "softmax": [("softmax", {"axis": 1})],
    "rows of several lines": [("Reshape", {"shape": (-1, 4)}), ("softmax", {})],
    "batch inside and back": [
        ("transpose", {"axes": (1, 0, 2)}),
        ("Reshape", {"shape": (-1, 4)}),
        ("softmax", {}),
        ("Reshape", {"shape": (3, -1, 4)}),
        ("max", {"axis": 0}),
    ],
    "slice to the end": [("slice", {"begin": (0,), "end": (2**31 - 1,)})],
    "sort": [("sort", {"axis": 1})],
    "instance statistics": [("L2Normalization", {})],
}
DEPENDENT = {
    "softmax over the batch": [("softmax", {"axis": 0})],
    "sum of all": [("sum", {"axis": 0, "keepdims": True})],
    "reversed": [("reverse", {"axis": 0})],
    "sorted": [("sort", {"axis": 0})],
    "batch last": [("transpose", {})],
    "rows interleaved": [("transpose", {"axes": (1, 0, 2)}), ("Reshape", {"shape": (-1, 4)})],
    "tiled": [("tile", {"reps": (2, 1, 1)})],
    "numbered": [("_contrib_arange_like", {})],
    "first hundred": [("slice", {"begin": (0,), "end": (100,)})],
    "first million": [("slice", {"begin": (0,), "end": (10**6,)})],
    "first billion": [("slice", {"begin": (0,), "end": (10**9,)})],
    "late rows": [assign(2000, None)],
    "very late rows": [assign(2 * 10**9, None)],
    "a late range": [assign(5000, 5001)],
    "a range from the end": [assign(-5001, -5000)],
    "all but the ends": [assign(2000, -2000)],
    "only a lone row": [assign(-1, 1)],
    "late lines": [("Reshape", {"shape": (-1, 4)}), assign(10**6, None)],
    "numbered slowly": [("_contrib_arange_like", {"repeat": 10**6})],
    "its size": [("shape_array", {})],
}


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_are_split(folder, name, batch):
    folder.save(chain(*INDEPENDENT[name]))
    assert compile_plan(folder, f"--shape=data={batch},3,4")["any_batch"]
    assert_runs_as_interpreted(folder, data=noise(5, 3, 4))


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", DEPENDENT)
def test_other_rows_are_not(folder, name, batch):
    folder.save(chain(*DEPENDENT[name]))
    assert not compile_plan(folder, f"--shape=data={batch},3,4")["any_batch"]
    done = folder.aotc("run", "net.plan", *folder.feed({"data": noise(4, 3, 4)}), status=1)
    assert f"built for float32 ({batch}, 3, 4);" in done.stderr


@pytest.mark.parametrize(
    ("layers", "shape", "is_shown"),
    [
        (INDEPENDENT["rows of several lines"], "N,3,4", True),
        (INDEPENDENT["softmax"], "N,T,4", False),
        (INDEPENDENT["softmax"], "2,N,4", False),
        (DEPENDENT["softmax over the batch"], "N,3,4", False),
        (DEPENDENT["first million"], "N,3,4", False),
        (DEPENDENT["numbered"], "N,3,4", False),
    ],
)
def test_the_rows_of_an_open_batch(folder, layers, shape, is_shown):
    folder.save(chain(*layers))
    assert not compile_plan(folder, f"--shape=data={shape}")["any_batch"]
    assert ("Rows are independent" in folder.aotc("inspect", "net.plan").stdout) == is_shown


def test_rows_that_only_a_smaller_batch_singles_out_are_not_split(folder):
    folder.save(chain(assign(-10, 5)))
    assert not compile_plan(folder, "--shape=data=16,4")["any_batch"]


def test_late_rows_of_large_images_are_not_split(folder):
    folder.save(chain(assign(10**6, None)))
    assert not compile_plan(folder, "--shape=data=1,1000,1000")["any_batch"]


def test_a_batch_of_one_that_is_squeezed_away_is_not_split(folder):
    layers = [("squeeze", {}), ("softmax", {"axis": 1}), ("Reshape", {"shape": (-1, 12)})]
    folder.save(chain(*layers))
    assert not compile_plan(folder, "--shape=data=1,3,4")["any_batch"]
    assert compile_plan(folder, "--shape=data=2,3,4")["any_batch"]


def test_a_recurrent_network_is_split(folder):
    graph = Graph()
    steps = graph.op("SwapAxis", "steps", "data", dim1=0, dim2=1)
    state = graph.op("_zeros", "state", shape=(1, 0, 4))
    rnn = graph.op("RNN", "rnn", steps, "packed", state, mode="gru", state_size=4, num_layers=1)
    graph.op("SequenceLast", "last", rnn)
    folder.save(graph, {"arg:packed": noise(3 * 4 * (2 + 4 + 2))})
    assert compile_plan(folder, "--shape=data=2,3,2")["any_batch"]
    assert_runs_as_interpreted(folder, data=noise(5, 3, 2))


def test_shape_sets_share_their_weights(folder):
    graph = Graph()
    last, weights = graph.var("data"), {}
    for i, kernel in enumerate([3, 1, 3]):
        attrs = {"kernel": (kernel, kernel), "pad": (kernel // 2,) * 2, "no_bias": True}
        last = graph.op("Convolution", f"conv{i}", last, f"w{i}", num_filter=96, **attrs)
        weights[f"arg:w{i}"] = noise(96, 96, kernel, kernel) / (30 + i)
    folder.save(graph, weights)
    alone = compile_plan(folder, "--shape=data=1,96,5,5")["weight_bytes"]
    flags = ["--shape=data=1,96,5,5", "--shape=data=1,96,12,9", "--batch", "1,16"]
    assert compile_plan(folder, *flags)["weight_bytes"] == alone
    assert folder.aotc("verify", MODEL, *flags).stdout.count("agrees with the interpreter") == 4


def test_the_best_processor_comes_first_and_runs(folder):
    folder.save(dense(), DENSE_WEIGHTS)
    flags = ["--shape=data=2,3", "--cpu", "x86-64-v2,x86-64-v4,nehalem,x86-64-v3"]
    facts = compile_plan(folder, *flags)
    assert [p["cpu"] for p in facts["programs"]] == ["x86-64-v4", "x86-64-v3", "x86-64-v2"]
    assert_runs_as_interpreted(folder, data=noise(3, 3))
    shown = folder.aotc("inspect", "net.plan", "--program", "3", "--json").stdout
    assert json.loads(shown)["cpu"] == "x86-64-v2"
    assert "no program 4" in folder.aotc("inspect", "net.plan", "--program=4", status=1).stderr
