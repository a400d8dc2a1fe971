"""The one rule that turns evidence and a threshold into a verdict."""

import math
from dataclasses import dataclass, replace

from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.verdicts import Finding, Verdict
from sycl_bench.model import Reason, Why
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.sequential import Look, pairs_needed

_ROUNDING = 1 + 1e-12
"""Keeps a change of exactly the threshold from passing it in floating point."""
_SUSPICIOUS_SPREADS = 0.5
"""A guard asks for more pairs while it is past its threshold by this much of one pair's spread."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    finding: Finding
    reason: Reason | None = None
    pairs_wanted: int = 0


def decide(evidence: Evidence, percent: float, rows: int, guard: bool = False) -> Decision:
    """The verdict of the first look that is clear, for one of `rows` rows judged together.

    With the alarm interval corrected for the number of rows, a row is slower if its ratio is past
    the threshold and the interval is above 1. A `guard` is slower only if the whole interval is
    past the threshold. A row is the same if its plain interval ends below the threshold.

    Where the evidence gives the noise between runs, that takes the corrected interval's place.
    """
    least, most = evidence.metric.threshold_range
    percent = min(max(percent, least), most)
    limit = max(1 + percent / 100, 1 + evidence.metric.noise / max(evidence.base, SMALLEST))
    limit *= _ROUNDING
    looks = tuple(_keeping_slow_outliers(evidence, look, limit, rows) for look in evidence.looks)
    evidence = replace(evidence, looks=looks)
    passed: Decision | None = None
    for look in (look for look in evidence.looks if look.binding):
        verdict = _verdict(evidence, look, limit, rows, guard)
        finding = _finding(evidence, look, percent)
        if verdict is Verdict.SLOWER and evidence.excuse:
            return Decision(Verdict.INCONCLUSIVE, finding, evidence.excuse)
        if verdict is Verdict.SAME and not guard and _cost(evidence, look) < 1 / limit:
            # It has passed, but further pairs may yet show that it is faster.
            wanted = _pairs_wanted(evidence, percent)
            passed = Decision(verdict, finding, Reason(Why.MAY_BE_FASTER), wanted)
        elif verdict is not Verdict.INCONCLUSIVE:
            return Decision(verdict, finding)
    if passed:
        return passed

    last = evidence.looks[-1]
    wanted = _pairs_wanted(evidence, percent)
    if guard and not _is_suspicious(evidence, last, limit):
        wanted = 0
    reason = evidence.doubt or Reason(Why.TOO_FEW_PAIRS, base=last.pairs, head=wanted)
    return Decision(Verdict.INCONCLUSIVE, _finding(evidence, last, percent), reason, wanted)


def _keeping_slow_outliers(evidence: Evidence, look: Look, limit: float, rows: int) -> Look:
    """Outliers that take the mean past the threshold may be a head that is slow in some processes.
    They count, unless the row is slower without them."""
    whole = replace(look, estimate=look.with_outliers or look.estimate)
    if _cost(evidence, whole) <= limit:
        return look
    return look if _verdict(evidence, look, limit, rows, False) is Verdict.SLOWER else whole


def _verdict(evidence: Evidence, look: Look, limit: float, rows: int, guard: bool) -> Verdict:
    plain = _cost_bounds(evidence, look, look.alpha)
    strict = _cost_bounds(evidence, look, look.alarm_alpha)
    corrected = _cost_bounds(evidence, look, look.alarm_alpha / rows)
    if plain is None or strict is None or corrected is None:
        return Verdict.INCONCLUSIVE
    cost = _cost(evidence, look)
    least, most, passes = corrected[0], strict[1], plain[1] <= limit
    if noise := evidence.noise:
        least, most = cost / noise.largest, cost * noise.largest
        passes = passes or max(cost, noise.usual) <= limit
    if cost > limit and least > (limit if guard else 1):
        return Verdict.SLOWER
    if cost < 1 / limit and most < 1:
        return Verdict.FASTER
    return Verdict.SAME if passes else Verdict.INCONCLUSIVE


def _cost(evidence: Evidence, look: Look) -> float:
    return evidence.metric.cost(look.estimate.ratio)


def _cost_bounds(evidence: Evidence, look: Look, alpha: float) -> tuple[float, float] | None:
    interval = look.estimate.interval(alpha)
    factor = interval[1] / look.estimate.ratio if interval else evidence.margin
    if factor is None:
        return None
    cost = _cost(evidence, look)
    return cost / factor, cost * factor


def _pairs_wanted(evidence: Evidence, percent: float) -> int:
    last = evidence.looks[-1]
    return pairs_needed(last, percent, evidence.metric.higher_is_better) if last.pairs else 0


def _is_suspicious(evidence: Evidence, look: Look, limit: float) -> bool:
    """A stall that hits only some processes needs more pairs than the median does."""
    spread = (look.estimate.standard_error or 0) * math.sqrt(look.pairs)
    return math.log(_cost(evidence, look) / limit) > _SUSPICIOUS_SPREADS * spread


def _finding(evidence: Evidence, look: Look, percent: float) -> Finding:
    base, raw_head = evidence.base, evidence.head
    if min(base, raw_head) < SMALLEST:
        ratio = None if base < SMALLEST <= raw_head else 0.0 if base >= SMALLEST else 1.0
        return Finding(evidence.metric, base, raw_head, raw_head, ratio, threshold_percent=percent)
    ratio, interval = look.estimate.ratio, look.estimate.interval(look.alpha)
    head = base * ratio
    if math.isclose(head, raw_head):
        head, ratio = raw_head, raw_head / base
    return Finding(
        evidence.metric,
        base,
        head,
        raw_head,
        ratio,
        raw_head / base if evidence.against_floor else None,
        interval,
        1 - look.alpha if interval else None,
        percent,
    )
