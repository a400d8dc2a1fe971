"""Which row of head answers which row of base, and why some rows have no partner."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from sycl_bench.judge import setup
from sycl_bench.judge.sides import is_cut_short, is_later, oldest_first
from sycl_bench.results import (
    ROUTE_FLAGS,
    Failure,
    Metric,
    Reason,
    Row,
    RowId,
    Run,
    Skip,
    Why,
    aligner,
)
from sycl_bench.results.patterns import RowFilter
from sycl_bench.results.run import NO_WORK_NOTE


@dataclass(frozen=True, slots=True)
class Reading:
    """A row, with the run that measured it."""

    row: Row
    run: Run

    @property
    def floor(self) -> Row | None:
        return self.run.floor_of(self.row)


@dataclass(frozen=True)
class Pair:
    """A row that both sides measured, each in one or more runs, the newest last."""

    base_readings: tuple[Reading, ...]
    head_readings: tuple[Reading, ...]
    reasons: tuple[Reason, ...] = ()

    @property
    def base(self) -> Row:
        return self.base_readings[-1].row

    @property
    def head(self) -> Row:
        return self.head_readings[-1].row

    @property
    def base_run(self) -> Run:
        return self.base_readings[-1].run

    @property
    def head_run(self) -> Run:
        return self.head_readings[-1].run

    @property
    def is_scheduled(self) -> bool:
        return any(row.route and row.route.scheduler for row in (self.base, self.head))

    @cached_property
    def differences(self) -> tuple[setup.Difference, ...]:
        return tuple(setup.differences(self.base_run, self.head_run, (self.base, self.head)))

    def dependencies(self, metric: Metric) -> list[Reason]:
        """How the sides differ in what `metric` depends on, such as the compiler."""
        return [found.reason for found in self.differences if found.fact.name in metric.depends_on]

    def holding(self, metric: Metric) -> tuple[list[Reading], list[Reading]]:
        """The readings of base, and those of head, that have `metric`."""
        base, head = (
            [reading for reading in readings if metric in reading.row.measurements]
            for readings in (self.base_readings, self.head_readings)
        )
        return base, head

    def values(self, metric: Metric) -> tuple[float, float]:
        """Base's and head's figure: the median over their runs."""
        base, head = (
            statistics.median(reading.row.measurements[metric].value for reading in readings)
            for readings in self.holding(metric)
        )
        return base, head


@dataclass(frozen=True)
class Unpaired:
    """A row whose figures cannot be compared. Its reasons alone give its verdict."""

    id: RowId
    reasons: tuple[Reason, ...]
    base: Row | None = None
    head: Row | None = None


@dataclass(frozen=True)
class Matching:
    pairs: tuple[Pair, ...]
    unpaired: tuple[Unpaired, ...] = ()

    def narrowed(self, rows: RowFilter) -> "Matching":
        """The chosen rows, and the floors that they are held against."""
        kept = rows.kept([pair.head.id for pair in self.pairs])
        pairs = tuple(pair for pair in self.pairs if pair.head.id in kept)
        return Matching(pairs, tuple(row for row in self.unpaired if rows.chooses(row.id)))


_State = tuple[Reading, ...] | Skip | Failure | None
"""What a side knows of a row: the runs that measured it, or why its newest run did not."""


def match(base: Sequence[Run], head: Sequence[Run], flags: Collection[str] = ()) -> Matching:
    """`flags` are set differently on the two sides, so rows pair on their other params."""
    base, head = oldest_first(base), oldest_first(head)
    align = aligner(entry.id for run in (*base, *head) for entry in run.entries)
    old, new = _Side("base", base, align, flags), _Side("head", head, align, flags)
    found: list[Pair | Unpaired] = []
    for key in dict.fromkeys([*old.states, *new.states]):
        # A side has several states for a key when only the other side set a flag.
        for before, after in product(old.states.get(key, [None]), new.states.get(key, [None])):
            if isinstance(before, tuple) and isinstance(after, tuple):
                earlier = (
                    *old.earlier_failure(before[-1].row),
                    *new.earlier_failure(after[-1].row),
                )
                found.append(_paired(Pair(before, after, earlier), flags))
            elif isinstance(before, Failure) or isinstance(after, Failure):
                found.append(_failed(before, after))
            elif isinstance(before, tuple):
                found.append(_on_one_side(before[-1].row, old, new, after, flags))
            elif isinstance(after, tuple):
                found.append(_on_one_side(after[-1].row, new, old, before, ()))
    pairs = tuple(row for row in found if isinstance(row, Pair))
    return Matching(pairs, tuple(row for row in found if isinstance(row, Unpaired)))


def match_saved(
    base: Sequence[Run], head: Sequence[Run], same_machine: bool
) -> tuple[Matching, tuple[Reason, ...]]:
    """Each side of a pair keeps its newest reading and the earlier attempts at the same thing."""
    notes: dict[Reason, None] = {}

    def attempts(readings: tuple[Reading, ...], side: str, other: Run) -> tuple[Reading, ...]:
        """A run with more of the other side's context wins, since the rest may be other builds."""
        shared = [len(set(reading.run.context) & set(other.context)) for reading in readings]
        *older, newest = (r for r, n in zip(readings, shared, strict=True) if n == max(shared))
        kept = [reading for reading in older if _is_rerun(reading, newest, same_machine)]
        for why, applies in ((Why.POOLED, kept), (Why.NOT_POOLED, len(kept) < len(readings) - 1)):
            if applies and not newest.row.id.is_floor:  # Every shard has the floor.
                notes[Reason(why, side)] = None
        return (*kept, newest)

    matching = match(base, head)
    pairs = tuple(
        Pair(
            attempts(pair.base_readings, "base", pair.head_run),
            attempts(pair.head_readings, "head", pair.base_run),
            pair.reasons,
        )
        for pair in matching.pairs
    )
    return replace(matching, pairs=pairs), tuple(notes)


