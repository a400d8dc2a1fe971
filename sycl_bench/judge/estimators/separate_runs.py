"""Runs that were made apart, with no history to show how far such runs differ.

The spread within one run does not show that. Until there are enough reruns, a row must move by
more than an allowance, which grows with the number of rows and shrinks with each further run.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

from sycl_bench.judge.estimators.floor_ratios import MACHINE_DRIFT, by_floor_ratios
from sycl_bench.judge.evidence import (
    ANOTHER_ATTEMPT,
    RUN_AGAIN,
    TOO_WIDE,
    Evidence,
    Noise,
    plain_test,
)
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
from sycl_bench.judge.tuning import ALLOWANCE_PERCENT, FEWEST_RUNS, SIGMAS, SPIKE_THRESHOLDS
from sycl_bench.results import Measurement, Metric, Note, metrics
from sycl_bench.results.metrics import SMALLEST

ONE_RUN_TAIL, SHORT_HISTORY_TAIL, TWO_ATTEMPTS_TAIL = 2, 4, 8
"""A move twice as large is taken to be 2**tail times as rare. With one run a side, the worst of 126
rows then gets 2.9x, above the 2.6x in the first half of OpenTelemetry's history in
docs/calibration.md. A short history has shown which rows are that noisy."""

_STANDARD_ERRORS = NormalDist().inv_cdf(1 - ALPHA / 2)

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


def by_separate_runs(pair: Pair, metric: Metric, rows: int, any_machine: bool = False) -> Evidence:
    """For one of `rows` rows. Our own timings have a floor beside them, and other tools' do not.

    With `any_machine`, the sides may be from different machines although no file says so.
    """
    if pair.head.id.is_case and metric.yardstick:
        return by_floor_ratios(pair, metric)
    return by_recorded_figures(pair, metric, rows, any_machine)


def allowance(metric: Metric, rows: int = 1, tail: int = ONE_RUN_TAIL) -> float:
    """The logarithm of the largest move that noise with a Pareto `tail` gives any of `rows` rows.

    A steadier metric than time gets less, as its threshold does.
    """
    return math.log1p(_noisiness(metric) * ALLOWANCE_PERCENT / 100) * math.pow(rows, 1 / tail)


def unknown_noise(metric: Metric, rows: int, attempts: int, any_machine: bool) -> float:
    """The allowance against one run of base. Every attempt is held against that same run."""
    if attempts > 1:
        return allowance(metric, rows, SHORT_HISTORY_TAIL if any_machine else TWO_ATTEMPTS_TAIL)
    of_machine = any_machine * _noisiness(metric) * math.log(MACHINE_DRIFT)
    return math.hypot(allowance(metric, rows), of_machine)


def _noisiness(metric: Metric) -> float:
    return min(metric.threshold_percent / metrics.TIME.threshold_percent, 1)


def by_recorded_figures(
    pair: Pair, metric: Metric, rows: int = 1, any_machine: bool = False
) -> Evidence:
    """From the figures and the spread that the files record."""
    old, new = (
        [reading.row.measurements[metric] for reading in side] for side in pair.holding(metric)
    )
    base, attempts = pair.values(metric)[0], len(new)
    new.sort(key=lambda attempt: metric.cost(max(attempt.value, SMALLEST)))
    has_enough_reruns = len(old) + attempts >= 2 * FEWEST_RUNS
    if attempts < FEWEST_RUNS or not has_enough_reruns:
        new = [new[(attempts - 1) // 2]]
    head = statistics.median(attempt.value for attempt in new)
    if (base < SMALLEST) != (head < SMALLEST):
        return _with_zero(metric, base, head)
    estimate = _estimate(old, new)
    evidence = Evidence(
        metric, base, head, (InterimTest(estimate),), BY_RECORDED_FIGURES, margin=1, doubt=TOO_WIDE
    )
    if has_enough_reruns:
        return _with_measured_noise(evidence, estimate, rows, attempts)
    # One stalled iteration inflates a file's deviation and not its median, so the least is taken.
    shares = [found.stddev / found.value for found in (*old, *new) if found.stddev and found.value]
    spread = min(estimate.standard_error or min(shares, default=0), metrics.LARGEST)
    any_machine |= any(found.fact.of_machine for found in pair.differences)
    allowed = unknown_noise(metric, rows, attempts, any_machine)
    factor = math.exp(math.hypot(allowed, math.log1p(_STANDARD_ERRORS * spread)))
    return replace(
        evidence,
        noise=Noise(largest=factor),
        doubt=_too_few_runs(attempts, 100 * (factor - 1)),
        caveat=_THRESHOLD_ALONE if len(old) + attempts == 2 and not shares else None,
    )


def _with_measured_noise(
    evidence: Evidence, estimate: Estimate, rows: int, attempts: int
) -> Evidence:
    """The default threshold widens to the noise of the ratio, on a machine that is quiet enough."""
    largest, metric = estimate.reach(ALPHA / rows), evidence.metric
    if (usual := SIGMAS * (estimate.standard_error or 0)) > allowance(metric):
        return evidence
    if attempts == 1:
        largest = max(largest, SPIKE_THRESHOLDS * math.log1p(metric.threshold_percent / 100))
        evidence = replace(evidence, doubt=RUN_AGAIN)
    noise = Noise(math.exp(min(largest, math.log(metrics.LARGEST))), math.exp(usual))
    return replace(evidence, noise=noise, threshold_percent=widened_percent(usual, metric))


def widened_percent(log_noise: float, metric: Metric) -> float:
    """The default threshold that has room for this noise, rounded up to a tenth as it is shown."""
    return max(math.ceil(1000 * math.expm1(log_noise) - 1e-9) / 10, metric.threshold_percent)


def _too_few_runs(head_runs: int, percent: float) -> Note:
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
