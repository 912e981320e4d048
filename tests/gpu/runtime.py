"""aotc's C interface, for plans of float32 inputs and outputs that stay on the device."""

import ctypes
import functools
from ctypes import POINTER, byref, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.gpu.driver import Driver
from tests.gpu.report import Failure, home

Array = NDArray[Any]

FLOAT32 = 0
SERIAL, STREAMS = 1, 2
DIAG_BYTES = 4096


class InstanceOptions(ctypes.Structure):
    _fields_ = [
        *((name, c_uint32) for name in ("size", "threads", "engine", "device", "flags", "unused")),
        ("registry", c_void_p),
        ("arena_limit", ctypes.c_uint64),
    ]


@functools.cache
def library() -> ctypes.CDLL:
    runtime = ctypes.CDLL(str(home() / "lib/libaotc_runtime.so"))
    runtime.aotc_plan_output.restype = runtime.aotc_plan_table.restype = c_void_p
    runtime.aotc_signature_shape.restype = POINTER(c_int64)
    return runtime


@functools.cache
def driver() -> Driver:
    opened = Driver()
    opened.enter()
    return opened


def call(function: str, *arguments: object) -> None:
    diag = ctypes.create_string_buffer(DIAG_BYTES)
    if getattr(library(), function)(*arguments, diag):
        raise Failure(diag.value.decode(errors="replace"))


def create(function: str, *arguments: object) -> c_void_p:
    made = c_void_p()
    call(function, *arguments, byref(made))
    return made


class Plan:
    def __init__(self, path: Path) -> None:
        self.handle = create("aotc_plan_load_mapped", bytes(path))

    def blank_outputs(self) -> list[Array]:
        runtime, outputs = library(), []
        for index in range(runtime.aotc_plan_output_count(self.handle)):
            port = c_void_p(runtime.aotc_plan_output(self.handle, c_size_t(index)))
            shape = runtime.aotc_signature_shape(port)[: runtime.aotc_signature_rank(port)]
            outputs.append(np.full(shape, np.nan, np.float32))
        return outputs


class Instance:
    def __init__(self, plan: Plan, engine: int, inputs: list[Array]) -> None:
        device = driver()
        options = InstanceOptions(size=ctypes.sizeof(InstanceOptions), engine=engine)
        self.handle = create("aotc_instance_create", plan.handle, byref(options))
        for index, array in enumerate(inputs):
            shape = c_size_t(array.ndim), (c_int64 * array.ndim)(*array.shape)
            port = self.handle, c_size_t(index), FLOAT32, *shape
            call("aotc_instance_set_input", *port, device.upload(array))
        self.outputs = [(device.upload(array), array) for array in plan.blank_outputs()]
        for index, (address, array) in enumerate(self.outputs):
            room = address, c_size_t(array.nbytes)
            call("aotc_instance_set_output", self.handle, c_size_t(index), *room)
        self.diag = ctypes.create_string_buffer(DIAG_BYTES)
        self.function = library().aotc_instance_run

    def run(self) -> None:
        if self.function(self.handle, self.diag):
            raise Failure(self.diag.value.decode(errors="replace"))

    def require_graph(self) -> None:
        count = c_size_t()
        call("aotc_instance_graph_count", self.handle, byref(count))
        if count.value != 1:
            raise Failure(f"a run is {count.value} CUDA graphs, not one")

    def results(self) -> list[Array]:
        for address, array in self.outputs:
            driver().download(address, array)
        return [array.copy() for _, array in self.outputs]

    def trace(self, runs: int, path: Path) -> None:
        profiler = create("aotc_profiler_create", c_size_t(0))
        call("aotc_instance_set_profiler", self.handle, profiler)
        call("aotc_profiler_start", profiler)
        for _ in range(runs):
            self.run()
        call("aotc_instance_set_profiler", self.handle, None)
        call("aotc_profiler_dump", profiler, bytes(path))
        library().aotc_profiler_release(profiler)
