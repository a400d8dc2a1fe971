"""Which CPUs a side's threads run on, while it waits and in its turn."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _threads(process: str = "self") -> list[int]:
    entries = os.scandir(f"/proc/{process}/task") if sys.platform == "linux" else ()
    return [int(entry.name) for entry in entries]


def _threads_of_tree(process: str = "self") -> Iterator[int]:
    """Those of a process and of all its descendants."""
    for thread in _threads(process):
        yield thread
        with suppress(OSError):  # It has ended.
            for child in Path(f"/proc/{process}/task/{thread}/children").read_text().split():
                yield from _threads_of_tree(child)


def has_children() -> bool:
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
    return False


def threads_of_children() -> set[int]:
    return set(_placed_threads()) - set(_threads())


def _placed_threads() -> Iterable[int]:
    """The threads that may have got their CPUs from us. Few suites have child processes."""
    return _threads_of_tree() if has_children() else _threads()


@contextmanager
def _placement_restored() -> Iterator[None]:
    """A thread or a process that starts meanwhile inherits the change, and is restored too."""
    usual = {}
    for thread in _placed_threads():
        with suppress(OSError):
            usual[thread] = os.sched_getaffinity(thread), os.sched_getscheduler(thread)
    try:
        yield
    finally:
        for thread in _placed_threads():
            with suppress(OSError, KeyError):
                cpus, policy = usual.get(thread) or usual[threading.get_native_id()]
                os.sched_setaffinity(thread, cpus)
                if policy == os.SCHED_OTHER:
                    os.sched_setscheduler(thread, policy, os.sched_param(0))


@contextmanager
def parked(cpu_index: int) -> Iterator[None]:
    """Both sides wait with this thread on one CPU and the others on the rest, to start alike."""
    with _placement_restored():
        for number, thread in enumerate(_threads()):
            with suppress(OSError):  # It has ended.
                cpus = sorted(os.sched_getaffinity(thread))
                is_own = thread == threading.get_native_id()
                offset = 0 if is_own else 1 + number % max(len(cpus) - 1, 1)
                os.sched_setaffinity(thread, [cpus[(cpu_index + offset) % len(cpus)]])
        yield


@contextmanager
def pinned(cpu_index: int) -> Iterator[None]:
    """All threads share one CPU, also those that a driver has bound to another. Under
    `SCHED_BATCH`, one that wakes does not preempt its waker, which else happens in some processes
    and not in others, and changes their speed by 20%."""
    cpus = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    with _placement_restored():
        for thread in _threads():
            with suppress(OSError):  # It has ended.
                os.sched_setaffinity(thread, [cpus[cpu_index % len(cpus)]])
                if os.sched_getscheduler(thread) == os.SCHED_OTHER:
                    os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
        yield
