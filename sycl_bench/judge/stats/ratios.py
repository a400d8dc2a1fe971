"""Ratios with intervals, for paired and unpaired samples.

The process is the unit of replication, never the batch. Student's t is computed here, since
importing scipy for it would double the time of a comparison.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from operator import truediv
from statistics import NormalDist

from sycl_bench.results import Samples

_AS_NORMAL = 1e6
"""Past this many degrees of freedom, t is taken as normal."""
_PRECISION, _LAST_STEP = 1e-10, 1e-6
"""Where the continued fraction and Newton's method have converged."""


@lru_cache(maxsize=4096)
def critical_value(freedom: float, alpha: float) -> float:
    """The size that t exceeds, in either direction, with probability `alpha`."""
    t = -NormalDist().inv_cdf(alpha / 2)
    if freedom > _AS_NORMAL:
        return t
    log_scale = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.lgamma(0.5)
    # Newton's method, on logarithms, in which the tail is nearly a straight line.
    while True:
        x = freedom / (freedom + t * t)
        slope = 2 * math.exp(log_scale + (freedom * math.log(x) - math.log1p(freedom / t**2)) / 2)
        if t * t > 3:
            tail = slope / freedom * _beta_fraction(freedom / 2, 0.5, x)
        else:
            tail = 1 - slope * _beta_fraction(0.5, freedom / 2, 1 - x)
        step = min(math.log(tail / alpha) * tail / slope, 1)
        t *= math.exp(step)
        if abs(step) < _LAST_STEP:
            return t


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function, by Lentz's method."""
    value, above, below = 1.0, 1.0, 0.0
    for index in count(1):
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = top * x / ((a + index - 1) * (a + index))
        above, below = 1 + term / above, 1 / (1 + term * below)
        value *= above * below
        if abs(above * below - 1) < _PRECISION and index % 2:
            break
    return 1 / value


ALPHA = 0.05
"""The conventional error rate of an interval."""


@dataclass(frozen=True)
class Estimate:
    """A ratio, held as its logarithm with a Student-t error."""

    log_ratio: float
    standard_error: float | None = None
    """None where there is too little data for an interval."""
    freedom: float = 0

    @property
    def ratio(self) -> float:
        return math.exp(self.log_ratio)

    def reach(self, alpha: float = ALPHA) -> float:
        """Half the width of the interval of the logarithm. 0 where there is no interval."""
        if self.standard_error is None:
            return 0
        return critical_value(self.freedom, alpha) * self.standard_error

    def interval(self, alpha: float = ALPHA, margin: float = 0) -> tuple[float, float] | None:
        """`margin` widens it at each end, on the scale of the logarithm."""
        if self.standard_error is None:
            return None
        reach = self.reach(alpha) + margin
        return math.exp(self.log_ratio - reach), math.exp(min(self.log_ratio + reach, 700))


def log_ratios(top: Samples, bottom: Samples) -> list[float]:
    """For each process, the median log ratio of the samples that shared a round."""
    logs = []
    for tops, bottoms in zip(top, bottom, strict=False):
        if ratios := sorted(map(truediv, tops, bottoms)):
            middle = len(ratios) // 2
            logs.append((math.log(ratios[middle]) + math.log(ratios[~middle])) / 2)
    return logs


def mean_of(logs: Sequence[float]) -> Estimate:
    """The estimate from one log ratio for each process."""
    if len(logs) < 2:
        return Estimate(logs[0])
    error = math.sqrt(variance(logs) / len(logs))
    return Estimate(statistics.fmean(logs), error, len(logs) - 1)


def trimmed_mean_of(logs: Sequence[float], one_in: int = 10) -> Estimate:
    """The mean without 1 / `one_in` of them at each end, with Tukey and McLaughlin's error."""
    if not (cut := len(logs) // one_in):
        return mean_of(logs)
    kept = sorted(logs)[cut:-cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = math.sqrt(variance(winsorised) * (len(logs) - 1) / (len(kept) * (len(kept) - 1)))
    return Estimate(statistics.fmean(kept), error, len(kept) - 1)


# For the gate on commands. Both were chosen, not fitted.
_FEWEST_FOR_OUTLIERS = 14
"""With fewer pairs, the disturbed ones may be the majority and pass for the usual ones."""
_OUTLIER_DEVIATIONS = 5


def without_outliers(logs: Sequence[float]) -> Sequence[float]:
    """The log ratios within five median absolute deviations of their median."""
    if len(logs) < _FEWEST_FOR_OUTLIERS:
        return logs
    middle = statistics.median(logs)
    reach = _OUTLIER_DEVIATIONS * statistics.median(abs(each - middle) for each in logs)
    return [each for each in logs if abs(each - middle) <= reach] if reach else logs


def paired(top: Samples, bottom: Samples) -> Estimate:
    """top / bottom, for rows that were interleaved."""
    return mean_of(log_ratios(top, bottom))


def paired_difference(top: Samples, bottom: Samples) -> float:
    """The median of top - bottom, for rows that were interleaved."""
    return statistics.median(
        a - b
        for tops, bottoms in zip(top, bottom, strict=False)
        for a, b in zip(tops, bottoms, strict=False)
    )


def variance(values: Sequence[float]) -> float:
    mean = statistics.fmean(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)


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
    denominator = sum(error.variance**2 / error.freedom for error in errors)
    most = sum(error.freedom for error in errors if error.freedom < math.inf)
    return Estimate(
        log_ratio, math.sqrt(total), min(total**2 / denominator, most) if denominator else most
    )
