"""The unmodified runtime, on the simulated GPU."""

import os
import re
import shutil
import subprocess

import networks
import numpy as np
import pytest
from simulation import libraries, simulated

ERR_LIBRARY = 8
LAUNCHES = ("cuLaunchKernelEx", "cudnnBackendExecute", "cublasLtMatmul")


def queues_used(trace):
    return {
        line.split()[-1]
        for line in trace
        if re.match(r"- (?!a copy|a fill|a call).* runs on", line)
    }


@pytest.mark.parametrize("streams", [1, 2, 4])
@pytest.mark.parametrize("name", ["inception", "residual", "attention", "factorisation"])
def test_results_in_every_way_of_running(trial, simulate, name, streams):
    made = trial(name, streams)
    done = simulate("check_plan", made.plan, made.data, seed=streams)
    assert "cuGraphLaunch" in done.trace


def test_a_detector_is_one_graph(trial, simulate):
    made = trial("detector_tail")
    assert {step["kind"] for step in made.facts["steps"]} == {"kernel"}
    trace = simulate("check_plan", made.plan, made.data, "many", "graph").trace
    replays = trace[trace.index("cuGraphLaunch") :]
    assert not set(LAUNCHES) & set(replays)


def test_a_region_past_its_limit_fails_the_run_and_is_not_sampled(program, tmp_path):
    net = networks.Network()
    image, regions = net.input(1, 256, 4, 4), net.input(1, 5)
    pooled = net.op("_contrib_ROIAlign", image, regions, pooled_size=(2, 2), spatial_scale=1)
    net.inputs["v1"][:] = 0, 0, 0, 1e9, 1e9
    runner = networks.Runner(program, flags=("--target", "cuda", "--arch", "sm_90"))
    build, run = runner.lay_out([net.case(pooled)], tmp_path)
    subprocess.run(build, cwd=tmp_path, check=True)
    done = subprocess.run(run, cwd=tmp_path, env=simulated(program), capture_output=True, text=True)
    assert done.returncode == 1 and re.search("case0_n2.*over 4096", done.stderr), done.stderr


@pytest.mark.parametrize("streams", [1, 2, 4])
def test_streams_are_used_and_replayed(trial, simulate, streams):
    made = trial("inception", streams)
    assert made.facts["streams"] == streams
    plain = simulate("check_plan", made.plan, made.data, "many", "plain").trace
    assert len(queues_used(plain)) == streams and "cuGraphLaunch" not in plain
    graph = simulate("check_plan", made.plan, made.data, "many", "graph").trace
    replays = graph[graph.index("cuGraphLaunch") :]
    # Those of the instance's first stream, and those of the caller's two.
    assert len(queues_used(replays)) == 3 * streams and not set(LAUNCHES) & set(replays)


def test_a_bias_and_a_residual_are_fused(trial, simulate):
    made = trial("linear", 1)
    trace = simulate("check_plan", made.plan, made.data).trace
    convolutions = [line for line in trace if "convolution" in line]
    assert convolutions and all("a fused convolution" in line for line in convolutions)


@pytest.mark.parametrize("name", ["residual", "attention"])
def test_instances_share_a_plan_and_a_forked_child_is_refused(trial, simulate, name):
    made = trial(name)
    trace = simulate("share_plan", made.plan, made.data, capture_microseconds=50000).trace
    assert trace.count("cuGraphLaunch") == 4 * (3 + 3 + 1) + 3
    assert trace.count("cuModuleLoadData") == 2


@pytest.mark.parametrize("family", networks.RECORDED, ids=lambda path: path.stem)
def test_results_are_mxnets(program, simulate, tmp_path, family):
    for cases in networks.recorded(family):
        made = networks.write_trial(program, cases, tmp_path, "--arch", "sm_90", "--streams", "4")
        simulate("check_plan", made.plan, made.data, "many", "graph", seed=1)


