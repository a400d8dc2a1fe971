"""Figures with no floor beside them, from whatever their files record of their spread."""

import math

from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Measurement, Metric, Reason, Why
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.sequential import Look
from sycl_bench.stats.unpaired import Level, between, median_level, pooled

FEWEST_REPETITIONS = 3


def by_recorded_figures(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    if (base < SMALLEST) != (head < SMALLEST):
        return Evidence(metric, base, head, plain_look(base, head), doubt=Reason(Why.ZERO))
    old, new = (
        pooled([_level(each.row.measurements[metric]) for each in readings])
        for readings in pair.holding(metric)
    )
    estimate = between(new, old)
    has_interval = estimate.standard_error is not None
    return Evidence(
        metric,
        base,
        head,
        (Look(estimate),),
        Why.BY_RECORDED_FIGURES,
        margin=1,
        doubt=Reason(Why.TOO_WIDE),
        caveat=None if has_interval else Reason(Why.THRESHOLD_ALONE),
    )


def _level(measured: Measurement) -> Level:
    repetitions = measured.repetitions or 0
    if measured.stddev is None or repetitions < FEWEST_REPETITIONS or measured.value < SMALLEST:
        return Level(math.log(max(measured.value, SMALLEST)))
    return median_level(measured.value, measured.stddev, repetitions)
