"""Small models, and the commands and host programs that are tried on them."""

import json
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tests.differential.operator_cases import Case, Runner
from tests.faults.trials import ON_FILES, Scenario, contents
from tests.mxnet_files import Graph, carrying, dense, params_bytes, ramp, sparse_record

OLD = b"what was here before"


def towers():
    """Two ways from an image to a product, one of them through a routine."""
    graph = Graph()
    data = graph.var("data")
    left = graph.op(
        "Convolution", "conv", data, "w", kernel=(3, 3), pad=(1, 1), num_filter=4, no_bias=True
    )
    left = graph.op("Activation", "relu", left, act_type="relu")
    joined = graph.op("Concat", "joined", left, graph.op("sort", "right", data), num_args=2, dim=1)
    graph.op("FullyConnected", "fc", joined, "v", num_hidden=3, no_bias=True)
    return graph, {"arg:w": ramp(4, 2, 3, 3), "arg:v": ramp(3, 96)}


def tables():
    """Rows of a sparse and of a dense table meet in a custom operator."""
    graph = Graph()
    ids = graph.var("data")
    rows = [
        graph.op("Embedding", f"{name}_rows", ids, name, input_dim=9, output_dim=4)
        for name in ["sparse", "dense"]
    ]
    scaled = graph.op("Custom", "scaled", rows[0], op_type="scale", factor=2)
    graph.op("elemwise_add", "sum", scaled, rows[1])
    return graph, {"arg:sparse": sparse_record((9, 4), ramp(2, 4), [1, 5]), "arg:dense": ramp(9, 4)}


def regions():
    """Its cost is a guess, because its reduction's count comes from the data."""
    graph = Graph()
    graph.op("_contrib_ROIAlign", "pooled", "data", "boxes", pooled_size=(2, 2), spatial_scale=1)
    return graph, {"arg:unused": ramp(1)}


def skip_without_cuda(program):
    if not (program.parent / "tests/cuda").exists():
        pytest.skip("compiling for CUDA needs its toolkit")


