"""What the device does in one replay of a graph, as CUPTI sees it through PyTorch's profiler."""

import json
import math
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

RUNS = 5
ON_DEVICE = ("kernel", "gpu_memcpy", "gpu_memset")
NAME_WIDTH = 70


def start_profiler() -> None:
    """It takes seconds, which all workers can spend at once."""
    record(lambda: None)


def record(run: Callable[[], object]) -> list[dict[str, Any]]:
    from torch import profiler

    with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as session:
        for _ in range(RUNS):
            run()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        session.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    return sorted((x for x in events if x.get("cat") in ON_DEVICE), key=lambda x: x["ts"])


def table(events: list[dict[str, Any]], labels: list[str]) -> list[str]:
    """`labels` are used if there is one for each kernel."""
    count = len(events) // RUNS
    if count == 0 or len(events) % RUNS:
        return [f"CUPTI saw {len(events)} pieces of work in {RUNS} runs"]
    has_labels = len(labels) == sum(event["cat"] == "kernel" for event in events[:count])
    remaining = iter(labels if has_labels else [])
    ends = [event["ts"] + event["dur"] for event in events]
    lines = [f"{'adds':>8}{'lasts':>8}{'blocks':>8}{'threads':>8}{'regs':>5}{'shared':>7}  kernel"]
    for index, event in enumerate(events[:count]):
        repeats = range(index, len(events), count)
        lasts = statistics.median(events[at]["dur"] for at in repeats)
        adds = statistics.median(ends[at] - ends[at - 1] for at in repeats) if index else lasts
        facts = event["args"]
        blocks, threads = (math.prod(facts.get(key, [0])) for key in ("grid", "block"))
        label = next(remaining, "") if event["cat"] == "kernel" else ""
        lines.append(
            f"{adds:8.1f}{lasts:8.1f}{blocks:8}{threads:8}{facts.get('registers per thread', 0):5}"
            f"{facts.get('shared memory', 0):7}  {event['name'][:NAME_WIDTH]}  {label}".rstrip()
        )
    return lines
