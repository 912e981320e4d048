"""Compiling, by the same flags as the command line."""

import contextlib
import json
import logging
import os
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from aotc import _flags
from aotc._arrays import Path
from aotc._command import input_flags, run_command
from aotc._errors import Error, Status
from aotc._flags import Extents, Labels, Shapes, named
from aotc._instance import Engine, Options
from aotc._operators import Operators, Registry
from aotc._plan import Plan, from_bytes, from_file, options_for
from aotc._sources import Model, Params, Source, source_of


def _announce(is_warning: int, raw: bytes) -> None:
    characters = raw.decode(errors="backslashreplace")
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in characters)
    if is_warning:
        warnings.warn(text, RuntimeWarning, stacklevel=5)
    else:
        # The lowest level that a program shows without having set up logging.
        logging.getLogger("aotc").warning("aotc: %s", text)


def _compile(source: Source, flags: Sequence[str], options: Options, folder: str) -> bytes:
    from aotc import _compiler

    path = graph = params = None
    if isinstance(source.graph, bytes) and not isinstance(source.params, str):
        graph, params = source.graph, source.params
    else:
        name, weights = source.in_files(folder)
        path, flags = os.fsencode(name), [*weights, *flags]
    words = tuple(map(os.fsencode, flags))
    registry = Registry(options.operators, options.plugins)
    notices: list[tuple[int, bytes]] = []
    try:
        return _compiler.compile(path, graph, params, words, registry.handle, notices)
    except Error as error:
        registry.reraise(error)
    finally:
        for notice in notices:
            _announce(*notice)


def _find_or_compile(
    source: Source,
    flags: Sequence[str],
    options: Options,
    folder: str,
    cache: Path | None,
    cache_limit: int,
) -> Plan:
    try:
        from aotc import _cache
    except ImportError as error:
        message = f"compiling needs LLVM and the other libraries of aotc's build: {error}"
        raise Error(message, Status.LIBRARY) from error
    entry = None if cache is None else _cache.entry_for(cache, source, flags, options)
    if entry and _cache.can_trust(entry):
        with contextlib.suppress(Error, OSError):  # a damaged one is replaced
            plan = from_file(entry, False, options)
            _cache.mark_used(entry)
            return plan
    contents = _compile(source, flags, options, folder)
    # A file may have been replaced meanwhile.
    if entry and cache is not None and entry == _cache.entry_for(cache, source, flags, options):
        _cache.store(entry, contents, cache_limit)
    return from_bytes(contents, options)


def _flags_for(
    folder: str,
    *,
    shapes: Shapes | None = None,
    extents: Extents | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    state: Mapping[str, str] | None = None,
    dtypes: Mapping[str, DTypeLike] | None = None,
    batch: int | Sequence[int] = (),
    outputs: Sequence[str] = (),
    pixels: Mapping[str, str] | None = None,
    labels: Labels | Mapping[str, Labels] | None = None,
    version: str | None = None,
    csr: Mapping[str, int] | None = None,
    mutable: Mapping[str, int | None] | None = None,
    weights: str | None = None,
    quantize: str | None = None,
    calibrate: Mapping[str, ArrayLike] | None = None,
    precision: str | None = None,
    cpu: str | None = None,
    flags: Sequence[str] = (),
) -> list[str]:
    words = [
        *_flags.shape_flags(named(shapes, "shapes"), named(dtypes, "dtypes")),
        *_flags.extent_flags(named(extents, "extents")),
        *_flags.constant_flags(named(constants, "constants"), folder),
        *_flags.sample_flags(named(calibrate, "calibrate"), folder),
        *_flags.label_flags(labels, folder),
    ]
    if version is not None:
        words.append(f"--model-version={version}")
    if sizes := ",".join(str(_flags.whole(size, "batch")) for size in np.atleast_1d(batch)):
        words.append(f"--batch={sizes}")
    choices = {"weights": weights, "quantize": quantize, "precision": precision, "cpu": cpu}
    words += [f"--{flag}={choice}" for flag, choice in choices.items() if choice is not None]
    words += [f"--output={name}" for name in _flags.texts(outputs, "outputs")]
    words += [f"--state={name}={output}" for name, output in named(state, "state").items()]
    words += [f"--pixels={name}={text}" for name, text in named(pixels, "pixels").items()]
    words += [f"--csr={name}={count}" for name, count in named(csr, "csr").items()]
    for name, rows in named(mutable, "mutable").items():
        words.append(f"--mutable={name}" if rows is None else f"--mutable={name}:{rows}")
    return [*words, *_flags.texts(flags, "flags")]


