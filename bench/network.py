"""Builds one network twice over, as an MXNet checkpoint and as an ONNX model, with seeded weights.

Each method adds the same layer to both graphs, in the form that each framework's own tools write.
"""

import json
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[np.float32]
Shape = tuple[int, ...]
Pair = tuple[int, int]

EPSILON = 1e-5


@dataclass(frozen=True)
class Tensor:
    node: int  # in the MXNet graph
    name: str  # in the ONNX graph
    shape: Shape


def pair(size: int | Pair) -> Pair:
    return (size, size) if isinstance(size, int) else size


class Network:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.inputs: dict[str, Array] = {}
        self.mxnet_nodes: list[dict[str, Any]] = []
        self.mxnet_params: dict[str, Array] = {}
        self.onnx_nodes: list[Any] = []
        self.onnx_constants: list[Any] = []

    def normal(self, shape: Shape, spread: float, mean: float = 0) -> Array:
        values = self.random.standard_normal(shape, dtype=np.float32)
        values *= spread
        values += mean
        return values

    def _mxnet(self, op: str, inputs: Sequence[Tensor | int], name: str = "", **attrs: Any) -> int:
        self.mxnet_nodes.append(
            {
                "op": op,
                "name": name or f"{op.strip('_').lower()}{len(self.mxnet_nodes)}",
                "attrs": {key: str(value) for key, value in attrs.items()},
                "inputs": [[x.node if isinstance(x, Tensor) else x, 0, 0] for x in inputs],
            }
        )
        return len(self.mxnet_nodes) - 1

    def _mxnet_weight(self, values: Array, kind: str = "arg") -> int:
        name = f"weight{len(self.mxnet_params)}"
        self.mxnet_params[f"{kind}:{name}"] = values
        return self._mxnet("null", [], name, __shape__=values.shape)

    def _onnx(self, op: str, inputs: Sequence[Tensor | str], **attrs: Any) -> str:
        name = f"{op.lower()}{len(self.onnx_nodes)}"
        names = [x.name if isinstance(x, Tensor) else x for x in inputs]
        self.onnx_nodes.append(onnx.helper.make_node(op, names, [name], name, **attrs))
        return name

    def _onnx_constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.onnx_constants)}"
        self.onnx_constants.append(onnx.numpy_helper.from_array(values, name))
        return name

    def weight(self, values: Array, kind: str = "arg") -> Tensor:
        return Tensor(self._mxnet_weight(values, kind), self._onnx_constant(values), values.shape)

    def input(self, name: str, values: Array) -> Tensor:
        self.inputs[name] = values
        return Tensor(self._mxnet("null", [], name, __shape__=values.shape), name, values.shape)

    def conv(
        self,
        x: Tensor,
        filters: int,
        kernel: int | Pair,
        stride: int = 1,
        same: bool = True,
        groups: int = 1,
        bias: bool = True,
    ) -> Tensor:
        """`same` pads by half the kernel. The weights keep the signal's size through a ReLU."""
        taps, strides = pair(kernel), pair(stride)
        pad = tuple(k // 2 if same else 0 for k in taps)
        each = (x.shape[1] // groups, *taps)
        inputs = [x, self.weight(self.normal((filters, *each), math.sqrt(2 / math.prod(each))))]
        if bias:
            inputs.append(self.weight(self.normal((filters,), 0.05)))
        attrs: dict[str, Any] = {"num_filter": filters, "num_group": groups, "no_bias": not bias}
        size = [(x.shape[2 + i] + 2 * pad[i] - taps[i]) // stride + 1 for i in range(2)]
        return Tensor(
            self._mxnet("Convolution", inputs, kernel=taps, stride=strides, pad=pad, **attrs),
            self._onnx(
                "Conv", inputs, kernel_shape=taps, strides=strides, pads=pad * 2, group=groups
            ),
            (x.shape[0], filters, *size),
        )

    def batch_norm(self, x: Tensor, gain: float = 1) -> Tensor:
        channels = (x.shape[1],)
        inputs = [
            x,
            self.weight(self.normal(channels, 0.05 * gain, gain)),
            self.weight(self.normal(channels, 0.05)),
            self.weight(self.normal(channels, 0.05), "aux"),
            self.weight(self.normal(channels, 0.05, 1), "aux"),
        ]
        return Tensor(
            self._mxnet("BatchNorm", inputs, eps=EPSILON, fix_gamma=False),
            self._onnx("BatchNormalization", inputs, epsilon=EPSILON),
            x.shape,
        )

    def layer_norm(self, x: Tensor) -> Tensor:
        inputs = [x, *(self.weight(self.normal(x.shape[-1:], 0.05, mean)) for mean in (1, 0))]
        return Tensor(
            self._mxnet("LayerNorm", inputs, axis=-1, eps=EPSILON),
            self._onnx("LayerNormalization", inputs, axis=-1, epsilon=EPSILON),
            x.shape,
        )

    def dense(self, x: Tensor, units: int) -> Tensor:
        """Acts on the last axis."""
        matrix = self.normal((units, x.shape[-1]), 1 / math.sqrt(x.shape[-1]))
        bias = self.weight(self.normal((units,), 0.05))
        flat = len(x.shape) == 2
        if flat:
            name = self._onnx("Gemm", [x, self._onnx_constant(matrix), bias], transB=1)
        else:
            product = self._onnx("MatMul", [x, self._onnx_constant(matrix.T)])
            name = self._onnx("Add", [product, bias])
        inputs = (x, self._mxnet_weight(matrix), bias)
        node = self._mxnet("FullyConnected", inputs, num_hidden=units, flatten=flat)
        return Tensor(node, name, (*x.shape[:-1], units))

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        shape = (*a.shape[:-1], b.shape[-1])
        return Tensor(self._mxnet("batch_dot", [a, b]), self._onnx("MatMul", [a, b]), shape)

    def embedding(self, tokens: Tensor, words: int, width: int) -> Tensor:
        table = self.weight(self.normal((words, width), 1))
        rows = self._onnx("Cast", [tokens], to=onnx.TensorProto.INT64)
        return Tensor(
            self._mxnet("Embedding", [tokens, table], input_dim=words, output_dim=width),
            self._onnx("Gather", [table, rows]),
            (*tokens.shape, width),
        )

    def lstm(self, x: Tensor, layers: int) -> Tensor:
        """`x` is (steps, batch, width), and the state is as wide."""
        _, batch, width = x.shape
        matrices = self.normal((layers, 2, 4, width, width), 1 / math.sqrt(width))
        biases = self.normal((layers, 2, 4, width), 0.05)
        packed = self._mxnet_weight(np.concatenate([matrices.ravel(), biases.ravel()]))
        state = self._mxnet("_zeros", [], shape=(layers, batch, width), dtype="float32")
        node = self._mxnet(
            "RNN", [x, packed, state, state], mode="lstm", state_size=width, num_layers=layers
        )
        gates = [0, 3, 1, 2]  # MXNet's are input, forget, cell, output; ONNX has output second
        name = x.name
        for layer in range(layers):
            weights = [m[gates].reshape(1, 4 * width, width) for m in matrices[layer]]
            weights.append(biases[layer][:, gates].reshape(1, 8 * width))
            name = self._onnx("LSTM", [name, *map(self._onnx_constant, weights)], hidden_size=width)
            name = self._onnx("Squeeze", [name, self._onnx_constant(np.array([1], np.int64))])
        return Tensor(node, name, x.shape)

    def pool(self, x: Tensor, kind: str, kernel: int, stride: int, pad: int = 0) -> Tensor:
        """`kind` is max or avg. An average counts the padding."""
        taps, strides, pads = pair(kernel), pair(stride), pair(pad)
        attrs = {"kernel_shape": taps, "strides": strides, "pads": pads * 2}
        size = [(extent + 2 * pad - kernel) // stride + 1 for extent in x.shape[2:]]
        return Tensor(
            self._mxnet("Pooling", [x], pool_type=kind, kernel=taps, stride=strides, pad=pads),
            self._onnx("MaxPool", [x], **attrs)
            if kind == "max"
            else self._onnx("AveragePool", [x], count_include_pad=1, **attrs),
            (*x.shape[:2], *size),
        )

    def global_average(self, x: Tensor) -> Tensor:
        node = self._mxnet("Pooling", [x], pool_type="avg", global_pool=True, kernel=(1, 1))
        name = self._onnx("GlobalAveragePool", [x])
        return self.flatten(Tensor(node, name, (*x.shape[:2], 1, 1)))

    def activation(self, x: Tensor, kind: str) -> Tensor:
        """`kind` is relu, tanh or gelu."""
        node = self._mxnet("LeakyReLU" if kind == "gelu" else "Activation", [x], act_type=kind)
        return Tensor(node, self._onnx(kind.title(), [x]), x.shape)

    def relu(self, x: Tensor) -> Tensor:
        return self.activation(x, "relu")

    def relu6(self, x: Tensor) -> Tensor:
        bounds = [self._onnx_constant(np.array(bound, np.float32)) for bound in (0, 6)]
        node = self._mxnet("clip", [x], a_min=0, a_max=6)
        return Tensor(node, self._onnx("Clip", [x, *bounds]), x.shape)

    def softmax(self, x: Tensor) -> Tensor:
        node = self._mxnet("softmax", [x], axis=-1)
        return Tensor(node, self._onnx("Softmax", [x], axis=-1), x.shape)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        op = "elemwise_add" if a.shape == b.shape else "broadcast_add"
        return Tensor(self._mxnet(op, [a, b]), self._onnx("Add", [a, b]), a.shape)

    def scale(self, x: Tensor, factor: float) -> Tensor:
        name = self._onnx("Mul", [x, self._onnx_constant(np.array(factor, np.float32))])
        return Tensor(self._mxnet("_mul_scalar", [x], scalar=factor), name, x.shape)

    def concat(self, *pieces: Tensor) -> Tensor:
        """Along axis 1."""
        return Tensor(
            self._mxnet("Concat", pieces, dim=1, num_args=len(pieces)),
            self._onnx("Concat", pieces, axis=1),
            (pieces[0].shape[0], sum(x.shape[1] for x in pieces), *pieces[0].shape[2:]),
        )

    def flatten(self, x: Tensor) -> Tensor:
        shape = (x.shape[0], math.prod(x.shape[1:]))
        return Tensor(self._mxnet("Flatten", [x]), self._onnx("Flatten", [x]), shape)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        name = self._onnx("Reshape", [x, self._onnx_constant(np.array(shape, np.int64))])
        return Tensor(self._mxnet("Reshape", [x], shape=shape), name, shape)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        return Tensor(
            self._mxnet("transpose", [x], axes=axes),
            self._onnx("Transpose", [x], perm=axes),
            tuple(x.shape[axis] for axis in axes),
        )

    def save(self, outputs: Sequence[Tensor], folder: Path) -> None:
        """Writes model.json, model.params, model.onnx and inputs.npz."""
        self.save_checkpoint(outputs, folder)
        onnx.save(self._onnx_model(outputs), folder / "model.onnx")
        inputs: dict[str, Any] = self.inputs
        np.savez(folder / "inputs.npz", **inputs)

    def save_checkpoint(self, outputs: Sequence[Tensor], folder: Path) -> None:
        graph = {
            "nodes": self.mxnet_nodes,
            "arg_nodes": [i for i, node in enumerate(self.mxnet_nodes) if node["op"] == "null"],
            "heads": [[x.node, 0, 0] for x in outputs],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        (folder / "model.json").write_text(json.dumps(graph, indent=1))
        save_params(self.mxnet_params, folder / "model.params")

    def _onnx_model(self, outputs: Sequence[Tensor]) -> Any:
        def port(name: str, shape: Shape) -> Any:
            return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

        graph = onnx.helper.make_graph(
            self.onnx_nodes,
            "model",
            [port(name, values.shape) for name, values in self.inputs.items()],
            [port(x.name, x.shape) for x in outputs],
            self.onnx_constants,
        )
        opsets = [onnx.helper.make_opsetid("", 20)]
        return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)


def save_params(params: dict[str, Array], path: Path) -> None:
    """MXNet's list of named arrays, each a dense float32 V2 record."""
    list_magic, v2_magic, dense, cpu, float32 = 0x112, 0xF993FAC9, 0, 1, 0
    with path.open("wb") as file:
        file.write(struct.pack("<3Q", list_magic, 0, len(params)))
        for values in params.values():
            file.write(
                struct.pack(f"<Iii{values.ndim}q", v2_magic, dense, values.ndim, *values.shape)
            )
            file.write(struct.pack("<3i", cpu, 0, float32) + values.tobytes())
        file.write(struct.pack("<Q", len(params)))
        for key in params:
            file.write(struct.pack("<Q", len(key)) + key.encode())
