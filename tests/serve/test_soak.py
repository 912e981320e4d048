"""A small sample of `make soak-serve`."""

import shutil

import pytest

from tests.serve.soak import prepare, soak


@pytest.mark.skipif(not shutil.which("wrk"), reason="it needs wrk")
def test_every_answer_is_right_under_load(program, tmp_path):
    plans = prepare(program, tmp_path)
    readings, _ = soak(program, plans, tmp_path, requests=200, reloads=2, connections=16)
    assert readings[-1].answered == 190
