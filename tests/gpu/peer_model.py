"""A checkpoint as the PyTorch calls that its author would have written."""

import ast
import contextlib
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from tests.gpu.networks import Checkpoint

Layer = Callable[..., Any]
Node = dict[str, Any]


def attribute(node: Node, name: str) -> Any:
    text = node["attrs"][name]
    with contextlib.suppress(ValueError):
        return ast.literal_eval(text)
    return text


def convolution(node: Node) -> Layer:
    stride, pad, groups = (attribute(node, name) for name in ("stride", "pad", "num_group"))
    return lambda x, weight, bias=None: F.conv2d(x, weight, bias, stride, pad, 1, groups)


def pooling(node: Node) -> Layer:
    if "global_pool" in node["attrs"]:
        return lambda x: F.adaptive_avg_pool2d(x, 1)
    window = [attribute(node, name) for name in ("kernel", "stride", "pad")]
    pool = {"max": F.max_pool2d, "avg": F.avg_pool2d}[attribute(node, "pool_type")]
    return lambda x: pool(x, *window)


def with_attribute(function: Layer, name: str) -> Callable[[Node], Layer]:
    def make(node: Node) -> Layer:
        value = attribute(node, name)
        return lambda *inputs: function(*inputs, value)

    return make


def batch_norm(x: Any, gain: Any, bias: Any, mean: Any, variance: Any, epsilon: float) -> Any:
    return F.batch_norm(x, mean, variance, gain, bias, False, 0.0, epsilon)


def layer_norm(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
    return F.layer_norm(x, gain.shape, gain, bias, epsilon)


def attention(query: Any, transposed_key: Any, value: Any, scale: float) -> Any:
    return F.scaled_dot_product_attention(query, transposed_key.mT, value, scale=scale)


# Activations work in place, as torchvision's do: in these networks they alone read their input.
LAYERS: dict[str, Callable[[Node], Layer]] = {
    "Convolution": convolution,
    "Pooling": pooling,
    "BatchNorm": with_attribute(batch_norm, "eps"),
    "LayerNorm": with_attribute(layer_norm, "eps"),
    "attention": with_attribute(attention, "scalar"),
    "_mul_scalar": with_attribute(torch.mul, "scalar"),
    "Reshape": with_attribute(torch.reshape, "shape"),
    "transpose": with_attribute(torch.permute, "axes"),
    "softmax": with_attribute(torch.softmax, "axis"),
    "Activation": lambda node: {"relu": torch.relu_}[attribute(node, "act_type")],
    "LeakyReLU": lambda node: {"gelu": F.gelu}[attribute(node, "act_type")],
    "clip": lambda _: lambda x: F.relu6(x, inplace=True),
    "FullyConnected": lambda _: F.linear,
    "Embedding": lambda _: F.embedding,
    "elemwise_add": lambda _: torch.add,
    "broadcast_add": lambda _: torch.add,
    "Flatten": lambda _: lambda x: x.flatten(1),
    "Concat": lambda _: lambda *pieces: torch.cat(pieces, 1),
}


def with_attention_fused(nodes: list[Node]) -> list[Node]:
    """What attention was made of is left in the list, but nothing reads it."""

    def source(node: Node) -> Node:
        return nodes[int(node["inputs"][0][0])]

    def fused(node: Node) -> Node:
        if node["op"] != "batch_dot" or source(node)["op"] != "softmax":
            return node
        scaling = source(source(node))
        inputs = [*source(scaling)["inputs"], node["inputs"][1]]
        return scaling | {"op": "attention", "inputs": inputs}

    return [fused(node) for node in nodes]


def lstm(node: Node, packed: Any) -> Layer:
    width, layers = attribute(node, "state_size"), attribute(node, "num_layers")
    module = torch.nn.LSTM(width, width, layers).to(packed.device, packed.dtype).eval()
    parameters = [
        getattr(module, f"{kind}_{side}_l{layer}")
        for kind in ("weight", "bias")
        for layer in range(layers)
        for side in ("ih", "hh")
    ]
    for parameter, values in zip(
        parameters, packed.split([p.numel() for p in parameters]), strict=True
    ):
        parameter.data.copy_(values.view_as(parameter))
    module.flatten_parameters()
    return lambda x: module(x)[0]


class PeerModel:
    def __init__(self, net: Checkpoint, device: str, dtype: Any, channels_last: bool) -> None:
        nodes = with_attention_fused(net.mxnet_nodes)
        arrays = {key.partition(":")[2]: x for key, x in net.mxnet_params.items()} | net.inputs
        self.outputs = [x.node for x in net.outputs]
        self.given: dict[int, Any] = {}
        for index, node in enumerate(nodes):
            if node["op"] == "null":
                x = torch.from_numpy(arrays[node["name"]]).to(device)
                x = x.long() if node["name"] == "tokens" else x.to(dtype)
                is_last = channels_last and x.ndim == 4
                self.given[index] = x.to(memory_format=torch.channels_last) if is_last else x

        # From the end, to learn what is read at all, and where for the last time.
        self.steps: list[tuple[int, Layer, list[int], set[int]]] = []
        read = set(self.outputs)
        for index, node in reversed(list(enumerate(nodes))):
            if index in read and index not in self.given:
                sources = [source[0] for source in node["inputs"]]
                if node["op"] == "RNN":
                    layer, sources = lstm(node, self.given[sources[1]]), sources[:1]
                else:
                    layer = LAYERS[node["op"]](node)
                self.steps.insert(0, (index, layer, sources, set(sources) - read))
                read.update(sources)

    def __call__(self) -> list[Any]:
        values = dict(self.given)
        for index, layer, sources, finished in self.steps:
            values[index] = layer(*[values[source] for source in sources])
            for source in finished:
                del values[source]
        return [values[index] for index in self.outputs]
