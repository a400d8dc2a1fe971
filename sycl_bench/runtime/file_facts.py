"""Hashes and searches of a runtime's files, kept in the cache until a file changes.

Reading two runtimes takes a quarter of a second, which is much of a short gate.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, cast

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.runtime.cache import root

T = TypeVar("T")
_LEAST_BYTES = 200_000
"""For fewer bytes, reading the files is faster than the look-up in the cache."""
_SETTLED_NANOSECONDS = 2 * 10**9
"""A file that changes twice within one tick of its file system's clock keeps its timestamp,
so nothing is cached about a file that changed more recently than this."""


def sha256(path: Path) -> str:
    return _remembered(
        "sha256", path, [path], lambda: hashlib.sha256(path.read_bytes()).hexdigest()
    )


def matches(pattern: bytes, path: Path) -> list[str]:
    """The different matches of `pattern`, or of its group, in the order of the file."""

    def search() -> list[str]:
        return [each.decode() for each in dict.fromkeys(re.findall(pattern, path.read_bytes()))]

    return _remembered(repr(pattern), path, [path], search)


def folder_digest(folder: Path) -> str:
    """A hash of the names and contents of all files below it."""
    walked = os.walk(folder)
    files = sorted(f"{parent}/{name}" for parent, _, names in walked for name in names)

    def digest() -> str:
        found = hashlib.sha256()
        for path in filter(Path.is_file, sorted(map(Path, files))):
            found.update(os.fsencode(path.relative_to(folder)) + b"\0" + path.read_bytes())
        return found.hexdigest()

    return _remembered("folder", folder, files, digest)


def stamp(path: str | Path) -> list[int] | None:
    """Equal while a file is left alone. No program can set a change time back."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, in every start)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_ino, status.st_size]


def _remembered(fact: str, place: Path, files: Sequence[str | Path], find: Callable[[], T]) -> T:
    stamps = list(filter(None, map(stamp, files)))
    if sum(size_bytes for _, _, size_bytes in stamps) < _LEAST_BYTES:
        return find()
    record = root() / "file-facts" / _short_hash((fact, str(place.absolute())))
    state = _short_hash((files, stamps))
    with suppress(OSError, ValueError, KeyError, TypeError):
        return cast(T, json.loads(record.read_bytes())[state])
    found = find()
    if time.time_ns() - max(stamps)[0] > _SETTLED_NANOSECONDS:
        with suppress(OSError, UsageError):  # The next command reads the files again.
            record.parent.mkdir(exist_ok=True)
            write_atomically(record, json.dumps({state: found}))
    return found


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
