"""The command against the simulated GPU, in a new Debian root without a network.

It has g++, Python with NumPy and onnx, the toolkit without cuDNN, and cuDNN as a pip package.
This downloads them, so only `make gpu-rehearsal` runs it. The root stays in the build's folder.
"""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests import debian_root, sanitizers
from tests.cuda.simulation import libraries
from tests.emit.emitted import call
from tests.gpu.test_archive import *  # noqa: F403
from tests.gpu.test_archive import ONE_NETWORK, Machine

PACKAGES = ["numpy==2.4.6", "onnx==1.24.0"]
CUDNN = "nvidia-cudnn-cu13==9.19.*"
SIMULATOR = Path(__file__).resolve().parent.with_name("cuda") / "device"


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def make_system(root):
    debian_root.make_root(root, ["g++", "python3"])
    [site] = root.glob("usr/lib/python3.*")
    version = site.name.removeprefix("python")
    install = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--no-compile"]
    install += ["--python-version", version, "--target"]
    site = root / f"usr/local/lib/python{version}/dist-packages"
    call(*install, site, *PACKAGES)
    call(*install, site, "--no-deps", CUDNN)
    toolkit = Path(sanitizers.setting("AOTC_CUDA_INCLUDE_DIR")).parent
    shutil.copytree(
        toolkit,
        root / "usr/local/cuda",
        symlinks=True,
        ignore=shutil.ignore_patterns("*cudnn*"),
        copy_function=link_or_copy,
    )


class BareMachine(Machine):
    def __init__(self, program, root):
        self.root = root
        shutil.rmtree(root / "aotc-gpu", ignore_errors=True)
        super().__init__(program, root / "aotc-gpu")
        # The simulator knows its own files by their paths.
        for path in [*libraries(program).glob("lib*.so*"), *SIMULATOR.glob("*.h*")]:
            target = root / path.relative_to("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)

    def start(self, words, settings):
        variables = [f"AOTC_MOCK_{name.upper()}={value}" for name, value in settings.items()]
        variables.append(f"AOTC_CUDA_LIBRARY_PATH={libraries(self.program)}")
        return [*debian_root.entering(self.root, "/aotc-gpu", *variables), "./run.sh", *words], None


@pytest.fixture(scope="module")
def machine(program):
    debian_root.need_debootstrap()
    root, draft = program.with_name("bare-root"), program.with_name("bare-root.draft")
    if not root.exists():
        shutil.rmtree(draft, ignore_errors=True)
        make_system(draft)
        draft.rename(root)
    return BareMachine(program, root)


def test_every_network_passes_in_every_precision(machine):
    printed = machine.run("--small --stages networks")
    assert "PyTorch is not installed" in printed and "No peer was timed" in printed
    assert len([row["error"] for row in machine.results()["networks"]]) == 5 * 2 * 4


def test_a_result_that_is_slightly_off_fails_its_own_row(machine):
    machine.run(f"{ONE_NETWORK} --stages networks --also=--precision=bfloat16", status=1)
    exact, rounded = machine.results()["networks"]
    assert "failure" not in exact
    assert "wrong result" in rounded["failure"] and rounded["error"] < 0.05


def test_what_is_left_when_time_runs_out_fails(machine):
    printed = machine.run(f"{ONE_NETWORK} --stages networks --limit networks=0", status=1)
    assert "ran out of time" in printed
