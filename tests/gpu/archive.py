"""Makes the archive that checks and times aotc on a machine with a GPU and nothing of aotc.

cmake --build build --target gpu_programs
python tests/gpu/archive.py build aotc-gpu.tar.gz
tar xf aotc-gpu.tar.gz && aotc-gpu/run.sh        # where the GPU is
"""

import argparse
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MOST_BYTES = 45_000_000
OF_EVERY_SYSTEM = ("libc.so", "libm.so", "libdl.so", "libpthread.so")
MODULES = (
    "bench/__init__.py",
    "bench/architectures.py",
    "bench/network.py",
    "tests/differential/operator_cases.py",
    "tests/differential/recorded/*.jsonl",
    "tests/gpu/*.py",
)
BINARIES = (
    "libaotc_runtime.so",
    "tests/cuda/check_plan",
    "tests/cuda/profile_plan",
    "tests/cuda/share_plan",
    "tests/gpu/aotc",
    "tests/gpu/leave_plan",
)


def shared_libraries(program: Path) -> Iterator[Path]:
    for line in subprocess.check_output(["ldd", program], text=True).splitlines():
        name, found, place = line.strip().partition(" => ")
        if found and not name.startswith(OF_EVERY_SYSTEM):
            yield Path(place.rpartition(" (")[0])


def binaries(build: Path, work: Path) -> Iterator[tuple[str, Path]]:
    for file in BINARIES:
        name = Path(file).name
        subprocess.run(["strip", "--strip-debug", "-o", work / name, build / file], check=True)
        yield f"{'lib' if name.endswith('.so') else 'bin'}/{name}", work / name
        yield from ((f"lib/{path.name}", path) for path in shared_libraries(build / file))


def scripts(work: Path) -> Iterator[tuple[str, Path]]:
    yield from ((name, HERE / name) for name in ("run.sh", "env.sh"))
    for pattern in MODULES:
        yield from ((f"python/{path.relative_to(ROOT)}", path) for path in ROOT.glob(pattern))
    # Or else any installed package of this name would be taken instead.
    (work / "empty").touch()
    yield "python/tests/__init__.py", work / "empty"


def suites(folder: Path) -> Iterator[tuple[str, Path]]:
    for pattern in ("check", "cases.py", "*.jsonl", "models"):
        yield from ((f"conformance/{path.name}", path) for path in folder.glob(pattern))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument(
        "--conformance",
        type=Path,
        default=ROOT.parent / "shared/conformance",
        help="the folder of the conformance suites, which are carried if it is there",
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        members = dict([*binaries(args.build, work), *scripts(work), *suites(args.conformance)])
        with tarfile.open(args.archive, "w:gz", compresslevel=1, dereference=True) as archive:
            for name, path in sorted(members.items()):
                archive.add(path, f"aotc-gpu/{name}")
    size = args.archive.stat().st_size
    carried = "with" if "conformance/check" in members else "WITHOUT"
    print(f"{args.archive}: {size / 1e6:.1f} MB, {carried} the conformance suites")
    if size > MOST_BYTES:
        sys.exit(f"the limit is {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
