"""`aotc inspect PLAN` as text, JSON, HTML and DOT: they agree, and a name stays a name."""

import json
import re
from html.parser import HTMLParser

import pytest

NAME = "</title><script>\"'&amp;]; é"


@pytest.fixture
def facts(aotc, towers):
    aotc(*towers(NAME + "\\N\x1b"), "--streams", 3, "-o", "model.plan")
    return json.loads(aotc("inspect", "model.plan", "--json").stdout)


def waits(facts):
    """Pairs of a step that signals and a step that waits for it."""
    signaller = {step["signal"]: i for i, step in enumerate(facts["steps"])}
    steps = enumerate(facts["steps"])
    return sorted((signaller[event], i) for i, step in steps for event in step["waits"])


def test_json(facts):
    assert facts["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 32, 28, 28]}]
    assert facts["outputs"][0]["shape"] == [1, 96, 28, 28]
    assert sum(facts["step_counts"].values()) == len(facts["steps"])
    assert 0 < facts["peak_live_bytes"] <= facts["arena_bytes"]
    assert facts["weight_bytes"] >= 2 * 32 * 32 * (1 + 9 + 25) * 4
    layers = [layer for step in facts["steps"] for layer in step["layers"]]
    assert {"name": "conv2_1", "operator": "Convolution"} in layers
    assert {"name": NAME + "\\N\x1b", "operator": "softmax"} in layers
    assert waits(facts)


def test_text(aotc, facts):
    text = aotc("inspect", "model.plan").stdout
    assert re.search(rf"arena +{facts['arena_bytes']} bytes", text)
    assert re.search(rf"peak live +{facts['peak_live_bytes']} bytes", text)
    assert NAME in text and "\x1b" not in text


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_html(aotc, facts, tmp_path):
    aotc("inspect", "model.plan", "--html", "page.html")
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    tags = [tag for tag, _ in page.elements]
    assert "script" not in tags and NAME + "\\N" in page.text
    assert all(attrs.get("href", "#")[0] == "#" for _, attrs in page.elements)
    assert tags.count("circle") == len(facts["steps"]) and "rect" in tags
    arrows = re.findall(r"step (\d+) waits for step (\d+)", page.text)
    assert sorted((int(tail), int(head)) for head, tail in arrows) == waits(facts)


def test_dot(aotc, facts):
    graph = aotc("inspect", "model.plan", "--dot").stdout
    bare = re.sub(r'"(?:[^"\\]|\\n|\\\\)*"', "", graph)
    assert "script" not in bare and '"' not in bare
    dashed = re.findall(r"step(\d+) -> step(\d+) \[style=dashed", bare)
    assert sorted((int(tail), int(head)) for tail, head in dashed) == waits(facts)
    solid = re.findall(r"(\w+) -> (\w+);", bare)
    steps = {f"step{i}" for i in range(len(facts["steps"]))}
    assert {tail for tail, _ in solid} == steps | {"input0"}
    assert {head for _, head in solid} == steps | {"output0"}
