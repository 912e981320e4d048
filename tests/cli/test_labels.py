"""Labels, a version and the source's digest: from files, through a plan, to what is printed."""

import hashlib
import json
import os
import shutil
import zipfile

import numpy as np
import onnx
import pytest

from tests.mxnet_files import Graph
from tests.onnx_files import noise, parse

NAMES = ["n01 tench, Tinca tinca", "crème brûlée", "[猫]"]
LINES = "\n".join(NAMES)


@pytest.fixture
def facts(aotc, tmp_path):
    """Compiles a model with two outputs of three scores and one of six, and describes its plan."""
    graph = Graph()
    data = graph.var("data")
    heads = [graph.op(name, name, data) for name in ["relu", "negative"]]
    both = graph.op("Concat", "both", *heads, num_args=2, dim=1)
    (tmp_path / "net-symbol.json").write_text(graph.text(*heads, both))

    def describe(*flags, status=0):
        done = aotc("net-symbol.json", "--shape=data=2,3", *flags, "-o", "net.plan", status=status)
        return done.stderr if status else json.loads(aotc("inspect", "net.plan", "--json").stdout)

    return describe


def labels_in(facts):
    return {entry["output"]: entry["labels"] for entry in facts["labels"]}


FILES = {
    "lines": LINES.encode(),
    "notepad": (LINES + "\n\n").replace("\n", " \r\n").encode("utf-8-sig"),
    "powershell": (LINES + "\n").replace("\n", "\r\n").encode("utf-16"),
    "old mac": LINES.replace("\n", "\r").encode(),
    "list": json.dumps(NAMES, ensure_ascii=False, indent=1).encode("utf-8-sig"),
    "map": json.dumps({i: NAMES[i] for i in [2, 0, 1]}).encode(),
    "reverse map": json.dumps({NAMES[i]: i for i in [2, 0, 1]}).encode(),
    "config": json.dumps({"layers": 2, "id2label": dict(enumerate(NAMES))}).encode(),
    "keras": json.dumps({i: name.split(" ", 1) for i, name in enumerate(NAMES)}).encode(),
}


@pytest.mark.parametrize("kind", FILES)
def test_files_as_users_have_them(facts, tmp_path, kind):
    (tmp_path / "a=b").write_bytes(FILES[kind])
    assert labels_in(facts("--labels", "a=b")) == {"relu_output": NAMES, "negative_output": NAMES}


def test_a_blank_line_keeps_its_place_and_a_bracket_is_no_json(facts, tmp_path):
    (tmp_path / "words").write_text("[PAD]\n\nlast\n")
    assert labels_in(facts("--labels=words"))["relu_output"] == ["[PAD]", "", "last"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"name\na\nb\nc", "4 labels, and no output has as many"),
        (b"name\na\nb\nc", "a heading"),
        (b"\n \n", "no labels"),
        (b"a\ncr\xe8me\nc", "class 1 is not UTF-8"),
        (b'{"1": "a", "2": "b", "3": "c"}', "numbered from 0 to 2"),
        (b'{"a": 0, "b": 0, "c": 1}', "each once"),
        (b'{"a": "b"}', "a class's number"),
        (b'["a", null, "c"]', "class 1 is no text"),
        (b'["a", "b"', "invalid JSON"),
        (b"{0: 'a',\n 1: 'b',\n 2: 'c'}", "json.dump"),
        (b"\x93NUMPY\1\0v\0{", "no text"),
    ],
)
def test_bad_files(facts, tmp_path, content, complaint):
    (tmp_path / "names.txt").write_bytes(content)
    message = facts("--labels=names.txt", status=1)
    assert complaint in message and "names.txt" in message


def test_broken_json_is_not_taken_for_lines(facts, tmp_path):
    (tmp_path / "names.json").write_text('// classes\n["a", "b",\n"c"]')
    assert "invalid JSON at line 1" in facts("--labels=names.json", status=1)


