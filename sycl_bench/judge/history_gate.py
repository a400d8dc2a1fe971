"""Head against the latest stable stretch of each series in a history."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sycl_bench.errors import Exit
from sycl_bench.judge import coverage
from sycl_bench.judge.against_floor import METHOD, SCHEDULER_THRESHOLD_PERCENT, YARDSTICK
from sycl_bench.judge.comparable import obstacle
from sycl_bench.judge.counts import compare_counts
from sycl_bench.judge.history import observe
from sycl_bench.judge.history_base import base_series, latest_run
from sycl_bench.judge.matching import Pair, is_case, match
from sycl_bench.judge.prediction import Prediction, predict
from sycl_bench.judge.saved_notes import difference
from sycl_bench.judge.series import History, Point, Series
from sycl_bench.judge.verdicts import (
    TIME_THRESHOLD_PERCENT,
    UNDECIDED,
    Comparison,
    Outcome,
    Thresholds,
    Verdict,
    judge,
)
from sycl_bench.model import FLOOR, OUR_TOOL, Metric, Run

NOISY_SPREADS = 4.5
"""Under a threshold of fewer spreads than this, an unchanged row is often inconclusive."""
WIDEST_NOISY_PERCENT = 10.0
STEADY_FREEDOM = 9
"""A spread from fewer runs is too uncertain to widen a threshold on."""

TOO_FEW = "its history has too few runs to show how far runs vary"
TOO_WIDE = "its runs vary too much to show a slowdown past the threshold, or to rule one out"
SEEN_BEFORE = "recent runs were as slow and came back"
NO_FLOOR = "only one side has a floor beside it"
NO_FIGURE = "head measured zero, which is no figure to compare with"
_REMEDIES = {
    TOO_FEW: "three or more runs in the history",
    TOO_WIDE: "a longer or calmer history, or a wider --threshold",
    SEEN_BEFORE: "another run of head",
    NO_FLOOR: "the floor case measured in head and in the history",
}
_UNDATED = datetime.min.replace(tzinfo=UTC)


def compare_with_history(history: History, head: Sequence[Run], thresholds: Thresholds) -> Outcome:
    """`head` is one run, or its shards."""
    seen = {
        id(row): (identity.unit, row, point)
        for run in head
        for identity, row, point in observe(run, _UNDATED)
    }
    chosen = base_series(history, head, {row.name: unit for unit, row, _ in seen.values()})
    by_name = {series.name: series for series in chosen}
    matching = match([latest_run(series) for series in chosen], head)
    rows = sum(not pair.head.is_floor for pair in matching.pairs)
    comparisons = []
    for pair in matching.pairs:
        series = by_name[pair.base.name]
        if reason := _obstacle(pair):
            comparisons.append(_listed(pair, Verdict.NOT_COMPARABLE, reason))
        elif series.metric is Metric.INSTRUCTIONS:
            comparisons.append(compare_counts(pair.base, pair.head, thresholds))
        elif id(pair.head) not in seen:
            comparisons.append(_listed(pair, Verdict.INCONCLUSIVE, NO_FIGURE))
        elif (found := seen[id(pair.head)])[0] != series.unit:
            comparisons.append(_listed(pair, Verdict.INCONCLUSIVE, NO_FLOOR))
        else:
            comparisons.append(_compare(pair, series, found[2], thresholds, rows))
    comparisons += matching.unpaired
    if all(run.tool == OUR_TOOL for run in head):
        comparisons = [_spare_the_floor(each) for each in comparisons]
    outcome = Outcome(tuple(comparisons), base_label="history")
    judged = [by_name[pair.base.name] for pair in matching.pairs if not pair.head.is_floor]
    notes = (
        *coverage.gaps(head, "head"),
        *_needs(outcome),
        *dict.fromkeys(_differences(matching.pairs)),
        *_method(judged),
    )
    return replace(outcome, notes=notes)


def _obstacle(pair: Pair) -> str:
    if pair.base_run.tool != pair.head_run.tool:
        return f"the history was written by {pair.base_run.tool}, head by {pair.head_run.tool}"
    if pair.base.unit != pair.head.unit:
        return f"the unit differs: {pair.base.unit} in base, {pair.head.unit} in head"
    if pair.base.higher_is_better != pair.head.higher_is_better:
        return "the files disagree on whether higher is better"
    if is_case(pair.head, pair.head_run):
        return obstacle(pair)
    old, new = pair.base_run.stack.device, pair.head_run.stack.device
    return f"the device differs: {old} in base, {new} in head" if old and new and old != new else ""


def _listed(pair: Pair, verdict: Verdict, reason: str) -> Comparison:
    return Comparison(pair.head.name, pair.head.params, verdict, reason)


def _compare(
    pair: Pair, series: Series, point: Point, thresholds: Thresholds, rows: int
) -> Comparison:
    prediction = predict(series)
    estimate = prediction.estimate(point)
    sign = -1 if series.higher_is_better else 1
    cost = replace(estimate, log_ratio=sign * estimate.log_ratio)
    percent = thresholds.percent(
        series.name, TIME_THRESHOLD_PERCENT, _least_percent(pair, prediction, thresholds)
    )
    verdict, reason = judge(cost, percent, max(rows, 1)), ""
    as_slow = sum(sign * outlier >= cost.log_ratio for outlier in prediction.outliers)
    if verdict is Verdict.INCONCLUSIVE:
        reason = TOO_FEW if prediction.spread is None else TOO_WIDE
    elif verdict is Verdict.SLOWER and as_slow > 1:
        verdict, reason = Verdict.INCONCLUSIVE, f"{as_slow} {SEEN_BEFORE}"
    base = prediction.level
    if series.against_floor:
        base = statistics.median(each.raw for each in prediction.points)
    return Comparison(
        series.name,
        pair.head.params,
        verdict,
        reason,
        estimate.ratio,
        estimate.interval(),
        percent,
        base=base,
        head=point.raw,
        unit=pair.head.unit,
        raw_ratio=point.raw / base if series.against_floor else None,
        higher_is_better=series.higher_is_better,
        details=tuple(_details(prediction)) if verdict is Verdict.SLOWER else (),
    )


def _least_percent(pair: Pair, prediction: Prediction, thresholds: Thresholds) -> float:
    """A noisy series widens the default threshold. One that the user gave stands."""
    if thresholds.general_percent is not None or prediction.spread is None:
        return 0
    if prediction.freedom < STEADY_FREEDOM:
        return 0
    route = pair.head.route
    scheduled = is_case(pair.head, pair.head_run) and route is not None and route.scheduler
    widest = SCHEDULER_THRESHOLD_PERCENT if scheduled else WIDEST_NOISY_PERCENT
    return min(round(100 * math.expm1(min(NOISY_SPREADS * prediction.spread, 1)), 1), widest)


def _details(prediction: Prediction) -> Iterator[str]:
    first, last = prediction.points[0].date, prediction.points[-1].date
    yield f"against the runs of {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    if prediction.unsettled:
        yield "the history's last run is off that level too, so the cause may be older than head"


def _spare_the_floor(comparison: Comparison) -> Comparison:
    if comparison.params.get("case") != FLOOR or comparison.verdict is Verdict.FAILED:
        return comparison
    return replace(
        comparison,
        verdict=None,
        reason=YARDSTICK if comparison.ratio else comparison.reason,
        threshold_percent=None,
        details=(),
    )


def _needs(outcome: Outcome) -> Iterator[str]:
    if outcome.exit_status is not Exit.UNDECIDED:
        return
    undecided = [each for each in outcome.comparisons if each.verdict in UNDECIDED]
    if not undecided:
        yield "Nothing was compared. To decide, it needs a history that holds head's rows."
    if any(each.verdict is Verdict.NOT_COMPARABLE for each in undecided):
        yield "To decide, it needs a history whose latest runs were measured the way that head was."
    for cause, remedy in _REMEDIES.items():
        if any(cause in each.reason for each in undecided):
            yield f"To decide, it needs {remedy}."


def _differences(pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs:
        old, new = pair.base_run.stack, pair.head_run.stack
        yield from difference("runtime", old.runtime, new.runtime)
        yield from difference("driver", old.driver, new.driver)
        yield from difference("compiler", old.compiler, new.compiler)


def _method(judged: Sequence[Series]) -> Iterator[str]:
    if any(series.metric is Metric.TIME for series in judged):
        yield (
            "Base is the latest stable stretch of each series. An interval is where one more run "
            "would fall, from how far the history's runs vary."
        )
    if any(series.metric is Metric.INSTRUCTIONS for series in judged):
        yield "Instruction counts repeat, so base is the latest run of each series."
    if any(series.against_floor for series in judged):
        yield METHOD
