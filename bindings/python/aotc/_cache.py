"""A folder of compiled plans, each named by a digest of all that decides it."""

import contextlib
import functools
import hashlib
import logging
import mmap
import os
import re
import stat
import time
from collections.abc import Sequence

from aotc import _compiler, _runtime
from aotc._arrays import Path
from aotc._errors import Error, Status
from aotc._instance import Options
from aotc._sources import Source

# How an ONNX tensor starts to name the file that holds it.
_EXTERNAL_DATA = b"\x0a\x08location"
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}\.plan")
# In a wheel, the module only leads to this.
_COMPILER_LIBRARY = os.path.join(os.path.dirname(_compiler.__file__), "libaotc-python.so")
_PROCESSOR_FACTS = re.compile(rb"^(?:model|cpu family|cache size|flags).*", re.M)


def _digest(part: str | bytes) -> bytes:
    """Of these bytes, or of the contents of the file at this path."""
    if isinstance(part, bytes):
        return hashlib.sha256(part).digest()
    with open(part, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@functools.cache
def _compiler_and_processor() -> bytes:
    with open("/proc/cpuinfo", "rb") as file:
        first = file.read().partition(b"\n\n")[0]
    compiler = _COMPILER_LIBRARY if os.path.exists(_COMPILER_LIBRARY) else _compiler.__file__
    return _digest(compiler) + b"".join(_PROCESSOR_FACTS.findall(first))


def _has_external_data(path: str) -> bool:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return contents.find(_EXTERNAL_DATA) >= 0


def _files_of(model: str) -> list[str]:
    """Those that compiling reads, or none if that cannot be told."""
    is_file = os.path.isfile(model)
    if not is_file and not os.path.isdir(model):
        return []
    found = [os.fsdecode(path) for path in _compiler.sources(os.fsencode(model)) if path]
    files = [path for path in found if os.path.isfile(path)]
    if is_file:  # which may be an archive, and then stands for its parts
        return list(dict.fromkeys([model, *files]))
    return files if files == found else []


def _flag_digest(word: str) -> bytes:
    """A flag's value counts by its contents if it names a file: an array's is new each time."""
    for start in [0, *(match.end() for match in re.finditer("=", word))]:
        if os.path.isfile(word[start:]):
            is_array = word.startswith(("--constant=", "--calibrate=")) and word.endswith(".npy")
            name = word[:start] if is_array or word.startswith("--labels=") else word
            return _digest(os.fsencode(name) + _digest(word[start:]))
    return _digest(os.fsencode(word))


def _key(source: Source, flags: Sequence[str], options: Options) -> str | None:
    """None where something that has no digest could change the plan."""
    if options.operators or "--tune" in flags:
        return None
    parts = [source.graph] if isinstance(source.graph, bytes) else []
    if isinstance(source.graph, str):
        files = _files_of(source.graph)
        if not files or _has_external_data(files[0]):
            return None
        parts = [_digest(path) for path in files]
    if isinstance(source.params, str) and not os.path.isfile(source.params):
        return None
    digests = [
        _compiler_and_processor(),
        _digest(os.fsencode(os.environ.get("AOTC_DNNL", ""))),
        _digest(source.params or b""),
        *map(_digest, parts),
        *(_digest(os.fspath(plugin)) for plugin in options.plugins),
        *map(_flag_digest, flags),
    ]
    return _digest(b"".join(digests)).hex()


def _is_private(status: os.stat_result) -> bool:
    others_may_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid in (0, os.geteuid()) and not others_may_write


def entry_for(folder: Path, source: Source, flags: Sequence[str], options: Options) -> str | None:
    """The path of this plan in the cache, whether or not it is there."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if not _is_private(os.stat(folder)):
            raise PermissionError("others can write there, and a plan is machine code")
        key = _key(source, flags, options)
    except OSError as error:
        raise Error(f"the cache {os.fspath(folder)} cannot be used: {error}", Status.IO) from error
    if key is None:
        logging.getLogger("aotc").warning("aotc: this plan cannot be cached; keep it with save()")
    return key and os.path.join(folder, f"{key}.plan")


def can_trust(entry: str) -> bool:
    try:
        status = os.lstat(entry)
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and _is_private(status)


def mark_used(entry: str) -> None:
    """Many file systems do not keep the time of access by themselves."""
    with contextlib.suppress(OSError):
        os.utime(entry, ns=(time.time_ns(), os.stat(entry).st_mtime_ns))


def _evict(folder: str, room: int) -> None:
    """Deletes the plans that have gone unused the longest, until the rest fit."""
    plans = []
    for name in filter(_ENTRY_NAME.fullmatch, os.listdir(folder)):
        path = os.path.join(folder, name)
        with contextlib.suppress(FileNotFoundError):  # another process was first
            status = os.lstat(path)
            plans.append((status.st_atime_ns, status.st_size, path))
    for _, size, path in sorted(plans, reverse=True):
        room -= size
        if room < 0:
            with contextlib.suppress(OSError):
                os.remove(path)


def store(entry: str, contents: bytes, limit: int) -> None:
    """A full disk only costs another compile."""
    if len(contents) > limit:
        logging.getLogger("aotc").warning("aotc: this plan is over cache_limit, and is not cached")
        return
    with contextlib.suppress(OSError):
        with contextlib.suppress(FileNotFoundError):
            os.remove(entry)  # saving would follow a link, and keep a file's permissions
        _evict(os.path.dirname(entry), limit - len(contents))
        _runtime.save_plan(memoryview(contents), entry)
        os.chmod(entry, 0o600)
        mark_used(entry)
