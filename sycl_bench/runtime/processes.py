"""Running child processes so that neither they nor their own children outlive the job."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

_WATCHER = ("/bin/sh", "-c", "read line; kill -s KILL 0")


class ProcessGroup:
    """Programs that end together, when the `with` block ends. Threads may share one.

    The group's leader waits on a pipe from this process, and kills the group when that closes. So
    the programs also end if this process is killed, and no signal handler is needed.
    """

    def __init__(self) -> None:
        self.stopped = threading.Event()
        self._starting = threading.Lock()
        self._leader = subprocess.Popen(_WATCHER, stdin=subprocess.PIPE, env={}, process_group=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()
        self._leader.communicate()

    def stop(self) -> None:
        with self._starting:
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
    ) -> subprocess.Popen[str]:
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
                errors="replace",
                process_group=self._leader.pid,
            )

    def run_for(
        self, seconds: float, command: Sequence[str], environment: Mapping[str, str], folder: Path
    ) -> int | None:
        """Its status, or None if it ran out of time. Its output goes to our standard error."""
        with self.start(command, environment, 2, folder) as process:
            try:
                return process.wait(seconds)
            except subprocess.TimeoutExpired:
                return None
            finally:
                self.stop()

    def run(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None = None,
        output: int = subprocess.PIPE,
    ) -> subprocess.CompletedProcess[str]:
        """Both streams are captured, unless `output` is a file descriptor to send them to."""
        with self.start(command, environment, output) as process:
            try:
                stdout, stderr = process.communicate()
            except BaseException:
                self.stop()
                process.wait()
                raise
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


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
