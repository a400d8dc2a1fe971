"""Counts that repeat closely enough to need no interval."""

import heapq
from collections.abc import Iterator

from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric, Reason, Why, metrics

FUNCTIONS_LISTED = 5
_TELLING_SHARE = 0.25
"""Header functions change their names with every release, so the runtime's and the headers' are
each listed only if they hold this share of the growth."""


def by_counts(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    owners = (metrics.RUNTIME, metrics.HEADERS) if metric == metrics.INSTRUCTIONS else (metric,)
    grown = (each for owner in owners for each in _grown(pair, owner, head - base))
    details = heapq.nlargest(FUNCTIONS_LISTED, grown, key=lambda reason: reason.amount)
    return Evidence(metric, base, head, plain_look(base, head), margin=1, details=tuple(details))


def _grown(pair: Pair, owner: Metric, total_growth: float) -> Iterator[Reason]:
    old, new = (row.measurements.get(owner) for row in (pair.base, pair.head))
    if old is None or new is None or new.value - old.value < _TELLING_SHARE * total_growth:
        return
    for name, count in new.parts.items():
        if (amount := count - old.parts.get(name, 0)) >= 0.5:
            why = Why.FUNCTION_GREW if name in old.parts else Why.FUNCTION_APPEARED
            yield Reason(why, name, amount=amount)
