from dataclasses import replace

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import metrics
from tests.saved_runs import SYSTEM, counted, row, run, told


def compare(base, head, percent=None, **system):
    old = run(base, metric=metrics.INSTRUCTIONS, system=replace(SYSTEM, libc="glibc 2.36"))
    new = replace(old, rows=(head,), system=replace(old.system, **system))
    return told(compare_runs([old], [new], Policy(percent)))


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (counted(855), "same"),
        (counted(856), "slower"),
        (counted(840), "faster"),
        (counted(850, headers=745), "slower"),
        (counted(750, headers=250), "same"),
        (counted(850, allocations=2.4), "same"),
        (counted(840, allocations=2.5), "slower"),
        (counted(850, locks=4), "slower"),
        (counted(850, runtime_libc=520), "same"),
        (counted(850, runtime_libc=900), "slower"),
        (counted(850, libc=4400), "same"),
        (counted(850, libc=9000), "slower"),
        (row(), "not-comparable"),
    ],
)
def test_the_runtime_its_headers_and_what_they_call_for_decide(head, verdict):
    (comparison,) = compare(counted(850), head).comparisons
    assert (comparison.verdict, comparison.ci) == (verdict, None)


def test_a_first_allocation_is_a_regression_whatever_the_threshold():
    outcome = compare(counted(850, allocations=0), counted(850, allocations=1), percent=500)
    assert outcome.comparisons[0].reason == "allocations per submission rose from 0 to 1"


def test_the_floor_is_listed_and_not_judged():
    (floor,) = compare(counted(0, case="floor"), counted(0, case="floor", headers=900)).comparisons
    assert floor.verdict is None


def test_headers_from_different_compilers_are_left_out_and_that_is_said():
    outcome = compare(counted(850), counted(850, headers=745), compiler="icpx")
    assert (outcome.comparisons[0].verdict, outcome.comparisons[0].head) == ("same", 850)
    assert any("headers were not compared" in note for note in outcome.notes)
    assert compare(counted(850), counted(900), compiler="icpx").exit_status == 1


def test_work_in_different_c_libraries_is_left_out_and_that_is_said():
    outcome = compare(counted(850), counted(850, runtime_libc=900), libc="glibc 2.43")
    assert outcome.exit_status == 0
    assert any("libc were not compared" in note for note in outcome.notes)


@pytest.mark.parametrize("headers", [0, 150])
def test_a_head_with_no_runtime_instructions_was_not_measured(headers):
    outcome = compare(counted(850), counted(0, headers=headers))
    assert outcome.exit_status == 3
    assert outcome.comparisons[0].reason_codes == ("counted_nothing",)
