"""Operators that take positions from data, given NaN, infinities, and values near and far."""

import re

import numpy as np
import pytest

from tests.differential.operator_cases import Runner, mismatch
from tests.limits.stray_data import recorded_cases, with_stray_data

CASES = recorded_cases()
# By operator, the inputs that hold positions. These have an answer for any position.
ANSWERING = {
    "Embedding": [0],
    "_sparse_retain": [1],
    "_unravel_index": [0],
    "batch_take": [1],
    "one_hot": [0],
    "pick": [1],
    "take": [1],
    "softmax": [1],
    "SequenceLast": [1],
    "SequenceMask": [1],
    "SequenceReverse": [1],
    "BilinearSampler": [1],
    "ROIPooling": [1],
    "_contrib_DeformableConvolution": [1],
}
REFUSING = {
    "gather_nd": [1],
    "scatter_nd": [1],
    "_contrib_count_sketch": [1],
    "_contrib_index_copy": [1],
    "_contrib_PSROIPooling": [1],
    "_contrib_ROIAlign": [1],
}


def spoiled_cases(table, shares):
    rng = np.random.default_rng(0)
    return [
        with_stray_data(case, rng, share, table[case.operator()])
        for case in CASES
        if case.operator() in table and case.nodes[-1].get("attrs", {}).get("mode") != "raise"
        for share in shares
    ]


def test_plans_give_the_interpreters_answer(program):
    cases = [c for c in spoiled_cases(ANSWERING, (0.3, 1, 1)) if not c.numpy_shapes]
    assert {case.operator() for case in cases} == set(ANSWERING)
    wanted = Runner(program, interpret=True).outputs(cases)
    assert not isinstance(wanted, str), wanted
    got = Runner(program).outputs(cases)
    assert not isinstance(got, str), got
    owners = [case for case in cases for _ in case.expected]
    for case, result, want in zip(owners, got, wanted, strict=True):
        assert mismatch(result, want, case.tolerance()) is None, case.describe()


@pytest.mark.parametrize("op", REFUSING)
def test_the_run_fails_and_names_the_node(program, op):
    cases = [c for c in spoiled_cases({op: REFUSING[op]}, [1] * 4) if not c.numpy_shapes]
    assert re.match(r"exit status 1: .*case\d_node", str(Runner(program).outputs(cases)))