def test_each_output_may_have_its_own(aotc, facts, tmp_path):
    (tmp_path / "three").write_text(LINES)
    (tmp_path / "six").write_text("\n".join("abcdef"))
    found = labels_in(facts("--labels=negative_output=three", "--labels=six", "--batch=1,2"))
    assert found == {"negative_output": NAMES, "both_output": list("abcdef")}
    assert "two files" in facts("--labels=three", "--labels=three", status=1)
    assert "called 'both_output'" in facts("--labels=both_output=three", status=1)
    aotc("net-symbol.json", "--shape=data=2,3", "--labels=six", "-o", "six", status=1)
    assert (tmp_path / "six").read_text().startswith("a")


def test_run_prints_the_best_with_labels_as_text(aotc, facts, tmp_path):
    (tmp_path / "names").write_text(json.dumps(["zero", "%s\x1b[2J\n", "two"]))
    facts("--labels=relu_output=names", "--model-version=\x1b1.0")
    np.save(tmp_path / "x.npy", np.array([[1, 3, 2], [0.5, -1, 0]], np.float32))
    printed = aotc("run", "net.plan", "--input=data=x.npy", "--top=2").stdout.split("\n\n")
    assert [line.split() for line in printed[0].splitlines()[1:]] == [
        ["row", "0"],
        ["3", "1", "%s\\x1b[2J\\x0a"],
        ["2", "2", "two"],
        ["row", "1"],
        ["0.5", "0", "zero"],
        ["0", "1", "%s\\x1b[2J\\x0a"],
    ]
    assert [line.split() for line in printed[2].splitlines()[2:4]] == [["3", "1"], ["2", "2"]]
    text = aotc("inspect", "net.plan").stdout
    assert "3 labels: zero; %s\\x1b" in text and "Version  \\x1b1.0" in text


def test_a_model_server_archive_brings_its_labels_and_the_same_digest(aotc, digits, tmp_path):
    graph, weights = ((digits / name).read_bytes() for name in ["model.json", "model.params"])

    def compiled(synset):
        with zipfile.ZipFile(tmp_path / "net.mar", "w") as archive:
            archive.writestr("MAR-INF/MANIFEST.json", json.dumps({"model": {"modelName": "net"}}))
            archive.writestr("net-symbol.json", graph)
            archive.writestr("net-0000.params", weights)
            archive.writestr("synset.txt", synset)
        said = aotc("net.mar", "-o", "net.plan").stderr
        return said, json.loads(aotc("inspect", "net.plan", "--json").stdout)

    said, found = compiled("\r\n".join("abcdefghij"))
    assert "using the labels in" in said
    assert labels_in(found) == {"softmax_output": list("abcdefghij")}
    assert found["source_digest"] == "sha256:" + hashlib.sha256(graph + weights).hexdigest()
    assert found["version"] is None

    # Other paths and other times give the same plan.
    shutil.unpack_archive(tmp_path / "net.mar", tmp_path / "elsewhere", "zip")
    os.utime(tmp_path / "elsewhere/net-0000.params", (1, 1))
    aotc("elsewhere/net-symbol.json", "-o", "other.plan")
    assert (tmp_path / "other.plan").read_bytes() == (tmp_path / "net.plan").read_bytes()

    for synset, notice in [("a\nb", "gets no labels"), (b"\xff\xff", "was ignored")]:
        said, found = compiled(synset)
        assert notice in said and found["labels"] == []


def test_the_digest_covers_an_onnx_model_s_other_files(aotc, tmp_path):
    text = "g (float[4] x) => (float[4] y) { s = Add (x, a) y = Mul (s, b) }"
    model = parse(text, a=noise(4), b=noise(4) + 1)
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0
    )
    aotc("m.onnx", "-o", "m.plan")
    files = (tmp_path / "m.onnx").read_bytes() + (tmp_path / "w").read_bytes()
    assert hashlib.sha256(files).hexdigest() in aotc("inspect", "m.plan").stdout
