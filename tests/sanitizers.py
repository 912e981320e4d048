"""What a test has to know when the build that it tries has a sanitizer."""

import os
import re
import resource
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("AOTC", Path(__file__).parents[1] / "build/aotc")).resolve().parent


def setting(name):
    cache = BUILD / "CMakeCache.txt"
    found = cache.exists() and re.search(f"^{name}:\\w+=(.*)", cache.read_text(), re.M)
    return found[1] if found else ""


CHOSEN = setting("AOTC_SANITIZE")
# For building a C program that links or loads the build's libraries.
FLAGS = [f"-fsanitize={CHOSEN}"] if CHOSEN else []
# The environment in which Python or Java can load them. Neither frees all that it allocates.
HOSTING = {}
if CHOSEN:
    HOSTING = {"LD_PRELOAD": setting("AOTC_SANITIZER_LIBRARY"), "ASAN_OPTIONS": "detect_leaks=0"}

follows_a_page = pytest.mark.skipif(bool(CHOSEN), reason="the docs' commands name no sanitizer")


def with_file_limit(size):
    """Options for a subprocess. Given a folder, ThreadSanitizer would die of the limit itself."""
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        "env": os.environ | {"TMPDIR": os.devnull},
    }
