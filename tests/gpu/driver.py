"""As much of NVIDIA's driver as it takes to keep arrays on the device."""

import ctypes
import os
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tests.gpu.report import Failure

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
NON_BLOCKING = 1
NAME_BYTES = 256


def open_library(file: str) -> ctypes.CDLL:
    """The one that aotc's runtime takes."""
    folders = os.environ.get("AOTC_CUDA_LIBRARY_PATH", "").split(":")
    paths = [Path(folder, file) for folder in folders if folder]
    return ctypes.CDLL(next((str(path) for path in paths if path.exists()), file))


class Driver:
    def __init__(self) -> None:
        self.library = open_library("libcuda.so.1")
        self.stream = c_void_p()
        self.call("cuInit", 0)

    def call(self, function: str, *arguments: object) -> None:
        if result := getattr(self.library, function)(*arguments):
            raise Failure(f"{function} failed with {result}")

    def name(self) -> str:
        text = ctypes.create_string_buffer(NAME_BYTES)
        self.call("cuDeviceGetName", text, NAME_BYTES, 0)
        return text.value.decode()

    def architecture(self) -> str:
        major, minor = c_int(), c_int()
        self.call("cuDeviceGetAttribute", byref(major), CAPABILITY_MAJOR, 0)
        self.call("cuDeviceGetAttribute", byref(minor), CAPABILITY_MINOR, 0)
        return f"sm_{major.value}{minor.value}"

    def enter(self) -> None:
        """Makes the device's context this thread's, for as long as the thread lasts."""
        context = c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        if not self.stream:
            self.call("cuStreamCreate", byref(self.stream), NON_BLOCKING)

    def copy(self, target: c_void_p, source: c_void_p, size: int) -> None:
        self.call("cuMemcpyAsync", target, source, c_size_t(size), self.stream)
        self.call("cuStreamSynchronize", self.stream)

    def upload(self, array: NDArray[Any]) -> c_void_p:
        address = c_void_p()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
        self.copy(address, c_void_p(array.ctypes.data), array.nbytes)
        return address

    def download(self, address: c_void_p, array: NDArray[Any]) -> None:
        self.copy(c_void_p(array.ctypes.data), address, array.nbytes)
