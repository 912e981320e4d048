"""The benchmark's networks at any batch size, written as checkpoints."""

import functools
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import architectures
from bench.architectures import conv_norm, image, resnet_block
from bench.network import Array, Network, Tensor
from tests.gpu.timing import largest_error

Architecture = Callable[..., list[Tensor]]


class Checkpoint(Network):
    """Has the same weights at every batch size, and notes its products' shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.outputs: list[Tensor] = []
        self.shapes: dict[str, str] = {}

    def _onnx_constant(self, values: NDArray[Any]) -> str:
        return ""

    def input(self, name: str, values: Array) -> Tensor:
        self.random = np.random.default_rng(1)
        return super().input(name, values)

    def noted(self, source: Tensor, result: Tensor) -> Tensor:
        shapes = ("x".join(map(str, x.shape)) for x in (source, result))
        self.shapes[self.mxnet_nodes[result.node]["name"]] = " -> ".join(shapes)
        return result

    def conv(self, x: Tensor, *arguments: Any, **settings: Any) -> Tensor:
        return self.noted(x, super().conv(x, *arguments, **settings))

    def dense(self, x: Tensor, units: int) -> Tensor:
        return self.noted(x, super().dense(x, units))


def small_resnet(net: Network, batch: int) -> list[Tensor]:
    x = net.pool(net.relu(conv_norm(net, image(net, 16, batch), 8, 7, 2)), "max", 3, 2, 1)
    x = resnet_block(net, x, 8, stride=2, bottleneck=True)
    return [net.dense(net.global_average(x), 10)]


def small_mobilenet(net: Network, batch: int) -> list[Tensor]:
    x = net.relu6(conv_norm(net, image(net, 8, batch), 8, 3, 2))
    y = conv_norm(net, net.relu6(conv_norm(net, x, 8, 3, groups=8)), 8, 1)
    return [net.dense(net.global_average(net.add(y, x)), 10)]


def small_ssd(net: Network, batch: int) -> list[Tensor]:
    maps = [net.relu(net.conv(image(net, 8, batch), 8, 3, 2))]
    maps.append(net.relu(net.conv(maps[0], 8, 3, 2)))
    parts = [net.flatten(net.transpose(net.conv(x, 6, 3), 0, 2, 3, 1)) for x in maps]
    joined = net.concat(*parts)
    return [net.softmax(net.reshape(joined, batch, joined.shape[1] // 3, 3)), joined]


WHOLE_AND_SMALL: dict[str, tuple[Architecture, Architecture]] = {
    "resnet50": (functools.partial(architectures.resnet, depth=50), small_resnet),
    "mobilenet-v2": (architectures.mobilenet_v2, small_mobilenet),
    "ssd-512": (architectures.ssd, small_ssd),
    "bert-base": (
        architectures.bert,
        functools.partial(architectures.bert, layers=1, length=8, heads=1, words=50),
    ),
    "lstm": (architectures.lstm, functools.partial(architectures.lstm, steps=3, width=16)),
}


@dataclass(frozen=True)
class Model:
    network: str
    batch: int
    small: bool

    @property
    def name(self) -> str:
        return f"{'small-' * self.small}{self.network}-b{self.batch}"

    @property
    def folder(self) -> Path:
        return Path(os.environ["NETWORKS"], self.name).resolve()

    @property
    def input_name(self) -> str:
        return "tokens" if self.network == "bert-base" else "data"

    @property
    def feed(self) -> str:
        """What follows --input."""
        return f"{self.input_name}={self.folder}/input.npy"

    def last_row(self, array: Array) -> Array:
        return array.take([-1], axis=int(self.network == "lstm"))

    def inputs(self) -> list[Array]:
        return [np.load(self.folder / "input.npy")]

    def expected(self) -> list[Array]:
        with np.load(self.folder / "expected.npz") as stored:
            return [stored[key] for key in stored.files]

    def error_of(self, outputs: list[Array]) -> float:
        """Of the last row, if no more is known."""
        expected = self.expected()
        is_partial = expected[0].shape != outputs[0].shape
        return largest_error([*map(self.last_row, outputs)] if is_partial else outputs, expected)


@functools.cache
def build(model: Model) -> Checkpoint:
    net = Checkpoint()
    net.outputs = WHOLE_AND_SMALL[model.network][model.small](net, batch=model.batch)
    return net


def write(model: Model) -> None:
    """Writes model.json, model.params, input.npy and shapes.json."""
    net = build(model)
    model.folder.mkdir(parents=True, exist_ok=True)
    net.save_checkpoint(net.outputs, model.folder)
    [values] = net.inputs.values()
    np.save(model.folder / "input.npy", values)
    (model.folder / "shapes.json").write_text(json.dumps(net.shapes))


def write_last_row(model: Model) -> None:
    """Writes last-row/, with that row of the input and the network for a batch of one."""
    net, folder = build(replace(model, batch=1)), model.folder / "last-row"
    folder.mkdir(exist_ok=True)
    net.save_checkpoint(net.outputs, folder)
    np.save(folder / "input.npy", model.last_row(*model.inputs()))
