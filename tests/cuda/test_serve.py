"""`aotc serve` with a CUDA plan, on the simulated GPU."""

import pytest
from simulation import simulated

from tests.serve import plans
from tests.serve.servers import Server

DENSE = "/predictions/dense"


@pytest.fixture(scope="module")
def plan(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "dense.plan"
    return plans.write_plan(program, plans.dense(), path, "--target=cuda", "--arch=sm_90")


def test_many_workers_share_the_gpu(program, plan):
    with Server(program, plan, "--workers=4", env=simulated(program)) as server:
        with server.paused():
            calls = [server.call().post(DENSE, f"{i},1,2") for i in range(12)]
        for i, call in enumerate(calls):
            assert call.answer().json() == plans.dense_result([[i, 1, 2]]).tolist()


def test_a_failed_gpu_fails_the_health_checks(program, plan):
    environment = simulated(program, fail="cuGraphLaunch")
    with Server(program, plan, "--max-batch=4", env=environment) as server:
        assert server.get("/v2/health/live").status == 200
        assert server.post(DENSE, "1,2,3").refuses(500, "cuGraphLaunch")
        for path in ["/v2/health/live", "/v2/models/dense/ready", "/ping"]:
            assert server.get(path).refuses(503, "the GPU failed")
