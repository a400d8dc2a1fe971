"""Asking binutils about a program's libraries."""

import os
import re
import subprocess
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.profiler.log import Place
from sycl_bench.runtime.build.compilers import UNTRANSLATED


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


def places(file: str, return_addresses: Sequence[int]) -> dict[int, list[Place]]:
    """For each address, the function that holds it, after any that were inlined there.

    Where the compiler merged the calls of several lines into one, the line is 0.
    """
    # A return address lies just past its call.
    asked = "".join(f"{address - 1:#x}\n" for address in return_addresses)
    answer = _output(["addr2line", "--addresses", "--functions", "--inlines", "-e", file], asked)
    found: dict[int, list[Place]] = {address: [] for address in return_addresses}
    for address, block in re.findall(r"^0x([0-9a-f]+)\n((?:(?!0x).*\n)*)", answer, re.MULTILINE):
        for function, source, line in re.findall(r"(.*)\n(.*):(\d*).*\n", block):
            found[int(address, 16) + 1].append(Place(file, function, source, int(line or 0)))
    # With no debug information addr2line names the nearest symbol, even one that ends before.
    if unplaced := [address for address in found if not any(p.line for p in found[address])]:
        symbols = sorted(functions(file) or functions(file, "--dynamic"))
        for address in unplaced:
            index = bisect_right(symbols, address - 1, key=lambda symbol: symbol.address)
            holder = symbols[index - 1] if index else Symbol(0, 0, "")
            name = holder.name if address <= holder.address + holder.size else ""
            found[address] = [Place(file, name, address=address)]
    return found


def demangled(names: Iterable[str]) -> dict[str, str]:
    """Functions are given without their parameters."""
    plain = {name: name for name in names}
    mangled = [name for name in plain if re.fullmatch(r"_Z[\w.$]+", name)]
    command = ["c++filt", "--no-params", "--no-recurse-limit"]
    lines = _output(command, "\n".join(mangled)).splitlines() if mangled else []
    return plain | dict(zip(mangled, lines, strict=False))


def _output(command: Sequence[str], given: str = "") -> str:
    """Empty for a file that is gone or is no library."""
    try:
        done = subprocess.run(
            command,
            input=os.fsencode(given),
            capture_output=True,
            # Or addr2line would ask a server for debug information.
            env={**os.environ, **UNTRANSLATED, "DEBUGINFOD_URLS": ""},
        )
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {cause_of(error)}; install binutils") from error
    return os.fsdecode(done.stdout)
