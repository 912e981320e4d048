"""Writes expected.npy, MXNet's results for samples.npy, into each of the folders named.

The training scripts end by running this. It is a process of its own because training may use
oneDNN, whereas MXNet's plain CPU kernels are the reference, and MXNet chooses only once.
"""

import os

os.environ.update(
    MXNET_MKLDNN_ENABLED="0",
    MXNET_SUBGRAPH_BACKEND="NONE",
    MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0",
    OMP_NUM_THREADS="1",
)

import sys
from pathlib import Path

import mxnet as mx
import numpy as np


def record(folder: Path) -> None:
    samples = np.load(folder / "samples.npy")
    module = mx.mod.Module(mx.sym.load(str(folder / "model.json")), label_names=None)
    module.bind([("data", samples[:1].shape)], for_training=False)
    module.load_params(str(folder / "model.params"))
    np.save(folder / "expected.npy", module.predict(mx.io.NDArrayIter(samples)).asnumpy())


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(Path(argument))
