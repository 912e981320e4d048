"""Arrays on the GPU and open extents, through the Python package. Each script has a process of its
own, at whose end the simulation checks that all was released."""

import os
import subprocess
import sys
import textwrap

import networks
import pytest
from simulation import simulated

from tests.mxnet_files import carrying
from tests.sanitizers import BUILD, HOSTING


@pytest.fixture
def perform(program, folder):
    """Runs a script on a network's files, and returns the device's trace."""
    if not list((BUILD / "python/aotc").glob("_runtime*.so")):
        pytest.skip("the Python package was not built")

    def run(net, heads, script, **settings):
        folder.save(net.graph, net.weights or None, heads)
        body = textwrap.indent(textwrap.dedent(script), " ")
        source = f"from gpu_arrays import *\n@perform\ndef script():{body}"
        path = f"{BUILD / 'python'}:{os.path.dirname(__file__)}"
        trace = folder.path / "trace"
        environment = simulated(program, trace=trace, **settings) | HOSTING | {"PYTHONPATH": path}
        command = [sys.executable, "-W", "error", "-c", source]
        done = subprocess.run(command, cwd=folder.path, env=environment, capture_output=True)
        assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr.decode()
        return trace.read_text().splitlines()

    return run


@pytest.fixture
def double(perform):
    net = networks.Network()
    head = net.op("_mul_scalar", net.input(1), scalar=2)
    start = """
        plan = aotc.compile(MODEL, shapes={"v0": (3, 4)}, **CUDA)
        x = np.arange(12, dtype=np.float32).reshape(3, 4)"""
    return lambda script, **settings: perform(net, [head], start + script, **settings)


def test_results_stay_on_the_gpu_with_their_inputs(double):
    trace = double("""
        (first,) = plan(Foreign(x))
        (second,) = plan(first)
        assert isinstance(second, aotc.GpuArray) and second.__dlpack_device__() == (2, 0)
        view = np.from_dlpack(AsIfOnHost(second))
        assert (view.shape, view.dtype, view.strides) == (x.shape, x.dtype, x.strides)
        assert view.ctypes.data == second._memory.address
        del plan
        assert (np.asarray(first) == 2 * x).all() and (np.asarray(second) == 4 * x).all()
    """)
    # The foreign array's two, and those to NumPy.
    assert trace.count("cuMemcpyAsync") == 2 + 2


def test_a_run_on_a_stream_writes_the_callers_array_without_waiting(double):
    trace = double("""
        source, target = Foreign(x), Foreign(0 * x)
        (name,) = (port.name for port in plan.outputs)
        results = plan.run({"v0": source}, {name: target}, stream=target.stream.value)
        assert results[name] is target and (target.read() == 2 * x).all()
        assert "in `out`" in refusal(plan.run, {"v0": source}, stream=0)
        assert "only arrays" in refusal(plan.run, {"v0": x}, {name: target}, stream=0)
        plan.run({"v0": x + 1}, {name: target})
        assert (target.read() == 2 * x + 2).all()
    """)
    run = trace[trace.index("cuPointerGetAttributes") :]
    assert "cuStreamSynchronize" not in run[: run.index("cuCtxPopCurrent_v2")]


def test_a_stream_that_is_being_captured_is_refused_and_its_capture_goes_on(double):
    double("""
        source, target = plan(Foreign(x))[0], plan(Foreign(x))[0]
        other, out = Foreign(x), {plan.outputs[0].name: target}
        with other.gpu._current():
            cu.cuStreamBeginCapture_v2(other.stream, 2)  # relaxed
            message = refusal(plan.run, {"v0": source}, out, stream=other.stream.value)
            assert "being captured" in message
            cu.cuGraphDestroy(made(lambda graph: cu.cuStreamEndCapture(other.stream, graph)))
        plan.run({"v0": source}, out, stream=other.stream.value)
        other.read()
        assert (np.asarray(target) == 4 * x).all()
    """)


def test_unsuitable_arrays_are_named(double):
    double("""
        assert "float64; convert it" in refusal(plan, Foreign(x.astype(float)))
        assert "contiguous" in refusal(plan, Foreign(np.asfortranarray(x)))
        assert "on GPU 1, and the plan on GPU 0" in refusal(plan, Foreign(x, device=1))
        on_host = aotc.compile(MODEL, shapes={"v0": (3, 4)})
        assert "--target cuda" in refusal(on_host, Foreign(x))
        assert "for a CUDA plan" in refusal(on_host.run, {"v0": x}, stream=0)
    """)


