"""models/gan gives MXNet's results, and its example draws digits that another model can read."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image

PARTS = "generator", "discriminator"
ROWS, TILE, GAP, CELL_HEIGHT = 5, 60, 12, 96


@pytest.fixture(scope="module")
def plans(program, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    for part in PARTS:
        subprocess.run([program, root / "models/gan" / part, "-o", folder / part], check=True)
    return [folder / part for part in PARTS]


@pytest.fixture
def generate_digits(program, tmp_path):
    example = program.with_name("generate_digits")
    if not example.exists():
        pytest.skip("the example needs stb")

    def run(*words, status=0):
        done = subprocess.run([example, *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def result(aotc, tmp_path):
    def run(data, *command):
        np.save(tmp_path / "in.npy", data)
        aotc(*command, "--input", "data=in.npy", "-o", "out.npz")
        with np.load(tmp_path / "out.npz") as outputs:
            return outputs[outputs.files[0]]

    return run


def codes(seed):
    """The generator's inputs, as the example draws them."""
    uniforms = []
    for _ in range(ROWS * 10 * 16 * 2):
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        uniforms.append(((seed >> 32) + 0.5) / 2**32)
    radii, turns = np.reshape(uniforms, (-1, 16, 2)).transpose(2, 0, 1)
    noise = 0.7 * np.sqrt(-2 * np.log(radii)) * np.cos(2 * np.pi * turns)
    return np.hstack([np.tile(np.eye(10), (ROWS, 1)), noise]).astype(np.float32)


def tiles(path):
    """Back at 8 by 8, without their frames, and with ink from 0 to 16."""
    grid = Image.open(path).convert("L")
    corners = [(GAP + x * (TILE + GAP), GAP + y * CELL_HEIGHT) for y, x in np.ndindex(ROWS, 10)]
    shades = [np.array(grid.reduce(TILE // 10, (x, y, x + TILE, y + TILE))) for x, y in corners]
    return 16 * (1 - np.array(shades, np.float32)[:, np.newaxis, 1:-1, 1:-1] / 255)


@pytest.mark.parametrize("part", PARTS)
def test_like_mxnet(aotc, result, root, part):
    folder = root / "models/gan" / part
    samples, expected = np.load(folder / "samples.npy"), np.load(folder / "expected.npy")
    aotc(folder, "--batch", len(samples), "-o", "model.plan")
    for command in ("run", "model.plan"), ("interpret", folder):
        np.testing.assert_allclose(result(samples, *command), expected, rtol=1e-4, strict=True)


@pytest.mark.parametrize("seed", [[], ["7"]])
def test_the_example(generate_digits, result, plans, root, digits, tmp_path, seed):
    printed = generate_digits(*plans, "grid.png", *seed).stdout
    images = result(codes(int(*seed)), "interpret", root / "models/gan/generator")
    scores = result(images, "interpret", root / "models/gan/discriminator")
    seen, beliefs = np.array(re.findall(r"(\d):(\d\.\d\d)", printed), float).T
    np.testing.assert_array_equal(seen, scores[:, :10].argmax(axis=1))
    np.testing.assert_allclose(beliefs, scores[:, 10], atol=0.0051)

    drawn = tiles(tmp_path / "grid.png")
    # Scaling blurs them, so each tile is only nearer to its own image than to any other.
    distances = np.square(drawn[:, np.newaxis] - images).sum(axis=(2, 3, 4))
    np.testing.assert_array_equal(distances.argmin(axis=1), range(len(images)))
    read = result(drawn, "interpret", digits).argmax(axis=1).reshape(ROWS, 10)
    assert np.mean(read == np.arange(10)) >= 0.9


def test_the_example_explains_mistakes(generate_digits, plans, tmp_path):
    assert "usage:" in generate_digits(*plans, "grid.png", "seven", status=2).stderr
    assert "models/gan/generator" in generate_digits(*plans[::-1], "grid.png", status=1).stderr
    assert not (tmp_path / "grid.png").exists()
