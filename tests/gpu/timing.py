"""How both sides are timed and judged."""

import json
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_RUNS = 5
WARM_UP_SHARE = 0.3


def median_ms(run: Callable[[], object], seconds: float) -> float:
    """On the host's clock, of a call that returns once the device has finished."""
    run()
    warm = time.perf_counter() + WARM_UP_SHARE * seconds
    while time.perf_counter() < warm:
        run()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or time.perf_counter() < warm + seconds:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def step_spans(trace: Path) -> list[dict[str, Any]]:
    """The steps in a trace of aotc's profiler, as the device timed them."""
    return [x for x in json.loads(trace.read_text())["traceEvents"] if x.get("cat") == "step"]


def largest_error(got: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> float:
    """As a share of each output's largest magnitude. It is NaN if any element is."""
    pairs = zip(got, expected, strict=True)
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() for a, b in pairs]))
