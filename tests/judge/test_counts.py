import pytest

from sycl_bench.judge.counts import compare_counts
from sycl_bench.judge.verdicts import Thresholds
from tests.saved_runs import counted, row


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (counted(1005), "same"),
        (counted(1006), "slower"),
        (counted(990), "faster"),
        (counted(1000, allocations=2.4), "same"),
        (counted(990, allocations=2.5), "slower"),
        (counted(1000, locks=4), "slower"),
        (row(), "inconclusive"),
        (counted(0, case="floor"), None),
    ],
)
def test_instructions_allocations_and_locks_decide(head, verdict):
    comparison = compare_counts(counted(1000), head, Thresholds())
    assert (comparison.verdict, comparison.ci) == (verdict, None)


def test_a_regression_lists_the_functions_that_grew_most():
    base = counted(1000, functions={"a": 500, "b": 300, "c": 200})
    head = counted(1100, functions={"a": 510, "b": 290, "c": 200, "d": 100})
    comparison = compare_counts(base, head, Thresholds())
    assert (comparison.ratio, comparison.details) == (1.1, ("+100 d (not in base)", "+10 a"))
    assert compare_counts(base, head, Thresholds(20)).details == ()
