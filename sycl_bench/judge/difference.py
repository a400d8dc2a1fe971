"""Where the difference between two counts or two sampled times lies, function by function."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from sycl_bench.judge.matching import Pair
from sycl_bench.judge.renames import Functions, successors
from sycl_bench.judge.sampled import SampledPair
from sycl_bench.judge.verdicts import Comparison, Finding, Verdict
from sycl_bench.results import FLAGS, Measurement, Metric, Row, metrics
from sycl_bench.results.function_names import is_standard, short_name
from sycl_bench.results.run import OUTSIDE, Call

MOVED = (Verdict.SLOWER, Verdict.ACCEPTED, Verdict.FASTER)
_ROUNDING = 1e-6
_MOST_COUNTS = 2
"""One more kernel is also one more submission, and may take a handler and the scheduler."""
_NOTHING = Measurement(0)


@dataclass(frozen=True)
class FunctionCount:
    """What one function counts on each side: its own instructions or seconds, or its calls."""

    name: str
    base: float
    head: float
    formerly: tuple[str, ...] = ()
    """Its names in base, if it was renamed or moved."""
    in_headers: bool = False
    called_from: str = ""
    """For a function of the standard library, the one that uses it."""
    callee: str = ""
    """For work in libc, the function there whose cost moved most."""
    library: str = ""
    """For a time. A stripped library is one function, which has the library's name."""

    @property
    def change(self) -> float:
        return self.head - self.base


@dataclass(frozen=True)
class Breakdown:
    """The difference in one count, as the sum of `parts` and `unlisted`."""

    metric: Metric
    base: float
    head: float
    parts: tuple[FunctionCount, ...]
    """Every function that moved, from the one that grew most to the one that shrank most."""

    @property
    def change(self) -> float:
        return self.head - self.base

    @property
    def along_and_against(self) -> tuple[list[FunctionCount], list[FunctionCount]]:
        """The parts that moved with the total, and those that moved against it, largest first."""
        grown = [part for part in self.parts if part.change > 0]
        shrunk = [part for part in reversed(self.parts) if part.change < 0]
        return (shrunk, grown) if self.change < 0 else (grown, shrunk)

    @property
    def unlisted(self) -> float:
        """The driver's share of libc, what an older file does not give by function, or the time of
        the functions that are within the noise."""
        return self.change - sum(part.change for part in self.parts)


def breakdowns(comparison: Comparison) -> tuple[Breakdown, ...]:
    """For a count that moved, and for the calls into libc that moved with it. Failures lead."""
    pair, finding = comparison.pair, comparison.finding
    if not (pair and finding and comparison.verdict in MOVED):
        return ()
    if not pair.head.id.is_case:
        return _of_program(comparison, pair, finding)
    if isinstance(pair, SampledPair):
        return (_of_time(pair, finding),)
    metric = finding.metric
    failed = [guard.metric for guard in comparison.failed_guards]
    if not metric.exact:
        if not any(each.exact for each in failed):
            return ()
        # Counts have decided a timed row.
        is_comparable = not pair.dependencies(metrics.INSTRUCTIONS)
        metric = metrics.INSTRUCTIONS if is_comparable else metrics.RUNTIME
    elif finding.is_past_threshold:
        failed.append(metric)
    libc = metrics.LIBC if metrics.LIBC in failed else metrics.RUNTIME_LIBC
    beside = (*(count for count in metrics.COUNTS if count.discrete), libc)
    is_code = metric in (metrics.INSTRUCTIONS, metrics.RUNTIME)
    moved = [each for each in beside if is_code and _has_moved(pair, each)]
    difference = CountDifference(pair)
    ordered = sorted((metric, *moved), key=lambda each: each not in failed)
    return tuple(filter(None, map(difference.breakdown, ordered)))


def _of_program(row: Comparison, pair: Pair, finding: Finding) -> tuple[Breakdown, ...]:
    """A count knows only the interpreter's functions, so samples that name Python's come first."""
    counts = (each.metric for each in (finding, *row.failed_guards) if each.metric.exact)
    moved = (each for each in counts if not each.by_site and _has_moved(pair, each))
    counted = tuple(filter(None, map(CountDifference(pair).breakdown, moved)))[:_MOST_COUNTS]
    if not isinstance(pair, SampledPair):
        return counted
    names_python = any(each.is_clear and each.function.is_python for each in pair.times)
    return (_of_time(pair, finding), *counted) if names_python or not counted else counted


def _of_time(pair: SampledPair, finding: Finding) -> Breakdown:
    """Only the functions that stand clear of the noise."""
    base, head = sum(each.base for each in pair.times), sum(each.head for each in pair.times)
    if metrics.TIME in pair.base.measurements:
        base, head = pair.values(metrics.TIME)
    if finding.metric == metrics.TIME:
        head = finding.head or head
    parts = (
        FunctionCount(each.function.name, each.base, each.head, library=each.function.library)
        for each in pair.times
        if each.is_clear
    )
    return Breakdown(metrics.TIME, base, head, tuple(sorted(parts, key=lambda part: -part.change)))


def _has_moved(pair: Pair, metric: Metric) -> bool:
    if not all(metric in row.measurements for row in (pair.base, pair.head)):
        return False
    base, head = pair.values(metric)
    return abs(head - base) > metric.noise and not pair.dependencies(metric)


