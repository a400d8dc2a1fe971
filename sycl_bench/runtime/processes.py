"""Running compilers and installers so that neither they nor their children outlive the job."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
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
