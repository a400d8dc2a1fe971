"""Ending the processes that a command or a user's loop left behind."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def orphans_killed() -> Iterator[list[str]]:
    """Daemons leave their process group. On Linux we adopt them, and kill them after the block.

    The list then has the names of those that were still running.
    """
    running: list[str] = []
    if sys.platform != "linux":
        yield running
        return
    prctl, ours = ctypes.CDLL(None).prctl, set(_children())
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield running
    finally:
        while orphans := {pid: name for pid, name in _children().items() if pid not in ours}:
            running += filter(None, orphans.values())
            for pid in orphans:
                try:
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
                except OSError:  # It has become another user's.
                    ours.add(pid)
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _children() -> dict[int, str]:
    """The name of each, which is empty once it has exited."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # The usual answer, which spares reading all of /proc.
        return {}
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            named, _, fields = stat.read_text(errors="replace").rpartition(")")
            state, parent, *_ = fields.split()
            if int(parent) == os.getpid():
                found[int(stat.parent.name)] = "" if state == "Z" else named.partition("(")[2]
    return found
