"""Ratios between two runs that were not measured side by side."""

import math
import statistics
from collections.abc import Sequence

from sycl_bench.formats.fields import SMALLEST
from sycl_bench.judge.verdicts import Verdict
from sycl_bench.stats.ratios import Estimate, variance

MACHINE_DRIFT = 2.0
"""The factor by which a shared machine's raw times move between runs of the same code."""
_ROUNDING = 1 + 1e-12
"""Keeps a change of exactly the threshold from passing it in floating point."""


def quotient(top: float, bottom: float) -> float | None:
    if bottom < SMALLEST:
        return 1.0 if top < SMALLEST else None
    return top / bottom


def on_threshold(cost: float, base_cost: float, threshold_percent: float) -> Verdict:
    """The verdict where there is no interval."""
    limit = (1 + threshold_percent / 100) * _ROUNDING
    if cost > base_cost * limit:
        return Verdict.SLOWER
    return Verdict.FASTER if base_cost > cost * limit else Verdict.SAME


def beyond_drift(cost: float, base_cost: float, threshold_percent: float) -> Verdict | None:
    """`slower` or `faster` for a raw change too large to be the machine's, else None."""
    verdict = on_threshold(cost, base_cost, max(threshold_percent, (MACHINE_DRIFT - 1) * 100))
    return None if verdict is Verdict.SAME else verdict


def welch(log_ratio: float, sides: Sequence[tuple[float, int]], drift: float = 0) -> Estimate:
    """Attach Welch's error to `log_ratio`, from each side's (variance of logs, sample size).

    `drift` is one more independent error, which no number of samples shrinks.
    """
    if any(size < 2 for _, size in sides):
        return Estimate(log_ratio)
    total = sum(spread / size for spread, size in sides) + drift**2
    doubt = sum((spread / size) ** 2 / (size - 1) for spread, size in sides)
    most = sum(size - 1 for _, size in sides)
    return Estimate(log_ratio, math.sqrt(total), min(total**2 / doubt, most) if doubt else most)


def between_processes(head: Sequence[float], base: Sequence[float], drift: float) -> Estimate:
    """head / base by Yuen's trimmed means, from one log figure for each process.

    A process that a neighbour disturbed throughout would otherwise widen the whole interval.
    """
    (head_mean, head_side), (base_mean, base_side) = _trimmed(head), _trimmed(base)
    return welch(head_mean - base_mean, (head_side, base_side), drift)


def _trimmed(logs: Sequence[float]) -> tuple[float, tuple[float, int]]:
    """The mean without the outer fifths, and the variance and size that stand for it in `welch`."""
    cut = len(logs) // 5
    kept = sorted(logs)[cut : len(logs) - cut]
    if len(kept) < 2:
        return kept[0], (0, 1)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    spread = variance(winsorised) * (len(logs) - 1) / (len(kept) - 1)
    return statistics.fmean(kept), (spread, len(kept))
