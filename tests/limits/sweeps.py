"""Tries the operators with extreme attributes, shapes and data. Too slow for `make test`."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.differential.operator_cases import Runner
from tests.limits.stray_data import recorded_cases, with_stray_data

WHOLE_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w.])")
EXTREMES = (2**20, 2**31 - 1)
LONG_AXIS = 2**31 + 3

each_operator = pytest.mark.parametrize(
    "case",
    {case.operator(): case for case in recorded_cases(but=("elementwise", "chains"))}.values(),
    ids=lambda case: case.operator(),
)


def check_compiled_or_refused(confined, command, case):
    outcome = confined.run(*command[1:])
    story = f"{case.describe()} {command}: {outcome}"
    assert outcome.status in (0, 1, 2), story
    assert not re.search("out of memory|internal", outcome.message), story
    assert confined.took_at_most(outcome, 700), story


@each_operator
def test_huge_attributes(confined, case):
    *others, node = case.nodes
    for key, text in node.get("attrs", {}).items():
        for number in EXTREMES if WHOLE_NUMBER.search(text) else ():
            attrs = node["attrs"] | {key: WHOLE_NUMBER.sub(str(number), text)}
            variant = replace(case, nodes=[*others, node | {"attrs": attrs}])
            command, _ = Runner(confined.program).lay_out([variant], confined.folder)
            check_compiled_or_refused(confined, command, variant)


@each_operator
def test_huge_shapes(confined, case):
    """Makes every extent long that equals the first, or the last, of the first input."""
    case = replace(case, inputs=case.inputs | case.weights, weights={})
    first = case.inputs.get("in0", np.zeros(())).shape
    command, _ = Runner(confined.program).lay_out([case], confined.folder)
    for extent in {*first[:1], *first[-1:]}:
        pattern = rf"(?<=[=,]){extent}(?=[,:])"
        longer = [command[0], *(re.sub(pattern, str(LONG_AXIS), word) for word in command[1:])]
        check_compiled_or_refused(confined, longer, case)


@each_operator
def test_stray_values_in_every_input(confined, case):
    rng = np.random.default_rng(0)
    for i, share in enumerate((0.1, 0.5, 1)):
        spoiled = with_stray_data(case, rng, share)
        compiling, running = Runner(confined.program).lay_out([spoiled], confined.folder)
        assert i > 0 or confined.run(*compiling[1:]).status == 0
        outcome = confined.run(*running[1:], "--threads=2")
        assert outcome.status == 0 or (outcome.status == 1 and "case0_" in outcome.message), outcome
