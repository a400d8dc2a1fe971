"""What a live gate can measure: our own cases, a command, or a pytest suite.

A subject starts each side's processes, and marks where each row begins and ends.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from sycl_bench.judge.sampled import Hits
from sycl_bench.results import Note, RowId, Run


@dataclass(frozen=True)
class Step:
    """The processes to add next. A *pair* is one process of each side, also among more sides."""

    rows: Collection[RowId] | None
    """As head names them. None is all."""
    pairs: int
    long_rows: Collection[RowId] = ()
    """Those of them that also get a long run, which shows a rare stall."""
    long_seconds: float = 0
    """The most that one such run may take."""
    counts: bool = False
    """Whether the rows' instructions are counted in place of timing them."""
    deadline: float = math.inf
    """On `time.monotonic`. A user's programs are then stopped, with BudgetSpent."""
    show: Callable[[str], None] = field(default=lambda doing: None, compare=False)
    """Takes what is running now."""


class Subject(Protocol):
    """Two or more sides that can be measured in turns. The last is head."""

    @property
    def differing_flags(self) -> Collection[str]:
        """The flags that the sides set differently, which rows do not pair on."""

    @property
    def pairs_at_once(self) -> int:
        """How many pairs take no longer than one."""

    @property
    def has_long_runs(self) -> bool:
        """Whether a process can be asked for more operations than usual."""

    @property
    def seconds_to_start(self) -> float:
        """What a pair takes however few its rows. Infinite where that is not known."""

    @property
    def layout_error(self) -> float:
        """How far the layout of their code may move a ratio, as a standard deviation."""

    @property
    def can_count(self) -> bool:
        """Whether it takes a step that `counts` among the timed ones."""

    def seconds_to_count(self, rows: Collection[RowId]) -> float:
        """Roughly, for such a step."""

    def prepare(self) -> None:
        """Do what is done only once, and so says nothing of how long a pair takes."""

    def measure(self, step: Step) -> None: ...

    def runs(self) -> Sequence[Run]:
        """Each side so far."""

    def notes(self) -> Iterable[Note]:
        """What a reader should know of the sides."""


@runtime_checkable
class CanSample(Protocol):
    """A subject of two sides that can say where its rows spend their time."""

    def sample(self, rows: Sequence[RowId]) -> Mapping[RowId, Sequence[tuple[Hits, Hits]]]:
        """Base and head in each of a few fresh pairs of processes. It may leave rows out."""
