"""Two pytest suites as the subject of a live gate. A row is a `benchmark` call."""

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sycl_bench.judge.sampled import Function, Hits
from sycl_bench.live.command import Command
from sycl_bench.live.meters import Attachable, Meter
from sycl_bench.live.meters.instructions import InstructionMeter, can_count_instructions
from sycl_bench.live.meters.samples import Sampler
from sycl_bench.live.pytest_turns.counts import Batches, mark_batches, mark_samples, per_call, rests
from sycl_bench.live.pytest_turns.layout import AddressSpace
from sycl_bench.live.pytest_turns.pairs import Sessions, allowed_cpus, shared_tests, why_absent
from sycl_bench.live.pytest_turns.session import Ending, Session, Suite, plugin_folder
from sycl_bench.live.pytest_turns.turns import BenchmarkTimes, Pace, Share, time_in_turns
from sycl_bench.live.subjects import Step
from sycl_bench.live.subjects.programs import Programs
from sycl_bench.results import Failure, Note, Row, RowId, Run, Skip, Status, System, metrics
from sycl_bench.results.recorder import Recorder, of_one_process
from sycl_bench.results.run import named_apart
from sycl_bench.runtime.layout import AS_BUILT
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.text import clipped, counted

_TOOL = "pytest-benchmark"
_EXIT = RowId.of_benchmark("pytest's exit")
_LONG_RUNS_SECONDS = 1.5
"""For each side, shared by the tests of the suite."""
_START_SLOWDOWN, _SECONDS_TO_COUNT_A_TEST = 12, 0.2
"""Under valgrind, as measured on cattrs' suite."""
_MOST_SKIP_REASONS = 4
_IN_CHILDREN = "its work is in child processes, which are not counted"


