from collections import Counter
from dataclasses import replace
from functools import partial

import pytest

from sycl_bench.profiler.advice import CallCost, CodeChange, advise, calls_to_time
from sycl_bench.profiler.causes import Cause, CommandKind
from sycl_bench.profiler.log import Direction, Memory, Place
from sycl_bench.profiler.profile import Origin, Tally
from sycl_bench.suite.cases.api import CALLS
from tests import saved_profiles
from tests.saved_profiles import DIRECT, HANDLER, SCHEDULED, host_tasks, site, waits

profile_of = partial(saved_profiles.profile_of, seconds=0.04)
COSTS = {
    "queue.parallel_for": CallCost(2e-6, DIRECT),
    "queue.submit": CallCost(2.5e-6, HANDLER),
    "queue.submit/accessor": CallCost(5e-6, SCHEDULED),
    "queue.memcpy": CallCost(1e-6, DIRECT),
    "queue.submit/memcpy": CallCost(3e-6, SCHEDULED),
}


def savings(profile, costs=COSTS):
    """In milliseconds."""
    return [
        (each.change, each.saving_seconds and pytest.approx(1e3 * each.saving_seconds))
        for each in advise(profile, costs)
    ]


def test_changes_come_in_the_order_of_their_savings():
    profile = profile_of(
        site(HANDLER, Cause.COMMAND_GROUP, 1000, 3, line=1),
        site(SCHEDULED, Cause.ACCESSOR, 1000, 8, line=2),
        site(SCHEDULED, Cause.NO_FAST_PATH, 1000, 4, CommandKind.COPY, line=3),
        host_tasks(1000, 6, line=4),
    )
    expected = [
        (CodeChange.DROP_HOST_TASKS, 6),
        (CodeChange.USE_USM, 4),
        (CodeChange.CALL_THE_QUEUE, 8 / 3),
    ]
    assert savings(profile) == [*expected, (CodeChange.LAUNCH_DIRECTLY, 0.5)]
    assert calls_to_time(profile) == COSTS.keys()


def test_the_faster_route_from_the_same_place_is_the_yardstick():
    profile = profile_of(
        site(SCHEDULED, Cause.PENDING_HOST_TASK, 1000, 30, python=7, in_order=True),
        site(HANDLER, Cause.COMMAND_GROUP, 50, 10, python=8),
    )
    assert savings(profile) == [(CodeChange.OUT_OF_ORDER_QUEUE, 20)]
    assert calls_to_time(profile) == set()


def test_a_saving_never_exceeds_what_the_site_took():
    assert savings(profile_of(site(SCHEDULED, Cause.ACCESSOR, 1000, 1))) == [
        (CodeChange.USE_USM, 0.5)
    ]


def test_a_change_with_no_measured_cost_has_no_estimate():
    profile = profile_of(site(SCHEDULED, Cause.ACCESSOR, 1000, 8))
    assert savings(profile, {}) == [(CodeChange.USE_USM, None)]


def test_fusing_a_line_leaves_one_launch_for_each_pass():
    profile = profile_of(
        host_tasks(2000, 10, python=7, line=2),
        site(HANDLER, Cause.COMMAND_GROUP, 1000, 4, python=7),
    )
    assert savings(profile) == [(CodeChange.FUSE_OPERATIONS, 20)]


def test_a_plain_copy_is_not_fused():
    def in_copy_module(found):
        place = replace(found.origin.place, library="/x-packages/dpnp/tensor/_tensor_impl.so")
        return replace(found, origin=replace(found.origin, place=place))

    tasks = in_copy_module(host_tasks(2000, 10, python=7, line=2))
    launch = in_copy_module(site(HANDLER, Cause.COMMAND_GROUP, 1000, 4, python=7))
    copy = replace(launch, kernel="dpnp::tensor::kernels::copy_and_cast::copy_cast_generic_kernel")
    assert savings(profile_of(tasks, copy)) == []
    where = replace(launch, kernel="dpnp::tensor::kernels::search::where_contig_kernel")
    assert savings(profile_of(tasks, where)) == [(CodeChange.FUSE_OPERATIONS, 20)]


@pytest.mark.parametrize(
    ("direction", "is_fused"),
    [(Direction(Memory.HOST, Memory.DEVICE), True), (Direction(Memory.DEVICE, Memory.HOST), False)],
)
def test_a_line_that_waits_is_fused_only_if_it_reads_no_result(direction, is_fused):
    tasks = host_tasks(2000, 10, python=7, line=2)
    copy = replace(site(DIRECT, None, 1000, 1, CommandKind.COPY, python=7), direction=direction)
    changes = dict(savings(profile_of(tasks, copy, calls=(waits(copy.origin, 1000, 0.001),))))
    assert (CodeChange.FUSE_OPERATIONS in changes) == is_fused and CodeChange.WAIT_LESS in changes


def test_nothing_is_advised_for_unknown_causes_the_fastest_route_or_a_trifle():
    profile = profile_of(
        site(SCHEDULED, Cause.UNKNOWN, 1000, 8),
        site(DIRECT, None, 1000, 2),
        site(SCHEDULED, Cause.ACCESSOR, 1, 8),
    )
    assert savings(profile) == [] and calls_to_time(profile) == set()


