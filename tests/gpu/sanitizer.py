"""compute-sanitizer on the small networks, and its check of memory on whole ones at batch 1."""

import shutil
from functools import partial
from pathlib import Path

from tests.gpu import samples
from tests.gpu.libraries import toolkit
from tests.gpu.report import Report
from tests.gpu.workers import run_program


def sanitize(program: str, tool: str, plan: Path, feed: str, report: Report) -> None:
    # NVIDIA's libraries make calls that they expect to fail.
    settings = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
    results = plan.with_suffix(f".{tool}.npz")
    run = ["aotc", "run", str(plan), "--input", feed, "--no-graph", "-o", str(results)]
    run_program([program, *settings, "--print-limit", "2", *run], report)


def run(report: Report) -> None:
    name = "compute-sanitizer"
    program = shutil.which(name) or shutil.which(toolkit() / "bin" / name)
    if report.is_simulated or not program:
        reason = "the simulated GPU has checks of its own" if program else "it is not installed"
        report.summary.append(f"{name} did not run: {reason}.")
        return
    checks = {
        f"{tool}, {title}": partial(sanitize, str(program), tool, x.plan, x.model.feed, report)
        for title, x in samples.make_samples(report, report.options.precisions).items()
        for tool in ("memcheck", "racecheck")
    }
    for row in report.results.get("networks", []):
        if row["batch"] == 1 and row["precision"] in ("float32", "float16") and "error" in row:
            plan = Path(row["plan"])
            title = f"memcheck, {row['model']} {plan.stem}"
            checks[title] = partial(sanitize, str(program), "memcheck", plan, row["feed"], report)
    samples.run_checks(report, "sanitizer", checks)
