"""Counts that repeat closely enough to need no interval."""

from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric


def by_counts(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    return Evidence(metric, base, head, plain_look(base, head), margin=1)
