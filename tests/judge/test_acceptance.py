from datetime import date

import pytest

from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import Failure, Status, metrics
from sycl_bench.results.patterns import RowFilter, matches
from tests.saved_runs import counted, other, run, timed, told, verdicts

TODAY = date(2027, 3, 1)


def judge(base, head, *rules, **choices):
    return compare_runs([base], [head], Policy(rules=rules, today=TODAY, **choices))


def accept(percent, pattern="*", until=TODAY):
    return RowRule(pattern, accept_percent=percent, reason="it validates now", until=until)


def counts(runtime, **further):
    return run(counted(runtime, **further), metric=metrics.INSTRUCTIONS)


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("kernel[a=on,*", "kernel[a=on,b=off]", True),
        ("k[ab]", "ka", False),
        ("k[!a]?", "k[!a]x", True),
        ("kernel", "kernel[a=on]", False),
        ("a.c", "abc", False),
        ("A*", "a", False),
    ],
)
def test_only_star_and_question_mark_are_special(pattern, name, expected):
    assert matches(pattern, name) is expected


def test_a_chosen_row_is_still_held_against_its_floor():
    rows = RowFilter(("kernel[no_handler=on*",), ("floor*",))
    outcome = judge(timed(1), timed(2, machine=1.5), rows=rows)
    assert verdicts(outcome) == [None, "same"] and outcome.exit_status == 0


def test_an_only_that_matches_nothing_cannot_pass_and_other_patterns_are_reported():
    same = timed(1), timed(2)
    assert judge(*same, rows=RowFilter(("kernel*", "typo"))).exit_status == 3
    assert judge(*same, rows=RowFilter(ignore=("*",))).exit_status == 3
    said = told(judge(*same, accept(5, "gone"), rows=RowFilter(ignore=("typo",))))
    assert said.exit_status == 0
    assert sum("matches no row" in note for note in said.notes) == 2


def test_an_ignored_row_may_be_missing():
    base, head = run(other("a", 1), other("b", 1)), run(other("a", 1))
    assert "missing" not in verdicts(judge(base, head, rows=RowFilter(ignore=("b",))))


def test_the_last_threshold_that_is_in_force_wins_over_the_command_line():
    rules = RowRule("*", 1), RowRule("kernel*", 30), RowRule("*", 2, until=date(2020, 1, 1))
    assert judge(timed(1), timed(2, runtime=1.2), *rules, threshold_percent=5).exit_status == 0


def test_a_regression_is_accepted_up_to_its_percent_through_its_last_day():
    sides = timed(1), timed(2, runtime=1.2)
    said = told(judge(*sides, accept(25)))
    assert said.exit_status == 0 and verdicts(said) == [None, *["accepted"] * 3]
    assert said.comparisons[1].reason == "accepted up to 25% until 2027-03-01: it validates now"
    assert judge(*sides, accept(15)).exit_status == 1
    expired = told(judge(*sides, accept(25, until=date(2027, 2, 28))))
    assert expired.exit_status == 1 and "expired" in expired.comparisons[1].reason


def test_a_row_that_did_not_move_is_not_called_accepted():
    assert verdicts(judge(counts(3000), counts(3000), accept(7))) == ["same"]


@pytest.mark.parametrize(("percent", "verdict"), [(300, "accepted"), (299, "slower")])
def test_acceptance_follows_the_better_direction(percent, verdict):
    base, head = (run(other("a", value, "GB/s", True)) for value in (100, 25))
    assert verdicts(judge(base, head, accept(percent))) == [verdict]


@pytest.mark.parametrize(
    ("runtime", "further", "verdict"),
    [
        (3030, {"allocations": 3, "runtime_libc": 600}, "accepted"),
        (3000, {"allocations": 3}, "accepted"),
        (3500, {"allocations": 3}, "slower"),
        (3030, {"allocations": 4}, "slower"),
        (3030, {"libc": 8000}, "slower"),
    ],
)
def test_one_new_allocation_is_accepted_but_not_whatever_follows(runtime, further, verdict):
    assert verdicts(judge(counts(3000), counts(runtime, **further), accept(7))) == [verdict]


def test_a_failed_row_is_never_accepted():
    row = other("a", 1)
    head = run(failures=(Failure(row.id, "signal 11", Status.CRASHED),))
    assert judge(run(row), head, accept(1000)).exit_status == 1
