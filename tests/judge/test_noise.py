"""The noise between runs, in other tools' files."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results.formats.reader import read_shards
from tests.judge.history_runs import foreign, noisy, on, run
from tests.saved_runs import other, told, verdicts
from tools.bench.noise import simulated as nights
from tools.made_up import gate_in_memory

DATA = Path(__file__).parents[1] / "data" / "noise"
CALM = noisy([100] * 30)


def files(base, head, **spread):
    def side(values):
        reruns = (foreign(day, value, **spread) for day, value in enumerate(values))
        return [replace(each, commit=None) for each in reruns]

    return told(compare_runs(side(base), side(head), Policy()))


def gate(past, head):
    runs = [foreign(day, value) for day, value in enumerate(past)]
    return told(gate_in_memory(runs, [foreign(99, head)], Policy()))


def test_half_a_recorded_deviation_is_not_slower():
    sides = (read_shards(DATA / "same-commit-noise" / f"{side}.json") for side in ("base", "head"))
    assert verdicts(told(compare_runs(*sides, Policy()))) == ["inconclusive"]


def test_a_small_move_between_two_files_asks_for_evidence_of_the_noise():
    outcome = files([100], [108], stddev=0.1, repetitions=50)
    assert outcome.exit_status is Exit.UNDECIDED
    assert outcome.comparisons[0].reason_codes == ("unknown_noise",)
    assert "run the commit again" in outcome.notes[0]


@pytest.mark.parametrize(("stddev", "verdict"), [(1, "slower"), (20, "inconclusive")])
def test_a_spread_counts_without_a_number_of_repetitions(stddev, verdict):
    assert verdicts(files([100], [125], stddev=stddev)) == [verdict]


def test_a_file_passes_against_itself_however_wide_its_spread():
    assert files([100], [100], stddev=80, repetitions=3).exit_status is Exit.FINE


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([100, 100.5, 99.5], [105, 105.5, 104.5], "slower"),
        ([100, 100.5, 99.5, 100.2, 99.8], [105], "inconclusive"),
        ([100, 100.5, 99.5, 100.2, 99.8], [105, 105], "slower"),
        ([100, 130, 80], [120], "inconclusive"),
        ([100], [150, 100, 100], "same"),
        ([100], [100.1, 100, 99.9], "same"),
        ([100], [200, 202], "slower"),
    ],
)
def test_reruns_on_either_side_show_the_noise(base, head, verdict):
    assert verdicts(files(base, head)) == [verdict]


def test_a_file_of_heavy_tailed_rows_seldom_fails_and_mostly_passes():
    histories = (nights(31, rows=20, seed=seed) for seed in range(15))
    statuses = Counter(
        gate_in_memory(runs[:-1], runs[-1:], Policy()).exit_status for runs in histories
    )
    assert statuses[Exit.FAILED] <= 1 and statuses[Exit.FINE] >= 12


def test_each_row_is_held_to_its_own_outliers():
    spiky = [*CALM[:10], 115, *CALM[10:]]
    assert verdicts(gate(CALM, 114)) == ["slower"]
    assert verdicts(gate(spiky, 114)) == ["inconclusive"]
    assert verdicts(gate(spiky, 140)) == ["slower"]


def test_one_broken_run_does_not_let_a_later_slowdown_pass():
    assert verdicts(gate([*CALM[:10], 5000, *CALM[10:]], 115)) == ["inconclusive"]


@pytest.mark.parametrize(("absent_on", "verdict"), [(None, "missing"), (5, "inconclusive")])
def test_a_row_that_comes_and_goes_neither_fails_nor_passes(absent_on, verdict):
    steady, flaky = other("steady", 1), other("flaky", 1)
    past = [run(day, [steady] if day == absent_on else [steady, flaky]) for day in range(12)]
    outcome = told(gate_in_memory(past, [run(99, [steady])], Policy()))
    assert verdicts(outcome) == ["same", verdict]


def test_a_head_that_the_folder_dates_by_name_is_left_out_of_its_past():
    past = [foreign(day, value) for day, value in enumerate([*CALM, 130])]
    head = [replace(past[-1], date=None)]
    for runs in (past, past[:-1]):
        assert gate_in_memory(runs, head, Policy()).exit_status is Exit.FAILED


def test_hosts_that_are_declared_equal_share_one_history():
    past = [on(foreign(day, value), device=f"runner {day}") for day, value in enumerate(CALM)]
    head = [on(foreign(99, 110), device="runner 99")]
    assert gate_in_memory(past, head, Policy(same_machine=True)).exit_status is Exit.FAILED
    assert gate_in_memory(past, head, Policy()).exit_status is Exit.UNDECIDED
