"""Loaded plans."""

import contextlib
import json
import mmap
import os
import pickle
import stat
import tempfile
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from aotc import _runtime
from aotc._arrays import Array, Path, Signature, extents_of, signature, tensor_type
from aotc._command import input_flags, run_command
from aotc._errors import Error
from aotc._flags import paths, whole
from aotc._gpu_arrays import Lender, SupportsDLPack
from aotc._inputs import Input, Inputs
from aotc._instance import Engine, Instance, Options, Output
from aotc._operators import Operators
from aotc._pool import Pool
from aotc._profiler import Profiler
from aotc._state import State
from aotc._tables import Table

_MAGIC = b"AOTCPLAN"


class ShapeSet(NamedTuple):
    inputs: tuple[Signature, ...]
    outputs: tuple[Signature, ...]


class _Loaded:
    """What closing a plan lets go of. Calls in progress hold it until they return."""

    def __init__(self, contents: memoryview, options: Options) -> None:
        self.contents = contents
        self.handle = _runtime.load_plan(contents)
        self.pool = Pool(self.handle, options)
        tables = (
            Table(handle, name, tensor_type(raw), capacity)
            for handle, (name, raw), capacity in _runtime.tables(self.handle)
        )
        self.tables = MappingProxyType({table.name: table for table in tables})

    def pushed_tables(self) -> str:
        """The names of those whose rows may no longer be the ones in `contents`."""
        return ", ".join(repr(name) for name, table in self.tables.items() if table._pushed)


