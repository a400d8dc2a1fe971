"""Rows that a history gives no grounds to hold against head."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from sycl_bench.judge.history.prediction import SPREAD_RUNS
from sycl_bench.judge.history.series import Series
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.model import Reason, Why

_NOT_HEADS = frozenset({Why.SHORT_HISTORY, Why.ALREADY_SLOWER})


def with_rows_set_apart(
    outcome: Outcome, known: Sequence[Series], chosen: Sequence[Series]
) -> Outcome:
    """`known` is every series of the history, and `chosen` those that head was judged against."""
    if not known:
        has_rows = any(each.verdict is Verdict.NEW for each in outcome.comparisons)
        notes = (Reason(Why.FIRST_RUN), *outcome.notes)
        return replace(outcome, notes=notes, may_pass_unjudged=has_rows)
    by_id = {series.id: series for series in chosen}
    comparisons = []
    for each in outcome.comparisons:
        if each.verdict is Verdict.INCONCLUSIVE and _NOT_HEADS & _whys(each):
            comparisons.append(replace(each, verdict=None))
        elif each.verdict is Verdict.MISSING and (gap := _last_gap(by_id.get(each.id), known)):
            reasons = (*each.reasons, Reason(Why.ABSENT_BEFORE, base=f"{gap:%Y-%m-%d}"))
            comparisons.append(replace(each, verdict=Verdict.INCONCLUSIVE, reasons=reasons))
        else:
            comparisons.append(each)
    listed = tuple(_notes(comparisons))
    return replace(
        outcome,
        comparisons=tuple(comparisons),
        notes=(*listed, *outcome.notes),
        may_pass_unjudged=bool(listed),
    )


def _whys(comparison: Comparison) -> set[Why]:
    return {reason.why for reason in comparison.reasons}


def _notes(comparisons: Sequence[Comparison]) -> Iterator[Reason]:
    for each in comparisons:
        if Why.ALREADY_SLOWER in _whys(each):
            yield Reason(Why.ROWS_ALREADY_SLOWER, each.id.name)
    if young := sum(Why.SHORT_HISTORY in _whys(each) for each in comparisons):
        yield Reason(Why.ROWS_NOT_YET_GATED, amount=young)


def _last_gap(series: Series | None, known: Sequence[Series]) -> datetime | None:
    """When a commit was last measured without another tool's row, which then came back.

    Our own files record why a row has no figure. Others' may just drop one that timed out.
    """
    if series is None or series.id.is_case:
        return None
    points = series.points[-SPREAD_RUNS:]
    had = {None, *(point.commit for point in points)}
    siblings = (other for other in known if other.setting == series.setting)
    gaps = (
        point.date
        for other in siblings
        for point in other.points[-SPREAD_RUNS:]
        if point.commit not in had and points[0].date < point.date < points[-1].date
    )
    return max(gaps, default=None)
