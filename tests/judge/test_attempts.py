"""One run cannot tell a regression from an outlier, and a second attempt can."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from tests.judge.history_runs import START, counted, foreign, noisy, on, run, timed
from tests.saved_runs import other
from tools.made_up import gate_in_memory

PASS, FAIL, AGAIN = Exit.FINE, Exit.FAILED, Exit.UNDECIDED


def night(day, commit=None, rows=8, without=(), **factors):
    """Rows r0, r1... with 0.5% noise, of which `factors` are slower."""
    values = np.random.default_rng(int(100 * day)).lognormal(0, 0.005, rows)
    named = {f"r{index}": value for index, value in enumerate(values.tolist())}
    measured = [other(n, v * factors.get(n, 1)) for n, v in named.items() if n not in without]
    return run(day, measured, tool="other", commit=commit or f"c{day}")


CALM = [night(day) for day in range(20)]
SPIKY = [night(day, **({f"r{1 + day // 4}": 1.6} if day % 4 == 1 else {})) for day in range(20)]


def status(past, *head, **policy):
    return gate_in_memory(past, head, Policy(**policy)).exit_status


def codes(outcome):
    return {reason.code for row in outcome.comparisons for reason in row.reasons}


def test_a_move_fails_at_once_only_if_no_row_has_moved_so():
    assert status(CALM, night(30, r0=1.5)) is FAIL
    assert status(SPIKY, night(30, r0=1.5)) is AGAIN
    assert status(SPIKY, night(30, r0=3)) is FAIL


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"r0": 1.5}, {"r0": 1.5}, FAIL),
        ({"r0": 1.5}, {}, PASS),
        ({"r0": 9}, {}, PASS),
        ({"r0": 1.5}, {"r7": 1.5}, PASS),
        ({}, {"r0": 9}, AGAIN),
    ],
)
def test_attempts_are_judged_together_wherever_the_first_lies(first, second, expected, is_stored):
    first, second = night(30, "head", **first), night(31, "head", **second)
    found = status([*SPIKY, first], second) if is_stored else status(SPIKY, first, second)
    assert found is expected


@pytest.mark.parametrize("make", [foreign, timed, counted])
def test_no_number_of_reruns_turns_a_regression_green(make):
    past = [make(day, value) for day, value in enumerate(noisy([1000] * 20, noise=0.001))]
    for day in range(30, 42):
        attempt = replace(make(day, 1500), commit="head")
        assert status(past, attempt) is FAIL
        past.append(attempt)


@pytest.mark.parametrize(
    ("past", "first_nights"), [(CALM, [FAIL]), (SPIKY, [AGAIN, AGAIN, FAIL])], ids=["calm", "spiky"]
)
def test_a_lasting_step_is_reported_once(past, first_nights):
    runs = [*past, *(night(day, r0=1.5) for day in range(30, 44))]
    found = [status(runs[:place], runs[place]) for place in range(len(past), len(runs))]
    assert found == first_nights + [PASS] * (14 - len(first_nights))


def test_a_step_that_a_retry_reported_is_the_new_base_and_no_more():
    past = [*SPIKY, night(30, "bad", r0=1.5), night(31, "bad", r0=1.5)]
    outcome = gate_in_memory(past, [night(32, r0=1.5)], Policy())
    assert outcome.exit_status is PASS and "already_slower" in codes(outcome)
    assert status(past, night(32, "worse", r0=2), night(33, "worse", r0=2)) is FAIL
    assert status(past, night(32)) is PASS


def test_a_slow_run_that_the_users_threshold_passed_excuses_nothing():
    assert status([*CALM, night(30, r0=1.4)], night(31, r0=1.7), threshold_percent=50) is FAIL


def test_a_later_commit_excuses_nothing():
    assert status([*CALM, night(40, r0=1.5), night(41, r0=1.5)], night(30, r0=1.5)) is FAIL


def test_undoing_a_recent_speed_up_fails():
    assert status([*CALM, night(30, r0=0.5), night(31, r0=0.5)], night(32)) is FAIL


def test_a_history_of_one_commit_is_still_a_history():
    past = [replace(earlier, commit="only") for earlier in CALM]
    assert status(past, night(30, "only")) is PASS
    assert status(past, night(30, "only", r0=1.5)) is FAIL


def test_another_runtime_or_an_edited_tree_is_no_attempt_at_the_same_commit():
    past = [*CALM, replace(night(30, "same", r0=0.5), dirty=False)]
    past.append(replace(night(31, "same", r0=0.5), dirty=False))
    assert status(past, replace(night(32, "same"), dirty=True)) is FAIL
    assert status(past, on(night(32, "same"), runtime="2027")) is FAIL


def test_an_earlier_state_of_an_edited_tree_does_not_vouch_for_a_later_one():
    before, after = (replace(run, dirty=True) for run in (night(30, "c"), night(31, "c", r0=1.5)))
    assert status([*SPIKY, before], after) is AGAIN
    assert status([*SPIKY, after], replace(before, date=after.date + timedelta(1))) is PASS


def test_a_run_of_another_context_is_no_second_attempt():
    def on_backend(day, backend, **factors):
        return replace(
            night(day, "head" if day > 19 else None, **factors), context=(("on", backend),)
        )

    past = [on_backend(day, "SYCL") for day in range(20)]
    head = on_backend(20, "SYCL", r0=2), on_backend(21, "OpenMP")
    assert status(past, *head) is not Exit.FINE


def test_a_copy_of_a_file_is_no_second_attempt():
    head = night(30, r0=1.5)
    assert status(SPIKY, head, replace(head, source="latest.json")) is AGAIN


@pytest.mark.parametrize("earlier_runs", [1, 2, 3, 4, 6, 20])
def test_a_short_history_passes_no_more_than_a_long_one(earlier_runs):
    assert status(CALM[:earlier_runs], night(30, r0=1.08)) is not PASS
    assert status(CALM[:earlier_runs], night(30, r0=10)) is FAIL


def test_a_few_runs_widen_a_threshold_little_beyond_what_they_have_shown():
    past = [foreign(day, value) for day, value in enumerate((100, 108, 100))]
    assert status(past, foreign(5, 125)) is AGAIN


def test_where_rows_come_and_go_an_absent_row_needs_a_second_attempt():
    past = [*CALM[:5], night(5, without=["r1"]), *CALM[6:]]
    first = night(30, "head", without=["r0"])
    assert status(CALM, first) is FAIL
    assert status(past, first) is AGAIN
    assert status([*past, first], night(31, "head")) is PASS
    assert status([*past, first], night(31, "head", without=["r0"])) is FAIL


def test_noise_never_lets_a_row_pass_that_is_half_as_slow_again():
    past = [foreign(day, value) for day, value in enumerate(noisy([1] * 40, noise=0.3))]
    assert status(past, foreign(50, 1.9)) is AGAIN


@pytest.mark.parametrize("head", [1, 1.9, 3])
def test_two_levels_that_alternate_never_pass(head):
    past = [foreign(day, value) for day, value in enumerate(noisy([1, 2] * 10))]
    outcome = gate_in_memory(past, [foreign(50, head)], Policy())
    assert outcome.exit_status is AGAIN and "alternates" in codes(outcome)


@pytest.mark.parametrize(
    ("rows", "factors", "expected"),
    [
        (3, [1.3], FAIL),
        (200, [1.3], AGAIN),
        (200, [2], AGAIN),
        (200, [5], FAIL),
        (200, [1.3, 1.3], FAIL),
        (200, [1.3, 1], PASS),
        (3, [1, 1.3], AGAIN),
    ],
)
def test_two_files_allow_for_the_number_of_rows_and_of_attempts(rows, factors, expected):
    head = [night(1 + day, "head", rows, r0=factor) for day, factor in enumerate(factors)]
    assert compare_runs([night(0, rows=rows)], head, Policy()).exit_status is expected


@pytest.mark.parametrize("earlier_runs", [1, 20])
def test_a_count_that_leaves_zero_is_slower_and_a_time_is_not(earlier_runs):
    def gate(unit, before, after):
        past = [foreign(day, before, unit=unit) for day in range(earlier_runs)]
        return status(past, foreign(50, after, unit=unit))

    assert (gate("allocations", 0, 3), gate("allocations", 0, 0)) == (FAIL, PASS)
    assert gate("allocations", 3, 0) is PASS
    assert gate("s", 0, 3) is gate("s", 3, 0) is AGAIN


def test_old_commits_that_are_measured_again_keep_their_place():
    def committed(measured, day):
        return replace(measured, commit=f"c{day}", commit_time=START + timedelta(days=day))

    past = [committed(night(day, r0=3 if day < 5 else 1), day) for day in range(20)]
    past += [committed(night(25 + day, r0=3), day) for day in range(3)]
    assert status(past, committed(night(30, r0=1.8), 30)) is FAIL
