"""What the subjects that run a user's own two programs share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import ClassVar

from sycl_bench.live.command import Command
from sycl_bench.live.loaded import LOG_VARIABLE, LoadedCode
from sycl_bench.live.meters.instructions import left_out_note
from sycl_bench.live.trees.audit import Audit
from sycl_bench.results import Note
from sycl_bench.runtime.layout import Layout
from sycl_bench.runtime.layout.layouts import Layouts


@dataclass
class Programs:
    base: Command | None
    """None to measure head alone."""
    head: Command
    timeout_seconds: float
    seed: int
    tell: Callable[[str], None]
    loaded: Sequence[LoadedCode] = ()
    """The logs of what each side loads."""
    audit: Audit | None = None
    """If the sides are git trees."""

    differing_flags: ClassVar[Collection[str]] = ()
    pairs_at_once: ClassVar[int] = 1
    """A command may use every core, or a file that another run of it uses too."""

    def __post_init__(self) -> None:
        self._commands = (self.base, self.head) if self.base else (self.head,)
        self._random = Random(self.seed)
        self._layouts = Layouts()
        self._binaries: list[set[Path]] = []
        self._is_layout_checked = False
        self._left_out: set[str] = set()
        """The libraries that ran and were not counted."""

    @property
    def layout_error(self) -> float:
        return self._layouts.error

    def prepare(self) -> None:
        """A command's rows are found by its first run."""
        if self.audit:
            self.audit.begin_runs()

    def notes(self) -> Iterator[Note]:
        yield from self._layouts.notes()
        yield from left_out_note(self._left_out)
        if self._is_one_command:
            yield Note("same_command", "both sides ran the same command with the same variables")

    @property
    def _is_one_command(self) -> bool:
        base, *others = (
            (
                each.words,
                each.folder,
                {k: v for k, v in each.variables.items() if k != LOG_VARIABLE},
            )
            for each in self._commands
        )
        return others == [base]

    def _check_code(self, measured_sides: Collection[str]) -> None:
        """After each pair. Raises UsageError if a side did not run what it was meant to."""
        for code in self.loaded:
            binaries, modules = code.take_new(has_run=code.side in measured_sides)
            if self.audit:
                self.audit.check_loads(code.side, binaries, modules)
        if self.audit:
            self.audit.check_pair(measured_sides)

    def _find_unshared_binaries(self) -> None:
        """Their first pair has shown what the sides load. A later one rarely adds to that.

        The second shows whether the copies reach them.
        """
        if not self._binaries:
            # Unlike a library, a program is always known by its real path.
            self._binaries = [
                {path.resolve() if path in code.programs else path for path in code.files}
                for code in self.loaded
            ]
            self._layouts = Layouts(self._binaries)
        elif not self._is_layout_checked:
            self._layouts.check_copies_loaded()
            self._is_layout_checked = True

    def _with_layout(self, command: Command, layout: Layout) -> Command:
        """Only what must be checked after each pair is still logged."""
        command = command.with_variables(layout.applied_to(command.environment))
        logs = (code for code in self.loaded if code.side == command.side)
        is_known = self._binaries and any(not code.is_checked for code in logs)
        return command.without_loader_log() if is_known else command
