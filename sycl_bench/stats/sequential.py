"""Verdicts on pairs of processes that keep arriving, with error control across repeated looks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sycl_bench.judge.verdicts import Verdict, judge
from sycl_bench.stats.ratios import ALPHA, Estimate, mean_of

FEWEST_PAIRS = 5
_GROWTH = 1.4
_FIRST_SHARE = 0.3


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    estimate: Estimate
    alpha: float
    pairs: int

    def pairs_needed(self, threshold_percent: float) -> int | None:
        """Roughly how many pairs would settle it, if the estimate and the spread held."""
        interval = self.estimate.interval(self.alpha)
        log_ratio = self.estimate.log_ratio
        room = math.log1p(threshold_percent / 100) - log_ratio
        distance = room if room > 0 else log_ratio
        if interval is None or self.pairs < FEWEST_PAIRS or distance == 0:
            return None
        reach = math.log(interval[1]) - log_ratio
        return max(math.ceil(self.pairs * (reach / distance) ** 2), math.ceil(self.pairs * _GROWTH))


def decide(logs: Sequence[float], threshold_percent: float, rows: int, final: bool) -> Decision:
    """The first clear verdict on `logs`, one head / base log ratio for each pair of processes.

    Looks come at 5, 7, 10, 14... pairs, and each spends 30% of the error rate that is left, so
    that all of them together stay within ALPHA. A `final` look takes what came since the last.
    """
    pairs, alpha = FEWEST_PAIRS, ALPHA * _FIRST_SHARE
    while True:
        used = min(pairs, len(logs))
        estimate = mean_of(logs[:used])
        may_look = used == pairs or (final and used >= FEWEST_PAIRS)
        verdict = judge(estimate, threshold_percent, rows, alpha) if may_look else None
        if used == len(logs) or verdict not in (None, Verdict.INCONCLUSIVE):
            return Decision(verdict or Verdict.INCONCLUSIVE, estimate, alpha, used)
        pairs, alpha = math.ceil(pairs * _GROWTH), alpha * (1 - _FIRST_SHARE)
