"""One generation of long-lived workers, of which one works at a time."""

import statistics
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from sycl_bench.cases.case import PlannedRow
from sycl_bench.errors import UsageError
from sycl_bench.measure.callgrind import kept_path, take_counts
from sycl_bench.measure.process import WorkerProcess
from sycl_bench.measure.testbed import Testbed
from sycl_bench.measure.workers import START_SECONDS, Profile, Role
from sycl_bench.model import Measurement, Metric, Route, Status, metrics
from sycl_bench.native.module import CALLGRIND, PROBE
from sycl_bench.protocol import messages
from sycl_bench.protocol.batches import Batch, Fault, Span

# The runtime draws its whole graph for each scheduler submission, so the probe stays short.
_PROBED_SUBMISSIONS = 8
_WATCHED_SUBMISSIONS = 4096
_VALGRIND_SLOWDOWN = 10


class OutOfTime(Exception):
    """The testbed's deadline has passed, which is no fault of a row."""


@dataclass(frozen=True)
class Sample:
    """One turn of one row."""

    values: Mapping[Metric, float]
    submissions: int
    """In all of the turn's timed batches."""


class Pool:
    """Starts workers as rows need them. Any call may raise Fault, which costs its worker."""

    def __init__(self, testbed: Testbed, role: Role = Role.PLAIN) -> None:
        self._testbed = testbed
        self._role = role
        self._workers: dict[tuple[Profile, str], WorkerProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        while self._workers:
            self._workers.popitem()[1].stop(gently=error is None and self._role is not Role.COUNT)

    def prepare(self, row: PlannedRow) -> None:
        """Start the row's worker and warm the row up, unless it needs an untouched process."""
        if not row.case.effort.fresh:
            with self._worker_for(row):
                pass

    def turn(self, row: PlannedRow) -> Sample:
        effort = row.case.effort
        batches = self._ask(
            row, messages.Turn(row.name, row.count, effort.warm_ups, effort.batches)
        )
        sample = _sample(batches)
        for limit in row.case.limits:
            if (value := sample.values[metrics.figure(limit.figure)]) > limit.most:
                message = f"{limit.figure} is {value:.1f} a submission; the limit is {limit.most:g}"
                raise Fault(limit.status, message)
        return sample

    def probe(self, row: PlannedRow) -> Route:
        count, library = min(row.count, _PROBED_SUBMISSIONS), str(self._testbed.library(PROBE))
        seen = self._ask(row, messages.Probe(row.name, count, library))
        return Route(handler=seen.handlers > 0, scheduler=seen.scheduled > 0)

    def count(self, row: PlannedRow) -> dict[Metric, Measurement]:
        count, library = min(row.count, _WATCHED_SUBMISSIONS), str(self._testbed.library(CALLGRIND))
        request = messages.Count(row.name, count, row.case.effort.warm_ups, library)
        with self._worker_for(row) as worker:
            batch = worker.ask(request, self._seconds_left(row))
        keep_as = kept_path(self._testbed.options.callgrind_folder, row.name)
        return take_counts(worker.scratch, batch.submissions, keep_as)

    def trace(self, row: PlannedRow) -> list[Span]:
        profiled = row.profiled()
        return self._ask(
            profiled, messages.Trace(profiled.name, min(row.count, _WATCHED_SUBMISSIONS))
        )

    def _ask(self, row: PlannedRow, request: messages.Request[messages.Reply]) -> messages.Reply:
        with self._worker_for(row) as worker:
            return worker.ask(request, self._seconds_left(row))

    @contextmanager
    def _worker_for(self, row: PlannedRow) -> Iterator[WorkerProcess]:
        """The worker that serves `row`, with the row prepared in it."""
        fresh = row.case.effort.fresh
        profile = Profile(row.job.worker, self._testbed.pinning(row), self._role, cold=fresh)
        alone = fresh or self._testbed.options.process_each
        key = profile, row.name if alone else row.worker_name
        self._seconds_left(row)
        for used_profile, name in list(self._workers):
            if used_profile.cold:
                self._workers.pop((used_profile, name)).stop(gently=self._role is not Role.COUNT)
        if key not in self._workers:
            self._workers[key] = self._testbed.start(profile)
            if self._role is Role.PROBE:
                self._check_witnesses(self._workers[key])
        worker = self._workers[key]
        try:
            if row.id not in worker.prepared:
                warm_up = self._testbed.preparation(row, self._warm_up_count(row))
                worker.ask(warm_up, self._seconds_left(row))
                worker.prepared.add(row.id)
            yield worker
        except Fault as fault:
            self._workers.pop(key).stop(gently=False)
            if fault.status == Fault.UNUSABLE:
                raise UsageError(f"cannot measure {row.name}: {fault}") from fault
            if fault.status == Status.TIMEOUT:
                self._seconds_left(row)
            raise

    def _warm_up_count(self, row: PlannedRow) -> int:
        if row.case.effort.fresh:
            return 0
        return min(row.count, _PROBED_SUBMISSIONS) if self._role is Role.PROBE else row.count

    def _check_witnesses(self, worker: WorkerProcess) -> None:
        """A blind witness would make every row look direct, or look as if it bypassed."""
        try:
            request = messages.Probe(None, 1, str(self._testbed.library(PROBE)))
            seen = worker.ask(request, START_SECONDS)
        except Fault as fault:
            raise UsageError(f"routes cannot be observed: a host task failed: {fault}") from fault
        if not seen.handlers:
            raise UsageError(
                "routes cannot be observed: the probe missed a known handler. libsycl must call "
                "handler::finalize through its PLT, so build it without -Bsymbolic"
            )
        if not seen.scheduled:
            raise UsageError(
                "routes cannot be observed: a known scheduler submission left no graph in "
                f"{worker.scratch.parent}. Check that the disk is not full, and that this runtime "
                "obeys SYCL_PRINT_EXECUTION_GRAPH"
            )

    def _seconds_left(self, row: PlannedRow) -> float:
        """For one request. Raises OutOfTime if there are none."""
        if (left := self._testbed.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        slowdown = _VALGRIND_SLOWDOWN if self._role is Role.COUNT else 1
        return min(left, self._testbed.timeout_seconds(row) * slowdown)


def _sample(batches: list[Batch]) -> Sample:
    submit = [batch.submit_seconds / batch.submissions for batch in batches]
    complete = [batch.complete_seconds / batch.submissions for batch in batches]
    values = {
        metrics.TIME: statistics.median(submit),
        metrics.COMPLETION: statistics.median(complete),
        metrics.MEAN: statistics.fmean(submit),
        metrics.MEAN_COMPLETION: statistics.fmean(complete),
    }
    for name in batches[0].figures:
        values[metrics.figure(name)] = statistics.median(batch.figures[name] for batch in batches)
    return Sample(values, sum(batch.submissions for batch in batches))
