"""Running a user's command once, so that nothing which it started is left."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.runtime.processes import ProcessGroup

_KEPT_BYTES = 4096
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Finished:
    status: int | None
    """Negative for a signal, and None if it ran out of time."""
    seconds: float
    output: str
    """The end of both its streams."""


def run_command(
    words: Sequence[str], environment: Mapping[str, str], timeout_seconds: float
) -> Finished:
    """Raises OSError if it cannot be started."""
    tail, expired = bytearray(), threading.Event()

    def keep_tail(descriptor: int) -> None:
        with os.fdopen(descriptor, "rb", buffering=0) as stream:
            while chunk := stream.read(2**16):
                tail[:] = (tail + chunk)[-_KEPT_BYTES:]

    def expire(process: subprocess.Popen[str]) -> None:
        expired.set()
        process.kill()

    readable, writable = os.pipe()
    reader = threading.Thread(target=keep_tail, args=(readable,), daemon=True)
    reader.start()
    with _strays_killed(), os.fdopen(writable, "wb"), ProcessGroup() as group:
        began = time.perf_counter()
        process = group.start(words, environment, writable)
        # A wait with a timeout polls, and would blur the wall time.
        alarm = threading.Timer(timeout_seconds, expire, (process,))
        try:
            alarm.start()
            status = process.wait()
            seconds = time.perf_counter() - began
        finally:
            alarm.cancel()
            process.kill()
            process.wait()
    reader.join(timeout=1)
    return Finished(None if expired.is_set() else status, seconds, tail.decode(errors="replace"))


@contextmanager
def _strays_killed() -> Iterator[None]:
    """Daemons and `timeout` leave their process group. On Linux we adopt such orphans."""
    if sys.platform != "linux":
        yield
        return
    prctl, ours = ctypes.CDLL(None).prctl, _children()
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        while strays := _children() - ours:
            for stray in strays:
                try:
                    os.kill(stray, signal.SIGKILL)
                    os.waitpid(stray, 0)
                except OSError:  # it has become another user's
                    ours.add(stray)
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _children() -> set[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # The usual answer, which spares reading all of /proc.
        return set()
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            _state, parent, *_ = stat.read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                found.add(int(stat.parent.name))
    return found
