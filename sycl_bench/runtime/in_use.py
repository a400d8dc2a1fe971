"""Which cache entries are in use, so that `cache clear` can leave them alone.

An entry has one byte of one file, and each process that uses the entry holds a shared lock on that
byte until it ends. That costs a process one file descriptor, however many entries it uses. A user
waits only for a removal, and a removal waits for nobody, so these locks cannot deadlock.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

if sys.platform != "win32":  # the commands that only read results import this module too
    import fcntl


def hold(root: Path, name: str) -> None:
    """Where no lock can be had, as in a read-only cache, `claim` fails too."""
    with suppress(OSError):
        fcntl.lockf(_descriptor(root), fcntl.LOCK_SH, 1, _offset(name))


@contextmanager
def claim(root: Path, name: str) -> Iterator[bool]:
    """Whether no other process uses the entry. If so, none starts to until the block ends."""
    descriptor = _descriptor(root)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _offset(name))
    except (BlockingIOError, PermissionError):
        yield False
        return
    try:
        yield True
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, _offset(name))


@cache
def _descriptor(root: Path) -> int:
    """Never closed, since closing it would drop every lock of this process."""
    path = root / "in-use.lock"
    read_only = path.exists() and not os.access(path, os.W_OK)
    return os.open(path, os.O_RDONLY if read_only else os.O_RDWR | os.O_CREAT, 0o666)


def _offset(name: str) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:6])
