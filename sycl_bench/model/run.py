"""One run of benchmarks, whichever tool wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

Scalar = bool | int | float | str | None
Params = Mapping[str, Scalar]
Samples = tuple[tuple[float, ...], ...]
"""Indexed by process, then by round. Equal indices in one run were measured side by side."""

FLAGS = ("no_handler", "scheduler_bypass", "in_order", "events")
PLAIN_HANDLER = {"no_handler": False, "scheduler_bypass": True, "in_order": True, "events": True}
"""The flags of `queue.submit` on an in-order queue, which every runtime can do."""
FLOOR = "floor"
OUR_TOOL = "sycl-bench"


class Metric(StrEnum):
    TIME = "time"
    INSTRUCTIONS = "instructions"


class Status(StrEnum):
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    WRONG_RESULT = "wrong-result"
    WRONG_ROUTE = "wrong-route"
    LEAK = "leak"


@dataclass(frozen=True)
class Route:
    handler: bool
    scheduler: bool

    def __str__(self) -> str:
        first = "handler" if self.handler else "direct"
        return f"{first}, {'scheduler' if self.scheduler else 'bypass'}"


@dataclass(frozen=True)
class Counts:
    """Instructions and calls per submission, on the submitting thread."""

    runtime: float
    """libsycl and the Unified Runtime together: the figure that is gated."""
    headers: float
    driver: float
    libc: float
    allocations: float
    locks: float
    functions: Mapping[str, float] = field(default_factory=dict)
    """The runtime's instructions by function."""


@dataclass(frozen=True)
class Row:
    name: str
    params: Params
    value: float
    """The typical figure, in `unit`. In our own files: median seconds per submission."""
    unit: str = "s"
    higher_is_better: bool = False
    samples: Samples = ()
    stddev: float | None = None
    """With `repetitions`, the spread that another tool recorded in place of its samples."""
    repetitions: int | None = None
    completion_samples: Samples = ()
    """Seconds per submission to the end of the wait."""
    route: Route | None = None
    """As observed. None where no probe ran, and for the floor, which has no SYCL route."""
    submissions: int = 0
    pinned: bool | None = None
    counts: Counts | None = None
    figures: Mapping[str, float] = field(default_factory=dict)
    """What else the case measures, with the unit in the name: `growth_bytes`."""
    runtime: str | None = None
    """Set where the row ran on another runtime than the rest of its run."""
    note: str = ""

    @property
    def is_floor(self) -> bool:
        return self.params.get("case") == FLOOR


@dataclass(frozen=True)
class Skip:
    name: str
    params: Params
    message: str


@dataclass(frozen=True)
class Failure:
    name: str
    params: Params
    message: str
    status: Status


@dataclass(frozen=True)
class Stack:
    """What a run ran on. An empty string is not known."""

    runtime: str = ""
    driver: str = ""
    """The driver's version."""
    device: str = ""
    backend: str = ""
    compiler: str = ""
    stubbed: bool = False


@dataclass(frozen=True)
class Run:
    rows: tuple[Row, ...]
    tool: str = OUR_TOOL
    source: str = ""
    """The file it was read from, for messages."""
    metric: Metric = Metric.TIME
    """With INSTRUCTIONS, a row's `counts` are judged and its times are not."""
    stack: Stack = Stack()
    date: datetime | None = None
    commit: str | None = None
    command: str = ""
    seed: int | None = None
    shard: tuple[int, int] | None = None
    """(K, N) of `--shard K/N`."""
    interrupted: bool = False
    skipped: tuple[Skip, ...] = ()
    failures: tuple[Failure, ...] = ()


def spell(value: Scalar) -> str:
    """A flag or axis value as users write it."""
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
