"""Making one `Run` of what many processes have measured."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from sycl_bench.results.identity import RowId
from sycl_bench.results.metrics import PROGRAM_INSTRUCTIONS, Metric
from sycl_bench.results.run import Failure, Measurement, Row, Run, Skip


@dataclass
class Recorder:
    """What one side has shown so far. The sides' processes pair by their order."""

    processes: dict[RowId, list[Row]] = field(default_factory=dict)
    """Each row as each process measured it."""
    skipped: dict[RowId, Skip] = field(default_factory=dict)
    failures: dict[RowId, Failure] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        if row.id not in self.failures:
            self.skipped.pop(row.id, None)
            self.processes.setdefault(row.id, []).append(row)

    def skip(self, skip: Skip) -> None:
        if skip.id not in self.failures:
            self.skipped[skip.id] = skip

    def fail(self, failure: Failure) -> None:
        """A row that has failed loses every figure that it had."""
        self.failures[failure.id] = failure
        self.processes.pop(failure.id, None)
        self.skipped.pop(failure.id, None)

    def run(self, facts: Run) -> Run:
        """`facts` gives all but the rows."""
        return replace(
            facts,
            rows=tuple(map(_pooled, self.processes.values())),
            skipped=tuple(self.skipped.values()),
            failures=tuple(self.failures.values()),
        )


def of_one_process(rounds: Sequence[float]) -> Measurement:
    return Measurement(statistics.median(rounds), (tuple(rounds),))


def _pooled(processes: Sequence[Row]) -> Row:
    """Each metric has a sample from every process that measured it."""
    by_metric: dict[Metric, list[Measurement]] = {}
    for row in processes:
        for metric, measurement in row.measurements.items():
            by_metric.setdefault(metric, []).append(measurement)
    return replace(
        processes[-1],
        measurements={metric: _typical(metric, each) for metric, each in by_metric.items()},
        submissions=sum(row.submissions for row in processes),
    )


def _typical(metric: Metric, measured: Sequence[Measurement]) -> Measurement:
    samples = tuple(rounds for each in measured for rounds in each.samples)
    is_one_each = len(samples) == len(measured) and all(len(rounds) == 1 for rounds in samples)
    values = [each.value for each in measured] if is_one_each or not samples else chain(*samples)
    if metric.is_mean:
        return replace(measured[-1], value=statistics.fmean(values), samples=samples)
    median = statistics.median_low if metric.by_site else statistics.median
    parts = _typical_parts(measured) if metric == PROGRAM_INSTRUCTIONS else measured[-1].parts
    return replace(measured[-1], value=median(values), samples=samples, parts=parts)


def _typical_parts(measured: Sequence[Measurement]) -> Mapping[str, float]:
    """A program's count varies, so these are from the one or two processes at its median."""
    ordered = sorted(measured, key=lambda each: each.value)
    low, high = ordered[(len(ordered) - 1) // 2].parts, ordered[len(ordered) // 2].parts
    return {name: (low.get(name, 0) + high.get(name, 0)) / 2 for name in {**low, **high}}
