"""Figures with no floor beside them, from whatever their files record of their spread.

A spread within one run does not show how far two runs differ. Until there are enough reruns to
show that, a row must move by more than an allowance and its recorded spread to be called slower.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.judge.evidence import Evidence, Noise, plain_look
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Measurement, Metric, Reason, Why, metrics
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.ratios import Estimate
from sycl_bench.stats.sequential import Look
from sycl_bench.stats.unpaired import Level, between, lone_run, median_level, pooled

FEWEST_REPETITIONS = 3
FEWEST_FILES = 6
"""Of both sides together, for their reruns to stand as the evidence of the noise between runs."""
ALLOWANCE_PERCENT = 12.0
"""How far two runs of a timing may differ where nothing shows it."""
SPREADS = 2.5


def by_recorded_figures(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    if (base < SMALLEST) != (head < SMALLEST):
        return Evidence(metric, base, head, plain_look(base, head), doubt=Reason(Why.ZERO))
    old, new = (
        [each.row.measurements[metric] for each in readings] for readings in pair.holding(metric)
    )
    estimate = _estimate(old, new)
    evidence = Evidence(
        metric,
        base,
        head,
        (Look(estimate),),
        Why.BY_RECORDED_FIGURES,
        margin=1,
        doubt=Reason(Why.TOO_WIDE),
    )
    if len(old) + len(new) >= FEWEST_FILES:
        return evidence
    factor = _noise_factor(metric, estimate, [*old, *new])
    return replace(
        evidence,
        noise=Noise(largest=factor),
        doubt=Reason(Why.UNKNOWN_NOISE, amount=100 * (factor - 1)),
        caveat=Reason(Why.THRESHOLD_ALONE) if _has_no_spread([*old, *new]) else None,
    )


def allowance_percent(metric: Metric) -> float:
    """A steadier metric than time gets less, as its threshold does."""
    return ALLOWANCE_PERCENT * min(metric.threshold_percent / metrics.TIME.threshold_percent, 1)


def _estimate(old: Sequence[Measurement], new: Sequence[Measurement]) -> Estimate:
    if len(old) == len(new) == 1 and old == new:  # One measurement, given twice.
        return Estimate(0)
    base, head = ([_level(each) for each in side] for side in (old, new))
    return between(_side(head, base), _side(base, head))


def _side(runs: Sequence[Level], others: Sequence[Level]) -> Level:
    return lone_run(runs[0], others) if len(runs) == 1 < len(others) else pooled(runs)


def _level(measured: Measurement) -> Level:
    repetitions = measured.repetitions or 0
    if measured.stddev is None or repetitions < FEWEST_REPETITIONS or measured.value < SMALLEST:
        return Level(math.log(max(measured.value, SMALLEST)))
    return median_level(measured.value, measured.stddev, repetitions)


def _noise_factor(metric: Metric, estimate: Estimate, measured: Sequence[Measurement]) -> float:
    allowance = math.log1p(allowance_percent(metric) / 100)
    # One stalled iteration inflates a file's deviation and not its median, so the least is taken.
    shares = (each.stddev / each.value for each in measured if each.stddev and each.value)
    spread = estimate.standard_error or min(shares, default=0)
    return math.exp(math.hypot(allowance, math.log1p(SPREADS * min(spread, metrics.LARGEST))))


def _has_no_spread(measured: Sequence[Measurement]) -> bool:
    return len(measured) == 2 and not any(each.stddev for each in measured)
