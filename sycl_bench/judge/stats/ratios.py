"""Ratios with intervals. The process is the unit of replication, never the batch."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from operator import truediv

from sycl_bench.judge.stats.student import critical_value
from sycl_bench.results import Samples

ALPHA = 0.05
_FEWEST_FOR_OUTLIERS = 14
"""With fewer, the disturbed pairs may be the majority and pass for the usual ones."""
_DEVIATIONS = 5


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

    def interval(self, alpha: float = ALPHA) -> tuple[float, float] | None:
        if self.standard_error is None:
            return None
        reach = self.reach(alpha)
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
    """The same without one in so many at each end, with Tukey and McLaughlin's error."""
    if not (cut := len(logs) // one_in):
        return mean_of(logs)
    kept = sorted(logs)[cut:-cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = math.sqrt(variance(winsorised) * (len(logs) - 1) / (len(kept) * (len(kept) - 1)))
    return Estimate(statistics.fmean(kept), error, len(kept) - 1)


def without_outliers(logs: Sequence[float]) -> Sequence[float]:
    """The log ratios within five median absolute deviations of their median."""
    if len(logs) < _FEWEST_FOR_OUTLIERS:
        return logs
    middle = statistics.median(logs)
    reach = _DEVIATIONS * statistics.median(abs(each - middle) for each in logs)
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
