"""Pictures and labels, which the server must read as the command does."""

import io
import json
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.serve.plans import ODD_NAME
from tests.serve.servers import Server

LABELS = [*"0123456", ODD_NAME.replace("\n", " "), *"89"]
DIGITS = "/predictions/digits"


@pytest.fixture(scope="module")
def files(program, digits, tmp_path_factory):
    """The plan, and a large seven as PNG and as a JPEG that is stored on its side."""
    folder = tmp_path_factory.mktemp("pictures")
    (folder / "labels.json").write_text(json.dumps(LABELS))
    flags = ["--pixels=data=gray:resize=8:crop=8:scale=16/255", "--labels=labels.json"]
    subprocess.run([program, digits, *flags, "-o", "digits.plan"], cwd=folder, check=True)
    seven = Image.open(digits / "seven.pgm").resize((64, 64)).convert("RGB")
    seven.save(folder / "seven.png")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    seven.transpose(Image.Transpose.ROTATE_90).save(folder / "seven.jpg", exif=exif)
    return folder


@pytest.fixture(scope="module")
def server(program, plan, files):
    with Server(program, files / "digits.plan", plan("dense"), "--max-pixels=4096") as running:
        yield running


@pytest.mark.parametrize("name", ["seven.jpg", "seven.png"])
def test_it_answers_as_the_command_does(aotc, server, files, tmp_path, name):
    aotc("run", files / "digits.plan", f"--input=data={files / name}", "-o", "scores.npy")
    scores = np.load(tmp_path / "scores.npy")
    for words in (["-T", name], ["-F", f"data=@{name}"]):
        best = server.curl(DIGITS, *words, cwd=files)
        assert [entry["index"] for entry in best] == np.argsort(-scores[0])[:5].tolist()
        assert best[0]["class"] == LABELS[7]
        assert np.float32(best[0]["probability"]) == scores[0, 7]
    picture, target = (files / name).read_bytes(), {"X-Amzn-SageMaker-Target-Model": "digits"}
    for whole in [
        server.post(DIGITS + "?top=0", picture).json(),
        server.post("/invocations", picture, target).json(),
        server.post(DIGITS, picture, {"Accept": "application/x-npy"}).array(),
    ]:
        np.testing.assert_array_equal(np.float32(whole), scores, strict=True)


def test_classification_gives_labels(server, files):
    pixels = np.asarray(Image.open(files / "seven.png").convert("L"))
    tensor = {"name": "data", "datatype": "UINT8", "shape": [1, 64, 64, 1], "data": pixels.tolist()}
    name = server.get("/v2/models/digits").json()["outputs"][0]["name"]
    request = {"inputs": [tensor], "outputs": [{"name": name, "parameters": {"classification": 2}}]}
    (output,) = server.post("/v2/models/digits/infer", json.dumps(request)).json()["outputs"]
    assert output["shape"] == [1, 2] and output["data"][0].endswith(f":7:{LABELS[7]}")


def encoded(width, height, kind):
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, kind)
    return file.getvalue()


def test_faults_are_named(server, files):
    picture = (files / "seven.jpg").read_bytes()
    for kind in ["JPEG", "PNG"]:
        assert server.post(DIGITS, encoded(64, 65, kind)).refuses(413, "4096", "--max-pixels")
    assert server.post(DIGITS, picture[:-200]).refuses(400, "JPEG")
    as_text = {"Content-Type": "application/x-www-form-urlencoded"}
    stripped = (files / "seven.png").read_bytes().translate(None, b"\r\n")
    assert server.post(DIGITS, stripped, as_text).refuses(400, "PNG", "-T")
    assert server.post("/v2/models/digits/infer", picture).refuses(400, "/predictions/NAME")
    assert server.post(DIGITS, encoded(8, 8, "GIF")).refuses(415, "GIF")
    assert server.post("/predictions/dense", picture).refuses(400, "--pixels")
    assert server.post("/predictions/dense", "BMI,age,height\n1,2,3").refuses(400, "no header")