def compile(
    model: Model,
    params: Params = None,
    *,
    shapes: Shapes | None = None,
    extents: Extents | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    state: Mapping[str, str] | None = None,
    dtypes: Mapping[str, DTypeLike] | None = None,
    batch: int | Sequence[int] = (),
    outputs: Sequence[str] = (),
    pixels: Mapping[str, str] | None = None,
    labels: Labels | Mapping[str, Labels] | None = None,
    version: str | None = None,
    csr: Mapping[str, int] | None = None,
    mutable: Mapping[str, int | None] | None = None,
    weights: str | None = None,
    quantize: str | None = None,
    calibrate: Mapping[str, ArrayLike] | None = None,
    precision: str | None = None,
    cpu: str | None = None,
    flags: Sequence[str] = (),
    cache: Path | None = None,
    cache_limit: int = 2 << 30,
    threads: int = 0,
    engine: Engine = None,
    device: int = 0,
    operators: Operators | None = None,
    plugins: Sequence[Path] = (),
    arena_limit: int | None = None,
    instances: int | None = None,
) -> Plan:
    """Compiles a model, and loads the plan.

    >>> plan = aotc.compile(
    ...     "models/ssd",
    ...     shapes={"data": (1, "H", "W", 3)},
    ...     pixels={"data": "rgb-to-rgb:mean=128:scale=1/64"},
    ... )
    >>> plan.inputs
    (Signature(name='data', shape=(1, 'H', 'W', 3), dtype=dtype('uint8')),)

    model:     an ONNX file, a symbol file, or a folder or archive with one; such a file's bytes; an
               ONNX ModelProto, a Symbol, or a hybridized Gluon block that has run a batch.
    params:    the weights: a path, a file's bytes, or a dict of arrays. By default they are found
               beside the graph's file.
    shapes:    a shape for each input, or a list of them. The k-th shapes form the k-th shape set.
               None or a name leaves an axis open, and equal names are equal sizes.
    extents:   for such a name, an Extent, (least, most), or the one size that fixes it.
    constants: values for inputs that the plan then does not take.
    state:     for each input that a State carries from run to run, the output that it takes.
    dtypes:    the types of those inputs that are not float32.
    batch:     the batch sizes to compile.
    outputs:   nodes to compute in place of the graph's own outputs.
    pixels:    inputs to take as uint8 pixels, each with its format, as above.
    labels:    the classes' names, or the path of a file of them; or a dict of such by output.
    version:   a text for the plan to carry as the model's version.
    csr:       inputs to take as sparse matrices, each with the most values that it may store.
    mutable:   weights that become Plan.tables, each with the rows that it has room for, or None.
    weights:   "float16", "bfloat16" or "int8", to round the weights to that type.
    quantize:  "int8", to compute in integers where that is faster. It needs `calibrate`.
    calibrate: samples of each input, along a first axis.
    precision: for a GPU, "tf32", "float16" or "bfloat16", to use its tensor cores. Some CPUs take
               "bfloat16".
    cpu:       the processor to compile for, such as "x86-64-v3". By default, this one.
    flags:     any others of `aotc compile`, a word to a string: ["--target", "cuda"].
    cache:     a folder that keeps the plan for the next such call.
    cache_limit: the bytes of plans that it may hold. Those unused for longest make room.

    The rest are as for load(). What aotc picks by itself, such as the weights or a shape, goes to
    the logger "aotc", and what it doubts is a RuntimeWarning.
    """
    options = options_for(threads, engine, device, operators, plugins, arena_limit, instances)
    if (cache_limit := _flags.whole(cache_limit, "cache_limit")) < 0:
        raise Error(f"cache_limit is a number of bytes, and cannot be {cache_limit}")
    source = source_of(model, params)
    is_mixed = type(source.graph) is not type(source.params or source.graph)
    needs_files = constants or calibrate or is_mixed or labels is not None
    with tempfile.TemporaryDirectory() if needs_files else contextlib.nullcontext("") as folder:
        words = _flags_for(
            folder,
            shapes=shapes,
            extents=extents,
            constants=constants,
            state=state,
            dtypes=dtypes,
            batch=batch,
            outputs=outputs,
            pixels=pixels,
            labels=labels,
            version=version,
            csr=csr,
            mutable=mutable,
            weights=weights,
            quantize=quantize,
            calibrate=calibrate,
            precision=precision,
            cpu=cpu,
            flags=flags,
        )
        return _find_or_compile(source, words, options, folder, cache, cache_limit)


def verify(
    model: Model,
    params: Params = None,
    *,
    inputs: Mapping[str, ArrayLike] | None = None,
    plugins: Sequence[Path] = (),
    **options: Any,
) -> str:
    """Compiles a model, compares it with the reference interpreter, and returns the report.

    A difference is an Error that names its layer. Inputs that are not given get random values.
    `options` are those of compile() from `shapes` to `flags`.

    >>> "The plan agrees" in aotc.verify("models/digits", shapes={"data": (2, 1, 8, 8)})
    True
    """
    if unknown := options.keys() - _flags_for.__kwdefaults__.keys():  # type: ignore[union-attr]
        raise Error(f"verify() takes no {min(unknown)!r}, only compile()'s from shapes to flags")
    arrays = {name: np.asarray(values) for name, values in named(inputs, "inputs").items()}
    with tempfile.TemporaryDirectory() as folder:
        path, words = source_of(model, params).in_files(folder)
        words += [*_flags_for(folder, **options), *input_flags(arrays, folder)]
        words += [f"--plugin={plugin}" for plugin in _flags.paths(plugins, "plugins")]
        return run_command("verify", path, words)


def inspect(model: Model | Plan, params: Params = None) -> dict[str, Any]:
    """Describes a model, a file of weights or a plan, as `aotc inspect --json` does.

    >>> [port["name"] for port in aotc.inspect("models/digits")["inputs"]]
    ['data']
    """
    if isinstance(model, Plan):
        model = model._open().contents
    with tempfile.TemporaryDirectory() as folder:
        path, words = source_of(model, params).in_files(folder)
        facts: dict[str, Any] = json.loads(run_command("inspect", path, [*words, "--json"]))
    return facts
