"""Loads the server with wrk while its plan is replaced, and checks every answer, the memory and the
processor time. The model takes about a millisecond, and its input and output are binary."""

import argparse
import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.mxnet_files import Graph
from tests.serve.plans import write_plan
from tests.serve.servers import JSON_LENGTH, PATIENCE, Server

INFER = "/v2/models/net/infer"
SHAPE = (1, 3, 96, 96)
CHANNELS = (32, 96, 176, 192)
CLASSES = 1000
DISTINCT = 13
BAD_EVERY = 20
TIMED_REQUESTS = 8000
MOST_RATIO = 1.25
MOST_GROWTH = 8 << 20


def network(seed):
    """Its last step looks up a row, so that a request can fail in the middle of a batch."""
    graph, random, weights = Graph(), np.random.default_rng(seed), {}

    def weight(name, *shape):
        values = random.standard_normal(shape) * (2 / np.prod(shape[1:])) ** 0.5
        weights[f"arg:{name}"] = values.astype(np.float32)
        return name

    x, depth = graph.var("data"), SHAPE[1]
    for i, filters in enumerate(CHANNELS):
        window = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "no_bias": True}
        filter_weights = weight(f"w{i}", filters, depth, 3, 3)
        x = graph.op("Convolution", f"conv{i}", x, filter_weights, num_filter=filters, **window)
        x, depth = graph.op("relu", f"relu{i}", x), filters
    x = graph.op("mean", "pool", x, axis=(2, 3))
    last = weight("last", CLASSES, depth)
    x = graph.op("FullyConnected", "fc", x, last, num_hidden=CLASSES, no_bias=True)
    prior = graph.op("take", "prior", weight("priors", DISTINCT, CLASSES), "id", mode="raise")
    graph.op("softmax", "scores", graph.op("elemwise_add", "sum", x, prior))
    shape = ",".join(map(str, SHAPE))
    return graph, [], weights, [f"--shape=data={shape}", "--shape=id=1:int32", "--batch=1,4"]


def binary_request(number, shape=SHAPE, cut=0):
    """Its body and its headers."""
    pixels = np.random.default_rng(number).random(shape, np.float32).tobytes()
    image = {"name": "data", "datatype": "FP32", "shape": shape}
    inputs = [
        image | {"parameters": {"binary_data_size": len(pixels)}},
        {"name": "id", "datatype": "INT32", "shape": [1], "data": [number]},
    ]
    asked = {"id": str(number), "inputs": inputs, "parameters": {"binary_data_output": True}}
    head = json.dumps(asked).encode()
    return head + pixels[cut:], {JSON_LENGTH: len(head)}


def write_script_files(program, plans, folder):
    """The right answers are those that each plan gives to each request alone."""
    requests = {
        "good": [binary_request(number) for number in range(DISTINCT)],
        "bad": [
            binary_request(DISTINCT),
            binary_request(0, shape=(1, 96, 96, 3)),
            binary_request(0, cut=1),
            (b'{"inputs": [{"name": ', {}),
            (b"\x1f\x8b no gzip", {"Content-Encoding": "gzip"}),
        ],
    }
    answers = {kind: [] for kind in requests}
    for plan in plans:
        with Server(program, shutil.copy(plan, folder / "net.plan")) as server:
            for kind, status in [("good", 200), ("bad", 400)]:
                found = [server.post(INFER, *request) for request in requests[kind]]
                assert {answer.status for answer in found} == {status}, found
                answers[kind] += [b"%d%s" % (status, answer.body) for answer in found]
    for kind in requests:
        for i, (body, headers) in enumerate(requests[kind]):
            lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            head = f"POST {INFER} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n{lines}\r\n"
            (folder / f"{kind}{i}").write_bytes(head.encode() + body)
        for i, answer in enumerate(answers[kind]):
            (folder / f"{kind}-answer{i}").write_bytes(answer)


@dataclass
class Reading:
    """Of the server, at one moment."""

    answered: int
    seconds: float
    resident: float

    @classmethod
    def take(cls, server):
        return cls(
            server.metric("aotc_requests_total", code="200"),
            server.metric("process_cpu_seconds_total"),
            server.metric("process_resident_memory_bytes"),
        )


def replace_plan(server, plans, path, number):
    """By turns with a rename and in place."""
    plan = plans[number % len(plans)]
    if number % 2:
        shutil.copy(plan, path.with_suffix(".new")).rename(path)
    else:
        path.write_bytes(plan.read_bytes())
    server.await_line("reloaded")


