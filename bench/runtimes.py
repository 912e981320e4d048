"""One adapter for each runtime, set up as its makers advise for the lowest float32 latency.

An adapter imports its library and returns a loader, so that the import is not timed. The loader
opens the model and returns a function that runs it once.
"""

import ctypes
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Run = Callable[[], list[Array]]
Loader = Callable[[], Run]


@dataclass(frozen=True)
class Job:
    folder: Path
    inputs: dict[str, Array]
    threads: int
    build: Path


class InstanceOptions(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_uint32) for name in ("size", "threads", "engine", "device", "flags")
    ]


class AotcRuntime:
    """The calls of aotc/runtime.h that a run needs."""

    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        self.diag = ctypes.create_string_buffer(4096)
        for name, result in {
            "version": ctypes.c_char_p,
            "plan_input": ctypes.c_void_p,
            "plan_output": ctypes.c_void_p,
            "plan_output_count": ctypes.c_size_t,
            "signature_name": ctypes.c_char_p,
            "signature_rank": ctypes.c_size_t,
            "signature_shape": ctypes.POINTER(ctypes.c_int64),
        }.items():
            getattr(self.c, f"aotc_{name}").restype = result

    def call(self, function: Any, *arguments: Any) -> None:
        if function(*arguments, self.diag):
            raise RuntimeError(self.diag.value.decode())

    def load(self, job: Job, file: str) -> Run:
        c, size, pointer, float32 = self.c, ctypes.c_size_t, ctypes.c_void_p, 0
        plan, instance = pointer(), pointer()
        self.call(c.aotc_plan_load, bytes(job.folder / file), ctypes.byref(plan))
        options = InstanceOptions(size=ctypes.sizeof(InstanceOptions), threads=job.threads)
        self.call(c.aotc_instance_create, plan, ctypes.byref(options), ctypes.byref(instance))
        for i in range(len(job.inputs)):
            name = c.aotc_signature_name(pointer(c.aotc_plan_input(plan, size(i))))
            x = job.inputs[name.decode()]
            described = float32, size(x.ndim), x.ctypes.shape, pointer(x.ctypes.data)
            self.call(c.aotc_instance_set_input, instance, size(i), *described)
        outputs = []
        for i in range(c.aotc_plan_output_count(plan)):
            signature = pointer(c.aotc_plan_output(plan, size(i)))
            shape = c.aotc_signature_shape(signature)[: c.aotc_signature_rank(signature)]
            y = aligned(np.zeros(shape, np.float32))
            buffer = pointer(y.ctypes.data), size(y.nbytes)
            self.call(c.aotc_instance_set_output, instance, size(i), *buffer)
            outputs.append(y)

        def run() -> list[Array]:
            self.call(c.aotc_instance_run, instance)
            return outputs

        return run


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, so that no runtime depends on the allocator's luck."""
    space = np.empty(values.size + 16, np.float32)
    start = -space.ctypes.data % 64 // 4
    copy = space[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


def aotc(job: Job, file: str = "model.plan") -> tuple[str, Loader]:
    runtime = AotcRuntime(job.build / "libaotc_runtime.so")
    return runtime.c.aotc_version().decode(), lambda: runtime.load(job, file)


def standalone(job: Job) -> tuple[str, Loader]:
    return aotc(job, "standalone.plan")


def onnxruntime(job: Job) -> tuple[str, Loader]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    def load() -> Run:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = job.threads
        options.inter_op_num_threads = 1
        session = ort.InferenceSession(job.folder / "model.onnx", options, ["CPUExecutionProvider"])
        return lambda: session.run(None, job.inputs)

    return ort.__version__, load


def openvino(job: Job) -> tuple[str, Loader]:
    # OpenVINO does without its converter, which would send usage statistics when imported.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino as ov

    def load() -> Run:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": job.threads,
            "ENABLE_HYPER_THREADING": job.threads > 1,
        }
        model = ov.Core().compile_model(job.folder / "model.onnx", "CPU", settings)
        request = model.create_infer_request()
        for name, values in job.inputs.items():
            request.set_tensor(name, ov.Tensor(values, shared_memory=True))
        return lambda: list(request.infer(share_outputs=True).values())

    return ov.__version__.split("-")[0], load


def mxnet(job: Job) -> tuple[str, Loader]:
    os.environ.update(
        MXNET_ENGINE_TYPE="NaiveEngine",
        MXNET_MKLDNN_ENABLED="1",
        MXNET_SUBGRAPH_BACKEND="MKLDNN",
        MXNET_SUBGRAPH_VERBOSE="0",
    )
    import mxnet as mx

    def load() -> Run:
        graph = mx.sym.load(str(job.folder / "model.json"))
        stored = mx.nd.load(str(job.folder / "model.params"))
        values = {key.partition(":")[2]: array for key, array in stored.items()}
        values |= {name: mx.nd.array(array) for name, array in job.inputs.items()}
        executor = graph.bind(mx.cpu(), values, grad_req="null", aux_states=values)
        return lambda: [y.asnumpy() for y in executor.forward(is_train=False)]

    return mx.__version__, load


def ncnn(job: Job) -> tuple[str, Loader]:
    import ncnn as nc

    # The converter says only in its sample script which axis of each tensor is the batch.
    script = (job.folder / "model_ncnn.py").read_text()
    axes = {k: int(n) for k, n in re.findall(r"(\w+)\.numpy\([^=\n]*batch_index=(\d+)", script)}
    pools = nc.UnlockedPoolAllocator(), nc.PoolAllocator()

    def load() -> Run:
        net = nc.Net()
        net.opt.num_threads = job.threads
        net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
        net.opt.use_bf16_packed = net.opt.use_bf16_storage = False
        net.opt.blob_allocator, net.opt.workspace_allocator = pools
        # ncnn has no layer that turns floats into integers, so tokens arrive as integers instead.
        layers = (job.folder / "model.ncnn.param").read_text().replace("\nTensor.to ", "\nNoop ")
        given = [x.astype(np.int32) if name == "tokens" else x for name, x in job.inputs.items()]
        if net.load_param_mem(layers) or net.load_model(str(job.folder / "model.ncnn.bin")):
            raise RuntimeError("it cannot load what its converter wrote")
        inputs = {
            name: nc.Mat(values, batch_index=axes[name]).clone()
            for name, values in zip(net.input_names(), given, strict=True)
        }
        outputs = sorted(net.output_names())

        def run() -> list[Array]:
            extractor = net.create_extractor()
            for name, values in inputs.items():
                extractor.input(name, values)
            return [extractor.extract(name)[1].numpy(batch_index=axes[name]) for name in outputs]

        return run

    return nc.__version__, load


ADAPTERS: list[Callable[[Job], tuple[str, Loader]]] = [
    aotc,
    standalone,
    onnxruntime,
    openvino,
    mxnet,
    ncnn,
]
RUNTIMES = {adapter.__name__: adapter for adapter in ADAPTERS}
