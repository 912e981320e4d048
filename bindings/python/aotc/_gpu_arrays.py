"""Arrays on a GPU, which come and go through DLPack."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from aotc import _runtime
from aotc._arrays import DTYPES, Array
from aotc._driver import DEFAULT_STREAM, Gpu
from aotc._errors import Error

_CUDA, _CUDA_MANAGED = 2, 13  # DLPack's kinds of device
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_DLPACK_TYPES = {dtype: (_TYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1) for dtype in DTYPES}


class SupportsDLPack(Protocol):
    """Such as a tensor of PyTorch's, or an array of CuPy's or JAX's."""

    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


class Borrowed(NamedTuple):
    """An array on the plan's GPU, which lasts as long as its holder."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    holder: object

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class _Allocation:
    def __init__(self, gpu: Gpu, address: int) -> None:
        self.gpu, self.address = gpu, address

    def __del__(self) -> None:
        self.gpu.free(self.address)


class GpuArray:
    """A result that stays on the GPU. It is complete, so any stream may use it at once.

    torch.from_dlpack() and cupy.from_dlpack() share its memory, and np.asarray() copies it.
    """

    def __init__(self, gpu: Gpu, memory: Borrowed) -> None:
        self._gpu, self._memory = gpu, memory
        self.shape, self.dtype = memory.shape, memory.dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._gpu.number

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        if copy or dl_device not in (None, device):
            raise BufferError("a GpuArray is only shared, on its own GPU; np.asarray() copies it")
        kind = _DLPACK_TYPES[self.dtype]
        return _runtime.make_dlpack(self, self._memory.address, device, kind, self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a GpuArray has to be copied to be a NumPy array")
        array = np.empty(self.shape, self.dtype)
        self._gpu.copy(array.ctypes.data, self._memory.address, array.nbytes)
        return array if dtype is None else array.astype(dtype, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a GpuArray cannot be pickled or copied; use np.asarray() on it")

    def __repr__(self) -> str:
        return f"<aotc.GpuArray {self.dtype}{list(self.shape)} on GPU {self._gpu.number}>"


def allocate(gpu: Gpu, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Borrowed:
    memory = _Allocation(gpu, gpu.allocate(math.prod(shape) * dtype.itemsize))
    return Borrowed(memory.address, shape, dtype, memory)


def is_on_gpu(values: object) -> bool:
    if type(values) is np.ndarray:
        return False
    find_device = getattr(values, "__dlpack_device__", None)
    return find_device is not None and find_device()[0] in (_CUDA, _CUDA_MANAGED)


class Lender(NamedTuple):
    """Takes the caller's arrays for one run. Their library makes `stream` wait for them."""

    device: int | None  # None for a plan that runs on the processor
    stream: int | None

    def borrow(self, values: SupportsDLPack, dtype: np.dtype[Any], what: str) -> Borrowed:
        device = values.__dlpack_device__()[1]
        if self.device is None:
            raise Error(f"{what} is on a GPU; copy it to the host, or compile with --target cuda")
        if device != self.device:
            raise Error(f"{what} is on GPU {device}, and the plan on GPU {self.device}")
        try:
            capsule = values.__dlpack__(stream=self.stream or DEFAULT_STREAM)
        except (BufferError, RuntimeError) as error:
            raise Error(f"{what} cannot be shared: {error}") from None
        address, kind, shape, is_in_c_order = _runtime.read_dlpack(capsule)
        if kind != _DLPACK_TYPES[dtype]:
            given = f"{_TYPE_NAMES.get(kind[0], 'another type of ')}{kind[1]}"
            raise Error(f"{what} is {dtype}, and its array on the GPU is {given}; convert it")
        if not is_in_c_order:
            raise Error(f"{what} is on the GPU and not in C order; make it contiguous")
        return Borrowed(address, shape, dtype, capsule)
