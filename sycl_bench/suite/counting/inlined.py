"""Which functions the compiler inlined at an address of a loop, from its debug information.

Callgrind knows only the function that holds the machine code. The direct path is inlined from the
runtime's headers, so without this all of it would count as the loop itself.
"""

import re
import subprocess
from collections.abc import Collection, Mapping, Sequence

from sycl_bench.results.function_names import short_name

_STANDARD_HEADERS = "/c++/"
_HARNESS = "sycl_bench::"
_MOST_SECONDS = 60
_known: dict[str, dict[str, tuple[str, ...]]] = {}
"""By library and address. A library's path holds the hash of all that it was built from."""


def inlined_at(library: str, addresses: Collection[str]) -> Mapping[str, tuple[str, ...]]:
    """Outermost first, without the standard library's functions and our own.

    An address has none if the library has no debug information, or binutils are not installed.
    """
    known = _known.setdefault(library, {})
    if new := [address for address in addresses if address not in known]:
        known |= dict.fromkeys(new, ()) | dict(zip(new, _looked_up(library, new), strict=False))
    return known


def _looked_up(library: str, addresses: Sequence[str]) -> list[tuple[str, ...]]:
    # Most addresses share their callers, and addr2line would demangle those anew for each.
    answer = _through(["addr2line", "--addresses", "--functions", "-i", "-e", library], addresses)
    stacks = []
    for block in re.split(r"^0x[0-9a-f]+\n", answer, flags=re.MULTILINE)[1:]:
        lines = block.splitlines()
        _holder, *frames = reversed(list(zip(lines[::2], lines[1::2], strict=False)))
        stacks.append([symbol for symbol, place in frames if _STANDARD_HEADERS not in place])
    symbols = list({symbol for stack in stacks for symbol in stack})
    demangled = _through(["c++filt", "--no-recurse-limit"], symbols).splitlines()
    names = dict(zip(symbols, map(short_name, demangled), strict=False))
    kept = {symbol for symbol, name in names.items() if not name.startswith((_HARNESS, "_Z", "?"))}
    return [tuple(names[symbol] for symbol in stack if symbol in kept) for stack in stacks]


def _through(command: list[str], lines: Sequence[str]) -> str:
    if not lines:
        return ""
    try:
        return subprocess.run(
            command,
            input="\n".join(lines) + "\n",
            capture_output=True,
            errors="replace",
            timeout=_MOST_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
