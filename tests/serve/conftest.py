import functools

import pytest

from tests.serve import plans
from tests.serve.servers import Server


@pytest.fixture(scope="session")
def gate_plugin(program):
    return f"--plugin={program.parent / 'libtest_gate.so'}"


@pytest.fixture(scope="session")
def plan(program, gate_plugin, tmp_path_factory):
    """Compiles a function of plans.py, once."""
    folder = tmp_path_factory.mktemp("plans")

    @functools.cache
    def make(name):
        model = getattr(plans, name)()
        return plans.write_plan(program, model, folder / f"{name}.plan", gate_plugin)

    return make


@pytest.fixture
def serve(program, tmp_path):
    return functools.partial(Server, program, cwd=tmp_path)
