"""Gives libstdc++'s symbol versions names of their own, in a private copy and in what loads it.

A wheel then asks for no version of the system's libstdc++, which is what auditwheel takes a name
such as CXXABI_1.3.15 to mean. Nor can the loader mix the two, where a host has loaded the other.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

DEFINITIONS, NEEDS = 0x6FFFFFFD, 0x6FFFFFFE
PREFIXES = (b"glibcxx_", b"cxxabi_")


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ value >> 24 & 0xF0) & 0x0FFFFFFF
    return value


def versions(image: bytearray, kind: int, start: int, count: int) -> Iterator[tuple[int, int]]:
    """Where each has its hash, and its name's offset among the strings."""
    for _ in range(count):
        if kind == DEFINITIONS:
            to_names, to_next = struct.unpack_from("<12xII", image, start)
            yield start + 8, struct.unpack_from("<I", image, start + to_names)[0]
        else:
            name_count, entry, to_next = struct.unpack_from("<2xH4xII", image, start)
            for _ in range(name_count):
                name, to_next_name = struct.unpack_from("<8xII", image, start + entry)
                yield start + entry, name
                entry += to_next_name
        start += to_next


def rename(image: bytearray) -> None:
    first_section, section_bytes, section_count = struct.unpack_from("<40xQ10xHH", image)
    sections = [
        struct.unpack_from("<4xI16xQ8xII", image, first_section + index * section_bytes)
        for index in range(section_count)
    ]
    for kind, start, link, count in sections:
        if kind not in (DEFINITIONS, NEEDS):
            continue
        for hash_place, offset in versions(image, kind, start, count):
            place = sections[link][1] + offset
            name = bytes(image[place : image.index(0, place)].lower())
            if name.startswith(PREFIXES):
                image[place : place + len(name)] = name
                struct.pack_into("<I", image, hash_place, elf_hash(name))


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        content = bytearray(path.read_bytes())
        rename(content)
        path.write_bytes(content)
