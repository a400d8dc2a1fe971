"""The folder that keeps built loops, installed runtimes, drivers and environments between runs.

Each entry has one byte of a lock file. A process that uses the entry holds a shared lock on that
byte until it ends. That costs a process one file descriptor, however many entries it uses. Such a
process waits only for a removal, and a removal never waits, so these locks cannot deadlock.
"""

import hashlib
import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from sycl_bench.errors import UsageError, cause_of

VARIABLE = "SYCL_BENCH_CACHE"
_COMPLETE = ".complete"
_POLL_SECONDS = 0.1


class CacheKind(StrEnum):
    BUILDS = "builds"
    RUNTIMES = "runtimes"
    ENVIRONMENTS = "environments"
    DRIVERS = "drivers"
    TREES = "trees"
    LIBRARIES = "libraries"


@dataclass(frozen=True)
class CacheEntry:
    kind: CacheKind
    name: str

    @property
    def folder(self) -> Path:
        return root() / self.kind / self.name

    @property
    def filled(self) -> bool:
        """Whether it was once finished. Ask `complete` before using it."""
        return (self.folder / _COMPLETE).exists()

    @property
    def complete(self) -> bool:
        """Whether it is finished and undamaged. If so, it is held, and the answer stays true."""
        try:
            if not self.filled:
                return False
            self.hold()
            recorded = (self.folder / _COMPLETE).read_bytes()
            if not recorded and self.kind is not CacheKind.BUILDS:
                return True  # installed by a release that kept no inventory
            return recorded == self._inventory()
        except OSError:
            return False

    def hold(self) -> None:
        """Keep other processes from removing it until this one ends."""
        _hold(root(), f"{self.kind}/{self.name}")

    def ensure(self, fill: Callable[[Path], None], cancel: threading.Event | None = None) -> Path:
        """Fill the entry unless it is complete, and hold it. Several processes may ask at once.

        Setting `cancel` ends a thread's wait for another process that is filling it.
        """
        try:
            if not self.complete:
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                self.hold()
                with self._lock_for_filling(cancel):
                    if not self.complete:
                        self._refill(fill)
        except OSError as error:
            raise unusable(cause_of(error)) from error
        return self.folder

    def remove(self) -> bool:
        """False if another process is using it, in which case it stays."""
        with _claim(root(), f"{self.kind}/{self.name}") as unused:
            if unused and self.folder.exists():
                check_no_mounts(self.folder)
                (self.folder / _COMPLETE).unlink(missing_ok=True)
                shutil.rmtree(self.folder)
            return unused

    def size_bytes(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):  # another process may be clearing it
                    total += Path(folder, name).lstat().st_size
        return total

    def _inventory(self) -> bytes:
        """A build is small enough to hash. For an install, only its libraries' sizes are kept."""
        if self.kind is CacheKind.BUILDS:
            files = [path for path in self.folder.glob("[!.]*") if path.is_file()]
            lines = [
                f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files
            ]
        else:
            lines = [
                f"{path.name} {path.lstat().st_size}" for path in self.folder.glob("lib/*.so*")
            ]
        return os.fsencode("\n".join([f"{len(lines)} files", *sorted(lines)]))

    def _refill(self, fill: Callable[[Path], None]) -> None:
        check_no_mounts(self.folder)
        try:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            fill(self.folder)
            # Renamed into place, since other processes read it without the lock.
            draft = self.folder / f"{_COMPLETE}.tmp"
            draft.write_bytes(self._inventory())
            draft.replace(self.folder / _COMPLETE)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise

    def _lock_for_filling(self, cancel: threading.Event | None) -> AbstractContextManager[object]:
        from filelock import FileLock, Timeout  # slow to import

        lock = FileLock(self.folder.with_name(f"{self.name}.lock"))
        while not (cancel and cancel.is_set()):
            with suppress(Timeout):
                return lock.acquire(timeout=_POLL_SECONDS)
        raise CancelledError


def root() -> Path:
    return Path(os.environ.get(VARIABLE) or user_cache_path("sycl-bench")).absolute()


def unusable(cause: str) -> UsageError:
    return UsageError(
        f"cannot use the cache {root()}: {cause}; set {VARIABLE} to a writable folder with room"
    )


def check_no_mounts(folder: Path) -> None:
    """Refuse to clear a folder in which a user's build has mounted shared data."""
    inside = os.fsencode(folder.parent.resolve() / folder.name) + b"/"
    with suppress(FileNotFoundError):  # not Linux
        for line in Path("/proc/self/mounts").read_bytes().splitlines():
            point = re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), line.split()[1])
            if (point + b"/").startswith(inside):
                raise UsageError(f"{os.fsdecode(point)} is a mount inside the cache; unmount it")


def entries() -> list[CacheEntry]:
    """The entries that we made. A folder without our lock file beside it is somebody else's."""
    return [
        CacheEntry(kind, lock.stem)
        for kind in CacheKind
        for lock in sorted((root() / kind).glob("*.lock"))
        if lock.with_suffix("").is_dir()
    ]


def hold_entry_at(folder: Path) -> None:
    """Hold the entry that a user has named by its folder, if it is one."""
    folder = folder.resolve()
    for kind in CacheKind:
        if folder.parent == (root() / kind).resolve():
            CacheEntry(kind, folder.name).hold()


if sys.platform != "win32":  # the commands that only read results import this module too
    import fcntl


def _hold(root: Path, name: str) -> None:
    """Where no lock can be had, as in a read-only cache, `_claim` fails too."""
    with suppress(OSError):
        fcntl.lockf(_descriptor(root), fcntl.LOCK_SH, 1, _offset(name))


@contextmanager
def _claim(root: Path, name: str) -> Iterator[bool]:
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
