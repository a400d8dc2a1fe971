"""Running a program as a shell would, with the signals and the environment that we were given."""

import math
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.profiler.coverage import UnwatchedSearch, proc_file
from sycl_bench.profiler.profile import Gap, Problem, Profile

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_WAKE_SECONDS = 0.05
_DELIVERY_SECONDS = 0.01
"""The time for a signal to reach the rest of a process group."""


def given_environment() -> dict[str, str]:
    """Ours, without the LC_CTYPE that Python sets in the C locale."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        del environment["LC_CTYPE"]
        for variable in Path("/proc/self/environ").read_bytes().split(b"\0"):
            if variable.startswith(b"LC_CTYPE="):
                environment["LC_CTYPE"] = os.fsdecode(variable.partition(b"=")[2])
    return environment


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=given_environment)
    folder: Path | None = None
    output: IO[bytes] | None = None
    """Takes both its output streams. Without it, the program has our streams and our signals."""
    timeout_seconds: float = math.inf
    stdin: int | None = None
    ignored_signals: Collection[int] = ()
    """Those that were ignored when we started, and for which we have since set handlers."""

    def executable(self) -> str:
        name = self.command[0]
        path = Path(self.folder or "", name).absolute()
        search = self.environment.get("PATH", os.defpath)
        if found := shutil.which(path if "/" in name else name, path=search):
            return str(found)
        if "/" not in name:
            hint = f"; did you mean ./{name}?" if shutil.which(path) else ""
            raise UsageError(f"cannot run {name}: there is no such command on PATH{hint}")
        cause = "it is not an executable file" if path.exists() else "there is no such file"
        raise UsageError(f"cannot run {name}: {cause}")


def run_program(program: Program) -> Profile:
    """A profile that holds only how the program ended, and how long it ran."""
    search, ignored = UnwatchedSearch(), _ignored_signals(program)
    with ExitStack() as stack:
        relay = None if program.output else stack.enter_context(closing(_Relay()))
        began = time.monotonic()
        child = _start(program, ignored)
        stack.callback(child.kill)
        ends: list[float] = []

        def wait() -> None:
            child.wait()
            ends.append(time.monotonic())

        waiter = threading.Thread(target=wait, daemon=True)
        waiter.start()
        while waiter.is_alive():
            waiter.join(_WAKE_SECONDS)
            search.scan(str(child.pid))
            if time.monotonic() - began > program.timeout_seconds:
                child.kill()
            if relay:
                relay.pass_on(child)
    status, name = child.returncode, None
    if status < 0:
        names = (each.name for each in signal.Signals if each == -status)
        status, name = 128 - status, next(names, f"signal {-status}")
    unwatched = Problem(Gap.UNWATCHED, tuple(sorted(search.names)))
    return Profile(
        command=tuple(program.command),
        status=status,
        signal=name,
        seconds=ends[0] - began,
        omissions=(unwatched,) if unwatched.detail else (),
    )


def _start(program: Program, ignored: Collection[int]) -> "subprocess.Popen[bytes]":
    def ignore_signals() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    try:
        return subprocess.Popen(
            program.command,
            env=program.environment,
            cwd=program.folder,
            stdin=program.stdin,
            stdout=program.output,
            stderr=program.output,
            close_fds=False,
            preexec_fn=ignore_signals if ignored else None,
        )
    except OSError as error:
        raise UsageError(f"cannot run {program.command[0]}: {cause_of(error)}") from error


def _ignored_signals(program: Program) -> set[int]:
    numbers = [signal.Signals[name] for name in (*_PASSED_ON, "SIGCHLD")]
    ignored = {*program.ignored_signals}
    ignored.update(number for number in numbers if signal.getsignal(number) == signal.SIG_IGN)
    # Python ignores these two before we can look. A shell's children ignore what the shell does.
    parent = _status(os.getppid())
    if parent.get("Name") in _SHELLS:
        ignored.update({signal.SIGPIPE, signal.SIGXFSZ} & _signals(parent["SigIgn"]))
    return ignored


class _Relay:
    """Takes our signals, and passes on those that the program has not received by itself.

    A signal does not say whether it went to us alone or to our whole process group. So an idle
    process in the group blocks them all, and one that went to the group is pending there.
    """

    def __init__(self) -> None:
        self._numbers = [signal.Signals[name] for name in _PASSED_ON]
        self._received: list[int] = []
        self._idle = self._start_idle()
        self._handlers = {number: signal.signal(number, self._take) for number in self._numbers}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, exit statuses are lost.

    def _take(self, number: int, _frame: object) -> None:
        self._received.append(number)

    def _start_idle(self) -> "subprocess.Popen[bytes]":
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, self._numbers)
        try:
            return subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env={})
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def pass_on(self, child: "subprocess.Popen[bytes]") -> None:
        if not self._received:
            return
        time.sleep(_DELIVERY_SECONDS)
        used, self._idle = self._idle, self._start_idle()
        received, self._received = self._received, []
        to_group = _signals(_status(used.pid).get("ShdPnd", "0"))
        used.communicate()
        for number in received:
            if number not in to_group:
                child.send_signal(number)

    def close(self) -> None:
        self._idle.communicate()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)


def _status(process: int) -> dict[str, str]:
    lines = proc_file(process, "status").decode(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _signals(mask: str) -> set[int]:
    return {number for number in range(1, 65) if int(mask, 16) >> (number - 1) & 1}