class Plan:
    """A compiled model, from load() or compile(). Any number of threads may call it at once.

    inputs, outputs: those of the first of `shape_sets`.
    extents:         the range and the typical size of each name in the inputs' shapes.
    state_inputs:    the tensors that a State carries from run to run.
    takes_any_batch: whether a batch of any size will do, and not only those of the shape sets.
    labels:          for each output that has any, the names of its classes.
    version:         that of the model, if compiling was given one.
    source_digest:   "sha256:" and the digest of the graph's file followed by its weights'.
    profiler:        what records the runs, if anything. It may be changed at any time.
    """

    def __init__(self, contents: memoryview, options: Options) -> None:
        loaded = _Loaded(contents, options)
        self._loaded: _Loaded | None = loaded
        self._options = options
        raw_sets = _runtime.shape_sets(loaded.handle)
        self.shape_sets = tuple(
            ShapeSet(tuple(map(signature, inputs)), tuple(map(signature, outputs)))
            for inputs, outputs in raw_sets
        )
        raw_states = _runtime.state_ports(loaded.handle)
        self.state_inputs = tuple(map(signature, raw_states))
        self.extents = extents_of(port for inputs, _ in raw_sets for port in inputs + raw_states)
        self.inputs, self.outputs = self.shape_sets[0]
        self.takes_any_batch = _runtime.takes_any_batch(loaded.handle)
        self.profiler: Profiler | None = None
        self._inputs = Inputs([shape_set.inputs for shape_set in self.shape_sets])
        self._output_names = tuple(output.name for output in self.outputs)
        labels = (tuple(_runtime.labels(loaded.handle, i)) for i in range(len(self.outputs)))
        self.labels: Mapping[str, tuple[str, ...]] = MappingProxyType(
            {name: own for name, own in zip(self._output_names, labels, strict=True) if own}
        )
        self.version, self.source_digest = _runtime.version_and_digest(loaded.handle)
        self._known_outputs = frozenset(self._output_names)
        self._lender = Lender(options.device if _runtime.is_for_cuda(loaded.handle) else None, None)

    def __call__(self, /, *inputs: Input, **named_inputs: Input) -> tuple[Output, ...]:
        """Runs the plan on inputs by position or by name, and returns its outputs in order."""
        return tuple(self._run(self._inputs.by_name(inputs, named_inputs), {}))

    def run(
        self,
        inputs: Mapping[str, Input],
        out: Mapping[str, Array | SupportsDLPack] | None = None,
        *,
        seed: int | None = None,
        state: State | None = None,
        stream: int | None = None,
    ) -> dict[str, Output]:
        """Runs the plan, and returns its outputs by name. Those in `out` are written in place.

        Where an output's size depends on the data, its array in `out` has the largest shape that
        the inputs allow, and the result is a view of that array's start.
        A model that samples draws the same for the same `seed`, and afresh without one.
        A plan with `state_inputs` needs a `state`, which the run advances if it succeeds.

        A CUDA plan also takes arrays that are on its GPU, and if an input is one, its results are
        GpuArrays. Given the handle of a `stream`, it queues the run there and does not wait. All
        inputs and outputs are then the caller's arrays on the GPU, and must outlast the run.
        """
        for name in out or ():
            if name not in self._known_outputs:
                known = ", ".join(map(repr, self._output_names))
                raise Error(f"there is no output {name!r}: the plan has {known}")
        results = self._run(inputs, out or {}, seed, state, stream)
        return dict(zip(self._output_names, results, strict=True))

    def new_state(self) -> State:
        """The start of a stream, for run()."""
        return State(self._open().handle, self.state_inputs)

    def bench(
        self, inputs: Mapping[str, Input] | None = None, *, seconds: float = 1
    ) -> dict[str, Any]:
        """Times the plan in a process of its own, on `inputs` or else on made-up values.

        >>> aotc.compile("models/digits").bench(seconds=0.01)["median_ms"] > 0
        True
        """
        options = self._options
        if options.operators or options.device:
            raise Error("bench() knows no Python operators and one GPU; time calls of the plan")
        flags = ["--json", f"--seconds={seconds}", *(f"--plugin={p}" for p in options.plugins)]
        settings = {
            "threads": options.threads,
            "engine": options.engine,
            "arena-limit": options.arena_limit,
        }
        flags += [f"--{name}={value}" for name, value in settings.items() if value]
        with tempfile.TemporaryDirectory() as folder:
            if inputs is not None:
                names = (port.name for port in self.inputs)
                arrays = dict(zip(names, self._inputs.arrays(inputs), strict=True))
                flags += input_flags(arrays, folder)
            path = os.path.join(folder, "model.plan")
            self.save(path)
            figures: dict[str, Any] = json.loads(run_command("bench", path, flags))
        return figures

    def emit(self, folder: Path, name: str = "model", *, map_weights: bool = False) -> None:
        """Writes a folder that builds with only a C compiler. Its C names start with `name`.

        With `map_weights`, the weights stay in a file of their own.
        """
        flags = ["-o", os.fspath(folder), f"--name={name}", *["--map-weights"] * map_weights]
        with tempfile.TemporaryDirectory() as scratch:
            path = os.path.join(scratch, "model.plan")
            self.save(path)
            run_command("emit", path, flags)

    @property
    def tables(self) -> Mapping[str, Table]:
        """The weights that were compiled as mutable."""
        return self._open().tables

    def save(self, path: Path) -> None:
        """Writes the plan, unless rows have been pushed to it.

        A file at `path` is replaced only by a whole one, and keeps its permissions.
        """
        loaded = self._open()
        if pushed := loaded.pushed_tables():
            raise Error(
                f"the file would lack what was pushed to {pushed}; save a plan before pushing, "
                "and keep pushed rows with Table.save"
            )
        _runtime.save_plan(loaded.contents, os.fspath(path))

    def trim(self) -> int:
        """Gives back the memory that large sizes have made idle instances reserve, in bytes."""
        return self._open().pool.trim()

    def close(self) -> None:
        """Frees the plan's memory and threads, once the calls in progress have returned."""
        self._loaded = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        loaded = self._open()
        if pushed := loaded.pushed_tables():
            raise pickle.PicklingError(
                f"a copy of this plan would lack what was pushed to {pushed}; "
                "copy a plan before pushing, and push to each copy"
            )
        return from_bytes, (bytes(loaded.contents), self._options)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(
                f"{name}: {dtype}[{', '.join(map(str, shape))}]" for name, shape, dtype in ports
            )
            for ports in self.shape_sets[0]
        )
        return f"<aotc.Plan ({inputs}) -> ({outputs})>"

    def _open(self) -> _Loaded:
        loaded = self._loaded
        if loaded is None:
            raise Error("the plan is closed")
        return loaded

    def _run(
        self,
        inputs: Mapping[str, Input],
        out: Mapping[str, Any],
        seed: int | None = None,
        state: State | None = None,
        stream: int | None = None,
    ) -> list[Output]:
        if (self.state_inputs or state is not None) and not isinstance(state, State):
            raise Error("each stream needs a plan.new_state(), as in plan.run(inputs, state=state)")
        lender = self._lender
        if stream is not None:
            if lender.device is None or not 0 <= whole(stream, "stream", "a handle") < 2**64:
                raise Error("a stream is for a CUDA plan, and is a handle such as its cuda_stream")
            lender = Lender(lender.device, stream)
        arrays = self._inputs.arrays_anywhere(inputs, lender)

        def run(instance: Instance) -> list[Output]:
            instance.seed_next_run(seed)
            if state is None:
                return instance.run(arrays, self._output_names, out, lender, self.profiler)
            with instance.carrying(state):
                return instance.run(arrays, self._output_names, out, lender, self.profiler)

        return self._open().pool.lend(run)


