"""Prints a search path that has NVIDIA's libraries, from pip's packages or else from a toolkit.

PyTorch takes those of pip, so that both sides then run on the same ones.
"""

import os
import sys
from pathlib import Path

NEEDED = ("libcudnn.so.9", "libcublasLt.so.13", "libnvrtc.so.13")


def toolkit() -> Path:
    return Path(os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME") or "/usr/local/cuda")


def search_path() -> list[str]:
    given = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    places = [folder for site in sys.path for folder in sorted(Path(site).glob("nvidia/*/lib"))]
    places.append(toolkit() / "lib64")
    homes = [[str(place) for place in places if (place / file).exists()] for file in NEEDED]
    return list(dict.fromkeys([*(folders[0] for folders in homes if folders), *given]))


if __name__ == "__main__":
    print(":".join(search_path()))
