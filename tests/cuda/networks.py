"""Networks with seeded weights, and the files from which check_plan and fail_each_call run them."""

import json
import math
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path += [str(Path(__file__).parents[2]), str(Path(__file__).parent.with_name("differential"))]

from operator_cases import Case, Runner, pack

from tests.mxnet_files import Graph

RECORDED = sorted((Path(__file__).parent.with_name("differential") / "recorded").glob("*.jsonl"))


@dataclass
class Trial:
    plan: Path
    data: Path
    facts: dict  # what `aotc inspect` says


class Network:
    def __init__(self):
        self.graph, self.inputs, self.weights = Graph(), {}, {}
        self.random = np.random.default_rng(0)

    def variable(self, store, shape, spread=1):
        name = f"v{len(self.graph.nodes)}"
        store[name] = self.random.normal(0, spread, shape).astype(np.float32)
        return self.graph.var(name)

    def input(self, *shape):
        return self.variable(self.inputs, shape)

    def op(self, op, *inputs, **attrs):
        return self.graph.op(op, f"n{len(self.graph.nodes)}", *inputs, **attrs)

    def parameters(self, *shape):
        spread = math.sqrt(2 / math.prod(shape[1:]))
        return [self.variable(self.weights, *how) for how in [(shape, spread), (shape[:1], 0.1)]]

    def conv(self, x, channels, filters, size, relu=True):
        window = {"kernel": (size, size), "pad": (size // 2, size // 2)}
        weights = self.parameters(filters, channels, size, size)
        x = self.op("Convolution", x, *weights, num_filter=filters, **window)
        return self.op("relu", x) if relu else x

    def dense(self, x, width, units):
        weights = self.parameters(units, width)
        return self.op("FullyConnected", x, *weights, num_hidden=units, flatten=False)

    def classify(self, x, channels):
        x = self.op("Pooling", x, pool_type="avg", global_pool=True, kernel=(1, 1))
        return self.dense(self.op("Flatten", x), channels, 10)

    def case(self, *heads):
        """Its expected results are not known yet."""
        return Case("network", self.graph.nodes, list(heads), self.inputs, self.weights, [])


def inception(side=12, width=8, blocks=1):
    net = Network()
    x = net.conv(net.input(1, 3, side, side), 3, 4 * width, 3)
    for _ in range(blocks):
        pooled = net.op("Pooling", x, pool_type="max", kernel=(3, 3), pad=(1, 1))
        towers = [net.conv(source, 4 * width, width, 1) for source in (x, x, x, pooled)]
        towers[1:3] = [net.conv(towers[1], width, width, 3), net.conv(towers[2], width, width, 5)]
        x = net.op("Concat", *towers, num_args=4)
    return net.case(net.classify(x, 4 * width))


def residual(side=9, width=8, blocks=1):
    net = Network()
    x = net.conv(net.input(2, 3, side, side + 1), 3, width, 3)
    for _ in range(blocks):
        branch = net.conv(net.conv(x, width, width, 3), width, width, 3, relu=False)
        x = net.op("relu", net.op("elemwise_add", branch, x))
    return net.case(net.classify(x, width))


def linear():
    """Epilogues that cuDNN fuses: a bias, and a residual with one."""
    net = Network()
    x = net.conv(net.input(2, 3, 9, 10), 3, 8, 3, relu=False)
    x = net.op("elemwise_add", net.conv(x, 8, 8, 3, relu=False), x)
    return net.case(net.classify(x, 8))


def attention(tokens=12, width=16, blocks=1):
    net = Network()
    x = net.input(2, tokens, width)
    for _ in range(blocks):
        query, key, value = (net.dense(x, width, width) for _ in range(3))
        scores = net.op("batch_dot", query, key, transpose_b=True)
        shares = net.op("softmax", scores, temperature=width**0.5)
        x = net.op("elemwise_add", x, net.dense(net.op("batch_dot", shares, value), width, width))
        x = net.op("LayerNorm", x, *(net.variable(net.weights, [width], 0.5) for _ in range(2)))
    return net.case(x)


def factorisation():
    """Has work for the host twice, with kernels on two streams around it."""
    net = Network()
    x = net.input(4, 12)
    grams = [net.op("_linalg_syrk", net.op(op, x)) for op in ("tanh", "sigmoid")]
    return net.case(net.op("elemwise_sub", *(net.op("_linalg_potrf", gram) for gram in grams)))


def detector_tail(anchors=600, classes=4):
    """What follows an SSD's last layers, in both of MXNet's forms."""
    net = Network()
    scores = net.op("softmax", net.input(2, classes, anchors), axis=1)
    offsets = net.input(2, 4 * anchors)
    places = net.op("_contrib_MultiBoxPrior", net.input(1, 1, anchors // 30, 30), sizes=(0.2,))
    found = net.op("_contrib_MultiBoxDetection", scores, offsets, places, nms_topk=100)
    columns = {"id_index": 0, "score_index": 1, "coord_start": 2}
    fewer = net.op("_contrib_box_nms", found, overlap_thresh=0.2, topk=100, **columns)
    return net.case(found, fewer)


def fan():
    """Only kernels, side by side from the input to the outputs, with rows of several warps."""
    net = Network()
    x = net.input(2, 2048)
    return net.case(net.op("softmax", x), net.op("sum", x, axis=1), net.op("tanh", x))


def many_kernels():
    """So many that they are compiled in parts."""
    net = Network()
    return net.case(*(net.op("tanh", net.input(size)) for size in range(1, 31)))


def small():
    """Calls all three libraries, on two streams, in few calls."""
    net = Network()
    x = net.input(1, 4, 6, 6)
    return net.case(net.conv(x, 4, 8, 3), net.dense(x, 6, 5))


def long_loop():
    """Over a thousand steps, once it is unrolled."""
    net, body = Network(), Graph()
    row, state = body.var("row"), body.var("state")
    total = body.op("tanh", "squash", body.op("elemwise_add", "add", row, state))
    places = {"in_data_locs": "[0]", "in_state_locs": "[1]", "remain_locs": "[]"}
    inputs = net.input(1100, 4), net.input(4)
    head = net.op("_foreach", *inputs, num_args=3, num_outputs=2, num_out_data=1, **places)
    net.graph.nodes[-1]["subgraphs"] = [body.document(total, total)]
    return net.case(head)


def bare_convolution():
    net = Network()
    inputs = net.input(1, 4, 6, 6), net.variable(net.weights, (8, 4, 3, 3))
    return net.case(net.op("Convolution", *inputs, kernel=(3, 3), num_filter=8, no_bias=True))


def recorded(family):
    """MXNet's results for a family of operators, in groups that each fit one graph."""
    cases = [Case.from_json(line) for line in family.read_text().splitlines()]
    cases = [case for case in cases if not case.may_have_counted_outputs()]
    groups = [[case for case in cases if case.numpy_shapes == mode] for mode in (False, True)]
    return [group for group in groups if group]


def lay_out_and_run(runner, cases, folder, count=None):
    folder.mkdir(parents=True, exist_ok=True)
    for command in runner.lay_out(cases, folder)[:count]:
        subprocess.run(command, cwd=folder, check=True)


def solve(aotc, case, folder, interpret=True):
    """Takes the expected results from the interpreter, or else from a plan for the CPU."""
    lay_out_and_run(Runner(aotc, interpret), [case], folder)
    with np.load(folder / "out.npz") as results:
        case.expected = [results[key] for key in results.files]
    return case


def write_trial(aotc, cases, folder, *flags):
    lay_out_and_run(Runner(aotc, flags=("--target", "cuda", *flags)), cases, folder, 1)
    plan, data = folder / "model.plan", folder / "model.data"
    facts = json.loads(subprocess.check_output([aotc, "inspect", plan, "--json"]))
    _, inputs, _ = pack(cases)
    ports = [(inputs[port["name"]], 0) for port in facts["inputs"]]
    ports += [(want, case.tolerance()) for case in cases for want in case.expected]
    data.write_bytes(b"".join(port_bytes(*port) for port in ports))
    return Trial(plan, data, facts)


def port_bytes(array, tolerance):
    largest = np.abs(array[np.isfinite(array)].astype(float)).max(initial=0)
    tiny = float(np.finfo(array.dtype).tiny) if array.dtype.kind == "f" else 0
    return struct.pack("<d", tolerance * largest + tiny) + array.tobytes()
