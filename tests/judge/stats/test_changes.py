from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sycl_bench.judge.stats.changes import WINDOW, find_shape
from tests.judge.history_runs import noisy
from tools import simulated_series as simulated


def places(values, **options):
    return [step.index for step in find_shape(values, **options).steps]


def test_at_most_5_in_100_flat_series_get_a_change_point():
    assert simulated.false_alarms(simulated.flat, 200) <= 10


def test_at_least_95_in_100_steps_of_5_percent_are_placed_within_two_runs():
    assert simulated.placed(simulated.flat, 200) >= 190


@pytest.mark.parametrize("make", [simulated.drifting, simulated.ramp, simulated.wandering])
def test_slow_movement_is_seldom_taken_for_a_step(make):
    assert simulated.false_alarms(make, 100) <= 8


def test_drift_is_reported_with_its_size():
    drifts = [shape.drift for shape in simulated.shapes(simulated.drifting, 20)]
    assert drifts == pytest.approx([1.1] * 20, abs=0.02)


def test_a_step_on_a_slope_is_told_apart_from_the_slope():
    shape = find_shape(noisy(np.geomspace(1, 0.9, 150) * np.repeat([1, 1.2], [90, 60])))
    assert [(s.index, s.ratio) for s in shape.steps] == [(90, pytest.approx(1.2, abs=0.01))]
    assert shape.drift == pytest.approx(0.9, abs=0.01)


def test_steps_alone_are_no_drift():
    shape = find_shape(noisy(np.repeat([1, 1.1, 1.2, 1.3], 30)))
    assert [step.index for step in shape.steps] == [30, 60, 90]
    assert shape.drift is None


@pytest.mark.parametrize("at", [0, 20, 38])
def test_two_wild_runs_are_outliers(at):
    levels = np.ones(40)
    levels[at : at + 2] = 50
    shape = find_shape(noisy(levels))
    assert (shape.steps, shape.drift) == ((), None)


def test_three_runs_at_a_new_level_are_a_change():
    assert places(noisy([1] * 40 + [1.2] * 3)) == [40]
    assert places(noisy([1] * 3 + [1.2] * 3)) == [3]


def test_a_regression_and_its_revert_are_two_changes():
    assert places(noisy([1] * 30 + [1.2] * 4 + [1] * 30)) == [30, 34]


def test_exact_figures_step_by_no_less_than_the_smallest_change():
    counts = [1000] * 20 + [1001] * 20 + [1006] * 20
    assert places(counts, smallest_percent=0.2) == [40]


def test_coarse_rounding_is_noise():
    assert places(np.round(np.random.default_rng(0).normal(20.3, 0.25, 150))) == []


@pytest.mark.parametrize("at", [WINDOW * 2 // 3, WINDOW, 2 * WINDOW - 3])
def test_a_long_series_has_no_seams(at):
    assert places(noisy([1] * at + [1.1] * (2 * WINDOW - at))) == [at]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(1e-12, 1e12), min_size=1, max_size=60))
def test_stretches_cover_any_series_and_each_step_starts_one(values):
    shape = find_shape(values)
    assert (shape.stretches[0].start, shape.stretches[-1].stop) == (0, len(values))
    assert all(a.stop == b.start for a, b in pairwise(shape.stretches))
    assert {step.index for step in shape.steps} <= {s.start for s in shape.stretches[1:]}
