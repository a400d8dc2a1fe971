"""When a run has enough processes."""

import math
from random import Random

import pytest

from sycl_bench.results import FLAGS, FLOOR, PLAIN_HANDLER, Route, Run
from sycl_bench.suite.run import Plan
from tools.made_up import timed_row


def so_far(spread, with_floor=True):
    random = Random(0)

    def samples():
        return tuple((1e-6 * math.exp(random.gauss(0, spread)),) for _ in range(20))

    floor = timed_row({"case": FLOOR, **dict.fromkeys(FLAGS), "in_order": True}, samples(), None)
    kernel = timed_row({"case": "kernel", **PLAIN_HANDLER}, samples(), Route(True, False))
    return lambda: Run((floor, kernel) if with_floor else (kernel,))


def test_a_run_ends_once_its_intervals_are_narrow():
    assert Plan(0).is_enough(20, 1, so_far(0.002))
    assert not Plan(0).is_enough(20, 1, so_far(0.02))


def test_a_row_with_no_interval_to_narrow_goes_on():
    assert not Plan(0).is_enough(20, 1, so_far(0.002, with_floor=False))


@pytest.mark.parametrize(
    ("processes", "seconds", "ends"),
    [(5, 99, False), (6, 26, True), (29, 20, False), (31, 10, False), (31, 12, True)],
)
def test_a_noisy_run_ends_by_the_clock_and_sooner_with_many_processes(processes, seconds, ends):
    assert Plan(0).is_enough(processes, seconds, so_far(0.02)) is ends


def test_a_run_that_ends_by_itself_plays_more_rounds_unless_they_are_given():
    assert Plan(0).rounds_in_a_process == 20
    assert Plan(0, processes=5).rounds_in_a_process == 10
    assert Plan(0, rounds=3).rounds_in_a_process == 3


def test_a_given_number_of_processes_is_measured_whatever_they_show():
    assert not Plan(0, processes=50).is_enough(20, 99, so_far(0.002))