def test_a_change_worth_under_a_hundredth_of_the_run_is_left_out():
    slow = site(SCHEDULED, Cause.ACCESSOR, 1000, 8)
    assert savings(profile_of(slow, seconds=0.39)) == [(CodeChange.USE_USM, 4)]
    assert savings(profile_of(slow, seconds=0.41)) == []


@pytest.mark.parametrize("cause", [Cause.LOCAL_ACCESSOR, Cause.KERNEL_OBJECT, Cause.REDUCTION])
def test_a_kernel_that_needs_its_handler_is_not_told_to_launch_without(cause):
    assert savings(profile_of(site(HANDLER, cause, 10_000, 3))) == []


@pytest.mark.parametrize(
    "cause", [Cause.ACCESSOR, Cause.HOST_TASK, Cause.FILL, Cause.COMMAND_GROUP]
)
def test_an_installed_package_is_not_for_the_user_to_edit(cause):
    torch = Place("/env/site-packages/torch/lib/libtorch_xpu.so", installed=True)
    inside = Origin(torch, Place("", "train", "/src/train.py", 3))
    assert savings(profile_of(replace(site(SCHEDULED, cause, 1000, 8), origin=inside))) == []


def test_a_runtime_with_no_direct_path_is_the_advice():
    profile = profile_of(site(HANDLER, Cause.COMMAND_GROUP, 1000, 3), has_direct_kernels=False)
    assert (
        savings(profile) == [(CodeChange.NEWER_RUNTIME, None)] and calls_to_time(profile) == set()
    )


def test_a_kernel_that_dpctl_submits_can_go_through_the_launcher():
    dpctl = Place("/env/site-packages/dpctl/libDPCTLSyclInterface.so", installed=True)
    launches = site(HANDLER, Cause.KERNEL_OBJECT, 1000, 3, python=7)
    launches = replace(launches, origin=replace(launches.origin, place=dpctl))
    assert savings(profile_of(launches)) == [(CodeChange.USE_LAUNCHER, 0.5)]


def test_a_package_on_a_runtime_with_no_direct_path_is_to_be_upgraded_and_not_rebuilt():
    profile = profile_of(
        site(HANDLER, Cause.COMMAND_GROUP, 1000, 3, python=7), has_direct_kernels=False
    )
    assert savings(profile) == [(CodeChange.NEWER_PACKAGE, None)]


@pytest.mark.parametrize(("count", "advised"), [(1000, [(CodeChange.WAIT_LESS, None)]), (20, [])])
def test_only_a_line_that_waits_in_every_iteration_is_reported(count, advised):
    launches = site(DIRECT, None, 1000, 2)
    assert savings(profile_of(launches, calls=(waits(launches.origin, count, 0.02),))) == advised


@pytest.mark.parametrize(
    ("durations", "advised"),
    [({30e-6: 1000}, [(CodeChange.WAIT_LESS, None)]), ({1e-5: 999, 0.02: 1}, [])],
)
def test_copies_that_block_are_waits_and_one_slow_copy_is_not(durations, advised):
    tally = Tally(1000, 0.01, blocked_seconds=0.02, durations=Counter(durations))
    copies = replace(site(DIRECT, None, 1, 1, CommandKind.COPY), by_cause={None: tally})
    assert savings(profile_of(copies)) == advised


@pytest.mark.parametrize(
    ("slow", "change"),
    [
        (site(HANDLER, Cause.KERNEL_OBJECT, 10_000, 3), CodeChange.LAUNCH_ON_QUEUE),
        (site(HANDLER, Cause.FILL, 10_000, 3, CommandKind.FILL), CodeChange.REPLACE_FILL),
        (
            site(SCHEDULED, Cause.NO_FAST_PATH, 10_000, 3, CommandKind.BARRIER),
            CodeChange.BARRIER_ON_QUEUE,
        ),
    ],
)
def test_a_call_is_advised_only_where_the_runtime_gives_it_a_better_route(slow, change):
    profile = profile_of(slow)
    slower, faster = sorted(calls_to_time(profile), key=list(CALLS).index, reverse=True)
    costs = {slower: CallCost(3e-6, slow.route), faster: CallCost(2e-6, DIRECT)}
    assert savings(profile, costs) == [(change, 10)]
    assert savings(profile, costs | {faster: CallCost(2e-6, slow.route)}) == []


@pytest.mark.parametrize(
    ("on_queue", "change"),
    [
        (CallCost(2e-6, DIRECT), CodeChange.LAUNCH_ON_QUEUE),
        (CallCost(3e-6, HANDLER), CodeChange.LAUNCH_A_LAMBDA),
    ],
)
def test_a_free_function_becomes_a_lambda_only_where_it_has_no_direct_path(on_queue, change):
    profile = profile_of(site(HANDLER, Cause.FREE_FUNCTION, 10_000, 3))
    costs = {
        "queue.submit/free-function": CallCost(3e-6, HANDLER),
        "oneapi::nd_launch/free-function": on_queue,
        "oneapi::nd_launch": CallCost(2e-6, DIRECT),
    }
    assert calls_to_time(profile) == costs.keys()
    assert savings(profile, costs) == [(change, 10)]
