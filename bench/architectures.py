"""The standard networks. Each function adds one to a Network and returns its outputs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bench.network import Network, Pair, Tensor

CLASSES = 1000
# Of the last BatchNorm before a residual sum. At 1, the signal would double in every block.
RESIDUAL_GAIN = 0.3


def image(net: Network, side: int, batch: int = 1, channels: int = 3) -> Tensor:
    return net.input("data", net.normal((batch, channels, side, side), 1))


def conv_norm(
    net: Network,
    x: Tensor,
    filters: int,
    kernel: int | Pair,
    stride: int = 1,
    same: bool = True,
    groups: int = 1,
    gain: float = 1,
) -> Tensor:
    return net.batch_norm(net.conv(x, filters, kernel, stride, same, groups, bias=False), gain)


def resnet_block(net: Network, x: Tensor, width: int, stride: int, bottleneck: bool) -> Tensor:
    y = net.relu(conv_norm(net, x, width, 1)) if bottleneck else x
    y = net.relu(conv_norm(net, y, width, 3, stride))
    filters, kernel = (4 * width, 1) if bottleneck else (width, 3)
    y = conv_norm(net, y, filters, kernel, gain=RESIDUAL_GAIN)
    shortcut = x if x.shape == y.shape else conv_norm(net, x, filters, 1, stride)
    return net.relu(net.add(y, shortcut))


def resnet_stages(net: Network, x: Tensor, depth: int) -> list[Tensor]:
    """Version 1.5, which strides in the 3x3 convolution."""
    x = net.pool(net.relu(conv_norm(net, x, 64, 7, 2)), "max", 3, 2, 1)
    stages = []
    for stage, blocks in enumerate({18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth]):
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            x = resnet_block(net, x, 64 << stage, stride, bottleneck=depth >= 50)
        stages.append(x)
    return stages


def resnet(net: Network, depth: int, batch: int = 1) -> list[Tensor]:
    features = resnet_stages(net, image(net, 224, batch), depth)[-1]
    return [net.dense(net.global_average(features), CLASSES)]


def mobilenet_v2(net: Network, batch: int = 1) -> list[Tensor]:
    x = net.relu6(conv_norm(net, image(net, 224, batch), 32, 3, 2))
    for expansion, filters, blocks, first_stride in [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]:
        for block in range(blocks):
            width = x.shape[1] * expansion
            y = net.relu6(conv_norm(net, x, width, 1)) if expansion > 1 else x
            y = net.relu6(conv_norm(net, y, width, 3, 1 if block else first_stride, groups=width))
            y = conv_norm(net, y, filters, 1, gain=RESIDUAL_GAIN if block else 0.7)
            x = net.add(y, x) if block else y
    x = net.relu6(conv_norm(net, x, 1280, 1))
    return [net.dense(net.global_average(x), CLASSES)]


def vgg16(net: Network) -> list[Tensor]:
    x = image(net, 224)
    for filters, layers in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
        for _ in range(layers):
            x = net.relu(net.conv(x, filters, 3))
        x = net.pool(x, "max", 2, 2)
    x = net.relu(net.dense(net.flatten(x), 4096))
    x = net.relu(net.dense(x, 4096))
    return [net.dense(x, CLASSES)]


def squeezenet(net: Network) -> list[Tensor]:
    x = net.relu(net.conv(image(net, 224), 64, 3, 2, same=False))
    for squeezes in [(16, 16), (32, 32), (48, 48, 64, 64)]:
        x = net.pool(x, "max", 3, 2)
        for squeeze in squeezes:
            x = net.relu(net.conv(x, squeeze, 1))
            x = net.concat(*(net.relu(net.conv(x, 4 * squeeze, kernel)) for kernel in (1, 3)))
    return [net.global_average(net.relu(net.conv(x, CLASSES, 1)))]


def inception_v3(net: Network) -> list[Tensor]:
    def tower(x: Tensor, *layers: tuple[int, int | Pair]) -> Tensor:
        for filters, kernel in layers:
            x = net.relu(conv_norm(net, x, filters, kernel))
        return x

    def shrink(x: Tensor, filters: int, stride: int = 2) -> Tensor:
        return net.relu(conv_norm(net, x, filters, 3, stride, same=False))

    def pooled(x: Tensor, filters: int) -> Tensor:
        return tower(net.pool(x, "avg", 3, 1, 1), (filters, 1))

    def fork(x: Tensor) -> list[Tensor]:
        return [tower(x, (384, kernel)) for kernel in ((1, 3), (3, 1))]

    row, column = (1, 7), (7, 1)
    x = net.pool(tower(shrink(shrink(image(net, 299), 32), 32, 1), (64, 3)), "max", 3, 2)
    x = net.pool(shrink(tower(x, (80, 1)), 192, 1), "max", 3, 2)
    for filters in (32, 64, 64):
        x = net.concat(
            tower(x, (64, 1)),
            tower(x, (48, 1), (64, 5)),
            tower(x, (64, 1), (96, 3), (96, 3)),
            pooled(x, filters),
        )
    x = net.concat(shrink(x, 384), shrink(tower(x, (64, 1), (96, 3)), 96), net.pool(x, "max", 3, 2))
    for n in (128, 160, 160, 192):
        x = net.concat(
            tower(x, (192, 1)),
            tower(x, (n, 1), (n, row), (192, column)),
            tower(x, (n, 1), (n, column), (n, row), (n, column), (192, row)),
            pooled(x, 192),
        )
    x = net.concat(
        shrink(tower(x, (192, 1)), 320),
        shrink(tower(x, (192, 1), (192, row), (192, column)), 192),
        net.pool(x, "max", 3, 2),
    )
    for _ in range(2):
        x = net.concat(
            tower(x, (320, 1)),
            *fork(tower(x, (384, 1))),
            *fork(tower(x, (448, 1), (384, 3))),
            pooled(x, 192),
        )
    return [net.dense(net.global_average(x), CLASSES)]


def ssd(net: Network, batch: int = 1) -> list[Tensor]:
    """Up to class probabilities and box offsets: the frameworks share no suppression operator."""
    classes = 21
    maps = resnet_stages(net, image(net, 512, batch), 50)[-2:]
    for filters in (512, 256, 256, 128):
        x = net.relu(net.conv(maps[-1], max(128, filters // 2), 1))
        maps.append(net.relu(net.conv(x, filters, 3, 2)))

    def head(width: int) -> Tensor:
        parts = [
            net.flatten(net.transpose(net.conv(x, anchors * width, 3), 0, 2, 3, 1))
            for x, anchors in zip(maps, (4, 6, 6, 6, 4, 4), strict=True)
        ]
        joined = net.concat(*parts)
        return net.reshape(joined, batch, joined.shape[1] // width, width)

    return [net.softmax(net.scale(head(classes), 0.1)), head(4)]


def face_detector(net: Network) -> list[Tensor]:
    """Only convolutions, so it takes any size. It gives scores and boxes at three scales."""
    x, outputs = net.relu(conv_norm(net, image(net, 480), 32, 3, stride=2)), []
    for width in 48, 64, 96:
        x = resnet_block(net, x, width, stride=2, bottleneck=False)
        features = net.relu(net.conv(x, width, 1))
        outputs += [net.conv(features, 2, 1), net.conv(features, 4, 1)]
    return outputs


def bert(
    net: Network,
    batch: int = 1,
    layers: int = 12,
    length: int = 128,
    heads: int = 12,
    words: int = 30522,
) -> list[Tensor]:
    """One segment, without padding. The defaults are those of BERT-base."""
    width = 64 * heads

    def split(x: Tensor, *axes: int) -> Tensor:
        x = net.reshape(net.dense(x, width), batch, length, heads, width // heads)
        return net.transpose(x, *axes)

    tokens = net.input(
        "tokens", net.random.integers(words, size=(batch, length)).astype(np.float32)
    )
    positions = net.weight(net.normal((1, length, width), 1))
    x = net.layer_norm(net.add(net.embedding(tokens, words, width), positions))
    for _ in range(layers):
        scores = net.matmul(split(x, 0, 2, 1, 3), split(x, 0, 2, 3, 1))
        attention = net.softmax(net.scale(scores, (width // heads) ** -0.5))
        context = net.transpose(net.matmul(attention, split(x, 0, 2, 1, 3)), 0, 2, 1, 3)
        x = net.layer_norm(net.add(net.dense(net.reshape(context, *x.shape), width), x))
        hidden = net.activation(net.dense(x, 4 * width), "gelu")
        x = net.layer_norm(net.add(net.dense(hidden, width), x))
    return [x]


def lstm(net: Network, batch: int = 1, steps: int = 64, width: int = 256) -> list[Tensor]:
    return [net.lstm(net.input("data", net.normal((steps, batch, width), 1)), layers=2)]


def lenet(net: Network) -> list[Tensor]:
    x = image(net, 28, channels=1)
    for filters in (20, 50):
        x = net.pool(net.activation(net.conv(x, filters, 5, same=False), "tanh"), "max", 2, 2)
    x = net.activation(net.dense(net.flatten(x), 500), "tanh")
    return [net.dense(x, 10)]


def chain(net: Network) -> list[Tensor]:
    x, residual = (net.input(name, net.normal((512, 1024), 1)) for name in ("data", "residual"))
    x = net.activation(net.add(x, net.weight(net.normal((1, 1024), 0.1))), "gelu")
    return [net.softmax(net.scale(net.layer_norm(net.add(x, residual)), 0.5))]


ARCHITECTURES: dict[str, Callable[[Network], list[Tensor]]] = {
    "resnet18": partial(resnet, depth=18),
    "resnet50": partial(resnet, depth=50),
    "resnet50-batch16": partial(resnet, depth=50, batch=16),
    "mobilenet-v2": mobilenet_v2,
    "vgg16": vgg16,
    "inception-v3": inception_v3,
    "squeezenet": squeezenet,
    "ssd-512": ssd,
    "bert-base": bert,
    "lstm": lstm,
    "lenet": lenet,
    "chain": chain,
}
OF_ANY_SIZE: dict[str, Callable[[Network], list[Tensor]]] = {"face-detector": face_detector}
