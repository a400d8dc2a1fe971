"""Running a user's command once, so that nothing which it started is left."""

import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sycl_bench.measure.orphans import orphans_killed
from sycl_bench.runtime.processes import ProcessGroup

_KEPT_BYTES = 4096


@dataclass(frozen=True)
class Finished:
    status: int | None
    """Negative for a signal, and None if it ran out of time."""
    seconds: float
    output: str
    """The end of both its streams."""
    left_running: Sequence[str] = ()
    """The names of the processes that outlived it."""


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
    with os.fdopen(writable, "wb"), ProcessGroup() as group, orphans_killed() as orphans:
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
    output = tail.decode(errors="replace")
    return Finished(None if expired.is_set() else status, seconds, output, orphans)
