"""A history: one series for each metric of each row, with a point for each saved run."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from sycl_bench.judge import setup, sides
from sycl_bench.judge.estimators.floor_ratios import calm_seconds, has_reference, logs_to_floor
from sycl_bench.judge.jobs import Builds
from sycl_bench.judge.matching import Reading
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.ratios import mean_of
from sycl_bench.judge.tuning import ALLOWANCE_PERCENT, FEWEST_RUNS, NOISE_RUNS, SIGMAS
from sycl_bench.results import Driver, Failure, Metric, Note, Row, RowId, Run, System, aligner

if TYPE_CHECKING:  # Every output has labels for these records, and few need numpy.
    from sycl_bench.judge.stats.changes import Stretch

FLOOR_UNIT = "x floor"
REFERENCE_UNIT = "x reference"
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Point(Reading):
    """One figure of one run. In a history, its row and its run hold no measurements."""

    metric: Metric
    value: float
    """In `unit`."""
    raw: float
    """The figure as measured: seconds, where `value` is a ratio to the floor."""
    unit: str
    error: float | None = None
    """The standard error of log(value) over the run's processes, where it is known."""
    reference_seconds: float | None = None
    """Of the reference work that `value` is a ratio to, on a stub."""

    @classmethod
    def of(cls, reading: Reading, metric: Metric, kept: Reading | None = None) -> "Point":
        """The figure of `reading`. To save memory, the point can refer to `kept` in its place."""
        row, floor, kept = reading.row, reading.floor, kept or reading
        raw, by_reference = row.measurements[metric].value, has_reference(floor)
        if not (logs := logs_to_floor(row, floor, metric, by_reference)):
            return cls(kept.row, kept.run, metric, raw, raw, metric.unit)
        found = mean_of(logs)
        unit, seconds = (
            (REFERENCE_UNIT, calm_seconds(floor)) if by_reference else (FLOOR_UNIT, None)
        )
        return cls(
            kept.row, kept.run, metric, found.ratio, raw, unit, found.standard_error, seconds
        )

    @property
    def against_floor(self) -> bool:
        return self.unit != self.metric.unit

    @property
    def meaning(self) -> str:
        """Which of its tool's conventions the figure follows. Empty if that is not known."""
        needed = self.metric.depends_on
        return ", ".join(meaning for name, meaning in self.row.conventions if name in needed)

    @property
    def date(self) -> datetime:
        return self.run.date or _UNDATED

    @property
    def commit(self) -> str | None:
        return self.run.commit

    @property
    def system(self) -> System:
        return self.run.system


@dataclass(frozen=True, order=True)
class Setting:
    """How a row was measured. Rows that differ in any of this are in different series."""

    tool: str
    label: str
    """Such as `cpu, opencl, pinned`, from the facts that split a series."""
    driver: Driver


@dataclass(frozen=True)
class Change:
    index: int
    """Of the first point after the change. `date` and `commit` are that point's."""
    date: datetime
    commit: str | None
    commit_before: str | None
    ratio: float
    """The level after / the level before, with any drift on either side left out."""
    differences: tuple[setup.Difference, ...] = ()
    """What else differs between the two runs: the runtime, the host, the route and so on."""


@dataclass(frozen=True)
class Series:
    id: RowId
    setting: Setting
    points: tuple[Point, ...]
    """In the order of their commits, and never empty."""
    changes: tuple[Change, ...] = ()
    stretches: tuple["Stretch", ...] = ()
    """They cover the points. Each change starts one, and so does a bend in the drift."""
    drift: float | None = None
    """The ratio by which the series moved slowly, steps left out. None where it did not."""
    jump: Change | None = None
    """Set where the last runs are clearly off the level, and too few to confirm a change."""

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def latest(self) -> Point:
        return self.points[-1]

    @property
    def metric(self) -> Metric:
        return self.latest.metric

    @property
    def unit(self) -> str:
        return self.latest.unit

    @property
    def against_floor(self) -> bool:
        return self.latest.against_floor


@dataclass(frozen=True)
class FailedRow:
    """A row that failed in one or more runs. The first four fields are of the last of them."""

    failure: Failure
    setting: Setting
    run: Run
    date: datetime
    count: int = 1
    measured_since: bool = False


