"""Counts of a user's test or command. Threads, hashes and the heap keep them from being exact."""

import math
import statistics
from collections.abc import Sequence

from sycl_bench.judge.evidence import Evidence, plain_test
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.stats.ratios import ALPHA, Estimate, variance
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.results import Metric, Note
from sycl_bench.results.metrics import SMALLEST

_HEAP_DEVIATION, _HEAP_FREEDOM = 0.0025, 8
"""What a pair of Python processes differ by beyond their batches, and how many pairs that knowledge
is worth. From cattrs' 64 tests, whose tail reaches 1.5% between two hash seeds."""
_ALARM_ALPHA_FOR_BATCHES, _ALARM_ALPHA_FOR_RUNS = 1e-5, 1e-3
"""The first lets one pair fail a test from 2.4%, and so clears that tail."""
_NOT_SETTLED = Note(
    "count_varies",
    "its count varies too much to tell on which side of the threshold it lies",
    "more runs, or a wider --threshold",
)


def by_repeated_counts(pair: Pair, metric: Metric) -> Evidence:
    """A test has several batches in each process, and a command one count for each run."""
    values = pair.values(metric)
    base, head = (
        [process for reading in readings for process in reading.row.samples(metric)]
        for readings in pair.holding(metric)
    )
    pairs = min(len(base), len(head))
    log_ratio = plain_test(*values)[0].estimate.log_ratio
    if any(len(process) > 1 for process in (*base, *head)):
        spread, freedom = _of_batches(base, head, metric), _HEAP_FREEDOM + pairs - 1
        alarm_alpha = _ALARM_ALPHA_FOR_BATCHES
    elif pairs > 1:
        spread = math.sqrt(variance(_levels(base)) + variance(_levels(head)))
        freedom, alarm_alpha = len(base) + len(head) - 2, _ALARM_ALPHA_FOR_RUNS
    else:  # Nothing shows how far it repeats.
        test = InterimTest(Estimate(log_ratio), pairs=pairs)
        return Evidence(metric, *values, (test,), doubt=_NOT_SETTLED)
    if spread == 0:
        return Evidence(metric, *values, plain_test(*values), margin=1)
    estimate = Estimate(log_ratio, spread / math.sqrt(pairs), freedom)
    test = InterimTest(estimate, ALPHA, alarm_alpha, pairs)
    return Evidence(metric, *values, (test,), doubt=_NOT_SETTLED)


def _of_batches(
    base: Sequence[Sequence[float]], head: Sequence[Sequence[float]], metric: Metric
) -> float:
    """The standard deviation of one pair's log ratio. The sides make the same calls, so what makes
    one batch dearer than the next, such as a list that grows, mostly does so on both."""
    ratios = (_differences(_logs(old), _logs(new)) for old, new in zip(base, head, strict=False))
    within = statistics.fmean(variance(each) / len(each) if each[1:] else 0 for each in ratios)
    expected = within + (_HEAP_DEVIATION**2 if metric.unit == "instructions" else 0)
    logs = _differences(_levels(base), _levels(head))
    seen = variance(logs) if logs[1:] else 0
    pooled = (_HEAP_FREEDOM * expected + seen * (len(logs) - 1)) / (_HEAP_FREEDOM + len(logs) - 1)
    return math.sqrt(max(pooled, seen))  # A test with random data varies far more than the heap.


def _differences(base: Sequence[float], head: Sequence[float]) -> list[float]:
    return [new - old for old, new in zip(base, head, strict=False)]


def _levels(processes: Sequence[Sequence[float]]) -> list[float]:
    return _logs([statistics.median_low(each) for each in processes])


def _logs(counts: Sequence[float]) -> list[float]:
    return [math.log(max(count, SMALLEST)) for count in counts]
