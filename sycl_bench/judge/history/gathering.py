"""What is kept of a stream of runs: the points of each row, and few of the rows themselves."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple

from sycl_bench.judge.estimators.floor_ratios import has_reference
from sycl_bench.judge.history.points import point_of, setting_of
from sycl_bench.judge.history.series import Failed, Point, Setting
from sycl_bench.judge.matching import Reading, is_later
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Row, RowId, Run

Followed = Callable[[Row], Iterable[Metric]]


class Key(NamedTuple):
    id: RowId
    program: str
    setting: Setting
    metric: Metric
    against_floor: bool


@dataclass
class Part:
    """Of a series, which may go on under another program's name or with a new axis."""

    points: list[Point] = field(default_factory=list)
    last_before: dict[date, Reading] = field(default_factory=dict)
    """The last reading before each marked day. That of `date.max` is the last of all."""

    def keep(self, day: date, reading: Reading) -> None:
        known = self.last_before.get(day)
        if known is None or not is_later(known.run, reading.run):
            self.last_before[day] = reading

    @property
    def extent(self) -> tuple[datetime, datetime]:
        dates = [point.date for point in self.points]
        return min(dates), max(dates)


class Gathering:
    """The runs may come in any order. One without a date has no place and is left out."""

    def __init__(
        self, runs: Iterable[Run], followed: Followed, marked_days: Collection[date] = ()
    ) -> None:
        self.parts: dict[Key, Part] = defaultdict(Part)
        self.failures: list[Failed] = []
        self.dates: list[datetime] = []
        self.empty_runs = 0
        self._followed, self._days = followed, (*marked_days, date.max)
        for run in runs:
            if run.date is not None:
                self._add(run, run.date)

    def _add(self, run: Run, when: datetime) -> None:
        self.dates.append(when)
        self.empty_runs += not run.rows
        floors, emptied = Floors(run.rows), replace(run, rows=(), skipped=(), failures=())
        self.failures += (Failed(each, setting_of(run), emptied, when) for each in run.failures)
        later_days = [day for day in self._days if when.date() < day or day == date.max]
        for row in run.rows:
            setting = setting_of(run, row.pinned, has_reference(row, floors))
            reading = Reading(row, emptied)
            for metric in self._followed(row):
                point, against_floor = point_of(reading, floors, metric, when, setting.by_reference)
                if not 0 < point.value < math.inf or (metric.exact and row.id.is_floor):
                    continue
                part = self.parts[Key(row.id, run.program, setting, metric, against_floor)]
                part.points.append(point)
                for day in later_days:
                    part.keep(day, reading)

    def in_several_programs(self) -> set[RowId]:
        """The rows that two programs had at the same time. One after the other is a renaming."""
        extents = defaultdict(list)
        for key, part in self.parts.items():
            if key.program:
                extents[key._replace(program="")].append(part.extent)
        return {
            key.id
            for key, each in extents.items()
            if any(start <= end for (_, end), (start, _) in pairwise(sorted(each)))
        }
