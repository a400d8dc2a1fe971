"""The parent's handle on one worker process."""

import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from sycl_bench.results import RowId, Status
from sycl_bench.suite.protocol import FAILED, Failed, Fault, Reply, Request, Turn, decode

BOOT = Path(__file__).parents[2] / "runtime" / "boot.py"
_EXIT_SECONDS = 2
_CANCELLED, _CANCEL = os.pipe()


@contextmanager
def waits_cancelled() -> Iterator[None]:
    """Meanwhile, any thread that waits for a worker raises CancelledError."""
    os.write(_CANCEL, b"x")
    try:
        yield
    finally:
        os.read(_CANCELLED, 1)


class WorkerProcess:
    def __init__(
        self,
        program: Callable[[Path], Sequence[str]],
        environment: Mapping[str, str],
        encode: Callable[[object], bytes],
    ) -> None:
        """`program` gives the command line for a scratch folder."""
        self._folder = tempfile.TemporaryDirectory(prefix="sycl-bench-", ignore_cleanup_errors=True)
        self.scratch = Path(self._folder.name)
        self.prepared: set[RowId] = set()
        self._encode = encode
        self._encode_turn = cache(encode)
        self._posted: deque[Request[Any]] = deque()
        self._unread = bytearray()
        self._channel, theirs = socket.socketpair()
        self._readable = select.poll()
        self._readable.register(self._channel, select.POLLIN)
        self._readable.register(_CANCELLED, select.POLLIN)
        command = program(self.scratch)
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

    def post(self, request: Request[Any]) -> None:
        """Let it work ahead. What was posted must be asked for or received in the same order."""
        self._posted.append(request)
        encode = self._encode_turn if isinstance(request, Turn) else self._encode
        try:  # noqa: SIM105 (this runs between any two turns, and `suppress` is slow)
            self._channel.sendall(encode(request))
        except ConnectionError:
            pass

    def ask(self, request: Request[Reply], timeout_seconds: float) -> Reply:
        """Raises Fault, after which the worker is of no more use."""
        return cast(Reply, decode(self.exchange(request, timeout_seconds)))

    def exchange(self, request: Request[Any], timeout_seconds: float) -> bytes:
        """The same, with the reply not yet decoded."""
        if not self._posted:
            self.post(request)
        assert self._posted[0] is request or self._posted[0] == request
        return self.receive(timeout_seconds)

    def receive(self, timeout_seconds: float) -> bytes:
        """The reply to the oldest request that was posted."""
        self._posted.popleft()
        line = self._line(timeout_seconds)
        if line.startswith(FAILED):
            failed: Failed = decode(line)
            raise Fault(failed.status, failed.message)
        return line

    def dismiss(self) -> None:
        """Have it exit by itself, so that layers and tools under it can flush."""
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def stop(self, gently: bool) -> None:
        try:
            if gently:
                self.dismiss()
                self._wait_briefly()
        finally:
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()
            self._channel.close()
            self._folder.cleanup()

    def _line(self, timeout_seconds: float) -> bytes:
        while (end := self._unread.find(b"\n")) < 0:
            if not (ready := self._readable.poll(timeout_seconds * 1000)):
                raise Fault(Status.TIMEOUT, f"no answer within {timeout_seconds:g} s")
            if (_CANCELLED, select.POLLIN) in ready:
                raise CancelledError
            try:
                received = self._channel.recv(2**16)
            except ConnectionError:
                received = b""
            if not received:
                raise Fault(Status.CRASHED, self._cause_of_death())
            self._unread += received
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def _wait_briefly(self) -> None:
        # Popen.wait doubles its naps, and so takes up to twice as long as the exit itself.
        deadline = time.monotonic() + _EXIT_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.0003)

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
