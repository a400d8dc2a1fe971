"""What a program did outside SYCL's calls, from the files that native/samples.cpp writes."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple

from sycl_bench.profiler.coverage import WATCHER_FILE
from sycl_bench.profiler.log import Place, unescaped
from sycl_bench.profiler.origins import symbols_at
from sycl_bench.profiler.profile import RestPart
from sycl_bench.results.function_names import short_name
from sycl_bench.runtime import binutils

_FIELDS = 7
_START = "starting, before the first call into SYCL"
_IMPORTS = "importing modules"
_PROFILER = "the profiler itself"
_UNSAMPLED = "not sampled: sleep, I/O, other processes and exit"


class Sample(NamedTuple):
    at_seconds: float
    cpu_seconds: float
    """That it stands for."""
    regions: tuple[str, ...]
    native: Place | None
    """None for all that a process did before its first call."""
    python: Place | None


class _Code(NamedTuple):
    begin: int
    size: int
    load_address: int
    library: str


def read_samples(folder: Path) -> list[Sample]:
    return [sample for path in sorted(folder.rglob("samples-*")) for sample in _parse(path)]


def _parse(path: Path) -> Iterator[Sample]:
    fields = iter(os.fsdecode(path.read_bytes()).split("\0")[:-1])
    entries = list(zip(*[fields] * _FIELDS, strict=False))
    # An entry that a full disk has cut short spoils those after it.
    entries = list(takewhile(lambda entry: all(map(str.isdecimal, entry[1:4])), entries))
    code = sorted({_Code(int(e[1]), int(e[2]), int(e[3]), e[4]) for e in entries if e[0] == "code"})

    def place(address: int) -> Place:
        index = bisect_right(code, address, key=lambda each: each.begin) - 1
        if index < 0 or address >= code[index].begin + code[index].size:
            return Place()
        return Place(code[index].library, address=address - code[index].load_address)

    for kind, at, nanoseconds, address, regions, file, function in entries:
        if kind == "sample":
            python = Place("", unescaped(function), unescaped(file)) if file else None
            names = tuple(regions.split("\n")[:-1])
            native = place(int(address)) if int(address) else None
            yield Sample(int(at) / 1e9, int(nanoseconds) / 1e9, names, native, python)


def parts_of_rest(samples: Sequence[Sample], rest_seconds: float) -> tuple[RestPart, ...]:
    """They add up to `rest_seconds`. The largest comes first."""
    if not samples:
        return ()
    functions = _functions([each.native for each in samples if each.native and not each.python])
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for sample in samples:
        seconds[_part(sample, functions)] += sample.cpu_seconds
    # Processes that start side by side are in the budget once.
    starts = [sample.cpu_seconds for sample in samples if not sample.native]
    seconds[_START, ""] = max(starts, default=0)
    sampled = sum(seconds.values())
    scale = min(1, rest_seconds / sampled) if sampled else 1
    parts = [RestPart(*part, each * scale) for part, each in seconds.items()]
    parts.append(RestPart(_UNSAMPLED, "", rest_seconds - sampled))
    return tuple(sorted((p for p in parts if p.seconds > 0), key=lambda part: -part.seconds))


def _part(sample: Sample, functions: dict[Place, str]) -> tuple[str, str]:
    native, python = sample.native, sample.python
    if native is None:
        return _START, ""
    library = PurePath(native.library).name
    if library == WATCHER_FILE:
        return _PROFILER, ""
    if python is None:
        return functions[native] or "code with no symbol", library.partition(".cpython-")[0]
    _, is_installed, in_package = python.file.rpartition("-packages/")
    if python.file.startswith("<frozen importlib") or (
        is_installed and python.function == "<module>"
    ):
        return _IMPORTS, ""
    return python.function, in_package if is_installed else PurePath(python.file).name


def _functions(places: Sequence[Place]) -> dict[Place, str]:
    addresses = defaultdict(set)
    for place in places:
        addresses[place.library].add(place.address)
    symbols = {file: symbols_at(file, each) for file, each in addresses.items()}
    mangled = {place: symbols[place.library][place.address] for place in places}
    names = binutils.demangled(mangled.values())
    return {place: short_name(names[symbol]) for place, symbol in mangled.items()}
