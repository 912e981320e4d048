"""--input reads JPEG and PNG files to the pixels that Pillow gives, or says why not."""

import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.mxnet_files import Graph

ORIENTATION = 0x0112
NOISE = np.random.default_rng(0).integers(0, 256, (21, 34, 4), np.uint8)
COLOURS = Image.fromarray(NOISE[..., :3])


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(width, height, rows, depth=8, colour=2, interlace=0, last=b""):
    head = chunk(b"IHDR", struct.pack(">2I5B", width, height, depth, colour, 0, 0, interlace))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + head + pixels + last + chunk(b"IEND", b"")


def interlaced(pixels):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels[y::dy, x::dx]]
    return png(pixels.shape[1], pixels.shape[0], rows, interlace=1)


def exif(orientation, order=">"):
    tags = Image.Exif()
    tags.endian = order
    tags[ORIENTATION] = orientation
    return tags.tobytes()


@pytest.fixture(scope="module")
def plans(program, tmp_path_factory):
    """Each gives back the pixels that it gets."""
    folder = tmp_path_factory.mktemp("plans")
    graph = Graph()
    graph.op("_copy", "same", "data")
    (folder / "same.json").write_text(graph.text())
    for name, flags in {
        "rgb": ["--pixels=data=rgb-to-rgb:nhwc", "--shape=data=1,H,W,3"],
        "bgra": ["--pixels=data=bgra-to-rgb:nhwc", "--shape=data=1,H,W,4"],
        "gray": ["--pixels=data=gray:nhwc", "--shape=data=1,H,W,1"],
        "fixed": ["--pixels=data=rgb-to-rgb:nhwc", "--shape=data=1,8,9,3"],
        "floats": ["--shape=data=1,21,34,3"],
        "bytes": ["--shape=data=1,21,34,3:uint8"],
    }.items():
        subprocess.run([program, "same.json", *flags, "-o", name], cwd=folder, check=True)
    return folder


@pytest.fixture
def read(aotc, plans, tmp_path):
    def run(content, plan="rgb", status=0):
        (tmp_path / "photo").write_bytes(content)
        done = aotc("run", plans / plan, "--input", "data=photo", "-o", "out.npy", status=status)
        return done.stderr if status else np.load(tmp_path / "out.npy")[0]

    return run


def pillow(content, mode="RGB"):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert(mode))


FILES = {
    "jpeg": encoded(COLOURS, "JPEG"),
    "progressive": encoded(COLOURS, "JPEG", progressive=True),
    "full chroma": encoded(COLOURS, "JPEG", subsampling=0),
    "grey jpeg": encoded(COLOURS.convert("L"), "JPEG"),
    "cmyk": encoded(Image.fromarray(NOISE).convert("RGB").convert("CMYK"), "JPEG"),
    "cmyk with black": encoded(Image.frombytes("CMYK", (34, 21), NOISE.tobytes()), "JPEG"),
    "a video after it": encoded(COLOURS, "JPEG") + b"\0\0\0\x18ftypmp42",
    "png": encoded(COLOURS, "PNG"),
    "alpha": encoded(Image.fromarray(NOISE), "PNG"),
    "grey png": encoded(COLOURS.convert("L"), "PNG"),
    "grey and alpha": encoded(Image.fromarray(NOISE).convert("LA"), "PNG"),
    "one bit": encoded(COLOURS.convert("1"), "PNG"),
    "palette": encoded(COLOURS.quantize(200), "PNG"),
    "small clear palette": encoded(COLOURS.quantize(4), "PNG", transparency=1),
    "sixteen bits": png(34, 21, (NOISE[..., :3].astype(int) * 256 + 200).astype(">u2"), depth=16),
    "interlaced": interlaced(NOISE[..., :3]),
}


@pytest.mark.parametrize("name", FILES)
def test_kinds_of_file(read, name):
    np.testing.assert_array_equal(read(FILES[name]), pillow(FILES[name]))


def test_sixteen_bits_of_grey_keep_their_high_byte(read):
    samples = (NOISE[..., 0].astype(int) * 256 + NOISE[..., 1]).astype(">u2")
    result = read(png(34, 21, samples, depth=16, colour=0), "gray")
    np.testing.assert_array_equal(result, NOISE[..., :1])


