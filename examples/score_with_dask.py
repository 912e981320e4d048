"""Scores a data set on a Dask cluster.

    python examples/score_with_dask.py models/digits models/digits/samples.npy scores.npy

The plan is compiled once and sent to each worker, which needs aotc but neither LLVM nor the model.
"""

import argparse

import aotc
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray


def score(rows: NDArray[np.float32], plan: aotc.Plan) -> NDArray[np.float32]:
    return plan(rows)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores a data set on a Dask cluster.")
    parser.add_argument("model", help="a symbol file, or a folder that holds one")
    parser.add_argument("data", help="an .npy file with a row for each sample")
    parser.add_argument("scores", help="the .npy file to write")
    parser.add_argument("--input", default="data", help="the input's name in the model")
    parser.add_argument("--rows", type=int, default=1024, help="how many samples make a task")
    parser.add_argument("--scheduler", help="its address; by default, two local workers start")
    parser.add_argument("--cpu", help="the workers' processor, such as x86-64-v3, if not this one")
    arguments = parser.parse_args()

    data = np.load(arguments.data, mmap_mode="r")
    # Dask runs a task on each processor, so each call gets one thread.
    plan = aotc.compile(
        arguments.model,
        shapes={arguments.input: (1, *data.shape[1:])},
        batch=[1, 16],
        cpu=arguments.cpu,
        threads=1,
    )
    parts = [data[row : row + arguments.rows] for row in range(0, len(data), arguments.rows)]
    cluster = arguments.scheduler or LocalCluster(
        n_workers=2, host="127.0.0.1", dashboard_address=None
    )
    with Client(cluster) as client:
        shared = client.scatter(plan, broadcast=True)
        tasks = client.map(score, client.scatter(parts, hash=False), plan=shared)
        np.save(arguments.scores, np.concatenate(client.gather(tasks)))
        workers = len(client.nthreads())
    if isinstance(cluster, LocalCluster):
        cluster.close()
    print(f"Scored {len(data)} samples in {len(tasks)} tasks, on {workers} workers.")


if __name__ == "__main__":
    main()
