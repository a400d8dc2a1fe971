"""Everything learnt about a list of rows on one testbed, and the passes that learn it."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TypeVar

from sycl_bench.results import (
    Failure,
    Measurement,
    Metric,
    Route,
    Row,
    RowId,
    Run,
    Skip,
    Status,
    metrics,
)
from sycl_bench.results.metrics import TABLE
from sycl_bench.results.run import NO_WORK_NOTE
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.backends.known import raw_api
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import STUB_REFUSAL, Fault
from sycl_bench.suite.workers.pool import Sample
from sycl_bench.suite.workers.starter import Pinning
from sycl_bench.suite.workers.testbed import Testbed

T = TypeVar("T")


@dataclass
class Process:
    """One row's turns in one worker."""

    values: dict[Metric, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By round."""
    submissions: int = 0
    long_operations: int = 0
    long_seconds: float = 0
    traced_figures: Mapping[str, float] = field(default_factory=dict)

    def add(self, sample: Sample) -> None:
        for metric, value in sample.values.items():
            self.values[metric].append(value)
        self.submissions += sample.submissions

    def add_long(self, sample: Sample) -> None:
        self.long_operations += sample.submissions
        self.long_seconds += sample.submissions * sample.values[metrics.MEAN_COMPLETION]

    @cached_property
    def kept(self) -> dict[Metric, tuple[float, ...]]:
        """As they are saved and judged, once the process has ended. A mean is one figure."""
        return {
            metric: tuple(map(_kept, [statistics.fmean(each)] if metric in metrics.MEANS else each))
            for metric, each in self.values.items()
        }


@dataclass
class Record:
    """A row that has not failed, with what is known of it so far."""

    row: PlannedRow
    route: Route | None = None
    driver_calls: Mapping[str, float] = field(default_factory=dict)
    counts: dict[Metric, Measurement] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)


class Recorder:
    def __init__(self, options: Options, rows: Sequence[PlannedRow], progress: Progress) -> None:
        self.testbed = Testbed(options, rows, progress.tell)
        self.records: dict[RowId, Record] = {}
        self.skipped: list[Skip] = []
        self.failures: list[Failure] = []
        self.progress = progress
        for row in {row.id: row for row in rows}.values():
            if reason := self.testbed.reason_to_skip(row):
                self.skipped.append(Skip(row.id, reason))
            else:
                self.records[row.id] = Record(row)

    def attempt(self, row: PlannedRow, action: Callable[[PlannedRow], T]) -> T | None:
        """None once the row has failed, which also takes away every figure it had."""
        if row.id not in self.records:
            return None
        try:
            return action(row)
        except Fault as fault:
            status = Status(fault.status) if fault.status in set(Status) else Status.CRASHED
            if self.records.pop(row.id, None):  # unless it has just failed on another core too
                self.failures.append(
                    Failure(row.id, str(fault), status, STUB_REFUSAL in str(fault))
                )
                self.progress.tell(f"{row.name}: {status}")
            return None

    def run(self, metric: Metric = metrics.TIME) -> Run:
        """The results so far, to be judged by `metric` where a row has it."""
        return Run(
            tuple(self._row(each, metric) for each in self.records.values() if each.processes),
            metric=metric,
            system=self.testbed.system,
            skipped=tuple(self.skipped),
            failures=tuple(self.failures),
        )

    def _row(self, record: Record, metric: Metric) -> Row:
        row, processes = record.row, record.processes
        measurements = {each: _measurement(each, processes) for each in processes[0].values}
        for name in processes[0].traced_figures:
            values = (
                each.traced_figures[name] for each in processes if name in each.traced_figures
            )
            measurements[metrics.figure(name)] = Measurement(statistics.median(values))
        if long := [
            each.long_seconds / each.long_operations for each in processes if each.long_seconds
        ]:
            measurements[metrics.LONG_MEAN] = Measurement.of_means(long)
        measurements |= record.counts
        unverified = measurements.pop(metrics.UNVERIFIED, None) is not None
        no_work = measurements.pop(metrics.NO_WORK, None)
        does_no_work = no_work is not None and no_work.value > 0
        route = None if does_no_work else record.route
        runtime = self.testbed.starter.runtime_of(row.job.worker)
        expected = self.testbed.expected_route(row)
        return Row(
            row.id,
            metric if metric in measurements else metrics.TIME,
            measurements,
            route=route,
            expected_route=expected if route not in (None, expected) else None,
            submissions=sum(process.submissions for process in processes),
            pinned=self.testbed.pinning(row) is not Pinning.NONE,
            runtime=None if runtime == self.testbed.runtime else runtime.release,
            note=NO_WORK_NOTE if does_no_work else row.note,
            raw_api=raw_api(row.id, self.testbed.system.backend),
            unverified=unverified,
            driver_calls=record.driver_calls,
        )


def _measurement(metric: Metric, processes: list[Process]) -> Measurement:
    samples = tuple(process.kept[metric] for process in processes)
    if metric in metrics.MEANS:
        return Measurement.of_means(list(chain(*samples)))
    return Measurement(statistics.median(chain(*samples)), samples if metric.name in TABLE else ())


def _kept(seconds: float) -> float:
    """Six digits are more than any clock here resolves, and halve the size of a file."""
    return float(f"{seconds:.6g}")
