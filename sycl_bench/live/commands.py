"""A user's two commands as the sides of a live gate."""

import re
import shlex
import statistics
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sycl_bench.errors import UsageError, full_disk_in
from sycl_bench.live.command import OUTPUT, Command, Finished, ending, run_command
from sycl_bench.live.command_sides import CommandSides
from sycl_bench.live.page_cache import read_afresh
from sycl_bench.live.sampling import Step
from sycl_bench.results import (
    Failure,
    Measurement,
    Metric,
    Note,
    Row,
    RowId,
    Run,
    Status,
    metrics,
)
from sycl_bench.results.formats.reader import read_run

WALL_TOOL = "a command's wall time"
_SHOWN_LINES = 20


@dataclass(frozen=True)
class _Breakdown:
    """A run of a command that gave no figures."""

    status: Status
    message: str


class CommandPairs(CommandSides):
    """A command cannot be asked for some of its rows, so each pair measures them all."""

    has_long_runs = False
    _is_timed = True
    _whole_row = RowId.of_benchmark("command")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.base.writes_results != self.head.writes_results:
            raise UsageError(f"{OUTPUT} must stand in both commands or in neither")
        self._has_results = self.head.writes_results
        self._runs: dict[str, list[Run]] = {each.side: [] for each in self._commands}
        self._breakdowns: dict[str, _Breakdown] = {}
        self._left_running: dict[str, str] = {}
        self._longest_seconds = 0.0

    def measure(self, step: Step) -> None:
        for _ in range(step.pairs):
            if not self._breakdowns:
                self._add_pair()

    def _add_pair(self) -> None:
        if self._is_timed:
            read_afresh(self._unshared_binaries)
        results = {each.side: self._run(each) for each in self._random.sample(self._commands, 2)}
        for side, result in results.items():
            if isinstance(result, Run):
                self._runs[side].append(result)
            else:
                self._breakdowns[side] = result
        self._check(results.values())
        self._check_code(
            [side for side, run in results.items() if isinstance(run, Run) and run.rows]
        )

    def runs(self) -> tuple[Run, Run]:
        base, head = (command.marked(self._so_far(command.side)) for command in self._commands)
        return base, replace(head, seed=self.seed)

    def notes(self) -> Iterator[Note]:
        yield from super().notes()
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

    def _run(self, command: Command) -> Run | _Breakdown:
        with tempfile.TemporaryDirectory(dir=_plain_folder(), ignore_cleanup_errors=True) as folder:
            path = Path(folder, "result.json")
            done = self._execute(command, path)
            if done.status is None:
                cause = f"did not end within {self.timeout_seconds:g} s"
                return self._breakdown(command, done, Status.TIMEOUT, cause)
            if done.status:
                return self._breakdown(command, done, Status.CRASHED, ending(done.status))
            self._longest_seconds = max(self._longest_seconds, done.seconds)
            if done.left_running:
                self._left_running[command.side] = done.left_running[0]
            if not self._has_results:
                row = Row(self._whole_row, metrics.TIME, {metrics.TIME: Measurement(done.seconds)})
                return Run((row,), WALL_TOOL)
            try:
                return _results_in(path)
            except UsageError as error:
                cause = f"wrote no result: {str(error).replace(str(path), OUTPUT)}"
                return self._breakdown(command, done, Status.WRONG_RESULT, cause)

    def _execute(self, command: Command, results: Path) -> Finished:
        words = tuple(word.replace(OUTPUT, str(results)) for word in command.words)
        return run_command(replace(command, words=words), self.timeout_seconds)

    def _breakdown(
        self, command: Command, done: Finished, status: Status, cause: str
    ) -> _Breakdown:
        lines = [line for line in done.output.splitlines() if line.strip()][-_SHOWN_LINES:]
        ending = "Its output ended:" if lines else "It printed nothing."
        self.tell(f"The {command.side} command {cause}. {ending}")
        for line in lines:
            self.tell(f"  {line.expandtabs()}")
        if command.folder and re.search("ModuleNotFoundError|ImportError", done.output):
            self.tell("The trees lack what git ignores; --install or --prepare builds it.")
        if full := full_disk_in(done.output):
            raise UsageError(f"the {command.side} command could not finish: {full}")
        last = f"; its last line: {lines[-1].strip()[:200]}" if lines else ""
        return _Breakdown(status, f"the command {cause}{last}")

    def _so_far(self, side: str) -> Run:
        runs = self._runs[side]
        if not (broken := self._breakdowns.get(side)):
            return self._gathered(runs)
        known = [each.id for runs in self._runs.values() for run in runs for each in run.entries]
        ids = dict.fromkeys(known or [self._whole_row])
        return Run((), failures=tuple(Failure(each, broken.message, broken.status) for each in ids))

    @staticmethod
    def _gathered(runs: Sequence[Run]) -> Run:
        """One run, in which each of `runs` is a process with one sample."""
        failures = {each.id: each for run in runs for each in run.failures}
        measured: dict[RowId, list[Row]] = {}
        for row in (row for run in runs for row in run.rows):
            measured.setdefault(row.id, []).append(row)
        for row_id, rows in measured.items():
            if len(rows) < len(runs):
                message = f"only {len(rows)} of the command's {len(runs)} runs measured it"
                failures.setdefault(row_id, Failure(row_id, message, Status.WRONG_RESULT))
        return replace(
            runs[-1],
            rows=tuple(
                _joined(rows) for row_id, rows in measured.items() if row_id not in failures
            ),
            skipped=tuple(each for each in runs[-1].skipped if each.id not in failures),
            failures=tuple(failures.values()),
            source="",
        )


def _plain_folder() -> str:
    """For `{output}`, which may stand in a shell's script, with or without quotes."""
    usual = tempfile.gettempdir()
    return usual if shlex.quote(usual) == usual else "/tmp"


def _repeat_exactly(runs: Sequence[Run]) -> bool:
    """Times never do, so the command may be copying an old result."""
    times = [[row.value for row in run.rows if row.metric.unit == metrics.SECONDS] for run in runs]
    return len(times) > 1 and all(each and each == times[0] for each in times)


def _results_in(path: Path) -> Run:
    if path.exists() and not path.is_file():  # Reading a FIFO would wait for ever.
        raise UsageError(f"{path}: it is not a regular file")
    run = read_run(path)
    if not run.entries:
        raise UsageError(f"{path}: it holds no benchmark")
    return run


def _joined(rows: Sequence[Row]) -> Row:
    def measurement(metric: Metric) -> Measurement:
        values = [row.measurements[metric].value for row in rows]
        samples = tuple((max(value, metrics.SMALLEST),) for value in values)
        last, median = rows[-1].measurements[metric], statistics.median(values)
        return replace(last, value=median, samples=samples, stddev=None, repetitions=None)

    in_all = (m for m in rows[-1].measurements if all(m in row.measurements for row in rows))
    return replace(rows[-1], measurements={metric: measurement(metric) for metric in in_all})