@dataclass(frozen=True)
class History:
    series: tuple[Series, ...]
    """By name."""
    runs: int = 0
    """How many runs it rests on, the empty ones included."""
    empty_runs: int = 0
    first_date: datetime | None = None
    last_date: datetime | None = None
    failures: tuple[FailedRow, ...] = ()
    """Newest first."""
    branch: str | None = None
    notes: tuple[Note, ...] = ()


def by_meaning(points: Sequence[Point]) -> dict[str, list[Point]]:
    """The latest meaning comes last. A point whose meaning is not known keeps the one before."""
    meaning = next(filter(None, (point.meaning for point in points)), "")
    groups: dict[str, list[Point]] = defaultdict(list)
    for point in points:
        meaning = point.meaning or meaning
        groups[meaning].append(point)
    groups[meaning] = groups.pop(meaning)
    return groups


def alternates(costs: Sequence[float]) -> bool:
    """Whether the runs switch between two clear levels more often than chance would make them.

    That is two setups under one name, such as two builds. Noise that has two levels switches at
    every second run at most.
    """
    costs = costs[-NOISE_RUNS:]
    if len(costs) < 2 * FEWEST_RUNS:
        return False
    ordered = sorted(costs)
    places = range(len(costs) // 3, len(costs) - len(costs) // 3 + 1)
    cut = max(places, key=lambda place: ordered[place] - ordered[place - 1])
    levels = ordered[:cut], ordered[cut:]
    spread = max(statistics.median(abs(c - part[len(part) // 2]) for c in part) for part in levels)
    least_gap = max(2 * SIGMAS * spread, math.log1p(ALLOWANCE_PERCENT / 100))
    switches = sum((a < ordered[cut]) != (b < ordered[cut]) for a, b in pairwise(costs))
    return ordered[cut] - ordered[cut - 1] > least_gap and 3 * switches >= 2 * len(costs)


class Timeline:
    """`runs` holds the dated runs in the order of their commits, with rows that have no figures.

    `head` takes part in telling rows and builds apart, and is not among them. `branch` is the
    base branch with its notes, if that was chosen from more runs than these.
    """

    def __init__(
        self,
        runs: Iterable[Run],
        followed: Callable[[Row], Iterable[Metric]],
        policy: Policy,
        head: Sequence[Run] = (),
        branch: tuple[str | None, tuple[Note, ...]] | None = None,
    ) -> None:
        self._bare_rows: dict[Hashable, Row] = {}
        self._points: dict[int, list[Point]] = {}
        self.runs = sides.oldest_first([self._add(run, followed) for run in runs if run.date])
        self.branch, self.notes = branch or sides.base_branch(self.runs, policy.branch)
        self.on_branch = [run for run in self.runs if run.branch in (None, self.branch)]
        self.builds = Builds([*sides.by_commit(self.on_branch), *([head] if head else [])])
        self._align = aligner(row.id for row in self._rows_oldest_first(head))

    def points(self, run: Run) -> list[Point]:
        return self._points[id(run)]

    def key(self, row_id: RowId, run: Run) -> RowId:
        """What a row is known by through the whole history."""
        return self.builds.row_id(self._align(row_id), run)

    def setting(self, run: Run, any_machine: bool, pinned: bool | None = None) -> Setting:
        labels = setup.labels(setup.Effect.SPLITS_SERIES, run, any_machine)
        pinning = "" if pinned is None else "pinned" if pinned else "unpinned"
        label = ", ".join(filter(None, (*labels, self.builds.variant(run), pinning)))
        return Setting(run.tool, label, run.system.driver)

    def _add(self, run: Run, followed: Callable[[Row], Iterable[Metric]]) -> Run:
        bare = replace(run, rows=tuple(map(self._bare, run.rows)))
        self._points[id(bare)] = [
            Point.of(Reading(row, run), metric, Reading(kept, bare))
            for row, kept in zip(run.rows, bare.rows, strict=True)
            for metric in followed(row)
        ]
        return bare

    def _bare(self, row: Row) -> Row:
        """Most runs repeat the same rows, so one copy of each serves them all."""
        source = row.source_version, row.conventions
        key = (row.id, row.name, row.metric, row.route, row.pinned, source)
        if key not in self._bare_rows:
            self._bare_rows[key] = replace(row, measurements={})
        return self._bare_rows[key]

    def _rows_oldest_first(self, head: Sequence[Run]) -> Iterable[Row]:
        return {id(row): row for run in (*self.runs, *head) for row in run.rows}.values()
