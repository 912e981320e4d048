"""Compiling for CUDA from the command line, which needs NVRTC and no GPU."""

import os
import subprocess

import pytest

CUDA = ["--shape", "data=1,1,8,8", "--target", "cuda"]


@pytest.fixture(scope="module")
def nvrtc(program, digits):
    command = [program, digits / "model.json", *CUDA, "--arch", "sm_1", "-o", os.devnull]
    if "cannot open NVRTC" in subprocess.run(command, capture_output=True, text=True).stderr:
        pytest.skip("NVRTC is not installed")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arch sm_80", "--arch needs --target cuda"),
        ("--tf32", "--tf32 needs --target cuda"),
        ("--precision float16", "--precision float16 needs --target cuda"),
        ("--target cuda --precision half", "expected float32, tf32, float16 or bfloat16"),
        ("--target cuda --cpu znver3", "--cpu needs --target cpu"),
        ("--target cuda --arch 80", "as in sm_80,sm_90"),
        ("--target cuda --arch sm_90a", "as in sm_80,sm_90"),
        ("--target cuda --arch sm_80,", "as in sm_80,sm_90"),
        ("--target cuda --arch sm_80,sm_80", "sm_80 is given twice"),
        ("--target cuda --arch " + ",".join(f"sm_{n}" for n in range(1, 18)), "at most 16"),
    ],
)
def test_wrong_usage(aotc, flags, message):
    assert message in aotc("model.json", "-o", "model.plan", *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    ("library", "message"), [("./absent.so", "cannot open NVRTC"), ("libm.so.6", "NVRTC lacks")]
)
def test_a_missing_nvrtc_is_explained(aotc, digits, tmp_path, library, message):
    env = os.environ | {"AOTC_NVRTC": library}
    done = aotc(digits / "model.json", *CUDA, "-o", "model.plan", status=1, env=env)
    assert message in done.stderr
    assert "AOTC_NVRTC" in done.stderr
    assert not (tmp_path / "model.plan").exists()


@pytest.mark.usefixtures("nvrtc")
def test_an_unknown_architecture_lists_the_others(aotc, digits):
    done = aotc(digits / "model.json", *CUDA, "--arch", "sm_70", "-o", "model.plan", status=1)
    assert "sm_70; choose from sm_75, sm_80" in done.stderr


@pytest.mark.usefixtures("nvrtc")
def test_plans_are_the_same_from_any_process(aotc, digits, tmp_path):
    aotc(digits / "model.json", *CUDA, "-o", "first.plan")
    (tmp_path / "elsewhere").mkdir()
    aotc(digits / "model.json", *CUDA, "-o", "../second.plan", cwd=tmp_path / "elsewhere")
    assert (tmp_path / "first.plan").read_bytes() == (tmp_path / "second.plan").read_bytes()
    report = aotc("inspect", "first.plan").stdout
    for words in ("sm_75,sm_80,sm_90,sm_100,sm_120", "conv 3x3 tiles", "matmul tiles"):
        assert words in report
