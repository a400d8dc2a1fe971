"""An accepted regression in a history, which would otherwise become the base for the next one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from sycl_bench.judge.comparable import obstacles
from sycl_bench.judge.history.build import as_it_was
from sycl_bench.judge.history.series import Series
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Comparison, Verdict
from sycl_bench.model import Reason, Why
from sycl_bench.stats.changes import SHORTEST_STRETCH


def accepted_days(policy: Policy) -> set[date]:
    return {rule.since for rule in policy.rules if rule.since}


@dataclass
class Rewinder:
    """Takes a series back to before its accepted regression.

    An expired rule does so too, so that its rows fail again as they would against a saved base.
    """

    policy: Policy
    _in_vain: dict[Reason, None] = field(default_factory=dict)

    def __call__(self, series: Series) -> Series:
        rule = self.policy.acceptance(series.id)
        is_judged = self.policy.rows.chooses(series.id) and not series.id.is_floor
        if rule is None or rule.since is None or not is_judged:
            return series
        earlier = as_it_was(series, rule.since)
        if earlier and self._can_stand_for(earlier, series):
            return earlier
        self._in_vain[Reason(Why.NOTHING_BEFORE, series.name, head=str(rule.since))] = None
        return series

    def _can_stand_for(self, earlier: Series, series: Series) -> bool:
        fewest = 1 if series.metric.exact else min(SHORTEST_STRETCH, len(series.points))
        pair = Pair((earlier.latest,), (series.latest,))
        return len(earlier.points) >= fewest and not obstacles(pair, series.metric, self.policy)

    def notes(self, comparisons: Sequence[Comparison]) -> Iterator[Reason]:
        yield from self._in_vain
        accepted = (each.id for each in comparisons if each.verdict is Verdict.ACCEPTED)
        for rule in dict.fromkeys(map(self.policy.acceptance, accepted)):
            if rule and rule.since is None:
                yield Reason(Why.ACCEPTED_ANEW, rule.pattern)
