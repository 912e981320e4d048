"""Models in memory, the cache, Ctrl-C, the command's tools, and the examples in help()."""

import doctest
import os
import signal
import sys
import threading
from types import SimpleNamespace

import aotc
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.mxnet_files import BIAS, DATA, DENSE_RESULT, DENSE_WEIGHTS, dense, params_bytes
from tests.onnx_files import parse

SHAPES = {"data": DATA.shape}


@pytest.fixture(scope="module")
def plan():
    return aotc.compile(dense().text(), DENSE_WEIGHTS, shapes={"data": ("N", 3)})


def test_the_examples_in_help(root, monkeypatch):
    monkeypatch.chdir(root)
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "aotc"]
    results = [doctest.testmod(module, extraglobs={"aotc": aotc, "np": np}) for module in modules]
    assert sum(result.attempted for result in results) >= 8
    assert sum(result.failed for result in results) == 0


def test_graphs_and_weights_from_memory(model, tmp_path):
    def export(prefix):
        for name, suffix in ("model.json", "symbol.json"), ("model.params", "0000.params"):
            os.symlink(tmp_path / name, f"{prefix}-{suffix}")

    text = model(dense(), DENSE_WEIGHTS).read_text()
    other = {"fc_weight": np.asfortranarray(DENSE_WEIGHTS["arg:fc_weight"]), "fc_bias": BIAS + 1}
    for graph, params, more in [
        (text.encode(), params_bytes(DENSE_WEIGHTS), 0),
        (SimpleNamespace(tojson=lambda: text), tmp_path / "model.params", 0),
        (SimpleNamespace(collect_params=None, export=export), None, 0),
        (tmp_path / "model.json", other, 1),
    ]:
        assert_array_equal(aotc.compile(graph, params, shapes=SHAPES)(DATA)[0], DENSE_RESULT + more)


def test_an_onnx_model_keeps_its_open_extents(tmp_path):
    model = parse("g (float[rows, 3] x) => (float[rows, 3] y) { y = Add(x, b) }", b=BIAS[:3])
    plan = aotc.compile(model)
    assert plan.inputs[0].shape == ("rows", 3)
    assert_array_equal(plan(DATA)[0], DATA + BIAS[:3])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert aotc.compile(tmp_path / "model.onnx", extents={"rows": 5}).inputs[0].shape == (5, 3)
    assert "The plan agrees" in aotc.verify(model, inputs={"x": DATA})


@pytest.mark.filterwarnings("ignore:the plan has no inputs")
def test_the_cache_serves_until_anything_changes(model, tmp_path):
    cache = tmp_path / "cache"

    def compiled(data=DATA):
        """The result, and the files of the cache."""
        plan = aotc.compile(tmp_path / "model.json", constants={"data": data}, cache=cache)
        return plan()[0].tolist(), {path: path.stat().st_mtime_ns for path in cache.iterdir()}

    model(dense(), DENSE_WEIGHTS)
    result, files = first = compiled()
    assert result == DENSE_RESULT.tolist() and compiled() == first
    (entry,) = files
    entry.write_bytes(entry.read_bytes()[:-1])
    assert compiled()[0] == result
    entry.chmod(0o666)
    assert compiled()[0] == result and entry.stat().st_mode & 0o777 == 0o600
    assert compiled(0 * DATA)[0] == [BIAS.tolist()] * 2
    model(dense(), DENSE_WEIGHTS | {"arg:fc_bias": BIAS + 1})
    assert compiled()[0] == (DENSE_RESULT + 1).tolist()
    cache.chmod(0o777)
    with pytest.raises(aotc.Error, match="others can write"):
        compiled()


def test_the_cache_drops_the_plans_that_have_gone_unused_the_longest(model, tmp_path):
    cache, graph = tmp_path / "cache", model(dense(), DENSE_WEIGHTS)

    def compile_as(version, **options):
        aotc.compile(graph, shapes={"data": DATA.shape}, version=version, cache=cache, **options)
        return set(cache.iterdir())

    (first,) = compile_as("a")
    limit = 2 * first.stat().st_size
    (own := cache / "mine.plan").write_bytes(bytes(limit))
    (second,) = compile_as("b", cache_limit=limit) - {first, own}
    assert compile_as("a", cache_limit=limit) == {first, second, own}
    kept = compile_as("c", cache_limit=limit)
    assert len(kept) == 3 and {first, own} < kept and second not in kept
    assert compile_as("d", cache_limit=limit // 2 - 1) == kept
    with pytest.raises(aotc.Error, match="cache_limit"):
        compile_as("a", cache_limit=-1)


def test_a_signal_stops_a_compile_before_its_end(tmp_path):
    """The compiler waits for its graph in a pipe, so the signal comes while it has control.

    If it went on, it would refuse the flag, and be interrupted only in making that error.
    """

    def interrupt(number, frame):
        raise KeyboardInterrupt

    def feed():
        with open(tmp_path / "pipe", "w") as pipe:
            signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
            pipe.write(dense().text())

    os.mkfifo(tmp_path / "pipe")
    previous = signal.signal(signal.SIGUSR1, interrupt)
    threading.Thread(target=feed, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            shapes = {"data": ("N", 3)}
            aotc.compile(
                tmp_path / "pipe", DENSE_WEIGHTS, shapes=shapes, flags=["--prefer-library"]
            )
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert caught.traceback[-2].name == "_compile"


def test_a_plan_is_inspected_timed_and_emitted(plan, tmp_path):
    assert aotc.inspect(plan)["inputs"][0]["axis_names"] == ["N", None]
    assert plan.bench({"data": DATA.tolist()}, seconds=0.001)["runs"] >= 3
    plan.emit(tmp_path / "out", "dense", map_weights=True)
    assert "dense_load_mapped" in (tmp_path / "out/dense.h").read_text()


def test_mistakes_raise_errors_with_advice(plan, digits):
    for call, words in [
        (lambda: aotc.compile(3), "give a path, a file's bytes"),
        (lambda: aotc.compile(SimpleNamespace(collect_params=None)), r"hybridize\(\)"),
        (lambda: aotc.compile(digits, {"w": np.array(["a"])}), "astype"),
        (lambda: aotc.compile(digits, shapes=(1, 1, 8, 8)), r"{'data': \(1, 1, 8, 8\)}"),
        (lambda: aotc.compile(digits, flags="--cpu x"), r"\['--cpu', 'x'\]"),
        (lambda: aotc.compile(digits, plugins=digits), "list of paths"),
        (lambda: aotc.compile(digits, threads="2"), "a whole number"),
        (lambda: aotc.compile(digits, shapes=SHAPES, dtypes={"data": "fp"}), "np.int32"),
        (lambda: aotc.verify(digits, threads=2), "takes no 'threads'"),
        (lambda: aotc.verify(digits, flags=["--fast"]), "^[^\n]*--fast[^\n]*$"),
        (lambda: aotc.inspect("-absent.json"), "absent.json"),
        (lambda: plan({"data": DATA}), r"plan.run\(inputs\)"),
        (lambda: plan.run(DATA), r"plan\(array\)"),
        (lambda: plan([[1, 2, 3], [1]]), "one length|real numbers"),
        (lambda: plan.new_state(), "state"),
    ]:
        with pytest.raises(aotc.Error, match=words):
            call()
