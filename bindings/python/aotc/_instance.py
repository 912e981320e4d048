"""One thread's means of running a plan."""

import contextlib
import functools
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from aotc import _runtime
from aotc._arrays import DTYPE_CODES, DTYPES, Array, Path
from aotc._driver import Gpu
from aotc._errors import Error
from aotc._flags import whole
from aotc._gpu_arrays import Borrowed, GpuArray, Lender, allocate, is_on_gpu
from aotc._operators import Operators, Registry
from aotc._profiler import Profiler
from aotc._state import State

Engine = Literal["serial", "streams"] | None
Output = Array | Any  # on a GPU, a GpuArray or the array that was given for it

_ENGINES = (None, "serial", "streams")  # as in aotc_engine
_MOST_INSTANCES = 4096


@dataclass(frozen=True)
class Options:
    threads: int
    engine: Engine
    device: int
    operators: Operators
    plugins: Sequence[Path]
    arena_limit: int | None
    instances: int | None

    def __post_init__(self) -> None:
        for name in "threads", "device", "arena_limit", "instances":
            if getattr(self, name) is not None or name in ("threads", "device"):
                whole(getattr(self, name), name, "a whole number")
        if self.instances is not None and not 0 < self.instances <= _MOST_INSTANCES:
            raise Error(f"instances must be from 1 to {_MOST_INSTANCES}, not {self.instances}")
        if not 0 <= self.threads <= 256:
            raise Error(f"threads must be from 0 to 256, not {self.threads}")
        if not 0 <= self.device < 2**31:
            raise Error(f"there is no device {self.device}")
        if self.engine not in _ENGINES:
            raise Error(f"the engine must be 'serial' or 'streams', not {self.engine!r}")
        if self.arena_limit is not None and not 0 < self.arena_limit < 2**64:
            raise Error(f"arena_limit must be a number of bytes or None, not {self.arena_limit}")


def _check_output(name: str, array: Array | Borrowed, shape: tuple[int, ...], code: int) -> None:
    if not isinstance(array, np.ndarray | Borrowed):
        raise Error(f"output {name!r} needs a NumPy array, not {type(array).__name__}")
    if array.shape != shape or array.dtype != DTYPES[code]:
        raise Error(
            f"output {name!r} is {DTYPES[code]} {shape}, and its array {array.dtype} {array.shape}"
        )
    if isinstance(array, np.ndarray) and not array.flags.carray:
        raise Error(f"output {name!r} needs an array that is writable, aligned and in C order")


def _filled_part(array: Array, shape: tuple[int, ...], in_place: bool) -> Array:
    """Where a size depends on the data, a run fills only the start of its array."""
    if shape == array.shape:
        return array
    part = array.reshape(-1)[: math.prod(shape)].reshape(shape)
    return part if in_place else part.copy()  # a view would keep the whole capacity alive


class Instance:
    def __init__(self, plan: object, options: Options) -> None:
        self._registry = Registry(options.operators, options.plugins)
        self._profiler: Profiler | None = None
        self._was_seeded = False
        self._device = options.device
        self._watches_captures = True
        engine = _ENGINES.index(options.engine)
        limit = options.arena_limit or 0
        try:
            self._handle = _runtime.create_instance(
                plan, self._registry.handle, options.threads, engine, options.device, limit
            )
        except Error as error:
            self._registry.reraise(error)

    def seed_next_run(self, seed: int | None) -> None:
        if seed is None and not self._was_seeded:
            return
        # An earlier call's seed must not decide this one's draws.
        seed = int.from_bytes(os.urandom(8)) if seed is None else whole(seed, "seed")
        if not 0 <= seed < 2**64:
            raise Error(f"a seed must be from 0 to 2**64 - 1, not {seed}")
        _runtime.set_seed(self._handle, seed)
        self._was_seeded = True

    def run(
        self,
        inputs: Sequence[Array | Borrowed],
        output_names: Sequence[str],
        out: Mapping[str, Any],
        lender: Lender,
        profiler: Profiler | None,
    ) -> list[Output]:
        handle = self._handle
        if profiler is not self._profiler:
            _runtime.set_profiler(handle, None if profiler is None else profiler._handle)
            self._profiler = profiler
        stays_on_gpu = False
        for index, array in enumerate(inputs):
            code = DTYPE_CODES[array.dtype]
            if isinstance(array, Borrowed):
                shape = np.array(array.shape, np.int64)
                _runtime.set_input_at(handle, index, code, shape, array.address)
                stays_on_gpu = True
            else:
                _runtime.set_input(handle, index, code, array)
        outputs = [
            self._set_output(index, name, out, lender, stays_on_gpu)
            for index, name in enumerate(output_names)
        ]
        try:
            if lender.device is None:
                _runtime.run(handle)
            else:
                self._run_on_gpu([*inputs, *outputs], lender.stream)
        except Error as error:
            self._registry.reraise(error)
        return [
            self._result(index, outputs[index], out.get(name))
            for index, name in enumerate(output_names)
        ]

    @functools.cached_property
    def _gpu(self) -> Gpu:
        return Gpu(self._device)

    def _set_output(
        self, index: int, name: str, out: Mapping[str, Any], lender: Lender, stays_on_gpu: bool
    ) -> Array | Borrowed:
        code, shape = _runtime.output_type(self._handle, index)
        array: Array | Borrowed
        if name in out:
            array = out[name]
            if is_on_gpu(array):
                array = lender.borrow(out[name], DTYPES[code], f"output {name!r}")
            _check_output(name, array, shape, code)
        elif lender.stream is not None:
            raise Error(f"a run on a stream needs an array for output {name!r} in `out`")
        elif stays_on_gpu:
            array = allocate(self._gpu, shape, DTYPES[code])
        else:
            array = np.empty(shape, DTYPES[code])
        if isinstance(array, Borrowed):
            _runtime.set_output_at(self._handle, index, array.address, array.nbytes)
        else:
            _runtime.set_output(self._handle, index, array)
        return array

    def _run_on_gpu(self, arrays: Sequence[Array | Borrowed], stream: int | None) -> None:
        places = {isinstance(array, Borrowed) for array in arrays}
        if stream is None:
            if True in places:
                self._gpu.wait()
            _runtime.run(self._handle)
        elif False in places:
            raise Error("a run on a stream takes only arrays that are on the GPU")
        else:
            _runtime.enqueue(self._handle, stream)
        if self._watches_captures:
            try:
                _runtime.graph_count(self._handle)
            except Error as error:
                self._watches_captures = False
                warnings.warn(str(error), RuntimeWarning, stacklevel=1)

    def _result(self, index: int, array: Array | Borrowed, given: object) -> Output:
        shape = _runtime.result_type(self._handle, index)[1]
        if not isinstance(array, Borrowed):
            return _filled_part(array, shape, given is not None)
        if given is not None and shape == array.shape:
            return given
        return GpuArray(self._gpu, array._replace(shape=shape))

    @contextlib.contextmanager
    def carrying(self, state: State) -> Iterator[None]:
        with state._held() as handle:
            _runtime.set_state(self._handle, handle)
            try:
                yield
            finally:
                _runtime.set_state(self._handle)

    def trim(self) -> int:
        grown = _runtime.grown_bytes(self._handle)
        _runtime.trim(self._handle)
        return grown
