"""Fails one call from each place that makes any. every_call.py fails them all."""

import os
import signal
import subprocess

import pytest

from tests.faults.scenarios import NAMES, Scenarios
from tests.faults.trials import Trials, find_faults

SLOW = ["emit_again", "verify", "compile_tables_and_a_custom_operator"]
BY_ROUTE = ["compile_regions", "compile_for_cuda"]


@pytest.fixture(scope="module")
def scenarios(program, tmp_path_factory):
    return Scenarios(program, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def seen():
    return set()


@pytest.mark.parametrize("name", [name for name in NAMES if name not in SLOW + BY_ROUTE])
def test_a_fault_gives_its_cause_and_leaves_nothing(scenarios, seen, name, tmp_path):
    scenario = getattr(scenarios, name)()
    # A host mends a passing failure, so only a lasting one shows what that leaves.
    lasting = ["disk", "memory"] if scenario.retries else []
    count, faults = find_faults(scenario, tmp_path, 1, seen, lasting)
    assert count > 0 and not faults, "\n".join(faults)


@pytest.mark.parametrize("name", BY_ROUTE)
def test_a_fault_in_a_shared_helper_reaches_each_caller(scenarios, name, tmp_path):
    """A lost estimate or record can be harmless to one caller, and change another's plan."""
    count, faults = find_faults(getattr(scenarios, name)(), tmp_path, callers=4, lasting=[])
    assert count > 100 and not faults, "\n".join(faults)


def test_json_is_whole_whichever_allocation_fails(scenarios, tmp_path):
    count, faults = find_faults(scenarios.inspect_a_plan(), tmp_path, lasting=[])
    assert count > 100 and not faults, "\n".join(faults)


def test_a_kill_while_writing_leaves_no_file_at_all(scenarios, tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    with Trials(scenarios.compile(), tmp_path) as trials:
        writes = [n for n, call in enumerate(trials.survey(), 1) if call[1] == "wrapped_write"]
        assert trials.run("kill", writes[-1]) == (-signal.SIGKILL, trials.before)


def test_emitting_again_mends_an_interrupted_folder(scenarios, tmp_path):
    scenario = scenarios.emit_again()
    with Trials(scenario, tmp_path) as trials:
        renames = [n for n, call in enumerate(trials.survey(), 1) if call[1] == "wrapped_rename"]
        _, left = trials.run("kill", renames[3])
        scenario.files = {name: data for name, data in left.items() if data is not None}
        trials.restore()
        command = ["cc", "-E", trials.work / "out/m_runtime.c"]
        built = subprocess.run(command, capture_output=True, text=True)
        assert built.returncode != 0 and "aotc emit was interrupted" in built.stderr
        status, mended = trials.run("once", 0)
        assert status == 0 and trials.after.items() <= mended.items()
