import json

import numpy as np
import pytest

CHANNELS, SIDE = 32, 28


@pytest.fixture
def towers(tmp_path):
    """Writes x.npy and model.json: three towers of convolutions, joined by a node of this name."""

    def write(name="joined"):
        random = np.random.default_rng(0)
        nodes, weights = [], {}

        def add(op, node_name, inputs=(), **attrs):
            entries = [[i, 0, 0] for i in inputs]
            attrs = {key: str(value) for key, value in attrs.items()}
            nodes.append({"op": op, "name": node_name, "attrs": attrs, "inputs": entries})
            return len(nodes) - 1

        x = add("null", "x", __shape__=(1, CHANNELS, SIDE, SIDE))
        tops = []
        for tower, size in enumerate([1, 3, 5]):
            top = x
            for level in range(2):
                layer = f"conv{tower}_{level}"
                shape = (CHANNELS, CHANNELS, size, size)
                weights[f"{layer}_weight"] = random.normal(0, 0.1, shape).astype(np.float32)
                inputs = [top, add("null", f"{layer}_weight")]
                window = {"kernel": (size, size), "pad": (size // 2, size // 2)}
                top = add("Convolution", layer, inputs, num_filter=CHANNELS, no_bias=True, **window)
                top = add("tanh", f"tanh{tower}_{level}", [top])
            tops.append(top)
        joined = add("Concat", "concat", tops, num_args=len(tops))
        graph = {
            "heads": [[add("softmax", name, [joined], axis=1), 0, 0]],
            "nodes": nodes,
            "arg_nodes": [i for i, node in enumerate(nodes) if node["op"] == "null"],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        (tmp_path / "model.json").write_text(json.dumps(graph))
        np.savez(tmp_path / "weights.npz", **weights)
        x = random.normal(size=(1, CHANNELS, SIDE, SIDE))
        np.save(tmp_path / "x.npy", x.astype(np.float32))
        return ["model.json", "--params", "weights.npz"]

    return write