def _is_rerun(older: Reading, newer: Reading, same_machine: bool) -> bool:
    rows = older.row, newer.row
    differs = setup.differ(setup.Effect.OTHER_CODE, older.run, newer.run, same_machine, rows)
    return older.row.metric == newer.row.metric and not differs


class _Side:
    def __init__(
        self,
        name: str,
        runs: Sequence[Run],
        align: Callable[[RowId], RowId],
        flags: Collection[str],
    ) -> None:
        self.name = name
        self.is_cut_short = is_cut_short(runs)
        self._recovered: dict[RowId, Failure] = {}
        latest: dict[RowId, _State] = {}
        failed_in: dict[RowId, Run] = {}
        for run in runs:
            for entry in run.entries:
                key = align(entry.id)
                earlier = latest.get(key)
                if isinstance(entry, Failure):
                    failed_in[key] = run
                elif isinstance(earlier, Failure):
                    if isinstance(entry, Skip) or not is_later(run, failed_in[key]):
                        continue
                    self._recovered[entry.id] = earlier
                if isinstance(entry, Row):
                    reruns = earlier if isinstance(earlier, tuple) else ()
                    latest[key] = (*reruns, Reading(entry, run))
                else:
                    latest[key] = entry
        self.states: dict[RowId, list[_State]] = defaultdict(list)
        for key, state in latest.items():
            self.states[key.without(flags)].append(state)

    def earlier_failure(self, row: Row) -> Iterator[Reason]:
        if failure := self._recovered.get(row.id):
            yield Reason(Why.FAILED_EARLIER, self.name, head=failure.message)


def _paired(pair: Pair, flags: Collection[str]) -> Pair | Unpaired:
    base, head = pair.base, pair.head
    if base.namesakes != head.namesakes:
        reason = Reason(Why.OTHER_NAMESAKES, base=base.namesakes, head=head.namesakes)
        return Unpaired(head.id, (reason,))
    if head.note == NO_WORK_NOTE != base.note:  # It would pass as faster.
        return Unpaired(head.id, (Reason(Why.NO_WORK),))
    reasons = []
    # Either route flag can move both halves of a route: a copy with a handler is scheduled too.
    same_call = all(base.params.get(flag) == head.params.get(flag) for flag in ROUTE_FLAGS)
    if base.route and head.route and base.route != head.route and same_call:
        routes = str(base.route), str(head.route)
        if head.route.is_worse_than(base.route):
            lost = "direct path" if head.route.handler > base.route.handler else "scheduler bypass"
            return Unpaired(head.id, (Reason(Why.LOST_ROUTE, lost, *routes),))
        reasons.append(Reason(Why.GAINED_ROUTE, "", *routes))
    if flags and base.id != head.id:
        reasons.append(Reason(Why.AGAINST_ROW, base.name))
    if head.note == NO_WORK_NOTE or (head.note and not head.id.is_case):
        reasons.append(Reason(Why.ROW_NOTE, head.note))
    if head.unverified:
        reasons.append(Reason(Why.UNVERIFIED))
    return replace(pair, reasons=(*reasons, *pair.reasons))


def _failed(before: _State, after: _State) -> Unpaired:
    if isinstance(after, Failure):
        why = Why.UNCONFIRMED if after.unconfirmed else Why.FAILED_IN_HEAD
        why = Why.FAILED_IN_BOTH if isinstance(before, Failure) else why
        why = Why.BEYOND_STUB if after.beyond_stub else why
        return Unpaired(after.id, (Reason(why, after.status, head=after.message),))
    assert isinstance(before, Failure)
    head = after[-1].row if isinstance(after, tuple) else None
    reason = Reason(Why.FAILED_IN_BASE, before.status, base=before.message)
    return Unpaired((head or before).id, (reason,), head=head)


def _on_one_side(
    row: Row, side: _Side, other: _Side, other_state: _State, flags: Collection[str]
) -> Unpaired:
    reasons = [Reason(Why.ONLY_IN, side.name), *side.earlier_failure(row)]
    if isinstance(other_state, Skip):
        reasons.append(Reason(Why.SKIPPED, other.name, head=other_state.message))
    elif other.is_cut_short:
        reasons.append(Reason(Why.NOT_REACHED, other.name))
    elif own_flags := [flag for flag in flags if row.params.get(flag) is not None]:
        reasons = [Reason(Why.RULED_OUT, ", ".join(own_flags))]
    return Unpaired(row.id, tuple(reasons), *((row, None) if side.name == "base" else (None, row)))
