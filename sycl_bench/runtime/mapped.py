"""Which libraries a process has really loaded, and whether its libsycl is the chosen one."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_RUNTIME_FILES = ("libsycl.so", "libsycl-preview.so")


def mapped_libraries() -> list[str]:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    return sorted({line[line.index("/") :] for line in lines if "/" in line and " r-x" in line})


def mapped_runtimes() -> list[str]:
    return [path for path in mapped_libraries() if "/libsycl.so" in path]


def runtimes_among(paths: Iterable[str | Path]) -> list[str]:
    """The real paths of those that are a libsycl."""
    texts = map(str, paths)
    named = (path for path in texts if path.rpartition("/")[2].startswith(_RUNTIME_FILES))
    return [os.path.realpath(path) for path in named]


def other_runtimes(loaded: Iterable[str], lib: Path) -> list[str]:
    """Of the real paths of `loaded` runtimes, those that are not the chosen runtime's in `lib`.

    LD_PRELOAD or an RPATH silently wins, and a gate would then compare a runtime with itself.
    """
    return [path for path in loaded if path not in _runtimes_in(lib)]


@cache
def _runtimes_in(lib: Path) -> frozenset[str]:
    return frozenset(runtimes_among(lib.glob("libsycl*")))
