"""Letting a library from a newer distribution load under this machine's C library.

A library asks for the newest version of each glibc symbol that its build machine had. Debian's
GPU driver needs new versions of old functions, such as `sqrtf`, and the C23 aliases of `strtol`
and `sscanf`. Each is pointed at the old symbol. No code changes. The one new function that it
needs is `arc4random`, which gets a substitute where glibc lacks it.
"""

import ctypes
import io
import re
import struct
from collections.abc import Iterator
from typing import Any

from elftools.elf.elffile import ELFFile

from sycl_bench.errors import UsageError

OLDEST_SUPPORTED = (2, 34)
"""Fixed, so that the patched library has one hash on all machines that need no substitute."""
_SUBSTITUTES = {"arc4random": "random"}
"""For glibc before 2.36. Each must be a suffix of the name, whose string it shares. `random` is
predictable, but `std::random_device` prefers the processor's RDSEED and RDRAND to either."""
_C23_PREFIX = "__isoc23_"
_ANY_VERSION = 1
_FIRST_VERSION = "GLIBC_2.2.5"


def for_older_glibc(library: bytes, name: str) -> bytes:
    elf, patched = ELFFile(io.BytesIO(library)), bytearray(library)
    sections: dict[str, Any] = {section.name: section for section in elf.iter_sections()}
    needs = sections.get(".gnu.version_r")
    if needs is None:
        return library

    too_new = set()
    entries = dict(_version_entries(needs))
    for offset, wanted in entries.items():
        number = re.fullmatch(r"GLIBC_(\d+)\.(\d+)", wanted.name)
        if number and (int(number[1]), int(number[2])) > OLDEST_SUPPORTED:
            too_new.add(wanted["vna_other"])
            first = next(each for each in entries.values() if each.name == _FIRST_VERSION)
            fields = (first["vna_hash"], 0, wanted["vna_other"], first["vna_name"])
            struct.pack_into("<IHHI", patched, offset, *fields)

    versions, symbols = sections[".gnu.version"], sections[".dynsym"]
    glibc = ctypes.CDLL("libm.so.6")  # A lookup in libm also searches libc.
    for index, (version,) in enumerate(struct.iter_unpack("<H", versions.data())):
        if version in too_new:
            symbol = symbols.get_symbol(index)
            old_name = symbol.name.removeprefix(_C23_PREFIX)
            if not hasattr(glibc, old_name):
                old_name = _SUBSTITUTES.get(old_name, old_name)
            if not hasattr(glibc, old_name):
                raise UsageError(f"{name} needs {symbol.name}, which this machine's glibc lacks")
            name_offset = symbol["st_name"] + len(symbol.name) - len(old_name)
            entry = symbols["sh_offset"] + index * symbols["sh_entsize"]
            struct.pack_into("<I", patched, entry, name_offset)
            struct.pack_into("<H", patched, versions["sh_offset"] + 2 * index, _ANY_VERSION)
    return bytes(patched)


def _version_entries(needs: Any) -> Iterator[tuple[int, Any]]:
    """Each version that the library asks of another, with its offset in the file."""
    need_offset = needs["sh_offset"]
    for need, wanted_versions in needs.iter_versions():
        offset = need_offset + need["vn_aux"]
        for wanted in wanted_versions:
            yield offset, wanted
            offset += wanted["vna_next"]
        need_offset += need["vn_next"]
