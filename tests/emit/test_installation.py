"""An installation of this build, moved to another place."""

import re
import shutil

import numpy as np
import pytest

from tests import sanitizers
from tests.doc_commands import command_sections
from tests.emit.emitted import (
    QUICKLY,
    assert_is_the_seven,
    call,
    files_that_mention,
    need,
    symbols,
    values,
)
from tests.emit.installed import PAGE, USING, follow_with
from tests.mxnet_files import DATA, DENSE_RESULT, DENSE_WEIGHTS, Folder, dense

pytestmark = pytest.mark.skipif(bool(sanitizers.CHOSEN), reason="such a build is never installed")

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(aotc 0.1 REQUIRED)
aotc_add_model(my-net net-symbol.json NAME net SHAPES data=2,3 FLAGS --prefer-library MAP_WEIGHTS)
get_target_property(folder my-net AOTC_FOLDER)
add_executable(example "${folder}/example.c")
target_link_libraries(example my-net)
foreach(library runtime runtime_shared)
    add_executable(${library} classify_digit.c)
    target_link_libraries(${library} aotc::${library})
endforeach()
"""


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installation")
    call("cmake", "--install", program.parent, "--prefix", folder / "first")
    yield (folder / "first").rename(folder / "moved")
    shutil.rmtree(folder)


def test_the_page_on_deploying(prefix, digits, tmp_path):
    need("musl-gcc")
    sections = [*USING, "Weights in a file", "A static program"]
    assert command_sections(PAGE) - set(sections) == {"Installing"}, "which make packages follows"
    printed = follow_with(prefix, tmp_path, sections)
    results = re.findall("^softmax_output:.*", printed, re.M)
    assert len(results) == 3
    for line in results:
        assert_is_the_seven(line, digits)


def test_nothing_refers_to_the_build(prefix, program, root):
    cache = (program.parent / "CMakeCache.txt").read_text()
    deps = root / re.search("^AOTC_DEPS:PATH=(.*)", cache, re.M)[1]
    assert files_that_mention(prefix, root, program.parent, deps, prefix.parent) == []


def test_the_shared_runtime_is_versioned_and_exports_its_interface(prefix):
    (library,) = prefix.glob("**/libaotc_runtime.so")
    assert re.search(r"SONAME +libaotc_runtime\.so\.\d+\n", call("objdump", "-p", library).stdout)
    headers = [h.read_text() for h in (prefix / "include/aotc").glob("*.h") if h.stem != "compiler"]
    declared = set(re.findall(r"^AOTC_API [^(]*?(aotc_\w+)\(", "".join(headers), re.M))
    assert symbols(library, "-D", "--defined-only") == declared - {"aotc_plugin_operator"}


def test_the_man_page_has_every_command_and_flag(aotc, prefix):
    page = (prefix / "share/man/man1/aotc.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  aotc ([a-z]+)", aotc("--help").stdout, re.M)
    assert "emit" in commands
    for command in ["compile", *commands]:
        section = page.split(f".SS {command}\n")[1].split("\n.S")[0]
        flags = re.findall(r"^  (-\S+)", aotc(command, "--help").stdout, re.M)
        assert re.findall(r"^\.B (-\S+)", section, re.M) == flags


def test_the_cmake_package_with_onednn_and_new_weights(aotc, prefix, root, digits, tmp_path):
    source, build = Folder(aotc, tmp_path / "my [project]"), tmp_path / "my build"
    source.save(dense(), DENSE_WEIGHTS)
    source.write("CMakeLists.txt", PROJECT)
    shutil.copy(root / "examples/classify_digit.c", source.path)
    np.save(tmp_path / "x.npy", DATA)
    call("cmake", "-S", source.path, "-B", build, QUICKLY, f"-DCMAKE_PREFIX_PATH={prefix}")
    for factor in (1, 2):
        source.save(dense(), {key: factor * value for key, value in DENSE_WEIGHTS.items()})
        call("cmake", "--build", build)
        done = call(build / "example", build / "my-net.emitted/net.plan", tmp_path / "x.npy")
        np.testing.assert_array_equal(values(done.stdout), factor * DENSE_RESULT.ravel())
    aotc(digits, "--prefer-library", "-o", "digits.plan")
    for program in ("runtime", "runtime_shared"):
        done = call(build / program, tmp_path / "digits.plan", digits / "seven.pgm")
        assert "The digit is 7" in done.stdout
    shutil.rmtree(build)
