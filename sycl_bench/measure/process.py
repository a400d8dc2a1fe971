"""The parent's handle on one worker process."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

from sycl_bench.model import RowId, Status
from sycl_bench.protocol.batches import Fault
from sycl_bench.protocol.messages import Failed, Reply, Request, decode, encode

BOOT = Path(__file__).with_name("boot.py")
_EXIT_SECONDS = 2


class WorkerProcess:
    def __init__(
        self, python: Callable[[Path], Sequence[str]], environment: Mapping[str, str]
    ) -> None:
        """`python` gives the interpreter's command line for a scratch folder."""
        self._folder = tempfile.TemporaryDirectory(prefix="sycl-bench-", ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self.prepared: set[RowId] = set()
        self._channel, theirs = socket.socketpair()
        self._replies = self._channel.makefile("rb")
        command = [*python(self.scratch), "-P", str(BOOT), "sycl_bench.providers.worker"]
        with theirs, (self.scratch / "output").open("wb") as output:
            try:
                # In a session of its own, Ctrl-C reaches only the parent, which then cleans up.
                self._process = subprocess.Popen(
                    [*command, str(theirs.fileno())],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                message = f"cannot start {command[0]}: {error.strerror}"
                raise Fault(Fault.UNUSABLE, message) from error

    def ask(self, request: Request[Reply], timeout_seconds: float) -> Reply:
        """Raises Fault, after which the worker is of no more use."""
        self._channel.settimeout(timeout_seconds)
        try:
            self._channel.sendall(encode(request))
            line = self._replies.readline()
        except TimeoutError:
            raise Fault(Status.TIMEOUT, f"no answer within {timeout_seconds:g} s") from None
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            raise Fault(Status.CRASHED, self._cause_of_death())
        reply = decode(line)
        if isinstance(reply, Failed):
            raise Fault(reply.status, reply.message)
        return cast(Reply, reply)

    def stop(self, gently: bool) -> None:
        """Gently, a worker exits by itself, so that layers and tools under it can flush."""
        self._replies.close()
        self._channel.close()
        try:
            if gently:
                self._wait_briefly()
        finally:
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
            self._folder.cleanup()

    def _wait_briefly(self) -> None:
        # Popen.wait doubles its naps, and so takes up to twice as long as the exit itself.
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.002)

    def _cause_of_death(self) -> str:
        self._wait_briefly()
        status = self._process.returncode
        if status is None:
            cause = "the worker stopped answering"
        elif status < 0:
            cause = f"the worker was killed by signal {-status} ({signal.strsignal(-status)})"
        else:
            cause = f"the worker exited with status {status}"
        output = (self.scratch / "output").read_bytes()[-400:].decode(errors="replace")
        last_lines = " ".join(" ".join(output.splitlines()[-3:]).split())
        return f"{cause}: {last_lines}" if last_lines else cause
