"""The commands on plans with open extents."""

import json

import numpy as np
import pytest

from tests.emit.emitted import call, make, symbols, values
from tests.mxnet_files import Graph, assert_says, ramp

OPEN = ["--shape=data=N,2,H,W", "--extent=H=1..64:8", "--extent=W=1..64:6"]


@pytest.fixture
def skips(folder):
    """Halves an image and doubles it again, so its sides must be even."""
    graph = Graph()
    data = graph.var("data")
    small = graph.op("Pooling", "pool", data, kernel=(2, 2), stride=(2, 2), pool_type="max")
    wide = graph.op("UpSampling", "up", small, scale=2, sample_type="nearest", num_args=1)
    joined = graph.op("Concat", "joined", graph.op("relu", "relu", data), wide, num_args=2, dim=1)
    total = graph.op("sum", "total", graph.op("square", "square", joined), axis=1)
    folder.save(graph, {}, heads=[total, small])
    return folder


def expected(data):
    n, c, h, w = data.shape
    small = data.reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5))
    joined = np.concatenate([np.maximum(data, 0), small.repeat(2, 2).repeat(2, 3)], 1)
    return [np.square(joined).sum(1), small]


def run(folder, *flags, **inputs):
    folder.aotc("run", "p", *flags, *folder.feed(inputs))
    return list(folder.results().values())


def test_run_takes_its_sizes_from_the_files(skips):
    skips.aotc("net-symbol.json", *OPEN, "--streams=2", "-o", "p")
    for shape in (1, 2, 8, 6), (3, 2, 2, 2), (0, 2, 4, 4), (2, 2, 64, 10):
        data = ramp(*shape)
        for found, wanted in zip(run(skips, data=data), expected(data), strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)


@pytest.mark.parametrize(
    ("shape", "flags", "words"),
    [
        ((1, 2, 5, 4), [], ["layer 'joined' (Concat)", "H = 5"]),
        ((1, 2, 66, 4), [], ["H is 66", "1 to 64"]),
        ((1, 3, 4, 4), [], ["float32 (N, 2, H, W)"]),
        ((9, 2, 64, 64), ["--arena-limit=4096"], ["layer '", "N = 9", "limit is 4096"]),
    ],
)
def test_a_size_that_is_refused_gets_its_reason(skips, shape, flags, words):
    skips.aotc("net-symbol.json", *OPEN, "-O0", "-o", "p")
    done = skips.aotc("run", "p", *flags, *skips.feed({"data": ramp(*shape)}), status=1)
    assert_says(done.stderr, *words)


def test_an_exact_set_wins_where_it_matches(skips):
    """The open set's range leaves it out."""
    skips.aotc("net-symbol.json", *OPEN, "--shape=data=1,2,66,2", "-o", "p")
    for data in ramp(1, 2, 66, 2), ramp(1, 2, 4, 2), ramp(3, 2, 66, 2):
        np.testing.assert_array_equal(run(skips, data=data)[0], expected(data)[0])


@pytest.mark.parametrize("rows", ["N", "9"])
def test_an_output_whose_size_depends_on_data_has_its_true_shape(folder, rows):
    graph = Graph()
    graph.op("transpose", "turned", graph.op("_contrib_boolean_mask", "kept", "data", "mask"))
    folder.save(graph, {})
    folder.aotc("net-symbol.json", f"--shape=data={rows},2", f"--shape=mask={rows}", "-o", "p")
    assert f"(2, at most {rows})" in folder.aotc("inspect", "p").stdout
    data = ramp(9, 2)
    for mask in data[:, 0] > 0, np.zeros(9, bool), np.ones(9, bool):
        (found,) = run(folder, data=data, mask=mask.astype(np.float32))
        np.testing.assert_array_equal(found, data[mask].T, strict=True)


def test_inspect_shows_formulas_ranges_and_rules(skips):
    skips.aotc("net-symbol.json", *OPEN, "-o", "p")
    text = skips.aotc("inspect", "p").stdout
    assert_says(text, "(N, 2, H, W)", "(N, 2, H/2, W/2)", "1 to 64, typically 8", "layer 'joined'")
    facts = skips.inspect("p")
    assert facts["inputs"][0]["axis_names"] == ["N", None, "H", "W"]
    assert facts["extents"][1] == {"name": "H", "least": 1, "most": 64, "typical": 8}
    assert "open-extents" in facts["runtime_features"]


def test_verify_tries_several_sizes_or_that_of_the_files(skips):
    text = skips.aotc("verify", "net-symbol.json", *OPEN).stdout
    assert text.count("The plan agrees") == text.count("With N = ") > 2
    np.save(skips.path / "x.npy", ramp(2, 2, 10, 4))
    text = skips.aotc("verify", "net-symbol.json", *OPEN, "--input=data=x.npy").stdout
    assert text.count("The plan agrees") == 1 and "With N = 2, H = 10, W = 4:" in text


def test_bench_makes_up_inputs_at_the_size_of_the_files(aotc, arithmetic):
    aotc("model.json", "--shape=a=N,C", "--shape=b=N,C", "--extent=C=1..99:50", "-o", "p")
    done = aotc("bench", "p", "--input=a=a.npy", "--seconds=0.001", "--json")
    assert json.loads(done.stdout)["runs"] >= 3


def test_onednn_refuses_open_extents_by_name(skips):
    done = skips.aotc("net-symbol.json", *OPEN, "--prefer-library", "-o", "p", status=1)
    assert "takes no open extents" in done.stderr


def test_an_emitted_program_takes_any_size_and_links_only_its_own_math(folder):
    graph = Graph()
    graph.op("sum", "total", graph.op("arctan", "angle", "data"), axis=1)
    folder.save(graph, {})
    folder.aotc("net-symbol.json", "--shape=data=N,C", "-o", "p")
    folder.aotc("emit", "p", "-o", "out")
    example = make(folder.path / "out")
    needed = symbols(folder.path / "out/p_runtime.o", "--undefined-only")
    assert "atan" in needed and "tgamma" not in needed
    for data in ramp(3, 5), ramp(1, 40), ramp(0, 2):
        np.save(folder.path / "x.npy", data)
        line = call(example, folder.path / "x.npy").stdout
        assert line.startswith(f"total_output ({len(data)}):")
        np.testing.assert_allclose(values(line), np.arctan(data).sum(1), rtol=1e-5)
