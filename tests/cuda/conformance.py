"""Runs conformance suites on the simulated GPU, on 1, 2 and 4 streams.

    python tests/cuda/conformance.py build/aotc PATH/check [SUITE...]

Large cases of the models suite are left out, and named.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from simulation import simulated

TOO_LARGE = "too large to simulate"


def count_flops(steps):
    """A loop's figure includes the steps within it."""
    total = index = 0
    while index < len(steps):
        total += steps[index]["flops"]
        index += 1 + steps[index]["inner_steps"]
    return total


def run_unless_large(gflop, aotc, plan, *rest):
    """Stands in for `aotc run`."""
    facts = subprocess.run([aotc, "inspect", plan, "--json"], capture_output=True, check=True)
    if count_flops(json.loads(facts.stdout)["steps"]) >= float(gflop) * 1e9:
        sys.exit(TOO_LARGE)
    os.execv(aotc, [aotc, "run", plan, *rest])


def read_suite(path):
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    for case in cases:
        for key in ("graph", "params"):
            if isinstance(case.get(key), str):
                case[key] = str(path.parent / case[key])
    return {case["name"]: case for case in cases}


def check_suite(args, suite, cases, streams):
    """Counts passes and failures, and takes the large cases out of `cases`."""
    flags = f"--flags=--target cuda --arch sm_{args.sm} --streams {streams} {args.flags}"
    runner = shlex.join([sys.executable, __file__, "--run", args.gflop, str(args.aotc)])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{suite}.jsonl")
        path.write_text("".join(json.dumps(case) + "\n" for case in cases.values()))
        command = [sys.executable, args.check, args.aotc, path, "--only", args.only, flags]
        command += [f"--run-flags={args.run_flags}", *(["--runner", runner] * (suite == "models"))]
        environment = simulated(args.aotc, sm=args.sm, seed=args.seed + streams)
        passed, failed, large = None, 0, []
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as check:
            for line in check.stdout:
                if total := re.fullmatch(r"(\d+) passed, \d+ failed\n", line):
                    passed = int(total[1])
                elif TOO_LARGE in line:
                    large.append(cases.pop(re.match(r"FAIL \w+/(.*?): ", line)[1])["name"])
                else:
                    print(line, end="", flush=True)
                    failed += 1
    if passed is None:
        sys.exit(f"{args.check} did not finish")
    if large:
        print(f"left out, {len(large)} {TOO_LARGE}: {' '.join(large)}")
    print(f"{suite}, --streams {streams}: {passed} passed, {failed} failed", flush=True)
    return passed, failed


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("aotc", type=lambda path: Path(path).resolve())
    parser.add_argument("check", type=lambda path: Path(path).resolve())
    parser.add_argument("suites", nargs="*", default=["traps", "operators", "rare", "models"])
    parser.add_argument("--only", default="*", help="shell pattern for case names")
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--gflop", default="2", help="the size from which models are left out")
    parser.add_argument("--sm", type=int, default=90, help="the device's architecture")
    parser.add_argument("--seed", type=int, default=0, help="for the order in which streams run")
    parser.add_argument("--flags", default="", help="more flags for the compiler")
    parser.add_argument("--run-flags", default="", help="more flags for `aotc run`")
    args = parser.parse_args()
    counts = []
    for suite in args.suites:
        cases = read_suite(args.check.with_name(f"{suite}.jsonl"))
        counts += [check_suite(args, suite, cases, streams) for streams in args.streams]
    passed, failed = map(sum, zip(*counts, strict=True))
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(run_unless_large(*sys.argv[2:]) if sys.argv[1:2] == ["--run"] else main())
