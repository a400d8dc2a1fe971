"""Ratios between figures that were not measured side by side."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from sycl_bench.judge.stats.ratios import Estimate, trimmed_mean_of, variance

MEDIAN_VARIANCE = math.pi / 2
"""The variance of a median over that of a mean."""


@dataclass(frozen=True)
class Error:
    """One independent part of the uncertainty of a logarithm."""

    variance: float
    freedom: float


@dataclass(frozen=True)
class Level:
    """The logarithm of one side's figure."""

    log_value: float
    errors: tuple[Error, ...] = ()
    """Empty where nothing is known of its uncertainty."""


def trimmed_level(logs: Sequence[float]) -> Level:
    """Yuen's mean without the outer fifths, from one figure for each process.

    A process that a neighbour disturbed throughout would otherwise widen the whole interval.
    """
    mean = trimmed_mean_of(logs, one_in=5)
    if mean.standard_error is None:
        return Level(mean.log_ratio)
    return Level(mean.log_ratio, (Error(mean.standard_error**2, mean.freedom),))


def median_level(median: float, stddev: float, repetitions: int) -> Level:
    error = Error(MEDIAN_VARIANCE * (stddev / median) ** 2 / repetitions, repetitions - 1)
    return Level(math.log(median), (error,))


def pooled(runs: Sequence[Level], drift: float = 0) -> Level:
    """The level of one or more runs of the same code, with the run as the unit.

    `drift` is the standard deviation that runs are known to add to their own errors. Whatever
    these runs differ by beyond the two is a further error, known only from their number.
    """
    count = len(runs)
    errors = []
    if all(run.errors for run in runs):
        errors = [Error(e.variance / count**2, e.freedom) for run in runs for e in run.errors]
        errors.append(Error(drift**2 / count, math.inf))
    logs = [run.log_value for run in runs]
    if count > 1:
        unexplained = variance(logs) / count - sum(error.variance for error in errors)
        errors.append(Error(max(unexplained, 0), count - 1))
    factor = MEDIAN_VARIANCE if count > 2 else 1
    scaled = (Error(factor * error.variance, error.freedom) for error in errors)
    return Level(statistics.median(logs), tuple(scaled))


def lone_run(run: Level, reruns: Sequence[Level]) -> Level:
    """The level of a single run, which varies as the other side's two or more `reruns` do."""
    spread = variance([each.log_value for each in reruns])
    unexplained = max(spread - sum(error.variance for error in run.errors), 0)
    return Level(run.log_value, (*run.errors, Error(unexplained, len(reruns) - 1)))


def between(head: Level, base: Level) -> Estimate:
    """head / base, with Welch's interval."""
    log_ratio = head.log_value - base.log_value
    if not (head.errors and base.errors):
        return Estimate(log_ratio)
    errors = (*head.errors, *base.errors)
    total = sum(error.variance for error in errors)
    doubt = sum(error.variance**2 / error.freedom for error in errors)
    most = sum(error.freedom for error in errors if error.freedom < math.inf)
    return Estimate(log_ratio, math.sqrt(total), min(total**2 / doubt, most) if doubt else most)
