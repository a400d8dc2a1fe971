"""Runs that were made apart, with no history to show how far such runs differ.

The spread within one run does not show that. Until there are enough reruns, a row must move by
more than an allowance, which grows with the number of rows and shrinks with each further run.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

from sycl_bench.judge.estimators.floor_ratios import by_floor_ratios
from sycl_bench.judge.evidence import RECOVERED, TOO_WIDE, Evidence, Noise, plain_test
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.stats.ratios import (
    ALPHA,
    Estimate,
    Level,
    between,
    lone_run,
    median_level,
    pooled,
)
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.judge.tuning import ALLOWANCE_PERCENT, FEWEST_RUNS
from sycl_bench.results import Measurement, Metric, Note, metrics
from sycl_bench.results.metrics import SMALLEST

TAIL_INDEX = 4
"""A move twice as large is taken to be 2**TAIL_INDEX times as rare. This gives the worst of 200
rows 43%, above the 12 to 35% that pairs of runs of one commit show in the first half of Intel's
history in docs/calibration.md."""

_STANDARD_ERRORS = NormalDist().inv_cdf(1 - ALPHA / 2)

ANOTHER_ATTEMPT = "another attempt: run the commit again, and gate a folder that holds both results"
"""The remedy for what one run of head leaves in doubt."""
ATTEMPTS_DISAGREE = Note(
    "attempts_disagree",
    "normal in the attempt before, and clearly slower in the last one",
    ANOTHER_ATTEMPT,
)
BY_RECORDED_FIGURES = Note(
    "by_recorded_figures",
    "these figures include the machine's drift. Without reruns to show its size, a small move is "
    "not called slower or faster",
    standing=True,
)
_THRESHOLD_ALONE = Note(
    "threshold_alone", "no spread is recorded, so the verdict rests on the size of the move"
)
_ZERO = Note(
    "zero",
    "one side measured zero, which is no figure to compare with",
    "a figure above zero on both sides",
)


def by_separate_runs(pair: Pair, metric: Metric, rows: int) -> Evidence:
    """For one of `rows` rows. Our own timings have a floor beside them, and other tools' do not."""
    if pair.head.id.is_case and metric.yardstick:
        return by_floor_ratios(pair, metric)
    return by_recorded_figures(pair, metric, rows)


def allowance(metric: Metric, rows: int = 1, runs: int = 2) -> float:
    """The logarithm of the largest move that noise gives any of `rows` rows, in all of `runs` runs.

    The noise is taken to have a Pareto tail. A steadier metric than time gets less, as its
    threshold does.
    """
    share = min(metric.threshold_percent / metrics.TIME.threshold_percent, 1)
    return math.log1p(share * ALLOWANCE_PERCENT / 100) * math.pow(
        rows, 1 / (TAIL_INDEX * (runs - 1))
    )


def deciding_attempt(
    pair: Pair, costs: Sequence[float], tolerance: float, largest: float
) -> tuple[int, Note | None]:
    """Which of head's last two attempts stands for it, from how much worse each is than base.

    A row that is within `tolerance` in either attempt passes. The exception is a last attempt that
    is worse than the `largest` noise of single runs, or slow in a tree with uncommitted changes:
    then the two may not have measured the same thing.
    """
    last_two = range(len(costs))[-2:]
    normal = [index for index in last_two if costs[index] <= tolerance]
    if not normal:
        return min(last_two, key=costs.__getitem__), None
    if costs[-1] > tolerance and (costs[-1] > largest or pair.head_run.dirty):
        return last_two[-1], ATTEMPTS_DISAGREE
    remark = RECOVERED if len(normal) < len(last_two) else None
    return min(normal, key=lambda index: abs(costs[index])), remark


def by_recorded_figures(pair: Pair, metric: Metric, rows: int = 1) -> Evidence:
    """From the figures and the spread that the files record."""
    base, head = pair.values(metric)
    old, new = (
        [reading.row.measurements[metric] for reading in side] for side in pair.holding(metric)
    )
    runs, remark = len(old) + len(new), None
    has_enough_reruns = runs >= 2 * FEWEST_RUNS
    if len(new) == 2 or not has_enough_reruns:
        ratios = (plain_test(base, attempt.value)[0].estimate.ratio for attempt in new)
        costs = [math.log(metric.cost(ratio)) for ratio in ratios]
        tolerance = math.log1p(metric.threshold_percent / 100)
        index, remark = deciding_attempt(pair, costs, tolerance, allowance(metric, rows))
        new, head = [new[index]], new[index].value
    if remark == ATTEMPTS_DISAGREE:
        return Evidence(metric, base, head, plain_test(base, head), doubt=remark)
    if (base < SMALLEST) != (head < SMALLEST):
        return _with_zero(metric, base, head)
    estimate = _estimate(old, new)
    evidence = Evidence(
        metric,
        base,
        head,
        (InterimTest(estimate),),
        BY_RECORDED_FIGURES,
        margin=1,
        doubt=TOO_WIDE,
        caveat=remark,
    )
    if has_enough_reruns:
        return evidence
    # One stalled iteration inflates a file's deviation and not its median, so the least is taken.
    shares = [found.stddev / found.value for found in (*old, *new) if found.stddev and found.value]
    spread = min(estimate.standard_error or min(shares, default=0), metrics.LARGEST)
    # Every attempt is held against the same base, so only a rerun of head makes noise less likely.
    allowed = allowance(metric, rows, 1 + min(runs - len(old), 2))
    factor = math.exp(math.hypot(allowed, math.log1p(_STANDARD_ERRORS * spread)))
    return replace(
        evidence,
        noise=Noise(largest=factor),
        doubt=_unknown_noise(runs - len(old), 100 * (factor - 1)),
        caveat=_THRESHOLD_ALONE if runs == 2 and not shares else remark,
    )


def _unknown_noise(head_runs: int, percent: float) -> Note:
    if head_runs == 1:
        return Note(
            "unknown_noise",
            f"one run of head does not show the noise between runs, which may reach {percent:.0f}% "
            "here",
            ANOTHER_ATTEMPT,
        )
    return Note(
        "still_unknown_noise",
        f"so few runs do not show the noise between them, which may reach {percent:.0f}% here",
        "three runs of each side, a wider --threshold, or --history",
    )


def _with_zero(metric: Metric, base: float, head: float) -> Evidence:
    """A count can be zero. A time, a rate or a hardware counter that is zero was not measured."""
    evidence = Evidence(metric, base, head, plain_test(base, head), doubt=_ZERO)
    is_never_zero = metric.unit == metrics.SECONDS or metric.name == metrics.INSTRUCTIONS.name
    if is_never_zero or metric.higher_is_better:
        return evidence
    if base < SMALLEST:  # Whatever it counts, there was none of it before.
        metric = replace(metric, direction_is_known=True)
    return replace(evidence, metric=metric, margin=1)


def _estimate(old: Sequence[Measurement], new: Sequence[Measurement]) -> Estimate:
    if len(old) == len(new) == 1 and old == new:  # One measurement, given twice.
        return Estimate(0)
    base, head = ([_level(measured) for measured in side] for side in (old, new))
    return between(_side(head, base), _side(base, head))


def _side(runs: Sequence[Level], others: Sequence[Level]) -> Level:
    return lone_run(runs[0], others) if len(runs) == 1 < len(others) else pooled(runs)


def _level(measured: Measurement) -> Level:
    repetitions = measured.repetitions or 0
    if measured.stddev is None or repetitions < FEWEST_RUNS or measured.value < SMALLEST:
        return Level(math.log(max(measured.value, SMALLEST)))
    return median_level(measured.value, measured.stddev, repetitions)
