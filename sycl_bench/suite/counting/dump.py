"""Reading what callgrind dumps: self costs by owner and by function, and who calls whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from sycl_bench.errors import UsageError
from sycl_bench.results import Measurement, Metric, metrics
from sycl_bench.results.function_names import short_name
from sycl_bench.results.run import OUTSIDE, Call, by_caller, with_total
from sycl_bench.runtime import binutils
from sycl_bench.runtime.build.module import MODULE_FILE
from sycl_bench.suite.modules import INTERPOSER_FILE

Key = TypeVar("Key")

# The Unified Runtime is part of libsycl in some releases and libur_* in others.
_OWNERS = (
    (metrics.RUNTIME, re.compile(r"libsycl|libur_|libumf|libxpti")),
    (metrics.HEADERS, re.compile(re.escape(MODULE_FILE))),
    (metrics.LIBC, re.compile(r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)[.-]|ld-|vgpreload|\?\?\?")),
)
_OURS = (metrics.RUNTIME, metrics.HEADERS)
NO_LIBRARY = "???"
"""A call through .plt.sec shows as a call to a stub in no library, which calls the function."""
_CALL_KINDS = {
    metrics.ALLOCATIONS: re.compile(
        r"(__libc_)?(malloc|calloc|realloc|memalign|aligned_alloc|posix_memalign)\b|operator new"
    ),
    metrics.LOCKS: re.compile(r"_*pthread_(mutex|rwlock|spin)_(try|timed|clock)?(rd|wr)?lock"),
}
_UNSTEADY_SYSCALLS = re.compile(
    r"(__libc_)?(free|cfree)\b|operator delete|_*pthread_(mutex|rwlock|cond|once|join)"
    r"|std::(condition_variable|__atomic_futex|thread::join|chrono::)"
    r"|_*(clock_gettime|gettimeofday|time)\b"
)
"""Like an allocation or a lock, these enter the kernel or not by the state of the heap or of other
threads. Reading a clock does so only under valgrind, which has no vDSO."""
_LIBC_VARIANT = re.compile(r"__((?:mem|str)[a-z]+)_(?:avx|evex|sse|ssse|erms)")
"""glibc picks one for the processor, as in `__memset_avx2_unaligned_erms`."""
_COLUMNS = {"positions": "instr line", "events": "Ir Ge sysCount sysTime"}
"""`Ge` counts atomic instructions. A line leaves out the zeros at its end."""
# A dump has a line for each machine instruction, too many to take one at a time in Python.
_CALL = re.compile(r"\nc(?:ob=(.*)\nc)?(?:f[il]=.*\nc)?fn=(.*)\ncalls=(\d+).*\n(0x\w+) \d+(.*)")
_COST = re.compile(r"\n0x\w+ \d+ (\d+)")
_PLACED_COST = re.compile(r"\n(0x\w+) \d+ (\d+)")
_RARE_COSTS = re.compile(r"\n(0x\w+) \d+( \d+ .+)")
_ADDRESS = re.compile(r"\n(0x\w+) ")
_STANDARD_HEADERS = "/c++/"
_HARNESS = "sycl_bench::"
_LOOKUP_SECONDS = 60
_known_inlined: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
"""By library and address. A library's path holds the hash of all that it was built from."""


class Function(NamedTuple):
    library: str
    symbol: str

    @property
    def owner(self) -> Metric:
        return _owner(self.library)

    @property
    def name(self) -> str:
        if self.symbol.startswith("0x"):  # An address would differ in every build.
            return f"no_symbol:{Path(self.library).name.partition('.')[0]}"
        if variant := _LIBC_VARIANT.match(self.symbol):
            return variant[1]
        return short_name(self.symbol)

    @property
    def is_stub(self) -> bool:
        return self.library == NO_LIBRARY


class _Costs(NamedTuple):
    instructions: int = 0
    atomics: int = 0
    syscalls: int = 0

    @classmethod
    def parse(cls, columns: str) -> "_Costs":
        return cls(*map(int, columns.split()[: len(cls._fields)]))


