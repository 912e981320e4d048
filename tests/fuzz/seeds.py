"""The inputs that each fuzz target starts from, made out of the project's own files."""

import gzip
import io
import json
import subprocess
import tarfile
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from tests.cli import test_labels
from tests.differential.operator_cases import Case, Runner, pack
from tests.io import test_pictures
from tests.mxnet_files import DTYPE_IDS, Graph, carrying, params_bytes, ramp

ROOT = Path(__file__).parents[2]
SPARSE = ROOT / "tests/frontend/mxnet/sparse/recorded"
DIGITS = [ROOT / "models/digits/model.json"]
SPARSE_SHAPES = {"x": [5, 9], "tall": [5, 3], "ids": [2, 3]}
# Operators whose plans have what few others do: loops, branches, routines and library calls.
PLANNED = ["_cond", "_foreach", "_while_loop", "topk", "_linalg_potrf", "_contrib_box_nms", "RNN"]
GPU = ["--target", "cuda", "--arch", "sm_90"]
MOST_BYTES = 1 << 16
ONNX_SEEDS = 4


def small_files(pattern):
    found = [
        path for top in ("examples", "models", "tests") for path in (ROOT / top).rglob(pattern)
    ]
    return [path.read_bytes() for path in sorted(found) if path.stat().st_size <= MOST_BYTES]


def families():
    paths = sorted((ROOT / "tests/differential/recorded").glob("*.jsonl"))
    return [[Case.from_json(line) for line in path.read_text().splitlines()] for path in paths]


def cases():
    return [case for family in families() for case in family]


def case_by_operator():
    """With weights as inputs, so that nothing is folded away."""
    return {c.operator(): replace(c, inputs=c.inputs | c.weights, weights={}) for c in cases()}


