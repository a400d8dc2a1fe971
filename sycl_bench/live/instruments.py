"""The instruments for a command: each runs it once, and turns that run into samples."""

import json
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Protocol

from sycl_bench.errors import UsageError
from sycl_bench.live.command import OUTPUT, Command, run_command
from sycl_bench.live.standard_input import standard_input
from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.output.document import render_json
from sycl_bench.profiler.profile import Profile
from sycl_bench.profiler.program import Program
from sycl_bench.profiler.watch import watch
from sycl_bench.results import Measurement, Row, RowId, Run, metrics
from sycl_bench.results.formats import profile_json
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.identity import ALL_SITES
from sycl_bench.runtime.processes import Finished, orphans_killed, tail_of
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.options import Options

WALL_TOOL = "a command's wall time"
WHOLE_COMMAND = RowId.of_benchmark("command")


@dataclass(frozen=True)
class Observation:
    finished: Finished
    results: Run | str
    """Or why there are none. Neither means anything unless the command succeeded."""

    @property
    def has_results(self) -> bool:
        return self.finished.status == 0 and isinstance(self.results, Run)


class Instrument(Protocol):
    is_timed: ClassVar[bool]
    whole_row: ClassVar[RowId]
    """The row that fails if the command does, before any other is known."""

    def observe(self, command: Command, timeout_seconds: float) -> Observation: ...


class WallClock:
    is_timed: ClassVar = True
    whole_row: ClassVar = WHOLE_COMMAND

    def observe(self, command: Command, timeout_seconds: float) -> Observation:
        done = run_command(command, timeout_seconds)
        row = Row(self.whole_row, metrics.TIME, {metrics.TIME: Measurement(done.seconds)})
        return Observation(done, Run((row,), WALL_TOOL))


class ResultFile:
    """The command's own clock, whose figures it writes to `{output}`."""

    is_timed: ClassVar = True
    whole_row: ClassVar = WHOLE_COMMAND

    def observe(self, command: Command, timeout_seconds: float) -> Observation:
        with tempfile.TemporaryDirectory(dir=_plain_folder(), ignore_cleanup_errors=True) as folder:
            path = Path(folder, "result.json")
            words = tuple(word.replace(OUTPUT, str(path)) for word in command.words)
            done = run_command(replace(command, words=words), timeout_seconds)
            try:
                return Observation(done, _results_in(path))
            except UsageError as error:
                return Observation(done, str(error).replace(str(path), OUTPUT))


@dataclass
class SubmissionCounter:
    """The profiler. Its document is read back, so that a live gate judges as a saved one does."""

    options: Mapping[str, Options]
    """Of each side."""
    profiles: dict[str, Profile] = field(default_factory=dict)
    """The latest of each side."""

    is_timed: ClassVar = False
    whole_row: ClassVar = ALL_SITES

    def observe(self, command: Command, timeout_seconds: float) -> Observation:
        with (
            tempfile.TemporaryFile() as output,
            orphans_killed(),
            standard_input().replayed() as stdin,
        ):
            words, environment = command.words, command.environment
            program = Program(words, environment, command.folder, output, timeout_seconds, stdin)
            profile = watch(program, self.options[command.side], Progress())
            status = None if profile.seconds >= timeout_seconds else profile.status
            done = Finished(status, profile.seconds, tail_of(output))
        self.profiles[command.side] = profile
        return Observation(done, profile_json.parse(json.loads(self.document(command.side))))

    def document(self, side: str, made: Run | None = None) -> str:
        """`made` says when and at which commit."""
        return render_json(Advised(self.profiles[side]), made)


def _plain_folder() -> str:
    """For `{output}`, which may stand in a shell's script, with or without quotes."""
    usual = tempfile.gettempdir()
    return usual if shlex.quote(usual) == usual else "/tmp"


def _results_in(path: Path) -> Run:
    if path.exists() and not path.is_file():  # Reading a FIFO would wait for ever.
        raise UsageError(f"{path}: it is not a regular file")
    run = read_run(path)
    if not run.entries:
        raise UsageError(f"{path}: it holds no benchmark")
    return run
