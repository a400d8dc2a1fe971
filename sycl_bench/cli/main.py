"""The `sycl-bench` command, and the one place that turns its outcome into an exit status.

Status 1 means that head is worse, so only a command's own `typer.Exit` may give it. Python, typer
and rich use 1 for their own errors, which all become 2 here.
"""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from typing import TextIO

from sycl_bench.cli import signals
from sycl_bench.errors import Exit, UsageError, cause_of
from sycl_bench.text import printable_lines

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""At the default of 700, garbage collection takes a tenth of a short command, for little gain."""


def main() -> None:
    signals.stop_at_once_on_signals()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        status = _run_and_report()
    except KeyboardInterrupt:
        status = Exit.INTERRUPTED
        _flush(sys.stdout)
        _flush(sys.stderr)
    atexit.register(signals.ignore_signals)  # the last one registered runs first
    gc.freeze()  # skips garbage collection at exit
    sys.exit(status)


def _run_and_report() -> int:
    if sys.stderr is None:  # started with 2>&-
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if sys.stdout is None and sys.argv[1:2] == ["profile"]:  # stdout belongs to the program
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
    if sys.stdout is None:
        _print_error("sycl-bench: standard output is closed; send it to /dev/null to discard it")
        return _error_status()

    failure: BaseException | None = None
    try:
        status = _run_command()
    except (Exception, SystemExit) as error:
        status, failure = Exit.USAGE, error

    write_error = _flush(sys.stdout)
    if signals.was_interrupted() and not isinstance(failure, UsageError):
        # Treat other errors as effects of the signal, such as a closed terminal.
        raise KeyboardInterrupt
    if failure and not (write_error and isinstance(failure, OSError)):
        _print_error(_describe(failure))
    if write_error and not isinstance(write_error, BrokenPipeError):
        _print_error(f"sycl-bench: cannot write to standard output: {cause_of(write_error)}")
    if _flush(sys.stderr) or write_error:
        return _error_status()
    return _error_status() if failure else status


def _error_status() -> int:
    """`git bisect run` would take a 2 for a bad commit, and blame an innocent one."""
    from sycl_bench.runtime.git import is_bisecting

    return Exit.BISECT_ABORT if is_bisecting() else Exit.USAGE


def _run_command() -> int:
    # Importing typer is slow enough that the signal handlers have to come first.
    from sycl_bench.cli.app import build_app, is_about_completion

    app = build_app()
    signals.stop_gently_on_signals()
    try:
        return app(prog_name="sycl-bench", standalone_mode=False) or Exit.FINE
    except SystemExit as stop:
        if stop.code == 0 and is_about_completion():
            return Exit.FINE
        raise


def _describe(error: BaseException) -> str:
    """The message for an error. A closed pipe, as with `| head`, gets none."""
    if isinstance(error, SystemExit) and error.__context__:  # how typer and rich report EPIPE
        error = error.__context__
    if isinstance(error, BrokenPipeError):
        return ""
    if isinstance(error, UsageError):
        return f"sycl-bench: {error}"
    if show := getattr(error, "show", None):  # the parser's errors, whose class is not public
        usage = io.StringIO()
        show(usage)
        return usage.getvalue().rstrip("\n")
    if sys.flags.dev_mode:
        import traceback

        return "".join(traceback.format_exception(error)).rstrip("\n")
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"sycl-bench: {place}{cause_of(error)}"
    if isinstance(error.__cause__, EOFError):  # typer wraps it in an Abort with no text
        error = error.__cause__
    return f"sycl-bench: unexpected {type(error).__name__}: {error} (PYTHONDEVMODE=1 shows where)"


def _print_error(message: str) -> None:
    if message:
        with suppress(OSError):
            print(printable_lines(message), file=sys.stderr)


def _flush(stream: TextIO) -> OSError | None:
    """On failure, discard the output, or Python would retry at exit and return status 120."""
    try:
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None
