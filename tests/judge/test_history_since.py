"""An accepted regression, on the nights after it."""

from datetime import timedelta

import pytest

from sycl_bench.judge.policy import Policy, RowRule
from tests.judge.history_runs import START, counted, foreign, noisy, on, run, timed
from tests.saved_runs import other, told, verdicts
from tools.made_up import gate_in_memory

STEP_DAY = (START + timedelta(days=20)).date()


def gate(make, head, since=STEP_DAY, until=None, levels=(1000,) * 20 + (1200,) * 8):
    past = [make(day, value) for day, value in enumerate(noisy(levels, noise=0.001))]
    rule = RowRule("*", accept_percent=25, reason="validation", until=until, since=since)
    return told(gate_in_memory(past, [make(len(past), head)], Policy(rules=(rule,))))


kinds = pytest.mark.parametrize("make", [counted, foreign, timed])


def judged(outcome):
    return [verdict for verdict in verdicts(outcome) if verdict]


@kinds
def test_a_second_regression_does_not_get_the_same_allowance_again(make):
    assert judged(gate(make, 1200)) == ["accepted"]
    assert judged(gate(make, 1440)) == ["slower"]


@kinds
def test_the_regression_fails_again_when_its_acceptance_expires(make):
    assert judged(gate(make, 1200, until=STEP_DAY)) == ["slower"]
    assert judged(gate(make, 1000, until=STEP_DAY)) == ["same"]


@kinds
@pytest.mark.parametrize("nights", [1, 8, 70])
def test_an_acceptance_without_a_day_is_spent_by_its_regression(make, nights):
    levels = (1000,) * 20 + (1200,) * nights
    assert judged(gate(make, 1200, since=None, levels=levels)) == ["accepted"]
    assert judged(gate(make, 1440, since=None, levels=levels)) == ["slower"]
    assert judged(gate(make, 1440, since=None, levels=(*levels, 1440))) == ["same"]


@kinds
def test_a_day_before_the_history_is_reported(make):
    outcome = gate(make, 1200, since=START.date())
    assert judged(outcome) == ["same"] and "`since` has no effect" in str(outcome.notes)


def test_a_new_driver_does_not_hold_the_gate_up_until_the_rule_is_removed():
    def make(day, value):
        return on(timed(day, value), driver_version="2.0" if day > 22 else "1.0")

    outcome = gate(make, 1200)
    assert judged(outcome) == ["same"] and "`since` has no effect" in str(outcome.notes)


def test_a_row_that_was_removed_meanwhile_is_not_missed_again():
    def make(day, value):
        rows = [other("kept", value), other("removed", 1)]
        return run(day, rows[: 1 if day > 22 else 2], tool="other")

    assert verdicts(gate(make, 1200)) == ["accepted"]