@pytest.mark.parametrize(
    ("sm", "loaded"),
    [
        (75, "a cubin for sm_75"),
        (80, "a cubin for sm_80"),
        (86, "a cubin for sm_80"),
        (89, "a cubin for sm_89"),
        (100, "PTX for sm_75"),
        (120, "PTX for sm_75"),
    ],
)
def test_each_architecture_gets_its_code_and_true_float32(trial, simulate, sm, loaded):
    made = trial("residual", 1, "--arch sm_75,sm_80,sm_89 --prefer-library")
    done = simulate("check_plan", made.plan, made.data, "one", "plain", sm=sm)
    assert f"- loads {loaded}" in done.trace
    assert "- launches early" not in done.trace


def test_kernels_are_launched_early_where_their_code_waits(trial, simulate):
    made = trial("residual", 1)
    trace = simulate("check_plan", made.plan, made.data, "one", "graph").trace
    assert "- launches early" in trace[trace.index("cuStreamBeginCapture_v2") :]


@pytest.mark.parametrize("sm", [75, 80, 90, 120])
def test_a_nan_passes_through_a_convolutions_relu(program, simulate, tmp_path, sm):
    net = networks.Network()
    roots = net.op("sqrt", net.op("_plus_scalar", net.input(1, 32, 16, 16), scalar=3.3))
    case = networks.solve(program, net.case(net.conv(roots, 32, 32, 3)), tmp_path)
    assert np.isnan(case.expected[0]).any()
    made = networks.write_trial(program, [case], tmp_path, "--arch", "sm_75")
    simulate("check_plan", made.plan, made.data, "one", "plain", sm=sm)


def test_a_gpu_that_is_too_old_is_explained(trial, simulate):
    made = trial("fan")
    assert "sm_80" in simulate("check_plan", made.plan, made.data, status=1, sm=80).stderr


@pytest.mark.parametrize("name", ["small", "factorisation"])
def test_each_call_fails_in_turn(trial, simulate, name):
    """The simulation itself sees to it that everything is released, and in a legal order."""
    made = trial(name)
    calls = [c for c in simulate("fail_each_call", made.plan, made.data, 0).trace if c[0] != "-"]
    done = simulate("fail_each_call", made.plan, made.data, len(calls))
    clean, *outcomes = done.stdout.splitlines()
    assert clean == "0 "
    hidden = set()
    for index, (call, outcome) in enumerate(zip(calls, outcomes, strict=True)):
        function = re.sub("(_v2|WithFlags)$", "", call)
        library = {"cud": "cuDNN", "cub": "cuBLASLt"}.get(call[:3], "driver")
        if outcome == "0 ":
            hidden.add(index)
        else:
            assert re.match(f"{ERR_LIBRARY} .*{library}: {function}", outcome), (index, call)
    # A spoilt capture is tried again, and the planning of a product has another way to go.
    begun = [index for index, call in enumerate(calls) if call == "cuStreamBeginCapture_v2"]
    for index in begun:
        hidden -= set(range(index + 1, calls.index("cuStreamEndCapture", index) + 1))
    planning = range(calls.index("cuLaunchKernelEx"))
    for index in hidden:
        assert index in planning and re.match("cudnnBackend|cublasLtMat", calls[index]), index


@pytest.mark.parametrize(
    ("library", "title"),
    [("libcuda.so.1", "CUDA driver"), ("libcudnn.so.9", "cuDNN"), ("libcublasLt.so.13", "cuBLAS")],
)
@pytest.mark.parametrize("fault", ["cannot open", "lacks"])
def test_a_broken_library_is_named(program, trial, tmp_path, library, title, fault):
    if fault == "lacks":
        shutil.copy(libraries(program) / "libmock_device.so", tmp_path / library)
    else:
        (tmp_path / library).write_text("not a library")
    environment = simulated(program)
    environment["AOTC_CUDA_LIBRARY_PATH"] = f"{tmp_path}:{libraries(program)}"
    command = [program, "bench", trial("small").plan]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert title in done.stderr and fault in done.stderr


def test_a_missing_driver_is_explained(aotc, trial):
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine has a driver")
    message = aotc("bench", trial("fan").plan, status=1, env={}).stderr
    assert "cannot open the CUDA driver" in message and "--target cpu" in message


def test_verify_follows_each_step(aotc, program, digits):
    flags = ["--target", "cuda", "--arch", "sm_90", "--streams", 2]
    aotc("verify", digits / "model.json", *flags, env=simulated(program))


