"""The long run: python -m pytest tests/faults/every_call.py

FAULT_CALLERS=N fails only the calls that have a new place among their N nearest callers."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from tests.differential.operator_cases import Case, Runner
from tests.faults.scenarios import NAMES, Scenarios, skip_without_cuda
from tests.faults.trials import CAUSES, Scenario, contents, find_faults

TESTS = Path(__file__).parent.parent
FAMILIES = sorted((TESTS / "differential/recorded").glob("*.jsonl"))
CALLERS = int(os.environ.get("FAULT_CALLERS", "0"))
MODES = {
    "interpreted": {"interpret": True},
    "standalone": {"flags": ("--standalone",)},
    "unoptimised": {"flags": ("-O0",)},
    "cuda": {"flags": ("--target=cuda", "--arch=sm_90")},
}
SPARSE = {
    "operators": "--shape x=5,9 --shape tall=5,3 --shape ids=2,3 --mutable table",
    "wide_and_deep": "--shape x=5,100000000 --shape ids=5,3:int32",
}


@pytest.fixture(scope="module")
def seen():
    return set()


def check(scenario, folder, *limits, **options):
    count, faults = find_faults(scenario, folder / "trials", *limits, **options)
    print(count, "trials")
    assert not faults, "\n".join(faults)


def check_command(program, words, folder, seen):
    """These make too many calls to fail each."""
    scenario = Scenario(program.parent / "tests/faulty_aotc", words, contents(folder))
    check(scenario, folder, CALLERS or 8, seen, lasting=[])


@pytest.mark.parametrize("name", NAMES)
def test_every_call(program, name, tmp_path):
    scenario = getattr(Scenarios(program, tmp_path), name)()
    check(
        replace(scenario, kinds=tuple(CAUSES)), tmp_path, CALLERS or (8 if "emit" in name else None)
    )


@pytest.mark.parametrize("family", FAMILIES, ids=lambda path: path.stem)
@pytest.mark.parametrize("mode", MODES)
def test_every_operator(program, seen, mode, family, tmp_path):
    if mode == "cuda":
        skip_without_cuda(program)
    cases = [Case.from_json(line) for line in family.read_text().splitlines()]
    words = Runner(program, **MODES[mode]).lay_out(cases, tmp_path)[0][1:]
    check_command(program, words, tmp_path, seen)


@pytest.mark.parametrize("case", SPARSE)
def test_sparse_models(program, seen, case, tmp_path):
    model = TESTS / "sparse/recorded" / case / "model.json"
    words = [model, "--csr", "x=64", *SPARSE[case].split(), "-o", "model.plan"]
    check_command(program, words, tmp_path, seen)
