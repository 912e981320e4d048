"""SageMaker's and Model Server's addresses, with files as clients really send them."""

import gzip
import io
import json

import numpy as np
import pytest

from tests.mxnet_files import ramp
from tests.serve.plans import ODD_NAME, TABLE, dense_result
from tests.serve.servers import Server, npy

ROWS = np.array([[1, 2, 3], [-4, 0.5, 6]], np.float32)
RESULT = dense_result(ROWS).tolist()
CSV = "1,2,3\n-4,0.5,6\n"
DENSE = "/predictions/dense"


@pytest.fixture(scope="module")
def server(program, plan):
    with Server(program, *map(plan, ["dense", "lookup", "masked", "planes"])) as running:
        yield running


@pytest.mark.parametrize(
    "body",
    [
        CSV,
        CSV.strip(),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\r\r\n"),
        '\n"1", 2 ,+3\n\n-4.,.5,6E0\n\n',
        "1;2;3;\n  \n-4;0.5;6;\n;;;\n",
        CSV.replace(",", "\t"),
        json.dumps(ROWS.tolist(), indent=1),
        json.dumps({"data": ROWS.tolist()}),
        json.dumps({"instances": ROWS.tolist()}),
        npy(ROWS),
        npy(np.asfortranarray(ROWS.astype(">f8"))),
    ],
    ids=repr,
)
def test_every_spelling_gives_the_same_answer(server, body):
    assert server.post(DENSE, body, {"Content-Type": "application/octet-stream"}).json() == RESULT


@pytest.mark.parametrize(
    "words",
    [
        ["-T", "rows"],
        ["-T", "-"],
        ["--data-binary", "@rows"],
        ["--data-binary", "@rows", "-H", "Expect: 100-continue"],
        ["--data-binary", "@rows", "-H", "Transfer-Encoding: chunked"],
        ["--data-binary", "@rows.gz", "-H", "Content-Encoding: gzip", "--compressed"],
        ["-F", "data=@rows"],
        ["-F", "file=@rows", "-H", "Transfer-Encoding: chunked"],
        ["--data-urlencode", "data@rows"],
        ["--http1.0", "--data-binary", "@rows"],
    ],
    ids=" ".join,
)
def test_the_ways_of_curl(server, tmp_path, words):
    content = npy(np.tile(ROWS, (7000, 1)))  # more than one read takes
    (tmp_path / "rows").write_bytes(content)
    (tmp_path / "rows.gz").write_bytes(gzip.compress(content[:99]) + gzip.compress(content[99:]))
    assert server.curl(DENSE, *words, cwd=tmp_path, input=content) == RESULT * 7000


def test_several_inputs_go_by_name(server, tmp_path):
    wanted = [[3], [4]]
    body = json.dumps({"mask": [0, 1], "data": [[1, 2], [3, 4]]})
    assert server.post("/predictions/masked", body).json() == wanted
    (tmp_path / "data.csv").write_text("1,2\n3,4\n")
    words = ["-F", "mask=[0,1]", "-F", "data=@data.csv"]
    assert server.curl("/predictions/masked", *words, cwd=tmp_path) == wanted
    assert server.post("/predictions/masked", "1,2").refuses(400, "'data' and 'mask'")


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        ("0,1,2,3,4,5", (1, 1, 2, 3)),
        ("0,1,2,3\n4,5,6,7", (2, 1, 2, 2)),
        ("[[0, 1], [2, 3]]", (1, 1, 2, 2)),
        ("[[[0, 1, 2], [3, 4, 5]]]", (1, 1, 2, 3)),
    ],
)
def test_flat_rows_and_single_samples_get_their_axes(server, body, shape):
    data = np.arange(np.prod(shape)).reshape(shape)
    assert server.post("/predictions/planes", body).json() == {
        f"{ODD_NAME}!_output": (-data).tolist(),
        "most_output": data.max(axis=(1, 2, 3)).tolist(),
    }


@pytest.mark.parametrize("body", ["4\n0", "4,0", "[4.0, 0]", npy(np.uint8([4, 0]))], ids=repr)
def test_a_vector_is_a_row_or_a_column(server, body):
    assert server.post("/predictions/lookup", body).json() == TABLE[[4, 0]].tolist()


