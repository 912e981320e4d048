"""--pixels gives what the model gives for a tensor that NumPy prepared, at no cost in steps."""

import json

import numpy as np
import pytest

from bench.scaling import Symbol

MEAN, DEVIATION = np.array([123.68, 116.28, 103.53]), np.array([58.4, 57.1, 40.0])
BY_COLOUR = ":mean=123.68,116.28,103.53:scale=1/58.4,1/57.1,0.025"
WEIGHTS = "model.json", "--params", "weights.npz"


def first_layer(folder, shape=(2, 3, 21, 19), size=3, stride=1, before=None):
    """A padded convolution. The input is n0."""
    s = Symbol()
    x = s.data(*shape)
    x = before(s, x) if before else x
    window = {"kernel": (size, size), "pad": (size // 2,) * 2, "stride": (stride, stride)}
    s.add("Convolution", x, s.weight(8, shape[1], size, size), no_bias=True, num_filter=8, **window)
    s.save(folder)


def identity(folder, **attrs):
    s = Symbol()
    s.add("_copy", s.add("null", **attrs))
    s.save(folder)


def random_pixels(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.fixture
def result(aotc, tmp_path):
    def run(data, *command, name="n0"):
        np.save(tmp_path / "input.npy", data)
        aotc(*command, "--input", f"{name}=input.npy", "-o", "out.npz")
        with np.load(tmp_path / "out.npz") as outputs:
            return outputs[outputs.files[0]]

    return run


@pytest.mark.parametrize(
    "spelling, size, prepare",
    [
        ("rgb-to-rgb", 3, lambda p: p),
        ("bgr-to-bgr:scale=1/255", 3, lambda p: p / 255),
        ("rgb-to-bgr:mean=-1.5", 3, lambda p: p[..., ::-1] + 1.5),
        ("rgb-to-rgb" + BY_COLOUR, 3, lambda p: (p - MEAN) / DEVIATION),
        ("bgr-to-rgb" + BY_COLOUR, 3, lambda p: (p[..., ::-1] - MEAN) / DEVIATION),
        ("rgba-to-rgb:scale=2:mean=0,0,7", 4, lambda p: (p[..., :3] - [0, 0, 7]) * 2),
        ("bgra-to-rgb" + BY_COLOUR, 4, lambda p: (p[..., 2::-1] - MEAN) / DEVIATION),
        ("gray:mean=128:scale=1/64", 1, lambda p: (p - 128) / 64),
    ],
)
@pytest.mark.parametrize("layout", ["", ":nhwc"])
def test_what_the_model_gets(aotc, result, tmp_path, spelling, size, prepare, layout):
    identity(tmp_path)
    pixels = random_pixels(2, 5, 11, size)
    expected = prepare(pixels.astype(float)).astype(np.float32)
    expected = expected if layout else expected.transpose(0, 3, 1, 2)
    flags = "model.json", "--pixels", f"n0={spelling}{layout}"
    aotc(*flags, "--shape", f"n0=2,5,11,{size}", "-o", "model.plan")
    for command in ("run", "model.plan"), ("interpret", *flags):
        np.testing.assert_allclose(result(pixels, *command), expected, atol=1e-6, strict=True)


@pytest.mark.parametrize("flags", ["", "-O0", "--prefer-library", "--vector-lanes 16"])
def test_padding_is_zero_after_the_mean_is_taken_off(aotc, result, tmp_path, flags):
    first_layer(tmp_path, size=7, stride=2)
    pixels = random_pixels(2, 21, 19, 3)
    tensor = ((pixels[..., ::-1] - MEAN) / DEVIATION).transpose(0, 3, 1, 2).astype(np.float32)
    expected = result(tensor, "interpret", *WEIGHTS)
    aotc(*WEIGHTS, "--pixels", "n0=bgr-to-rgb" + BY_COLOUR, *flags.split(), "-o", "model.plan")
    np.testing.assert_allclose(
        result(pixels, "run", "model.plan"), expected, atol=1e-5 * np.abs(expected).max()
    )


def halved(s, x):
    return s.add("_mul_scalar", x, scalar=0.5)


def normalised(s, x):
    return s.add("BatchNorm", x, *(s.weight(3) for _ in range(4)))


@pytest.mark.parametrize(
    "spelling, layer",
    [
        ("bgr-to-rgb" + BY_COLOUR, {}),
        ("rgba-to-rgb" + BY_COLOUR, {"size": 7, "stride": 2}),
        ("rgb-to-rgb:mean=128", {"size": 1}),
        ("bgr-to-rgb:mean=128", {"before": halved}),
        ("bgr-to-rgb", {"before": normalised}),
        ("gray:mean=128", {"shape": (1, 1, 8, 8), "size": 5}),
    ],
)
def test_the_first_layers_copy_does_it_all(aotc, tmp_path, spelling, layer):
    def steps(*flags):
        aotc(*WEIGHTS, *flags, "-o", "model.plan")
        return json.loads(aotc("inspect", "model.plan", "--json").stdout)["steps"]

    first_layer(tmp_path, **layer)
    with_pixels = steps("--pixels", f"n0={spelling}")
    # The copy, the convolution, and the result's way back to channels first.
    assert len(with_pixels) == len(steps()) == 3
    assert with_pixels[1]["label"].startswith("conv")
    aotc("verify", *WEIGHTS, "--pixels", f"n0={spelling}")


def test_the_plan_takes_uint8_in_the_models_own_size(aotc, tmp_path):
    first_layer(tmp_path)
    aotc(*WEIGHTS, "--pixels", "n0=bgra-to-rgb", "-o", "model.plan")
    (port,) = json.loads(aotc("inspect", "model.plan", "--json").stdout)["inputs"]
    assert (port["name"], port["dtype"], port["shape"]) == ("n0", "uint8", [2, 21, 19, 4])


def test_each_input_has_its_own_format(aotc, tmp_path):
    s = Symbol()
    s.add("Concat", s.data(1, 3, 4, 4), s.data(1, 2, 4, 4), s.data(1, 1, 4, 4), num_args=3)
    s.save(tmp_path)
    arrays = random_pixels(1, 4, 4, 3), np.ones((1, 2, 4, 4)), random_pixels(1, 4, 4, 1)
    for i, array in enumerate(arrays):
        np.save(tmp_path / f"{i}.npy", array)
    aotc("model.json", "--pixels", "n2=gray:mean=1", "--pixels", "n0=rgb-to-bgr", "-o", "m.plan")
    aotc("run", "m.plan", *(f"--input=n{i}={i}.npy" for i in range(3)), "-o", "out.npz")
    parts = arrays[0][..., ::-1], arrays[1].transpose(0, 2, 3, 1), arrays[2] - 1.0
    with np.load(tmp_path / "out.npz") as outputs:
        np.testing.assert_array_equal(
            outputs["n3_output"].transpose(0, 2, 3, 1), np.block([*parts])
        )


@pytest.mark.parametrize(
    "code, dtype", [(1, "float64"), (2, "float16"), (3, "uint8"), (4, "int32")]
)
def test_the_model_keeps_its_type(aotc, result, tmp_path, code, dtype):
    identity(tmp_path, __shape__=(1, 3, 4, 5), __dtype__=code)
    pixels = random_pixels(1, 4, 5, 3)
    aotc("model.json", "--pixels", "n0=bgr-to-rgb", "-o", "model.plan")
    expected = pixels[..., ::-1].transpose(0, 3, 1, 2).astype(dtype)
    np.testing.assert_array_equal(result(pixels, "run", "model.plan"), expected, strict=True)


@pytest.mark.parametrize(
    "text, message",
    [
        ("rgb-to-rgb", "expected a name and a format"),
        ("=gray", "expected a name and a format"),
        ("n0=bgr", "as in bgr-to-rgb or rgb-to-rgb"),
        ("n0=rgb-to-rgba", "as in bgr-to-rgb or rgb-to-rgb"),
        ("n0=gray-to-rgb", "as in bgr-to-rgb or rgb-to-rgb"),
        ("n0=gray:mean=1,2,3", "the mean has 3 numbers; give one"),
        ("n0=rgb-to-rgb:scale=1,2", "the scale has 2 numbers; give one, or one for each"),
        ("n0=rgb-to-rgb:mean=1,2,3,4", "the mean has 4 numbers"),
        ("n0=gray:mean=", "finite numbers"),
        ("n0=gray:mean=nan", "finite numbers"),
        ("n0=gray:mean=1e39", "finite numbers"),
        ("n0=gray:scale=1/0", "finite numbers"),
        ("n0=gray:scale=1x", "finite numbers"),
        ("n0=gray:mean=1:mean=2", "each at most once, at ':mean=2'"),
        ("n0=gray:std=2", ":mean=M, :scale=S or :nhwc"),
    ],
)
def test_misspellings(aotc, text, message):
    assert message in aotc("model.json", "--pixels", text, "-o", "model.plan", status=2).stderr


@pytest.mark.parametrize(
    "attrs, flags, message",
    [
        ({}, "--pixels n1=gray", "there is no input 'n1'"),
        ({}, "--pixels n0=gray", "add --shape. Pixels have the shape (N, H, W, 1)"),
        ({}, "--pixels n0=bgra-to-rgb --shape n0=1,3,8,9", "as in --shape n0=1,8,9,4"),
        ({}, "--pixels n0=rgb-to-rgb --shape n0=8,9,3", "Pixels have the shape (N, H, W, 3)"),
        ({}, "--pixels n0=gray --shape n0=1,8,9,1:float32", "pixels are uint8, not float32"),
        ({"__shape__": (1, 1, 8, 9)}, "--pixels n0=gray --pixels n0=gray", "already has a format"),
        ({"__shape__": (1, 3, 8, 9)}, "--pixels n0=gray", "which is not (N, 1, H, W)"),
        ({"__shape__": (1, 8, 9, 3)}, "--pixels n0=rgb-to-rgb", "Add :nhwc"),
        ({"__dtype__": 3}, "--pixels n0=gray:mean=1 --shape n0=1,8,9,1", "as uint8, which cannot"),
        ({"__dtype__": 5}, "--pixels n0=gray --shape n0=1,8,9,1", "cannot hold 0 to 255"),
    ],
)
def test_formats_that_do_not_fit(aotc, tmp_path, attrs, flags, message):
    identity(tmp_path, **attrs)
    assert message in aotc("model.json", *flags.split(), "-o", "model.plan", status=1).stderr


def test_a_layer_that_does_not_fit_is_not_blamed_on_the_pixels_shape(aotc, tmp_path):
    first_layer(tmp_path)
    flags = "--pixels", "n0=rgb-to-rgb:nhwc", "--shape", "n0=1,8,9,3"
    message = aotc(*WEIGHTS, *flags, "-o", "model.plan", status=1).stderr
    assert "gives the model 'n0' as (1, 8, 9, 3); leave :nhwc out" in message
    assert "Transpose" not in message


def test_a_prepared_tensor_is_refused(aotc, tmp_path):
    identity(tmp_path)
    np.save(tmp_path / "input.npy", np.full((1, 2, 2, 1), 0.5, np.float32))
    flags = "--pixels", "n0=gray", "--input", "n0=input.npy", "-o", "out.npz"
    assert "uint8" in aotc("interpret", "model.json", *flags, status=1).stderr


@pytest.mark.parametrize(
    "flags, shape",
    [
        ("--batch 1,4", (7, 21, 19, 3)),
        ("--batch 1,4 --shape n0=1,9,8,3", (5, 9, 8, 3)),
        ("--shape n0=1,9,8,3 --shape n0=2,12,16,3", (2, 12, 16, 3)),
    ],
)
def test_shape_sets(aotc, result, tmp_path, flags, shape):
    first_layer(tmp_path)
    pixels = random_pixels(*shape)
    tensor = pixels[..., ::-1].transpose(0, 3, 1, 2) - np.float32(100)
    expected = result(tensor, "interpret", *WEIGHTS)
    aotc(*WEIGHTS, "--pixels", "n0=bgr-to-rgb:mean=100", *flags.split(), "-o", "model.plan")
    np.testing.assert_allclose(result(pixels, "run", "model.plan"), expected, atol=0.01)