@dataclass
class PytestSuites(Programs):
    """Each pair is a fresh pytest process of each side. They run the same tests in head's order.

    With a `meter` the tests are counted. One quick timed pair comes first, to size their batches.
    """

    may_pin: bool = True
    """Whether a short benchmark's threads may be put on one CPU."""
    meter: Meter | None = None

    has_long_runs = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._ids: dict[str, RowId] = {}
        self._paces: dict[str, Pace] = {}
        self._recorders = {each.side: Recorder() for each in self._commands}
        self._pythons: dict[str, str] = {}
        self._pinned: set[RowId] = set()
        self._shares_addresses = True
        self.seconds_to_start = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(plugin_folder())
            stack.enter_context(orphans_killed())
            self._sessions = Sessions(folder, stack.pop_all(), self.tell)
        return self

    def __exit__(self, *_error: object) -> None:
        self._sessions.resources.close()

    def clock(self) -> float:
        """For the default budget, which a test that hangs must not take from the others."""
        return time.monotonic() - self._sessions.hung_seconds

    @property
    def can_count(self) -> bool:
        return can_count_instructions()

    def seconds_to_count(self, rows: Collection[RowId]) -> float:
        paces = (self._paces[test] for test in self._paired_among(rows))
        calls = sum(3 * pace.call_seconds * InstructionMeter.slowdown for pace in paces)
        start = _START_SLOWDOWN * self.seconds_to_start
        return start + _SECONDS_TO_COUNT_A_TEST * len(rows) + calls

    def measure(self, step: Step) -> None:
        for _ in range(step.pairs):
            tests = None if step.rows is None else self._paired_among(step.rows)
            if tests is None or self._guards_first_call or not (self.meter or step.counts):
                left = tests
                while left is None or left:
                    left = self._add_timed_pair(left, step)
            if self.meter or step.counts:
                tests = self._paired_among(self._ids.values()) if tests is None else tests
                while tests:
                    tests = self._add_counted_pair(tests, step, self.meter or InstructionMeter())

    @property
    def _guards_first_call(self) -> bool:
        """Beside counts, which are of warm calls. A side on its own has no time to hold it to."""
        return bool(self.base) and self._metric == metrics.PROGRAM_INSTRUCTIONS

    def runs(self) -> list[Run]:
        return named_apart([each.marked(self._run(each.side)) for each in self._commands])

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        for side, crashes in self._sessions.crashes_at_exit.items():
            yield Note(
                "crash_at_exit", f"warning: {side}'s pytest {crashes[0]} after its last test"
            )
        for reason, tests in self._skipped_on_all_sides().items():
            text = f"{counted(len(tests), 'test')} did not run on either side"
            example = f", such as {tests[0]}" if tests[1:] else f", {tests[0]}"
            yield Note("skipped_on_both_sides", f"{text}{example}: {reason}")
        if self.meter:
            yield Note(
                "few_calls_counted",
                "a few warm calls of each test were counted, so work that is done only now and "
                "then can be missed. A timed gate sees that",
            )
        if self._pinned and len(allowed_cpus()) > 1:
            names = ", ".join(sorted(row.name for row in self._pinned))
            yield Note(
                "threads_pinned",
                f"{counted(len(self._pinned), 'test')} ran on one CPU in some "
                f"or all pairs, to be steadier: {clipped(names, 200)}. A slowdown that shows only "
                "on several CPUs may be missed if it is small or they are busy; --no-pin uses them "
                "all",
            )

    def _skipped_on_all_sides(self) -> dict[str, list[str]]:
        """By the reason, of which there may be one for each test."""
        *others, head = (side.skipped for side in self._recorders.values())
        names: dict[str, list[str]] = {}
        for row, skip in head.items():
            if all(row in other for other in others):
                is_listed = skip.message in names or len(names) < _MOST_SKIP_REASONS
                names.setdefault(skip.message if is_listed else "other reasons", []).append(
                    row.name
                )
        return names

    def _paired_among(self, rows: Collection[RowId]) -> list[str]:
        wanted = set(rows).intersection(*(side.processes for side in self._recorders.values()))
        return [test for test, row in self._ids.items() if row in wanted]

    def _add_timed_pair(self, tests: list[str] | None, step: Step) -> list[str]:
        """None is all tests. Returns those that a crash or a hang left for another pair."""
        ahead, began = self._sessions.ahead, time.monotonic()
        step.show("collecting")
        with self._sessions.collected(
            ahead.popleft() if ahead else self._start(), step.deadline
        ) as suites:
            if tests is None:
                self.seconds_to_start = time.monotonic() - began
                tests = self._discover(suites, step)
            # A pair can start early only once it is known which binaries to shift.
            if (self._binaries or not self.loaded) and not self.meter:
                self._sessions.start_ahead(self._start)
            reached, suspects = [], []
            for test, timed in self._time_tests(suites, tests, step):
                reached.append(test)
                for side, result in timed.items():
                    self._record_times(side, test, result, self._ids[test] in step.long_rows)
                if self._failed_sides(test) == ["head"]:
                    suspects.append(test)
        self._check_code([side for side, of in self._recorders.items() if of.processes])
        if not self.meter:
            self._find_unshared_binaries()
        if suspects:
            self._confirm(suspects, reached[: reached.index(suspects[-1]) + 1], step)
        return tests[len(reached) :]

    def _start(self, commands: Sequence[Command] = ()) -> list[Session]:
        """A pair gets shifted copies of its binaries. A side on its own runs as it was built."""
        copies = self._sessions.resources.enter_context(ExitStack())
        layout = AS_BUILT if commands else copies.enter_context(self._layouts.drawn(self._random))
        commands = [self._with_layout(each, layout) for each in commands or self._commands]
        commands = [self._keeping_kernels(each) for each in commands]
        self._random.shuffle(commands)
        sessions = self._sessions.start(commands, self._addresses(), self.timeout_seconds)
        sessions[-1].on_kill(copies.close)
        return sessions

    def _addresses(self) -> AddressSpace:
        """A side on its own is saved, so it is laid out alike in every run."""
        seed = self._random.randrange(1, 2**32) if self.base else 0
        return AddressSpace(seed, self._shares_addresses)

    def _keeping_kernels(self, command: Command, processor: str = "") -> Command:
        """A side's later processes find the kernels that its first has compiled. Valgrind poses as
        another processor."""
        folder = self._sessions.folder / f"kernels-{processor}-{command.side}"
        ours = {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": str(folder)}
        return command if ours.keys() & command.environment else command.with_variables(ours)

    def _discover(self, suites: Mapping[Session, Suite], step: Step) -> list[str]:
        def collect_base_again() -> Suite:
            with self._sessions.collected(self._start(self._commands[:1]), step.deadline) as again:
                return next(iter(again.values()))

        self._ids = shared_tests(suites, collect_base_again)
        self._pythons = {session.side: suite.python for session, suite in suites.items()}
        # Without ASLR, two interpreters keep a fixed bias.
        self._shares_addresses = len({suite.interpreter for suite in suites.values()}) == 1
        return list(self._ids)

    def _begun(
        self,
        suites: Mapping[Session, Suite],
        tests: Sequence[str],
        show: Callable[[str], None],
    ) -> Iterator[tuple[str, list[Session]]]:
        """Each test with the sessions that have begun it, up to the first that ends a process."""
        for index, test in enumerate(tests):
            show(f"test {index + 1} of {len(tests)}, {self._ids[test].name}")
            sessions = [session for session, suite in suites.items() if test in suite.tests]
            cpu_index = self._random.randrange(2**16)
            for session in sessions:
                later = (tests[at] for at in range(index + 1, len(tests)))
                following = next((each for each in later if each in suites[session].tests), None)
                session.begin(test, following, cpu_index, rests(self._paces.get(test)))
            yield test, self._random.sample(sessions, len(sessions))
            for session in sessions:
                self._sessions.note_breakdown(session, f"in {test}")
            if any(session.breakdown for session in sessions):
                return

    def _time_tests(
        self, suites: Mapping[Session, Suite], tests: Sequence[str], step: Step
    ) -> Iterator[tuple[str, dict[str, BenchmarkTimes]]]:
        bystanders = [session for pair in self._sessions.ahead for session in pair]
        long_seconds = min(step.long_seconds, _LONG_RUNS_SECONDS / len(self._ids))
        for test, sessions in self._begun(suites, tests, step.show):
            is_long = self._ids[test] in step.long_rows
            share = Share(len(tests), 2 * long_seconds * is_long, only_sizes=bool(self.meter))
            timed = {
                session.side: BenchmarkTimes(why_absent(test, session, suite))
                for session, suite in suites.items()
                if session not in sessions
            }
            pace = self._paces.get(test)
            measured, pace = time_in_turns(sessions, bystanders, share, pace, self.may_pin)
            self._paces |= {test: pace} if pace else {}
            yield test, timed | measured

    def _add_counted_pair(self, tests: list[str], step: Step, meter: Meter) -> list[str]:
        """Returns the tests that a crash or a hang left for another pair."""
        step.show(f"starting to count {meter.metric.name}")
        marked, folders = self._mark_tests(tests, step, meter, mark_batches)
        regions = {side: meter.read(folder) for side, folder in folders.items()}
        for test, sides in marked.items():
            in_children = any(each.in_children for each in sides.values())
            if in_children and meter.metric == metrics.PROGRAM_INSTRUCTIONS:
                sides = dict.fromkeys(sides, Batches(Ending(_IN_CHILDREN)))
            has_counts = all(each.regions and not each.ending.failure for each in sides.values())
            for side, batches in sides.items():
                row = self._ids[test]
                if has_counts:
                    counts = per_call(batches, regions[side])
                    self._recorders[side].add(Row(row, self._metric, counts))
                    self._left_out.update(*(regions[side][r].left_out for r in batches.regions))
                elif self.meter:  # Beside times, they alone decide.
                    failure = batches.ending.failure or "the other side was not counted"
                    status = batches.ending.status
                    self._recorders[side].fail(Failure(row, failure, status, unconfirmed=True))
        return tests[len(marked) :] if self.meter else []

    def sample(self, rows: Sequence[RowId]) -> dict[RowId, list[tuple[Hits, Hits]]]:
        """In one pair of processes, whose turns stand for pairs."""
        sampler, tests = Sampler(in_regions=True), self._paired_among(rows)
        marked, folders = self._mark_tests(tests, Step(rows, 1), sampler, mark_samples)
        base, head = sampler.read(list(folders.values()))

        def hits(regions: Mapping[str, Counter[Function]], batches: Batches) -> list[Hits]:
            period = sampler.period_seconds
            return [Hits(regions[name], batches.calls, period) for name in batches.regions]

        return {
            self._ids[test]: list(zip(hits(base, of["base"]), hits(head, of["head"]), strict=False))
            for test, of in marked.items()
        }

    def _mark_tests(
        self,
        tests: Sequence[str],
        step: Step,
        inside: Attachable,
        mark: Callable[[Sequence[Session], str, Pace], dict[str, Batches]],
    ) -> tuple[dict[str, dict[str, Batches]], dict[str, Path]]:
        """Each test's batches by side, and each side's folder of what was found in them."""
        self._sessions.drop_ahead()
        folders, commands = {}, []
        for command in self._commands:
            folders[command.side] = Path(tempfile.mkdtemp(dir=self._sessions.folder))
            command = self._keeping_kernels(command, "valgrind" * (inside.slowdown > 1))
            commands.append(inside.attached(command, folders[command.side]))
        timeout_seconds = self.timeout_seconds * min(inside.slowdown, _START_SLOWDOWN)
        sessions = self._sessions.start(commands, self._addresses(), timeout_seconds)
        marked: dict[str, dict[str, Batches]] = {}
        with self._sessions.collected(sessions, step.deadline) as suites:
            for test, begun in self._begun(suites, tests, step.show):
                absent = {s.side: Batches(why_absent(test, s, of)) for s, of in suites.items()}
                marked[test] = absent | mark(begun, f"{len(marked)}", self._paces[test])
        return marked, folders

    def _record_times(self, side: str, test: str, timed: BenchmarkTimes, is_long: bool) -> None:
        recorder, row, ending = self._recorders[side], self._ids[test], timed.ending
        if timed.seconds:
            mean = of_one_process([statistics.fmean(timed.seconds)])
            measurements = {metrics.TIME: of_one_process(timed.seconds), metrics.MEAN: mean}
            if is_long:
                measurements[metrics.LONG_MEAN] = mean
            if timed.first_seconds is not None:
                first = max(timed.first_seconds, metrics.SMALLEST)
                measurements[metrics.FIRST_CALL] = of_one_process([first])
            measurements[metrics.UNPINNED] = of_one_process(timed.unpinned_seconds or timed.seconds)
            if self.meter:
                kept = [metrics.FIRST_CALL] * self._guards_first_call
                measurements = {each: measurements[each] for each in kept if each in measurements}
            recorder.add(Row(row, self._metric, measurements))
            if timed.unpinned_seconds:
                self._pinned.add(row)
        elif ending.failure or row in recorder.processes:
            message = ending.failure or "only some of its processes measured it"
            recorder.fail(Failure(row, message, ending.status, unconfirmed=side == "head"))
        elif ending.skip:
            recorder.skip(Skip(row, ending.skip))

    @property
    def _metric(self) -> metrics.Metric:
        return self.meter.metric if self.meter else metrics.TIME

    def _failed_sides(self, test: str) -> list[str]:
        return [side for side, of in self._recorders.items() if self._ids[test] in of.failures]

    def _confirm(self, suspects: Collection[str], tests: Sequence[str], step: Step) -> None:
        """Two processes may want one port, file or lock. Head is at fault if it fails alone too."""
        self._sessions.drop_ahead()
        recorder = self._recorders["head"]
        with self._sessions.collected(self._start([self.head]), step.deadline) as suites:
            for test, timed in self._time_tests(suites, tests, step):
                if test in suspects and timed["head"].ending.failure:
                    recorder.fail(replace(recorder.failures[self._ids[test]], unconfirmed=False))

    def _run(self, side: str) -> Run:
        def shown(row: Row) -> Row:
            """A test that was never pinned needs no guard on its unpinned batches."""
            unneeded = None if row.id in self._pinned else metrics.UNPINNED
            kept = {metric: each for metric, each in row.measurements.items() if metric != unneeded}
            return replace(row, measurements=kept)

        system = System(interpreter=self._pythons.get(side, "") if self.meter else "")
        facts = Run((), _TOOL, metric=self._metric, system=system, seed=self.seed)
        run = self._recorders[side].run(facts)
        run = replace(
            run, rows=tuple(shown(row) for row in run.rows if row.metric in row.measurements)
        )
        crashes = self._sessions.crashes_at_exit
        if side == "head" and len(crashes.get(side, ())) > 1 and "base" not in crashes:
            crash = Failure(_EXIT, f"pytest {crashes[side][0]}", Status.CRASHED)
            return replace(run, failures=(*run.failures, crash))
        return run