@pytest.mark.parametrize(
    ("model", "body", "status", "complaint"),
    [
        ("dense", "", 400, "nothing was sent"),
        ("dense", "a,b,c\n" + CSV, 400, "line 1, column 1: 'a' is not a number"),
        ("dense", "1,5;2,5;3", 400, "column 1: '1,5' is not a number"),
        ("dense", "1,2,3\n,,\n4,5,6", 400, "line 2, column 1: a number is missing"),
        ("dense", "1,2,\n4,5,6", 400, "line 2 has 3 numbers"),
        ("dense", ",,", 400, "no numbers"),
        ("dense", "1,2,3\r\n4,,6", 400, "line 2, column 2: a number is missing"),
        ("dense", "1,2,3\n4,5", 400, "line 2 has 2 numbers"),
        ("dense", "1,2,3,4,5,6", 400, "(1, 6)"),
        ("dense", "[[1, 2, 3], [4, 5, 6],]", 400, "element 6"),
        ("dense", "[1, 2, 3]\n[4, 5, 6]", 400, "not valid JSON"),
        ("dense", "[" * 50 + "]" * 50, 400, "over 12 axes"),
        ("dense", '{"date": [1, 2, 3]}', 400, "no input 'date'"),
        ("dense", npy(ROWS)[:-1], 400, "truncated"),
        ("dense", CSV.encode("utf-16"), 415, "UTF-8"),
        ("lookup", "1\n\n2", 400, "line 2, column 1: a number is missing"),
        ("lookup", "1.5", 400, "int64 cannot hold 1.5"),
        ("lookup", "9007199254740993.0", 400, "int64 cannot hold"),
        ("planes", npy(ramp(1, 2, 2, 1)), 400, "(1, 2, 2, 1)"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(server, model, body, status, complaint):
    assert server.post(f"/predictions/{model}", body).refuses(status, complaint)


def test_faults_of_the_wrapping_are_named(server):
    cut = gzip.compress(CSV.encode())[:-4]
    assert server.post(DENSE, cut, {"Content-Encoding": "gzip"}).refuses(400, "cut short")
    assert server.post(DENSE, CSV, {"Content-Encoding": "br"}).refuses(415, "'br'")
    form = f'--edge\r\nContent-Disposition: form-data; name="data"\r\n\r\n{CSV}'
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert server.post(DENSE, form + "\r\n--edge--\r\n", headers).json() == RESULT
    assert server.post(DENSE, form, headers).refuses(400, "cut short")
    assert server.call().head("POST", DENSE, {"Transfer-Encoding": "gzip"}).answer().refuses(501)


def test_the_answer_has_a_form_that_is_accepted(server):
    def ask(accept, path=DENSE, body=CSV):
        return server.post(path, body, {"Accept": accept})

    np.testing.assert_array_equal(ask("application/x-npy").array(), np.float32(RESULT), strict=True)
    for accept in ["text/csv", "*/*, TEXT/CSV", "application/json; q=0.5, text/*"]:
        assert np.loadtxt(io.BytesIO(ask(accept).body), delimiter=",").tolist() == RESULT
    assert ask("text/html, text/csv;q=0, */*; q=.2").json() == RESULT
    assert ask("image/png").refuses(406, "text/csv")
    planes = "/predictions/planes", "1,2,3,4"
    assert ask("text/csv", *planes).refuses(406, "?output=NAME", "'most_output'")
    assert ask("text/csv", planes[0] + "?output=most_output", planes[1]).body == b"4\n"
    assert ask("application/x-npz", *planes).array()["most_output"] == [4]


def test_the_largest_scores(server):
    best = [[{"index": int(np.argmax(row)), "probability": max(row)}] for row in RESULT]
    assert server.post(DENSE + "?top=1", CSV).json() == best
    assert server.post(DENSE + "?top=1", "[1, 2, 3]").json() == best[0]
    assert server.post(DENSE + "?top=-1", CSV).refuses(400, "?top=")


def test_wrong_addresses_and_methods_keep_the_connection(server):
    call = server.call()
    assert call.post("/predict", CSV).answer(keep=True).refuses(404, "/predictions/NAME")
    assert call.post("/invocations", CSV).answer(keep=True).refuses(400, "Target-Model", "'dense'")
    answer = call.head("GET", DENSE, {}).answer(keep=True)
    assert answer.refuses(405) and answer.headers["Allow"] == "POST, PUT"
    target = {"X-Amzn-SageMaker-Target-Model": "dense"}
    assert call.post("/invocations", CSV, target).answer().json() == RESULT


def test_as_sagemaker_starts_it(program, plan, tmp_path):
    (tmp_path / "model.plan").symlink_to(plan("dense"))
    with Server(program.with_name("aotc-serve"), tmp_path, "serve") as server:
        assert (
            server.get("/ping").json() == server.post("/ping", "").json() == {"status": "Healthy"}
        )
        headers = {"Content-Type": "text/csv", "Accept": "application/json"}
        assert server.post("/invocations", CSV, headers).json() == RESULT
