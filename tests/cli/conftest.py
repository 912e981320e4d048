import json

import numpy as np
import pytest


@pytest.fixture
def write_graph(tmp_path):
    """Writes model.json from rows of (operator, name, input positions), with the given heads."""

    def write(*rows, heads):
        nodes = [
            {"op": op, "name": name, "inputs": [[i, 0, 0] for i in inputs]}
            for op, name, inputs in rows
        ]
        graph = {
            "nodes": nodes,
            "arg_nodes": [i for i, node in enumerate(nodes) if node["op"] == "null"],
            "heads": [[i, 0, 0] for i in heads],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        (tmp_path / "model.json").write_text(json.dumps(graph))

    return write


@pytest.fixture
def arithmetic(write_graph, tmp_path):
    """model.json gives the sum and the difference of a.npy and b.npy, which this returns."""
    write_graph(
        ("null", "a", []),
        ("null", "b", []),
        ("elemwise_add", "sum", [0, 1]),
        ("elemwise_sub", "difference", [0, 1]),
        heads=[2, 3],
    )
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    b = a * a + 0.5
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    return a, b


@pytest.fixture
def plan(aotc, arithmetic):
    aotc("model.json", "--shape", "a=2,3", "--shape", "b=2,3", "-o", "model.plan")
    return "model.plan"
