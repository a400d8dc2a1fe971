"""What Ctrl-C, a cancelled CI job and a closed terminal do to a command.

Only the command line installs handlers. The launcher runs in a user's process, and installs none.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable

from sycl_bench.errors import Exit

_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
IGNORED_AT_START = [
    each
    for each in signal.Signals
    if signal.getsignal(each) == signal.SIG_IGN and each.name not in ("SIGPIPE", "SIGXFSZ")
]
"""A profiled program must inherit these. SIGPIPE and SIGXFSZ were ignored by Python itself."""
_RETRY_SECONDS = 0.01
_interrupted = threading.Event()


def stop_at_once_on_signals() -> None:
    """For start-up, when there is nothing to clean up and an import may swallow an exception."""
    _install(lambda _number, _frame: os._exit(Exit.INTERRUPTED))


def stop_gently_on_signals() -> None:
    """The first signal raises KeyboardInterrupt. Later ones leave the clean-up alone."""
    _interrupted.clear()
    _install(_interrupt)
    # If our parent left SIGCHLD ignored, every child would seem to end with status 0.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.unraisablehook = _repeat_lost_interrupt


def ignore_signals() -> None:
    """For the short time in which results are saved."""
    for number in _STOPPING:
        signal.signal(number, signal.SIG_IGN)


def forget_interrupt() -> None:
    """For a command whose result is complete although an optional step was interrupted."""
    ignore_signals()
    _interrupted.clear()


def was_interrupted() -> bool:
    return _interrupted.is_set()


def _install(handler: Callable[[int, object], None]) -> None:
    for number in _STOPPING:
        under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, handler)


def _interrupt(_number: int, _frame: object) -> None:
    ignore_signals()
    _interrupted.set()
    raise KeyboardInterrupt


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finalizer, so send the signal again."""
    if lost.exc_type is KeyboardInterrupt:
        _install(_interrupt)
        threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(lost)
