"""--weights and --quantize, and weights that come narrow."""

import re

import numpy as np
import pytest

from tests.mxnet_files import Graph, assert_says
from tests.onnx_files import Workshop, assert_close, expected, noise, parse

CPU = "--cpu=x86-64-v2"
QUANTIZE = ["--quantize=int8", "--calibrate=x=samples.npy"]
TOKENS = {"tokens": np.array([3, 199, 0, 77])}


@pytest.fixture
def workshop(aotc, tmp_path):
    return Workshop(aotc, tmp_path)


def error_of(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def types(workshop):
    return [step["types"] for step in workshop.describe("model.plan")["steps"]]


def plan_bytes(workshop):
    return (workshop.path / "model.plan").stat().st_size


def embedder(table=None, weights=None):
    return parse(
        """g (int64[4] tokens) => (float[4, 300] y) {
            rows = Gather(table, tokens)
            y = MatMul(rows, w)
        }""",
        table=noise(400, 256) if table is None else table,
        w=noise(256, 300) if weights is None else weights,
    )


@pytest.mark.parametrize(
    "kind, share, tolerance",
    [("float16", 0.52, 1e-3), ("bfloat16", 0.52, 4e-3), ("int8", 0.28, 0.02)],
)
def test_weights_and_tables_are_rounded(workshop, kind, share, tolerance):
    model = embedder()
    workshop.compile(model)
    whole = plan_bytes(workshop)
    workshop.compile(model, f"--weights={kind}")
    assert plan_bytes(workshop) < share * whole
    assert types(workshop)[-1] == f"float32, {kind} -> float32"
    assert tolerance / 10 < error_of(*workshop.run(TOKENS), *expected(model, TOKENS)) < tolerance
    report = workshop.aotc("verify", "model.onnx", f"--weights={kind}").stdout
    assert "Narrowing moves the outputs by" in report


@pytest.mark.parametrize("factor", [1e6, 1e-9])
def test_weights_that_float16_cannot_hold_stay_wide(workshop, factor):
    model = embedder(noise(400, 256) / np.float32(factor), noise(256, 300) * np.float32(factor))
    workshop.compile(model, "--weights=float16")
    assert error_of(*workshop.run(TOKENS), *expected(model, TOKENS)) < 1e-3


def test_an_infinite_weight_spoils_only_its_own_column(workshop):
    weights = noise(256, 300)
    weights[5, 7] = np.inf
    workshop.compile(embedder(weights=weights), "--weights=int8")
    (found,) = workshop.run(TOKENS)
    assert np.flatnonzero(~np.isfinite(found).all(axis=0)).tolist() == [7]


def test_verify_fails_where_rounding_is_too_much(workshop):
    weights = noise(256, 300)
    weights[0] = 1e4
    table = noise(400, 256)
    table[:, 0] = 0
    workshop.save(embedder(table, weights))
    message = workshop.aotc("verify", "model.onnx", "--weights=int8", status=1).stderr
    assert_says(message, "narrowing moves the outputs by 100%", "15% is allowed")


@pytest.mark.parametrize(
    "widening, table",
    [
        ("Cast<to=1>(stored)", noise(400, 256, dtype=np.float16)),
        ("DequantizeLinear(stored, scale)", (noise(400, 256) * 20).astype(np.int8)),
        ("Identity(stored)", (noise(400, 256).view(np.int32) & -65536).view(np.float32)),
    ],
    ids=["float16", "int8", "bfloat16"],
)
def test_a_narrow_table_is_widened_row_by_row(workshop, widening, table):
    model = parse(
        f"""g (int64[4] tokens) => (float[4, 256] y) {{
            table = {widening}
            y = Gather(table, tokens)
        }}""",
        stored=table,
        scale=np.float32(0.37),
    )
    workshop.compile(model)
    assert plan_bytes(workshop) < 1.1 * table.size * min(table.itemsize, 2)
    np.testing.assert_array_equal(*workshop.run(TOKENS), *expected(model, TOKENS))


@pytest.mark.parametrize(
    "widening, weights",
    [
        ("Cast<to=1>(stored)", noise(512, 300, dtype=np.float16)),
        ("DequantizeLinear<axis=1>(stored, scale)", (noise(512, 300) * 20).astype(np.int8)),
    ],
    ids=["float16", "int8"],
)
def test_narrow_weights_outlast_their_scales(workshop, widening, weights):
    model = parse(
        f"""g (float[1, 512] x) => (float[1, 300] y) {{
            w = {widening}
            sums = MatMul(x, w)
            y = Mul(sums, scale)
        }}""",
        stored=weights,
        scale=noise(300) / 30,
    )
    feeds = {"x": noise(1, 512)}
    workshop.compile(model, "--standalone")
    assert plan_bytes(workshop) < 1.15 * weights.nbytes
    assert_close(workshop.run(feeds), expected(model, feeds))


def residual_block():
    return parse(
        """g (float[N, 32, 12, W] x) => (float[N, 32, 12, W] y) {
            a = Conv(x, w0)
            b = Conv(a, w1, bias)
            c = Clip(b, zero, six)
            d = Conv<group=96, pads=[1, 1, 1, 1]>(c, w2)
            e = Conv(d, w3)
            f = Add(e, a)
            y = Conv<pads=[0, 1, 0, 0], dilations=[1, 1]>(f, w4)
        }""",
        w0=noise(32, 32, 1, 1) / 6,
        w1=noise(96, 32, 1, 1) / 3,
        bias=noise(96),
        zero=np.float32(0),
        six=np.float32(6),
        w2=noise(96, 1, 3, 3) / 3,
        w3=noise(32, 96, 1, 1) / 10,
        w4=noise(32, 32, 1, 2) / 8,
    )


def test_a_quantized_network_keeps_bytes_between_its_layers(workshop):
    model, samples = residual_block(), noise(9, 32, 12, 16)
    np.save(workshop.path / "samples.npy", samples[:8])
    said = workshop.compile(model, CPU, *QUANTIZE)
    assert_says(said, "layers in int8: 5;", "(2 of 8 runs)", "the layers that lose most are '")
    assert types(workshop) == [
        "float32 -> uint8",
        *["uint8, int8 -> uint8"] * 2,
        "uint8, float32 -> uint8",
        "uint8, int8 -> uint8",
        "uint8 -> uint8",  # with its border
        "uint8, int8 -> float32",
        "float32 -> float32",
    ]
    feeds = {"x": samples[8:, :, :, :11]}
    error = error_of(*workshop.run(feeds), *expected(model, feeds))
    assert error < 0.04
    assert error == pytest.approx(float(re.search(r"float32 is (\S+)%", said)[1]) / 100, rel=0.3)


@pytest.mark.parametrize(
    "past, step, rows, flags",
    [("1", "Add(past, new)", 1, []), ("P", "Concat<axis=0>(past, new)", 3, ["--extent=P=0..8"])],
    ids=["replaced", "cache"],
)
def test_a_state_is_calibrated_as_an_input(workshop, past, step, rows, flags):
    model = parse(
        f"""g (float[1, 256] x, float[{past}, 256] past) => (float[1, 256] y, float[?, 256] now) {{
            new = MatMul(x, w)
            now = {step}
            y = ReduceMean<axes=[0]>(now)
        }}""",
        w=noise(256, 256) / 16,
    )
    samples = {"x": noise(32, 1, 256), "past": noise(32, rows, 256)}
    np.save(workshop.path / "samples.npy", samples["x"])
    np.save(workshop.path / "past.npy", samples["past"])
    flags = [*flags, "--state=past=now", "--calibrate=past=past.npy"]
    assert "layers in int8: 1;" in workshop.compile(model, CPU, *QUANTIZE, *flags)
    feeds = {name: array[0] for name, array in samples.items()}
    for found, wanted in zip(workshop.run(feeds), expected(model, feeds), strict=True):
        assert error_of(found, wanted) < 0.03


def save_perceptron(folder, first):
    graph = Graph()
    hidden = graph.op("FullyConnected", "first", "x", "w0", "b0", num_hidden=256)
    hidden = graph.op("Activation", "relu", hidden, act_type="relu")
    graph.op("FullyConnected", "second", hidden, "w1", num_hidden=64, no_bias=True)
    folder.save(graph, {"w0": first, "b0": noise(256), "w1": noise(64, 256)})


def test_batch_sizes_share_one_quantization(folder):
    save_perceptron(folder, noise(256, 128))
    samples = noise(64, 128)
    np.save(folder.path / "samples.npy", samples)
    flags = ["net-symbol.json", "--shape=x=1,128", "--batch=1,4", CPU, *QUANTIZE]
    assert "layers in int8: 2;" in folder.aotc(*flags, "-o", "net.plan").stderr
    results = []
    for batch in 1, 4:
        folder.aotc("run", "net.plan", *folder.feed({"x": samples[:batch]}))
        results += folder.results().values()
    np.testing.assert_array_equal(results[0], results[1][:1])
    np.save(folder.path / "one.npy", samples[:1])
    report = folder.aotc("verify", *flags, "--input=x=one.npy").stdout
    assert "25% is allowed" in report


def test_samples_may_be_sorted_by_class(workshop):
    model = parse(
        "g (float[1, 256] x) => (float[1, 256] y) { y = MatMul(x, w) }", w=noise(256, 256)
    )
    samples = noise(64, 256)
    samples[48:] *= 4
    np.save(workshop.path / "samples.npy", samples)
    assert "layers in int8: 1;" in workshop.compile(model, CPU, *QUANTIZE)
    feeds = {"x": samples[-1:]}
    assert error_of(*workshop.run(feeds), *expected(model, feeds)) < 0.1


def test_a_layer_that_would_be_harmed_stays_float32(folder):
    """Its result is the small difference of two large inputs."""
    first = noise(256, 128)
    first[:, 64:] = -first[:, :64]
    samples = noise(16, 128)
    samples += 300 * np.tile(noise(16, 64), 2)
    save_perceptron(folder, first)
    np.save(folder.path / "samples.npy", samples)
    said = folder.aotc(
        "net-symbol.json", "--shape=x=4,128", CPU, *QUANTIZE, "-o", "net.plan"
    ).stderr
    assert_says(said, "layers in int8: 1;", "1 that would lose too much", "most are 'second'")


@pytest.mark.parametrize(
    "samples, flags, status, words",
    [
        (noise(8, 128), ["--quantize=int8"], 2, "add --calibrate"),
        (noise(8, 128), ["--calibrate=x=samples.npy"], 2, "needs --quantize"),
        (noise(8, 128), ["--weights=int4"], 2, "float16, bfloat16 or int8"),
        (noise(8, 128), ["--quantize=int8", "--calibrate=z=samples.npy"], 1, "no input 'z'"),
        (noise(8, 100), QUANTIZE, 1, "has shape (8, 100)"),
        (noise(7, 128), QUANTIZE, 1, "fills one run"),
        (noise(8, 128) * np.nan, QUANTIZE, 1, "NaN"),
    ],
)
def test_wrong_requests_are_explained(folder, samples, flags, status, words):
    save_perceptron(folder, noise(256, 128))
    np.save(folder.path / "samples.npy", samples)
    done = folder.aotc(
        "net-symbol.json", "--shape=x=4,128", *flags, "-o", "net.plan", status=status
    )
    assert words in done.stderr
