"""Pairs head's rows with base's, and says why some rows have no partner."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import product

from sycl_bench.judge import setup
from sycl_bench.judge.sides import WHOLE_RUN, is_cut_short, is_later, not_pooled, oldest_first
from sycl_bench.results import (
    ROUTE_FLAGS,
    Failure,
    Metric,
    Note,
    Route,
    Row,
    RowId,
    Run,
    Skip,
    aligner,
)
from sycl_bench.results.patterns import RowFilter
from sycl_bench.results.run import UNVERIFIED

LOST_ROUTE, GAINED_ROUTE = "lost_route", "gained_route"
ONLY_IN = "only_in"
POOLED = "pooled"
ROW_NOTE = "row_note"
_SOUND_BASE = "a base in which no row fails"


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
    reasons: tuple[Note, ...] = ()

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

    def dependencies(self, metric: Metric) -> list[setup.Difference]:
        """How the sides differ in what `metric` depends on, such as the compiler."""
        return [found for found in self.differences if found.fact.name in metric.depends_on]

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


class Uncompared(Enum):
    """The kinds of row whose figures are not compared. `decide` gives each kind its verdict."""

    BROKEN_IN_HEAD = auto()
    ONLY_IN_BASE = auto()
    ONLY_IN_HEAD = auto()
    NO_EVIDENCE = auto()
    """What happened says nothing for or against head's code."""
    OTHER_SETUP = auto()
    EXEMPT = auto()
    """It is listed without being judged."""


@dataclass(frozen=True)
class Unpaired:
    """A row whose figures cannot be compared."""

    id: RowId
    kind: Uncompared
    reasons: tuple[Note, ...]
    base: Row | None = None
    head: Row | None = None
    route: Route | None = None
    """The one that head took in place of a route that it lost."""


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
) -> tuple[Matching, tuple[Note, ...]]:
    """Each side of a pair keeps its newest reading and the earlier attempts at the same thing."""
    notes: dict[Note, None] = {}

    def attempts(readings: tuple[Reading, ...], side: str, other: Run) -> tuple[Reading, ...]:
        """A run with more of the other side's context wins, since the rest may be other builds."""
        shared = [len(set(reading.run.context) & set(other.context)) for reading in readings]
        *older, newest = (r for r, n in zip(readings, shared, strict=True) if n == max(shared))
        kept = [reading for reading in older if _is_rerun(reading, newest, same_machine)]
        if not newest.row.id.is_floor:  # Every shard has the floor.
            if kept:
                pooled = Note(
                    POOLED,
                    f"some rows of {side} are in several files. These were pooled as attempts",
                    subject=side,
                )
                notes[pooled] = None
            if len(kept) < len(readings) - 1:
                notes[not_pooled(side)] = None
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

    def earlier_failure(self, row: Row) -> Iterator[Note]:
        if failure := self._recovered.get(row.id):
            yield Note(
                "failed_earlier", f"it failed in an earlier file of {self.name}: {failure.message}"
            )


def _with_metric_of_base(pair: Pair) -> Pair:
    """A stored history may keep a mean and no median, or a direction that head's file lacks."""
    old, new = pair.base.metric, pair.head.metric
    says_more = old == new and old.direction_is_known and not new.direction_is_known
    if pair.head.id.is_case or (new in pair.base.measurements and not says_more):
        return pair
    readings = (
        replace(each, row=replace(each.row, metric=old)) if old in each.row.measurements else each
        for each in pair.head_readings
    )
    return replace(pair, head_readings=tuple(readings))


