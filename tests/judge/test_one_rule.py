"""One table of attempts, through every kind of saved run."""

from dataclasses import replace
from datetime import timedelta

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.judge.saved import compare_runs
from tests.judge import test_sites
from tests.judge.history_runs import START, counted, foreign, timed
from tools.made_up import gate_in_memory

PASS, FAIL, AGAIN = Exit.FINE, Exit.FAILED, Exit.UNDECIDED
DEFAULT, THRESHOLD = Policy(), Policy(threshold_percent=20)
ACCEPT = Policy(rules=(RowRule("*", accept_percent=20, reason="validation"),))


def profiled(day, count):
    run = test_sites.run(test_sites.launch(count))
    return replace(run, date=START + timedelta(days=day), commit=f"c{day}")


def against_a_file(make, head, policy):
    return compare_runs([make(0, 1000)], head, policy)


def against_a_folder(make, head, policy):
    return compare_runs([replace(make(day, 1000), commit="base") for day in (0, 1)], head, policy)


def against_a_history(make, head, policy):
    return gate_in_memory([make(day, 1000) for day in range(16)], head, policy)


@pytest.mark.parametrize("make", [foreign, timed, counted, profiled])
@pytest.mark.parametrize("gate", [against_a_file, against_a_folder, against_a_history])
@pytest.mark.parametrize(
    ("attempts", "policy", "expected"),
    [
        ([1000], DEFAULT, PASS),
        ([3000], DEFAULT, FAIL),
        ([3000, 1000], DEFAULT, PASS),
        ([1000, 3000], DEFAULT, AGAIN),
        ([1500, 3000], DEFAULT, FAIL),
        ([1000, 1000, 3000], DEFAULT, AGAIN),
        *(
            (attempts, policy, expected)
            for policy in (THRESHOLD, ACCEPT)
            for attempts, expected in (
                ([1100, 1100], PASS),
                ([3000, 1100], PASS),
                ([1100, 3000], AGAIN),
                ([1500, 1500], FAIL),
            )
        ),
    ],
)
def test_attempts_are_judged_alike(make, gate, attempts, policy, expected):
    head = [replace(make(20 + day, value), commit="head") for day, value in enumerate(attempts)]
    assert gate(make, head, policy).exit_status is expected


@pytest.mark.parametrize("make", [foreign, timed, counted, profiled])
def test_an_accepted_regression_is_not_accepted_twice_in_a_history(make):
    past = [make(day, 1000 if day < 16 else 1150) for day in range(30)]
    statuses = (gate_in_memory(past, [make(30, v)], ACCEPT).exit_status for v in (1150, 1320))
    assert tuple(statuses) == (PASS, FAIL)


@pytest.mark.parametrize("make", [foreign, timed, counted, profiled])
def test_a_regression_accepted_at_the_start_of_a_history_still_counts(make):
    past = [make(day, value) for day, value in enumerate([1000, 1150, 1150, 1150])]
    assert gate_in_memory(past, [make(4, 1320)], ACCEPT).exit_status is FAIL


@pytest.mark.parametrize("make", [foreign, timed, counted, profiled])
def test_a_regression_accepted_in_a_history_of_two_runs_still_counts(make):
    past = [make(0, 1000), make(1, 1150)]
    head = [replace(make(day, 1360), commit="head") for day in (2, 3)]
    assert gate_in_memory(past, head, ACCEPT).exit_status is FAIL
    head = [replace(make(day, 1150), commit="head") for day in (2, 3)]
    assert gate_in_memory(past, head, ACCEPT).exit_status is PASS


@pytest.mark.parametrize(("value", "is_said"), [(1000, False), (1150, True)])
def test_files_say_that_they_cannot_tell_a_second_regression_from_the_first(value, is_said):
    outcome = against_a_file(counted, [counted(1, value)], ACCEPT)
    assert ("this is a second one" in str(outcome.notes)) is is_said


@pytest.mark.parametrize(("slow", "reverted"), [(2, 1), (2, 2), (2, 3), (3, 2), (3, 3)])
def test_a_reverted_regression_that_lands_again_fails_once(slow, reverted):
    values = [1000] * 20 + [1500] * slow + [1000] * reverted + [1500] * 6
    runs = [foreign(day, value) for day, value in enumerate(values)]
    statuses = [gate_in_memory(runs[:n], [runs[n]], DEFAULT).exit_status for n in range(-6, 0)]
    assert statuses.count(FAIL) == 1
    assert PASS not in statuses[: statuses.index(FAIL)]
