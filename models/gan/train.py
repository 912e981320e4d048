"""Trains the GAN in MXNet and writes the folders generator and discriminator.

scripts/setup.sh mxnet && .deps/mxnet/bin/python models/gan/train.py
"""

import os

# With oneDNN, MXNet cannot pass the discriminator's gradient on to the generator.
os.environ.update(
    MXNET_ENGINE_TYPE="NaiveEngine",
    MXNET_MKLDNN_ENABLED="0",
    MXNET_SUBGRAPH_BACKEND="NONE",
    MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0",
    OMP_NUM_THREADS="1",
)

import subprocess
import sys
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

HERE = Path(__file__).resolve().parent
DIGITS, NOISE = 10, 16
DARKEST = 16
IMAGE = (1, 8, 8)
STEPS, BATCH = 6000, 64

Floats = NDArray[np.float32]


def generator(input_shape: tuple[int, ...] | None = None) -> Any:
    """From a digit, one-hot and followed by noise, to an image."""
    with mx.name.NameManager():
        x = mx.sym.Variable("data", shape=input_shape)
        for layer, width in enumerate((96, 16 * 4 * 4), start=1):
            x = mx.sym.FullyConnected(x, num_hidden=width, name=f"dense{layer}")
            x = mx.sym.Activation(x, act_type="relu", name=f"relu{layer}")
        doubling = {"kernel": (4, 4), "stride": (2, 2), "pad": (1, 1)}
        x = x.reshape((0, -1, 4, 4))
        x = mx.sym.Deconvolution(x, num_filter=1, no_bias=False, name="deconv", **doubling)
        return mx.sym.identity(DARKEST * mx.sym.sigmoid(x, name="ink"), name="image")


def critic(x: Any) -> tuple[Any, Any]:
    """The logits of an image's being real, and of its being each digit."""
    x = x / (DARKEST / 2) - 1
    for layer, width in enumerate((160, 96), start=1):
        x = mx.sym.FullyConnected(x, num_hidden=width, name=f"dense{layer}")
        x = mx.sym.LeakyReLU(x, slope=0.2, name=f"leaky{layer}")
    return (
        mx.sym.FullyConnected(x, num_hidden=1, name="real"),
        mx.sym.FullyConnected(x, num_hidden=DIGITS, name="digit"),
    )


def discriminator() -> Any:
    with mx.name.NameManager():
        real, digit = critic(mx.sym.Variable("data", shape=(1, *IMAGE)))
        return mx.sym.concat(mx.sym.softmax(digit), mx.sym.sigmoid(real), name="scores")


def losses() -> Any:
    real, digit = critic(mx.sym.Variable("data"))
    return mx.sym.Group(
        [
            mx.sym.LogisticRegressionOutput(real, mx.sym.Variable("is_real")),
            mx.sym.SoftmaxOutput(digit, mx.sym.Variable("label"), use_ignore=True, grad_scale=0.3),
        ]
    )


def codes(random: np.random.Generator, digits: NDArray[np.int64]) -> Floats:
    noise = random.normal(size=(len(digits), NOISE))
    return np.hstack([np.eye(DIGITS)[digits], noise]).astype(np.float32)


def start_training(module: Any) -> None:
    schedule = mx.lr_scheduler.CosineScheduler(STEPS, base_lr=0.002)
    module.init_params(mx.init.Xavier())
    module.init_optimizer(
        optimizer="adam",
        optimizer_params={"learning_rate": 0.002, "beta1": 0.5, "lr_scheduler": schedule},
    )


def train(images: Floats, labels: NDArray[np.int64]) -> tuple[Any, Any]:
    mx.random.seed(0)
    random = np.random.default_rng(0)
    forger = mx.mod.Module(generator(), label_names=None)
    forger.bind([("data", (BATCH, DIGITS + NOISE))])
    judge = mx.mod.Module(losses(), label_names=["is_real", "label"])
    targets = [("is_real", (2 * BATCH,)), ("label", (2 * BATCH,))]
    judge.bind([("data", (2 * BATCH, *IMAGE))], targets, inputs_need_grad=True)
    start_training(forger)
    start_training(judge)
    # The judge learns the digits from real images only. The forger wants both of its verdicts.
    truth, wish = mx.nd.array(np.repeat([0, 1], BATCH)), mx.nd.ones(2 * BATCH)
    for _ in range(STEPS):
        chosen = random.integers(len(images), size=BATCH)
        digits = labels[chosen]
        forger.forward(mx.io.DataBatch([mx.nd.array(codes(random, digits))]), is_train=True)
        both = mx.nd.concat(forger.get_outputs()[0], mx.nd.array(images[chosen]), dim=0)
        # Noise hides that real ink comes in whole numbers.
        both += mx.nd.random.normal(scale=1, shape=both.shape)
        only_real = mx.nd.array(np.append(np.full(BATCH, -1), digits))
        judge.forward_backward(mx.io.DataBatch([both], [truth, only_real]))
        judge.update()
        judge.forward_backward(mx.io.DataBatch([both], [wish, mx.nd.array(np.tile(digits, 2))]))
        forger.backward([judge.get_input_grads()[0][:BATCH]])
        forger.update()
    return forger, judge


def save(name: str, symbol: Any, module: Any, samples: Floats) -> None:
    folder = HERE / name
    folder.mkdir(exist_ok=True)
    symbol.save(str(folder / "model.json"))
    module.save_params(str(folder / "model.params"))
    np.save(folder / "samples.npy", samples)
    subprocess.run([sys.executable, HERE.parent / "record.py", folder], check=True)


def main() -> None:
    digits = load_digits()
    images = digits.images[:, np.newaxis].astype(np.float32)
    forger, judge = train(images, digits.target)

    wanted = np.arange(1000) % DIGITS
    samples = codes(np.random.default_rng(1), wanted)
    forged = forger.predict(mx.io.NDArrayIter(samples, batch_size=BATCH)).asnumpy()
    reader = KNeighborsClassifier().fit(digits.data, digits.target)
    legible = np.sum(reader.predict(forged.reshape(len(forged), -1)) == wanted)
    print(f"{legible} of {len(wanted)} generated images are nearest to the digit asked for")

    save("generator", generator((1, DIGITS + NOISE)), forger, samples[:DIGITS])
    save("discriminator", discriminator(), judge, np.vstack([forged[:DIGITS], images[:DIGITS]]))


if __name__ == "__main__":
    main()
