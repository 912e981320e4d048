"""The steps that typical blocks compile to, so that a lost fusion or an added copy fails."""

import json

import pytest

from bench.scaling import Symbol, unrolled_rnn


def conv(s, x, channels, filters, size, groups=1):
    weights = s.weight(filters, channels // groups, size, size), s.weight(filters)
    window = {"kernel": (size, size), "pad": (size // 2, size // 2)}
    return s.add("Convolution", x, *weights, num_filter=filters, num_group=groups, **window)


def normalised(s, x, channels, filters, size, groups=1):
    y = conv(s, x, channels, filters, size, groups)
    return s.add("BatchNorm", y, *(s.weight(filters) for _ in range(4)), fix_gamma=False)


def relu(s, x):
    return s.add("Activation", x, act_type="relu")


def dense(s, x, width):
    weights = s.weight(width, width), s.weight(width)
    return s.add("FullyConnected", x, *weights, num_hidden=width, flatten=False)


def bottleneck(s):
    x = s.data(1, 64, 14, 14)
    y = relu(s, normalised(s, x, 64, 16, 1))
    y = relu(s, normalised(s, y, 16, 16, 3))
    relu(s, s.add("elemwise_add", normalised(s, y, 16, 64, 1), x))


def inverted_residual(s):
    x = s.data(1, 16, 14, 14)
    y = s.add("clip", normalised(s, x, 16, 96, 1), a_min=0, a_max=6)
    y = s.add("clip", normalised(s, y, 96, 96, 3, groups=96), a_min=0, a_max=6)
    s.add("elemwise_add", normalised(s, y, 96, 16, 1), x)


def fire(s):
    x = relu(s, conv(s, s.data(1, 32, 14, 14), 32, 16, 1))
    halves = [relu(s, conv(s, x, 16, 32, size)) for size in (1, 3)]
    x = s.add("Concat", *halves, dim=1, num_args=2)
    s.add("Pooling", x, kernel=(1, 1), global_pool=True, pool_type="avg")


def attention(s):
    def heads(y):
        y = s.add("transpose", s.add("Reshape", y, shape=(1, 24, 4, 16)), axes=(0, 2, 1, 3))
        return s.add("Reshape", y, shape=(4, 24, 16))

    x = s.data(1, 24, 64)
    query, key, value = (heads(dense(s, x, 64)) for _ in range(3))
    scores = s.add("_mul_scalar", s.add("batch_dot", query, key, transpose_b=True), scalar=0.25)
    y = s.add("transpose", s.add("batch_dot", s.add("softmax", scores), value), axes=(1, 0, 2))
    s.add("elemwise_add", dense(s, s.add("Reshape", y, shape=(1, 24, 64)), 64), x)


def softmax(s):
    s.add("broadcast_mul", s.add("softmax", s.data(32, 100)), s.weight(1, 100))


def layer_norm(s):
    x = s.add("elemwise_add", s.data(32, 64), s.data(32, 64))
    s.add("LayerNorm", x, s.weight(64), s.weight(64))


def fused_lstm(s):
    inputs = s.data(5, 2, 16), s.weight(4 * 16 * (16 + 16 + 2)), s.data(1, 2, 16), s.data(1, 2, 16)
    s.add("RNN", *inputs, state_size=16, num_layers=1, mode="lstm")


def two_lstm_cells(s):
    unrolled_rnn(s, 28)


STEPS = {
    bottleneck: "move conv conv conv move",
    inverted_residual: "move conv conv conv move",
    fire: "move conv conv conv reduction",
    attention: "matmul matmul matmul",
    softmax: "reduction",
    layer_norm: "element-wise reduction",
    fused_lstm: "matmul copy copy loop matmul element-wise element-wise copy copy copy",
    two_lstm_cells: "move move matmul matmul element-wise element-wise "
    "matmul matmul element-wise move",
}


@pytest.mark.parametrize("block", STEPS)
def test_steps(aotc, tmp_path, block):
    symbol = Symbol()
    block(symbol)
    symbol.save(tmp_path)
    aotc("model.json", "--params", "weights.npz", "--cpu", "x86-64-v3", "-o", "model.plan")
    steps = json.loads(aotc("inspect", "model.plan", "--json").stdout)["steps"]
    assert " ".join(step["label"].split()[0] for step in steps) == STEPS[block]


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3", "x86-64-v4"])
@pytest.mark.parametrize(("width", "classes"), [(800, 500), (2048, 1000), (4096, 512)])
def test_a_classifier_does_without_onednn(aotc, tmp_path, cpu, width, classes):
    s = Symbol()
    inputs = s.data(1, width), s.weight(classes, width), s.weight(classes)
    s.add("FullyConnected", *inputs, num_hidden=classes)
    s.save(tmp_path)
    aotc("model.json", "--params", "weights.npz", "--cpu", cpu, "-o", "model.plan")
    steps = json.loads(aotc("inspect", "model.plan", "--json").stdout)["steps"]
    assert [step["label"] for step in steps] == ["matmul direct"]
