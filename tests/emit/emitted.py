"""Builds and runs what `aotc emit` writes."""

import os
import shutil
import subprocess

import numpy as np
import pytest

STRICT = "-Wall -Wextra -Werror"
QUICKLY = "-DCMAKE_BUILD_TYPE=None"


def need(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    if missing:
        pytest.skip(f"{', '.join(missing)} is not installed; scripts/setup.sh test does that")


def call(*words, status=0, env=None, **options):
    """The finished process. Nothing in the environment points it at a oneDNN."""
    kept = {k: v for k, v in os.environ.items() if k not in ("AOTC_DNNL", "LD_LIBRARY_PATH")}
    done = subprocess.run(
        list(map(str, words)),
        env=kept | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        errors="surrogateescape",
        **options,
    )
    assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done


def make(folder, *settings, level="-O0"):
    call("make", "-C", folder, f"CFLAGS={level} {STRICT}", *settings)
    return folder / "example"


def values(line):
    return np.array(line.rpartition(":")[2].split(), np.float64)


def assert_like_mxnet(line, expected):
    np.testing.assert_allclose(values(line), expected.ravel(), atol=1e-4 * abs(expected).max())


def assert_is_the_seven(line, digits):
    np.testing.assert_allclose(values(line), np.load(digits / "expected.npy")[7], rtol=1e-4)


def needed_libraries(program):
    lines = call("objdump", "-p", program).stdout.splitlines()
    return {line.split()[1].split(".")[0] for line in lines if "NEEDED" in line}


def symbols(path, *flags):
    return {line.split()[0] for line in call("nm", "-P", *flags, path).stdout.splitlines()}


def files_that_mention(folder, *paths):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    contents = ((file, file.read_bytes()) for file in files)
    return [file for file, content in contents if any(bytes(path) in content for path in paths)]
