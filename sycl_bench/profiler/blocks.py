"""`sycl_bench.profile()` and `assert_submissions()`: the counts of a block of a Python program."""

import ctypes
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from sycl_bench.profiler import coverage
from sycl_bench.profiler.coverage import WATCHER_FILE
from sycl_bench.profiler.log import (
    LOG_VARIABLE,
    SAMPLE_LINK,
    SKIP_LINK,
    LogRecord,
    parse_logs,
    snapshot,
)
from sycl_bench.profiler.output import tables, words
from sycl_bench.profiler.output.document import site_entry
from sycl_bench.profiler.profile import Counts, Gap, Problem, Work
from sycl_bench.profiler.sites import counts_of, programs_records, work_of
from sycl_bench.report.layout import text_table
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
            for link in (self.folder / SKIP_LINK, self.folder / SAMPLE_LINK):
                if link.is_symlink():
                    (self.children / link.name).symlink_to(link.readlink())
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


def _count(name: str) -> property:
    return property(lambda self: getattr(self._counts(), name))


class BlockProfile:
    """What the process, its threads and the children it starts did in a block, or have so far."""

    submissions, kernels, scheduled_kernels, copies, host_tasks, waits, allocations = map(
        _count, Counts._fields
    )

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._before = watcher.snapshot()
        self._after: dict[Path, bytes] | None = None

    @property
    def sites(self) -> list[dict[str, Any]]:
        """With the keys that a site has in a profile's JSON."""
        return list(map(site_entry, self._work().sites))

    def __repr__(self) -> str:
        work = self._work()
        counts = (f"{name}={count:,}" for name, count in work.counts._asdict().items())
        lines = [text_table(tables.lines(work))] if work.sites or work.waits else []
        return "\n".join([" ".join(counts), *lines])

    def _repr_html_(self) -> str:
        """For a notebook."""
        return f"<pre>{escape(repr(self))}</pre>"

    def _records(self) -> list[LogRecord]:
        watcher = self._watcher
        logs = parse_logs(self._after or watcher.snapshot(), self._before)
        if problems := coverage.problems(logs, watcher.folder, watcher.path):
            raise RuntimeError(" ".join(map(words.problem, problems)))
        return programs_records(logs)

    def _counts(self) -> Counts:
        return counts_of(self._records())

    def _work(self) -> Work:
        so_far = parse_logs(self._after or self._watcher.snapshot())
        return work_of(self._records(), programs_records(so_far))


class _NoProfile(BlockProfile):
    def __init__(self) -> None:
        """Nothing is watched."""

    def _records(self) -> list[LogRecord]:
        raise RuntimeError("submissions are not counted in a gate on instructions")


@contextmanager
def profile(name: str | None = None) -> Iterator[BlockProfile]:
    """Count what a block submits. With a name, it is also a region of the whole program's profile.

    It needs `sycl-bench profile -- COMMAND` or `pytest --sycl-profile`.
    """
    if name is not None and (marks := _counting_instructions()):
        marks.sycl_bench_region_begin(os.fsencode(name))
        try:
            yield _NoProfile()
        finally:
            marks.sycl_bench_region_end()
        return
    watcher = _watcher()
    block = BlockProfile(watcher)
    if name is not None:
        watcher.begin_region(name)
    try:
        yield block
    finally:
        if name is not None:
            watcher.end_region()
        block._after = watcher.snapshot()


@contextmanager
def assert_submissions(
    at_most: int | None = None,
    *,
    kernels: int | None = None,
    scheduled_kernels: int | None = None,
    copies: int | None = None,
    host_tasks: int | None = None,
    waits: int | None = None,
    allocations: int | None = None,
) -> Iterator[BlockProfile]:
    """Fail, with the lines, if a block exceeds any of these upper bounds. See `profile`."""
    __tracebackhide__ = True
    bounds = (at_most, kernels, scheduled_kernels, copies, host_tasks, waits, allocations)
    if all(bound is None for bound in bounds):
        raise TypeError("assert_submissions needs a bound, such as at_most=10 or waits=0")
    with profile() as block:
        yield block
    exceeded = {
        name: f"{name.replace('_', ' ')}: {count:,}, where at most {bound:,} may be"
        for name, count, bound in zip(Counts._fields, block._counts(), bounds, strict=True)
        if bound is not None and count > bound
    }
    if exceeded:
        lines = block._work().by_line()
        message = []
        for name, sentence in exceeded.items():
            counts = {place: getattr(line.counts, name) for place, line in lines.items()}
            message.append(sentence)
            message += (
                f"{counts[place]:>8,}  {words.line(place)}  {place.source}".rstrip()
                for place in sorted(counts, key=lambda place: -counts[place])
                if counts[place]
            )
        raise AssertionError("\n".join(message))


def _counting_instructions() -> ctypes.CDLL | None:
    """A gate on instructions loads a library of its own, for which a region is only marked."""
    loaded = ctypes.CDLL(None) if sys.platform == "linux" else None
    return loaded if hasattr(loaded, "sycl_bench_stop_counting") else None


def _watcher() -> Watcher:
    watcher = loaded_watcher() if sys.platform == "linux" else None
    if watcher and watcher.can_count:
        return watcher
    if watcher:
        raise RuntimeError(words.problem(Problem(Gap.LOST_CALLS)))
    command = "jupyter lab" if "ipykernel" in sys.modules else shlex.join(sys.orig_argv)
    raise RuntimeError(
        f"the profiler is not loaded, so nothing can be counted. Run `sycl-bench profile -- "
        f"{command}`, or for tests `pytest --sycl-profile`"
    )
