"""Which series of a history stand as the base for a head."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from sycl_bench.judge.comparable import obstacles
from sycl_bench.judge.history.build import setting_of
from sycl_bench.judge.history.series import Series
from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.judge.verdicts import Policy
from sycl_bench.model import Run, aligner


def base_series(known: Sequence[Series], head: Sequence[Run], policy: Policy) -> list[Series]:
    """For each row of head its nearest series, and the others that head should have continued."""
    head_ids = (row.id for run in head for row in run.rows)
    align = aligner([*(series.id for series in known), *head_ids])
    candidates = defaultdict(list)
    for series in known:
        candidates[align(series.id)].append(series)
    chosen = {align(series.id): series for series in _current(known, head, policy)}
    for run in head:
        floors = Floors(run.rows)
        for row in run.rows:
            if (key := align(row.id)) in candidates:
                has_floor = floors.beside(row) is not None
                chosen[key] = _nearest(candidates[key], Reading(row, run), has_floor, policy)
    return list(chosen.values())


def _nearest(
    candidates: Sequence[Series], head: Reading, has_floor: bool, policy: Policy
) -> Series:
    def likeness(series: Series) -> tuple[bool, bool, bool, bool, datetime]:
        pair = Pair((series.latest,), (head,))
        return (
            series.setting.tool == head.run.tool and series.metric.unit == head.row.metric.unit,
            _continues(head.run, series, policy),
            not obstacles(pair, head.row.metric, policy),
            series.metric.exact or series.against_floor == has_floor,
            _end(series),
        )

    return max(candidates, key=likeness)


def _current(known: Sequence[Series], head: Sequence[Run], policy: Policy) -> Iterator[Series]:
    """The series, of head's kind, that the last run of that kind still measured."""
    kin = [series for series in known if any(_continues(run, series, policy) for run in head)]
    if not kin:
        return
    latest = max(kin, key=_end).points[-1]
    # Shards of one run have different dates, so a run ends where some series has its next point.
    # The floor does not tell, since every shard has it.
    repeated = (series for series in kin if len(series.points) > 1 and not series.id.is_floor)
    previous = max((series.points[-2].date for series in repeated), default=None)
    for series in kin:
        last = series.points[-1]
        other_commit = bool(last.commit and latest.commit and last.commit != latest.commit)
        if not other_commit and (previous is None or last.date > previous):
            yield series


def _continues(run: Run, series: Series, policy: Policy) -> bool:
    """Whether `run` is of the kind that adds to `series`. Counts hold across devices."""
    old, new = series.setting, setting_of(series.latest.row, run)
    return (
        (old.tool, old.adapter, old.stubbed) == (new.tool, new.adapter, new.stubbed)
        and old.interpreter == new.interpreter
        and series.latest.run.metric.unit == run.metric.unit
        and (old.device == new.device or run.metric.exact or policy.same_machine)
    )


def _end(series: Series) -> datetime:
    return series.points[-1].date
