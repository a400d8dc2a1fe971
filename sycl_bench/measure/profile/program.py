"""Running a program in the foreground, as a shell would."""

import os
import shutil
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.model.profile import Profile

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_SENT_BY_KERNEL = 0x80
_WAKE_SECONDS = 0.05


def check_runnable(program: str) -> None:
    if shutil.which(program):
        return
    if "/" not in program:
        hint = f"; did you mean ./{program}?" if shutil.which(f"./{program}") else ""
        raise UsageError(f"cannot run {program}: there is no such command on PATH{hint}")
    cause = "it is not an executable file" if Path(program).exists() else "there is no such file"
    raise UsageError(f"cannot run {program}: {cause}")


def run_program(command: Sequence[str], environment: Mapping[str, str]) -> Profile:
    """How it ended. It has our open files, and it alone decides what a signal to us does."""
    passed_on = [signal.Signals[name] for name in _PASSED_ON]
    passed_on = [each for each in passed_on if signal.getsignal(each) != signal.SIG_IGN]
    awaited = {*passed_on, signal.SIGCHLD}
    child = 0

    def pass_on(number: int, _frame: object = None) -> None:
        if child:
            with suppress(ProcessLookupError):
                os.kill(child, number)

    # The handlers serve a signal that another thread takes.
    handlers = {number: signal.signal(number, pass_on) for number in passed_on}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        began = time.monotonic()
        try:
            child = os.posix_spawnp(
                command[0],
                list(command),
                environment,
                setsigmask=mask,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these
            )
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {cause_of(error)}") from error
        while True:
            ended, wait_status = os.waitpid(child, os.WNOHANG)
            if ended:
                return _ended(command, wait_status, time.monotonic() - began)
            received = signal.sigtimedwait(awaited, _WAKE_SECONDS)
            # The terminal has sent its Ctrl-C to the program too.
            if received and received.si_signo in passed_on and received.si_code != _SENT_BY_KERNEL:
                pass_on(received.si_signo)
    finally:
        child = 0
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def is_running(process: int) -> bool:
    try:
        state = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except OSError:
        return False
    return state not in (b"Z", b"X")


def _ended(command: Sequence[str], wait_status: int, seconds: float) -> Profile:
    if not os.WIFSIGNALED(wait_status):
        return Profile(tuple(command), os.WEXITSTATUS(wait_status), None, seconds)
    number = os.WTERMSIG(wait_status)
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return Profile(tuple(command), 128 + number, name, seconds)
