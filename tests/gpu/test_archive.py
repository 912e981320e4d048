"""The command for a real GPU, tried on the simulated one. bare_root.py repeats these tests."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import sanitizers
from tests.cuda.simulation import libraries, simulated

ONE_NETWORK = "--small --networks ssd-512 --batches 3 --precisions float32"
NETWORK_AND_OPERATOR = f"{ONE_NETWORK} --stages recorded networks --only exp-*"


class Machine:
    """Has the archive unpacked in `home`."""

    def __init__(self, program, home):
        self.program, self.home = program, home
        pack = [sys.executable, Path(__file__).with_name("archive.py"), program.parent, "a.tar.gz"]
        subprocess.run([*pack, "--conformance", "none"], cwd=home.parent, check=True)
        subprocess.run(["tar", "xf", "a.tar.gz"], cwd=home.parent, check=True)

    def start(self, words, settings):
        environment = simulated(self.program, **settings) | {"PYTHON": sys.executable}
        return [self.home / "run.sh", *words], environment

    def run(self, flags, status=0, **settings):
        command, environment = self.start(flags.split(), settings)
        done = subprocess.run(
            command, env=environment, cwd=self.home, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def results(self, name="results.json"):
        return json.loads((self.home / "aotc-gpu-results" / name).read_text())


@pytest.fixture(scope="module")
def machine(program, tmp_path_factory):
    if not (libraries(program) / "CTestTestfile.cmake").exists():
        pytest.skip("the simulated GPU needs the CUDA toolkit, cuDNN and g++")
    if sanitizers.CHOSEN:
        pytest.skip("the archive is not made from a build with a sanitizer")
    return Machine(program, tmp_path_factory.mktemp("machine") / "aotc-gpu")


def test_it_passes_and_shows_no_simulated_time(machine):
    printed = machine.run(f"{ONE_NETWORK} --only Pooling-* --exits 1")
    assert re.search(r"^small-ssd-512-b3 +float32 +\de-0\d( +-){5}$", printed, re.M)
    assert re.search(r"^recorded ([1-9]\d*)/\1$", printed, re.M)
    assert re.search(r"^runtime: ([1-9]\d*) of \1 passed$", printed, re.M)
    for words in ("No peer was timed", "NOT a GPU", "no conformance suites", "exits: 1 of 1"):
        assert words in printed
    [engines] = machine.results("cudnn.json")["engines"].values()
    assert len(engines) == 5 and all(re.search(r"engine \d", work) for work in engines.values())


def test_a_broken_kernel_fails_its_network_and_its_operator(machine):
    compiler = machine.home / "bin/aotc"
    # Kernels then apply each function, such as exp, to a number instead of their variable.
    whole, call = compiler.read_bytes(), b"%s%s(%st%u)"
    assert call in whole
    compiler.write_bytes(whole.replace(call, b"%s%s(%s-%u)"))
    try:
        printed = machine.run(NETWORK_AND_OPERATOR, status=1)
    finally:
        compiler.write_bytes(whole)
    assert "FAIL small-ssd-512-b3 float32: wrong result" in printed
    assert list(machine.results()["recorded"]["failed"]) == ["exp"]


def test_a_broken_capture_fails(machine):
    machine.run(NETWORK_AND_OPERATOR, status=1, fail="cuStreamEndCapture")
    failures = machine.results()["failures"]
    assert all("cuStreamEndCapture" in line for line in failures)
    assert failures[0].startswith("recorded") and failures[-1].startswith("small-ssd")


def test_the_compiler_says_that_it_has_no_back_end_for_processors(machine, digits):
    command = [machine.home / "bin/aotc", digits, "-o", machine.home / "digits.plan"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "built without LLVM" in done.stderr
