"""Prints the Markdown tables of one run of the benchmark, or of several taken together."""

import argparse
import statistics
from collections.abc import Callable, Iterable
from functools import partial

from bench.results import MAIN_PEERS, SMALL_MODELS, Measurement, Results, Runs


def figure(value: float | None) -> str:
    """Three digits, or all that stand before the point."""
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def ratio_cell(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    if not known:
        return "-"
    least = f" ({min(known):.2f})" if len(known) > 1 else ""
    return f"{statistics.median(known):.2f}{least}"


def print_table(heading: str, columns: list[str], rows: list[list[str]]) -> None:
    table = [["model", *columns], ["---", *("--:" for _ in columns)], *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print(f"\n### {heading}\n")
    for name, *cells in table:
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        print("|", " | ".join([name.ljust(widths[0]), *padded]), "|")


def on_threads(threads: int) -> str:
    return f"on {threads} thread{'s' * (threads > 1)}"


def print_times(runs: Runs, threads: int) -> None:
    ratios: dict[str, Callable[[Results, str, int], float | None]] = {"ratio": Results.ratio}
    if "ncnn" in runs.versions:
        ratios["ratio to ncnn"] = partial(Results.ratio, peers=("ncnn",))
    if "standalone" in runs.versions:
        ratios["standalone's speed"] = Results.standalone_speed
    rows = []
    for model in runs.models:
        ours = runs.each(model, threads, "aotc")
        if not ours:
            continue
        share = statistics.median(run.share_of_peak(m) for run, m in ours)
        rows.append(
            [
                model,
                *(figure(runs.median_ms(model, threads, name)) for name in runs.versions),
                *(
                    ratio_cell(ratio(run, model, threads) for run, _ in ours)
                    for ratio in ratios.values()
                ),
                f"{statistics.median(m.spread() for _, m in ours):.0%}",
                f"{share:.0%}" if share else "-",
            ]
        )
    columns = [*runs.versions, *ratios, "aotc's spread", "aotc's share of peak"]
    print_table(f"Milliseconds {on_threads(threads)}", columns, rows)
    mean = ratio_cell(run.mean_ratio(threads) for run in runs.runs)
    small = " and ".join(model for model in SMALL_MODELS if model in runs.models)
    if mean != "-":
        print(f"\nGeometric mean of the ratios{' without ' + small if small else ''}: {mean}.")
    if speeds := [each for run in runs.runs if (each := run.standalone_speeds(threads))]:
        mean = ratio_cell(map(statistics.geometric_mean, speeds))
        least = ratio_cell(map(min, speeds))
        print(f"\nStandalone speed over the default: geometric mean {mean}, least {least}.")
    peaks = [run.peak_gflops[str(threads)] for run in runs.runs if str(threads) in run.peak_gflops]
    print(f"\nMeasured FMA peak: {statistics.median(peaks):.0f} GFLOP/s.")


def print_fastest_rounds(runs: Runs, threads: int) -> None:
    comparisons = {
        "ratio": (MAIN_PEERS, ("aotc",)),
        "ratio to ncnn": (("ncnn",), ("aotc",)),
        "standalone's speed": (("aotc",), ("standalone",)),
    }
    rows = []
    for model in runs.models:
        rows.append([model, figure(runs.fastest_ms(model, threads, ("aotc",)))])
        for sides in comparisons.values():
            theirs, ours = (runs.fastest_ms(model, threads, side) for side in sides)
            rows[-1].append(f"{theirs / ours:.2f}" if theirs and ours else "-")
    print_table(f"The fastest rounds {on_threads(threads)}", ["aotc's ms", *comparisons], rows)


def print_costs(runs: Runs, heading: str, cost: Callable[[Measurement], float]) -> None:
    def cell(model: str, runtime: str) -> str:
        costs = [cost(m) for _, m in runs.each(model, threads, runtime)]
        return figure(statistics.median(costs) if costs else None)

    threads = runs.thread_counts[0]
    rows = [[model, *(cell(model, name) for name in runs.versions)] for model in runs.models]
    print_table(f"{heading}, {on_threads(threads)}", list(runs.versions), rows)


def print_work(runs: Runs) -> None:
    rows = []
    for model in runs.models:
        having = [run for run in runs.runs if model in run.gflop]
        seconds = statistics.median(run.compile_seconds[model] for run in having)
        rows.append([model, figure(having[0].gflop[model] or None), f"{seconds:.2f}"])
    print_table("Size and compile time", ["GFLOP", "seconds to compile"], rows)


def print_report(runs: Runs) -> None:
    versions = ", ".join(f"{name} {version}" for name, version in runs.versions.items())
    print(f"{runs.processor}; float32; {versions}.")
    if peers := ", ".join(peer for peer in MAIN_PEERS if peer in runs.versions):
        print(f"The ratio is the time of the fastest of {peers} over aotc's.")
    if len(runs.runs) > 1:
        print(f"Figures are medians of {len(runs.runs)} runs, with the least ratio in brackets.")
    for model, reason in {k: v for run in runs.runs for k, v in run.skipped.items()}.items():
        print(f"ncnn is left out on {model}: {reason}.")
    for threads in runs.thread_counts:
        print_times(runs, threads)
        print_fastest_rounds(runs, threads)
    print_costs(runs, "Milliseconds from the file to the first result", lambda m: m.cold_ms)
    print_costs(runs, "Peak memory in MB", lambda m: m.peak_mb)
    print_work(runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("bench.report", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN.json", help="written by bench --json")
    print_report(Runs([Results.load(path) for path in parser.parse_args().runs]))
