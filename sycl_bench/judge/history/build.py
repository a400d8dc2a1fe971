"""From a stream of runs to series with their changes. Only the points are kept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from sycl_bench.judge.comparable import build_differences
from sycl_bench.judge.estimators.floor_ratios import has_reference, logs_to_floor, reference_seconds
from sycl_bench.judge.history.series import Change, History, Point, Series, Setting
from sycl_bench.judge.matching import Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Reason, Row, RowId, Run, Why, aligner
from sycl_bench.model.identity import namer
from sycl_bench.stats.changes import find_shape
from sycl_bench.stats.ratios import mean_of

SMALLEST_CHANGE_PERCENT, SMALLEST_EXACT_CHANGE_PERCENT = 1.0, 0.2


class _Key(NamedTuple):
    id: RowId
    setting: Setting
    metric: Metric
    against_floor: bool


@dataclass
class _Gathered:
    first_date: datetime
    last_date: datetime
    latest: Reading
    points: list[Point] = field(default_factory=list)


def main_metric(row: Row) -> Iterable[Metric]:
    return [row.metric]


def build_history(
    runs: Iterable[Run], followed: Callable[[Row], Iterable[Metric]] = main_metric
) -> History:
    """The runs may come in any order. One without a date has no place and is left out."""
    gathered: dict[_Key, _Gathered] = {}
    dates: list[datetime] = []
    empty = 0
    for run in runs:
        if (date := run.date) is None:
            continue
        dates.append(date)
        empty += not run.rows
        floors, emptied = Floors(run.rows), replace(run, rows=(), skipped=(), failures=())
        for row in run.rows:
            setting = setting_of(row, run, has_reference(row, floors))
            for metric in followed(row):
                point, against_floor = point_of(
                    Reading(row, run), floors, metric, date, setting.by_reference
                )
                if not 0 < point.value < math.inf or (metric.exact and row.id.is_floor):
                    continue
                key = _Key(row.id, setting, metric, against_floor)
                known = gathered.setdefault(key, _Gathered(date, date, Reading(row, emptied)))
                known.points.append(point)
                known.first_date = min(known.first_date, date)
                if date >= known.last_date:
                    known.last_date, known.latest = date, Reading(row, emptied)
    rename = namer(key.id for key in gathered)
    named = (replace(each, id=rename(each.id)) for each in _joined(gathered))
    series = sorted(named, key=lambda each: (each.name, repr(each.setting), each.unit))
    first, last = min(dates, default=None), max(dates, default=None)
    return History(tuple(series), len(dates), empty, first, last)


def setting_of(row: Row, run: Run, by_reference: bool = False) -> Setting:
    system = run.system
    adapter = system.adapter or system.backend
    return Setting(
        run.tool,
        system.device,
        system.backend,
        adapter,
        system.stubbed,
        row.pinned,
        system.interpreter,
        by_reference,
    )


def point_of(
    reading: Reading, floors: Floors, metric: Metric, date: datetime, by_reference: bool
) -> tuple[Point, bool]:
    """What a row adds to its series, and whether that is a ratio to the floor."""
    row, run = reading.row, reading.run
    raw = row.measurements[metric].value
    point = Point(
        date, run.commit, raw, raw, run.system, route=row.route, source_version=row.source_version
    )
    if not (logs := logs_to_floor(row, floors, metric, by_reference)):
        return point, False
    estimate = mean_of(logs)
    point = replace(point, value=estimate.ratio, error=estimate.standard_error)
    if by_reference:
        point = replace(point, reference_seconds=reference_seconds(row, floors))
    return point, True


def _joined(gathered: dict[_Key, _Gathered]) -> Iterable[Series]:
    """A series goes on across a release that gave its case a new axis."""
    oldest_first = sorted(gathered, key=lambda key: gathered[key].first_date)
    align = aligner(key.id for key in oldest_first)
    parts: dict[_Key, list[_Gathered]] = defaultdict(list)
    for key in oldest_first:
        parts[key._replace(id=align(key.id))].append(gathered[key])
    return (_series(key, each) for key, each in parts.items())


def _series(key: _Key, parts: list[_Gathered]) -> Series:
    latest = max(parts, key=lambda part: part.last_date).latest
    points = sorted((p for part in parts for p in part.points), key=lambda point: point.date)
    smallest = SMALLEST_EXACT_CHANGE_PERCENT if key.metric.exact else SMALLEST_CHANGE_PERCENT
    shape = find_shape([point.value for point in points], smallest)
    changes = (_change(points, step.index, step.ratio) for step in shape.steps)
    return Series(
        latest.row.id,
        key.setting,
        key.metric,
        key.against_floor,
        latest,
        tuple(points),
        tuple(changes),
        shape.stretches,
        shape.drift,
        _change(points, shape.jump.index, shape.jump.ratio) if shape.jump else None,
    )


def _change(points: list[Point], index: int, ratio: float) -> Change:
    before, after = points[index - 1], points[index]
    facts = (
        ("runtime", before.system.runtime, after.system.runtime),
        ("driver", before.system.driver, after.system.driver),
        ("build type", before.system.build_type, after.system.build_type),
        ("host", before.system.host, after.system.host),
        ("benchmark source", before.source_version, after.source_version),
        ("route", before.route, after.route),
    )
    differences = (
        Reason(Why.DIFFERS, fact, str(old), str(new))
        for fact, old, new in facts
        if old and new and old != new
    )
    built = build_differences(before.system, after.system)
    return Change(index, after.date, after.commit, before.commit, ratio, (*differences, *built))
