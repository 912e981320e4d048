"""Draws each runtime's speed over the fastest main peer's, from runs of the benchmark, as SVG."""

import argparse
import math
import statistics
from html import escape
from pathlib import Path

from bench.report import on_threads
from bench.results import MAIN_PEERS, Results, Runs

STYLES = {
    "aotc": ("aotc", "#d9480f"),
    "standalone": ("aotc, standalone", "#f7a072"),
    "onnxruntime": ("ONNX Runtime", "#1c5d99"),
    "openvino": ("OpenVINO", "#74a9cf"),
    "mxnet": ("MXNet", "#6c757d"),
    "ncnn": ("ncnn", "#a3c9a8"),
}
LEFT, TOP, PANEL, GUTTER = 130, 100, 320, 45
OUR_BAR, PEER_BAR, GAP = 11, 4, 9
# One far outlier must not flatten every other bar. A bar that is cut short has a gap in it.
LONGEST = 3


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def speeds(runs: Runs, model: str, threads: int) -> dict[str, float]:
    """The median over the runs, so that aotc's figure is the report's ratio."""
    by_runtime: dict[str, list[float]] = {}
    for run, ours in runs.each(model, threads, "aotc"):
        if ratio := run.ratio(model, threads):
            for name, m in run.race(model, threads).items():
                by_runtime.setdefault(name, []).append(ratio * ours.median_ms() / m.median_ms())
    return {name: statistics.median(values) for name, values in by_runtime.items()}


def row_height(runs: Runs) -> int:
    return OUR_BAR + PEER_BAR * (len(runs.versions) - 1) + GAP


def panel(runs: Runs, threads: int, left: float, longest: int) -> list[str]:
    height, scale = row_height(runs) * len(runs.models), PANEL / longest
    parts = [text(left, TOP - 12, on_threads(threads).capitalize(), 'font-weight="bold"')]
    for tick in range(longest + 1):
        x = left + tick * scale
        parts.append(box(x, TOP - 4, 1, height + 2, "#495057" if tick == 1 else "#dee2e6"))
        parts.append(text(x, TOP + height + 12, f"{tick}×", 'text-anchor="middle"'))
    for row, model in enumerate(runs.models):
        y, relative = TOP + row * row_height(runs), speeds(runs, model, threads)
        for name in runs.versions:
            thickness = OUR_BAR if name == "aotc" else PEER_BAR
            if name in relative:
                length = min(relative[name], longest) * scale
                parts.append(box(left, y, length, thickness, STYLES[name][1]))
                if relative[name] > longest:
                    parts.append(box(left + length - 12, y, 4, thickness, "#ffffff"))
                if name == "aotc":
                    parts.append(text(left + length + 4, y + 10, f"{relative[name]:.2f}"))
            y += thickness
    return parts


def draw(runs: Runs) -> str:
    peers = [STYLES[peer][0] for peer in MAIN_PEERS if peer in runs.versions]
    if not peers:
        raise SystemExit(f"bench: the chart needs a run with one of {', '.join(MAIN_PEERS)}")
    title = f"Speed over the fastest of {', '.join(peers)} (longer is faster)"
    width = LEFT + max(2, len(runs.thread_counts)) * (PANEL + GUTTER)
    height = TOP + row_height(runs) * len(runs.models) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#212529">',
        f"<title>{escape(title)}</title>",
        box(0, 0, width, height, "#ffffff"),
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
        text(12, 42, f"float32; {runs.processor}"),
    ]
    for i, name in enumerate(runs.versions):
        label, colour = STYLES[name]
        parts += [box(LEFT + 118 * i, 54, 11, 11, colour), text(LEFT + 118 * i + 16, 64, label)]
    for row, model in enumerate(runs.models):
        parts.append(text(LEFT - 8, TOP + row * row_height(runs) + 14, model, 'text-anchor="end"'))
    every = [speeds(runs, m, threads) for m in runs.models for threads in runs.thread_counts]
    longest = min(LONGEST, math.ceil(max(speed for row in every for speed in row.values())))
    for i, threads in enumerate(runs.thread_counts):
        parts += panel(runs, threads, LEFT + i * (PANEL + GUTTER), longest)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser("bench.chart", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN.json", help="written by bench --json")
    parser.add_argument("-o", type=Path, required=True, metavar="FILE.svg")
    args = parser.parse_args()
    args.o.write_text(draw(Runs([Results.load(path) for path in args.runs])), encoding="utf-8")
