"""Spells the arguments of compile() as the command line's flags."""

import json
import operator
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from aotc._arrays import Extent, Path
from aotc._errors import Error

Shape = Sequence[int | str | None]
Shapes = Mapping[str, Shape | Sequence[Shape]]
Extents = Mapping[str, int | tuple[int | None, ...]]
Labels = Path | Iterable[str]
Value = TypeVar("Value")

_EXTENT_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LARGEST_EXACT_DOUBLE = 2**53


def whole(number: Any, what: str, advice: str = "whole numbers") -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise Error(f"{what} has {number!r}, but takes {advice}") from None


def texts(words: Sequence[str], what: str) -> Sequence[str]:
    if isinstance(words, str):
        raise Error(f"{what} must be a list of strings, such as {words.split()}")
    return words


def paths(given: Sequence[Path], what: str) -> tuple[str, ...]:
    if isinstance(given, str | os.PathLike):
        raise Error(f"{what} must be a list of paths, such as [{os.fspath(given)!r}]")
    return tuple(map(os.path.abspath, given))


def _shapes_in(name: str, given: Any) -> list[Shape]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise Error(f"the shape of {name!r} is {given!r}; give a tuple, such as (1, 3, 'H', 'W')")
    items = list(given)
    several = len(items) > 0 and all(np.ndim(item) > 0 for item in items)
    return items if several else [items]


def _fresh_name(name: str, place: int, taken: set[object]) -> str:
    fresh = re.sub(r"\W|^(?=\d)", "_", f"{name}_{place}", flags=re.ASCII)
    while fresh in taken:
        fresh += "_"
    taken.add(fresh)
    return fresh


def _axis_text(name: str, axis: int | str) -> str:
    if isinstance(axis, str) and _EXTENT_NAME.fullmatch(axis):
        return axis
    advice = "whole numbers, and None or a name such as 'H' for an open axis"
    size = whole(axis, f"the shape of {name!r}", advice)
    if size < 0:
        raise Error(f"the shape of {name!r} has {size}, but takes {advice}")
    return str(size)


def _dtype_name(name: str, dtype: DTypeLike) -> str:
    try:
        return np.dtype(dtype).name
    except TypeError:
        raise Error(f"the dtype of {name!r} is {dtype!r}; give one such as np.int32") from None


def named(given: Mapping[str, Value] | None, what: str) -> Mapping[str, Value]:
    if given is not None and not isinstance(given, Mapping):
        raise Error(f"{what} must be a dict by name, such as {{'data': {given!r}}}")
    return given or {}


def shape_flags(shapes: Shapes, dtypes: Mapping[str, DTypeLike]) -> Iterator[str]:
    for name in dtypes:
        if name not in shapes:
            raise Error(f"{name!r} has a dtype, so it needs a shape too")
    listed = [(name, shape) for name, given in shapes.items() for shape in _shapes_in(name, given)]
    taken: set[object] = {axis for _, shape in listed for axis in shape if isinstance(axis, str)}
    for name, shape in listed:
        axes = (
            _fresh_name(name, place, taken) if axis is None else _axis_text(name, axis)
            for place, axis in enumerate(shape)
        )
        suffix = f":{_dtype_name(name, dtypes[name])}" if name in dtypes else ""
        yield f"--shape={name}={','.join(axes)}{suffix}"


def extent_flags(extents: Extents) -> Iterator[str]:
    advice = "a size, or a tuple of the least, the most and the typical size"
    for name, given in extents.items():
        parts = given if isinstance(given, tuple | list) else (given, given)
        if len(parts) > len(Extent._fields):
            raise Error(f"extent {name!r} has {given!r}, but takes {advice}")
        least, most, typical = (
            "" if size is None else whole(size, f"extent {name!r}", advice)
            for size in Extent(*parts)
        )
        yield f"--extent={name}={least}..{most}" + ("" if typical == "" else f":{typical}")


def constant_flags(constants: Mapping[str, ArrayLike], folder: str) -> Iterator[str]:
    """Plain numbers say nothing of a type or a shape. An array does, so it goes through a file."""
    for number, (name, values) in enumerate(constants.items()):
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            raise Error(f"constant {name!r} must hold real numbers, not {array.dtype}")
        is_plain = not isinstance(values, np.ndarray) and array.ndim < 2 and array.size > 0
        if is_plain and np.all(np.abs(array.astype(float)) < _LARGEST_EXACT_DOUBLE):
            yield f"--constant={name}={','.join(repr(float(value)) for value in array.flat)}"
        else:
            path = os.path.join(folder, f"constant{number}.npy")
            np.save(path, array)
            yield f"--constant={name}={path}"


def sample_flags(samples: Mapping[str, ArrayLike], folder: str) -> Iterator[str]:
    for number, (name, values) in enumerate(samples.items()):
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            raise Error(f"the samples of {name!r} must be real numbers, not {array.dtype}")
        path = os.path.join(folder, f"samples{number}.npy")
        np.save(path, np.ascontiguousarray(array))
        yield f"--calibrate={name}={path}"


def label_flags(labels: Labels | Mapping[str, Labels] | None, folder: str) -> Iterator[str]:
    if labels is None:
        return
    by_output: Mapping[str, Labels] = labels if isinstance(labels, Mapping) else {"": labels}
    for number, (output, given) in enumerate(by_output.items()):
        if not isinstance(output, str):
            raise Error("a dict of labels has outputs' names as keys; give classes as a list")
        if isinstance(given, str | os.PathLike):
            path = os.fspath(given)
        else:
            path = os.path.join(folder, f"labels{number}.json")
            with open(path, "w", encoding="ascii") as file:
                json.dump([str(label) for label in given], file)
        yield f"--labels={output}={path}" if output else f"--labels={path}"