class _Call(NamedTuple):
    caller: Function
    address: str
    callee: Function
    times: int
    instructions: int
    syscalls: int
    """These two are all those under these calls."""


def parse_counts(dump: str, submissions: int) -> dict[Metric, Measurement]:
    """What is neither runtime, headers nor libc counts as driver."""
    _check_columns(dump)
    tally = _Tally()
    tally.read(dump)

    def each(counts: Mapping[Key, int]) -> dict[Key, float]:
        largest_first = sorted(counts.items(), key=lambda item: -item[1])
        return {key: count / submissions for key, count in largest_first if count}

    graphs = {metrics.RUNTIME: tally.graph, metrics.RUNTIME_LIBC: tally.libc_calls}
    parts = {metric: each(counts) for metric, counts in tally.parts.items()}
    parts[metrics.RUNTIME_LIBC] = by_caller(each(tally.libc_calls))
    return with_total(
        {
            metric: Measurement(
                tally.totals[metric] / submissions,
                parts=parts.get(metric, {}),
                calls=each(graphs.get(metric, {})),
            )
            for metric in metrics.COUNTS
        }
    )


class _Tally:
    """The sums over a whole batch."""

    def __init__(self) -> None:
        self.totals: Counter[Metric] = Counter()
        self.parts: dict[Metric, Counter[str]] = defaultdict(Counter)
        self.graph: Counter[Call] = Counter()
        self.libc_calls: Counter[Call] = Counter()
        self._inlined: dict[str, Mapping[str, Sequence[str]]] = {}

    def read(self, dump: str) -> None:
        calls: list[_Call] = []
        for library, text in _by_library(dump).items():
            if Path(library).name == INTERPOSER_FILE:
                continue
            if not _may_be_ours(library):
                calls += self._read_foreign(library, text)
                continue
            if _owner(library) is metrics.HEADERS:
                self._inlined[library] = _inlined_at(library, set(_ADDRESS.findall(text)))
            for block in text.split("\nfn=")[1:]:
                function = Function(library, block.partition("\n")[0])
                calls += (_call(function, *found) for found in _CALL.findall(block))
                self._add_self_cost(function, _CALL.sub("", block))
        stub_targets = {call.caller: call.callee for call in calls if call.caller.is_stub}
        for call in calls:
            if not call.caller.is_stub:
                self._add_call(call, stub_targets.get(call.callee, call.callee))

    def _read_foreign(self, library: str, text: str) -> list[_Call]:
        """Most of a dump is the driver's, of which only the sum and the calls outward matter."""
        calls = _CALL.findall(text)
        under_calls = sum(_Costs.parse(call[-1]).instructions for call in calls)
        self.totals[_owner(library)] += sum(map(int, _COST.findall(text))) - under_calls
        caller = Function(library, OUTSIDE)
        return [_call(caller, *call) for call in calls if call[0] and _may_be_ours(call[0])]

    def _add_self_cost(self, function: Function, lines: str) -> None:
        owner = function.owner
        instructions = sum(map(int, _COST.findall(lines)))
        self.totals[owner] += instructions
        if owner is metrics.RUNTIME:
            self.parts[owner][function.name] += instructions
        elif owner is metrics.HEADERS:
            for address, cost in _PLACED_COST.findall(lines):
                self.parts[owner][self._descend(function, address, int(cost))] += int(cost)
        syscalls: Counter[tuple[str, str]] = Counter()
        for address, columns in _RARE_COSTS.findall(lines) if owner in _OURS else ():
            costs, name = _Costs.parse(columns), self._descend(function, address, 0)
            self._add(metrics.ATOMICS, name, costs.atomics)
            syscalls[address, name] += costs.syscalls
        # Callgrind's own figure includes the warm-up, as zeroing its costs misses this one. It also
        # books a stray call now and then to an instruction that runs more often, and makes none.
        for (address, name), booked in (+syscalls).items():
            executed = sum(int(n) for at, n in _PLACED_COST.findall(lines) if at == address)
            self._add(metrics.SYSCALLS, name, executed if booked >= executed else 0)

    def _add(self, metric: Metric, caller: str, times: int) -> None:
        self.totals[metric] += times
        self.parts[metric][caller] += times

    def _add_call(self, call: _Call, target: Function) -> None:
        is_ours = call.caller.owner in _OURS
        name = self._descend(call.caller, call.address, call.instructions) if is_ours else OUTSIDE
        if target.owner in _OURS:
            if name != target.name:
                self.graph[name, target.name] += call.instructions
        elif is_ours:
            kinds = [kind for kind, pattern in _CALL_KINDS.items() if pattern.match(target.symbol)]
            for kind in kinds:
                self._add(kind, name, call.times)
            if target.owner is metrics.LIBC:
                self.totals[metrics.RUNTIME_LIBC] += call.instructions
                self.libc_calls[name, target.name] += call.instructions
                if not (kinds or _UNSTEADY_SYSCALLS.match(target.symbol)):
                    self._add(metrics.SYSCALLS, name, call.syscalls)

    def _descend(self, function: Function, address: str, instructions: int) -> str:
        """The innermost function at an address. Its inlined callers join the call graph."""
        stack = (function.name, *self._inlined.get(function.library, {}).get(address, ()))
        for outer, inner in pairwise(stack):
            if outer != inner:
                self.graph[outer, inner] += instructions
        return stack[-1]


