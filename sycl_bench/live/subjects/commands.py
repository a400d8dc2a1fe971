"""A user's two commands as the subject of a live gate. A row lasts as long as a whole run."""

import math
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.judge.sampled import Hits
from sycl_bench.live.budget import seconds_until
from sycl_bench.live.command import OUTPUT, Command, run_command
from sycl_bench.live.instruments import WHOLE_COMMAND, Instrument, Observation, WallClock
from sycl_bench.live.meters.commands import PAIRS_FOR_A_SPREAD, CommandCounter
from sycl_bench.live.meters.instructions import InstructionMeter, can_count_instructions
from sycl_bench.live.meters.samples import SHORTEST_PERIOD_SECONDS, Sampler
from sycl_bench.live.subjects import Step
from sycl_bench.live.subjects.programs import Programs
from sycl_bench.results import Failure, Measurement, Note, Row, RowId, Run, Status, metrics
from sycl_bench.results.recorder import Recorder
from sycl_bench.runtime.layout import AS_BUILT, Layout
from sycl_bench.runtime.processes import Finished, describe_output, ending, last_lines

_SAMPLES_A_RUN, _SAMPLED_PAIRS = 5000, (3, 20)
"""A short command gets more pairs, for about two seconds."""


@dataclass(frozen=True)
class _Breakdown:
    """A run of a command that gave no figures."""

    status: Status
    message: str


