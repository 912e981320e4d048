"""--pixels in a CUDA plan, on the simulated GPU."""

import json

from simulation import simulated

FLAGS = "--target", "cuda", "--arch", "sm_90"


def test_pixels_are_right_and_add_no_step(aotc, program, digits):
    def step_count(*flags):
        aotc(digits, *FLAGS, *flags, "-o", "model.plan")
        return len(json.loads(aotc("inspect", "model.plan", "--json").stdout)["steps"])

    pixels = "--pixels", "data=gray:mean=100:scale=1/16"
    assert step_count(*pixels) == step_count()
    assert (
        "The plan agrees" in aotc("verify", digits, *FLAGS, *pixels, env=simulated(program)).stdout
    )


def test_pixels_are_resized(aotc, program, digits):
    pixels = "--pixels=data=gray:resize=9:crop=8:scale=1/255", "--shape=data=1,20,31,1"
    done = aotc("verify", digits, *FLAGS, *pixels, env=simulated(program))
    assert "The plan agrees" in done.stdout
