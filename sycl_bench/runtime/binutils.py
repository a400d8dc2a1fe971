"""Asking binutils about a library: its symbols, and the functions and lines at its addresses.

Each function raises UsageError if binutils are not installed.
"""

import math
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.runtime.build.compilers import UNTRANSLATED
from sycl_bench.runtime.processes import run


class SourceFrame(NamedTuple):
    function: str
    """Mangled. With no debug information it is the nearest symbol, even one that ends before."""
    file: str
    line: int
    """0 if it is not known, as where the compiler merged the calls of several lines into one."""


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


def check_tools() -> None:
    for tool in ("nm", "addr2line", "c++filt"):
        _output([tool, "--version"])


def functions(file: str, *options: str) -> list[Symbol]:
    listed = _output(["nm", "--defined-only", "--print-size", "--no-sort", *options, "--", file])
    found = re.findall(r"^(\w+) (\w+) [TtWw] ([^@\n]+)", listed, re.MULTILINE)
    return [Symbol(int(address, 16), int(size, 16), name) for address, size, name in found]


@cache
def imports(file: str) -> frozenset[str]:
    listed = _output(["nm", "--dynamic", "--undefined-only", "--", file])
    return frozenset(re.findall(r" [Uw] ([^@\n]+)", listed))


def frames_at(
    library: str, addresses: Iterable[int], timeout_seconds: float = math.inf
) -> dict[int, list[SourceFrame]]:
    """For each address, the functions inlined there, innermost first, then the one that holds it.

    Names stay mangled: most addresses share their callers, which addr2line would demangle anew.
    """
    found: dict[int, list[SourceFrame]] = {address: [] for address in addresses}
    command = ["addr2line", "--addresses", "--functions", "--inlines", "-e", library]
    answer = _output(command, "".join(f"{address:#x}\n" for address in found), timeout_seconds)
    for address, block in re.findall(r"^0x([0-9a-f]+)\n((?:(?!0x).*\n)*)", answer, re.MULTILINE):
        for function, file, line in re.findall(r"(.*)\n(.*):(\d*).*\n", block):
            found[int(address, 16)].append(SourceFrame(function, file, int(line or 0)))
    return found


def demangled(
    names: Iterable[str], parameters: bool = False, timeout_seconds: float = math.inf
) -> dict[str, str]:
    """A name that cannot be demangled stays as it is."""
    plain = {name: name for name in names}
    mangled = [name for name in plain if re.fullmatch(r"_Z[\w.$]+", name)]
    command = ["c++filt", "--no-recurse-limit", *([] if parameters else ["--no-params"])]
    lines = _output(command, "\n".join(mangled), timeout_seconds).splitlines() if mangled else []
    return plain | dict(zip(mangled, lines, strict=False))


def _output(command: Sequence[str], given: str = "", timeout_seconds: float = math.inf) -> str:
    """Empty after a timeout, and for a file that is gone or is no library."""
    # With a URL there, addr2line would ask a server for debug information.
    environment = {**os.environ, **UNTRANSLATED, "DEBUGINFOD_URLS": ""}
    try:
        done = run(command, environment, stdin=os.fsencode(given), timeout_seconds=timeout_seconds)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {cause_of(error)}; install binutils") from error
    return "" if done.status is None else os.fsdecode(done.output_bytes)
