"""Pairs of runs of which only one met a busy machine."""

import statistics
from collections.abc import Sequence

FEWEST_PAIRS = 14
"""With fewer, the disturbed pairs may be the majority and pass for the usual ones."""
_DEVIATIONS = 5


def without_outliers(logs: Sequence[float]) -> Sequence[float]:
    """The log ratios within five median absolute deviations of their median."""
    if len(logs) < FEWEST_PAIRS:
        return logs
    middle = statistics.median(logs)
    reach = _DEVIATIONS * statistics.median(abs(each - middle) for each in logs)
    return [each for each in logs if abs(each - middle) <= reach] if reach else logs
