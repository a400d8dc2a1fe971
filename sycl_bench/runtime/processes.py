"""Running child processes so that none outlives the job, and describing how one ended.

`run` and `run_with_tail` run one program to its end. `ProcessGroup` is for several at once, and for
one that is paused or spoken to while it runs.
"""

import ctypes
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self

from sycl_bench.errors import UsageError, full_disk_in

STANDARD_ERROR = 2
"""As `output`, it shows a child's output to the user and keeps it out of our results."""

_LEADER = ("/bin/sh", "-c", "read line; kill -s KILL 0")
_TAIL_BYTES = 2**14
_SHOWN_LINES = 20
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Finished:
    status: int | None
    """Negative for a signal, and None if it ran out of time."""
    seconds: float
    """Wall time."""
    output: str = ""
    """Its captured standard output, or from `run_with_tail` the end of both its streams."""
    errors: str = ""
    """Its captured standard error."""
    left_running: Sequence[str] = ()
    """From `run_with_tail`, the names of the processes that outlived it."""
    output_bytes: bytes = b""
    """Its captured standard output as it was, for file names that are not valid text."""


class ProcessGroup:
    """Programs that end together, when the `with` block ends. Threads may share one.

    The group's leader waits on a pipe from this process, and kills the group when that closes. So
    the programs also end if this process is killed, and no signal handler is needed.
    """

    def __init__(self) -> None:
        self.stopped = threading.Event()
        self._starting = threading.Lock()
        self._leader = subprocess.Popen(_LEADER, stdin=subprocess.PIPE, env={}, process_group=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()
        self._leader.communicate()

    def stop(self) -> None:
        with self._starting:
            if not self.stopped.is_set():
                self.stopped.set()
                os.killpg(self._leader.pid, signal.SIGKILL)

    def pause(self) -> None:
        os.killpg(self._leader.pid, signal.SIGSTOP)
        self._leader.send_signal(signal.SIGCONT)  # It must still see this process die.

    def resume(self) -> None:
        os.killpg(self._leader.pid, signal.SIGCONT)

    def start(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None,
        output: int,
        folder: Path | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        with self._starting:
            if self.stopped.is_set():
                raise CancelledError
            return subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdin=stdin,
                stdout=output,
                stderr=output,
                process_group=self._leader.pid,
            )

    def run(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None = None,
        *,
        output: int = subprocess.PIPE,
        folder: Path | None = None,
        stdin: int | bytes = subprocess.DEVNULL,
        timeout_seconds: float = math.inf,
    ) -> Finished:
        """Both streams are captured, unless `output` is a file descriptor to send them to.

        A timeout or an exception stops the whole group. Raises OSError if it cannot start.
        """
        source, given = (subprocess.PIPE, stdin) if isinstance(stdin, bytes) else (stdin, None)
        began = time.perf_counter()
        with self.start(command, environment, output, folder, source) as process:
            try:
                with self._deadline(process, timeout_seconds) as expired:
                    streams = process.communicate(given)
                    seconds = time.perf_counter() - began
            except BaseException:
                self._kill(process)
                process.wait()
                raise
        status = None if expired.is_set() else process.returncode
        stdout, stderr = (stream or b"" for stream in streams)
        return Finished(status, seconds, _decoded(stdout), _decoded(stderr), output_bytes=stdout)

    @contextmanager
    def _deadline(
        self, process: subprocess.Popen[bytes], seconds: float
    ) -> Iterator[threading.Event]:
        """By a timer, since Popen's own timeout polls, which would blur the wall time."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._kill(process)

        timer = threading.Timer(seconds, expire)
        try:
            if seconds < threading.TIMEOUT_MAX:
                timer.start()
            yield expired
        finally:
            timer.cancel()

    def _kill(self, process: subprocess.Popen[bytes]) -> None:
        self.stop()
        process.kill()  # It may have left the group.


def run(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    *,
    output: int = subprocess.PIPE,
    folder: Path | None = None,
    stdin: int | bytes = subprocess.DEVNULL,
    timeout_seconds: float = math.inf,
) -> Finished:
    """`ProcessGroup.run` in a group of its own."""
    with ProcessGroup() as group:
        return group.run(
            command,
            environment,
            output=output,
            folder=folder,
            stdin=stdin,
            timeout_seconds=timeout_seconds,
        )


def run_with_tail(
    command: Sequence[str | Path],
    environment: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    stdin: int | bytes = subprocess.DEVNULL,
    timeout_seconds: float = math.inf,
) -> Finished:
    """For a user's program, which may print without end and start daemons.

    It kills every child that this process gains meanwhile, so no other thread may start one.
    """
    tail, (readable, writable) = bytearray(), os.pipe()

    def keep_tail() -> None:
        with os.fdopen(readable, "rb", buffering=0) as stream:
            while chunk := stream.read(2**16):
                tail[:] = (tail + chunk)[-_TAIL_BYTES:]

    reader = threading.Thread(target=keep_tail, daemon=True)
    reader.start()
    with os.fdopen(writable, "wb"), ProcessGroup() as group, orphans_killed() as orphans:
        finished = group.run(
            command,
            environment,
            output=writable,
            folder=folder,
            stdin=stdin,
            timeout_seconds=timeout_seconds,
        )
    reader.join(timeout=1)  # A process that could not be killed may hold the pipe open.
    return replace(finished, output=_decoded(bytes(tail)), left_running=orphans)


def tail_of(log: IO[bytes]) -> str:
    """The end of a file that took a child's output."""
    log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return _decoded(log.read())


def _decoded(output: bytes) -> str:
    return output.decode(sys.getfilesystemencoding(), errors="replace")


def ending(status: int) -> str:
    """How a process ended, as the rest of a sentence that names it."""
    if status >= 0:
        return f"ended with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def last_lines(output: str, count: int = _SHOWN_LINES) -> list[str]:
    """The last lines that are not blank, or the first of Python's report of a crash.

    That report lists the innermost frame first, and ends with those of the test runner.
    """
    lines = [line for line in output.splitlines() if line.strip()]
    crashes = (at for at, line in enumerate(lines) if "Fatal Python error" in line)
    return lines[next(crashes, -count) :][:count]


def describe_output(output: str, subject: str, count: int = _SHOWN_LINES) -> str:
    """Quote the end of a failed child's output. `subject` names it, as in "the base command".

    Raises UsageError if the output tells of a full disk, which is no fault of the child's.
    """
    if full := full_disk_in(output):
        raise UsageError(f"{subject} could not finish: {full}")
    lines = [line.expandtabs() for line in last_lines(output, count)]
    return "\n  ".join(["Its output ended:", *lines]) if lines else "It printed nothing."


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
    """The name of each child by its process id. The name is empty once it has exited."""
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
