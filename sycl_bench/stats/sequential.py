"""Looking at pairs of processes as they arrive, within one error rate for all looks together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sycl_bench.stats.ratios import ALPHA, Estimate, mean_of

FEWEST_PAIRS = 5
_GROWTH = 1.4
_SHARE = 0.3


@dataclass(frozen=True)
class Look:
    """An estimate, with the error rate that may be spent on it."""

    estimate: Estimate
    alpha: float = ALPHA
    pairs: int = 0
    binding: bool = True
    """False between the planned looks, where the estimate may be shown and decides nothing."""


def looks(logs: Sequence[float], final: bool) -> tuple[Look, ...]:
    """`logs` holds a log ratio for each pair. The last look takes them all.

    Looks are planned at 5, 7, 10, 14... pairs, and each spends 30% of the error rate that is left.
    A `final` look that comes early takes the place of the next planned one.
    """
    found = []
    planned, alpha = FEWEST_PAIRS, ALPHA * _SHARE
    while planned < len(logs):
        found.append(Look(mean_of(logs[:planned]), alpha, planned))
        planned, alpha = math.ceil(planned * _GROWTH), alpha * (1 - _SHARE)
    binding = planned == len(logs) or (final and len(logs) >= FEWEST_PAIRS)
    return (*found, Look(mean_of(logs), alpha, len(logs), binding))


def pairs_needed(look: Look, threshold_percent: float) -> int:
    """Roughly how many pairs would settle a row, if its estimate and its spread held."""
    log_ratio = look.estimate.log_ratio
    room = math.log1p(threshold_percent / 100) - log_ratio
    distance = room if room > 0 else log_ratio
    if look.estimate.standard_error is None or look.pairs < FEWEST_PAIRS or distance == 0:
        return 2 * max(FEWEST_PAIRS, look.pairs)
    reach = look.estimate.reach(look.alpha)
    return math.ceil(look.pairs * max((reach / distance) ** 2, _GROWTH))
