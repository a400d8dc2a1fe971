"""What the subjects that run a user's own two programs share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import ClassVar

from sycl_bench.live.command import Command
from sycl_bench.live.loaded import LoadedCode
from sycl_bench.live.page_cache import unshared_binaries
from sycl_bench.live.trees.audit import Audit
from sycl_bench.results import Note


@dataclass
class Programs:
    base: Command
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
        self._commands, self._random = (self.base, self.head), Random(self.seed)
        self._unshared_binaries: list[Path] = []

    def prepare(self) -> None:
        """A command's rows are found by its first run."""
        if self.audit:
            self.audit.begin_runs()

    def notes(self) -> Iterator[Note]:
        if replace(self.base, side=self.head.side) == self.head:
            yield Note("same_command", "both sides ran the same command with the same variables")

    def _check_code(self, measured_sides: Collection[str]) -> None:
        """After each pair. Raises UsageError if a side did not run what it was meant to."""
        for code in self.loaded:
            binaries, modules = code.take_new(has_run=code.side in measured_sides)
            if self.audit:
                self.audit.check_loads(code.side, binaries, modules)
        if self.audit:
            self.audit.check_pair(measured_sides)
        if self.loaded:
            self._unshared_binaries = unshared_binaries(*(code.files for code in self.loaded))
