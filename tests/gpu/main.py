"""Runs the stages, none of which can lose another's results, and prints the summary."""

import sys
import time
import traceback

from tests.gpu import conformance, cudnn, network_stage, options, recorded, runtime_stage, sanitizer
from tests.gpu.driver import Driver
from tests.gpu.report import Failure, Report

STAGES = {
    "conformance": conformance.run,
    "recorded": recorded.run,
    "networks": network_stage.run,
    "cudnn": cudnn.run,
    "runtime": runtime_stage.run,
    "exits": runtime_stage.run_exits,
    "sanitizer": sanitizer.run,
}


def run_stage(name: str, report: Report) -> None:
    began = time.monotonic()
    allowed = report.seconds_for
    report.deadline = min(began + allowed(name), report.started + allowed("all"))
    report.log(f"stage {name}")
    try:
        with report.attempt(name):
            STAGES[name](report)
    except Exception:
        report.fail(name, traceback.format_exc())
    report.results["seconds"][name] = round(time.monotonic() - began)
    report.write("results.json", report.results)


def main() -> int:
    chosen = options.parse()
    try:
        driver = Driver()
    except (Failure, OSError) as error:
        sys.exit(f"there is no GPU to run on: {error}")
    report = Report(chosen, driver.name(), driver.architecture())
    report.log(f"{report.device}, {report.architecture}, {chosen.jobs} processors")
    for name in chosen.stages:
        run_stage(name, report)
    spent = (f"{name} {seconds}" for name, seconds in report.results["seconds"].items())
    report.summary.append(f"Seconds: {', '.join(spent)}")
    if report.is_simulated:
        report.summary.append("This is NOT a GPU, so nothing was timed.")
    verdict = f"FAILED: {len(report.failures)} failures" if report.failures else "Passed"
    report.summary.append(f"{verdict} on {report.device}. The logs are in {chosen.out}.")
    report.log("\n" + "\n".join(report.summary))
    return int(bool(report.failures))


if __name__ == "__main__":
    sys.exit(main())
