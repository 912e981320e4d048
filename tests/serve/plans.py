"""The models that are served. Each function gives a graph, its heads, its weights and its flags."""

import subprocess

import numpy as np

from tests import mxnet_files
from tests.mxnet_files import BIAS, DENSE_WEIGHTS, WEIGHT, Graph, params_bytes, ramp

TYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
ODD_NAME = 'a "b"\\\n\x1b<é>'
TABLE = ramp(5, 2)


def dense_result(rows, scale=1):
    return (np.asarray(rows, np.float32) @ WEIGHT.T + BIAS) * scale


def dense():
    return mxnet_files.dense(), [], DENSE_WEIGHTS, ["--shape=data=1,3", "--batch=1,4"]


def doubled():
    weights = {name: 2 * values for name, values in DENSE_WEIGHTS.items()}
    return mxnet_files.dense(), [], weights, ["--shape=data=1,3", "--model-version=two"]


def library():
    """On most processors, oneDNN takes its sums in another order for a batch."""
    graph = Graph()
    graph.op("FullyConnected", "fc", "data", "weight", num_hidden=64, no_bias=True)
    weights = {"arg:weight": np.random.default_rng(0).random((64, 1000), np.float32)}
    return graph, [], weights, ["--shape=data=1,1000", "--batch=1,16", "--prefer-library"]


def lookup():
    """Its rows are independent, and it fails on an id out of range."""
    graph = Graph()
    graph.op("take", "rows", "table", "ids", mode="raise")
    return graph, [], {"arg:table": TABLE}, ["--shape=ids=1:int64", "--batch=1,4"]


def open_lookup():
    return *lookup()[:3], ["--shape=ids=N:int64", "--extent=N=..4"]


def mixed():
    """Its open set sums one or two rows in another order than its exact ones."""
    return *library()[:3], ["--shape=data=N,1000", "--batch=1,4"]


def wide():
    """Copying its input would cost more than a batch saves."""
    graph = Graph()
    graph.op("max", "most", "data", axis=1)
    return graph, [], None, ["--shape=data=N,40000"]


def centred():
    """Its rows meet."""
    graph = Graph()
    data = graph.var("data")
    graph.op("broadcast_sub", "less", data, graph.op("mean", "mean", data, axis=0, keepdims=True))
    return graph, [], None, ["--shape=data=1,2", "--batch=1,2,4"]


def masked():
    return mxnet_files.masked_rows(), [], None, ["--shape=data=N,2", "--shape=mask=N"]


def copies():
    graph = Graph()
    heads = [graph.op("_copy", f"{name}_copy", name) for name in TYPES]
    return graph, heads, None, [f"--shape={name}={name}_count:{name}" for name in TYPES]


def planes():
    """Two shape sets, two outputs and odd names."""
    graph = Graph()
    data = graph.var(ODD_NAME)
    heads = [
        graph.op("negative", ODD_NAME + "!", data),
        graph.op("max", "most", data, axis=(1, 2, 3)),
    ]
    return graph, heads, None, [f"--shape={ODD_NAME}=1,1,2,{width}" for width in (2, 3)]


def outer():
    """Its arena and its output grow as the square of its input."""
    graph = Graph()
    data = graph.var("data")
    table = graph.op("broadcast_mul", "table", data, graph.op("transpose", "turned", data))
    graph.op("sort", "sorted", table)
    return graph, [], None, ["--shape=data=N,1", "--extent=N=..5000:8"]


def stateful():
    graph, heads, flags = mxnet_files.carrying()
    return graph, heads, None, flags


def gate():
    """A run lasts until the FIFO `gate`, in the server's folder, has been opened and closed."""
    graph = Graph()
    graph.op("Custom", "gate", "data", op_type="gate", fifo="gate")
    return graph, [], None, ["--shape=data=1"]


def write_plan(program, model, path, *flags):
    graph, heads, weights, own_flags = model
    symbol = path.with_name(f"{path.stem}-symbol.json")
    symbol.write_text(graph.text(*heads))
    if weights:
        path.with_name(f"{path.stem}-0000.params").write_bytes(params_bytes(weights))
    command = [program, symbol, *own_flags, *flags, "-o", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return path