def _inlined_at(library: str, addresses: Collection[str]) -> Mapping[str, tuple[str, ...]]:
    """The functions inlined at each address, outermost first, except std's and our own.

    Callgrind knows only the function that holds the machine code. The direct path is inlined from
    the runtime's headers, so without this all of it would count as the loop itself.
    """
    known = _known_inlined[library]
    if new := {int(address, 16): address for address in addresses if address not in known}:
        known |= dict.fromkeys(new.values(), ())
        with suppress(UsageError):  # Without binutils, the counts only lack these names.
            known |= {new[number]: stack for number, stack in _look_up(library, new).items()}
    return known


def _look_up(library: str, addresses: Collection[int]) -> dict[int, tuple[str, ...]]:
    stacks = {
        address: [each.function for each in frames[-2::-1] if _STANDARD_HEADERS not in each.file]
        for address, frames in binutils.frames_at(library, addresses, _LOOKUP_SECONDS).items()
    }
    symbols = {symbol for stack in stacks.values() for symbol in stack}
    demangled = binutils.demangled(symbols, parameters=True, timeout_seconds=_LOOKUP_SECONDS)
    names = {symbol: short_name(name) for symbol, name in demangled.items()}
    kept = {symbol for symbol, name in names.items() if not name.startswith((_HARNESS, "_Z", "?"))}
    return {at: tuple(names[s] for s in stack if s in kept) for at, stack in stacks.items()}


def _by_library(dump: str) -> dict[str, str]:
    sections = defaultdict(list)
    for section in f"\n{dump}".split("\nob=")[1:]:
        sections[section.partition("\n")[0]].append(section)
    return {library: "\n".join(texts) for library, texts in sections.items()}


def _call(
    caller: Function, library: str, symbol: str, times: str, address: str, columns: str
) -> _Call:
    callee = Function(library or caller.library, symbol)
    costs = _Costs.parse(columns)
    return _Call(caller, address, callee, int(times), costs.instructions, costs.syscalls)


def _check_columns(dump: str) -> None:
    for key, value in re.findall(r"\n(positions|events):(.*)", f"\n{dump}"):
        if value.strip() != _COLUMNS[key]:
            raise UsageError(
                f"callgrind's dump has '{key}:{value}' in place of '{key}: {_COLUMNS[key]}'"
            )


@cache
def _may_be_ours(library: str) -> bool:
    return library == NO_LIBRARY or _owner(library) in _OURS


@cache
def _owner(path: str) -> Metric:
    library = Path(path).name
    return next((owner for owner, pattern in _OWNERS if pattern.match(library)), metrics.DRIVER)
