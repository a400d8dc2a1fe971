"""Giving a command's libraries new physical pages between its runs.

Where a library lies in the page cache can move its speed by several percent. Every run of a side
shares those pages, so two copies of one build would differ for the whole gate. Read in afresh
before each pair, they differ by chance from pair to pair, which the intervals allow for.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

_CHUNK_BYTES = 2**20


def unshared_binaries(base: Iterable[Path], head: Iterable[Path]) -> list[Path]:
    """The programs and libraries that only one side loads, under whatever names."""
    old, new = (dict(filter(None, map(_with_identity, files))) for files in (base, head))
    files = old | new
    return [files[key] for key in old.keys() ^ new.keys() if _loaded_bytes(files[key])]


def read_afresh(binaries: Iterable[Path]) -> None:
    """Pages that a running process has mapped stay where they are, as do those of a tmpfs."""
    for path in binaries:
        size_bytes = _loaded_bytes(path)
        with suppress(OSError), path.open("rb", buffering=0) as file:
            os.fdatasync(file)  # The kernel keeps pages that it has yet to write.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            for _ in range(0, size_bytes, _CHUNK_BYTES):
                file.read(_CHUNK_BYTES)


def _with_identity(path: Path) -> tuple[tuple[int, int], Path] | None:
    with suppress(OSError):
        status = path.stat()
        return (status.st_dev, status.st_ino), path
    return None


def _loaded_bytes(path: Path) -> int:
    """Up to its debugging data, which may be far larger. 0 for a script."""
    with suppress(OSError, ELFError), path.open("rb") as file:
        segments = ELFFile(file).iter_segments("PT_LOAD")
        return max((int(each["p_offset"] + each["p_filesz"]) for each in segments), default=0)
    return 0
