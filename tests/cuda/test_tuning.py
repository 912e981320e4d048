"""--tune on the simulated GPU, where every launch takes equally long."""

import json

import numpy as np
import pytest
from simulation import simulated

from tests.mxnet_files import Graph

CUDA = ("--target", "cuda", "--arch", "sm_90")


@pytest.mark.parametrize("flags", [(), ("--prefer-library",)], ids=["generated", "library"])
def test_records_decide_the_plan(aotc, program, tmp_path, flags):
    graph = Graph()
    conv = graph.op(
        "Convolution",
        "conv",
        graph.var("x"),
        graph.var("w"),
        kernel=(3, 3),
        num_filter=8,
        no_bias=True,
    )
    (tmp_path / "model.json").write_text(graph.text(conv))
    np.savez(tmp_path / "weights.npz", w=np.random.default_rng(0).random((8, 64, 3, 3), np.float32))
    build = ("model.json", "--params", "weights.npz", "--shape", "x=1,64,5,5", *CUDA, *flags)
    aotc(*build, "--tune", "-o", "tuned.plan", env=simulated(program))
    path = tmp_path / "tuned.plan.tuning.json"
    records = json.loads(path.read_text())
    products = records["nanoseconds"]["sm_90"]
    assert [name.split()[0] for name in products] == ["conv"]
    assert all(len(times) > 1 and min(times.values()) > 0 for times in products.values())

    aotc(*build, "--tuning", path, "-o", "again.plan")
    assert (tmp_path / "again.plan").read_bytes() == (tmp_path / "tuned.plan").read_bytes()

    for times in products.values():
        times[max(times)] = 1
    path.write_text(json.dumps(records))
    aotc(*build, "--tuning", path, "-o", "other.plan")
    assert (tmp_path / "other.plan").read_bytes() != (tmp_path / "tuned.plan").read_bytes()
    aotc("verify", *build, "--tuning", path, env=simulated(program))