def _reserve(size: int) -> memoryview:
    pages = mmap.mmap(-1, size + 1, flags=mmap.MAP_PRIVATE)  # no mapping is empty
    with contextlib.suppress(OSError):  # a kernel may be built without huge pages
        pages.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(pages)[:-1]


def _aligned(contents: bytes) -> memoryview:
    pages = _reserve(len(contents))
    pages[:] = contents
    return pages


def from_bytes(contents: bytes, options: Options) -> Plan:
    return Plan(_aligned(contents), options)


def options_for(
    threads: int,
    engine: Engine,
    device: int,
    operators: Operators | None,
    plugins: Sequence[Path],
    arena_limit: int | None,
    instances: int | None,
) -> Options:
    """Holds on to nothing that the caller, or a change of folder, could alter."""
    functions, libraries = dict(operators or {}), paths(plugins, "plugins")
    return Options(threads, engine, device, functions, libraries, arena_limit, instances)


def _contents_of(path: Path, mapped: bool) -> memoryview:
    with open(path, "rb") as file:
        start = file.peek()[: len(_MAGIC)]
        if not _MAGIC.startswith(start):
            return _aligned(start)  # enough for the loader to refuse
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
            return _aligned(file.read())
        if mapped:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        pages = _reserve(status.st_size)
        return pages[: file.readinto(pages)]


def from_file(path: Path, mapped: bool, options: Options) -> Plan:
    return Plan(_contents_of(path, mapped), options)


def load(
    path: Path,
    *,
    mapped: bool = False,
    threads: int = 0,
    engine: Engine = None,
    device: int = 0,
    operators: Operators | None = None,
    plugins: Sequence[Path] = (),
    arena_limit: int | None = None,
    instances: int | None = None,
) -> Plan:
    """Reads a plan file. A plan holds machine code: trust it as you would a shared library.

    mapped:      map the file, so that processes share one copy. Nobody may then write into it.
    threads:     how many share each call, the caller's included. 0 is one for each processor.
    engine:      one step at a time, or the plan's streams side by side. The results are the same.
    device:      which GPU runs a CUDA plan.
    operators:   a function or an Operator for each custom operator, by its name.
    plugins:     shared libraries of custom operators.
    arena_limit: the most bytes for a call's intermediate tensors. Larger sizes are refused.
    instances:   how many calls run at once, while others wait. By default, one for each processor.
    """
    options = options_for(threads, engine, device, operators, plugins, arena_limit, instances)
    try:
        return from_file(path, mapped, options)
    except Error as error:
        raise Error(f"{os.fspath(path)}: {error}", error.status) from None
