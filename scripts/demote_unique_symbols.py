"""Turns the GNU_UNIQUE symbols of a 64-bit shared library into weak ones, in place.

The loader keeps one definition of a unique symbol for the whole process, whatever the sonames. A
private libstdc++ would then take its locale facets' numbers from the system's, where a host such
as NumPy has loaded that privately too, and crash when it first formats a number.
"""

import struct
import sys
from pathlib import Path

DYNAMIC_SYMBOLS = 11
WEAK, UNIQUE = 2, 10


def demote(image: bytearray) -> None:
    first_section, section_bytes, section_count = struct.unpack_from("<40xQ10xHH", image)
    for index in range(section_count):
        header = first_section + index * section_bytes
        kind, start, size, symbol_bytes = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind != DYNAMIC_SYMBOLS:
            continue
        for info in range(start + 4, start + size, symbol_bytes):
            if image[info] >> 4 == UNIQUE:
                image[info] = WEAK << 4 | image[info] & 0xF


if __name__ == "__main__":
    path = Path(sys.argv[1])
    content = bytearray(path.read_bytes())
    demote(content)
    path.write_bytes(content)
