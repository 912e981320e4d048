"""--precision bfloat16 on a CPU. Where the processor has no such arithmetic, it is imitated."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.mxnet_files import assert_says
from tests.onnx_files import Workshop, noise, parse

BFLOAT16 = "--precision=bfloat16"
IMITATED = [BFLOAT16, "--cpu=x86-64-v2", "--vector-lanes=16"]
IS_HERE = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
DEPTH = 255


@pytest.fixture
def workshop(aotc, tmp_path):
    return Workshop(aotc, tmp_path)


def dense(weights=None, rows="64"):
    return parse(
        f"g (float[{rows}, {DEPTH}] x) => (float[{rows}, 192] y) {{ y = MatMul(x, w) }}",
        w=noise(DEPTH, 192) if weights is None else weights,
    )


def rounded(x):
    """To eight significant bits, with ties to even."""
    fraction, exponent = np.frexp(np.float64(x))
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)


def labels(workshop):
    return [step["label"] for step in workshop.describe("model.plan")["steps"]]


@pytest.mark.parametrize("flags", [IMITATED, *[[BFLOAT16, "--cpu=znver4"]] * IS_HERE])
def test_only_the_factors_are_rounded(workshop, flags):
    workshop.compile(dense(rows="N"), "--extent=N=1..300:64", *flags)
    assert labels(workshop) == ["matmul bfloat16 pairs"]
    for rows in (1, 131):
        x = noise(rows, DEPTH)
        x[0, :4] = [1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8, 2 - 2**-9]
        x[5:6, -1] = np.uint32(0x7F800001).view(np.float32)
        x[7:8, 0] = np.inf
        with np.errstate(invalid="ignore"):
            wanted = rounded(x) @ rounded(noise(DEPTH, 192))
        np.testing.assert_allclose(*workshop.run({"x": x}), wanted, rtol=0, atol=1e-4)


def test_verify_and_inspect_know_the_precision(workshop):
    assert_says(workshop.compile(dense(), *IMITATED), "only imitated")
    facts = workshop.describe("model.plan")
    assert facts["precision"] == "bfloat16"
    assert facts["steps"][0]["types"] == "float32, bfloat16 -> float32"
    assert "cpu-precisions" in facts["runtime_features"]
    assert_says(workshop.aotc("verify", "model.onnx", *IMITATED).stdout, "agrees")


@pytest.mark.parametrize(
    "weights",
    [np.float32(noise(DEPTH, 192) > 2), np.where(noise(DEPTH, 192) > 3, np.float32(3.4e38), 0.5)],
    ids=["selecting", "overflowing"],
)
def test_some_weights_are_left_alone(workshop, weights):
    workshop.compile(dense(np.float32(weights)), *IMITATED)
    assert "bfloat16" not in labels(workshop)[0]


def test_a_processor_with_slow_pairs_only_stores_the_weights_narrow(workshop):
    workshop.compile(dense(), BFLOAT16, "--cpu=sapphirerapids")
    assert labels(workshop) == ["matmul bfloat16 direct"]


def test_other_processors_get_float32_and_a_warning(workshop):
    workshop.compile(dense(), "--cpu=x86-64-v2")
    plain = (workshop.path / "model.plan").read_bytes()
    said = workshop.compile(dense(), BFLOAT16, "--cpu=x86-64-v2")
    assert_says(said, "x86-64-v2 has no bfloat16 arithmetic")
    assert (workshop.path / "model.plan").read_bytes() == plain


def test_the_variant_with_bfloat16_comes_first(workshop):
    workshop.compile(dense(), BFLOAT16, "--cpu=x86-64-v2,cascadelake,x86-64-v4,znver4")
    facts = workshop.describe("model.plan")
    assert [p["cpu"] for p in facts["programs"]] == ["znver4", "x86-64-v4", "x86-64-v2"]
    x, w = noise(64, DEPTH), noise(DEPTH, 192)
    wanted = rounded(x) @ rounded(w) if IS_HERE else x @ w
    np.testing.assert_allclose(*workshop.run({"x": x}), wanted, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    "flags, feature, objdump, instructions",
    [
        ("--cpu=znver4", "avx512bf16", "objdump", ["vcvtneps2bf16", "vdpbf16ps"]),
        (
            "--triple=aarch64-linux-gnu --cpu=neoverse-v1",
            "bf16",
            "aarch64-linux-gnu-objdump",
            ["bfcvtn", "bfdot"],
        ),
    ],
)
def test_the_instructions_are_used_and_named(workshop, flags, feature, objdump, instructions):
    workshop.compile(dense(), BFLOAT16, "--standalone", *flags.split())
    assert feature in workshop.describe("model.plan")["features"]
    if not shutil.which(objdump):
        pytest.skip(f"this needs {objdump}")
    workshop.aotc("emit", "model.plan", "-o", "emitted")
    objects = (workshop.path / "emitted").glob("*.o")
    code = subprocess.check_output([objdump, "-D", "-j", ".text", *objects], text=True)
    assert all(instruction in code for instruction in instructions)


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--precision=tf32", "a CPU takes float32 or bfloat16"),
        (f"{BFLOAT16} --prefer-library", "oneDNN works in float32"),
    ],
)
def test_wrong_usage(workshop, flags, message):
    assert_says(workshop.compile(dense(), *flags.split(), status=2), message)