def _paired(pair: Pair, flags: Collection[str]) -> Pair | Unpaired:
    pair = _with_metric_of_base(pair)
    base, head = pair.base, pair.head
    if base.name_count != head.name_count:
        reason = Note(
            "other_namesakes",
            f"this name stands for {base.name_count} rows in base and {head.name_count} in head, "
            "so its partner is not known",
            "a name of its own for each benchmark, or a new base",
        )
        return Unpaired(head.id, Uncompared.NO_EVIDENCE, (reason,))
    if head.does_no_work and not base.does_no_work:  # It would pass as faster.
        reason = Note("no_work", "head's loop does no work, since the compiler has removed it")
        return Unpaired(head.id, Uncompared.NO_EVIDENCE, (reason,))
    reasons = []
    # Either route flag can move both halves of a route: a copy with a handler is scheduled too.
    same_call = all(base.params.get(flag) == head.params.get(flag) for flag in ROUTE_FLAGS)
    if base.route and head.route and base.route != head.route and same_call:
        routes = f"observed ({base.route}) in base, ({head.route}) in head"
        if head.route.is_worse_than(base.route):
            lost = "direct path" if head.route.handler > base.route.handler else "scheduler bypass"
            reason = Note(LOST_ROUTE, f"lost its {lost}: {routes}")
            return Unpaired(head.id, Uncompared.BROKEN_IN_HEAD, (reason,), route=head.shown_route)
        reasons.append(Note(GAINED_ROUTE, f"took a better route: {routes}"))
    if flags and base.id != head.id:
        reasons.append(Note("against_row", f"against {base.name}"))
    if head.does_no_work or (head.note and not head.id.is_case):
        reasons.append(Note(ROW_NOTE, head.note))
    if head.unverified:
        reasons.append(UNVERIFIED)
    return replace(pair, reasons=(*reasons, *pair.reasons))


def _failed(before: _State, after: _State) -> Unpaired:
    if isinstance(after, Failure):
        return _failed_in_head(after, in_base_too=isinstance(before, Failure))
    assert isinstance(before, Failure)
    head = after[-1].row if isinstance(after, tuple) else None
    reason = Note(
        "failed_in_base", f"failed in base ({before.status}: {before.message})", _SOUND_BASE
    )
    kind = Uncompared.NO_EVIDENCE if head else Uncompared.EXEMPT
    return Unpaired((head or before).id, kind, (reason,), head=head)


def _failed_in_head(failure: Failure, in_base_too: bool) -> Unpaired:
    cause = f"{failure.status}: {failure.message}"
    if failure.beyond_stub:
        reason = Note(
            "beyond_stub",
            f"head could not be measured: {failure.message}",
            "a real device, or a stub that implements those calls",
        )
    elif in_base_too:
        reason = Note("failed_in_both", f"neither side could be measured ({cause})", _SOUND_BASE)
    elif failure.unconfirmed:
        reason = Note(
            "unconfirmed",
            f"failed in head beside base, but not on its own ({cause})",
            "tests that always pass, and share no port, file or lock between processes",
        )
    else:
        return Unpaired(failure.id, Uncompared.BROKEN_IN_HEAD, (Note("failed_in_head", cause),))
    return Unpaired(failure.id, Uncompared.NO_EVIDENCE, (reason,))


def _on_one_side(
    row: Row, side: _Side, other: _Side, other_state: _State, flags: Collection[str]
) -> Unpaired:
    is_new = side.name == "head"
    kind = Uncompared.ONLY_IN_HEAD if is_new else Uncompared.ONLY_IN_BASE
    reasons = [Note(ONLY_IN, f"only in {side.name}"), *side.earlier_failure(row)]
    if isinstance(other_state, Skip):
        reasons.append(Note("skipped", f"skipped in {other.name}: {other_state.message}"))
    elif other.is_cut_short:
        kind = Uncompared.NO_EVIDENCE
        reasons.append(Note("not_reached", f"{other.name} was interrupted", WHOLE_RUN))
    elif own_flags := [flag for flag in flags if row.params.get(flag) is not None]:
        kind = Uncompared.EXEMPT
        reasons = [Note("ruled_out", f"ruled out by head's setting of {', '.join(own_flags)}")]
    if row.id.is_floor:  # Its rows are left without a yardstick, but it is no regression itself.
        kind = Uncompared.EXEMPT
    return Unpaired(row.id, kind, tuple(reasons), *((None, row) if is_new else (row, None)))
