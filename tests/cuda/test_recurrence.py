"""Recurrent networks and other loops, on the simulated GPU."""

import networks
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from simulation import simulated

from tests.mxnet_files import Graph

FLAGS = "--target", "cuda", "--arch", "sm_90"
FEATURES = 3


def save_onnx_layer(path, operator, units, lengths=False, **attributes):
    """In both directions, with an open length and batch. All its results are outputs."""
    gates = {"LSTM": 4, "GRU": 3, "RNN": 1}[operator] * units
    shapes = {"w": (2, gates, FEATURES), "r": (2, gates, units), "b": (2, 2 * gates)}
    names, results = ["x", *shapes, "lengths" * lengths], ["y", "h"]
    if operator == "LSTM":
        shapes["p"] = 2, 3 * units
        names, results = [*names, "", "", "p"], [*results, "c"]
    random = np.random.default_rng(0)
    weights = [random.normal(0, 0.4, shape).astype(np.float32) for shape in shapes.values()]
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["T", "N", FEATURES])]
    inputs += [helper.make_tensor_value_info("lengths", onnx.TensorProto.INT32, ["N"])] * lengths
    attributes |= {"hidden_size": units, "direction": "bidirectional"}
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, **attributes)],
        "layer",
        inputs,
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in results],
        list(map(numpy_helper.from_array, weights, shapes)),
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]), path)


def count_work(trace):
    """Launches, copies and fills."""
    return sum(line.startswith("- ") and " runs on " in line for line in trace)


@pytest.mark.parametrize(
    ("operator", "options", "launches"),
    [
        ("LSTM", {"units": 8, "lengths": True}, 1),
        ("GRU", {"units": 4, "linear_before_reset": 1}, 1),
        ("GRU", {"units": 4}, 3),
        ("RNN", {"units": 5}, 2),  # its states are too odd to be made in their stack
    ],
)
def test_launches_of_a_step_at_any_size(aotc, program, tmp_path, operator, options, launches):
    save_onnx_layer(tmp_path / "layer.onnx", operator, **options)
    aotc("layer.onnx", *FLAGS, "-o", "layer.plan")
    work = []
    for steps, batch in [(4, 3), (7, 3), (1, 18)]:
        inputs = {"x": np.random.default_rng(1).normal(size=(steps, batch, FEATURES))}
        inputs["x"] = inputs["x"].astype(np.float32)
        if options.get("lengths"):
            inputs["lengths"] = steps - np.arange(batch, dtype=np.int32) % steps
        for name, values in inputs.items():
            np.save(tmp_path / f"{name}.npy", values)
        given = [f"--input={name}={name}.npy" for name in inputs]
        aotc("interpret", "layer.onnx", *given, "-o", "expected.npz")
        environment = simulated(program, trace=tmp_path / "trace")
        aotc("run", "layer.plan", *given, "-o", "found.npz", env=environment)
        with np.load(tmp_path / "expected.npz") as wanted, np.load(tmp_path / "found.npz") as found:
            for name in wanted.files:
                np.testing.assert_allclose(found[name], wanted[name], atol=1e-5)
        work.append(count_work((tmp_path / "trace").read_text().splitlines()))
    assert work[1] - work[0] == 2 * (7 - 4) * launches


def exchanging_loop(rounds):
    """Two states change places, two are one value, and one of those is stacked twice."""
    net, body = networks.Network(), Graph()
    row, first, second, third, fourth = (body.var(name) for name in ("row", "a", "b", "c", "d"))
    total = body.op("elemwise_add", "add", body.op("elemwise_mul", "scale", row, third), first)
    turned = body.op("reverse", "turn", body.op("elemwise_sub", "less", total, fourth), axis=0)
    inputs = [net.input(rounds, 8), *(net.input(8) for _ in range(4))]
    places = {"in_data_locs": "[0]", "in_state_locs": "[1, 2, 3, 4]", "remain_locs": "[]"}
    head = net.op("_foreach", *inputs, num_args=6, num_outputs=6, num_out_data=2, **places)
    net.graph.nodes[-1]["subgraphs"] = [body.document(total, total, second, first, turned, turned)]
    return net.case(*([head[0], output, 0] for output in range(6)))


@pytest.mark.parametrize("rounds", [1, 4, 5])
def test_carried_values_end_where_they_belong(program, simulate, tmp_path, rounds):
    case = networks.solve(program, exchanging_loop(rounds), tmp_path)
    made = networks.write_trial(program, [case], tmp_path, "--arch", "sm_90")
    assert [step["label"] for step in made.facts["steps"]].count("renaming") == 2 * 4 + 1
    simulate("check_plan", made.plan, made.data)
