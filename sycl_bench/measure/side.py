"""Everything learnt about a list of cases on one site, and the passes that learn it."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

from sycl_bench.cases.catalogue import CATALOGUE
from sycl_bench.cases.expand import Selection, expand
from sycl_bench.cases.spec import Case
from sycl_bench.errors import UsageError
from sycl_bench.measure.pool import Pool, Sample
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.site import Role, Setup, Site
from sycl_bench.model import PLAIN_HANDLER, Counts, Failure, Route, Row, Run, Skip, Status
from sycl_bench.protocol.batches import Fault
from sycl_bench.runtime.find import SUPPORTED

T = TypeVar("T")
_RECOUNTS = 4


@dataclass
class Record:
    """A case that has not failed, with what is known of it so far."""

    case: Case
    route: Route | None = None
    counts: Counts | None = None
    samples: list[list[Sample]] = field(default_factory=list)
    """By process, then by round."""
    traced_figures: list[dict[str, float]] = field(default_factory=list)


class Side:
    def __init__(self, setup: Setup, cases: Sequence[Case], progress: Progress) -> None:
        self.site = Site(setup, cases, progress.tell)
        if self.site.is_foreign:
            smoke_test(self.site)
        self.records: dict[str, Record] = {}
        self.skipped: list[Skip] = []
        self.failures: list[Failure] = []
        self._progress = progress
        for case in cases:
            if reason := self.site.reason_to_skip(case):
                self.skipped.append(Skip(case.name, case.params, reason))
            else:
                self.records[case.name] = Record(case)

    def attempt(self, case: Case, action: Callable[[Case], T]) -> T | None:
        """None once the case has failed, which also takes away every figure it had."""
        if case.name not in self.records:
            return None
        try:
            return action(case)
        except Fault as fault:
            status = Status(fault.status) if fault.status in set(Status) else Status.CRASHED
            self.failures.append(Failure(case.name, case.params, str(fault), status))
            del self.records[case.name]
            self._progress.tell(f"{case.name}: {status}")
            return None

    def observe_routes(self) -> None:
        def observe(case: Case) -> Route | None:
            if case.expected_route is None:
                return None
            if (route := pool.probe(case)) != case.expected_route:
                raise Fault(Status.WRONG_ROUTE, f"took {route}; expected {case.expected_route}")
            return route

        with Pool(self.site, Role.PROBE) as pool:
            for record in self._progress.track("Observing routes", list(self.records.values())):
                record.route = self.attempt(record.case, observe)

    def count_instructions(self) -> None:
        with Pool(self.site, Role.COUNT) as pool:
            # All kernels are compiled before callgrind starts to instrument, which is far slower.
            for record in self._progress.track("Starting valgrind", list(self.records.values())):
                self.attempt(record.case, pool.prepare)
            for record in self._progress.track("Counting", list(self.records.values())):
                record.counts = self.attempt(record.case, pool.count)
            # The scheduler hashes addresses, so some heap layouts add a few instructions.
            scheduled = [r for r in self.records.values() if r.route and r.route.scheduler]
            for record in scheduled * _RECOUNTS:
                again = self.attempt(record.case, pool.count)
                if again and record.counts and again.runtime < record.counts.runtime:
                    record.counts = again

    def run(self) -> Run:
        """The results so far."""
        return Run(
            tuple(self._row(record) for record in self.records.values() if record.samples),
            stack=self.site.stack,
            skipped=tuple(self.skipped),
            failures=tuple(self.failures),
        )

    def _row(self, record: Record) -> Row:
        case, turns = record.case, list(chain(*record.samples))
        figures = {
            name: statistics.median(each[name] for each in measured if name in each)
            for measured in ([turn.figures for turn in turns], record.traced_figures)
            for name in (measured[0] if measured else ())
        }
        runtime = self.site.runtime_of(case.job.home)
        return Row(
            case.name,
            case.params,
            statistics.median(turn.submit_seconds for turn in turns),
            samples=tuple(tuple(_kept(s.submit_seconds) for s in p) for p in record.samples),
            completion_samples=tuple(
                tuple(_kept(s.completion_seconds) for s in p) for p in record.samples
            ),
            route=record.route,
            submissions=sum(turn.submissions for turn in turns),
            pinned=self.site.pins(case),
            counts=record.counts,
            figures=figures,
            runtime=None if runtime == self.site.runtime else runtime.release,
            note=case.note,
        )


def _kept(seconds: float) -> float:
    """Six digits are more than any clock here resolves, and halve the size of a file."""
    return float(f"{seconds:.6g}")


def smoke_test(site: Site) -> None:
    """Launch one kernel, since an unknown runtime may not accept how we register device code."""
    (case,) = expand([Selection(CATALOGUE["kernel"], PLAIN_HANDLER)]).cases
    try:
        with Pool(site.without_tools()) as pool:
            pool.prepare(case)
    except Fault as fault:
        raise UsageError(
            f"runtime {site.runtime.release} in {site.runtime.prefix} cannot launch a kernel "
            f"({fault}). {SUPPORTED} are supported; for another, pass its own --compiler"
        ) from fault
