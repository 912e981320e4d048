import functools
import subprocess

import networks
import pytest
from simulation import libraries, simulated


@pytest.fixture(scope="session", autouse=True)
def simulation(program):
    if not (libraries(program) / "CTestTestfile.cmake").exists():
        pytest.skip("the simulated GPU needs the CUDA toolkit, cuDNN and g++")


@pytest.fixture(scope="session")
def trial(program, tmp_path_factory):
    """Compiles a function of networks.py, once. The interpreter gives the expected results."""

    @functools.cache
    def make(name, streams=4, flags="--arch sm_90 --prefer-library"):
        folder = tmp_path_factory.mktemp(name)
        case = networks.solve(program, getattr(networks, name)(), folder)
        return networks.write_trial(
            program, [case], folder, "--streams", str(streams), *flags.split()
        )

    return make


@pytest.fixture
def simulate(program, tmp_path):
    """Runs a program of host/ and checks its status. The result also has the device's `trace`."""

    def run(name, *words, status=0, **settings):
        trace = tmp_path / "trace"
        environment = simulated(program, trace=trace, **settings)
        command = [libraries(program) / name, *map(str, words)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode in (status if isinstance(status, tuple) else [status]), done.stderr
        done.trace = trace.read_text().splitlines()
        return done

    return run
