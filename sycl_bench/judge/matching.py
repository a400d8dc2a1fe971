"""Which row of head answers which row of base, and the verdict on those that have no answer."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from sycl_bench.judge.verdicts import Comparison, Finding, Verdict
from sycl_bench.model import (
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


@dataclass(frozen=True)
class Reading:
    """A row, with the run that measured it."""

    row: Row
    run: Run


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

    def holding(self, metric: Metric) -> tuple[list[Reading], list[Reading]]:
        """The readings of base, and those of head, that have `metric`."""
        base, head = (
            [each for each in readings if metric in each.row.measurements]
            for readings in (self.base_readings, self.head_readings)
        )
        return base, head

    def values(self, metric: Metric) -> tuple[float, float]:
        """Base's and head's figure: the median over their runs."""
        base, head = (
            statistics.median(each.row.measurements[metric].value for each in readings)
            for readings in self.holding(metric)
        )
        return base, head


@dataclass(frozen=True)
class Matching:
    pairs: tuple[Pair, ...]
    """Still to be judged on their figures."""
    unpaired: tuple[Comparison, ...] = ()
    """Settled without figures: failed, lost a route, missing, new, or ruled out by a flag."""


_State = tuple[Reading, ...] | Skip | Failure
"""What a side knows of a row: the runs that measured it, or why its newest run did not."""


def match(base: Sequence[Run], head: Sequence[Run], flags: Collection[str] = ()) -> Matching:
    """`flags` are set differently on the two sides, so rows pair on their other params."""
    base, head = oldest_first(base), oldest_first(head)
    align = aligner(entry.id for run in (*base, *head) for entry in run.entries)
    old, new = _Side("base", base, align, flags), _Side("head", head, align, flags)
    pairs: list[Pair] = []
    unpaired: list[Comparison] = []
    for key in dict.fromkeys([*old.states, *new.states]):
        for before, after in _partners(old.states.get(key, []), new.states.get(key, [])):
            if not (isinstance(before, tuple) and isinstance(after, tuple)):
                unpaired += _without_partner(before, after, old, new, flags)
            elif isinstance(found := _paired(before, after, flags), Pair):
                failures = (
                    old.earlier_failures.get(found.base.id),
                    new.earlier_failures.get(found.head.id),
                )
                pairs.append(replace(found, reasons=(*found.reasons, *filter(None, failures))))
            else:
                unpaired.append(found)
    return Matching(tuple(pairs), tuple(unpaired))


def oldest_first(runs: Sequence[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.date.timestamp() if run.date else 0)


def is_cut_short(runs: Sequence[Run]) -> bool:
    """Whether the newest file of any shard was interrupted."""
    return any({run.shard: run.interrupted for run in oldest_first(runs)}.values())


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
        self.earlier_failures: dict[RowId, Reason] = {}
        """By the row that a later run measured all the same."""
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
                    reason = Reason(Why.FAILED_EARLIER, name, head=earlier.message)
                    self.earlier_failures[entry.id] = reason
                if isinstance(entry, Row):
                    reruns = earlier if isinstance(earlier, tuple) else ()
                    latest[key] = (*reruns, Reading(entry, run))
                else:
                    latest[key] = entry
        self.states: dict[RowId, list[_State]] = defaultdict(list)
        for key, state in latest.items():
            self.states[key.without(flags)].append(state)


def is_later(run: Run, other: Run) -> bool:
    return run.date is not None and other.date is not None and run.date > other.date


def _id_of(state: _State) -> RowId:
    return state[-1].row.id if isinstance(state, tuple) else state.id


def _partners(old: list[_State], new: list[_State]) -> list[tuple[_State | None, _State | None]]:
    """A side has several states here when only the other side set a flag: each gets a partner."""
    befores: Sequence[_State | None] = old or [None]
    afters: Sequence[_State | None] = new or [None]
    return [(before, after) for before in befores for after in afters]


def _paired(
    before: tuple[Reading, ...], after: tuple[Reading, ...], flags: Collection[str]
) -> Pair | Comparison:
    pair = Pair(before, after)
    base, head = pair.base, pair.head
    if base.namesakes != head.namesakes:
        reason = Reason(Why.OTHER_NAMESAKES, base=base.namesakes, head=head.namesakes)
        return Comparison(head.id, Verdict.INCONCLUSIVE, (reason,))
    reasons = []
    # Either route flag can move both halves of a route: a copy with a handler is scheduled too.
    same_call = all(base.params.get(flag) == head.params.get(flag) for flag in ROUTE_FLAGS)
    if base.route and head.route and base.route != head.route and same_call:
        routes = str(base.route), str(head.route)
        if head.route.is_worse_than(base.route):
            lost = "direct path" if head.route.handler > base.route.handler else "scheduler bypass"
            return Comparison(head.id, Verdict.FAILED, (Reason(Why.LOST_ROUTE, lost, *routes),))
        reasons.append(Reason(Why.GAINED_ROUTE, "", *routes))
    if flags and base.id != head.id:
        reasons.append(Reason(Why.AGAINST_ROW, base.name))
    if head.note and not head.id.is_case:
        reasons.append(Reason(Why.ROW_NOTE, head.note))
    if head.unverified:
        reasons.append(Reason(Why.UNVERIFIED))
    return replace(pair, reasons=tuple(reasons))


def _without_partner(
    before: _State | None, after: _State | None, old: _Side, new: _Side, flags: Collection[str]
) -> Iterator[Comparison]:
    if isinstance(after, Failure) and after.beyond_stub:
        reason = Reason(Why.BEYOND_STUB, head=after.message)
        yield Comparison(after.id, Verdict.INCONCLUSIVE, (reason,))
    elif isinstance(after, Failure) and isinstance(before, Failure):
        reason = Reason(Why.FAILED_IN_BOTH, after.status, head=after.message)
        yield Comparison(after.id, Verdict.INCONCLUSIVE, (reason,))
    elif isinstance(after, Failure):
        reason = Reason(Why.FAILED_IN_HEAD, after.status, head=after.message)
        yield Comparison(after.id, Verdict.FAILED, (reason,))
    elif isinstance(before, Failure):
        reason = Reason(Why.FAILED_IN_BASE, before.status, base=before.message)
        if isinstance(after, tuple):
            yield Comparison(_id_of(after), Verdict.INCONCLUSIVE, (reason,), _lone(after, new))
        else:
            yield Comparison(before.id, None, (reason,))
    elif isinstance(before, tuple):
        yield _on_one_side(before, old, new, after, flags)
    elif isinstance(after, tuple):
        yield _on_one_side(after, new, old, before, ())


def _on_one_side(
    readings: tuple[Reading, ...],
    side: _Side,
    other: _Side,
    other_state: _State | None,
    flags: Collection[str],
) -> Comparison:
    row_id = _id_of(readings)
    verdict: Verdict | None = Verdict.NEW if side.name == "head" else Verdict.MISSING
    reasons = [Reason(Why.ONLY_IN, side.name)]
    if row_id in side.earlier_failures:
        reasons.append(side.earlier_failures[row_id])
    if isinstance(other_state, Skip):
        reasons.append(Reason(Why.SKIPPED, other.name, head=other_state.message))
    elif other.is_cut_short:
        verdict = Verdict.INCONCLUSIVE
        reasons.append(Reason(Why.NOT_REACHED, other.name))
    elif own_flags := [flag for flag in flags if row_id.params.get(flag) is not None]:
        verdict, reasons = None, [Reason(Why.RULED_OUT, ", ".join(own_flags))]
    if row_id.is_floor:  # Its rows go without a yardstick, but it is no regression itself.
        verdict = None
    return Comparison(row_id, verdict, tuple(reasons), _lone(readings, side))


def _lone(readings: tuple[Reading, ...], side: _Side) -> Finding:
    row = readings[-1].row
    if side.name == "base":
        return Finding(row.metric, base=row.value)
    return Finding(row.metric, head=row.value, raw_head=row.value)
