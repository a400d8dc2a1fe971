"""What to show of a build that went wrong."""

import re
from pathlib import Path
from subprocess import CompletedProcess

from sycl_bench.errors import UsageError
from sycl_bench.runtime.build.compilers import Compiler

_LINE_LENGTH = 300
_MOST_LINES = 25
_ENTRY_POINT = b"sycl_bench_loop"
_NO_CASE = re.compile(r"undefined (reference|hidden symbol).*sycl_bench_set_up")
_OWN_KERNEL = re.compile(rb"6detail18getKernelParamDescI(?!\d+__|\w*10count_with)")
"""The headers make this function for each kernel: the ready one, their own, and then the user's."""


def first_errors(done: CompletedProcess[str]) -> str:
    lines = [line[:_LINE_LENGTH] for line in done.stderr.splitlines()]
    errors = [line for line in lines if "error" in line] or lines
    return "\n".join(errors[:5]) or f"it ended with status {done.returncode} and built nothing"


def in_users_source(done: CompletedProcess[str], source: Path) -> str:
    """The start of the compiler's message, and what follows of its errors and the user's lines."""
    if _NO_CASE.search(done.stderr):
        return _no_loop(source)
    lines = done.stderr.splitlines()
    rest = lines[_MOST_LINES:]
    places = (line for line in rest if line.startswith(str(source)) and " note: " not in line)
    telling = [*places, *(line for line in rest if "error: " in line)]
    shown = [
        *lines[:_MOST_LINES],
        *(["..."] if rest else []),
        *list(dict.fromkeys(telling))[:_MOST_LINES],
    ]
    return "\n".join(line[:_LINE_LENGTH] for line in shown) or first_errors(done)


def check_loop(source: Path, library: Path, compiler: Compiler) -> None:
    """Refuse what builds, and would only crash."""
    code = library.read_bytes()
    if _ENTRY_POINT not in code:
        raise UsageError(_no_loop(source))
    if not compiler.is_sycl and _OWN_KERNEL.search(code):
        raise UsageError(
            f"{source} launches a kernel of its own, which only a SYCL compiler can build; "
            "give --compiler, or launch context.kernel()"
        )


def _no_loop(source: Path) -> str:
    return f"{source} has no SYCL_BENCH_CASE(context), which <sycl_bench.hpp> provides"
