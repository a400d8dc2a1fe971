"""Made-up rows and histories, for the benchmarks and tests that need no device."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from sycl_bench.judge.history.gate import compare_with_history
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.results import Measurement, Params, Route, Row, RowId, Run, Samples, metrics


def sampled(samples: Samples) -> Measurement:
    return Measurement(statistics.median(chain(*samples)), samples)


def timed_row(params: Params, samples: Samples, route: Route | None) -> Row:
    measurements = dict.fromkeys((metrics.TIME, metrics.COMPLETION), sampled(samples))
    return Row(RowId.of_case(params), metrics.TIME, measurements, route, pinned=True)


def gate_in_memory(past: Iterable[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    """The history gate, on runs that are not in files."""
    runs = {str(index): replace(run, source=str(index)) for index, run in enumerate(past)}
    return compare_with_history(runs.values(), head, policy, runs.__getitem__)