def tar(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members.items():
            about = tarfile.TarInfo(name)
            about.size = len(content)
            archive.addfile(about, io.BytesIO(content))
    return out.getvalue()


def declared_graph(case):
    graph, inputs, weights = pack([case])
    arrays = inputs | weights
    for node in graph["nodes"]:
        if node["name"] in arrays:
            array = arrays[node["name"]]
            dtype = DTYPE_IDS.index(array.dtype.name)
            node["attrs"] = {"__shape__": str(array.shape), "__dtype__": str(dtype)}
    return json.dumps(graph, separators=(",", ":")).encode()


def graph(_program):
    yield from small_files("model.json") + small_files("*-symbol.json")
    yield from (declared_graph(case) for case in cases())
    yield tar({path.name: path.read_bytes() for path in DIGITS[0].parent.glob("model.*")})
    shapes = [{"name": name, "shape": shape} for name, shape in SPARSE_SHAPES.items()]
    yield tar(
        {
            "model-symbol.json": (SPARSE / "operators/model.json").read_bytes(),
            "model-0000.params": (SPARSE / "operators/model.params").read_bytes(),
            "model-shapes.json": json.dumps(shapes).encode(),
        }
    )


def attributes(_program):
    for case in cases():
        *variables, call = case.nodes
        if any(node["op"] != "null" for node in variables) or "subgraphs" in call:
            continue
        arrays = [
            (case.inputs | case.weights).get(variables[i]["name"]) for i, *_ in call["inputs"]
        ]
        lines = [call["op"], *["numpy"] * case.numpy_shapes]
        lines += [f"{array.dtype} {array.shape}" for array in arrays if array is not None]
        lines += [f"{key}={value}" for key, value in call.get("attrs", {}).items()]
        yield "\n".join(lines).encode()


def params(_program):
    yield from small_files("*.params") + small_files("*.nd")
    for version in range(4):
        yield params_bytes({"arg:a": ramp(2, 3), "aux:b": ramp(1)}, version=version)
    yield from (params_bytes({"a": ramp(3, dtype=dtype)}) for dtype in DTYPE_IDS)


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def members(arrays, folder=""):
    return b"".join(
        f"\n@member {folder}{name}.npy\n".encode() + npy(a) for name, a in arrays.items()
    )


def numpy(_program):
    yield from small_files("*.npy") + small_files("*.npz")
    for dtype in DTYPE_IDS:
        yield npy(ramp(2, 3, dtype=dtype))
        yield npy(ramp(2, 1, 3, dtype=np.dtype(dtype).newbyteorder(">")).T)
    rows = {"format": b"row_sparse", "data": ramp(2, 3), "indices": [0, 2], "shape": [4, 3]}
    matrix = rows | {"format": b"csr", "data": ramp(2), "indptr": [0, 1, 1, 2, 2]}
    yield members(matrix)
    yield members(matrix, "arg:a/") + members(rows, "b/") + members({"c": ramp(2)})


def compile_model(program, words, folder):
    """The plan, and the IR after each pass."""
    command = [program, *words, "--dump-ir", "all", "-o", "model.plan"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return (Path(folder) / "model.plan").read_bytes(), done.stdout


def compile_cases(program, chosen, *flags):
    with tempfile.TemporaryDirectory() as folder:
        command, _ = Runner(program, flags=flags).lay_out(chosen, Path(folder))
        return compile_model(program, command[1:-2], folder)


def ir(program):
    samples = [case for family in families() for case in family[:: len(family) // 3 + 1]]
    known = case_by_operator()
    for case in samples + [known[name] for name in [*PLANNED, "Convolution", "FullyConnected"]]:
        dumps = compile_cases(program, [case])[1].split(b"# after ")[1:]
        yield from (dump.partition(b"\n")[2] for dump in (dumps[0], dumps[-1]))


def open_model(folder):
    """Its plan has symbols, a guard, a routine and a counted output."""
    graph = Graph()
    pairs = graph.op("Reshape", "pairs", graph.op("sort", "sorted", "data"), shape=(0, -1, 2))
    graph.op("_contrib_boolean_mask", "kept", pairs, "mask")
    (folder / "open.json").write_text(graph.text())
    return ["open.json", "--shape=data=N,C", "--shape=mask=N"]


def model_with_state(folder):
    graph, heads, flags = carrying()
    (folder / "carrying.json").write_text(graph.text(*heads))
    return ["carrying.json", *flags]


def plan(program):
    known = case_by_operator()
    for name in PLANNED:
        yield compile_cases(program, [known[name]])[0]
    mixture = [known[name] for name in ("Convolution", "batch_dot", "topk", "_while_loop")]
    yield compile_cases(program, mixture, "--prefer-library", "--streams", "4")[0]
    yield compile_cases(program, [known["relu"]], "--cpu", "x86-64-v2,x86-64-v3")[0]
    tables = [SPARSE / "operators/model.json", "--csr", "x=64", "--mutable", "table"]
    tables += [
        f"--shape={name}={rows},{columns}" for name, (rows, columns) in SPARSE_SHAPES.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        varying = open_model(Path(folder)), model_with_state(Path(folder))
        for words in tables, [*DIGITS, "--batch", "1,2"], *varying:
            yield compile_model(program, words, folder)[0]
    try:
        yield compile_cases(program, mixture, *GPU)[0]
    except subprocess.CalledProcessError:
        print("plan: no seed is a CUDA plan, as this aotc cannot compile one")


def onnx(program):
    """The first few of ONNX's own tests of each operator: as they are, with weights, and open."""
    seen = Counter()
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        tests = load_model_tests(kind="node")
    for test in tests:
        graph, values = test.model.graph, test.data_sets[0][0]
        seen[graph.node[-1].op_type] += 1
        if seen[graph.node[-1].op_type] > ONNX_SEEDS or not graph.input:
            continue
        yield test.model.SerializeToString()
        for port, value in zip(graph.input[1:], values[1:], strict=False):
            if isinstance(value, np.ndarray | np.generic):
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
        yield test.model.SerializeToString()
        for axis in graph.input[0].type.tensor_type.shape.dim:
            axis.dim_param = f"size{axis.dim_value}"
        yield test.model.SerializeToString()


def request(_program):
    """The kept requests, and those that are not text. requests.c gives the form."""
    yield from kept("request")
    image = ramp(1, 4, 6, 6)
    for array in (image, image[0].astype(">f8"), image.reshape(1, -1).astype(np.int16)):
        yield b"/predictions/standalone\naccept application/x-npy\n\n" + npy(array)
    yield b"/predictions/tables\nencoding gzip\n\n" + gzip.compress(b"1,2,3", mtime=0)
    yield b"/v2/models/standalone/infer\nlength 0\n\n" + image.tobytes()
    tensor = {"name": "ids", "datatype": "INT32", "shape": [3]}
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": 12}}]})
    yield f"/v2/models/tables/infer\nlength {len(head)}\n\n{head}".encode() + bytes(12)


def kept(target):
    return (path.read_bytes() for path in sorted((ROOT / "tests/fuzz/kept" / target).iterdir()))


def picture(_program):
    yield from kept("picture")
    yield from test_pictures.FILES.values()


def labels(_program):
    yield from kept("labels")
    yield from test_labels.FILES.values()


MAKERS = {
    maker.__name__: maker
    for maker in (graph, attributes, params, numpy, ir, plan, onnx, request, picture, labels)
}
