"""One generation of long-lived workers, of which one works at a time."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import Any, NamedTuple, Self

from sycl_bench.cases.spec import Case, Home
from sycl_bench.measure.callgrind import take_counts
from sycl_bench.measure.process import WorkerProcess
from sycl_bench.measure.site import Role, Site
from sycl_bench.model import Counts, Route, Status
from sycl_bench.native.module import CALLGRIND, PROBE
from sycl_bench.protocol.batches import Batch, Fault, Span

# The runtime draws its whole graph for each scheduler submission, so the probe stays short.
_PROBED_SUBMISSIONS = 8
_WATCHED_SUBMISSIONS = 4096
_VALGRIND_SLOWDOWN = 10


class OutOfTime(Exception):
    """The site's deadline has passed, which is no fault of a case."""


class _Post(NamedTuple):
    """Cases with the same post share a worker."""

    home: Home
    pinned: bool
    serves: str
    single_use: bool


@dataclass(frozen=True)
class Sample:
    """The medians of one turn."""

    submit_seconds: float
    completion_seconds: float
    submissions: int
    """In all of the turn's timed batches."""
    figures: Mapping[str, float]


class Pool:
    """Starts workers as cases need them. Any call may raise Fault, which costs its worker."""

    def __init__(self, site: Site, role: Role = Role.PLAIN) -> None:
        self._site = site
        self._role = role
        self._workers: dict[_Post, WorkerProcess] = {}
        self._slowdown = _VALGRIND_SLOWDOWN if role is Role.COUNT else 1

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close(gently=error is None and self._role is not Role.COUNT)

    def close(self, gently: bool = True) -> None:
        while self._workers:
            self._workers.popitem()[1].stop(gently)

    def prepare(self, case: Case) -> None:
        """Start the case's worker and warm the case up, unless it needs an untouched process."""
        if not case.spec.effort.fresh:
            self._ask(case, None)

    def turn(self, case: Case) -> Sample:
        effort = case.spec.effort
        sizes = {"count": case.count, "warm_ups": effort.warm_ups, "batches": effort.batches}
        batches = [Batch(**batch) for batch in self._ask(case, "turn", **sizes)["batches"]]
        median = statistics.median
        sample = Sample(
            median(batch.submit_seconds / batch.submissions for batch in batches),
            median(batch.complete_seconds / batch.submissions for batch in batches),
            sum(batch.submissions for batch in batches),
            {name: median(b.figures[name] for b in batches) for name in batches[0].figures},
        )
        for limit in case.spec.limits:
            if (value := sample.figures[limit.figure]) > limit.most:
                message = f"{limit.figure} is {value:.1f} a submission; the limit is {limit.most:g}"
                raise Fault(limit.status, message)
        return sample

    def probe(self, case: Case) -> Route:
        count = min(case.count, _PROBED_SUBMISSIONS)
        seen = self._ask(case, "probe", count=count, library=self._site.library(PROBE))
        return Route(handler=seen["handler"] > 0, scheduler=seen["scheduler"] > 0)

    def count(self, case: Case) -> Counts:
        reply = self._ask(
            case,
            "count",
            count=min(case.count, _WATCHED_SUBMISSIONS),
            warm_ups=case.spec.effort.warm_ups,
            library=self._site.library(CALLGRIND),
        )
        return take_counts(reply["scratch"], reply["submissions"])

    def trace(self, case: Case) -> list[Span]:
        reply = self._ask(case.profiled(), "trace", count=min(case.count, _WATCHED_SUBMISSIONS))
        return [Span(**span) for span in reply["spans"]]

    def _ask(self, case: Case, op: str | None, **arguments: object) -> dict[str, Any]:
        fresh = case.spec.effort.fresh
        alone = fresh or self._site.setup.process_each
        serves = case.name if alone else case.worker_name
        post = _Post(case.job.home, self._site.pins(case), serves, fresh)
        self._seconds_left(case)
        for used in [each for each in self._workers if each.single_use]:
            self._workers.pop(used).stop(gently=self._role is not Role.COUNT)
        if post not in self._workers:
            self._workers[post] = self._site.start(post.home, post.pinned, self._role, fresh)
        worker = self._workers[post]
        try:
            if case.name not in worker.prepared:
                self._prepare_in(worker, case)
            reply = (
                worker.ask(op, self._seconds_left(case), name=case.name, **arguments) if op else {}
            )
        except Fault as fault:
            self._workers.pop(post).stop(gently=False)
            if fault.status == Status.TIMEOUT:
                self._seconds_left(case)
            raise
        return reply | {"scratch": worker.scratch}

    def _seconds_left(self, case: Case) -> float:
        """For one request. Raises OutOfTime if there are none."""
        if (left := self._site.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return min(left, self._site.timeout_seconds(case) * self._slowdown)

    def _prepare_in(self, worker: WorkerProcess, case: Case) -> None:
        probing = self._role is Role.PROBE
        warm_up = min(case.count, _PROBED_SUBMISSIONS) if probing else case.count
        worker.ask(
            "prepare",
            self._seconds_left(case),
            name=case.name,
            provider=case.job.provider,
            options={**case.params, **case.job.options},
            libraries=[self._site.library(module) for module in case.job.modules],
            warm_up=0 if case.spec.effort.fresh else warm_up,
        )
        worker.prepared.add(case.name)
