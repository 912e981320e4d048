"""Python functions as custom operators."""

import operator
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from aotc import _runtime
from aotc._arrays import DTYPE_CODES, Array, Path, RawType, conform, tensor_type
from aotc._errors import Error

Forward = Callable[..., ArrayLike | tuple[ArrayLike, ...]]
Infer = Callable[..., Sequence[tuple[Sequence[int], DTypeLike]]]
RawNode = tuple[list[tuple[bytes, bytes]], list[RawType], list[RawType]]


@dataclass(frozen=True)
class Operator:
    """A custom operator. Its functions get a node's attributes as keywords, with their texts.

    forward:        takes an array for each input. Returns an array, or a tuple of them.
    infer:          takes a TensorType for each input. Returns a (shape, dtype) for each output.
                    Without it there is one output, like the first input.
    ignored_inputs: the positions of inputs, such as labels, that are neither needed nor passed.
    output_names:   words such as "score", with which the node "rois" gives "rois_score".
    """

    forward: Forward
    infer: Infer | None = None
    ignored_inputs: Sequence[int] = ()
    output_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not callable(self.forward):
            raise TypeError(f"an operator must be a function, not {self.forward!r}")
        if not all(0 <= position < 64 for position in self.ignored_inputs):
            raise Error(f"ignored inputs are from 0 to 63, not {self.ignored_inputs}")
        if " ".join(self.output_names).split() != list(self.output_names) or isinstance(
            self.output_names, str
        ):
            raise Error(f"output names must be a sequence of words, not {self.output_names!r}")


Operators = Mapping[str, Operator | Forward]


class _Running(threading.local):
    call: object = None


_running = _Running()


@contextmanager
def span(name: str) -> Iterator[None]:
    """Has a profiler show a part of an operator by name. Outside an operator it does nothing."""
    call = _running.call
    if call is not None:
        _runtime.begin_span(call, name)
    try:
        yield
    finally:
        if call is not None and call is _running.call:
            _runtime.end_span(call)


def _keywords(attributes: list[tuple[bytes, bytes]]) -> dict[str, str]:
    return {name.decode(): value.decode(errors="surrogateescape") for name, value in attributes}


def _raw_type(shape: Sequence[int], dtype: DTypeLike) -> RawType:
    if np.dtype(dtype) not in DTYPE_CODES:
        raise Error(f"a plan has no {np.dtype(dtype)} tensors")
    return DTYPE_CODES[np.dtype(dtype)], tuple(map(operator.index, shape))


def _checked_output(index: int, values: ArrayLike, raw: RawType) -> Array:
    shape, dtype = tensor_type(raw)
    array = conform(values, dtype, f"output {index}")
    if array.shape != shape:
        raise Error(f"output {index} must have the shape {shape}, not {array.shape}")
    return array


@dataclass
class Adapter:
    """What native/operators.c calls."""

    operator: Operator
    failures: list[BaseException]

    def infer(self, node: RawNode) -> list[RawType]:
        attributes, inputs, outputs = node
        if self.operator.infer is None:
            return outputs
        types = self.operator.infer(*map(tensor_type, inputs), **_keywords(attributes))
        return [_raw_type(shape, dtype) for shape, dtype in types]

    def forward(self, node: RawNode, contents: list[bytearray], call: object) -> list[Array]:
        attributes, inputs, outputs = node
        arrays = [
            np.ndarray(*tensor_type(raw), buffer=content)
            for raw, content in zip(inputs, contents, strict=True)
        ]
        outer, _running.call = _running.call, call  # an operator may run another plan
        try:
            returned = self.operator.forward(*arrays, **_keywords(attributes))
        finally:
            _running.call = outer
        results = returned if isinstance(returned, tuple) else (returned,)
        if len(results) != len(outputs):
            raise Error(f"the number of outputs must be {len(outputs)}, not {len(results)}")
        return [_checked_output(i, results[i], raw) for i, raw in enumerate(outputs)]

    def failed(self, exception: BaseException) -> bytes:
        self.failures.append(exception)
        words = f"{type(exception).__name__}: {exception}"
        return words.replace("\0", " ").encode(errors="backslashreplace")


class Registry:
    """The operators of one compile or one instance, which must not outlive it."""

    def __init__(self, operators: Operators, plugins: Sequence[Path]) -> None:
        self.handle = _runtime.create_registry()
        self._failures: list[BaseException] = []
        self._adapters = []
        for plugin in plugins:
            _runtime.load_plugin(self.handle, os.fsencode(plugin))
        for name, given in operators.items():
            whole = given if isinstance(given, Operator) else Operator(given)
            self._adapters.append(Adapter(whole, self._failures))
            ignored = sum(1 << position for position in set(whole.ignored_inputs))
            output_names = " ".join(whole.output_names) or None
            _runtime.add_operator(self.handle, name, self._adapters[-1], ignored, output_names)

    def reraise(self, error: Error) -> NoReturn:
        """Raises `error` from the operator's exception behind it. An interrupt stays itself."""
        failures = self._failures.copy()
        self._failures.clear()
        for failure in failures:
            if not isinstance(failure, Exception):
                raise failure from None
        raise error from (failures[0] if failures else None)
