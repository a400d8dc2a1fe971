"""The watcher as the watched process itself sees it."""

import ctypes
import os
from functools import cache
from pathlib import Path

from sycl_bench.profiler.coverage import WATCHER_FILE
from sycl_bench.profiler.log import LOG_VARIABLE, SKIP_LINK, snapshot
from sycl_bench.runtime.mapped import mapped_libraries


class Watcher:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._library = ctypes.CDLL(None)
        self._library.sycl_bench_log_path.restype = ctypes.c_char_p
        self._log = Path(os.fsdecode(self._library.sycl_bench_log_path()))
        self.folder = self._log.parent
        # From now on our children log apart from any other process of the program, such as a rank.
        self.children = self.folder / f"children-{self._log.name}"
        if self.can_count:
            self.children.mkdir()
            if (skip := self.folder / SKIP_LINK).is_symlink():
                (self.children / SKIP_LINK).symlink_to(skip.readlink())
            os.environ[LOG_VARIABLE] = str(self.children)

    @property
    def can_count(self) -> bool:
        return self._log.is_file()

    def snapshot(self) -> dict[Path, bytes]:
        return {self._log: self._log.read_bytes(), **snapshot(self.children)}

    def begin_region(self, name: str) -> None:
        self._library.sycl_bench_region_begin(os.fsencode(name))

    def end_region(self) -> None:
        self._library.sycl_bench_region_end()


@cache
def loaded_watcher() -> Watcher | None:
    paths = (Path(file) for file in mapped_libraries())
    return next((Watcher(path) for path in paths if path.name == WATCHER_FILE), None)


os.register_at_fork(after_in_child=loaded_watcher.cache_clear)
