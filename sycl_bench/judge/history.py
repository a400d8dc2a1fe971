"""From a stream of runs to series with their changes. Only the points are kept."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from sycl_bench.judge.against_floor import Floors
from sycl_bench.judge.series import (
    FLOOR_UNIT,
    INSTRUCTION_UNIT,
    Change,
    History,
    Point,
    Series,
)
from sycl_bench.model import Metric, Row, Run
from sycl_bench.stats.changes import find_shape
from sycl_bench.stats.ratios import log_ratios, mean_of

SMALLEST_CHANGE_PERCENT = {Metric.TIME: 1.0, Metric.INSTRUCTIONS: 0.2}


@dataclass(frozen=True, slots=True)
class Identity:
    """Points belong to one series when all of this is equal."""

    name: str
    device: str
    backend: str
    metric: Metric
    unit: str
    stubbed: bool
    pinned: bool | None
    tool: str


def build_history(runs: Iterable[Run]) -> History:
    """The runs may come in any order. One without a date has no place and is left out."""
    points: defaultdict[Identity, list[Point]] = defaultdict(list)
    latest: dict[Identity, tuple[datetime, Row]] = {}
    dates: list[datetime] = []
    empty = 0
    for run in runs:
        if run.date is None:
            continue
        date = aware(run.date)
        dates.append(date)
        empty += not run.rows
        for identity, row, point in observe(run, date):
            points[identity].append(point)
            if identity not in latest or date >= latest[identity][0]:
                latest[identity] = date, row
    series = (_series(identity, latest[identity][1], found) for identity, found in points.items())
    return History(
        series=tuple(sorted(series, key=lambda s: (s.name, s.setting, s.unit))),
        runs=len(dates),
        empty_runs=empty,
        first_date=min(dates, default=None),
        last_date=max(dates, default=None),
    )


def observe(run: Run, date: datetime) -> Iterator[tuple[Identity, Row, Point]]:
    """The point that each row of `run` adds to its series. A row with no figure adds none."""
    floors = Floors(run)
    stack = run.stack
    for row in run.rows:
        value, raw, unit, error, calls = row.value, row.value, row.unit, None, None
        if run.metric is Metric.INSTRUCTIONS:
            if row.counts is None or row.is_floor:
                continue
            value = raw = row.counts.runtime
            unit, calls = INSTRUCTION_UNIT, (row.counts.allocations, row.counts.locks)
        elif (floor := floors.beside(row)) and (logs := log_ratios(row.samples, floor.samples)):
            estimate = mean_of(logs)
            value, unit, error = estimate.ratio, FLOOR_UNIT, estimate.standard_error
        if 0 < value < math.inf:
            identity = Identity(
                row.name,
                stack.device,
                stack.backend,
                run.metric,
                unit,
                stack.stubbed,
                row.pinned,
                run.tool,
            )
            yield identity, row, Point(date, run.commit, value, raw, stack, error, row.route, calls)


def aware(date: datetime) -> datetime:
    """A date that names no time zone is taken as UTC."""
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _series(identity: Identity, latest: Row, points: list[Point]) -> Series:
    points.sort(key=lambda point: point.date)
    shape = find_shape([p.value for p in points], SMALLEST_CHANGE_PERCENT[identity.metric])
    return Series(
        name=identity.name,
        params=latest.params,
        device=identity.device,
        metric=identity.metric,
        unit=identity.unit,
        points=tuple(points),
        changes=tuple(_change(points, step.index, step.ratio) for step in shape.steps),
        stretches=shape.stretches,
        drift=shape.drift,
        higher_is_better=latest.higher_is_better,
        backend=identity.backend,
        stubbed=identity.stubbed,
        pinned=identity.pinned,
        tool=identity.tool,
        latest_row=latest,
    )


def _change(points: list[Point], index: int, ratio: float) -> Change:
    before, after = points[index - 1], points[index]
    sides = (
        ("runtime", before.stack.runtime, after.stack.runtime),
        ("driver", before.stack.driver, after.stack.driver),
        ("compiler", before.stack.compiler, after.stack.compiler),
        ("route", before.route, after.route),
    )
    note = "; ".join(f"{what} {a} -> {b}" for what, a, b in sides if a and b and a != b)
    return Change(index, after.date, after.commit, before.commit, ratio, note)
