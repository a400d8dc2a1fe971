"""What to show of a build that went wrong."""

from pathlib import Path
from subprocess import CompletedProcess

from sycl_bench.errors import UsageError

_LINE_LENGTH = 300
_MOST_LINES = 25
_ENTRY_POINT = b"sycl_bench_loop"


def first_errors(done: CompletedProcess[str]) -> str:
    lines = [line[:_LINE_LENGTH] for line in done.stderr.splitlines()]
    errors = [line for line in lines if "error" in line] or lines
    return "\n".join(errors[:5]) or f"it ended with status {done.returncode} and built nothing"


def in_users_source(done: CompletedProcess[str], source: Path) -> str:
    """The start of the compiler's message, and what follows of its errors and the user's lines."""
    lines = done.stderr.splitlines()
    rest = lines[_MOST_LINES:]
    telling = [line for line in rest if line.startswith(str(source)) or "error: " in line]
    shown = [*lines[:_MOST_LINES], *(["..."] if rest else []), *telling[:_MOST_LINES]]
    return "\n".join(line[:_LINE_LENGTH] for line in shown) or first_errors(done)


def check_loop(source: Path, library: Path) -> None:
    if _ENTRY_POINT not in library.read_bytes():
        raise UsageError(f"{source} defines no loop; write one with SYCL_BENCH_CASE(context)")
