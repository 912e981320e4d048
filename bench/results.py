"""What a run of the benchmark measured, and the ratios that follow from it."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

# The ratio is against the fastest of these. ncnn is set apart, as it may not take every model.
MAIN_PEERS = ("onnxruntime", "openvino", "mxnet")
# Calls and memory traffic decide these, not arithmetic, so the geometric mean leaves them out.
SMALL_MODELS = ("lenet", "chain")


@dataclass
class Measurement:
    model: str
    threads: int
    runtime: str
    version: str
    cold_ms: float
    peak_mb: float = 0
    rounds_ms: list[float] = field(default_factory=list)

    def median_ms(self) -> float:
        return statistics.median(self.rounds_ms)

    def spread(self) -> float:
        return (max(self.rounds_ms) - min(self.rounds_ms)) / self.median_ms()


@dataclass
class Results:
    processor: str
    peak_gflops: dict[str, float]  # by the number of threads
    gflop: dict[str, float] = field(default_factory=dict)
    compile_seconds: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why ncnn does not run a model
    measurements: list[Measurement] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: str) -> "Results":
        fields = json.loads(Path(path).read_text())
        fields["measurements"] = [Measurement(**x) for x in fields["measurements"]]
        return Results(**fields)

    def race(self, model: str, threads: int) -> dict[str, Measurement]:
        return {m.runtime: m for m in self.measurements if (m.model, m.threads) == (model, threads)}

    def ratio(self, model: str, threads: int, peers: tuple[str, ...] = MAIN_PEERS) -> float | None:
        """The time of the fastest of `peers` over aotc's."""
        race = self.race(model, threads)
        times = [race[peer].median_ms() for peer in peers if peer in race]
        return min(times) / race["aotc"].median_ms() if times else None

    def mean_ratio(self, threads: int) -> float | None:
        ratios = (self.ratio(model, threads) for model in self.gflop if model not in SMALL_MODELS)
        known = [ratio for ratio in ratios if ratio]
        return statistics.geometric_mean(known) if known else None

    def standalone_speed(self, model: str, threads: int) -> float | None:
        """As a share of the default plan's."""
        ratio = self.ratio(model, threads, ("standalone",))
        return 1 / ratio if ratio else None

    def standalone_speeds(self, threads: int) -> list[float]:
        return [speed for model in self.gflop if (speed := self.standalone_speed(model, threads))]

    def share_of_peak(self, m: Measurement) -> float:
        return self.gflop[m.model] / (m.median_ms() / 1e3) / self.peak_gflops[str(m.threads)]


class Runs:
    """Several runs on one machine, taken together."""

    def __init__(self, runs: list[Results]) -> None:
        if len({run.processor for run in runs}) > 1:
            raise SystemExit("bench: these runs come from different processors")
        self.runs = runs
        self.processor = runs[0].processor
        everything = [m for run in runs for m in run.measurements]
        self.models = list(dict.fromkeys(m.model for m in everything))
        self.thread_counts = sorted({m.threads for m in everything})
        self.versions = {m.runtime: m.version for m in everything}

    def each(self, model: str, threads: int, runtime: str) -> list[tuple[Results, Measurement]]:
        races = ((run, run.race(model, threads)) for run in self.runs)
        return [(run, race[runtime]) for run, race in races if runtime in race]

    def median_ms(self, model: str, threads: int, runtime: str) -> float | None:
        times = [m.median_ms() for _, m in self.each(model, threads, runtime)]
        return statistics.median(times) if times else None

    def fastest_ms(self, model: str, threads: int, runtimes: tuple[str, ...]) -> float | None:
        """The fastest round of any of them. Other load on the machine can only slow a round."""
        found = (m for runtime in runtimes for _, m in self.each(model, threads, runtime))
        return min((ms for m in found for ms in m.rounds_ms), default=None)
