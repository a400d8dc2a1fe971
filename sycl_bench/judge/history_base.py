"""Which series of a history stand as the base for a head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from sycl_bench.judge.comparable import obstacle
from sycl_bench.judge.history import aware
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.series import History, Series
from sycl_bench.model import FLOOR, Metric, Row, Run


def base_series(history: History, head: Sequence[Run], units: dict[str, str]) -> list[Series]:
    """For each row of head its nearest series, and the others that head should have continued.

    `units` gives, by name, the unit that a head row would have in a series.
    """
    dates = {aware(run.date) for run in head if run.date}
    known = [earlier for series in history.series if (earlier := _before(series, dates))]
    by_name = defaultdict(list)
    for series in known:
        by_name[series.name].append(series)
    chosen = {series.name: series for series in _current(known, head)}
    for run in head:
        for row in run.rows:
            if row.name in by_name:
                chosen[row.name] = _nearest(by_name[row.name], row, run, units.get(row.name))
    return list(chosen.values())


def latest_run(series: Series) -> Run:
    """The last point of a series, as a run of one row."""
    point, row = series.points[-1], series.latest_row
    return Run(
        (row or Row(series.name, series.params, point.raw),),
        series.tool,
        metric=series.metric,
        stack=point.stack,
        date=point.date,
        commit=point.commit,
    )


def _before(series: Series, head_dates: set[datetime]) -> Series | None:
    """Head is often saved into the folder before it is judged, and must not vouch for itself."""
    if series.points[-1].date not in head_dates:
        return series
    if not (points := series.points[:-1]):
        return None
    point, row = points[-1], series.latest_row
    if row:
        row = replace(row, route=point.route)
    if row and row.counts and point.calls:
        allocations, locks = point.calls
        counts = replace(row.counts, runtime=point.value, allocations=allocations, locks=locks)
        row = replace(row, counts=counts)
    stretches = (*series.stretches[:-1], replace(series.stretches[-1], stop=len(points)))
    return replace(series, points=points, stretches=stretches, latest_row=row)


def _nearest(candidates: Sequence[Series], row: Row, run: Run, unit: str | None) -> Series:
    def likeness(series: Series) -> tuple[bool, bool, bool, bool, datetime]:
        base = latest_run(series)
        comparable = not obstacle(Pair(base.rows[0], row, base, run))
        alike = series.tool == run.tool and series.metric is run.metric
        return alike, _continues(run, series), comparable, series.unit == unit, _end(series)

    return max(candidates, key=likeness)


def _current(known: Sequence[Series], head: Sequence[Run]) -> Iterator[Series]:
    """The series, of head's kind, that the last run of that kind still measured."""
    kin = [series for series in known if any(_continues(run, series) for run in head)]
    if not kin:
        return
    newest = max(map(_end, kin))
    latest = next(series.points[-1] for series in kin if _end(series) == newest)
    # Shards of one run have different dates, so a run ends where some series has its next point.
    # The floor does not tell, since every shard has it.
    repeated = (s for s in kin if len(s.points) > 1 and s.params.get("case") != FLOOR)
    previous = max((series.points[-2].date for series in repeated), default=None)
    for series in kin:
        last = series.points[-1]
        other_commit = bool(last.commit and latest.commit and last.commit != latest.commit)
        if not other_commit and (previous is None or last.date > previous):
            yield series


def _continues(run: Run, series: Series) -> bool:
    """Whether `run` is of the kind that adds to `series`. Counts hold across devices."""
    stack = run.stack
    kind = (series.tool, series.metric, series.backend, series.stubbed)
    return kind == (run.tool, run.metric, stack.backend, stack.stubbed) and (
        series.device == stack.device or run.metric is Metric.INSTRUCTIONS
    )


def _end(series: Series) -> datetime:
    return series.points[-1].date
