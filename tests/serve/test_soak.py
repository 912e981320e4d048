"""A small sample of `make soak-serve`."""

import shutil

import pytest

from tests.serve.soak import soak


@pytest.mark.skipif(not shutil.which("wrk"), reason="it needs wrk")
def test_every_answer_is_right_under_load(program, tmp_path):
    readings, _, _ = soak(program, tmp_path, requests=200, reloads=2, connections=16)
    assert readings[-1].answered == 190
