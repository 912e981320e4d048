"""Whole networks in each precision, and what cuDNN's real planner makes of them."""

import re

import networks
import pytest
from simulation import simulated
from traces import stream_lanes

from bench import architectures
from bench.network import Network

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


@pytest.fixture(scope="module")
def resnet50(tmp_path_factory):
    folder, net = tmp_path_factory.mktemp("resnet50"), Network()
    net.save_checkpoint(architectures.resnet(net, 50), folder)
    return folder


@pytest.mark.parametrize("precision", ["float32", "tf32", *NARROW])
def test_resnet50_needs_little_workspace(aotc, simulate, resnet50, tmp_path, precision):
    plan = tmp_path / "model.plan"
    flags = [*FOR_HOPPER, "--prefer-library", f"--precision={precision}"]
    aotc(resnet50, "--shape=data=32,3,224,224", *flags, "-o", plan)
    lines = simulate("plan_convolutions", plan).stdout.splitlines()
    plan.unlink()
    assert len(lines) == 53
    assert sum(int(line.split()[0]) for line in lines) < 64e6


def test_a_refusal_says_what_became_of_the_engines(trial, simulate):
    made = trial("linear", 1, "--arch sm_90 --prefer-library --precision bfloat16")
    message = simulate("check_plan", made.plan, made.data, status=1, cudnn_sm=75).stderr
    assert "cuDNN has no engine for this bfloat16 convolution on this GPU" in message
    assert "try --precision float32" in message


def test_a_profile_names_the_engines_and_a_refused_fusion(trial, simulate, tmp_path):
    made, path = trial("linear", 1, "--arch sm_90 --prefer-library"), tmp_path / "trace.json"

    def profile(**settings):
        done = simulate("profile_plan", made.plan, made.data, path, **settings)
        (spans,) = stream_lanes(path).values()
        works = {span.arguments["step"]: span.arguments["work"] for span in spans}
        return done.trace, [
            re.sub(r" \d+\b", " N", work) for work in works.values() if " cu" in work
        ]

    trace, works = profile()
    fused = "conv 3x3 cuDNN engine N"
    assert works == [fused, fused, "matmul cuBLASLt algorithm N"]
    calls = [line for line in trace if line[0] != "-"]
    _, works = profile(fail=calls.index("cudnnBackendCreateDescriptor") + 1)
    assert works[:2] == [f"{fused} + kernel (fusion refused)", fused]
