"""Copies of an x86-64 ELF binary whose whole image lies further on.

All distances inside the image stay, so no instruction changes. Only the tables that hold addresses
from the image's start do. A copy holds just what is loaded, with no section or debugging data.
"""

import hashlib
import shutil
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_D_TAG, ENUM_P_TYPE_BASE, ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelrRelocationSection
from elftools.elf.sections import Section
from numpy.typing import NDArray

from sycl_bench.runtime.layout import PAGE_BYTES

_LEAST_ALIGNMENT = 16
_LOAD, _PHDR = ENUM_P_TYPE_BASE["PT_LOAD"], ENUM_P_TYPE_BASE["PT_PHDR"]
_HEADER_BYTES, _SEGMENT = 64, struct.Struct("<IIQQQQQQ")
_ADDRESS_TAGS = [
    ENUM_D_TAG[f"DT_{name}"]
    for name in (
        *("PLTGOT", "HASH", "GNU_HASH", "STRTAB", "SYMTAB", "RELA", "RELR", "JMPREL", "INIT"),
        *("FINI", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY", "VERSYM", "VERDEF", "VERNEED"),
        *("TLSDESC_PLT", "TLSDESC_GOT"),
    )
]
_RELATIVE = [ENUM_RELOC_TYPE_x64[f"R_X86_64_{name}"] for name in ("RELATIVE", "IRELATIVE")]
_JUMP_SLOT = ENUM_RELOC_TYPE_x64["R_X86_64_JUMP_SLOT"]
_FOR_TOOLS = (
    ".debug",
    ".zdebug",
    ".gdb",
    ".gnu",
    ".GCC",
    ".comment",
    ".note",
    ".llvm",
    ".stab",
    ".rustc",
    ".tgt",
)
"""How the names of the usual sections that are not loaded begin."""
_TABLES = ("SHT_DYNAMIC", "SHT_DYNSYM", "SHT_RELA", "SHT_RELR")
_THREAD_LOCAL, _FIRST_SPECIAL_SECTION = 6, 0xFF00

Addresses = NDArray[np.uint64]


class Unshiftable(Exception):
    """The message says why."""


class _Segment(NamedTuple):
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_bytes: int
    memory_bytes: int
    alignment: int

    @property
    def end(self) -> int:
        return self.address + self.memory_bytes


class Image:
    def __init__(self, path: Path, most_bytes: int) -> None:
        """Raises Unshiftable."""
        try:
            with path.open("rb") as file:
                self._read(ELFFile(file), most_bytes)
        except (OSError, ELFError, ValueError, IndexError, struct.error) as error:
            raise Unshiftable(f"it could not be read: {error}") from error
        self._writing = threading.Lock()

    def write(self, path: Path, shift_bytes: int) -> None:
        """The shift is rounded down to what the sections' alignment allows."""
        distance = self.distance(shift_bytes)
        with self._writing, path.open("xb") as file:
            self._words[self._places] = self._addresses + np.uint64(distance)
            file.write(self._headers(distance).ljust(distance, b"\0"))
            file.write(self._memory)
        path.chmod(0o700)

    def distance(self, shift_bytes: int) -> int:
        """How much further on an address lies in that copy. The first page has its headers."""
        return PAGE_BYTES + shift_bytes // self._alignment * self._alignment

    def _read(self, elf: ELFFile, most_bytes: int) -> None:
        if elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
            raise Unshiftable("it is not for x86-64")
        if elf["e_type"] != "ET_DYN":
            raise Unshiftable("it is not position-independent")
        file = elf.stream
        file.seek(0)
        self._header = file.read(_HEADER_BYTES)
        file.seek(elf["e_phoff"])
        table = file.read(_SEGMENT.size * elf["e_phnum"])
        segments = list(map(_Segment._make, _SEGMENT.iter_unpack(table)))
        loads = [segment for segment in segments if segment.kind == _LOAD]
        self._segments = [s for s in segments if s.kind != _LOAD]
        self._loads = _merged(loads)

        self.size_bytes: int = max(load.address + load.file_bytes for load in loads)
        if self.size_bytes > most_bytes:
            raise Unshiftable("it is too large to copy for each process")
        self._memory = bytearray(self.size_bytes)
        for load in loads:
            file.seek(load.offset)
            memoryview(self._memory)[load.address :][: load.file_bytes] = file.read(load.file_bytes)
        # A word at every byte, since a relocation need not be aligned.
        self._words: Addresses = np.ndarray((len(self._memory) - 7,), "<u8", self._memory, 0, (1,))

        sections = [each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        if not sections:
            raise Unshiftable("it has no section headers")
        if _has_payload(elf):
            raise Unshiftable("it holds data that only reading its file can reach")
        self._alignment: int = max(_LEAST_ALIGNMENT, *(each["sh_addralign"] for each in sections))
        if self._alignment >= PAGE_BYTES:
            raise Unshiftable("one of its sections is aligned to a page")
        self._places = np.concatenate([*self._places_of_addresses(sections)])
        self._addresses = self._words[self._places]

    def _places_of_addresses(self, sections: Sequence[Section]) -> Iterator[Addresses]:
        words = self._words
        for section in sections:
            kind, start = section["sh_type"], section["sh_addr"]
            step = 16 if kind == "SHT_DYNAMIC" else 8 if kind == "SHT_RELR" else 24
            if kind not in _TABLES:
                continue
            entries = np.arange(start, start + section["sh_size"], step, dtype=np.uint64)
            if kind == "SHT_DYNAMIC":
                yield entries[np.isin(words[entries], _ADDRESS_TAGS)] + 8
            elif kind == "SHT_DYNSYM":
                symbol_kind, home = (words[entries] >> 32) & 0xF, words[entries] >> 48
                has_address = (words[entries + 8] != 0) & (home < _FIRST_SPECIAL_SECTION)
                yield entries[has_address & (symbol_kind != _THREAD_LOCAL)] + 8
            elif kind == "SHT_RELA":
                relocation = words[entries + 8] & 0xFFFFFFFF
                yield entries
                yield entries[np.isin(relocation, _RELATIVE)] + 16
                yield words[entries[relocation == _JUMP_SLOT]]  # Lazy binding starts from these.
            elif isinstance(section, RelrRelocationSection):
                yield entries[words[entries] & 1 == 0]  # The others are bitmaps.
                yield np.array([each["r_offset"] for each in section.iter_relocations()], "u8")

    def _headers(self, distance: int) -> bytes:
        def moved(segment: _Segment) -> _Segment:
            start = segment.address + distance * bool(segment.memory_bytes)
            return segment._replace(offset=start, address=start, physical_address=start)

        count = 1 + len(self._segments) + len(self._loads)
        own = _Segment(_LOAD, P_FLAGS.PF_R, 0, 0, 0, PAGE_BYTES, PAGE_BYTES, PAGE_BYTES)
        at, size = _HEADER_BYTES, count * _SEGMENT.size
        table = _Segment(_PHDR, P_FLAGS.PF_R, at, at, at, size, size, 8)
        others = (table if each.kind == _PHDR else moved(each) for each in self._segments)
        # The loader must meet the table's own entry first, to know where a program lies.
        first, *later = sorted(others, key=lambda segment: segment.kind != _PHDR)
        segments = (first, own, *map(moved, self._loads), *later)
        header = bytearray(self._header)
        (entry,) = struct.unpack_from("<Q", header, 24)
        struct.pack_into("<QQQ", header, 24, entry and entry + distance, _HEADER_BYTES, 0)
        struct.pack_into("<HHHH", header, 56, count, 0, 0, 0)
        return bytes(header) + b"".join(_SEGMENT.pack(*segment) for segment in segments)


def _has_payload(elf: ELFFile) -> bool:
    """Such as an archive that is appended to a program, or added as a section."""
    ends = [elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"]]
    for section in elf.iter_sections():
        ends.append(
            section["sh_offset"] + section["sh_size"] * (section["sh_type"] != "SHT_NOBITS")
        )
        is_plain_data = section["sh_type"] == "SHT_PROGBITS" and not section["sh_flags"]
        if is_plain_data and not section.name.startswith(_FOR_TOOLS):
            return True
    elf.stream.seek(max(ends))
    return any(elf.stream.read(PAGE_BYTES))  # Some tools pad a file with zeros.


def _merged(loads: Sequence[_Segment]) -> list[_Segment]:
    """A shift can bring two segments into one page, which then has the later one's rights. So close
    neighbours become one segment with the rights of both, unless the later is the first writable.
    """
    for code in (load for load in loads if load.flags & P_FLAGS.PF_X):
        for data in (load for load in loads if load.flags & P_FLAGS.PF_W):
            if max(data.address - code.end, code.address - data.end) < PAGE_BYTES:
                raise Unshiftable("its code and its data would share a page")
    merged = [loads[0]._replace(alignment=PAGE_BYTES)]
    for load in loads[1:]:
        last = merged[-1]
        if load.address - last.end >= PAGE_BYTES or load.flags & ~last.flags & P_FLAGS.PF_W:
            merged.append(load._replace(alignment=PAGE_BYTES))
        else:
            gap = load.address - last.address
            sizes = {"file_bytes": gap + load.file_bytes, "memory_bytes": gap + load.memory_bytes}
            merged[-1] = last._replace(flags=last.flags | load.flags, **sizes)
    return merged


class PlainCopy:
    """For a binary that cannot be shifted. A copy at least has new physical pages."""

    def __init__(self, path: Path) -> None:
        self._path, self.size_bytes = path, path.stat().st_size

    def write(self, path: Path, _shift_bytes: int) -> None:
        shutil.copy(self._path, path)

    def distance(self, _shift_bytes: int) -> int:
        return 0


def code_digest(path: Path) -> bytes | None:
    """Equal for two builds with the same machine code, whatever their paths or build ids.

    None for a script.
    """
    digest = hashlib.sha1(usedforsecurity=False)
    with suppress(OSError, ELFError), path.open("rb") as file:
        elf = ELFFile(file)
        code = [each for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
        for part in code or elf.iter_segments("PT_LOAD"):
            digest.update(part.data())
        return digest.digest()
    return None
