"""Which candidates clearly lose, and which cannot be told from the leader."""

import math
import statistics
from collections.abc import Mapping, Sequence

from sycl_bench.stats.ratios import Estimate, mean_of

_LOSING_ALPHA = 0.05
# One process can favour a candidate by about this much, however many rounds it runs.
_PROCESS_BIAS = 1.02

Costs = Mapping[str, Sequence[float]]
"""By candidate. Equal indices were measured side by side."""


def ranked(costs: Costs) -> list[str]:
    """Cheapest first, by each cost relative to the others of its round."""
    typical = [statistics.median(each) for each in zip(*costs.values(), strict=False)]
    return sorted(costs, key=lambda name: against(costs[name], typical).log_ratio)


def survivors(costs: Costs) -> list[str]:
    """The leader, then those that are not clearly behind it."""
    order = ranked(costs)
    return [name for name in order if not _behind(costs[name], costs[order[0]], _PROCESS_BIAS)]


def tied_with(winner: str, costs: Costs) -> list[str]:
    others = (name for name in ranked(costs) if name != winner)
    return [name for name in others if not _behind(costs[name], costs[winner], 1)]


def against(costs: Sequence[float], others: Sequence[float]) -> Estimate:
    """A disturbed round is clipped to three median deviations, so that it decides nothing."""
    logs = [math.log(a / b) for a, b in zip(costs, others, strict=False)]
    middle = statistics.median(logs)
    reach = 3 * statistics.median(abs(log - middle) for log in logs)
    return mean_of([min(max(log, middle - reach), middle + reach) for log in logs])


def _behind(costs: Sequence[float], leader: Sequence[float], margin: float) -> bool:
    interval = against(costs, leader).interval(_LOSING_ALPHA)
    return interval is not None and interval[0] > margin
