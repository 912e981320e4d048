#!/usr/bin/env python3
"""Compares aotc with MXNet 1.9.1 on random calls of every operator. Needs MXNet's Python."""

import argparse
import fnmatch
import json
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from drawing import GENERATORS, load_generators
from operator_cases import Case, Runner
from oracle import GeneratorError, draw_cases

HERE = Path(__file__).resolve().parent
FAULTS_SHOWN = 3
RECORDED_PER_OPERATOR = 2
RECORDED_ELEMENTS = 120


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("aotc", type=Path, help="the program to test")
    add("--only", nargs="+", default=["*"], help="patterns for operators, or for files of draws/")
    add("--count", type=int, default=50, help="draws that MXNet accepts, for each operator")
    add("--seed", type=int, default=0)
    add("--interpret", action="store_true", help="use `aotc interpret`")
    add("--flags", default="", help="more flags for the compiler, as in --flags=-O0")
    add("--keep", type=Path, help="a folder for the files and commands of failing cases")
    add("--record", action="store_true", help="renew the operators' cases in recorded/")
    add("--verbose", action="store_true", help="show every fault, and why MXNet rejected draws")
    return parser.parse_args()


def chosen_operators(program, patterns):
    listing = subprocess.run([program, "ops", "--json"], capture_output=True, check=True).stdout
    supported = {row["name"] for row in json.loads(listing)["operators"] if row["supported"]}
    for operator in sorted(supported | GENERATORS.keys()):
        names = [operator, GENERATORS[operator].family] if operator in GENERATORS else [operator]
        if any(fnmatch.filter(names, pattern) for pattern in patterns):
            yield operator


def record(operator, cases):
    """Keeps the cases nearest to a size that is small, yet shows something."""

    def unfitness(case):
        size = sum(array.size for array in case.arrays())
        varied = any(len(set(want.ravel().tolist())) > 2 for want in case.expected)
        return max(size / RECORDED_ELEMENTS, RECORDED_ELEMENTS / max(size, 1)) + 2 * (not varied)

    # The first case is in float32 where there is one, because that is the tuned type.
    ranked = sorted(cases, key=unfitness)
    singles = [case for case in ranked if case.expected[0].dtype == "float32"][:1]
    others = [case for case in ranked if not any(case is single for single in singles)]
    path = HERE / "recorded" / f"{GENERATORS[operator].family}.jsonl"
    path.parent.mkdir(exist_ok=True)
    lines = path.read_text().splitlines() if path.exists() else []
    lines = [line for line in lines if Case.from_json(line).operator() != operator]
    lines += [case.to_json() for case in (singles + others)[:RECORDED_PER_OPERATOR]]
    path.write_text("".join(line + "\n" for line in sorted(lines)))


def compare(operator, runner, args):
    """Returns the number of cases that agree, and whether the operator passes."""
    if operator not in GENERATORS:
        print(f"FAIL {operator}: no generator in draws/")
        return 0, False
    try:
        cases, objections = draw_cases(operator, args.seed, args.count)
    except GeneratorError as error:
        print(f"FAIL {operator}: its generator raised\n{error}")
        return 0, False
    if len(cases) < args.count:
        print(f"FAIL {operator}: MXNet accepted {len(cases)} draws, and rejected the others:")
    if len(cases) < args.count or args.verbose:
        for objection, count in Counter(objections).most_common(FAULTS_SHOWN):
            print(f"     {operator}: {count} rejected with: {objection}")
    if args.record:
        record(operator, cases)
    faults = runner.check(cases)
    for culprits, message in faults if args.verbose else faults[:FAULTS_SHOWN]:
        what = culprits[0].describe() if len(culprits) == 1 else f"with {len(culprits) - 1} more"
        print(f"FAIL {culprits[0].name}: {message}\n     {what[:400]}")
        if args.keep:
            runner.keep(culprits, args.keep / culprits[0].name)
    failed = sum(len(culprits) for culprits, _ in faults)
    if failed:
        print(f"FAIL {operator}: {failed} of {len(cases)} draws differ")
    return len(cases) - failed, not failed and len(cases) == args.count


def main():
    args = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    load_generators()
    runner = Runner(args.aotc.resolve(), args.interpret, tuple(shlex.split(args.flags)))
    operators = list(chosen_operators(runner.program, args.only))
    results = {operator: compare(operator, runner, args) for operator in operators}

    exceptions = defaultdict(list)
    for operator in operators:
        if operator in GENERATORS and GENERATORS[operator].exception:
            exceptions[GENERATORS[operator].exception].append(operator)
    for reason, names in exceptions.items():
        print(f"EXCEPTION {', '.join(names)}: {reason}")
    failed = [operator for operator, (_, passed) in results.items() if not passed]
    agreed = sum(count for count, _ in results.values())
    print(
        f"{agreed} draws agree; {len(operators) - len(failed)} operators pass, {len(failed)} fail"
    )
    if failed:
        print("Failed:", *failed)
    return 0 if operators and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
