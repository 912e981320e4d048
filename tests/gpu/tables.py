"""The networks' results as text."""

from collections import defaultdict
from typing import Any

Row = dict[str, Any]

HOW_TIMED = """\
Median milliseconds on the host's clock, from the call until the device has finished, with inputs
and outputs on the device. Eager and graph are PyTorch's, and the speed-up is over its graph.
Errors are shares of an output's largest magnitude."""


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def network_table(rows: list[Row]) -> list[str]:
    def line(*cells: str) -> str:
        return "{:22}{:9}{:>8}{:>9}{:>9}{:>9}{:>9}{:>9}  {}".format(*cells).rstrip()

    lines = [line("", "", "error", "aotc", "1 stream", "eager", "graph", "speed-up", "")]
    for row in rows:
        peer = row.get("peer", {})
        times = row.get("ms"), row.get("one_stream_ms"), peer.get("eager_ms"), peer.get("graph_ms")
        speed_up = peer["graph_ms"] / row["ms"] if peer and "ms" in row else None
        cells = figure(row.get("error"), ".0e"), *(figure(ms, ".3f") for ms in times)
        notes = f"{row['flags']} {'FAILED' * ('failure' in row)}".strip()
        lines.append(line(row["model"], row["precision"], *cells, figure(speed_up, ".2f"), notes))
    return lines


def describe(step: Row, shapes: dict[str, str]) -> str:
    names = [layer["name"] for layer in step["layers"]]
    shape = "; ".join(shapes[name] for name in names if name in shapes)
    return f"{step['label']:26} {shape:32} {step['types'] or ''}  {' '.join(names)[:100]}"


def step_table(
    steps: list[Row], times: dict[int, tuple[int, float]], texts: list[str]
) -> list[str]:
    lines = [f"{'step':>5}{'times':>6}{'us':>9}{'TFLOP/s':>9}  work"]
    totals: dict[str, list[float]] = defaultdict(list)
    for index, (count, microseconds) in sorted(times.items()):
        step = steps[index]
        rate = step["flops"] / max(microseconds, 1e-3) / 1e6
        lines.append(f"{index:5}{count:6}{microseconds:9.1f}{rate:9.1f}  {texts[index]}")
        if not step["inner_steps"]:
            totals[step["label"]] += count * [microseconds]
    totals["all"] = [microseconds for group in totals.values() for microseconds in group]
    for label, group in sorted(totals.items(), key=lambda total: -sum(total[1])):
        lines.append(f"{'sum':>5}{len(group):6}{sum(group):9.1f}{'':9}  {label}")
    return lines