def test_the_driver_is_found_among_the_packages_of_a_python_on_the_path(program, trial, tmp_path):
    prefix = tmp_path / "a [python]"
    folder = prefix / "lib/python3.12/site-packages/nvidia/cu13/lib"
    folder.mkdir(parents=True)
    (prefix / "bin").mkdir()
    (folder / "libcuda.so.1").symlink_to(libraries(program) / "libcuda.so.1")
    environment = simulated(program) | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    del environment["AOTC_CUDA_LIBRARY_PATH"]
    subprocess.run([program, "bench", trial("fan").plan], env=environment, check=True)


@pytest.mark.parametrize("call", ["cuStreamEndCapture", "cuGraphInstantiateWithFlags"])
def test_the_command_warns_of_a_failed_capture(aotc, program, trial, call):
    done = aotc("bench", trial("fan").plan, "--seconds=0.001", env=simulated(program, fail=call))
    assert "warning: no CUDA graph could be captured" in done.stderr


@pytest.mark.parametrize("setting", [{"cudnn_version": 91002}, {"cudart_version": 12080}])
def test_an_unsuitable_cudnn_is_named(aotc, program, trial, setting):
    done = aotc("bench", trial("small").plan, status=1, env=simulated(program, **setting))
    assert "install 91100 or later for CUDA 13" in done.stderr


def test_buffers_on_the_device_are_not_copied_and_may_move(trial, simulate):
    made = trial("fan")
    trace = simulate("check_plan", made.plan, made.data, "many", "graph").trace
    calls = " ".join(line for line in trace if line[0] != "-")
    runs = re.findall(r"cuPointerGetAttributes .*?cuGraphLaunch.*?cuCtxPopCurrent", calls)
    in_place = [run for run in runs if "cuMemcpyAsync" not in run]
    assert len(in_place) == 4 and len(runs) == 10
    assert ["NodeSetParams" in run for run in in_place] == [True, False, False, False]


def test_enqueueing_does_not_wait_for_pageable_memory(trial, simulate):
    made = trial("fan")
    trace = simulate("check_plan", made.plan, made.data, "many", "graph").trace
    start = trace.index("cuLaunchHostFunc")
    enqueued = trace[start : trace.index("cuCtxPopCurrent_v2", start)]
    assert "cuGraphLaunch" in enqueued
    assert not [line for line in enqueued if "Synchronize" in line or "pageable" in line]


def test_the_stretches_between_the_hosts_work_are_graphs(trial, simulate):
    made = trial("factorisation", 2)
    trace = simulate("check_plan", made.plan, made.data, "many", "graph").trace
    assert trace.count("cuGraphInstantiateWithFlags") == 3
    assert not set(LAUNCHES) & set(trace[trace.index("cuGraphLaunch") :])


@pytest.mark.parametrize("sm", [80, 120])
def test_kernels_are_found_in_their_parts(trial, simulate, sm):
    made = trial("many_kernels", 1, "--arch sm_75,sm_80")
    trace = simulate("check_plan", made.plan, made.data, "one", "graph", sm=sm).trace
    assert trace.count("cuModuleLoadData") == 2


def test_a_plan_is_the_same_from_one_processor(program, trial, tmp_path):
    made = trial("many_kernels", 1, "--arch sm_75,sm_80")
    case, processors = (
        networks.solve(program, networks.many_kernels(), tmp_path),
        os.sched_getaffinity(0),
    )
    os.sched_setaffinity(0, [min(processors)])
    try:
        again = networks.write_trial(program, [case], tmp_path, "--streams=1", "--arch=sm_75,sm_80")
    finally:
        os.sched_setaffinity(0, processors)
    assert again.plan.read_bytes() == made.plan.read_bytes()


def test_bfloat16_leaves_out_sm_75(aotc, digits, tmp_path):
    flags = [digits / "model.json", "--target=cuda", "--precision=bfloat16", "-o", "plan"]
    assert "sm_75 has no bfloat16" in aotc(*flags, "--arch=sm_90,sm_75", status=1).stderr
    aotc(*flags, "--output=data")
    assert b"\0sm_80,sm_90,sm_100,sm_120\0" in (tmp_path / "plan").read_bytes()
