import weakref
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.report.labels import differences
from sycl_bench.results import metrics
from sycl_bench.results.driver import STUB
from tests import saved_runs
from tests.judge.history_runs import (
    START,
    build_history,
    counted,
    foreign,
    on,
    row,
    run,
    timed,
    timings,
)


def kernel(history):
    (series,) = (series for series in history.series if series.id.family == "kernel")
    return series


def test_a_change_names_the_commits_on_either_side_whatever_the_order_of_the_runs():
    (change,) = kernel(build_history(reversed(timings([1.2] * 10 + [1.5] * 10)))).changes
    assert (change.index, change.commit_before, change.commit) == (10, "c9", "c10")
    assert change.date == START + timedelta(days=10)
    assert change.ratio == pytest.approx(1.25, abs=0.01)


def test_a_slower_machine_moves_the_floor_and_not_the_rows_beside_it():
    history = build_history(timed(day, 1.2, machine=1 + (day >= 10)) for day in range(20))
    floor, row_beside = history.series
    assert [change.ratio for change in floor.changes] == [pytest.approx(2)]
    assert row_beside.against_floor
    assert row_beside.changes == ()


@pytest.mark.parametrize("rounds", [4, 5])
def test_a_point_is_the_paired_ratio_to_the_floor(rounds):
    floor, top = np.random.default_rng(0).uniform(1, 2, (2, 3, rounds)).tolist()
    rows = [saved_runs.row("floor", floor), saved_runs.row("kernel", top)]
    (point,) = kernel(build_history([run(0, rows)])).points
    expected = paired(top, floor)
    assert (point.value, point.error) == pytest.approx((expected.ratio, expected.standard_error))


def test_devices_metrics_stubs_pinning_and_units_stay_apart():
    runs = [
        timed(0, 1.2),
        on(timed(1, 1.2), device="gpu"),
        on(timed(2, 1.2), driver=STUB),
        on(timed(3, 1.2), backend="level_zero"),
        counted(4, 1000),
        run(5, [row("floor", 1, pinned=False), row("kernel", 1, pinned=False)]),
        run(6, [row("kernel", 1)]),
    ]
    assert [len(s.points) for s in build_history(runs).series if s.id.family == "kernel"] == [1] * 7


def test_rows_of_one_name_whose_params_differ_are_never_joined():
    runs = [run(day, [row("kernel", 1, batch=100 if day < 3 else 25)]) for day in range(8)]
    series = build_history(runs).series
    assert [(s.name, len(s.points)) for s in series] == [(series[0].name, 3), (series[0].name, 5)]


def test_a_series_goes_on_when_its_case_gains_an_axis_and_ends_when_that_default_changes():
    axes = [{}] * 3 + [{"depth": 1}] * 2 + [{"depth": 2}]
    runs = [run(day, [row("kernel", 1, **each)]) for day, each in enumerate(axes)]
    assert sorted(len(s.points) for s in build_history(reversed(runs)).series) == [1, 5]


def test_an_instruction_series_follows_the_runtimes_count():
    series = kernel(build_history(counted(day, 850 + 5 * (day >= 6)) for day in range(12)))
    assert (series.metric, series.unit) == (metrics.INSTRUCTIONS, "instructions")
    assert [(change.index, change.ratio) for change in series.changes] == [
        (6, pytest.approx(1.005))
    ]


def test_a_change_says_when_the_driver_changed_with_it():
    runs = timings([1.2] * 10 + [1.5] * 10)
    runs[10:] = [on(each, driver_version="2.0") for each in runs[10:]]
    assert differences(kernel(build_history(runs)).changes[0]) == "driver version 1.0 -> 2.0"


def test_empty_runs_and_figures_of_zero_are_gaps():
    history = build_history([foreign(0, 1), run(1, []), foreign(2, 0), foreign(3, 1)])
    assert (history.runs, history.empty_runs) == (4, 1)
    assert [point.commit for point in history.series[0].points] == ["c0", "c3"]


def test_dates_of_different_zones_are_ordered_together():
    east = timezone(timedelta(hours=9))
    dates = [datetime(2025, 1, 1, 6, tzinfo=UTC), datetime(2025, 1, 1, 12, tzinfo=east), None]
    history = build_history(timed(day, 1.2, date=date) for day, date in enumerate(dates))
    assert [point.commit for point in kernel(history).points] == ["c1", "c0"]


def test_no_row_is_kept_with_its_samples():
    kept = []

    def stream():
        for day in range(10):
            each = foreign(day, 1)
            kept.append(weakref.ref(each.rows[0]))
            yield each

    history = build_history(stream())
    assert len(history.series[0].points) == 10 and not any(ref() for ref in kept)
