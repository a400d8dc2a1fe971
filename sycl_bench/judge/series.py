"""A history: one figure of one benchmark a series, followed through many runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sycl_bench.model import Metric, Params, Route, Row, Stack

FLOOR_UNIT = "x floor"
INSTRUCTION_UNIT = "instructions"


@dataclass(frozen=True, slots=True)
class Point:
    date: datetime
    """In the time zone that the run recorded, or else UTC."""
    commit: str | None
    value: float
    """In the series' unit."""
    raw: float
    """The figure as measured: seconds, where `value` is a ratio to the floor."""
    stack: Stack
    error: float | None = None
    """The standard error of log(value) over the run's processes, where it is known."""
    route: Route | None = None
    calls: tuple[float, float] | None = None
    """Allocations and locks per submission, in an instruction series."""


@dataclass(frozen=True)
class Change:
    index: int
    """Of the first point after the change. `date` and `commit` are that point's."""
    date: datetime
    commit: str | None
    commit_before: str | None
    ratio: float
    """The level after / the level before, with any drift on either side left out."""
    note: str = ""
    """What else differs between the two runs: the runtime, the driver, the route."""


@dataclass(frozen=True)
class Stretch:
    """`points[start:stop]`, which lie along one line. The line is level unless they drift."""

    start: int
    stop: int
    first: float
    """The line's value at the first point, in the series' unit."""
    last: float


@dataclass(frozen=True)
class Series:
    name: str
    params: Params
    device: str
    metric: Metric
    unit: str
    """FLOOR_UNIT, INSTRUCTION_UNIT, or the rows' own unit, such as `s`."""
    points: tuple[Point, ...]
    """Oldest first, and never empty."""
    changes: tuple[Change, ...] = ()
    stretches: tuple[Stretch, ...] = ()
    """They cover the points. Each change starts one, and so does a bend in the drift."""
    drift: float | None = None
    """The ratio by which the series moved slowly, steps left out. None where it did not."""
    higher_is_better: bool = False
    backend: str = ""
    stubbed: bool = False
    pinned: bool | None = None
    tool: str = ""
    latest_row: Row | None = None
    """The row behind the last point."""

    @property
    def against_floor(self) -> bool:
        return self.unit == FLOOR_UNIT

    @property
    def setting(self) -> str:
        """What tells this series from others of the same name, in words."""
        pinning: Mapping[bool | None, str] = {True: "pinned", False: "unpinned", None: ""}
        parts = (self.device, self.backend, "stub driver" * self.stubbed, pinning[self.pinned])
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class History:
    series: tuple[Series, ...]
    """By name."""
    runs: int = 0
    """How many runs were read, the empty ones included."""
    empty_runs: int = 0
    first_date: datetime | None = None
    last_date: datetime | None = None
