"""models/digits gives MXNet's results, by every route."""

import subprocess

import numpy as np
import pytest


def assert_like_mxnet(path, expected):
    with np.load(path) as stored:
        # Relative to each probability, so that the nine tiny ones of a row count too.
        np.testing.assert_allclose(stored["softmax_output"], expected, rtol=1e-4, strict=True)


def test_no_flag_but_the_output_is_needed(aotc, digits, tmp_path):
    aotc(digits / "model.json", "-o", "model.plan")
    aotc("run", "model.plan", "--input", f"data={digits / 'seven.npy'}", "-o", "out.npz")
    assert_like_mxnet(tmp_path / "out.npz", np.load(digits / "expected.npy")[7:8])


@pytest.mark.parametrize(
    "flags", ["", "-O0", "--vector-lanes 16", "--cpu x86-64-v2", "--streams 2"]
)
def test_compiled(aotc, digits, tmp_path, flags):
    aotc(digits, "--shape", "data=10,1,8,8", *flags.split(), "-o", "model.plan")
    aotc("run", "model.plan", "--input", f"data={digits / 'samples.npy'}", "-o", "out.npz")
    assert_like_mxnet(tmp_path / "out.npz", np.load(digits / "expected.npy"))


def test_interpreted(aotc, digits, tmp_path):
    aotc("interpret", digits, "--input", f"data={digits / 'samples.npy'}", "-o", "out.npz")
    assert_like_mxnet(tmp_path / "out.npz", np.load(digits / "expected.npy"))


def test_the_c_example(aotc, program, digits, tmp_path):
    aotc(digits / "model.json", "-o", "model.plan")
    example = [program.with_name("classify_digit"), tmp_path / "model.plan", digits / "seven.pgm"]
    probability = np.load(digits / "expected.npy")[7, 7]
    printed = subprocess.check_output(example, text=True)
    assert printed.endswith(f"The digit is 7, with probability {probability:.4f}.\n")


@pytest.mark.parametrize("name", ["classify_digit", "libaotc_runtime.so"])
def test_the_runtime_needs_only_libc(program, name):
    headers = subprocess.check_output(["objdump", "-p", program.with_name(name)], text=True)
    needed = {line.split()[1].split(".")[0] for line in headers.splitlines() if "NEEDED" in line}
    sanitizers = {"libasan", "libtsan", "libubsan"}
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libpthread", "libdl", "ld-linux-x86-64"} | sanitizers
