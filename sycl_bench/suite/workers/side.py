"""One side's rows on its testbed, and what has been learnt of them."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from sycl_bench.results.recorder import Recorder, of_one_process
from sycl_bench.results.run import NO_WORK_NOTE
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.backends.known import raw_api
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import STUB_REFUSAL, Fault
from sycl_bench.suite.workers.pool import LoopFlag, Sample
from sycl_bench.suite.workers.starter import Pinning
from sycl_bench.suite.workers.testbed import Testbed

T = TypeVar("T")


@dataclass
class ProcessSamples:
    """One row's turns in one worker."""

    values: dict[Metric, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By round."""
    submissions: int = 0
    flags: LoopFlag = LoopFlag.NONE
    long_operations: int = 0
    long_seconds: float = 0
    traced_figures: Mapping[str, float] = field(default_factory=dict)

    def add(self, sample: Sample) -> None:
        for metric, value in sample.values.items():
            self.values[metric].append(value)
        self.submissions += sample.submissions
        self.flags |= sample.flags

    def add_long(self, sample: Sample) -> None:
        self.long_operations += sample.submissions
        self.long_seconds += sample.submissions * sample.values[metrics.MEAN_COMPLETION]

    def measurements(self) -> dict[Metric, Measurement]:
        """As they are saved and judged. A mean is one figure."""
        found = {}
        for metric, rounds in self.values.items():
            kept = [statistics.fmean(rounds)] if metric in metrics.MEANS else rounds
            found[metric] = of_one_process(list(map(_rounded, kept)))
        for name, value in self.traced_figures.items():
            found[metrics.figure(name)] = Measurement(value)
        if self.long_seconds:
            found[metrics.LONG_MEAN] = of_one_process([self.long_seconds / self.long_operations])
        return found


@dataclass
class RowState:
    """A row that has not failed, with what is known of it so far."""

    row: PlannedRow
    route: Route | None = None
    driver_calls: Mapping[str, float] = field(default_factory=dict)
    counts: dict[Metric, Measurement] = field(default_factory=dict)
    flags: list[LoopFlag] = field(default_factory=list)
    """Of each process."""
    long_operations: int = 0
    """In its longest run."""


class WorkerSide:
    def __init__(self, options: Options, rows: Sequence[PlannedRow], progress: Progress) -> None:
        self.testbed = Testbed(options, rows, progress.tell)
        self.recorder = Recorder()
        self.records: dict[RowId, RowState] = {}
        self.progress = progress
        self.spares_rows = False
        """Set during a pass that only adds to a verdict, whose faults may be its tool's."""
        self.binaries = self.testbed.binaries
        """The programs and libraries that its workers are known to load."""
        for row in {row.id: row for row in rows}.values():
            if reason := self.testbed.reason_to_skip(row):
                self.recorder.skip(Skip(row.id, reason))
            else:
                self.records[row.id] = RowState(row)

    def attempt(self, row: PlannedRow, action: Callable[[PlannedRow], T]) -> T | None:
        """None once the row has failed."""
        return self.finish(row, action) if row.id in self.records else None

    def finish(self, row: PlannedRow, action: Callable[[PlannedRow], T]) -> T | None:
        """Like `attempt`, for a request that a worker has already been sent. Its reply must be
        read although the row has meanwhile failed on another core."""
        try:
            return action(row)
        except Fault as fault:
            status = Status(fault.status) if fault.status in set(Status) else Status.CRASHED
            if self.spares_rows or self.records.pop(row.id, None) is None:
                return None
            if fault.status == Fault.SKIPPED:
                self.recorder.skip(Skip(row.id, str(fault)))
            else:
                self.recorder.fail(Failure(row.id, str(fault), status, STUB_REFUSAL in str(fault)))
                self.progress.tell(f"{row.name}: {status}")
            return None

    def add(self, row: PlannedRow, process: ProcessSamples) -> None:
        if state := self.records.get(row.id):
            state.flags.append(process.flags)
            state.long_operations = max(state.long_operations, process.long_operations)
            measured = process.measurements()
            self.recorder.add(Row(row.id, metrics.TIME, measured, submissions=process.submissions))

    def run(self, metric: Metric = metrics.TIME) -> Run:
        """The results so far, to be judged by `metric` where a row has it."""
        run = self.recorder.run(Run((), metric=metric, system=self.testbed.system))
        timed = {row.id: row for row in run.rows}
        states = (state for state in self.records.values() if state.row.id in timed)
        return replace(run, rows=tuple(self._row(s, timed[s.row.id], metric) for s in states))

    def _row(self, state: RowState, timed: Row, metric: Metric) -> Row:
        row, measurements = state.row, {**timed.measurements, **state.counts}
        idle_processes = sum(LoopFlag.NO_WORK in flags for flags in state.flags)
        does_no_work = 2 * idle_processes >= len(state.flags)
        is_idle = replace(timed, route=state.route, note=row.note).submits_nothing
        route = None if does_no_work or is_idle else state.route
        runtime = self.testbed.starter.runtime_of(row.job.worker)
        expected = self.testbed.expected_route(row)
        return replace(
            timed,
            metric=metric if metric in measurements else metrics.TIME,
            measurements=measurements,
            route=route,
            expected_route=expected if route not in (None, expected) else None,
            pinned=self.testbed.pinning(row) is not Pinning.NONE,
            runtime=None if runtime == self.testbed.runtime else runtime.release,
            note=NO_WORK_NOTE if does_no_work else row.note,
            raw_api=raw_api(row.id, self.testbed.system.backend),
            unverified=LoopFlag.UNVERIFIED in state.flags[0],
            driver_calls=state.driver_calls,
        )


def _rounded(seconds: float) -> float:
    """Six digits are more than any clock here resolves, and halve the size of a file."""
    return float(f"{seconds:.6g}")