@dataclass(frozen=True)
class CountDifference:
    pair: Pair

    @cached_property
    def successors(self) -> Mapping[str, str]:
        """Head's name for each function of base that was renamed or moved."""
        pair = self.pair
        flags_differ = any(pair.base.params.get(f) != pair.head.params.get(f) for f in FLAGS)
        if flags_differ and pair.base_run.system == pair.head_run.system:
            return {}  # two routes through the same code
        sides = (_measured(row, metrics.INSTRUCTIONS) for row in (pair.base, pair.head))
        base, head = (_renamed(side, {}) for side in sides)
        return successors(Functions(base.parts, base.calls), Functions(head.parts, head.calls))

    def aligned(self, row: Row, metric: Metric) -> Measurement:
        """A side's measurement, under the names that both sides share."""
        return _renamed(_measured(row, metric), self.successors)

    def breakdown(self, metric: Metric) -> Breakdown | None:
        """None where a side does not give this metric by function."""
        rows = self.pair.base, self.pair.head
        listed = metrics.RUNTIME_LIBC if metric == metrics.LIBC else metric
        if metric == metrics.INSTRUCTIONS and _names_inlined(rows[0]) != _names_inlined(rows[1]):
            listed = metrics.RUNTIME
        is_ours = self.pair.head.id.is_case  # Other parts may be lines of Python.
        sides = [(self.aligned if is_ours else _measured)(row, listed) for row in rows]
        if any(each.value and not each.parts for each in sides) or metric == metrics.DRIVER:
            return None
        base, head = (each.parts for each in sides)
        parts = [
            self._part(name, base.get(name, 0), head.get(name, 0), listed)
            for name in sorted(base.keys() | head.keys())
            if abs(head.get(name, 0) - base.get(name, 0)) > _ROUNDING
        ]
        parts.sort(key=lambda part: -part.change)
        return Breakdown(metric, *self.pair.values(metric), tuple(parts))

    def _part(self, name: str, base: float, head: float, metric: Metric) -> FunctionCount:
        sign = 1 if head > base else -1
        callees = self._libc_changes.get(name, {}) if metric == metrics.RUNTIME_LIBC else {}
        return FunctionCount(
            name,
            base,
            head,
            formerly=tuple(old for old, new in self.successors.items() if new == name),
            in_headers=name in self._header_functions,
            called_from=self._user_of(name, sign) if is_standard(name) else "",
            callee=max(callees, key=lambda callee: sign * callees[callee], default=""),
        )

    def _user_of(self, name: str, sign: int) -> str:
        """Above a function of the standard library, the caller whose use of it changed most."""
        seen = {name}
        while is_standard(name):
            callers = {k: v for k, v in self._caller_changes.get(name, {}).items() if k not in seen}
            name = max(callers, key=lambda caller: sign * callers[caller], default=OUTSIDE)
            seen.add(name)
        return name

    @cached_property
    def _header_functions(self) -> set[str]:
        """Of head, and those of base that head does not run."""
        base, head = self.pair.base, self.pair.head
        old, new, in_library = (
            set(self.aligned(row, metric).parts)
            for row, metric in (
                (base, metrics.HEADERS),
                (head, metrics.HEADERS),
                (head, metrics.RUNTIME),
            )
        )
        return (old | new) - in_library

    @cached_property
    def _caller_changes(self) -> Mapping[str, Mapping[str, float]]:
        by_callee: dict[str, dict[str, float]] = defaultdict(dict)
        for (caller, callee), change in self.call_changes(metrics.RUNTIME).items():
            by_callee[callee][caller] = change
        return by_callee

    @cached_property
    def _libc_changes(self) -> Mapping[str, Mapping[str, float]]:
        by_caller: dict[str, dict[str, float]] = defaultdict(dict)
        for (caller, callee), change in self.call_changes(metrics.RUNTIME_LIBC).items():
            by_caller[caller][callee] = change
        return by_caller

    def call_changes(self, metric: Metric) -> dict[Call, float]:
        """Empty unless both sides kept their calls."""
        base, head = (self.aligned(row, metric).calls for row in (self.pair.base, self.pair.head))
        calls = sorted(base.keys() | head.keys()) if base and head else []
        return {call: head.get(call, 0) - base.get(call, 0) for call in calls}


def _measured(row: Row, metric: Metric) -> Measurement:
    return row.measurements.get(metric, _NOTHING)


def _names_inlined(row: Row) -> bool:
    """Older files count inlined code as the loop, and list no calls into libc."""
    return bool(_measured(row, metrics.RUNTIME_LIBC).calls)


def _key(name: str, successors: Mapping[str, str]) -> str:
    """Whether a lambda is a function of its own is up to the compiler, so it counts as its home."""
    name = short_name(name).removesuffix("::lambda")
    return successors.get(name, name)


def _renamed(measured: Measurement, successors: Mapping[str, str]) -> Measurement:
    parts: dict[str, float] = defaultdict(float)
    for name, count in measured.parts.items():
        parts[_key(name, successors)] += count
    calls: dict[Call, float] = defaultdict(float)
    for (caller, callee), count in measured.calls.items():
        if (outer := _key(caller, successors)) != (inner := _key(callee, successors)):
            calls[outer, inner] += count
    return Measurement(measured.value, parts=dict(parts), calls=dict(calls))
