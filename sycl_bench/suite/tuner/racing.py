"""Which candidates clearly lose, and which cannot be told from the leader."""

import math
import statistics
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

from sycl_bench.judge.stats.ratios import ALPHA, Estimate, mean_of, trimmed_level

RACE_MARGIN = 1.05
"""One process can favour one of two equal candidates by this much, however many rounds it runs."""

Name = TypeVar("Name", bound=Hashable)
Costs = Mapping[Name, Sequence[float]]
"""By candidate. Equal indices were measured side by side."""


def ranked(costs: Costs[Name]) -> list[Name]:
    """Cheapest first, by each cost relative to the others of its round."""
    typical = [statistics.median(each) for each in zip(*costs.values(), strict=False)]
    return sorted(costs, key=lambda name: _trimmed(_logs(costs[name], typical)).log_ratio)


def survivors(costs: Costs[Name]) -> list[Name]:
    """From the rounds of one process: the leader, then those that are not clearly behind it."""
    order = ranked(costs)
    alpha = ALPHA / max(len(order) - 1, 1)
    return [
        name
        for name in order
        if not _exceeds(_trimmed(_logs(costs[name], costs[order[0]])), RACE_MARGIN, alpha)
    ]


def tied_with(winner: Name, costs: Costs[Name]) -> list[Name]:
    """From one cost for each process. Equal candidates are all tied 19 times in 20 or more.

    The winner was picked on these very costs, so the error rate is shared by every pair.
    """
    alpha = ALPHA / max(math.comb(len(costs), 2), 1)
    return [
        name
        for name in ranked(costs)
        if name != winner and not _exceeds(mean_of(_logs(costs[name], costs[winner])), 1, alpha)
    ]


def _logs(costs: Sequence[float], others: Sequence[float]) -> list[float]:
    return [math.log(cost / other) for cost, other in zip(costs, others, strict=False)]


def _trimmed(logs: Sequence[float]) -> Estimate:
    """A disturbed round decides nothing."""
    level = trimmed_level(logs)
    if not level.errors:
        return Estimate(level.log_value)
    (error,) = level.errors
    return Estimate(level.log_value, math.sqrt(error.variance), error.freedom)


def _exceeds(estimate: Estimate, limit: float, alpha: float) -> bool:
    interval = estimate.interval(alpha)
    return interval is not None and interval[0] > limit
