"""Which CPUs the workers and their parent run on."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_MOST_CORES = 4
"""One interpreter passes on the turns of all, and with more it would keep them waiting."""


def allowed() -> list[int]:
    """For the main thread. A thread that passes on turns is held on one CPU."""
    return sorted(os.sched_getaffinity(os.getpid()))


def for_measuring() -> list[int]:
    """The last allowed CPU of each of the last few cores."""
    by_core = {_core(cpu): cpu for cpu in allowed()}
    return sorted(by_core.values(), reverse=True)[:_MOST_CORES]


@cache
def _core(cpu: int) -> str:
    """Empty if the system does not say, and then all CPUs count as one core."""
    with suppress(OSError):
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    return ""
