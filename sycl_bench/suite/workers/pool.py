"""One generation of long-lived workers, of which one works at a time."""

import statistics
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Flag, auto
from functools import lru_cache
from operator import truediv
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from sycl_bench.errors import UsageError
from sycl_bench.results import Measurement, Metric, Route, Status, metrics
from sycl_bench.runtime.layout import AS_BUILT, Layout
from sycl_bench.suite import protocol
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.counting.callgrind import kept_path, take_counts
from sycl_bench.suite.modules import CALLGRIND, COPY_CODE, PROBE, SAMPLER
from sycl_bench.suite.protocol import Fault, Reply, Span
from sycl_bench.suite.workers.process import WorkerProcess
from sycl_bench.suite.workers.starter import START_SECONDS, Role, WorkerSettings
from sycl_bench.suite.workers.testbed import Testbed

# The runtime draws its whole graph for each scheduler submission, so the probe stays short.
_PROBED_SUBMISSIONS = 8
_WATCHED_SUBMISSIONS = 4096
_VALGRIND_SLOWDOWN = 10


class OutOfTime(Exception):
    """The testbed's deadline has passed, which is no fault of a row."""


class LoopFlag(Flag):
    """What a user's loop says of itself. A worker sends each among the figures, as 0 or 1."""

    NONE = 0
    UNVERIFIED = auto()
    """It has no check of its result."""
    NO_WORK = auto()
    """The compiler has removed it."""


_LOOP_FLAGS = {"unverified": LoopFlag.UNVERIFIED, "no_work": LoopFlag.NO_WORK}


class Sample(NamedTuple):
    """One turn of one row."""

    values: Mapping[Metric, float]
    submissions: int
    """In all of the turn's timed batches."""
    flags: LoopFlag = LoopFlag.NONE


class _Place(NamedTuple):
    """Rows with equal places share a worker."""

    profile: WorkerSettings
    name: str