class Scenarios:
    """Each public method gives one."""

    def __init__(self, program: Path, folder: Path):
        self._aotc, self._folder = program, folder
        self._plugin = program.parent / "libtest_plugin.so"
        product = dense(), {"arg:fc_weight": ramp(4, 3), "arg:fc_bias": ramp(4)}
        for name, (graph, weights) in {
            "towers": towers(),
            "tables": tables(),
            "product": product,
            "regions": regions(),
        }.items():
            (folder / f"{name}-symbol.json").write_text(graph.text())
            (folder / f"{name}-0000.params").write_bytes(params_bytes(weights))
        graph, heads, flags = carrying()
        (folder / "carrying.json").write_text(graph.text(*heads))
        self._carrying = [folder / "carrying.json", *flags]
        np.save(folder / "image.npy", ramp(1, 2, 4, 4))
        self._image = ["--input", f"data={folder}/image.npy"]
        self._product = [folder / "product-symbol.json", "--shape=data=2,3", "--standalone"]
        self._open = [folder / "product-symbol.json", "--shape=data=N,3", "--standalone"]
        self._towers = [folder / "towers-symbol.json", "--shape=data=1,2,4,4", "--streams=2"]
        self._tables = [folder / "tables-symbol.json", "--shape=data=2,3", "--plugin", self._plugin]
        self._tables += ["--mutable=sparse:6", "--mutable=dense"]
        self._regions = [folder / "regions-symbol.json", "--shape=data=1,8,32,32"]
        self._regions += ["--shape=boxes=64,5"]

    def _make(self, name, *words):
        path = self._folder / name
        if not path.exists():
            subprocess.run([self._aotc, *words, "-o", path], check=True, capture_output=True)
        return path

    def _standalone_plan(self):
        return self._make("standalone.plan", *self._towers, "--batch=1,2", "--standalone")

    def _host(self, plan, saved=()):
        files = {"trace.json": OLD, **dict(saved)}
        return Scenario(
            self._aotc.parent / "tests/faulty_host",
            [plan, self._plugin],
            files,
            timed=("trace.json",),
            earlier=tuple(files),
            retries=True,
        )

    def _command(self, *words, output=None, **options):
        if output:
            words, options = [*words, "-o", output], {"files": {output: OLD}} | options
        return Scenario(self._aotc.parent / "tests/faulty_aotc", list(words), **options)

    def host_of_a_standalone_plan(self):
        return self._host(self._standalone_plan())

    def host_of_open_extents(self):
        return self._host(self._make("open.plan", *self._open, "--shape=data=2,3"))

    def host_of_state(self):
        return self._host(self._make("carrying.plan", *self._carrying))

    def host_of_onednn(self):
        return self._host(
            self._make("library.plan", *self._towers, "--batch=1,2", "--prefer-library")
        )

    def host_of_tables_and_a_custom_operator(self):
        weights = tables()[1]
        saved = {
            f"{name}.params": params_bytes({f"arg:{name}": weights[f"arg:{name}"]})
            for name in ("sparse", "dense")
        }
        return self._host(self._make("tables.plan", *self._tables), saved)

    def compile(self):
        return self._command(*self._product, output="model.plan")

    def compile_for_onednn(self):
        return self._command(*self._towers, "--prefer-library", output="model.plan", files={})

    def compile_shape_sets(self):
        return self._command(*self._product, "--batch=1,2", output="model.plan")

    def compile_open_extents(self):
        return self._command(*self._open, output="model.plan")

    def compile_state(self):
        return self._command(*self._carrying, output="model.plan")

    def compile_tables_and_a_custom_operator(self):
        return self._command(*self._tables, output="model.plan")

    def compile_regions(self):
        return self._command(*self._regions, output="model.plan")

    def compile_for_cuda(self):
        skip_without_cuda(self._aotc)
        return self._command(*self._regions, "--target=cuda", "--arch=sm_90", output="model.plan")

    def tune(self):
        outputs = ("model.plan.tuning.json", "model.plan")
        options = {"timed": outputs, "earlier": outputs[:1], "kinds": ON_FILES}
        return self._command(*self._product, "--tune", output="model.plan", **options)

    def run(self):
        words = ["run", self._standalone_plan(), *self._image, "--profile", "trace.json"]
        files = dict.fromkeys(["trace.json", "out.npz"], OLD)
        options = {"timed": ("trace.json", "stdout"), "earlier": ("trace.json",), "files": files}
        return self._command(*words, output="out.npz", **options)

    def interpret_an_archive(self):
        with tarfile.open(self._folder / "model.tar.gz", "w:gz") as archive:
            for path in self._folder.glob("towers-*"):
                archive.add(path, path.name)
        return self._command(
            "interpret", self._folder / "model.tar.gz", *self._image, output="out.npz"
        )

    def inspect_a_folder(self):
        """Its graph is known only by what is in it."""
        return self._command("inspect", ".", files={"net.json": dense().text().encode()})

    def interpret_a_loop(self):
        """Its start state learns a shape from the body."""
        family = Path(__file__).parent.parent / "differential/recorded/recurrence.jsonl"
        cases = map(Case.from_json, family.read_text().splitlines())
        loops = [case for case in cases if "begin_state" in json.dumps(case.nodes)]
        folder = self._folder / "loop"
        folder.mkdir(exist_ok=True)
        (words,) = Runner(self._aotc, interpret=True).lay_out(loops[:1], folder)
        return self._command(*words[1:], files=contents(folder))

    def verify(self):
        return self._command("verify", *self._product)

    def inspect_a_model(self):
        return self._command("inspect", self._towers[0], "--json")

    def inspect_a_plan(self):
        return self._command("inspect", self._standalone_plan(), "--json")

    def draw_a_plan(self):
        words = ["inspect", self._standalone_plan(), "--html", "plan.html", "--no-timing"]
        return self._command(*words, files={"plan.html": OLD})

    def emit(self):
        plan = self._make("product.plan", *self._product)
        return self._command("emit", plan, "--map-weights", output="out", files={}, kinds=ON_FILES)

    def emit_again(self):
        old = self._make("emitted", "emit", self._standalone_plan(), "--name=m")
        files = {f"out/{name}": data for name, data in contents(old).items()}
        plan = self._make("product.plan", *self._product)
        return self._command("emit", plan, "--name=m", output="out", files=files, kinds=ON_FILES)


NAMES = [name for name in vars(Scenarios) if not name.startswith("_")]
