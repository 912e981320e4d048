"""Whole networks in each precision, and what cuDNN's real planner makes of them."""

import re

import networks
import pytest
from simulation import simulated

NARROW = ["float16", "bfloat16"]
ERRORS = {"float32": (0, 1e-5), "float16": (1e-4, 2e-3), "bfloat16": (1e-3, 2e-2)}
FOR_HOPPER = ["--target=cuda", "--arch=sm_90"]


def command_for(program, case, folder):
    """The words that name the case's model and shapes."""
    words = networks.Runner(program).lay_out([case], folder)[0][1:]
    return words[: words.index("-o")]


@pytest.mark.parametrize(
    ("name", "precision"),
    [("linear", "float32"), ("linear", "float16"), ("inception", "bfloat16")]
    + [("attention", precision) for precision in NARROW],
)
def test_the_libraries_agree_with_the_interpreter(aotc, program, tmp_path, name, precision):
    model = command_for(program, getattr(networks, name)(), tmp_path)
    flags = [*FOR_HOPPER, "--prefer-library", f"--precision={precision}"]
    report = aotc("verify", *model, *flags, env=simulated(program)).stdout
    error = float(re.search(r"End to end it is (\S+);", report)[1])
    least, most = ERRORS[precision]
    assert least <= error <= most
