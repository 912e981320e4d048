"""A mutable table whose rows are replaced while threads look them up on the device."""

import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_size_t, c_void_p
from pathlib import Path

import numpy as np

from bench.network import Network
from tests.gpu import runtime
from tests.gpu.report import Failure, Report
from tests.gpu.workers import run_program

ROWS, WIDTH = 1000, 8
IDS = np.array([0, 7, 500, 999])
READERS, PUSHES = 3, 50


def compile_lookup(report: Report) -> Path:
    folder = Path(os.environ["NETWORKS"], "table")
    folder.mkdir(parents=True, exist_ok=True)
    net = Network()
    rows = net.embedding(net.input("ids", IDS.astype(np.float32)), ROWS, WIDTH)
    [(key, table)] = net.mxnet_params.items()
    table[:] = 0
    net.save_checkpoint([rows], folder)
    flags = [*report.compile_flags(), "--mutable", key.partition(":")[2]]
    run_program(["aotc", "model.json", *flags, "-o", "model.plan"], report, cwd=folder)
    return folder / "model.plan"


def check(path: Path) -> None:
    """Push number n fills all the rows with n."""
    plan = runtime.Plan(path)
    table = c_void_p(runtime.library().aotc_plan_table(plan.handle, c_size_t(0)))
    pushed, has_ended = 0, False

    def read(instance: runtime.Instance) -> None:
        runtime.driver().enter()
        is_last = False
        while not is_last:
            is_last, least = has_ended, pushed
            instance.run()
            seen = np.unique(instance.results()[0])
            if len(seen) != 1 or not least <= seen[0] <= pushed + 1:
                raise Failure(f"after push {least}, a run saw {seen}")

    ids = [IDS.astype(np.float32)]
    instances = [runtime.Instance(plan, runtime.STREAMS, ids) for _ in range(READERS + 1)]
    with ThreadPoolExecutor(READERS) as pool:
        readers = [pool.submit(read, instance) for instance in instances[:READERS]]
        try:
            for number in range(1, PUSHES + 1):
                rows = np.full((len(IDS), WIDTH), number, np.float32)
                where = c_size_t(len(IDS)), c_void_p(IDS.ctypes.data)
                what = c_void_p(rows.ctypes.data), c_size_t(rows.nbytes)
                runtime.call("aotc_table_push", table, *where, *what)
                pushed = number
                instances[-1].run()
        finally:
            has_ended = True
        for reader in readers:
            reader.result()
