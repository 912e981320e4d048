"""Uses an installation of aotc as docs/users/deploying.md says."""

import os
import shutil
from pathlib import Path

from tests.doc_commands import follow_page

ROOT = Path(__file__).resolve().parents[2]
DEPS = ROOT / os.environ.get("AOTC_DEPS", ".deps")
PAGE = ROOT / "docs/users/deploying.md"
USING = ["Linking a model", "Calling it", "With CMake", "Loading plans at run time"]


def workplace(folder):
    shutil.copytree(ROOT / "models/digits", folder / "digits")
    return folder


def follow_with(prefix, folder, sections):
    environment = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": ":".join(map(str, prefix.glob("**/pkgconfig"))),
        "CFLAGS": "-O0",
        "CMAKE_BUILD_TYPE": "None",
    }
    return follow_page(PAGE, workplace(folder), sections, environment)