def load(server, plans, folder, requests, reloads, connections, bad_every=BAD_EVERY):
    """Returns a reading from after each reload, and one from the end."""
    script = Path(__file__).with_suffix(".lua")
    command = ["wrk", "-t1", f"-c{connections}", "-d1h", f"--timeout={PATIENCE}s", "-s", script]
    words = [folder, requests, requests // (reloads + 1), bad_every]
    readings, counts = [], []
    with subprocess.Popen(
        [*command, server.url, "--", *map(str, words)], stdout=subprocess.PIPE, text=True
    ) as wrk:
        try:
            for line in wrk.stdout:
                if line.startswith("answered"):
                    counts = [int(word) for word in line.split()[1:]]
                    if len(readings) < reloads:
                        replace_plan(server, plans, folder / "net.plan", len(readings))
                    readings.append(Reading.take(server))
                if sum(counts) == requests:
                    break
        finally:
            wrk.send_signal(signal.SIGINT)
        assert wrk.stdout.read().endswith("broken 0\n"), "connections were broken"
    bad = requests // bad_every
    assert counts == [requests - bad, bad, 0], f"good, bad and wrong answers: {counts}"
    assert server.metric("aotc_requests_total") == requests
    assert server.metric("aotc_reloads_total") >= reloads
    return readings


def prepare(program, folder):
    plans = [write_plan(program, network(seed), folder / f"net{seed}.plan") for seed in range(2)]
    write_script_files(program, plans, folder)
    return plans


def soak(program, plans, folder, requests, reloads, connections):
    """Returns the readings, and how many requests shared a run."""
    with Server(program, folder / "net.plan") as server:
        descriptors = Path(f"/proc/{server.process.pid}/fd")
        before = len(os.listdir(descriptors))
        readings = load(server, plans, folder, requests, reloads, connections)
        server.await_metric("aotc_connections", 1)
        assert server.metric("aotc_held_bytes") == server.metric("aotc_queue_length") == 0
        shared = server.metric("aotc_batched_requests_total")
        last_call = 1  # which the server may not have closed yet
        assert len(os.listdir(descriptors)) <= before + last_call
    return readings, shared


def model_seconds(program, plan):
    """Processor time for one run on one thread. The difference leaves out starting."""

    def bench(seconds):
        command = [program, "bench", plan, "--threads=1", f"--seconds={seconds}", "--json"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        runs = json.loads(subprocess.check_output(command))["runs"]
        return runs, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    runs, seconds = np.subtract(bench(5), bench(0.5))
    return seconds / runs


def check_time(program, plans, folder, connections):
    """Without bad requests, which would be work that no good answer accounts for."""
    with Server(program, folder / "net.plan") as server:
        first = Reading.take(server)
        (last,) = load(server, plans, folder, TIMED_REQUESTS, 0, connections, TIMED_REQUESTS + 1)
    served, alone = (last.seconds - first.seconds) / last.answered, model_seconds(program, plans[0])
    print(f"processor time: {served * 1e3:.3f} ms a request, {alone * 1e3:.3f} ms a run alone")
    print(f"ratio: {served / alone:.3f}")
    assert served <= MOST_RATIO * alone


def check_memory(readings):
    """A reading may find two plans loaded."""
    early = max(reading.resident for reading in readings[: len(readings) // 5 + 1])
    last = readings[-1].resident
    print(f"memory: {early / 2**20:.1f} MiB in the first fifth, {last / 2**20:.1f} MiB at the end")
    assert last - early <= MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="aotc")
    parser.add_argument("--requests", type=int, default=200_000)
    parser.add_argument("--reloads", type=int, default=50)
    parser.add_argument("--connections", type=int, default=16)
    parser.add_argument("--only", choices=["answers", "time"], help="answers, with a sanitizer")
    args = parser.parse_args()
    program = args.program.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plans = prepare(program, folder)
        if args.only != "time":
            counts = args.requests, args.reloads, args.connections
            readings, shared = soak(program, plans, folder, *counts)
            print(f"{args.requests} right answers, {shared:.0f} in batches; {args.reloads} reloads")
            if not args.only:
                check_memory(readings)
        if args.only != "answers":
            check_time(program, plans, folder, args.connections)


if __name__ == "__main__":
    main()
