"""What binutils tell of a program's libraries: its calls' names, and libsycl's entry points."""

import os
import re
import subprocess
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.measure.profile.log import CodeLocation, Frame, Record
from sycl_bench.model.profile import Gap, Origin, Place, Problem
from sycl_bench.native.compilers import UNTRANSLATED

_SUBMITS = re.compile(
    r"(?<!command_)submit|\d(enqueue_|async_(malloc|free))\w*5queue"
    r"|^_ZNK?4sycl3_V15queue\w*13code_location|12experimental\w*NS0_5queue\w*13code_location"
)
_ALLOCATES_NOW = re.compile(r"\d(malloc|aligned_alloc|free)")
_WITNESSED = ("_ZN4sycl3_V17handler8finalizeEv", "_ZNK4sycl3_V17handler7getTypeEv")
_ADD_COMMAND_GROUP = "_ZN4sycl3_V16detail9Scheduler5addCGE"
_IN_SYCL = re.compile(r"_ZZ?NK?4sycl")
_SYCL_CALLS = re.compile(
    r"submit(_impl|_with(out)?_event\w*|_\w+_direct\w*|_profiling_tag)?|ext_oneapi_\w+|nd_launch"
    r"|launch(_grouped|_task)?|parallel_for|single_task|host_task|execute_graph|wait(_and_throw)?"
    r"|mem(cpy|set|_advise)|fill|copy|prefetch|(partial_|command_|event_)?barrier"
)


class _Symbol(NamedTuple):
    address: int
    size: int
    name: str


@dataclass(frozen=True)
class RuntimeCheck:
    problem: Problem | None
    has_direct_kernels: bool = True


def check_tools() -> None:
    for tool in ("nm", "addr2line", "c++filt"):
        _output([tool, "--version"])


def check_runtime(runtime: str, watcher: Path) -> RuntimeCheck:
    """Whether `watcher` sees every way to submit that this libsycl has, and each one's route."""
    exported = {symbol.name for symbol in _functions(runtime, "--dynamic")}
    if not exported:
        return RuntimeCheck(Problem(Gap.UNREADABLE_RUNTIME, (runtime,)))
    watched = {symbol.name for symbol in _functions(str(watcher), "--dynamic")}
    entries = {name for name in exported if _SUBMITS.search(name)}
    unknown = [
        n for n in sorted(entries - watched) if "async_" in n or not _ALLOCATES_NOW.search(n)
    ]
    if unknown:
        names = dict.fromkeys(_demangled(unknown).values())
        return RuntimeCheck(Problem(Gap.UNKNOWN_ENTRY_POINTS, (runtime, *names)))
    if not (entries and exported.issuperset(_WITNESSED)):
        return RuntimeCheck(Problem(Gap.NO_ENTRY_POINTS, (runtime,)))
    if not any(symbol.name.startswith(_ADD_COMMAND_GROUP) for symbol in _functions(runtime)):
        return RuntimeCheck(Problem(Gap.STRIPPED, (runtime,)))
    return RuntimeCheck(None, any("submit_kernel_direct" in name for name in entries))


def origins(records: Sequence[Record]) -> list[Origin]:
    """Where each record's calls came from: the first frame that is not of SYCL's own headers."""
    addresses = defaultdict(set)
    for frame in (frame for record in records for frame in record.frames):
        addresses[frame.file].add(frame.return_address)

    @cache
    def places_in(file: str) -> dict[int, list[Place]]:
        return _places(file, sorted(addresses[file]))

    def outside_sycl(frames: Iterable[Frame]) -> Iterator[Place]:
        for frame in frames:
            for place in places_in(frame.file)[frame.return_address]:
                if not (_IN_SYCL.match(place.function) or _is_sycl_header(place.file)):
                    yield place

    def origin(record: Record) -> Origin:
        innermost = record.frames[0]
        fallback = Place(innermost.file, address=innermost.return_address)
        place = next(outside_sycl(record.frames), fallback)
        if "/libsycl" not in innermost.file:  # or the location is the runtime's own
            place = _with_location(place, record.location)
        if record.python or not _is_shared(place.library):
            return Origin(place, record.python)
        own = (frame for frame in record.frames if frame.file and not _is_shared(frame.file))
        return Origin(place, caller=next(outside_sycl(own), None))

    found = [origin(record) for record in records]
    names = _demangled({p.function for each in found for p in (each.place, each.caller) if p})

    def readable(place: Place) -> Place:
        return replace(place, function=names[place.function])

    return [
        Origin(readable(each.place), each.python, readable(each.caller) if each.caller else None)
        for each in found
    ]


def _is_shared(file: str) -> bool:
    return bool(re.search(r"\.so(\.\d+)*$", file))


def _is_sycl_header(file: str) -> bool:
    return "/include/sycl/" in file


def _with_location(place: Place, location: CodeLocation) -> Place:
    """A code location needs no debug information, but some name the header that made them."""
    if location.file:
        is_users = not _is_sycl_header(location.file)
    else:
        is_users = bool(location.function) and not _SYCL_CALLS.fullmatch(
            location.function.partition("<")[0]
        )
    if place.line or not (is_users and location.line):
        return place
    # In a lambda the location says only `operator()`.
    is_vague = not location.function or location.function.startswith("operator()")
    function = place.function if is_vague and place.function else location.function
    return Place(place.library, function, location.file, location.line)


def _places(file: str, return_addresses: Sequence[int]) -> dict[int, list[Place]]:
    """For each address, the function that holds it, after any that were inlined there."""
    # A return address lies just past its call.
    asked = "".join(f"{address - 1:#x}\n" for address in return_addresses)
    answer = _output(["addr2line", "--addresses", "--functions", "--inlines", "-e", file], asked)
    places: dict[int, list[Place]] = {address: [] for address in return_addresses}
    for address, block in re.findall(r"^0x([0-9a-f]+)\n((?:(?!0x).*\n)*)", answer, re.MULTILINE):
        for function, source, line in re.findall(r"(.*)\n(.*):([1-9]\d*)\b.*\n", block):
            places[int(address, 16) + 1].append(Place(file, function, source, int(line)))
    # With no debug information addr2line names the nearest symbol, even one that ends before.
    if unplaced := [address for address in places if not places[address]]:
        symbols = sorted(_functions(file) or _functions(file, "--dynamic"))
        for address in unplaced:
            index = bisect_right(symbols, address - 1, key=lambda symbol: symbol.address)
            holder = symbols[index - 1] if index else _Symbol(0, 0, "")
            name = holder.name if address <= holder.address + holder.size else ""
            places[address] = [Place(file, name, address=address)]
    return places


def _functions(file: str, *options: str) -> list[_Symbol]:
    listed = _output(["nm", "--defined-only", "--print-size", "--no-sort", *options, "--", file])
    found = re.findall(r"^(\w+) (\w+) [TtWw] ([^@\n]+)", listed, re.MULTILINE)
    return [_Symbol(int(address, 16), int(size, 16), name) for address, size, name in found]


def _demangled(names: Iterable[str]) -> dict[str, str]:
    """Without their parameters."""
    plain = {name: name for name in names}
    mangled = [name for name in plain if re.fullmatch(r"_Z[\w.$]+", name)]
    lines = _output(["c++filt", "--no-params"], "\n".join(mangled)).splitlines()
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
