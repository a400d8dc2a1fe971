"""A history: one metric of one row a series, followed through many runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

from sycl_bench.judge.matching import Reading
from sycl_bench.model import Failure, Metric, Reason, Route, RowId, Run, System

if TYPE_CHECKING:  # Every output has labels for these records, and few need numpy.
    from sycl_bench.stats.changes import Stretch

FLOOR_UNIT = "x floor"
REFERENCE_UNIT = "x reference"


@dataclass(frozen=True, slots=True)
class Setting:
    """How a row was measured. Rows that differ in any of this are in different series."""

    tool: str
    device: str
    backend: str
    adapter: str
    stubbed: bool
    pinned: bool | None
    interpreter: str = ""
    by_reference: bool = False
    """Whether the floor's reference work is the yardstick, as it is on a stub."""


@dataclass(frozen=True, slots=True)
class Point:
    date: datetime
    commit: str | None
    value: float
    """In the series' unit."""
    raw: float
    """The figure as measured: seconds, where `value` is a ratio to the floor."""
    system: System
    error: float | None = None
    """The standard error of log(value) over the run's processes, where it is known."""
    route: Route | None = None
    source_version: str = ""
    reference_seconds: float | None = None
    """Of the reference work that `value` is a ratio to, on a stub."""


@dataclass(frozen=True)
class Change:
    index: int
    """Of the first point after the change. `date` and `commit` are that point's."""
    date: datetime
    commit: str | None
    commit_before: str | None
    ratio: float
    """The level after / the level before, with any drift on either side left out."""
    differences: tuple[Reason, ...] = ()
    """What else differs between the two runs: the runtime, the host, the route and so on."""


@dataclass(frozen=True)
class Series:
    id: RowId
    setting: Setting
    metric: Metric
    against_floor: bool
    latest: Reading
    """What gave the last point. Its run has been emptied of rows."""
    points: tuple[Point, ...]
    """Oldest first, and never empty."""
    changes: tuple[Change, ...] = ()
    stretches: tuple["Stretch", ...] = ()
    """They cover the points. Each change starts one, and so does a bend in the drift."""
    drift: float | None = None
    """The ratio by which the series moved slowly, steps left out. None where it did not."""
    jump: Change | None = None
    """Set where the last runs are clearly off the level, and too few to confirm a change."""
    last_before: Mapping[date, Reading] = field(default_factory=dict)
    """What was `latest` when each of the marked days began."""

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def unit(self) -> str:
        if not self.against_floor:
            return self.metric.unit
        return REFERENCE_UNIT if self.setting.by_reference else FLOOR_UNIT


@dataclass(frozen=True)
class Failed:
    """A row that failed in one or more runs. The first four fields are of the last of them."""

    failure: Failure
    setting: Setting
    run: Run
    """Emptied of rows."""
    date: datetime
    count: int = 1
    measured_since: bool = False


@dataclass(frozen=True)
class History:
    series: tuple[Series, ...]
    """By name."""
    runs: int = 0
    """How many runs were read, the empty ones included."""
    empty_runs: int = 0
    first_date: datetime | None = None
    last_date: datetime | None = None
    failures: tuple[Failed, ...] = ()
    """Newest first."""