class Pool:
    """Starts workers as rows need them. Any call may raise Fault, which costs its worker."""

    def __init__(
        self,
        testbed: Testbed,
        role: Role = Role.PLAIN,
        cpu: int | None = None,
        layout: Layout = AS_BUILT,
    ) -> None:
        """Pinned rows run on `cpu`."""
        self._testbed = testbed
        self._role = role
        self._layout = layout
        self._cpu = testbed.cpus[0] if cpu is None else cpu
        self._workers: dict[_Place, WorkerProcess] = {}
        self._starting: set[_Place] = set()
        self._begun: set[PlannedRow] = set()
        self._ready: dict[PlannedRow, WorkerProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.stop(gently=error is None)

    def stop(self, gently: bool) -> None:
        while self._workers:
            self._drop(next(iter(self._workers)), gently)

    def prepare_ahead(self, rows: Sequence[PlannedRow]) -> None:
        """Begin, without waiting, what `prepare` must then finish for each row in this order."""
        for row in rows:
            place = self._place(row)
            if not (place.profile.cold or row in self._begun):
                self._begun.add(row)
                self._spawned(place, row).post(self._preparation(row))

    def prepare(self, row: PlannedRow) -> None:
        """Start the row's worker and warm the row up, unless it needs an untouched process."""
        if not row.case.effort.fresh:
            self._worker_for(row)

    def dismiss(self) -> None:
        """Let the workers exit while another pool's do."""
        for worker in self._workers.values():
            worker.dismiss()

    def copy_code(self) -> None:
        """Once the rows are prepared, give each worker its own copy of the code that they ran."""
        request = protocol.CopyCode(str(self._testbed.library(COPY_CODE)))
        for worker in set(self._ready.values()):
            with suppress(Fault):  # A worker that has died fails its row's next turn.
                self._testbed.shares_code |= not worker.ask(request, START_SECONDS)

    def binaries(self) -> set[Path]:
        """The programs and libraries that its workers have loaded."""
        found: set[Path] = set()
        for worker in set(self._ready.values()):
            with suppress(Fault):
                found.update(map(Path, worker.ask(protocol.Inspect([], []), START_SECONDS).mapped))
        return found

    def play(self, row: PlannedRow, batches: int | None = None) -> bytes:
        """Let the row take its usual turn, or one of `batches`. `sample_of` reads the reply."""
        return self._answer(row, self._worker_for(row), _turn(row, batches))

    def probe(self, row: PlannedRow) -> tuple[Route, dict[str, float]]:
        """The route, and the calls per submission that a stub driver took."""
        count, library = min(row.count, _PROBED_SUBMISSIONS), str(self._testbed.library(PROBE))
        seen = self._ask(row, protocol.Probe(row.name, count, library))
        route = Route(handler=seen.handlers > 0, scheduler=seen.scheduled > 0)
        calls = Counter(seen.driver_calls.splitlines())
        return route, {name: times / count for name, times in sorted(calls.items())}

    def count_ahead(self, row: PlannedRow) -> None:
        """Begin, without waiting, what `count` must finish next."""
        self._worker_for(row).post(self._counting(row))

    def count(self, row: PlannedRow) -> dict[Metric, Measurement]:
        worker = self._ready.get(row) or self._worker_for(row)
        (submissions,) = protocol.decode(self._answer(row, worker, self._counting(row))).submissions
        keep_as = kept_path(self._testbed.options.callgrind_folder, row.name)
        return take_counts(worker.scratch, submissions, keep_as)

    def sample(self, row: PlannedRow, batches: int) -> protocol.Sampled:
        warm_ups, library = row.case.effort.warm_ups, str(self._testbed.library(SAMPLER))
        return self._ask(row, protocol.SampleTurn(row.name, row.count, warm_ups, batches, library))

    def trace(self, row: PlannedRow) -> list[Span]:
        profiled = row.profiled()
        return self._ask(
            profiled, protocol.Trace(profiled.name, min(row.count, _WATCHED_SUBMISSIONS))
        )

    def _counting(self, row: PlannedRow) -> protocol.Count:
        count, library = min(row.count, _WATCHED_SUBMISSIONS), str(self._testbed.library(CALLGRIND))
        return protocol.Count(row.name, count, row.case.effort.warm_ups, library)

    def _preparation(self, row: PlannedRow) -> protocol.Prepare:
        return self._testbed.preparation(row, self._warm_up_count(row))

    def _ask(self, row: PlannedRow, request: protocol.Request[Reply]) -> Reply:
        return cast(Reply, protocol.decode(self._answer(row, self._worker_for(row), request)))

    def _answer(
        self, row: PlannedRow, worker: WorkerProcess, request: protocol.Request[Any]
    ) -> bytes:
        try:
            return worker.exchange(request, self._seconds_left(row))
        except Fault as fault:
            if fault.status != Fault.SKIPPED:
                self._drop(self._place(row), gently=False)
            if fault.status == Fault.UNUSABLE:
                raise UsageError(f"cannot measure {row.name}: {fault}") from fault
            if fault.status == Status.TIMEOUT:
                self._seconds_left(row)
            raise

    def _place(self, row: PlannedRow) -> _Place:
        job, fresh = row.job, row.case.effort.fresh
        pinning, in_python = self._testbed.pinning(row), job.provider is not None
        profile = WorkerSettings(job.worker, pinning, self._role, fresh, in_python, self._cpu)
        alone = fresh or self._testbed.options.process_each
        return _Place(profile, row.name if alone else row.worker_name)

    def _worker_for(self, row: PlannedRow) -> WorkerProcess:
        """The worker that serves `row`, with the row prepared in it."""
        if row in self._ready and not row.case.effort.fresh:
            return self._ready[row]
        for used in [place for place in self._workers if place.profile.cold]:
            self._drop(used, gently=True)
        place = self._place(row)
        worker = self._spawned(place, row)
        if place in self._starting:
            self._starting.remove(place)
            with self._testbed.starting(place.profile) as starter:
                starter.await_device(worker, place.profile)
            if self._role is Role.PROBE:
                self._check_witnesses(worker)
        if row.id not in worker.prepared:
            self._answer(row, worker, self._preparation(row))
            worker.prepared.add(row.id)
        self._ready[row] = worker
        return worker

    def _spawned(self, place: _Place, row: PlannedRow) -> WorkerProcess:
        if place not in self._workers:
            self._seconds_left(row)
            with self._testbed.starting(place.profile) as starter:
                self._workers[place] = starter.spawn(place.profile, self._layout)
            if self._role is Role.PROBE:
                self._workers[place].post(self._known_submission())
            self._starting.add(place)
        return self._workers[place]

    def _drop(self, place: _Place, gently: bool) -> None:
        worker = self._workers.pop(place)
        self._ready = {row: each for row, each in self._ready.items() if each is not worker}
        worker.stop(gently and self._role is not Role.COUNT)

    def _known_submission(self) -> protocol.Probe:
        return protocol.Probe(None, 1, str(self._testbed.library(PROBE)))

    def _warm_up_count(self, row: PlannedRow) -> int:
        if row.case.effort.fresh:
            return 0
        return min(row.count, _PROBED_SUBMISSIONS) if self._role is Role.PROBE else row.count

    def _check_witnesses(self, worker: WorkerProcess) -> None:
        """A blind witness would make every row look direct, or look as if it bypassed."""
        try:
            seen = worker.ask(self._known_submission(), START_SECONDS)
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


@lru_cache(maxsize=1024)
def _turn(row: PlannedRow, batches: int | None) -> protocol.Turn:
    effort = row.case.effort
    return protocol.Turn(
        row.name, row.count, 0 if batches else effort.warm_ups, batches or effort.batches
    )


def sample_of(reply: bytes, row: PlannedRow) -> Sample:
    """Raises Fault if a figure is past the case's limit."""
    timed: protocol.Timed = protocol.decode(reply)
    submit = list(map(truediv, timed.submit_seconds, timed.submissions))
    complete = list(map(truediv, timed.complete_seconds, timed.submissions))
    values = {
        metrics.TIME: statistics.median(submit),
        metrics.COMPLETION: statistics.median(complete),
        metrics.MEAN: sum(submit) / len(submit),
        metrics.MEAN_COMPLETION: sum(complete) / len(complete),
    }
    flags = LoopFlag.NONE
    for name, value in timed.figures.items():
        if name not in _LOOP_FLAGS:
            values[metrics.figure(name)] = value
        elif value:
            flags |= _LOOP_FLAGS[name]
    limit = row.case.leak_limit_bytes
    if limit is not None and (growth := timed.figures["growth_bytes"]) > limit:
        message = f"growth_bytes is {growth:.1f} a submission; the limit is {limit:g}"
        raise Fault(Status.LEAK, message)
    return Sample(values, sum(timed.submissions), flags)