@pytest.mark.parametrize("orientation", range(10))
def test_a_picture_is_turned_upright(read, orientation):
    for kind, order in [("JPEG", ">"), ("JPEG", "<"), ("PNG", ">")]:
        content = encoded(COLOURS, kind, exif=exif(orientation, order))
        np.testing.assert_array_equal(read(content), pillow(content))


def test_exif_may_follow_a_png_s_pixels(read):
    content = png(34, 21, NOISE[..., :3], last=chunk(b"eXIf", exif(6)[6:]))
    np.testing.assert_array_equal(read(content), np.rot90(NOISE[..., :3], -1))


@pytest.mark.parametrize("name", [b"tEXt", b"zTXt"])
def test_exif_may_be_a_png_s_text(read, name):
    def with_text(text):
        body = b"\0" + zlib.compress(text) if name == b"zTXt" else text
        return png(34, 21, NOISE[..., :3], last=chunk(name, b"Raw profile type exif\0" + body))

    tags = exif(6)
    text = f"\nexif\n{len(tags):8}\n{tags.hex(chr(10), -9)}\n".encode()
    for whole in [text, text + b"00" * (1 << 20)]:
        np.testing.assert_array_equal(read(with_text(whole)), np.rot90(NOISE[..., :3], -1))
    for broken in [b"", text[:3], text[:20]]:
        np.testing.assert_array_equal(read(with_text(broken)), NOISE[..., :3])


def test_the_plan_s_order_of_colours_is_followed(read):
    np.testing.assert_array_equal(read(FILES["png"], "bgra"), NOISE[..., :3])
    np.testing.assert_array_equal(read(FILES["png"], "gray")[..., 0], pillow(FILES["png"], "L"))


@pytest.mark.parametrize("name", ["jpeg", "progressive", "png"])
def test_a_file_that_lacks_pixels_is_refused(read, name):
    whole = FILES[name]
    last_scan = whole.rfind(b"\xff\xda") if name != "png" else 40
    for size in [9, last_scan, len(whole) // 2 + 100, len(whole) - 8]:
        assert "truncated" in read(whole[:size], status=1)


def test_a_jpeg_that_lacks_only_its_end_mark_is_whole(read):
    np.testing.assert_array_equal(read(FILES["jpeg"][:-2]), pillow(FILES["jpeg"]))


def test_damage_is_refused(read):
    assert "cannot be read" in read(FILES["jpeg"][:-150] + b"\xff\xd9", status=1)
    assert "cannot be read" in read(FILES["png"][:99] + b"????" + FILES["png"][103:], status=1)


def test_limits_are_met_from_the_header(read):
    size = FILES["jpeg"].index(b"\xff\xc0") + 5
    vast = FILES["jpeg"][:size] + struct.pack(">2H", 60000, 60000) + FILES["jpeg"][size + 4 :]
    for content in [vast, png(2**31 - 1, 2**31 - 1, []), png(70000, 1, [])]:
        assert "the limit is 134217728 pixels" in read(content, status=1)


@pytest.mark.parametrize("kind", ["WebP", "GIF", "BMP", "TIFF", "HEIC", "AVIF"])
def test_other_formats_are_named(read, kind):
    starts = {"HEIC": b"\0\0\0\x18ftypheic\0\0\0\0", "AVIF": b"\0\0\0\x1cftypavif\0\0\0\0"}
    assert f"is {kind}, and only" in read(starts.get(kind) or encoded(COLOURS, kind), status=1)


@pytest.mark.parametrize("plan", ["floats", "bytes"])
def test_no_preprocessing_is_guessed(read, plan):
    assert "--pixels data=" in read(FILES["png"], plan, status=1)


def test_a_plan_of_one_size_says_how_to_take_others(read):
    message = read(FILES["png"], "fixed", status=1)
    assert "34 wide and 21 high, but the plan takes 9 wide and 8 high" in message
    assert ":resize=" in message


def test_the_interpreter_and_verify_take_pictures(aotc, plans, tmp_path):
    (tmp_path / "photo.png").write_bytes(FILES["png"])
    words = [plans / "same.json", "--input=data=photo.png"]
    aotc("interpret", *words, "--pixels=data=bgr-to-rgb:nhwc", "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy")[0], NOISE[..., :3])
    aotc("verify", *words, "--pixels=data=rgb-to-rgb:resize=12:crop=8:filter=bicubic")
    assert "--pixels data=" in aotc("interpret", *words, status=1).stderr
