"""A plan of several shape sets, on the simulated GPU."""

import numpy as np
import pytest
from simulation import simulated


@pytest.mark.parametrize("flags", [[], ["--no-graph"]])
def test_batches_are_split_over_sets_that_share_memory_and_handles(
    aotc, program, digits, tmp_path, flags
):
    target = ["--target", "cuda", "--arch", "sm_90", "--prefer-library"]
    aotc(digits / "model.json", *target, "--batch", "4,3", "-o", "digits.plan")
    trace = tmp_path / "trace"
    samples = f"data={digits / 'samples.npy'}"
    environment = simulated(program, trace=trace)
    # Ten rows run as four, four, and two in the set of three.
    aotc("run", "digits.plan", "--input", samples, *flags, "-o", "out.npz", env=environment)
    (scores,) = np.load(tmp_path / "out.npz").values()
    np.testing.assert_allclose(scores, np.load(digits / "expected.npy"), atol=1e-5)
    calls = trace.read_text().splitlines()
    assert calls.count("cuGraphLaunch") == (0 if flags else 3)

    aotc(digits / "model.json", *target, "--batch", "4", "-o", "digits.plan")
    trace.unlink()
    aotc("run", "digits.plan", "--input", samples, *flags, "-o", "out.npz", env=environment)
    alone = trace.read_text().splitlines()
    for call in ("cuMemAlloc_v2", "cuMemAllocHost_v2", "cuStreamCreate", "cudnnCreate"):
        assert calls.count(call) == alone.count(call) > 0
