"""The page of `inspect`, as Chromium lays it out. The page has no script, so the test's own page
holds it in a frame, and measures it from there."""

import html
import json
import re
import shutil
import subprocess

import pytest

from tests.mxnet_files import Graph

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</b></div><script>parent.alarm=1</script><img src=x onerror=parent.alarm=1>\"'&lt;\u202e"
DEPTH = 2000

PROBE = """<meta charset="utf-8"><pre id="result"></pre><script>
function measure(frame) {
  const page = frame.contentDocument, graph = page.querySelector(".graph");
  const origin = graph.querySelector("svg").getBoundingClientRect();
  const boxes = [...page.querySelectorAll(".box")].map(box => {
    const r = box.getBoundingClientRect();
    return {id: box.id, x: r.x - origin.x, y: r.y - origin.y, width: r.width, height: r.height,
            lines: [...box.children].map(line => line.textContent)};
  });
  const edges = [...graph.querySelectorAll("path")].map(path =>
    [0, path.getTotalLength()].map(at => path.getPointAtLength(at)).map(p => [p.x, p.y]));
  const last = page.getElementById(boxes.at(-1).id);
  last.scrollIntoView();
  const seen = last.getBoundingClientRect();
  return {boxes, edges, text: page.querySelector("dl").textContent,
          reachesLast: last.contains(page.elementFromPoint(seen.x + 20, seen.y + 20)),
          strays: page.querySelectorAll("script, img").length + (window.alarm || 0),
          loads: frame.contentWindow.performance.getEntriesByType("resource").length,
          brokenLinks: [...page.querySelectorAll("a[href]")].filter(
            link => !page.getElementById(link.getAttribute("href").slice(1))).length};
}
const framed = () => [...document.querySelectorAll("iframe")];
onload = () => result.textContent = JSON.stringify(framed().map(measure));
</script><iframe src="small.html" width="1200" height="500"></iframe>
<iframe src="deep.html" width="1200" height="500"></iframe>"""


def small():
    graph = Graph()
    data = graph.var("data")
    left = graph.op("sort", HOSTILE, graph.op("tanh", "first", data))
    right = graph.op("sum", "right", data, axis=1, keepdims=True)
    graph.op("broadcast_add", "again", graph.op("broadcast_mul", "join", left, right), data)
    return graph


def deep():
    graph = Graph()
    x = graph.var("data")
    for block in range(DEPTH // 2):
        x = graph.op("elemwise_add", f"add{block}", x, graph.op("negative", f"branch{block}", x))
    return graph


@pytest.fixture(scope="module")
def pages(program, tmp_path_factory):
    if not BROWSER:
        pytest.skip("it needs Chromium")
    folder = tmp_path_factory.mktemp("pages")
    (folder / "labels.json").write_text(json.dumps([HOSTILE, "b", "c"]))
    for name, graph in {"small": small(), "deep": deep()}.items():
        (folder / "net.json").write_text(graph.text())
        flags = ["--shape=data=2,3", "--labels=labels.json", "--model-version", HOSTILE]
        for words in [
            ["net.json", *flags, "-o", "net.plan"],
            ["inspect", "net.plan", "--seconds=0.01", "--html", f"{name}.html"],
        ]:
            subprocess.run([program, *words], cwd=folder, check=True)
    (folder / "probe.html").write_text(PROBE)
    # No name resolves, so neither the page nor the browser itself reaches a network.
    words = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    words += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    words += ["--no-proxy-server", f"--user-data-dir={folder}/profile", "--window-size=1300,1300"]
    words += ["--dump-dom", (folder / "probe.html").as_uri()]
    done = subprocess.run([BROWSER, *words], capture_output=True, text=True, check=True)
    found = json.loads(html.unescape(re.search(r'<pre id="result">(.*?)</pre>', done.stdout)[1]))
    return dict(zip(["small", "deep"], found, strict=True))


def name_of(box):
    return box["lines"][-2]


def links(page):
    """Pairs of names, from the boxes on whose edges each line starts and ends."""
    tops, bottoms = {}, {}
    for box in page["boxes"]:
        x = round(box["x"] + box["width"] / 2)
        tops[x, round(box["y"])] = bottoms[x, round(box["y"] + box["height"])] = name_of(box)
    return {
        (bottoms[tuple(map(round, start))], tops[tuple(map(round, end))])
        for start, end in page["edges"]
    }


def test_lines_join_the_layers_as_the_model_does(pages):
    assert links(pages["small"]) == {
        ("data", "first"),
        ("first", HOSTILE),
        ("data", "right"),
        (HOSTILE, "join"),
        ("right", "join"),
        ("join", "again"),
        ("data", "again"),
        ("again", "again_output"),
    }


def test_a_box_has_its_operator_its_time_and_its_shape(pages):
    boxes = {name_of(box): box["lines"] for box in pages["small"]["boxes"]}
    assert (boxes["right"][0], boxes["right"][-1]) == ("sum", "float32 (2, 1)")
    assert boxes["data"] == ["input", "data", "float32 (2, 3)"]
    assert re.fullmatch(r"\d+\.\d+ ms( fused)?", boxes[HOSTILE][1])


@pytest.mark.parametrize("name", ["small", "deep"])
def test_the_page_is_whole_and_names_stay_text(pages, name):
    page = pages[name]
    assert (page["strays"], page["loads"], page["brokenLinks"]) == (0, 0, 0)
    assert page["text"].count(HOSTILE) == 2 and "median of" in page["text"]
    assert page["reachesLast"]
    assert len({(box["x"], box["y"]) for box in page["boxes"]}) == len(page["boxes"])


def test_thousands_of_layers_stay_two_columns_wide(pages):
    page = pages["deep"]
    assert len(page["boxes"]) == DEPTH + 2 and len(links(page)) == 3 * DEPTH // 2 + 1
    assert len({box["x"] for box in page["boxes"]}) == 2


def test_a_plan_that_is_not_run_is_still_drawn(aotc, plan, tmp_path):
    aotc("inspect", plan, "--html", "page.html", "--no-timing")
    page = (tmp_path / "page.html").read_text()
    assert "not timed" in page and "float32 (2, 3)</code>" in page and " ms" not in page
    shapes = ["--shape=a=2,3", "--shape=b=2,3"]
    other = "aarch64" if "x86_64" in aotc("inspect", plan).stdout else "x86_64"
    aotc("model.json", *shapes, f"--triple={other}-linux-gnu", "-o", plan)
    assert "not timed" in aotc("inspect", plan, "--html", "page.html").stderr
    assert "not timed: the plan was built for" in (tmp_path / "page.html").read_text()


def test_an_extent_that_follows_from_open_ones_shows_its_typical_size(aotc, tmp_path):
    graph = Graph()
    data = graph.var("data")
    graph.op("Concat", "twice", data, data, num_args=2, dim=1)
    (tmp_path / "net.json").write_text(graph.text())
    aotc("net.json", "--shape=data=N,T", "--extent=T=:7", "-o", "net.plan")
    aotc("inspect", "net.plan", "--html", "page.html", "--shape=data=2,5", "--seconds=0.001")
    page = (tmp_path / "page.html").read_text()
    assert "<code>float32 (N, ~14)</code>" in page and "with data as (2, 5)" in page
