"""Trains the digit classifier in MXNet and writes every other file of this folder.

scripts/setup.sh mxnet && .deps/mxnet/bin/python models/digits/train.py
"""

import os

# MXNet's plain CPU kernels are the reference. It reads these when it is imported.
os.environ.update(
    MXNET_MKLDNN_ENABLED="0",
    MXNET_SUBGRAPH_BACKEND="NONE",
    MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0",
    OMP_NUM_THREADS="1",
)

from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits

HERE = Path(__file__).resolve().parent
TRAINING_IMAGES = 1500
DARKEST = 16


def network(input_shape: tuple[int, ...] | None = None) -> Any:
    with mx.name.NameManager():
        x = mx.sym.Variable("data", shape=input_shape) / DARKEST
        for layer, filters in enumerate((16, 32), start=1):
            x = mx.sym.Convolution(
                x, num_filter=filters, kernel=(3, 3), pad=(1, 1), no_bias=True, name=f"conv{layer}"
            )
            x = mx.sym.BatchNorm(x, fix_gamma=False, name=f"norm{layer}")
            x = mx.sym.Activation(x, act_type="relu", name=f"relu{layer}")
            x = mx.sym.Pooling(
                x, pool_type="max", kernel=(2, 2), stride=(2, 2), name=f"pool{layer}"
            )
        x = mx.sym.Dropout(mx.sym.Flatten(x, name="features"), p=0.2, name="dropout")
        x = mx.sym.FullyConnected(x, num_hidden=10, name="scores")
        return mx.sym.SoftmaxOutput(x, name="softmax")


def train(images: NDArray[np.float32], labels: NDArray[np.int64]) -> Any:
    mx.random.seed(0)
    np.random.seed(0)
    module = mx.mod.Module(network())
    module.fit(
        mx.io.NDArrayIter(images, labels, batch_size=50, shuffle=True),
        num_epoch=20,
        initializer=mx.init.Xavier(),
        optimizer="adam",
        optimizer_params={"learning_rate": 0.003},
    )
    return module


def main() -> None:
    digits = load_digits()
    images = digits.images[:, np.newaxis].astype(np.float32)
    module = train(images[:TRAINING_IMAGES], digits.target[:TRAINING_IMAGES])
    network((1, 1, 8, 8)).save(str(HERE / "model.json"))
    module.save_params(str(HERE / "model.params"))

    images, labels = images[TRAINING_IMAGES:], digits.target[TRAINING_IMAGES:]
    probabilities = module.predict(mx.io.NDArrayIter(images, batch_size=50)).asnumpy()
    print(f"{np.sum(probabilities.argmax(1) == labels)} of {len(labels)} held-out images are right")

    firsts = [int(np.argmax(labels == digit)) for digit in range(10)]
    np.save(HERE / "samples.npy", images[firsts])
    np.save(HERE / "expected.npy", probabilities[firsts])
    seven = images[firsts[7]]
    np.save(HERE / "seven.npy", seven[np.newaxis])
    np.savetxt(HERE / "seven.pgm", seven[0], fmt="%2d", header=f"P2 8 8 {DARKEST}", comments="")
    picture = Image.fromarray(np.round(seven[0] * 255 / DARKEST).astype(np.uint8))
    picture.resize((96, 96), Image.Resampling.BICUBIC).save(HERE / "seven.jpg", quality=90)


if __name__ == "__main__":
    main()
