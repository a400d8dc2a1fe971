"""Sampling where rows spend their timed loop, on two sides in turns, and naming those places."""

import os
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from sycl_bench.judge.sampled import Function, Hits
from sycl_bench.results.function_names import short_name
from sycl_bench.runtime import binutils
from sycl_bench.runtime.build.module import MODULE_FILE
from sycl_bench.runtime.layout import AS_BUILT, Layout, original_of
from sycl_bench.suite.modules import SAMPLER
from sycl_bench.suite.protocol import Sampled
from sycl_bench.suite.workers.generations import Group, SideRow, WorkerSet, cores_for, on_cores
from sycl_bench.suite.workers.pool import OutOfTime
from sycl_bench.suite.workers.starter import Role

if TYPE_CHECKING:
    from sycl_bench.runtime.layout.layouts import Layouts

_PAIRS = 6
_SAMPLING_SECONDS = 0.6
"""In all. With the workers' start and the look-up of names, that makes about a second."""
_LATEST_SECONDS = 10
"""Workers that start slowly, as Python's do, get no more than this."""
_TURN_SECONDS, _MOST_BATCHES = 0.003, 200
_PROGRAM = "the worker"


class Place(NamedTuple):
    path: str
    address: int
    """As the file's symbols give it."""


@dataclass
class _Process:
    """The samples of one row in one process."""

    places: Counter[Place] = field(default_factory=Counter)
    submissions: int = 0


def sample(
    groups: Sequence[Group], layouts: "Layouts | None", random: Random
) -> list[list[tuple[Hits, Hits]]]:
    """For each group, which holds a base and its head, the samples of each pair of processes."""
    players = [player for group in groups for player in group]
    cores = cores_for(players)[:_PAIRS]
    seconds = _SAMPLING_SECONDS * len(cores) / _PAIRS
    pairs: list[dict[SideRow, _Process]] = []

    def add_pair(own_random: Random, cpu: int) -> None:
        with (
            layouts.drawn(own_random) if layouts else nullcontext(AS_BUILT) as layout,
            WorkerSet(players, Role.PLAIN, [cpu], layout) as workers,
        ):
            workers.prepare()
            replies = _take_turns(groups, workers, seconds, own_random)
            pairs.append({player: _located(each, layout) for player, each in replies.items()})

    deadlines = {side.testbed: side.testbed.deadline for side, _ in players}
    try:
        for testbed in deadlines:
            testbed.library(SAMPLER)
            testbed.deadline = time.monotonic() + _LATEST_SECONDS
        with suppress(OutOfTime):
            on_cores([partial(add_pair, Random(random.random())) for _ in range(_PAIRS)], cores)
    finally:
        for testbed, deadline in deadlines.items():
            testbed.deadline = deadline

    names = functions_at({p for pair in pairs for each in pair.values() for p in each.places})

    def hits(process: _Process) -> Hits:
        by_function: Counter[Function] = Counter()
        for place, count in process.places.items():
            by_function[names[place]] += count
        return Hits(by_function, process.submissions)

    return [
        [(hits(pair[base]), hits(pair[head])) for pair in pairs if base in pair]
        for base, head in groups
    ]


def _take_turns(
    groups: Sequence[Group], workers: WorkerSet, seconds: float, random: Random
) -> dict[SideRow, list[Sampled]]:
    """A group leaves at its first fault, and keeps the turns that both its sides had taken."""
    replies: dict[SideRow, list[Sampled]] = defaultdict(list)
    batches = {tuple(group): 1 for group in groups}
    deadline = time.monotonic() + seconds
    while batches and time.monotonic() < deadline:
        for group, count in list(batches.items()):
            turns = {
                SideRow(side, row): reply
                for side, row in random.sample(group, len(group))
                if (reply := side.attempt(row, partial(workers.pools[side].sample, batches=count)))
            }
            if len(turns) < len(group):
                del batches[group]
                continue
            for player, reply in turns.items():
                replies[player].append(reply)
            longest = max(sum(reply.timed.complete_seconds) for reply in turns.values())
            batches[group] = max(1, min(round(count * _TURN_SECONDS / longest), _MOST_BATCHES))
    return replies


def _located(replies: Iterable[Sampled], layout: Layout) -> _Process:
    """A shifted copy has no symbols, so its addresses are led back to its original's."""

    @cache
    def original(name: str) -> str:
        return original_of(os.path.realpath(name)) if "/" in name else name or _PROGRAM

    process = _Process()
    for reply in replies:
        process.submissions += sum(reply.timed.submissions)
        for line in reply.places.splitlines():
            address, _, name = line.partition(" ")
            path = original(name)
            process.places[Place(path, int(address) - layout.distances.get(path, 0))] += 1
    return process


def functions_at(places: Collection[Place]) -> Mapping[Place, Function]:
    """A library that either side has stripped is one function, so that the sides compare."""
    paths = list({place.path for place in places})
    with ThreadPoolExecutor() as threads:
        tables = dict(zip(paths, threads.map(_symbols, paths), strict=True))
    libraries = {path: _library_name(path) for path in paths}
    stripped = {libraries[path] for path in paths if not tables[path]}
    symbols = {}
    for place in places:
        table, library = tables[place.path], libraries[place.path]
        index = bisect_right(table, place.address, key=lambda symbol: symbol.address) - 1
        if library in stripped:
            symbols[place] = library
        elif index >= 0 and place.address < table[index].address + table[index].size:
            symbols[place] = table[index].name
        else:
            symbols[place] = f"no_symbol:{library}"
    names = binutils.demangled(symbols.values(), parameters=True, timeout_seconds=_LATEST_SECONDS)

    def function(place: Place, symbol: str) -> Function:
        library = libraries[place.path]
        name = symbol if symbol == library else short_name(names[symbol])
        # Whether a lambda is a function of its own is up to the compiler.
        return Function(library, name.removesuffix("::lambda"))

    return {place: function(place, symbol) for place, symbol in symbols.items()}


def _library_name(path: str) -> str:
    """Without a version or a program's name, which may differ between the sides."""
    name = Path(path).name
    if Path(path).is_absolute() and ".so" not in name:
        return "the program"
    return "the loops" if name == MODULE_FILE else name.partition(".so")[0].partition(".cpython")[0]


def _symbols(path: str) -> list[binutils.Symbol]:
    return sorted(binutils.functions(path)) if Path(path).is_absolute() else []
