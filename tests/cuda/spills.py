"""Names the kernels of CUDA plans that keep registers in memory, on any of their architectures.

python tests/cuda/spills.py PLAN...
"""

import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

NVCC = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
CODE, MODULES, CUBIN = 8, 13, 0
HEADER_BYTES, SECTION_BYTES = 32, 24
FRAME_SIZE = re.compile(rb"\x04\x11\x08\x00.{4}(.{4})", re.DOTALL)  # in a cubin's .nv.info


def modules(plan):
    """The format, the architecture and the bytes of each of the first program's."""
    (count,) = struct.unpack_from("<I", plan, 12)
    table = struct.iter_unpack("<IIQQ", plan[HEADER_BYTES : HEADER_BYTES + SECTION_BYTES * count])
    sections = {tag: plan[at : at + size] for tag, _, at, size in table}
    for form, architecture, at, size in struct.iter_unpack("<IIQQ", sections.get(MODULES, b"")):
        yield form, architecture, sections[CODE][at : at + size]


def ask_nvcc(source, architecture):
    """A stack may also hold an array, as that of sin() does. Only the assembler knows which."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_bytes(source)
        flags = [f"-arch=sm_{architecture}", "--fmad=false", "-cubin", "-w", "-Xptxas=-v"]
        done = subprocess.run(
            [NVCC, *flags, "k.cu"], cwd=folder, capture_output=True, text=True, check=True
        )
    return re.findall(r"properties for (\w+)\n.* ([1-9]\d*) bytes spill stores", done.stderr)


def spills(path):
    plan = path.read_bytes()
    source = b"\n".join(re.findall(rb"^//\| (.*)", plan, re.MULTILINE))
    return [
        f"{path}: {kernel} spills {size} bytes on sm_{architecture}"
        for form, architecture, code in modules(plan)
        if form == CUBIN and any(map(any, FRAME_SIZE.findall(code)))
        for kernel, size in ask_nvcc(source, architecture)
    ]


if __name__ == "__main__":
    found = [line for name in sys.argv[1:] for line in spills(Path(name))]
    print(*found, f"{len(sys.argv) - 1} plans, {len(found)} spills", sep="\n")
    sys.exit(bool(found) or len(sys.argv) == 1)