def test_a_failed_capture_is_a_warning(double):
    script = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert (plan(x)[0] == 2 * x).all() and (plan(x)[0] == 2 * x).all()
        assert ["no CUDA graph" in str(warning.message) for warning in caught] == [True]
    """
    double(script, fail="cuStreamEndCapture")


def test_the_latest_sizes_keep_their_graphs_and_memory_grows_until_it_is_trimmed(perform):
    net = networks.Network()
    script = """
        plan = aotc.compile(MODEL, shapes={"v0": ("N",)}, **CUDA)
        def run(*sizes):
            for size in sizes:
                x = np.arange(size, dtype=np.float32)
                assert (plan(x)[0] == x + 1).all()
        run(100, 100, 7, 7, 100, 7, 0)  # two captures
        run(*range(10, 72), 7, 100, 100)  # 100 has been forgotten
        run(5000, 7, 7)  # and now all have
        assert plan.trim() >= 2 * 4 * 5000 and plan.trim() == 0
        run(7, 7)
    """
    trace = perform(net, [net.op("_plus_scalar", net.input(1), scalar=1)], script)
    assert trace.count("cuGraphInstantiateWithFlags") == 2 + 1 + 1 + 1
    assert trace.count("cuGraphLaunch") == 4 + 2 + 1 + 1


def compare_with_the_cpu(shape, sizes):
    return f"""
        shapes = {{"v0": {shape}}}
        plan = aotc.compile(MODEL, shapes=shapes, **CUDA)
        reference = aotc.compile(MODEL, shapes=shapes)
        for size in {sizes}:
            x = np.random.default_rng(0).normal(size=size).astype(np.float32)
            for given in x, Foreign(x):
                for found, wanted in zip(plan(given), reference(x), strict=True):
                    np.testing.assert_allclose(found, wanted, atol=1e-4, rtol=1e-4, strict=True)
    """


def test_libraries_take_open_extents(perform):
    net = networks.Network()
    x = net.conv(net.input(1), 3, 5, 3)
    joined = net.op("Concat", x, net.conv(x, 5, 3, 1, relu=False), num_args=2)
    rows = net.op("Reshape", joined, shape=(0, 0, -1))
    heads = [net.classify(joined, 8), net.op("batch_dot", rows, rows, transpose_b=True), joined]
    sizes = [(2, 3, 5, 4), (1, 3, 1, 1), (0, 3, 4, 4), (3, 3, 7, 9)]
    perform(net, heads, compare_with_the_cpu(("N", 3, "H", "W"), sizes))


def test_a_product_of_no_terms_is_zero(perform):
    net = networks.Network()
    x = net.input(1)
    head = net.op("_plus_scalar", net.op("dot", x, x, transpose_a=True), scalar=1)
    perform(net, [head], compare_with_the_cpu(("N", 6), [(0, 6), (1, 6), (5, 6)]))


def test_the_host_takes_open_extents_and_sizes_may_depend_on_the_data(perform):
    net = networks.Network()
    x = net.input(1)
    wanted = net.op("_greater_scalar", net.op("sum", x, axis=(1, 2)), scalar=0)
    factors = net.op("_linalg_potrf", net.op("_linalg_syrk", x))
    head = net.op("_contrib_boolean_mask", factors, wanted)
    perform(net, [head], compare_with_the_cpu(("N", 2, 9), [(6, 2, 9), (1, 2, 9), (40, 2, 9)]))


def test_states_take_turns_and_a_cache_stays_on_the_device_while_it_can(perform):
    net = networks.Network()
    net.graph, heads, _ = carrying()
    script = """
        shapes = {"data": ("N", 3), "past": ("N", "P"), "sum": ("N", 3)}
        carried = {"past": "present", "sum": "total"}
        plan = aotc.compile(MODEL, shapes=shapes, state=carried, instances=1, **CUDA)
        def step(state, data, *counts):
            for count in counts:
                (found,) = plan.run({"data": data}, state=state).values()
                assert (found == count**2 * data.sum(axis=1, keepdims=True) * data).all()
        x = np.arange(6, dtype=np.float32).reshape(2, 3)
        first, second = plan.new_state(), plan.new_state()
        step(first, x, *range(1, 15))  # its room lasts from 7 to 14
        assert (first["past"] == np.tile(x, 14)).all()
        step(second, -x, 1, 2)
        first["past"], first["sum"] = second["past"], second["sum"]
        step(second, -x, 3)
        step(first, -x, 3)
        plan.trim()
        step(first, -x, 4)
        first["past"], first["sum"] = np.tile(x, 4), 4 * x
        step(first, x, 5)
    """
    trace = perform(net, heads, script)
    copies = "".join(line[2] for line in trace if line in ("- sends rows", "- fetches rows"))
    assert copies.count("f") == 20 and "sffffffff" in copies and copies.endswith("sfsfsfsf")
