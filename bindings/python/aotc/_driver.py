"""As much of NVIDIA's driver as it takes to keep results on a GPU."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_void_p

from aotc._errors import Error, Status

DEFAULT_STREAM = 1  # CUDA's legacy one, which is 1 in DLPack too

_FILE = "libcuda.so.1"
_OUT_OF_MEMORY = 2


@functools.cache
def _library() -> ctypes.CDLL:
    """The one that the runtime has opened."""
    folders = filter(None, os.environ.get("AOTC_CUDA_LIBRARY_PATH", "").split(":"))
    paths = (os.path.join(folder, _FILE) for folder in folders)
    return ctypes.CDLL(next(filter(os.path.exists, paths), _FILE))


def _call(function: str, *arguments: object) -> None:
    if result := getattr(_library(), function)(*arguments):
        status = Status.MEMORY if result == _OUT_OF_MEMORY else Status.LIBRARY
        raise Error(f"the CUDA driver: {function} failed with error {result}", status)


class Gpu:
    """A hold on a device's primary context. An instance on that device must have been made."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._process: int | None = None
        self._device, self._context = c_int(), c_void_p()
        self._library = _library()
        _call("cuDeviceGet", byref(self._device), number)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), self._device)
        self._process = os.getpid()

    def wait(self) -> None:
        """For the work on the default stream."""
        with self._current():
            _call("cuStreamSynchronize", c_void_p(DEFAULT_STREAM))

    def allocate(self, size: int) -> int:
        address = c_void_p()
        with self._current():
            _call("cuMemAlloc_v2", byref(address), c_size_t(max(size, 1)))
        return address.value or 0

    def free(self, address: int) -> None:
        """The driver waits for whatever may still be reading the memory."""
        if self._process == os.getpid():
            with contextlib.suppress(Error), self._current():  # it may have shut down
                _call("cuMemFree_v2", c_void_p(address))

    def copy(self, to: int, source: int, size: int) -> None:
        stream = c_void_p(DEFAULT_STREAM)
        with self._current():
            _call("cuMemcpyAsync", c_void_p(to), c_void_p(source), c_size_t(size), stream)
            _call("cuStreamSynchronize", stream)

    def __del__(self) -> None:
        if self._process == os.getpid():
            self._library.cuDevicePrimaryCtxRelease_v2(self._device)

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))
