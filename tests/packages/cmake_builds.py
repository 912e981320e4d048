"""aotc as others get it: from .deb files, from a tarball and through FetchContent.

This builds aotc twice and downloads Debian systems, so only `make packages` runs it.
"""

import os
import re
import shutil

import numpy as np
import pytest

from tests import debian_root
from tests.doc_commands import follow_page, read_blocks
from tests.emit.emitted import QUICKLY, assert_is_the_seven, call, files_that_mention, make
from tests.emit.installed import DEPS, PAGE, ROOT, USING, follow_with, workplace

SERVE = """
aotc-serve outside.plan --port 8080 &
curl -sS --retry 9 --retry-connrefused -T digits/seven.npy -H 'Accept: application/x-npy' \\
    -o served.npy 127.0.0.1:8080/predictions/outside
"""


@pytest.fixture(scope="module")
def packages(scratch, repository):
    """The checkout that made them is gone."""
    checkout = scratch / "checkout"
    call("git", "clone", repository, checkout)
    follow_page(PAGE, checkout, ["Installing"], {"HOME": scratch / "home", "AOTC_DEPS": DEPS})
    folder = (checkout / "build-packages").rename(scratch / "packages")
    shutil.rmtree(checkout)
    return folder


def assert_works(prefix, scratch, folder, digits):
    assert files_that_mention(prefix, scratch, ROOT, DEPS) == []
    printed = follow_with(prefix, folder, USING)
    assert_is_the_seven(re.search("^softmax_output:.*", printed, re.M)[0], digits)


def test_the_installation(packages, scratch, digits, tmp_path):
    assert_works(scratch / "home/.local", scratch, tmp_path, digits)


def test_the_tarball(packages, scratch, digits, tmp_path):
    (tarball,) = packages.glob("*.tar.gz")
    call("tar", "-xf", tarball, "-C", scratch)
    assert_works(scratch / tarball.name.removesuffix(".tar.gz"), scratch, tmp_path, digits)


@pytest.fixture(scope="module")
def debs(packages):
    """The compiler's and the runtime's."""
    compiler, runtime = sorted(packages.glob("aotc_*.deb"))
    return compiler, runtime


def unpack(debs, folder):
    for deb in debs:
        call("dpkg-deb", "--extract", deb, folder)
    return folder


def dependencies(deb):
    depends = call("dpkg-deb", "--field", deb, "Depends").stdout
    return {entry.split()[0] for entry in depends.split(",")} - {"aotc-runtime"}


def test_the_debs_unpacked(debs, scratch, digits, tmp_path):
    assert_works(unpack(debs, scratch / "deb") / "usr", scratch, tmp_path, digits)


def test_the_runtime_has_the_notices_of_onednn(debs, tmp_path):
    notices = unpack(debs[1:], tmp_path) / "usr/share/doc/aotc/notices"
    texts = "".join(path.read_text(errors="replace") for path in notices.glob("*dnn*/[A-Zc]*"))
    assert "Intel Corporation" in texts


def assert_seven(scores, digits):
    np.testing.assert_allclose(scores, np.load(digits / "expected.npy")[7:8], rtol=1e-4)


def test_the_runtime_serves_in_a_new_system_without_llvm(debs, scratch, digits):
    system = debian_root.make_root(scratch / "server", [*dependencies(debs[1]), "curl"])
    inside = debian_root.entering(system, "/work")
    work = workplace(system / "work")
    aotc = scratch / "home/.local/bin/aotc"
    call(aotc, "digits", "--prefer-library", "-o", "outside.plan", cwd=work)
    call(aotc, "emit", "outside.plan", "-o", "outside", cwd=work)
    make(work / "outside")
    assert files_that_mention(work, scratch, ROOT, DEPS) == []
    assert_is_the_seven(call(*inside, "outside/example", "digits/seven.npy").stdout, digits)

    shutil.copy(debs[1], work)
    call(*inside, "dpkg", "--install", debs[1].name)
    assert not list(system.glob("usr/lib/**/libLLVM*")) and not (system / "usr/bin/aotc").exists()
    assert "libaotc_runtime.so.0" in call(*inside, "ldconfig", "--print-cache").stdout
    call(*inside, "bash", "-e", "-c", SERVE)
    assert_seven(np.load(work / "served.npy"), digits)


def make_undivided_deb(debs, path):
    """As the first release's was: one package, of its version, with the files of both."""
    folder = unpack(debs, path.with_suffix(""))
    architecture = call("dpkg", "--print-architecture").stdout.strip()
    (folder / "DEBIAN").mkdir()
    (folder / "DEBIAN/control").write_text(
        f"Package: aotc\nVersion: 0.1.0\nArchitecture: {architecture}\n"
        "Maintainer: Test\nDescription: Undivided\n"
    )
    call("dpkg-deb", "-Znone", "--build", folder, path)


def test_the_debs_upgrade_the_first_release_in_a_new_system(debs, scratch, digits):
    needed = dependencies(debs[0]) | dependencies(debs[1])
    system = debian_root.make_root(scratch / "system", needed)
    inside = debian_root.entering(system, "/work")
    work = workplace(system / "work")
    make_undivided_deb(debs, work / "old.deb")
    call(*inside, "dpkg", "--install", "old.deb")
    for deb in debs:
        shutil.copy(deb, work)
    call(*inside, "sh", "-c", "apt install --yes --no-install-recommends ./aotc_*.deb")
    assert call(*inside, "dpkg", "--verify", "aotc", "aotc-runtime").stdout == ""

    call(*inside, "aotc", "/usr/share/aotc/models/digits", "--prefer-library", "-o", "inside.plan")
    call(*inside, "aotc", "run", "inside.plan", "--input", "data=digits/seven.npy", "-o", "out.npy")
    assert_seven(np.load(work / "out.npy"), digits)
    call(*inside, "aotc", "emit", "inside.plan", "-o", "inside")
    make(work / "inside")
    assert_is_the_seven(call(*inside, "inside/example", "digits/seven.npy").stdout, digits)
    call(*inside, "dpkg", "--purge", "aotc", "aotc-runtime")
    assert not list(system.glob("usr/**/*aotc*"))


def test_fetch_content(repository, root, tmp_path):
    folder = workplace(tmp_path)
    for block in read_blocks(PAGE):
        if block.file:
            (folder / block.file).write_text(block.text)
    project = (folder / "CMakeLists.txt").read_text()
    project = project.replace("find_package(aotc REQUIRED)", "include(fetch-aotc.cmake)")
    project += f"""
        add_executable(classify "{root}/examples/classify_digit.c")
        target_link_libraries(classify aotc::runtime)"""
    (folder / "CMakeLists.txt").write_text(project.replace("FLAGS", "FLAGS --prefer-library"))
    commit = call("git", "rev-parse", "HEAD", cwd=repository).stdout.strip()
    settings = [f"-DAOTC_GIT_URL={repository.as_uri()}", f"-DAOTC_COMMIT={commit}"]
    settings += [f"-DAOTC_DEPS={DEPS}", QUICKLY]
    call("cmake", "-S", ".", "-B", "build", *settings, cwd=folder)
    call("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=folder)
    assert call(folder / "build/stroke").stdout == "A vertical stroke is a 1.\n"
    done = call("build/classify", "build/digits.plan", "digits/seven.pgm", cwd=folder)
    assert "The digit is 7" in done.stdout
    shutil.rmtree(folder / "build")
