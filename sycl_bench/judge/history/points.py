"""What one row of one run adds to a history, and to which series."""

from dataclasses import replace
from datetime import datetime

from sycl_bench.judge.estimators.floor_ratios import logs_to_floor, reference_seconds
from sycl_bench.judge.history.series import Point, Setting
from sycl_bench.judge.matching import Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Run
from sycl_bench.stats.ratios import mean_of


def setting_of(run: Run, pinned: bool | None = None, by_reference: bool = False) -> Setting:
    system = run.system
    adapter = system.adapter or system.backend
    return Setting(
        run.tool,
        system.device,
        system.backend,
        adapter,
        system.stubbed,
        pinned,
        system.interpreter,
        by_reference,
    )


def point_of(
    reading: Reading, floors: Floors, metric: Metric, date: datetime, by_reference: bool
) -> tuple[Point, bool]:
    """What a row adds to its series, and whether that is a ratio to the floor."""
    row, run = reading.row, reading.run
    raw = row.measurements[metric].value
    point = Point(
        date, run.commit, raw, raw, run.system, route=row.route, source_version=row.source_version
    )
    if not (logs := logs_to_floor(row, floors, metric, by_reference)):
        return point, False
    estimate = mean_of(logs)
    point = replace(point, value=estimate.ratio, error=estimate.standard_error)
    if by_reference:
        point = replace(point, reference_seconds=reference_seconds(row, floors))
    return point, True