@dataclass(kw_only=True)
class Commands(Programs):
    """A command cannot be asked for some of its rows, so each pair measures them all."""

    instrument: Instrument
    counts: bool = False
    """Whether instructions are judged. One plain pair comes first, to show what the sides do."""

    has_long_runs, seconds_to_start = False, math.inf

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({each.writes_results for each in self._commands}) > 1:
            raise UsageError(f"{OUTPUT} must stand in both commands or in neither")
        self._runs: dict[str, list[Run]] = {each.side: [] for each in self._commands}
        self._breakdowns: dict[str, _Breakdown] = {}
        self._left_running: dict[str, str] = {}
        self._longest_seconds, self._deadline = 0.0, math.inf
        self._counter = CommandCounter(self._commands, self._left_out) if self.counts else None

    @property
    def can_count(self) -> bool:
        """Not where a command times rows of its own, which its counts say nothing of."""
        return isinstance(self.instrument, WallClock) and can_count_instructions()

    def seconds_to_count(self, rows: Collection[RowId]) -> float:
        return PAIRS_FOR_A_SPREAD * (1 + InstructionMeter.slowdown * self._longest_seconds)

    def measure(self, step: Step) -> None:
        if self.counts and not any(self._runs.values()):
            step.show("running without valgrind")
            self._add_pair(step.deadline)
        for _ in range(step.pairs):
            if self._breakdowns:
                return
            step.show("counting" if self.counts or step.counts else "running")
            if self.counts or step.counts:
                self._add_counts(step.deadline)
            else:
                self._add_pair(step.deadline)

    def sample(self, rows: Sequence[RowId]) -> dict[RowId, list[tuple[Hits, Hits]]]:
        """Not where a command times rows of its own, since nothing marks those."""
        if not isinstance(self.instrument, WallClock):
            return {}
        seconds = self._longest_seconds
        period = max(seconds / _SAMPLES_A_RUN, SHORTEST_PERIOD_SECONDS)
        sampler = Sampler(WHOLE_COMMAND not in rows, period)
        fewest, most = _SAMPLED_PAIRS
        with tempfile.TemporaryDirectory(prefix="sycl-bench-") as scratch:
            folders = []
            for command in self._commands * min(max(int(1 / seconds), fewest), most):
                folders.append(Path(tempfile.mkdtemp(dir=scratch)))
                run_command(sampler.attached(command, folders[-1]), 2 * self.timeout_seconds)
            runs = sampler.read(folders)
        found = {}
        for row in rows:
            hits = [Hits(run[row.name * sampler.in_regions], 1, period) for run in runs]
            found[row] = list(zip(hits[::2], hits[1::2], strict=True))
        return found

    def _add_counts(self, deadline: float) -> None:
        """Beside times, a command that valgrind cannot run leaves them to decide alone."""
        counter = self._counter = self._counter or CommandCounter(self._commands, self._left_out)
        timeout_seconds = self.timeout_seconds + 3 * self.seconds_to_count(())
        if failure := counter.add_pairs(self._random, timeout_seconds, deadline):
            if self.counts:
                raise UsageError(failure)
            self.tell(f"Time alone decides: {failure}")

    def _add_pair(self, deadline: float) -> None:
        self._deadline = deadline
        with self._layouts.drawn(self._random) as layout:
            order = self._random.sample(self._commands, 2)
            seen = {each.side: self._observe(each, layout) for each in order}
            if self._is_layout_at_fault(seen, layout):
                self._layouts.give_up("a shifted copy does not run")
                seen = {each.side: self._observe(each, AS_BUILT) for each in order}
        results = {each.side: self._run(each, seen[each.side]) for each in order}
        for side, result in results.items():
            if isinstance(result, Run):
                self._runs[side].append(result)
            else:
                self._breakdowns[side] = result
        self._check(results.values())
        self._check_code(
            [side for side, run in results.items() if isinstance(run, Run) and run.rows]
        )
        if self.instrument.is_timed and not self.counts:
            self._find_unshared_binaries()

    def _observe(self, command: Command, layout: Layout) -> Observation:
        command = self._with_layout(command, layout)
        if self.counts and self._counter:
            command = self._counter.listing_regions(command)
        seen = self.instrument.observe(command, seconds_until(self._deadline, self.timeout_seconds))
        seconds_until(self._deadline, 0)
        return seen

    def _is_layout_at_fault(self, seen: Mapping[str, Observation], layout: Layout) -> bool:
        """Whether a command fails twice with shifted copies, and not as it was built. A program
        that reads its own file, for instance, finds only part of it in a copy."""
        broken = (each for each in self._commands if not seen[each.side].has_results)
        return self._layouts.is_active and any(
            self._observe(each, AS_BUILT).has_results
            and not self._observe(each, layout).has_results
            for each in broken
        )

    def runs(self) -> tuple[Run, Run]:
        base, head = (command.marked(self._so_far(command.side)) for command in self._commands)
        return base, replace(head, seed=self.seed)

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
        yield from self._counter.notes() if self._counter else ()
        for side, runs in self._runs.items():
            if _repeat_exactly(runs):
                yield Note(
                    "identical_figures",
                    f"warning: every run of the {side} command wrote identical figures. It may be "
                    "copying an old result instead of measuring",
                )
        for side, name in self._left_running.items():
            yield Note(
                "left_running",
                f"warning: the {side} command left a child running ({name}), which was killed. "
                "Work that the command does not wait for is not measured",
            )

    def _check(self, results: Collection[Run | _Breakdown]) -> None:
        if len(tools := {each.tool for each in results if isinstance(each, Run)}) > 1:
            raise UsageError(f"the commands' results are from {' and '.join(sorted(tools))}")
        timed_out = any(each.status is Status.TIMEOUT for each in self._breakdowns.values())
        if timed_out and self._longest_seconds > self.timeout_seconds / 2:
            raise UsageError(
                f"a command that finished took {self._longest_seconds:.3g} s, so one that passed "
                f"{self.timeout_seconds:g} s need not have hung; raise --timeout"
            )

    def _run(self, command: Command, seen: Observation) -> Run | _Breakdown:
        done = seen.finished
        if done.status is None:
            cause = f"did not end within {self.timeout_seconds:g} s"
            return self._breakdown(command, done, Status.TIMEOUT, cause)
        if done.status:
            return self._breakdown(command, done, Status.CRASHED, ending(done.status))
        self._longest_seconds = max(self._longest_seconds, done.seconds)
        if done.left_running:
            self._left_running[command.side] = done.left_running[0]
        if isinstance(seen.results, str):
            cause = f"wrote no result: {seen.results}"
            return self._breakdown(command, done, Status.WRONG_RESULT, cause)
        return seen.results

    def _breakdown(
        self, command: Command, done: Finished, status: Status, cause: str
    ) -> _Breakdown:
        output = describe_output(done.output, f"the {command.side} command")
        for line in f"The {command.side} command {cause}. {output}".splitlines():
            self.tell(line)
        if command.folder and re.search("ModuleNotFoundError|ImportError", done.output):
            self.tell("The trees lack what git ignores; --install or --prepare builds it.")
        last = "".join(
            f"; its last line: {line.strip()[:200]}" for line in last_lines(done.output, 1)
        )
        return _Breakdown(status, f"the command {cause}{last}")

    def _so_far(self, side: str) -> Run:
        if not (broken := self._breakdowns.get(side)):
            counted = self._counter.runs[side] if self._counter else []
            if self.counts:
                return _recorded(counted)
            return _with_counts(_recorded(self._runs[side]), _recorded(counted))
        known = [each.id for runs in self._runs.values() for run in runs for each in run.entries]
        ids = dict.fromkeys(known or [self.instrument.whole_row])
        return Run((), failures=tuple(Failure(each, broken.message, broken.status) for each in ids))


