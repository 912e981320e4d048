"""--pixels resizes and crops as Pillow does, and as OpenCV does, for which ONNX Runtime stands."""

import numpy as np
import pytest
from PIL import Image

from tests.mxnet_files import Graph
from tests.onnx_files import Workshop, expected, parse

SIZES = [(48, 64), (375, 500), (333, 100), (24, 24), (7, 13), (1, 1), (90, 1), (25, 24)]


def photo(height, width, batch=1):
    return np.random.default_rng(height).integers(0, 256, (batch, height, width, 3), np.uint8)


def by_pillow(kind):
    return lambda pixels, height, width: np.asarray(
        Image.fromarray(pixels).resize((width, height), kind)
    )


def by_onnx_runtime(mode):
    def resize(pixels, height, width):
        text = f"""g (float[1, 3, H, W] x) => (float[1, 3, A, B] y) {{
            y = Resize <mode = "{mode}"> (x, , , sizes) }}"""
        model = parse(text, sizes=np.array([1, 3, height, width]))
        [planes] = expected(model, {"x": pixels.transpose(2, 0, 1)[None].astype(np.float32)})
        return planes[0].transpose(1, 2, 0).clip(0, 255)

    return resize


def middle(pixels, height, width):
    top, left = (pixels.shape[0] - height) // 2, (pixels.shape[1] - width) // 2
    return pixels[top : top + height, left : left + width]


@pytest.fixture
def compiled(aotc, tmp_path):
    """Compiles a model that gives back what it gets, and returns a function that runs it."""

    def build(settings, *flags, status=0, **attrs):
        graph = Graph()
        graph.op("_copy", "same", graph.var("data", **attrs))
        (tmp_path / "same.json").write_text(graph.text())
        pixels = f"--pixels=data=rgb-to-rgb:nhwc:{settings}"
        done = aotc("same.json", pixels, *flags, "-o", "same.plan", status=status)
        return done.stderr if status else run

    def run(pixels, status=0):
        np.save(tmp_path / "in.npy", pixels)
        done = aotc("run", "same.plan", "--input=data=in.npy", "-o", "out.npy", status=status)
        return done.stderr if status else np.load(tmp_path / "out.npy")

    return build


# Pillow rounds to bytes after each of its two passes, and a cubic's second pass magnifies the
# first rounding by up to 1.25. ONNX Runtime's coordinates are float32.
@pytest.mark.parametrize(
    ("setting", "resize", "error"),
    [
        ("", by_pillow(Image.Resampling.BILINEAR), 1),
        (":filter=bicubic", by_pillow(Image.Resampling.BICUBIC), 1.2),
        (":filter=opencv-linear", by_onnx_runtime("linear"), 0.03),
        (":filter=opencv-cubic", by_onnx_runtime("cubic"), 0.03),
    ],
    ids=["bilinear", "bicubic", "opencv-linear", "opencv-cubic"],
)
def test_the_shorter_side_and_then_the_middle(compiled, setting, resize, error):
    run = compiled("resize=24:crop=21x20" + setting)
    for height, width in SIZES:
        pixels, shorter = photo(height, width), min(height, width)
        whole = resize(pixels[0], 24 * height // shorter, 24 * width // shorter)
        np.testing.assert_allclose(run(pixels)[0], middle(whole, 21, 20), rtol=0, atol=error)


def test_stretching_a_batch_and_then_normalising(compiled):
    run = compiled("resize=10x30:mean=1,2,3:scale=1/4", "--shape=data=N,A,B,3")
    pixels = photo(41, 17, batch=3)
    wanted = np.array([by_pillow(Image.Resampling.BILINEAR)(one, 10, 30) for one in pixels])
    np.testing.assert_allclose(run(pixels), (wanted - [1, 2, 3]) / 4, rtol=0, atol=1 / 4)


def test_a_picture_of_the_right_size_is_unchanged(compiled):
    run = compiled("resize=24x25:filter=bicubic", "--shape=data=1,24,25,3")
    np.testing.assert_array_equal(run(photo(24, 25)), photo(24, 25))


def test_a_model_of_bytes_gets_the_nearest(compiled):
    exact = compiled("resize=9x9")(photo(20, 31))
    rounded = compiled("resize=9x9", __dtype__=3)(photo(20, 31))
    assert rounded.dtype == np.uint8
    np.testing.assert_allclose(rounded, exact, rtol=0, atol=0.5001)


def test_a_crop_alone(compiled):
    run = compiled("crop=5x6", "--extent=H=..100")
    np.testing.assert_array_equal(run(photo(8, 11))[0], middle(photo(8, 11)[0], 5, 6))
    assert "at least 6 wide" in run(photo(8, 5), status=1)
    assert "at least 5" in compiled("crop=5", "--shape=data=1,4,9,3", status=1)


def test_the_batch_that_a_model_was_trained_with_is_no_obstacle(compiled):
    assert compiled("resize=4x4", __shape__=(32, 4, 4, 3))(photo(9, 7)).shape == (1, 4, 4, 3)
    assert compiled("resize=4x4", "--batch=1,2")(photo(9, 7, batch=2)).shape == (2, 4, 4, 3)


def test_an_empty_picture_is_refused(compiled):
    assert "at least 1 high" in compiled("resize=4x4")(photo(0, 3), status=1)


def test_an_onnx_model_keeps_its_batch_and_checks_the_crop(aotc, tmp_path):
    shop = Workshop(aotc, tmp_path)
    model = parse("g (float[N, 3, 6, 6] x) => (float[N, 3, 6, 6] y) { y = Neg (x) }")
    assert "uint8 (N, H, W, 3)" in shop.compile(model, "--pixels=x=bgr-to-rgb:resize=7:crop=6")
    pixels = photo(7, 9, batch=2)
    wanted = -pixels[:, :6, 1:7, ::-1].transpose(0, 3, 1, 2).astype(np.float32)
    np.testing.assert_array_equal(shop.run({"x": pixels})[0], wanted)
    assert "the model takes" in shop.refusal(model, "--pixels=x=rgb-to-rgb:resize=7:crop=5")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("resize=256", "add :crop"),
        ("resize=200:crop=224", "larger than"),
        ("resize=0x4", "from 1 to 65535"),
        ("crop=4,4", "HEIGHTxWIDTH"),
        ("crop=4:filter=bicubic", "needs :resize"),
        ("resize=4x4:filter=lanczos", "one of bilinear, bicubic"),
    ],
)
def test_misspellings(compiled, settings, complaint):
    assert complaint in compiled(settings, status=2)
