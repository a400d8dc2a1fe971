"""The folder that keeps built loops, installed runtimes and environments between runs."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from sycl_bench.errors import UsageError

VARIABLE = "SYCL_BENCH_CACHE"
_COMPLETE = ".complete"


class Kind(StrEnum):
    BUILDS = "builds"
    RUNTIMES = "runtimes"
    ENVIRONMENTS = "environments"


@dataclass(frozen=True)
class Entry:
    kind: Kind
    name: str

    @property
    def folder(self) -> Path:
        return root() / self.kind / self.name

    @property
    def complete(self) -> bool:
        return (self.folder / _COMPLETE).exists()

    def ensure(self, fill: Callable[[Path], None]) -> Path:
        """Fill the entry unless it is complete. Several processes may ask at once."""
        try:
            if not self.complete:
                with self._lock():
                    if not self.complete:
                        self._refill(fill)
        except OSError as error:
            raise UsageError(
                f"cannot use the cache {root()}: {error.strerror or error}; "
                f"set {VARIABLE} to a writable folder"
            ) from error
        return self.folder

    def remove(self) -> None:
        with self._lock():
            (self.folder / _COMPLETE).unlink(missing_ok=True)
            shutil.rmtree(self.folder)

    def size_bytes(self) -> int:
        return sum(path.lstat().st_size for path in self.folder.rglob("*"))

    def _refill(self, fill: Callable[[Path], None]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        try:
            fill(self.folder)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        (self.folder / _COMPLETE).touch()

    def _lock(self) -> FileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder.with_name(f"{self.name}.lock"))


def root() -> Path:
    return Path(os.environ.get(VARIABLE) or user_cache_path("sycl-bench")).absolute()


def entries() -> list[Entry]:
    """What we put there. A folder without our lock file beside it is somebody else's."""
    return [
        Entry(kind, lock.stem)
        for kind in Kind
        for lock in sorted((root() / kind).glob("*.lock"))
        if lock.with_suffix("").is_dir()
    ]
