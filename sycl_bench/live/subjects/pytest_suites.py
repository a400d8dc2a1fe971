"""Two pytest-benchmark suites as the subject of a live gate. A row is a `benchmark` call."""

import os
import statistics
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from sycl_bench.errors import UsageError
from sycl_bench.live.command import Command
from sycl_bench.live.pytest_turns.layout import AddressSpace
from sycl_bench.live.pytest_turns.session import Ending, Session, Suite, plugin_folder
from sycl_bench.live.pytest_turns.turns import BenchmarkTimes, time_in_turns
from sycl_bench.live.subjects import Step
from sycl_bench.live.subjects.programs import Programs
from sycl_bench.results import (
    Failure,
    Note,
    Row,
    RowId,
    Run,
    Skip,
    Status,
    metrics,
)
from sycl_bench.results.recorder import Recorder, of_one_process
from sycl_bench.results.run import named_apart
from sycl_bench.runtime import cpus
from sycl_bench.runtime.layout import AS_BUILT
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.text import clipped, plural

_TOOL = "pytest-benchmark"
_MOST_PAIRS_AHEAD = 2


@dataclass
class PytestSuites(Programs):
    """Each pair is a fresh pytest process of each side. They run the same tests in head's order."""

    may_pin: bool = True
    """Whether a short benchmark's threads may be put on one CPU."""

    has_long_runs = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ids: dict[str, RowId] = {}
        self._recorders = {each.side: Recorder() for each in self._commands}
        self._ahead: deque[list[Session]] = deque()
        self._hung_seconds = 0.0
        self._told: set[str] = set()
        self._pinned: set[RowId] = set()
        self._shares_addresses = True

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._folder = stack.enter_context(plugin_folder())
            stack.enter_context(orphans_killed())
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_error: object) -> None:
        self._resources.close()

    def clock(self) -> float:
        """For the budget, which a test that hangs must not take from the others."""
        return time.monotonic() - self._hung_seconds

    def measure(self, step: Step) -> None:
        for _ in range(step.pairs):
            tests = None if step.rows is None else self._paired_among(step.rows)
            while tests is None or tests:
                tests = self._add_pair(tests, step)

    def runs(self) -> list[Run]:
        return named_apart([each.marked(self._run(each.side)) for each in self._commands])

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        if self._pinned and len(_allowed_cpus()) > 1:
            names = ", ".join(sorted(row.name for row in self._pinned))
            yield Note(
                "threads_pinned",
                f"{len(self._pinned)} {plural('test', len(self._pinned))} ran on one CPU in some "
                f"or all pairs, to be steadier: {clipped(names, 200)}. A slowdown that shows only "
                "on several CPUs may be missed if it is small or they are busy; --no-pin uses them "
                "all",
            )

    def _paired_among(self, rows: Collection[RowId]) -> list[str]:
        return [
            test
            for test, row in self._ids.items()
            if row in rows
            if all(row in side.processes for side in self._recorders.values())
        ]

    def _add_pair(self, tests: list[str] | None, step: Step) -> list[str]:
        """None is all tests. Returns those that a crash or a hang left for another pair."""
        with _ending(self._ahead.popleft() if self._ahead else self._start()) as sessions:
            suites = {session: self._collect(session) for session in sessions}
            if tests is None:
                tests = self._discover(suites)
            # A pair can start early only once it is known which binaries to shift.
            spare = len(_allowed_cpus()) // 2 if self._binaries or not self.loaded else 0
            while len(self._ahead) < min(spare, _MOST_PAIRS_AHEAD):
                self._ahead.append(self._start())
            reached, suspects = [], []
            for test, timed in self._time_tests(suites, tests, step):
                reached.append(test)
                for side, result in timed.items():
                    self._record(side, test, result, is_long=self._ids[test] in step.long_rows)
                if self._failed_sides(test) == ["head"]:
                    suspects.append(test)
        self._check_code([side for side, of in self._recorders.items() if of.processes])
        self._find_unshared_binaries()
        if suspects:
            self._confirm(suspects, reached[: reached.index(suspects[-1]) + 1], step)
        return tests[len(reached) :]

    def _start(self, commands: Sequence[Command] = ()) -> list[Session]:
        """A pair gets shifted copies of its binaries. A side on its own runs as it was built."""
        addresses = AddressSpace(self._random.randrange(1, 2**32), self._shares_addresses)
        copies, sessions = self._resources.enter_context(ExitStack()), []
        layout = AS_BUILT if commands else copies.enter_context(self._layouts.drawn(self._random))
        commands = commands or self._commands
        for command in self._random.sample(commands, len(commands)):
            command = self._with_layout(command, layout)
            sessions.append(Session(command, self._folder, addresses, self.timeout_seconds))
            self._resources.callback(sessions[-1].kill)
        sessions[-1].on_kill(copies.close)
        return sessions

    def _collect(self, session: Session) -> Suite:
        suite = session.collect()
        self._note_breakdown(session, "while it collected tests")
        return suite

    def _discover(self, suites: Mapping[Session, Suite]) -> list[str]:
        """The tests of either side, and the modules that would not show theirs."""
        (_, base), (session, head) = sorted(suites.items(), key=lambda each: each[0].side)
        if not (base.tests or head.tests):
            session.dismiss()
            session.finish()
            raise UsageError(f"--pytest: neither command ran a benchmark. {session.last_words()}")
        if base.tests.keys() - head.tests.keys() and head.tests.keys() - base.tests.keys():
            self._check_names_repeat(base)
        if base.tests and head.tests and base.tests.keys().isdisjoint(head.tests):
            raise UsageError(
                f"--pytest: the sides share no test: base has {next(iter(base.tests))}, and head "
                f"{next(iter(head.tests))}. Tests pair by file and name. If only the folders "
                "differ, give each a --rootdir"
            )
        # Without ASLR, two interpreters keep a fixed bias.
        self._shares_addresses = base.interpreter == head.interpreter
        tests = {**head.tests, **base.tests, **head.tests}
        for test, params in tests.items():
            name = test.partition("[")[0].rpartition("::")[2]
            self._ids[test] = RowId.of_benchmark(
                name + "".join(test.partition("[")[1:]), params, name, test
            )
        for module in {**head.errors, **base.errors}:
            if not any(_is_within(test, module) for test in tests):
                self._ids[module] = RowId.of_benchmark(module)
        return list(self._ids)

    def _check_names_repeat(self, base: Suite) -> None:
        """A test with a random parameter would be missing from head, though the code is equal."""
        with _ending(self._start([self.base])) as (session,):
            again = self._collect(session).tests
        if again and (lost := [test for test in base.tests if test not in again]):
            raise UsageError(
                f"--pytest: {lost[0]} has another name in each process, so it cannot be paired; "
                "give its parameters fixed ids, or deselect it"
            )

    def _time_tests(
        self, suites: Mapping[Session, Suite], tests: Sequence[str], step: Step
    ) -> Iterator[tuple[str, dict[str, BenchmarkTimes]]]:
        """Each test by side, up to the first that ends a process."""
        bystanders = [session for pair in self._ahead for session in pair]
        for index, test in enumerate(tests):
            sessions = [session for session, suite in suites.items() if test in suite.tests]
            cpu_index = self._random.randrange(2**16)
            for session in sessions:
                later = (each for each in tests[index + 1 :] if each in suites[session].tests)
                session.begin(test, next(later, None), cpu_index)
            timed = {
                session.side: BenchmarkTimes(_why_absent(test, session, suite))
                for session, suite in suites.items()
                if session not in sessions
            }
            long_seconds = 2 * step.long_seconds * (self._ids[test] in step.long_rows)
            timed |= time_in_turns(
                sessions, bystanders, len(tests), long_seconds, self._random, self.may_pin
            )
            for session in sessions:
                self._note_breakdown(session, f"in {test}")
            yield test, timed
            if any(session.breakdown for session in sessions):
                return

    def _note_breakdown(self, session: Session, where: str) -> None:
        if broken := session.breakdown:
            self._hung_seconds += self.timeout_seconds * (broken.status is Status.TIMEOUT)
            headline = f"In {session.side}, {broken.failure} {where}."
            if headline not in self._told:  # Head's failures are confirmed by a second run.
                self._told.add(headline)
                for line in f"{headline} {session.last_words()}".splitlines():
                    self.tell(line.expandtabs())

    def _record(self, side: str, test: str, timed: BenchmarkTimes, is_long: bool) -> None:
        recorder, row, ending = self._recorders[side], self._ids[test], timed.ending
        if timed.seconds:
            mean = of_one_process([statistics.fmean(timed.seconds)])
            measurements = {metrics.TIME: of_one_process(timed.seconds), metrics.MEAN: mean}
            if is_long:
                measurements[metrics.LONG_MEAN] = mean
            measurements[metrics.UNPINNED] = of_one_process(timed.unpinned_seconds or timed.seconds)
            recorder.add(Row(row, metrics.TIME, measurements))
            if timed.unpinned_seconds:
                self._pinned.add(row)
        elif ending.failure or row in recorder.processes:
            message = ending.failure or "only some of its processes measured it"
            recorder.fail(Failure(row, message, ending.status, unconfirmed=side == "head"))
        elif ending.skip:
            recorder.skip(Skip(row, ending.skip))

    def _failed_sides(self, test: str) -> list[str]:
        return [side for side, of in self._recorders.items() if self._ids[test] in of.failures]

    def _confirm(self, suspects: Collection[str], tests: Sequence[str], step: Step) -> None:
        """Two processes may want one port, file or lock. Head is at fault if it fails alone too."""
        while self._ahead:
            for session in self._ahead.pop():
                session.kill()
        recorder = self._recorders["head"]
        with _ending(self._start(self._commands[1:])) as (session,):
            for test, timed in self._time_tests({session: self._collect(session)}, tests, step):
                if test in suspects and timed["head"].ending.failure:
                    recorder.fail(replace(recorder.failures[self._ids[test]], unconfirmed=False))

    def _run(self, side: str) -> Run:
        def shown(row: Row) -> Row:
            """A test that was never pinned needs no guard on its unpinned batches."""
            unneeded = None if row.id in self._pinned else metrics.UNPINNED
            kept = {metric: each for metric, each in row.measurements.items() if metric != unneeded}
            return replace(row, measurements=kept)

        run = self._recorders[side].run(Run((), _TOOL, seed=self.seed))
        return replace(run, rows=tuple(map(shown, run.rows)))


@contextmanager
def _ending(sessions: list[Session]) -> Iterator[list[Session]]:
    yield sessions
    for session in sessions:
        session.dismiss()
    for session in sessions:
        session.finish()
        session.kill()


def _allowed_cpus() -> Sequence[int]:
    return cpus.allowed() if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)


def _is_within(test: str, module: str) -> bool:
    return module in ("", ".", test) or test.startswith((f"{module}::", f"{module}/"))


def _why_absent(test: str, session: Session, suite: Suite) -> Ending:
    errors = (f"cannot collect: {why}" for at, why in suite.errors.items() if _is_within(test, at))
    return session.breakdown or Ending(next(errors, None))
