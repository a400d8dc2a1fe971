"""Counts that repeat closely enough to need no interval."""

import heapq

from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric, Reason, Why

FUNCTIONS_LISTED = 5


def by_counts(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    old, new = (row.measurements[metric].parts for row in (pair.base, pair.head))
    growth = {name: count - old.get(name, 0) for name, count in new.items()}
    details = (
        Reason(Why.FUNCTION_GREW if name in old else Why.FUNCTION_APPEARED, name, amount=amount)
        for name, amount in heapq.nlargest(FUNCTIONS_LISTED, growth.items(), key=lambda e: e[1])
        if amount >= 0.5
    )
    return Evidence(metric, base, head, plain_look(base, head), margin=1, details=tuple(details))
