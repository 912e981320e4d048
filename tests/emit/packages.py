"""aotc as others get it: from a .deb, from a tarball and through FetchContent.

This builds aotc twice and downloads a Debian system, so only `make packages` runs it.
"""

import os
import platform
import re
import shutil

import numpy as np
import pytest

from tests.doc_commands import follow_page, read_blocks
from tests.emit.emitted import QUICKLY, assert_is_the_seven, call, files_that_mention, make, need
from tests.emit.installed import PAGE, ROOT, USING, follow_with, workplace

DEPS = ROOT / os.environ.get("AOTC_DEPS", ".deps")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def repository(scratch):
    """Holds the working tree as it is now, committed or not."""
    folder = scratch / "repository"
    listing = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listing.stdout.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for words in (["init"], ["add", "."], ["commit", "--message=All", "--no-gpg-sign"]):
        call("git", "-c", "user.name=Test", "-c", "user.email=test@invalid", *words, cwd=folder)
    return folder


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


def test_the_deb_unpacked(packages, scratch, digits, tmp_path):
    call("dpkg-deb", "--extract", *packages.glob("*.deb"), scratch / "deb")
    assert_works(scratch / "deb/usr", scratch, tmp_path, digits)


def test_the_deb_and_an_emitted_program_in_a_new_system(packages, scratch, digits):
    need("debootstrap")
    if os.geteuid() != 0:
        pytest.skip("only root can run debootstrap")
    (deb,) = packages.glob("*.deb")
    depends = call("dpkg-deb", "--field", deb, "Depends").stdout
    names = ",".join(entry.split()[0] for entry in depends.split(","))
    system, release = scratch / "system", platform.freedesktop_os_release()["VERSION_CODENAME"]
    call("debootstrap", "--variant=minbase", f"--include={names}", release, system)

    def inside(*words):
        return call("chroot", system, "env", "-i", "-C", "/work", "PATH=/usr/bin:/usr/sbin", *words)

    work = workplace(system / "work")
    aotc = scratch / "home/.local/bin/aotc"
    call(aotc, "digits", "--prefer-library", "-o", "outside.plan", cwd=work)
    call(aotc, "emit", "outside.plan", "-o", "outside", cwd=work)
    make(work / "outside")
    assert files_that_mention(work, scratch, ROOT, DEPS) == []
    assert_is_the_seven(inside("outside/example", "digits/seven.npy").stdout, digits)

    shutil.copy(deb, work)
    inside("dpkg", "--install", deb.name)
    inside("aotc", "/usr/share/aotc/models/digits", "--prefer-library", "-o", "inside.plan")
    inside("aotc", "run", "inside.plan", "--input", "data=digits/seven.npy", "-o", "out.npz")
    with np.load(work / "out.npz") as stored:
        expected = np.load(digits / "expected.npy")[7:8]
        np.testing.assert_allclose(stored["softmax_output"], expected, rtol=1e-4)
    inside("aotc", "emit", "inside.plan", "-o", "inside")
    make(work / "inside")
    assert_is_the_seven(inside("inside/example", "digits/seven.npy").stdout, digits)
    assert "libaotc_runtime.so.0" in inside("ldconfig", "--print-cache").stdout
    inside("dpkg", "--purge", "aotc")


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
