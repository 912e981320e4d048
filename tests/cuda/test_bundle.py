"""The command for a real GPU, tried on the simulated one."""

import re
import subprocess
import sys
from pathlib import Path

from simulation import simulated


def test_it_checks_results_and_shows_no_simulated_time(program, tmp_path):
    make = [sys.executable, Path(__file__).with_name("bundle.py"), program, "bundle.tar.gz"]
    subprocess.run([*make, "--arch", "sm_90", "--only", "chains", "fan"], cwd=tmp_path, check=True)
    subprocess.run(["tar", "xf", "bundle.tar.gz"], cwd=tmp_path, check=True)
    data = tmp_path / "aotc-gpu/checked/chains.data"
    data.write_bytes(data.read_bytes()[:-4] + b"\x7f" * 4)

    cache = (program.parent / "CMakeCache.txt").read_text()
    headers = re.findall(r"AOTC_CUD(?:A|NN)_INCLUDE_DIR:PATH=(.*)", cache)
    flags = {"CFLAGS": " ".join(["-O0", *(f"-isystem {folder}" for folder in headers)])}
    done = subprocess.run(
        [tmp_path / "aotc-gpu/run.sh"],
        env=simulated(program) | flags,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "wrong result" in done.stderr, done.stderr
    assert "NOT a GPU" in done.stdout and "1 passed, 1 failed" in done.stdout
    assert re.search(r"^chains +FAILED", done.stdout, re.M)
    assert re.search(r"^fan( +not timed){4} +ok$", done.stdout, re.M)
