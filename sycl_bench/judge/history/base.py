"""Which series of a history stand as the base for a head."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from sycl_bench.judge.comparable import obstacles
from sycl_bench.judge.history.points import setting_of
from sycl_bench.judge.history.series import Failed, Series
from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.judge.policy import Policy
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
            _is_kin(series.latest.run, [head.run], policy),
            not obstacles(pair, head.row.metric, policy),
            series.metric.exact or series.against_floor == has_floor,
            _end(series),
        )

    return max(candidates, key=likeness)


def vanished_failures(
    failures: Sequence[Failed], chosen: Sequence[Series], head: Sequence[Run], policy: Policy
) -> Iterator[Run]:
    """Base's side of the rows that failed in the last run, and of which head says nothing."""
    spoken_of = {series.id for series in chosen} | {e.id for run in head for e in run.entries}
    align = aligner(spoken_of)
    kin = [series for series in chosen if _is_kin(series.latest.run, head, policy)]
    is_of_last_run = _last_run_test(kin)
    for each in failures:
        is_current = _is_kin(each.run, head, policy) and is_of_last_run(each.date, each.run.commit)
        if is_current and not each.measured_since and align(each.failure.id) not in spoken_of:
            yield replace(each.run, failures=(each.failure,))


def _current(known: Sequence[Series], head: Sequence[Run], policy: Policy) -> Iterator[Series]:
    """The series, of head's kind, that the last run of that kind still measured."""
    kin = [series for series in known if _is_kin(series.latest.run, head, policy)]
    is_of_last_run = _last_run_test(kin)
    return (series for series in kin if is_of_last_run(_end(series), series.points[-1].commit))


def _last_run_test(kin: Sequence[Series]) -> Callable[[datetime, str | None], bool]:
    """Whether a date and a commit are those of the last run that added to `kin`, or later."""
    if not kin:
        return lambda _date, _commit: True
    latest = max(kin, key=_end).points[-1]
    # Shards of one run have different dates, so a run ends where some series has its next point.
    # The floor does not tell, since every shard has it.
    repeated = (series for series in kin if len(series.points) > 1 and not series.id.is_floor)
    previous = max((series.points[-2].date for series in repeated), default=None)

    def test(date: datetime, commit: str | None) -> bool:
        other_commit = bool(commit and latest.commit and commit != latest.commit)
        return date > latest.date or (not other_commit and (previous is None or date > previous))

    return test


def _is_kin(past: Run, head: Sequence[Run], policy: Policy) -> bool:
    """Whether a run of `head` is of the kind that continues `past`. Counts hold across devices."""
    old = setting_of(past)
    return any(
        (old.tool, old.adapter, old.stubbed) == (new.tool, new.adapter, new.stubbed)
        and old.interpreter == new.interpreter
        and past.metric.unit == run.metric.unit
        and (old.device == new.device or run.metric.exact or policy.same_machine)
        for run, new in zip(head, map(setting_of, head), strict=True)
    )


def _end(series: Series) -> datetime:
    return series.points[-1].date
