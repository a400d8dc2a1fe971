"""A history gated night after night: each regression fails once, and nothing else does."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.history import gate
from sycl_bench.judge.policy import Policy
from sycl_bench.results.run import DETACHED
from tests.judge.history_runs import counted, foreign, noisy
from tests.judge.test_attempts import CALM, SPIKY, codes, night, status
from tools.made_up import gate_in_memory

PASS, FAIL, AGAIN = Exit.FINE, Exit.FAILED, Exit.UNDECIDED


def each_night(runs, first):
    return [status(runs[:place], runs[place]) for place in range(first, len(runs))]


def test_a_count_that_never_varied_fails_when_it_loses_its_gain():
    values = [*[1000] * 8, 600, 950, 950]
    runs = [foreign(day, value, unit="instructions") for day, value in enumerate(values)]
    assert each_night(runs, 8) == [PASS, FAIL, PASS]


def test_a_time_that_loses_the_gain_of_one_run_is_undecided_once():
    runs = [*CALM, night(20, r0=0.2), night(21, r0=0.9), night(22, r0=0.9)]
    assert each_night(runs, 20)[:2] == [PASS, AGAIN]
    assert "gain_lost" in codes(gate_in_memory(runs[:21], runs[21:22], Policy()))
    assert each_night([*runs[:21], night(21), night(22)], 21) == [AGAIN, PASS]
    assert status(runs[:21], night(21, r0=2)) is FAIL


@pytest.mark.parametrize(("make", "total"), [(foreign, 1.22), (counted, 1.035)])
def test_slow_drift_fails_once_for_every_three_thresholds(make, total):
    values = noisy([*[1000] * 15, *np.geomspace(1000, 1000 * total, 70)], noise=0.0003)
    found = each_night([make(day, value) for day, value in enumerate(values)], 15)
    assert (found.count(FAIL), found.count(AGAIN)) == (2, 0)


def test_a_rise_within_the_noise_does_not_leave_every_later_gate_undecided():
    one_commit = (night(day, "idle", r0=0.6 if day < 19 else 1) for day in range(16, 22))
    runs = [*CALM[:16], *one_commit, *map(night, range(22, 32))]
    assert each_night(runs, 24) == [PASS] * 8


def test_drift_is_still_found_once_older_runs_are_not_read(monkeypatch):
    monkeypatch.setattr(gate, "READ_RUNS", 20)
    runs = [counted(day, 1000 * 1.002**day) for day in range(100)]
    assert 6 <= each_night(runs, 40).count(FAIL) <= 9


def test_a_later_outlier_in_another_row_does_not_undo_a_reported_step():
    runs = [*CALM[:7], night(7, r1=1.8), night(8, r0=2, r1=1.8), night(9, r0=2), night(10, r0=2)]
    assert each_night(runs, 8) == [FAIL, PASS, PASS]


def test_rows_that_moved_less_are_reported_with_the_step_and_not_after_it():
    runs = [*SPIKY, *(night(day, r0=3, r7=1.3) for day in range(20, 25))]
    assert each_night(runs, 20) == [FAIL, PASS, PASS, PASS, PASS]


def test_a_reverted_step_that_lands_again_and_fails_by_a_retry_is_the_new_base():
    past = [*CALM, night(20, r0=2), night(21, r0=2), night(22), night(23)]
    attempts = [night(24, r0=2), night(24.5, "c24", r0=2)]
    assert status(past, *attempts) is FAIL
    assert status([*past, *attempts], night(25, r0=2)) is PASS


def test_a_step_that_two_files_reported_is_not_reported_again():
    runs = [foreign(day, value) for day, value in enumerate(noisy([1, 1, 3, 3, 3, 3]))]
    assert each_night(runs, 2) == [FAIL, PASS, PASS, PASS]


def test_attempts_that_record_no_commit_are_known_by_the_date_of_their_folder():
    retried = [night(20, r0=1.5), replace(night(20.5, r0=1.5), date=night(20).date)]
    *past, head = (replace(run, commit=None) for run in (*SPIKY, *retried, night(21, r0=1.5)))
    assert status(past, head) is PASS


@pytest.mark.parametrize("has_commits", [False, True])
def test_a_renaming_fails_once(has_commits):
    runs = [foreign(day, 1, name="old" if day < 5 else "new") for day in range(8)]
    runs = runs if has_commits else [replace(run, commit=None) for run in runs]
    assert each_night(runs, 5) == [FAIL, PASS, PASS]


@pytest.mark.parametrize(
    ("past", "head"), [(noisy([1] * 20), 1.055), ([1, 1.01], 1.4), ([1], 1.4)], ids=str
)
def test_one_attempt_does_not_fail_on_a_move_that_may_be_noise(past, head):
    past = [foreign(day, value) for day, value in enumerate(past)]
    first, second = (replace(foreign(day, head), commit="head") for day in (30, 31))
    assert (status(past, first), status(past, first, second)) == (AGAIN, FAIL)


def test_a_row_may_repeat_the_outliers_that_a_suite_shows_every_night():
    past = [night(day, **{f"r{day % 5}": 1.6}) for day in range(30)]
    assert status(past, night(30, r0=1.6, r3=1.6)) is PASS
    assert status(past, night(30, r7=1.6)) is AGAIN


def test_rare_outliers_do_not_let_a_slowdown_of_their_size_pass():
    past = [night(day, r0=1.25 if day % 10 == 4 else 1) for day in range(40)]
    assert status(past, night(40, r0=1.2)) is AGAIN


def test_a_second_attempt_may_hold_only_the_undecided_rows():
    first = night(30, "head", r0=1.5)
    for factor, expected in ((1, PASS), (1.5, FAIL)):
        second = night(31, "head", rows=1, r0=factor)
        assert status(SPIKY, first, second) is status([*SPIKY, first], second) is expected
        stored = [*SPIKY, first, second]
        assert status(stored, night(32, r0=factor)) is status(stored, night(32, "head")) is PASS
        assert status(stored, night(32, r0=factor, without=["r5"])) is FAIL


@pytest.mark.parametrize(
    ("branches", "base"),
    [
        (["main"] * 3 + ["topic"] * 20, "main"),
        (["sycl"] * 3 + ["topic"] * 4, "sycl"),
        (["add-benchmarks"] + ["sycl"] * 9, "sycl"),
        ([DETACHED] * 20 + ["sycl"] * 3, "sycl"),
    ],
)
def test_the_default_branch_is_the_base(branches, base):
    past = [
        replace(foreign(day, 1 if branch == base else 3), branch=branch)
        for day, branch in enumerate(branches)
    ]
    assert status(past, replace(foreign(30, 3), branch="topic")) is FAIL


def test_only_the_latest_runs_are_read(monkeypatch):
    monkeypatch.setattr(gate, "READ_RUNS", 20)
    runs = {str(day): replace(foreign(day, 1), source=str(day)) for day in range(105)}
    outlines, read = (replace(run, rows=()) for run in runs.values()), set()
    head = replace(runs["104"], commit="head", date=runs["104"].date + timedelta(days=1))
    outcome = gate.compare_with_history(
        outlines, [head], Policy(), lambda s: read.add(s) or runs[s]
    )
    assert outcome.exit_status is PASS and read == set(map(str, range(80, 105)))