def _with_counts(timed: Run, counted: Run) -> Run:
    counts = {row.id: row.measurements for row in counted.rows}
    rows = (replace(r, measurements={**r.measurements, **counts.get(r.id, {})}) for r in timed.rows)
    return replace(timed, rows=tuple(rows))


def _recorded(runs: Sequence[Run]) -> Run:
    """One run, in which each of `runs` is a process with one sample."""
    if not runs:
        return Run(())
    if runs[-1].metric.by_site and (partial := [run for run in runs if run.interrupted]):
        return partial[0]  # It allows no verdict.
    recorder, by_run = Recorder(), [{row.id: row for row in run.rows} for run in runs]
    for failure in (failure for run in runs for failure in run.failures):
        recorder.fail(failure)
    for row in {row.id: row for run in runs for row in run.rows}.values():
        found = [rows[row.id] for rows in by_run if row.id in rows]
        if row.metric.exact:  # A site or a region that a run lacks did nothing in it.
            idle = replace(row, measurements=dict.fromkeys(row.measurements, Measurement(0)))
            found = [rows.get(row.id, idle) for rows in by_run]
        if len(found) < len(runs) and row.id not in recorder.failures:
            message = f"only {len(found)} of the command's {len(runs)} runs measured it"
            recorder.fail(Failure(row.id, message, Status.WRONG_RESULT))
        for each in _as_processes(found):
            recorder.add(each)
    for skip in runs[-1].skipped:
        recorder.skip(skip)
    return recorder.run(replace(runs[-1], source=""))


def _as_processes(rows: Sequence[Row]) -> Iterator[Row]:
    """With only the metrics that all have, so that the sides' samples pair by their order."""
    shared = [m for m in rows[-1].measurements if all(m in row.measurements for row in rows)]
    for row in rows:
        measurements = {}
        for metric in shared:
            whole = row.measurements[metric]
            sample = whole.value if metric.exact else max(whole.value, metrics.SMALLEST)
            measurements[metric] = replace(
                whole, samples=((sample,),), stddev=None, repetitions=None
            )
        yield replace(row, measurements=measurements)


def _repeat_exactly(runs: Sequence[Run]) -> bool:
    """Times never do, so the command may be copying an old result."""
    times = [[row.value for row in run.rows if row.metric.unit == metrics.SECONDS] for run in runs]
    return len(times) > 1 and all(each and each == times[0] for each in times)
