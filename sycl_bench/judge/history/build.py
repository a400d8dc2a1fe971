"""From saved runs to series with their change points."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from sycl_bench.judge import setup
from sycl_bench.judge.history.series import (
    Change,
    FailedRow,
    History,
    Point,
    Series,
    Setting,
    Timeline,
    alternates,
    by_meaning,
)
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.changes import find_shape
from sycl_bench.judge.tuning import FEWEST_RUNS
from sycl_bench.results import Metric, Note, Row, RowId, Run
from sycl_bench.results.identity import namer

_FOR_ROUTES = re.compile(r" --metric[ =]route(?!\S)")
"""In the command of a run whose rows were timed for one turn, only so that they could be saved."""


def history_of(runs: Iterable[Run], policy: Policy) -> tuple[History, set[str]]:
    """The history of the rows and the metric that `policy` chooses, and the names of all rows."""
    held: dict[Metric, None] = {}

    def followed(row: Row) -> list[Metric]:
        if policy.metric_name and policy.rows.chooses(row.id):
            held.update(dict.fromkeys(row.measurements))
        metric = policy.metric_of(row)
        return [metric] if metric and not (metric.exact and row.id.is_floor) else []

    timeline = Timeline(runs, followed, policy)
    policy.check_metric(held)
    every, failures = _series(timeline, policy), _failures(timeline, policy)
    series = tuple(_shaped(found) for found in every if policy.rows.chooses(found.id))
    kept = timeline.on_branch
    dates = [run.date for run in kept if run.date]
    history = History(
        series,
        len(kept),
        sum(not run.rows for run in kept),
        min(dates, default=None),
        max(dates, default=None),
        tuple(failed for failed in failures if policy.rows.chooses(failed.failure.id)),
        timeline.branch,
        (*timeline.notes, *_notes(series)),
    )
    names = {timeline.builds.row_id(e.id, run).name for run in kept for e in run.entries}
    return history, names | {found.name for found in every}


def _series(timeline: Timeline, policy: Policy) -> list[Series]:
    points: dict[tuple[RowId, Setting, Hashable], list[Point]] = defaultdict(list)
    for run in timeline.on_branch:
        if _FOR_ROUTES.search(run.command):
            continue
        setting = cache(partial(timeline.setting, run, policy.same_machine))
        for point in timeline.points(run):
            if 0 < point.value < math.inf:
                kind = point.metric, point.unit, point.metric.higher_is_better
                points[timeline.key(point.row.id, run), setting(point.row.pinned), kind].append(
                    point
                )
    series = []
    for (_, shared, _), of_row in points.items():
        row_id = timeline.builds.row_id(of_row[-1].row.id, of_row[-1].run)
        *former, (_, latest) = by_meaning(of_row).items()
        series.append(Series(row_id, shared, tuple(latest)))
        for meaning, found in former:
            label = ", ".join(filter(None, (shared.label, meaning)))
            series.append(Series(row_id, replace(shared, label=label), tuple(found)))
    rename = namer(found.id for found in series)
    named = (replace(found, id=rename(found.id)) for found in series)
    return sorted(named, key=lambda found: (found.name, found.setting, found.unit))


def _shaped(series: Series) -> Series:
    points = series.points
    # A change is worth listing well before it would fail a gate.
    smallest_percent = 0.2 if series.metric.exact else 1.0
    shape = find_shape([point.value for point in points], smallest_percent)
    return replace(
        series,
        changes=tuple(_change(points, step.index, step.ratio) for step in shape.steps),
        stretches=shape.stretches,
        drift=shape.drift,
        jump=_change(points, shape.jump.index, shape.jump.ratio) if shape.jump else None,
    )


def _change(points: Sequence[Point], index: int, ratio: float) -> Change:
    before, after = points[index - 1], points[index]
    differences = setup.differences(before.run, after.run, (before.row, after.row))
    shown = (d for d in differences if not d.fact.silent or d.fact.of_row)
    return Change(index, after.date, after.commit, before.commit, ratio, tuple(shown))


def _failures(timeline: Timeline, policy: Policy) -> list[FailedRow]:
    """The last failure of each row, newest first."""
    failed: dict[tuple[RowId, Setting], FailedRow] = {}
    for run in timeline.on_branch:
        if not (run.date and (failed or run.failures)):
            continue
        setting = timeline.setting(run, policy.same_machine)
        for row in run.rows:
            # compute-benchmarks fails a whole test, whose rows may each have a label.
            for row_id in (timeline.key(row.id, run), RowId.of_benchmark(row.id.family)):
                if (last := failed.get((row_id, setting))) and not last.measured_since:
                    failed[row_id, setting] = replace(last, measured_since=True)
        for failure in run.failures:
            key = timeline.key(failure.id, run), setting
            count = failed[key].count + 1 if key in failed else 1
            failure = replace(failure, id=timeline.builds.row_id(failure.id, run))
            failed[key] = FailedRow(failure, setting, run, run.date, count)
    return sorted(failed.values(), key=lambda last: last.date, reverse=True)


def _notes(series: Sequence[Series]) -> Iterator[Note]:
    lone = [found for found in series if len(found.points) < FEWEST_RUNS]
    hosts = {
        host for found in lone if (host := found.latest.system.host) and host in found.setting.label
    }
    if len(hosts) >= FEWEST_RUNS and 2 * len(lone) > len(series):
        yield Note(
            "hosts_keep_changing",
            f"the host name keeps changing, and each of {len(hosts)} hosts starts series of its "
            "own. If the machines are alike, add --same-machine",
        )
    for found in series:
        if alternates([math.log(point.value) for point in found.points]):
            yield Note(
                "series_alternates",
                f"the runs of {found.name} alternate between two levels. If two builds or machines "
                "share that name, keep their runs in separate folders",
            )
