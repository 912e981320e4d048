"""Transformers as their exporters write them, on the simulated GPU."""

import json

import networks
import numpy as np
import onnx
import onnx.parser
from simulation import simulated

from bench.architectures import bert
from bench.network import Network

FLAGS = "--target", "cuda", "--arch", "sm_90"
LAYER = ["product", "attention", "product", "reduction", "product", "product", "reduction"]


def kinds(facts):
    labels = [step["label"] for step in facts["steps"]]
    return [
        label.replace("matmul tiles", "product").removeprefix("matmul ").split()[0]
        for label in labels
    ]


def test_a_layer_of_bert_is_seven_launches(aotc, program, tmp_path):
    net = Network()
    net.save(bert(net, batch=1, layers=2, length=20, heads=2, words=10), tmp_path)
    for model in ("model.json", "model.onnx"):
        aotc(model, *FLAGS, "--precision", "float16", "-o", "model.plan")
        facts = json.loads(aotc("inspect", "model.plan", "--json").stdout)
        assert kinds(facts)[-2 * len(LAYER) - 1 :] == ["reduction", *LAYER, *LAYER]
    aotc("interpret", model, "--input", "inputs.npz", "-o", "expected.npz")
    words = "--input", "inputs.npz", "--expect", "expected.npz"
    aotc("verify", "model.plan", *words, env=simulated(program))


def test_interleaved_heads_with_lengths_are_one_launch(program, simulate, tmp_path):
    net = networks.Network()
    heads, tokens, lengths = 2, 21, [21, 0, 5]
    projected = net.dense(net.input(tokens, len(lengths), 8), 8, heads * 3 * 16)
    valid = net.input(len(lengths))
    net.inputs[list(net.inputs)[-1]][:] = lengths
    valid = net.op("Reshape", net.op("Cast", valid, dtype="int32"), shape=(-1, 1, 1))
    valid = net.op("broadcast_axis", valid, axis=(1, 2), size=(heads, tokens))
    valid = net.op("Reshape", valid, shape=(-1, tokens))
    scores = net.op("_contrib_interleaved_matmul_selfatt_qk", projected, heads=heads)
    shares = net.op("softmax", scores, valid, use_length=True)
    mixed = net.op("_contrib_interleaved_matmul_selfatt_valatt", projected, shares, heads=heads)
    case = networks.solve(program, net.case(mixed), tmp_path)
    made = networks.write_trial(program, [case], tmp_path, "--arch", "sm_90")
    assert kinds(made.facts)[-1] == "attention" and "move" not in kinds(made.facts)
    simulate("check_plan", made.plan, made.data)


# PyTorch's scaled_dot_product_attention, which gives zeros to a query that sees no key.
EXPORTED = """
<ir_version: 9, opset_import: ["": 18]>
attention (float[2, 9, 8] q, float[2, 8, 9] k, float[2, 9, 8] v, float[2, 1, 9] mask) => (y)
<float zero = {0}> {
    scores = MatMul(q, k)
    logits = Add(scores, mask)
    shares = Softmax(logits)
    blind = IsNaN(shares)
    weights = Where(blind, zero, shares)
    y = MatMul(weights, v)
}"""


def test_pytorchs_guard_against_blind_queries_is_in_the_kernel(aotc, program, tmp_path):
    onnx.save(onnx.parser.parse_model(EXPORTED), tmp_path / "model.onnx")
    mask = np.zeros((2, 1, 9), np.float32)
    mask[0], mask[1, 0, :4] = -np.inf, -np.inf
    np.save(tmp_path / "mask.npy", mask)
    aotc("model.onnx", *FLAGS, "-o", "model.plan")
    assert kinds(json.loads(aotc("inspect", "model.plan", "--json").stdout)) == ["attention"]
    for flags in (FLAGS, ()):
        aotc("verify", "model.onnx", *flags, "--input=mask=mask.npy", env=simulated(program))
