"""Matches a caller's values to a plan's inputs."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aotc._arrays import Array, Signature, Sparse, conform
from aotc._errors import Error
from aotc._gpu_arrays import Borrowed, Lender, SupportsDLPack, is_on_gpu

Input = ArrayLike | Sparse | SupportsDLPack

# A csr input is three inputs of the plan, each named NAME/PART.
_CSR_PARTS = ("data", "indices", "indptr")


def _csr_name(name: str, names: Container[str]) -> str | None:
    whole, _, part = name.rpartition("/")
    is_part = part in _CSR_PARTS and all(f"{whole}/{other}" in names for other in _CSR_PARTS)
    return whole if is_part else None


class Inputs:
    def __init__(self, shape_sets: Sequence[Sequence[Signature]]) -> None:
        self._shape_sets = [{port.name: port for port in ports} for ports in shape_sets]
        self._ports = [(port.name, port.dtype, f"input {port.name!r}") for port in shape_sets[0]]
        self._port_names = self._shape_sets[0].keys()
        wholes = {name: _csr_name(name, self._port_names) for name in self._port_names}
        self._csr_names = set(wholes.values()) - {None}
        self.names = tuple(dict.fromkeys(whole or name for name, whole in wholes.items()))

    def by_name(self, positional: Sequence[Input], named: dict[str, Input]) -> dict[str, Input]:
        if len(positional) > len(self.names):
            raise Error(f"{len(positional)} inputs are too many: {self._listed()}")
        for name, values in zip(self.names, positional, strict=False):
            if name in named:
                raise Error(f"input {name!r} is given twice")
            if isinstance(values, dict):
                raise Error("a dict of inputs goes to plan.run(inputs), or to plan(**inputs)")
            named[name] = values
        return named

    def arrays(self, given: Mapping[str, Any]) -> list[Array]:
        """In the plan's order."""
        dense = self._dense(given)
        return [conform(dense[name], dtype, what) for name, dtype, what in self._ports]

    def arrays_anywhere(self, given: Mapping[str, Any], lender: Lender) -> list[Array | Borrowed]:
        """Likewise, but those on a GPU stay there."""
        dense = self._dense(given)
        return [
            (lender.borrow if is_on_gpu(dense[name]) else conform)(dense[name], dtype, what)
            for name, dtype, what in self._ports
        ]

    def _dense(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if not hasattr(given, "keys"):
            raise Error(f"run() takes a dict by name, and {self._listed()}; or call plan(array)")
        return given if given.keys() == self._port_names else self._expand(given)

    def _listed(self) -> str:
        return f"the plan takes {', '.join(map(repr, self.names)) or 'none'}"

    def _expand(self, given: Mapping[str, Input]) -> dict[str, Input]:
        expanded: dict[str, Input] = {}
        for name, values in given.items():
            if name in self._csr_names:
                expanded |= self._split_csr(name, values)
            elif name in self._port_names:
                expanded[name] = values
            else:
                raise Error(f"there is no input {name!r}: {self._listed()}")
        for name in self._port_names:
            if name not in expanded:
                raise Error(f"input {name!r} is missing: {self._listed()}")
        return expanded

    def _split_csr(self, name: str, values: Input) -> dict[str, Input]:
        if not isinstance(values, Sparse):
            raise Error(f"input {name!r} must be a SciPy sparse array, not {type(values).__name__}")
        matrix = values.tocsr()
        data, indices, indptr = (f"{name}/{part}" for part in _CSR_PARTS)
        fitting = (
            ports for ports in self._shape_sets if ports[indptr].shape == matrix.indptr.shape
        )
        room = int(next(fitting, self._shape_sets[0])[data].shape[0])
        count = int(matrix.indptr[-1])
        if count > room:
            raise Error(f"input {name!r} stores {count} values, and the plan has room for {room}")
        padding = (0, room - count)
        return {
            data: np.pad(matrix.data[:count], padding),
            indices: np.pad(matrix.indices[:count], padding),
            indptr: matrix.indptr,
        }
