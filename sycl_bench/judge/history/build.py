"""From the points of many runs to series with their changes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

from sycl_bench.judge.comparable import build_differences
from sycl_bench.judge.history.gathering import Gathering, Key, Part
from sycl_bench.judge.history.points import setting_of
from sycl_bench.judge.history.series import Change, Failed, History, Point, Series
from sycl_bench.judge.namesakes import in_program
from sycl_bench.model import Reason, RowId, Why, aligner
from sycl_bench.model.identity import namer
from sycl_bench.stats.changes import find_shape

SMALLEST_CHANGE_PERCENT, SMALLEST_EXACT_CHANGE_PERCENT = 1.0, 0.2


def history_of(
    gathering: Gathering,
    shared: Collection[RowId],
    is_chosen: Callable[[RowId], bool] = lambda _row: True,
) -> History:
    """The `shared` rows have a series for each program."""
    oldest_first = sorted(gathering.parts, key=lambda key: gathering.parts[key].extent[0])
    align = aligner(key.id for key in oldest_first)
    parts: dict[Key, list[Part]] = defaultdict(list)
    for key in oldest_first:
        row_id = in_program(align(key.id), key.program, shared)
        parts[key._replace(id=row_id, program="")].append(gathering.parts[key])
    rename = namer(key.id for key in parts)
    joined = (_joined(key, each, shared) for key, each in parts.items())
    named = (replace(each, id=rename(each.id)) for each in joined)
    series = sorted(named, key=lambda each: (each.name, repr(each.setting), each.unit))
    failures = _by_row(gathering.failures, series, shared, align)
    return History(
        tuple(_shaped(each) for each in series if is_chosen(each.id)),
        len(gathering.dates),
        gathering.empty_runs,
        min(gathering.dates, default=None),
        max(gathering.dates, default=None),
        tuple(each for each in failures if is_chosen(each.failure.id)),
    )


def as_it_was(series: Series, day: date) -> Series | None:
    """`series` without the runs from `day` on, which was marked when they were gathered."""
    if day not in series.last_before:
        return None
    points = tuple(point for point in series.points if point.date.date() < day)
    return _shaped(replace(series, latest=series.last_before[day], points=points))


def _joined(key: Key, parts: Sequence[Part], shared: Collection[RowId]) -> Series:
    whole = Part([point for part in parts for point in part.points])
    for day, reading in (item for part in parts for item in part.last_before.items()):
        if (row := reading.row).id in shared:
            row = replace(row, id=in_program(row.id, reading.run.program, shared))
        whole.keep(day, replace(reading, row=row))
    latest = whole.last_before.pop(date.max)
    points = tuple(sorted(whole.points, key=lambda point: point.date))
    series = Series(latest.row.id, key.setting, key.metric, key.against_floor, latest, points)
    return replace(series, last_before=whole.last_before)


def _shaped(series: Series) -> Series:
    points = series.points
    smallest = SMALLEST_EXACT_CHANGE_PERCENT if series.metric.exact else SMALLEST_CHANGE_PERCENT
    shape = find_shape([point.value for point in points], smallest)
    return replace(
        series,
        changes=tuple(_change(points, step.index, step.ratio) for step in shape.steps),
        stretches=shape.stretches,
        drift=shape.drift,
        jump=_change(points, shape.jump.index, shape.jump.ratio) if shape.jump else None,
    )


def _change(points: Sequence[Point], index: int, ratio: float) -> Change:
    before, after = points[index - 1], points[index]
    machine = dict(after.system.machine)
    facts = (
        ("runtime", before.system.runtime, after.system.runtime),
        ("driver", before.system.driver, after.system.driver),
        ("build type", before.system.build_type, after.system.build_type),
        ("host", before.system.host, after.system.host),
        *((fact, old, machine.get(fact)) for fact, old in before.system.machine),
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


def _by_row(
    failures: Iterable[Failed],
    known: Sequence[Series],
    shared: Collection[RowId],
    align: Callable[[RowId], RowId],
) -> Iterator[Failed]:
    """The last failure of each row, newest first."""
    by_row = defaultdict(list)
    for each in sorted(failures, key=lambda each: each.date, reverse=True):
        row_id = in_program(each.failure.id, each.run.program, shared)
        failure = replace(each.failure, id=row_id)
        by_row[align(row_id), each.setting].append(replace(each, failure=failure))
    of_row, of_family = defaultdict(list), defaultdict(list)
    for series in known:
        setting = setting_of(series.latest.run)
        of_row[align(series.id), setting].append(series)
        of_family[series.id.family, setting].append(series)
    for (row_id, setting), (last, *earlier) in by_row.items():
        # compute-benchmarks fails a whole test, whose rows may each have a label.
        own = of_row[row_id, setting] or of_family[row_id.name, setting]
        measured_since = any(series.points[-1].date > last.date for series in own)
        yield replace(last, count=1 + len(earlier), measured_since=measured_since)
