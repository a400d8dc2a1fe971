"""Verdicts on rows that another tool measured, from whatever its file records."""

import math
from dataclasses import replace

from sycl_bench.formats import intel_json
from sycl_bench.formats.fields import SMALLEST
from sycl_bench.judge.against_floor import TOO_WIDE
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.verdicts import (
    TIME_THRESHOLD_PERCENT,
    Comparison,
    Thresholds,
    Verdict,
    judge,
)
from sycl_bench.model import Row
from sycl_bench.stats.ratios import Estimate
from sycl_bench.stats.unpaired import MACHINE_DRIFT, beyond_drift, on_threshold, quotient, welch

FEWEST_REPETITIONS = 3
MEDIAN_VARIANCE = math.pi / 2
"""The variance of a median over that of a mean."""
THRESHOLD_ALONE = "too little data for a test, so the verdict rests on the threshold alone"


def compare_foreign(pair: Pair, thresholds: Thresholds, rows: int) -> Comparison:
    """`ratio` is head / base as measured. The verdict follows the row's better direction."""
    base, head = pair.base, pair.head
    if base.unit != head.unit:
        reason = f"the unit differs: {base.unit} in base, {head.unit} in head"
        return Comparison(head.name, head.params, Verdict.NOT_COMPARABLE, reason)
    percent = thresholds.percent(head.name, TIME_THRESHOLD_PERCENT)
    estimate = _estimate(base, head)
    verdict, reason = _verdict(pair, estimate, percent, rows)
    comparison = Comparison(
        head.name,
        head.params,
        verdict,
        "; ".join(filter(None, (reason, head.note))),
        quotient(head.value, base.value),
        threshold_percent=percent,
        base=base.value,
        head=head.value,
        unit=head.unit,
        higher_is_better=head.higher_is_better,
    )
    if estimate is None or verdict is Verdict.NOT_COMPARABLE:
        return comparison
    return replace(comparison, ci=estimate.interval())


def _verdict(
    pair: Pair, estimate: Estimate | None, percent: float, rows: int
) -> tuple[Verdict, str]:
    base, head = pair.base, pair.head
    if base.higher_is_better != head.higher_is_better:
        return Verdict.NOT_COMPARABLE, "the files disagree on whether higher is better"
    if (base.value < SMALLEST) != (head.value < SMALLEST):
        return Verdict.INCONCLUSIVE, "one side measured zero, which is no figure to compare with"
    costs = (base.value, head.value) if head.higher_is_better else (head.value, base.value)
    caveats = []
    if hosts := _hosts(pair):
        if beyond_drift(*costs, percent) is None:
            return Verdict.NOT_COMPARABLE, hosts
        caveats.append(f"{hosts}; judged only because the change is beyond {MACHINE_DRIFT:g}x")
    if estimate is None:
        return on_threshold(*costs, percent), "; ".join([*caveats, THRESHOLD_ALONE])
    if head.higher_is_better:
        estimate = replace(estimate, log_ratio=-estimate.log_ratio)
    verdict = judge(estimate, percent, rows)
    if verdict is Verdict.INCONCLUSIVE:
        caveats.append(TOO_WIDE)
    return verdict, "; ".join(caveats)


def _hosts(pair: Pair) -> str:
    """Says so where the hosts differ. Intel's CI gives a run's name there, which is no host."""
    old, new = pair.base_run.stack.device, pair.head_run.stack.device
    if old and new and old != new and pair.head_run.tool != intel_json.TOOL:
        return f"the machine differs: {old} in base, {new} in head"
    return ""


def _estimate(base: Row, head: Row) -> Estimate | None:
    sides = []
    for row in (base, head):
        repetitions = row.repetitions or 0
        if row.stddev is None or repetitions < FEWEST_REPETITIONS or row.value < SMALLEST:
            return None
        sides.append((MEDIAN_VARIANCE * (row.stddev / row.value) ** 2, repetitions))
    return welch(math.log(head.value / base.value), sides)
