"""aotc as pip installs it: the wheel in a new Debian system, beside MXNet, and from a git URL.

This builds aotc and downloads that system, so only `make packages` runs it. AOTC_WHEEL names a
wheel to try in place of a new one, and AOTC_PYTHONS further Pythons to try it with.
"""

import os
import re
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests import debian_root
from tests.emit.emitted import call, files_that_mention, symbols
from tests.emit.installed import DEPS, ROOT, workplace
from tests.packages import first_steps

PYPI_LIMIT = 100_000_000
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]

USE = """
import importlib.metadata, os, pathlib, pickle, sys
import aotc, numpy

package = pathlib.Path(aotc.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()
assert importlib.metadata.version("aotc") == aotc.__version__
for flags in [["--triple", "aarch64-linux-gnu"], [], ["--prefer-library"]]:
    plan = pickle.loads(pickle.dumps(aotc.compile("digits", flags=flags, cache="cache")))
    if "--triple" not in flags:
        (scores,) = plan(numpy.load("digits/samples.npy"))
        numpy.testing.assert_allclose(scores, numpy.load("digits/expected.npy"), rtol=1e-4)
assert len(os.listdir("cache")) == 3
plan.emit("emitted")  # through the command that the package carries
assert pathlib.Path("emitted/aotc-onednn/libdnnl.so.3").exists()
assert f"{package}/aotc-onednn/libdnnl.so.3" in open("/proc/self/maps").read()
"""

# The first has worked, on two threads, before the other is loaded.
BESIDE_MXNET = """
import sys
import numpy

images = numpy.tile(numpy.load("digits/samples.npy"), (8, 1, 1, 1))

def with_mxnet():
    import mxnet
    network = mxnet.mod.Module(mxnet.sym.load("digits/model.json"))
    network.bind([("data", images.shape)], [("softmax_label", images.shape[:1])], False)
    network.load_params("digits/model.params")
    return [network.predict(mxnet.nd.array(images)).asnumpy()]

def with_aotc():
    import aotc
    options = {"shapes": {"data": images.shape}, "threads": 2}
    plans = [aotc.compile("digits", flags=f, **options) for f in [[], ["--prefer-library"]]]
    return [plan(images)[0] for plan in plans]

assert numpy.__version__.startswith("1.23.")
for name in 2 * sys.argv[1:]:
    for scores in globals()[f"with_{name}"]():
        numpy.testing.assert_allclose(scores[70:], numpy.load("digits/expected.npy"), rtol=1e-4)
"""


@pytest.fixture(scope="module")
def wheel(scratch, repository):
    """The checkout that made it is gone."""
    if "AOTC_WHEEL" in os.environ:
        return Path(os.environ["AOTC_WHEEL"]).resolve()
    checkout = scratch / "wheel-checkout"
    call("git", "clone", repository, checkout)
    call("make", "wheel", cwd=checkout, env={"AOTC_DEPS": DEPS})
    (built,) = (checkout / "dist").rename(scratch / "dist").iterdir()
    shutil.rmtree(checkout)
    return built


@pytest.fixture(scope="module")
def unpacked(wheel, scratch):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch / "unpacked")
    return scratch / "unpacked"


def installed(python, folder, *requirements):
    """The folder of programs of a new environment."""
    call(python, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/python", *PIP, "install", *requirements, env={"AOTC_DEPS": DEPS})
    return folder / "venv/bin"


def assert_works(programs, folder):
    call("env", "-i", programs / "python", "-I", "-c", USE, cwd=workplace(folder))
    for words in (["aotc"], ["aotc", "serve"], ["aotc-serve"]):
        command = [programs / words[0], *words[1:]]
        assert call(*command, "--help").stdout.startswith("usage: aotc")
        call(*command, "--no-such-flag", status=2)
    call(programs / "aotc", "verify", "digits", cwd=folder)
    call(programs / "aotc", "run", "absent.plan", cwd=folder, status=1)


def test_auditwheel_accepts_it_for_the_glibc_that_the_readme_names(wheel):
    shown = " ".join(call(DEPS / "wheel/bin/auditwheel", "show", wheel).stdout.split())
    tag = re.search(r'consistent with the following platform tag: "(manylinux_2_(\d+)_\w+)"', shown)
    assert tag and wheel.name.endswith(f"-cp311-abi3-{tag[1]}.whl"), shown
    assert f"glibc 2.{tag[2]}" in (ROOT / "README.md").read_text()
    assert wheel.stat().st_size < PYPI_LIMIT


def test_it_shows_nothing_of_llvm_or_of_the_build(unpacked, scratch):
    assert files_that_mention(unpacked, scratch, ROOT, DEPS) == []
    for library in unpacked.glob("aotc/*.so"):
        names = symbols(library, "-D", "--defined-only")
        assert all(re.fullmatch(r"main|aotc_\w+|PyInit_\w+", name) for name in names), names


def test_it_has_the_notices_of_all_that_it_carries(unpacked):
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in unpacked.glob("aotc.libs/*")]
    folder = sysconfig.get_config_var("MULTIARCH")
    owners = call("dpkg-query", "--search", *(f"*/lib/{folder}/{name}" for name in names)).stdout
    added = re.findall("^[^:]+", owners, re.M)
    assert "libmicrohttpd12" in added
    notices = unpacked / "aotc/notices"
    for package in [*added, "llvm-*-dev", "libstdc++-*-dev", "libarchive-dev"]:
        (notice,) = notices.glob(f"{package}/copyright")
        assert "copyright" in notice.read_text().lower()
    assert (notices / "common-licenses/LGPL-2.1").exists() and list(notices.glob("*dnn*/*"))


def test_the_readme_in_a_new_system(wheel, scratch):
    system = debian_root.make_root(scratch / "python-system", ["python3-venv", "curl"])
    work = system / "work"
    shutil.copytree(first_steps.MODEL, work / "models/digits")
    (work / "dist").mkdir()
    shutil.copy(wheel, work / "dist")
    (python,) = system.glob("usr/lib/python3.*")
    version = ["--python-version", python.name.removeprefix("python"), "--only-binary=:all:"]
    call(sys.executable, *PIP, "download", *version, "--dest", system / "index", "numpy")
    inside = debian_root.entering(system, "/work", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=/index")

    installing, using = first_steps.commands()
    installing = installing.removeprefix("make wheel").partition("\n")[2]
    printed = call(*inside, "bash", "-e", "-c", f"{{\n{installing}}} >&2\n{using}wait $!").stdout
    first_steps.assert_both_see_the_seven(printed)
    workplace(work)
    call(*inside, ".venv/bin/python", "-c", USE)


@pytest.mark.parametrize("python", [sys.executable, *os.environ.get("AOTC_PYTHONS", "").split()])
def test_in_a_new_environment(wheel, python, tmp_path):
    assert_works(installed(python, tmp_path, wheel), tmp_path)


def test_beside_mxnet(wheel, tmp_path):
    programs = installed(
        DEPS / "mxnet/bin/python", tmp_path, wheel, "mxnet==1.9.1", "numpy==1.23.5"
    )
    workplace(tmp_path)
    for order in (["mxnet", "aotc"], ["aotc", "mxnet"]):
        command = [programs / "python", "-c", BESIDE_MXNET, *order]
        call(*command, cwd=tmp_path, env={"OMP_NUM_THREADS": 2})
    shutil.rmtree(tmp_path / "venv")


def test_from_a_git_url(repository, tmp_path):
    assert_works(installed(sys.executable, tmp_path, f"git+{repository.as_uri()}"), tmp_path)
