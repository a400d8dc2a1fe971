"""Which CPUs the workers and their parent run on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_usual: list[int] = []
"""What this thread was allowed, while it is held on one CPU."""


def allowed() -> list[int]:
    return list(_usual) or sorted(os.sched_getaffinity(0))


def for_measuring() -> list[int]:
    """The last allowed CPU, and if there is one, the nearest that is on another core."""
    last, *others = reversed(allowed())
    return [last, *[cpu for cpu in others if _core(cpu) != _core(last)][:1]]


@contextmanager
def held_on(cpu: int) -> Iterator[None]:
    """Keep this thread there. What it starts meanwhile begins there too."""
    _usual[:] = allowed()
    try:
        os.sched_setaffinity(0, {cpu})
        yield
    finally:
        os.sched_setaffinity(0, _usual)
        _usual.clear()


@cache
def _core(cpu: int) -> str:
    """Empty if the system does not say, and then all CPUs count as one core."""
    with suppress(OSError):
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    return ""
