"""Counting the instructions of two commands. They run at once, which cannot disturb a count."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from random import Random

from sycl_bench.live.budget import seconds_until
from sycl_bench.live.command import Command
from sycl_bench.live.instruments import WHOLE_COMMAND
from sycl_bench.live.meters.instructions import WHOLE_RUN, InstructionMeter, with_marks
from sycl_bench.live.standard_input import standard_input
from sycl_bench.results import Note, Row, RowId, Run, metrics
from sycl_bench.runtime.processes import (
    Finished,
    ProcessGroup,
    describe_output,
    ending,
    orphans_killed,
    tail_of,
)

PAIRS_FOR_A_SPREAD = 2
_TOOL = "a command's instructions"
_MOST_ENTRIES = 2000
"""Each entry into a region costs a dump, of up to a megabyte."""


class CommandCounter:
    """A row is a region, if both sides were seen to mark some, or else the whole run."""

    def __init__(self, commands: Sequence[Command], left_out: set[str]) -> None:
        """`left_out` gains the libraries that are not counted."""
        self._commands, self._left_out, self._meter = commands, left_out, InstructionMeter()
        self._scratch = tempfile.TemporaryDirectory(prefix="sycl-bench-")
        self.runs: dict[str, list[Run]] = {each.side: [] for each in commands}

    def listing_regions(self, command: Command) -> Command:
        """For a run without valgrind, which shows whether it marks any."""
        listing = Path(self._scratch.name, command.side)
        return with_marks(command).with_variables({"SYCL_BENCH_REGIONS": str(listing)})

    def add_pairs(self, random: Random, timeout_seconds: float, deadline: float) -> str | None:
        """As many as show how far a count repeats, and later one. Returns what went wrong."""
        self._meter.in_regions = all(self._listings()) and not self._why_whole_runs()
        for _ in range(1 if any(self.runs.values()) else PAIRS_FOR_A_SPREAD):
            seed = str(random.randrange(1, 2**32))
            commands = [
                each.with_variables(
                    {"PYTHONHASHSEED": each.environment.get("PYTHONHASHSEED", seed)}
                )
                for each in self._commands
            ]
            pair = self._count(commands, timeout_seconds, deadline)
            for at, command in enumerate(commands):
                if isinstance(pair[at], str):  # Two runs may want one file or port.
                    (pair[at],) = self._count([command], timeout_seconds, deadline)
                if isinstance(failure := pair[at], str):
                    return failure
            for command, run in zip(commands, pair, strict=True):
                assert isinstance(run, Run)
                self.runs[command.side].append(run)
        return None

    def notes(self) -> Iterator[Note]:
        if why := self._why_whole_runs():
            yield Note("regions_not_counted", f"whole runs were counted: {why}")
        elif all(self._listings()):
            yield Note("regions_counted", "only regions were counted")

    def _why_whole_runs(self) -> str | None:
        """Although regions are marked."""
        listings = self._listings()
        if any(each.count(".") > _MOST_ENTRIES for each in listings):
            return f"regions were entered over {_MOST_ENTRIES:,} times"
        if any("c" in each for each in listings):
            return "child processes ran during a region"
        return "one side marks no region" if any(listings) and not all(listings) else None

    def _listings(self) -> list[str]:
        """As regions.cpp writes them."""
        paths = (Path(self._scratch.name, each.side) for each in self._commands)
        return [each.read_text() if each.exists() else "" for each in paths]

    def _count(
        self, commands: Sequence[Command], timeout_seconds: float, deadline: float
    ) -> list[Run | str]:
        with ExitStack() as stack:
            folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in commands]
            attached = list(map(self._meter.attached, commands, folders))
            finished = _run_together(attached, seconds_until(deadline, timeout_seconds))
            seconds_until(deadline, 0)
            return list(map(self._run, commands, finished, folders))

    def _run(self, command: Command, done: Finished, folder: Path) -> Run | str:
        subject = f"the {command.side} command"
        if done.status != 0:
            cause = "did not end" if done.status is None else ending(done.status)
            return f"under valgrind, {subject} {cause}. {describe_output(done.output, subject)}"
        rows = []
        for name, found in sorted(self._meter.read(folder).items()):
            self._left_out |= found.left_out
            row = WHOLE_COMMAND if name == WHOLE_RUN else RowId.of_benchmark(name)
            counts = {m: replace(each, parts=dict(each.parts)) for m, each in found.counts.items()}
            rows.append(Row(row, metrics.PROGRAM_INSTRUCTIONS, counts))
        if not rows:
            return f"valgrind counted nothing of {subject}"
        return Run(tuple(rows), _TOOL, metric=metrics.PROGRAM_INSTRUCTIONS)


def _run_together(commands: Sequence[Command], timeout_seconds: float) -> list[Finished]:
    with ThreadPoolExecutor(len(commands)) as threads, orphans_killed(), ExitStack() as stack:
        runs = []
        for command in commands:
            log = stack.enter_context(tempfile.TemporaryFile())
            stdin = stack.enter_context(standard_input().replayed())
            run = threads.submit(
                stack.enter_context(ProcessGroup()).run,
                command.words,
                command.environment,
                output=log.fileno(),
                folder=command.folder,
                stdin=stdin,
                timeout_seconds=timeout_seconds,
            )
            runs.append((run, log))
        return [replace(run.result(), output=tail_of(log)) for run, log in runs]
