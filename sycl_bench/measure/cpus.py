"""Which CPUs the workers and their parent run on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_usual: list[int] = []
"""What this thread was allowed before it joined its workers, while it is there."""


def allowed() -> list[int]:
    return list(_usual) or sorted(os.sched_getaffinity(0))


def measuring() -> int:
    """The one that pinned rows run on."""
    return allowed()[-1]


@contextmanager
def beside_workers() -> Iterator[None]:
    """Waking a worker on another CPU takes longer than a turn, and lets that CPU fall asleep."""
    _usual[:] = allowed()
    try:
        os.sched_setaffinity(0, {measuring()})
        yield
    finally:
        os.sched_setaffinity(0, _usual)
        _usual.clear()
