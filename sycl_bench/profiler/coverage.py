"""Whether the logs hold all that a program submitted."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sycl_bench.profiler.log import LOG_VARIABLE, Log, read_notes
from sycl_bench.profiler.profile import Gap, Problem
from sycl_bench.runtime import binutils

WATCHER_FILE = "libsycl_bench_profile.so"
_SUBMITS = re.compile(
    r"(?<!command_)submit|\d(enqueue_|async_(malloc|free))\w*5queue"
    r"|^_ZNK?4sycl3_V15queue\w*13code_location|12experimental\w*NS0_5queue\w*13code_location"
)
_ALLOCATES_NOW = re.compile(r"\d(malloc|aligned_alloc|free)")
_HANDLER_SYMBOLS = ("_ZN4sycl3_V17handler8finalizeEv", "_ZNK4sycl3_V17handler7getTypeEv")
_ADD_COMMAND_GROUP = "_ZN4sycl3_V16detail9Scheduler5addCGE"
_RANK_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "WORLD_SIZE")
_OUT_OF_REACH = re.compile(
    r"ssh|rsh|pdsh|srun|aprun|blaunch|qrsh|pbsdsh|sudo|su|doas|docker|podman|kubectl|systemd-run"
)
"""Commands that run another on some other host, or without the environment that they are given."""


class _RuntimeCoverage(NamedTuple):
    gap: Gap | None
    unknown_entries: frozenset[str] = frozenset()
    has_direct_kernels: bool = True


def problems(logs: Sequence[Log], folder: Path, watcher: Path) -> list[Problem]:
    """Reasons why the counts would be wrong, so that none may be given."""
    found = [Problem(Gap.SEVERAL_RUNTIMES, log.runtimes) for log in logs if log.runtimes[1:]]
    for path in dict.fromkeys(path for log in logs for path in log.runtimes):
        gap, unknown, _ = _runtime_coverage(path, watcher)
        # Unknown entry points matter only if a library imports them, unless a command reached
        # the scheduler from no known call.
        if unknown and not gap and not any(log.stray_commands for log in logs):
            callers = (file for file in read_notes(folder, "loaded") if file != path)
            unknown &= frozenset().union(*map(binutils.imports, callers))
        if unknown:
            names = sorted(set(binutils.demangled(unknown).values()))
            found.append(Problem(Gap.UNKNOWN_ENTRY_POINTS, (path, *names)))
        elif gap:
            found.append(Problem(gap, (path,)))
    if not found and any(log.lost_calls for log in logs):
        found.append(Problem(Gap.LOST_CALLS))
    return list(dict.fromkeys(found))


def has_direct_kernels(runtime: str, watcher: Path) -> bool:
    return _runtime_coverage(runtime, watcher).has_direct_kernels


@cache
def _runtime_coverage(runtime: str, watcher: Path) -> _RuntimeCoverage:
    exported = {symbol.name for symbol in binutils.functions(runtime, "--dynamic")}
    if not exported:
        return _RuntimeCoverage(Gap.UNREADABLE_RUNTIME)
    watched = {symbol.name for symbol in binutils.functions(str(watcher), "--dynamic")}
    entries = {name for name in exported if _SUBMITS.search(name)}
    unknown = frozenset(
        name for name in entries - watched if "async_" in name or not _ALLOCATES_NOW.search(name)
    )
    if not (entries and exported.issuperset(_HANDLER_SYMBOLS)):
        return _RuntimeCoverage(Gap.NO_ENTRY_POINTS, unknown)
    if not any(each.name.startswith(_ADD_COMMAND_GROUP) for each in binutils.functions(runtime)):
        return _RuntimeCoverage(Gap.STRIPPED)
    return _RuntimeCoverage(None, unknown, any("submit_kernel_direct" in name for name in entries))


def unreached(
    program: str, logs: Sequence[Log], folder: Path, environment: Mapping[str, str]
) -> Iterator[Problem]:
    """Signs that part of the program ran where the watcher does not reach."""
    # A profiler that was itself started as one MPI rank need see only that rank.
    sizes = read_notes(folder, "ranks") - {environment.get(name) for name in _RANK_VARIABLES}
    ranks = max((int(number) for number in sizes if number.isdecimal()), default=0)
    started = {Path(program).name, *read_notes(folder, "started")}
    if ranks > len(logs):
        yield Problem(Gap.MISSING_RANKS, (str(len(logs)), str(ranks)))
    elif not ranks and (commands := sorted(filter(_OUT_OF_REACH.fullmatch, started))):
        yield Problem(Gap.OUT_OF_REACH, tuple(commands))


def survivors(folder: Path) -> list[str]:
    """The program's processes that still run. Any of them may yet load SYCL."""
    mark = os.fsencode(f"{LOG_VARIABLE}={folder}")
    # One that renames itself overwrites its environment, but still has its log mapped.
    logged = {path.name.split("-")[1] for path in folder.rglob("log-*")}
    return [
        _name(process.name)
        for process in Path("/proc").glob("[0-9]*")
        if mark in proc_file(process.name, "environ")
        or (process.name in logged and os.fsencode(folder.name) in proc_file(process.name, "maps"))
    ]


class UnwatchedSearch:
    """Looks among a running program's descendants for any that has libsycl and not the watcher."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._watched: set[tuple[str, bytes]] = set()

    def scan(self, process: str) -> None:
        identity = process, proc_file(process, "auxv")  # which changes with each exec
        if identity not in self._watched:
            mapped = proc_file(process, "maps")
            if WATCHER_FILE.encode() in mapped:
                self._watched.add(identity)
            # An exec or an exit cuts the list short, between libsycl and the watcher above it.
            elif re.search(rb"/libsycl(-preview)?\.so", mapped) and b"[stack]" in mapped:
                self.names.add(_name(process))
        with suppress(OSError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                for child in proc_file(process, f"task/{thread.name}/children").split():
                    self.scan(child.decode())


def _name(process: str) -> str:
    return os.fsdecode(proc_file(process, "comm").strip()) or f"process {process}"


def proc_file(process: int | str, file: str) -> bytes:
    """Empty for a process that has ended, or is another user's."""
    try:
        return Path(f"/proc/{process}/{file}").read_bytes()
    except OSError:
        return b""
