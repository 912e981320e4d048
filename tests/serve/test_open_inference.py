"""The Open Inference Protocol, through Triton's own client and by hand."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.mxnet_files import assert_says, ramp
from tests.serve.plans import ODD_NAME, TABLE, TYPES, dense_result
from tests.serve.servers import JSON_LENGTH, Server

MODELS = ["dense", "lookup", "masked", "copies", "planes"]
INFER = "/v2/models/dense/infer"


@pytest.fixture(scope="module")
def server(program, plan):
    with Server(program, *map(plan, MODELS)) as running:
        yield running


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}", concurrency=4) as opened:
        yield opened


def tensors(arrays, binary=True):
    inputs = []
    for name, array in arrays.items():
        inputs.append(triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    return inputs


def test_health_and_metadata(client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("dense") and client.is_model_ready("dense", "1")
    assert not client.is_model_ready("dense", "2") and not client.is_model_ready("other")
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert [model["name"] for model in client.get_model_repository_index()] == MODELS
    assert client.get_model_metadata("dense") == {
        "name": "dense",
        "versions": ["1"],
        "platform": "aotc_plan",
        "inputs": [{"name": "data", "datatype": "FP32", "shape": [-1, 3]}],
        "outputs": [{"name": "fc_output", "datatype": "FP32", "shape": [-1, 4]}],
    }
    assert client.get_model_metadata("masked")["outputs"][0]["shape"] == [2, -1]
    assert client.get_model_config("planes")["input"] == [
        {"name": ODD_NAME, "data_type": "TYPE_FP32", "dims": [-1, 1, 2, -1]}
    ]


def extremes(name):
    if name == "bool":
        return np.array([True, False, True])
    if name.startswith("float"):
        info = np.finfo(name)
        edges = [info.min, info.max, info.smallest_subnormal, np.inf, -np.inf, np.nan, -0.0]
        return np.array([*edges, 0.1, 1 / 3], name)
    return np.array([np.iinfo(name).min, np.iinfo(name).max, 1], name)


@pytest.mark.parametrize("binary_in", [False, True])
@pytest.mark.parametrize("binary_out", [False, True])
def test_every_type_keeps_its_bits(client, binary_in, binary_out):
    arrays = {name: extremes(name) for name in reversed(TYPES)}
    outputs = [triton.InferRequestedOutput(f"{name}_copy_output", binary_out) for name in arrays]
    result = client.infer("copies", tensors(arrays, binary_in), outputs=outputs)
    for name, array in arrays.items():
        copy = result.as_numpy(f"{name}_copy_output")
        assert (copy.dtype, copy.tobytes()) == (array.dtype, array.tobytes())
        assert ("data" in result.get_output(f"{name}_copy_output")) != binary_out


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_any_batch_with_any_compression(client, compression):
    rows = ramp(30000, 3) % 8
    result = client.infer(
        "dense",
        tensors({"data": rows}),
        model_version="1",
        request_id=ODD_NAME,
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    np.testing.assert_array_equal(result.as_numpy("fc_output"), dense_result(rows))
    assert result.get_response()["id"] == ODD_NAME


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("mask", [[1, 0, 1], [0, 0], [], [1] * 50])
def test_open_and_counted_axes(client, mask, binary):
    data, mask = ramp(len(mask), 2), np.array(mask, np.float32)
    inputs = tensors({"data": data}, binary) + tensors({"mask": mask}, not binary)
    result = client.infer("masked", inputs).as_numpy("turned_output")
    np.testing.assert_array_equal(result, data[mask != 0].T, strict=True)


def test_shape_sets_at_once_and_only_the_wanted_output(client):
    arrays = [ramp(rows, 1, 2, width) for rows in (1, 3) for width in (2, 3)]
    wanted = [triton.InferRequestedOutput(f"{ODD_NAME}!_output")]
    calls = [client.async_infer("planes", tensors({ODD_NAME: a}), outputs=wanted) for a in arrays]
    for array, call in zip(arrays, calls, strict=True):
        result = call.get_result()
        np.testing.assert_array_equal(result.as_numpy(wanted[0].name()), -array)
        assert result.as_numpy("most_output") is None


@pytest.mark.parametrize("binary", [False, True])
def test_classification(client, binary):
    rows = np.array([[1, 1, 1], [-4, -4, -4]], np.float32)
    wanted = [triton.InferRequestedOutput("fc_output", binary, class_count=2)]
    found = client.infer("dense", tensors({"data": rows}), outputs=wanted).as_numpy("fc_output")
    best = [[f"{row[i]:g}:{i}" for i in np.argsort(-row)[:2]] for row in dense_result(rows)]
    assert found.astype(str).tolist() == best


@pytest.mark.parametrize(
    ("model", "arrays", "options", "status", "parts"),
    [
        ("other", {"data": ramp(1, 3)}, {}, "404", ["no model 'other'", "'dense'"]),
        ("dense", {"data": ramp(1, 3)}, {"model_version": "7"}, "404", ["at version '1'"]),
        ("dense", {"x": ramp(1, 3)}, {}, "400", ["no input 'x'; it has 'data'"]),
        ("dense", {"data": ramp(1, 4)}, {}, "400", ["(1, 4)", "(1, 3)"]),
        ("dense", {"data": np.zeros((1, 3))}, {}, "400", ["FP32, and this is FP64"]),
        ("dense", {"data": ramp(1, 3)}, {"sequence_id": 3}, "400", ["keeps no state"]),
        ("masked", {"data": ramp(1, 2)}, {}, "400", ["'mask' is missing"]),
        ("masked", {"data": ramp(1, 2), "mask": ramp(2)}, {}, "400", ["N", "mask"]),
        ("lookup", {"ids": np.array([5])}, {}, "400", ["rows"]),
        ("planes", {"x": ramp(1)}, {}, "400", [ODD_NAME]),
    ],
)
def test_errors_reach_the_client(client, model, arrays, options, status, parts):
    with pytest.raises(InferenceServerException) as raised:
        client.infer(model, tensors(arrays), **options)
    assert raised.value.status() == status
    assert_says(raised.value.message(), *parts)
    result = client.infer("lookup", tensors({"ids": np.array([4])}))
    np.testing.assert_array_equal(result.as_numpy("rows_output"), TABLE[[4]])


def test_no_request_names_a_file(client, server, plan):
    with pytest.raises(InferenceServerException, match="no request loads"):
        client.load_model("doubled", files={"file:1/model.plan": plan("doubled").read_bytes()})
    with pytest.raises(InferenceServerException, match="no request loads"):
        client.unload_model("dense")
    for name in ["doubled", "doubled.plan", "..%2Fdoubled", plan("doubled")]:
        assert server.post(f"/predictions/{name}", "1,2,3").refuses(404)
        target = {"X-Amzn-SageMaker-Target-Model": name}
        assert server.post("/invocations", "1,2,3", target).refuses(404)


def request(top=None, **members):
    tensor = {"name": "data", "datatype": "FP32", "shape": [1, 3], "data": [1, 2, 3]} | members
    return json.dumps({"inputs": [tensor]} | (top or {}))


@pytest.mark.parametrize(
    "text",
    [
        request(data=[[1, 2.0, 3e0]]),
        request({"id": None, "parameters": None, "outputs": []}, parameters=None),
        request({"id": '[1, "', "parameters": {"other": [[1], "x"]}}),
        "\ufeff" + json.dumps(json.loads(request()), indent=2, sort_keys=True),
    ],
)
def test_other_spellings_of_a_request(server, text):
    (output,) = server.post(INFER, text).json()["outputs"]
    assert (output["shape"], output["data"]) == ([1, 4], dense_result([1, 2, 3]).tolist())


def test_tensors_without_json(server):
    answer = server.post(INFER, ramp(2, 3).tobytes(), {JSON_LENGTH: 0})
    assert answer.body[int(answer.headers[JSON_LENGTH]) :] == dense_result(ramp(2, 3)).tobytes()
    assert server.post(INFER, bytes(13), {JSON_LENGTH: 0}).refuses(400, "a multiple of 12")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("[1, 2, 3]", "/predictions/NAME"),
        (request()[:-1], "not valid JSON"),
        (request()[:-5], "ends inside an array"),
        (request(data=[1, 2]), "2 elements"),
        (request(data=[[1, 2], [3]]), "differ in length"),
        (request(data=[1, "2", 3]), "without strings"),
        (request(data=[1, None, 3]), "'null' is not a number"),
        (request(data=[1, 1e39, 3]), "float32 cannot hold 1e+39"),
        (request(data=None), "either"),
        (request(shape=[-1, 3]), "negative"),
        (request(shape=[1 << 62, 4]), "too many elements"),
        (request(shape=[1] * 13), "up to 12"),
        (request(shape=[1, 2.5]), "int64 cannot hold 2.5"),
        (request(data=None, parameters={"binary_data_size": 8}), "must be 12"),
        (request(data=None, parameters={"binary_data_size": 12}), "0 are left"),
        (request(parameters={"shared_memory_region": "r"}), "shared memory"),
        (request({"outputs": [{"name": "fc"}]}), "no output 'fc'"),
        (request({"outputs": [{"name": "fc_output"}] * 2}), "twice"),
        (json.dumps({"inputs": json.loads(request())["inputs"] * 2}), "twice"),
    ],
)
def test_faults_are_named(server, text, complaint):
    assert server.post(INFER, text).refuses(400, complaint)


def test_lengths_must_agree(server):
    text = request()
    assert server.post(INFER, text + "xy", {JSON_LENGTH: len(text)}).refuses(400, "2 bytes after")
    for length in [len(text) + 1, -1, "many"]:
        assert server.post(INFER, text, {JSON_LENGTH: length}).refuses(400, f"is '{length}'")
