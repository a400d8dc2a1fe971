import pytest

from sycl_bench.judge.advice import advise, kinds_to_time
from sycl_bench.model.profile import Cause, Change, Kind
from tests.saved_profiles import DIRECT, HANDLER, SCHEDULED, host_tasks, profile_of, site

COSTS = {
    (Kind.KERNEL, DIRECT): 2e-6,
    (Kind.KERNEL, HANDLER): 2.5e-6,
    (Kind.KERNEL, SCHEDULED): 5e-6,
    (Kind.COPY, DIRECT): 1e-6,
    (Kind.COPY, SCHEDULED): 3e-6,
}


def savings(profile, costs=COSTS):
    """In milliseconds."""
    return [
        (each.change, each.saving_seconds and pytest.approx(1e3 * each.saving_seconds))
        for each in advise(profile, costs)
    ]


def test_the_three_changes_that_save_most_come_in_order():
    profile = profile_of(
        site(HANDLER, Cause.COMMAND_GROUP, 1000, 3, line=1),
        site(SCHEDULED, Cause.ACCESSOR, 1000, 8, line=2),
        site(SCHEDULED, Cause.NO_FAST_PATH, 1000, 4, Kind.COPY, line=3),
        host_tasks(1000, 6, line=4),
    )
    expected = [(Change.DROP_HOST_TASKS, 6), (Change.USE_USM, 2.5), (Change.CALL_THE_QUEUE, 2)]
    assert savings(profile) == expected
    assert kinds_to_time(profile) == {Kind.KERNEL, Kind.COPY}


def test_the_faster_route_from_the_same_place_is_the_yardstick():
    profile = profile_of(
        site(SCHEDULED, Cause.PENDING_HOST_TASK, 1000, 30, python=7, in_order=True),
        site(HANDLER, Cause.COMMAND_GROUP, 50, 10, python=8),
    )
    assert savings(profile) == [(Change.OUT_OF_ORDER_QUEUE, 20)]
    assert kinds_to_time(profile) == set()


def test_a_saving_never_exceeds_what_the_site_took():
    assert savings(profile_of(site(SCHEDULED, Cause.ACCESSOR, 1000, 1))) == [(Change.USE_USM, 0.5)]


def test_a_change_with_no_measured_cost_has_no_estimate():
    profile = profile_of(site(SCHEDULED, Cause.ACCESSOR, 1000, 8))
    assert savings(profile, {}) == [(Change.USE_USM, None)]


def test_fusing_a_line_leaves_one_launch_for_each_pass():
    profile = profile_of(
        host_tasks(2000, 10, python=7, line=2),
        site(HANDLER, Cause.COMMAND_GROUP, 1000, 4, python=7),
    )
    assert savings(profile) == [(Change.FUSE_OPERATIONS, 20)]


def test_nothing_is_advised_for_unknown_causes_the_fastest_route_or_a_trifle():
    profile = profile_of(
        site(SCHEDULED, Cause.UNKNOWN, 1000, 8),
        site(DIRECT, None, 1000, 2),
        site(SCHEDULED, Cause.ACCESSOR, 1, 8),
    )
    assert savings(profile) == [] and kinds_to_time(profile) == set()
