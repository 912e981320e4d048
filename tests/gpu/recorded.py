"""MXNet's recorded results for every operator, with a whole family in each plan."""

import fnmatch
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from tests.differential.operator_cases import Case, Runner
from tests.gpu.conformance import Outcome, summarise
from tests.gpu.report import Failure, Report
from tests.gpu.workers import run_program

FAMILIES = Path(__file__).resolve().parent.with_name("differential") / "recorded"
CASES_IN_A_PLAN = 64


class TimedRunner(Runner):  # type: ignore[misc]
    def __init__(self, report: Report) -> None:
        super().__init__("aotc", flags=report.compile_flags())
        self.report = report

    def outputs(self, cases: list[Any]) -> list[Any] | str:
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.report.seconds_left()
                for command in self.lay_out(cases, Path(folder)):
                    run_program(command, self.report, cwd=folder)
            except Failure as failure:
                return str(failure)
            with np.load(Path(folder, "out.npz")) as stored:
                return [stored[key] for key in stored.files]


def run(report: Report) -> None:
    lines = [line for path in sorted(FAMILIES.glob("*.jsonl")) for line in path.open()]
    cases = [case for case in map(Case.from_json, lines) if not case.may_have_counted_outputs()]
    cases = [case for case in cases if fnmatch.fnmatchcase(case.name, report.options.only)]
    cases.sort(key=lambda case: case.numpy_shapes)
    groups = [cases[at : at + CASES_IN_A_PLAN] for at in range(0, len(cases), CASES_IN_A_PLAN)]
    with ThreadPoolExecutor(report.options.jobs) as pool:
        faults = [fault for found in pool.map(TimedRunner(report).check, groups) for fault in found]
    problems = {id(case): problem for failed, problem in faults for case in failed}
    outcomes = [Outcome("recorded", x.name, x.operator(), problems.get(id(x))) for x in cases]
    summarise(report, "recorded", outcomes)
