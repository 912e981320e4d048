"""The commands that the README starts with, and what they must print."""

import json
import re

import numpy as np

from tests.doc_commands import read_blocks
from tests.emit.installed import ROOT

MODEL = ROOT / "models/digits"


def commands():
    """Those that install aotc, and those that use it."""
    installing, using = (b.text for b in read_blocks(ROOT / "README.md") if b.tags == ["sh"])
    return installing, using


def assert_both_see_the_seven(printed):
    """`printed` is the table of `aotc run`, and then the server's answer."""
    table, bracket, answer = printed.partition("[{")
    served = json.loads(bracket + answer)
    rows = re.findall(r"^ *(\S+) +(\d+) +([a-z]+)$", table, re.M)
    assert [(int(index), name) for _, index, name in rows] == [
        (row["index"], row["class"]) for row in served
    ]
    scores = [row["probability"] for row in served]
    np.testing.assert_allclose([float(score) for score, _, _ in rows], scores, rtol=1e-3)
    assert (served[0]["index"], served[0]["class"]) == (7, "seven") and scores[0] > 0.9
