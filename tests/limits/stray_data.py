"""Feeds recorded cases data that no index should be."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.differential.operator_cases import Case

RECORDED = Path(__file__).parent.parent / "differential/recorded"
NEAR = [-1, -2, -7, -100, 7, 13, 100, 255, 4000]
FAR = [2**24, 2**31 - 1, 2**31, -(2**31), 2**32 + 1, 2**40, 2**62, 2**63 - 1, -(2**63)]
ONLY_FLOATS = [np.nan, np.inf, -np.inf, 1e19, -1e19, 3e38, -3e38]


def recorded_cases(but=()):
    families = [path for path in sorted(RECORDED.glob("*.jsonl")) if path.stem not in but]
    return [Case.from_json(line) for path in families for line in path.read_text().splitlines()]


def stray_values(dtype):
    if dtype.kind != "f":
        return np.array(NEAR + FAR, np.int64).astype(dtype)
    with np.errstate(over="ignore"):
        return np.array(ONLY_FLOATS + NEAR + FAR, float).astype(dtype)


def spoiled(array, rng, share):
    strays = rng.choice(stray_values(array.dtype), array.shape)
    return np.where(rng.random(array.shape) < share, strays, array)


def with_stray_data(case, rng, share, positions=None):
    """Spoils the last node's inputs at `positions`, or every array. All become inputs."""
    arrays = case.inputs | case.weights
    names = list(arrays)
    if positions is not None:
        sources = case.nodes[-1]["inputs"]
        names = [case.nodes[sources[i][0]]["name"] for i in positions if i < len(sources)]
    changed = {name: spoiled(arrays[name], rng, share) for name in names}
    return replace(case, inputs=arrays | changed, weights={})
