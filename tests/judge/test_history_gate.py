from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.results import Failure, Route, Skip, Status
from sycl_bench.results.driver import STUB
from tests.judge.history_runs import counted, foreign, noisy, on, row, run, timed, timings
from tests.saved_runs import told
from tools.made_up import gate_in_memory

STEADY = timings([1.2] * 30)
FLOOR = row("floor", 1e-6)
KERNEL = row("kernel", 1.2e-6)


def gate(runs, *head, percent=None):
    return told(gate_in_memory(runs, head, Policy(percent)))


def of(outcome, name="kernel"):
    (comparison,) = (each for each in outcome.comparisons if each.name.partition("[")[0] == name)
    return comparison


@pytest.mark.parametrize(
    ("cost", "verdict", "status"),
    [(1.2, "same", Exit.FINE), (1.32, "slower", Exit.FAILED), (1.0, "faster", Exit.FINE)],
)
def test_head_is_judged_against_the_floor_whatever_the_machines_speed(cost, verdict, status):
    outcome = gate(STEADY, timed(99, cost, machine=2))
    assert (of(outcome).verdict, outcome.exit_status) == (verdict, status)
    assert of(outcome).ratio == pytest.approx(cost / 1.2, abs=0.005)
    assert of(outcome).raw_ratio == pytest.approx(2 * cost / 1.2, abs=0.01)
    assert of(outcome, "floor").verdict is None


def test_only_the_latest_stretch_counts():
    runs = timings([1.5] * 40 + [1.2] * 4)
    assert of(gate(runs, timed(99, 1.5))).verdict == "slower"
    assert of(gate(runs, timed(99, 1.2))).verdict == "same"


def test_a_drifting_series_is_judged_at_its_end():
    runs = timings(np.geomspace(1.5, 1.2, 80))
    assert of(gate(runs, timed(99, 1.2))).verdict == "same"
    assert of(gate(runs, timed(99, 1.28))).verdict == "inconclusive"
    assert of(gate(runs, timed(99, 1.35))).verdict == "slower"


def test_a_head_like_earlier_outliers_asks_for_another_run():
    runs = timings([1.2] * 10 + [1.6] + [1.2] * 10 + [1.6] + [1.2] * 10)
    assert "run the commit again" in gate(runs, timed(99, 1.5)).notes[0]
    assert of(gate(runs, timed(99, 1.2))).verdict == "same"
    assert of(gate(runs, timed(99, 2))).verdict == "slower"


def test_unchanged_code_nearly_always_passes_and_10_percent_is_nearly_always_caught():
    unchanged, slowed = Counter(), Counter()
    for seed in range(100):
        *costs, last = noisy([1.2] * 41, noise=0.015, seed=seed)
        history = [timed(day, cost) for day, cost in enumerate(costs)]
        for tally, cost in ((unchanged, last), (slowed, last * 1.1)):
            tally[gate_in_memory(history, [timed(99, cost)], Policy()).exit_status] += 1
    assert unchanged[Exit.FAILED] <= 1
    assert unchanged[Exit.FINE] >= 95
    assert slowed[Exit.FAILED] >= 80 and slowed[Exit.FINE] <= 5


def test_noise_widens_the_default_threshold_and_never_the_users():
    runs = timings([1.2] * 60, noise=0.02)
    assert 5 < of(gate(runs, timed(99, 1.2))).threshold_percent <= 10
    strict = of(gate(runs, timed(99, 1.2), percent=1))
    assert (strict.threshold_percent, strict.verdict) == (1, "inconclusive")


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize(("factor", "status"), [(1, Exit.FINE), (10, Exit.FAILED)])
def test_one_or_two_earlier_runs_are_judged_as_two_files(runs, factor, status):
    assert gate(STEADY[:runs], timed(99, 1.2 * factor)).exit_status is status
    assert gate([foreign(day, 1) for day in range(runs)], foreign(9, factor)).exit_status is status


def test_a_few_runs_are_enough_to_fail_a_clear_slowdown():
    assert of(gate(STEADY[:4], timed(99, 1.5))).verdict == "slower"


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (timed(99, 1.2), Exit.FINE),
        (timed(99, 1.2, interrupted=True), Exit.UNDECIDED),
        (run(99, [FLOOR]), Exit.UNDECIDED),
        (run(99, [FLOOR], failures=(Failure(KERNEL.id, "", Status.CRASHED),)), Exit.FAILED),
    ],
)
def test_the_first_night_passes_only_a_whole_run_with_rows(head, status):
    outcome = gate([], head)
    assert outcome.exit_status is status
    assert any("no earlier run" in note for note in outcome.notes)


def test_a_history_of_other_rows_is_no_first_night():
    assert gate([foreign(0, 1)], timed(99, 1.2)).exit_status is Exit.UNDECIDED


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (run(99, [FLOOR]), "missing"),
        (run(99, [FLOOR], skipped=(Skip(KERNEL.id, "why"),)), "missing"),
        (run(99, [], failures=(Failure(KERNEL.id, "", Status.CRASHED),)), "failed"),
        (run(99, [FLOOR, replace(KERNEL, route=Route(True, False))]), "failed"),
        (run(99, [FLOOR, replace(KERNEL, route=Route(False, True))]), "failed"),
    ],
)
def test_a_row_that_vanished_failed_or_lost_its_route_fails(head, verdict):
    outcome = gate(STEADY, head)
    assert (of(outcome).verdict, outcome.exit_status) == (verdict, Exit.FAILED)


@pytest.mark.parametrize("commit", [None, "same"])
def test_series_that_ended_or_belong_elsewhere_are_not_missing(commit):
    others = [run(5.5, [FLOOR, row("old", 1)]), on(run(60, [row("far", 1)]), device="gpu")]
    runs = [replace(each, commit=commit) for each in (*STEADY, *others)]
    outcome = gate(runs, run(99, [FLOOR, KERNEL, row("fresh", 1)]))
    verdicts = {each.params["case"]: each.verdict for each in outcome.comparisons}
    assert verdicts == {"floor": None, "kernel": "same", "fresh": "new"}


def test_every_shard_of_the_last_run_is_expected():
    others = [run(day + 0.1, [FLOOR, row("other", 2e-6)], commit=f"c{day}") for day in range(30)]
    first, second = timed(99, 1.2), replace(others[0], date=None, commit="c99")
    assert gate(STEADY + others, first, second).exit_status is Exit.FINE
    assert of(gate(STEADY + others, second)).verdict == "missing"


@pytest.mark.parametrize(
    "head",
    [
        on(timed(99, 1.2), device="gpu"),
        on(timed(99, 1.2), driver_version="2.0"),
        on(timed(99, 1.2), driver=STUB),
        run(99, [replace(FLOOR, pinned=False), replace(KERNEL, pinned=False)]),
        counted(99, 1000),
    ],
)
def test_a_head_measured_otherwise_is_not_comparable(head):
    outcome = gate(STEADY, head)
    assert (of(outcome).verdict, outcome.exit_status) == ("not-comparable", Exit.UNDECIDED)


def test_head_meets_the_series_of_its_own_device():
    elsewhere = [on(timed(day, 3), device="gpu") for day in range(40, 50)]
    assert of(gate(STEADY + elsewhere, timed(99, 1.2))).verdict == "same"


def test_a_head_without_its_floor_is_inconclusive():
    assert gate(STEADY, run(99, [KERNEL])).exit_status is Exit.UNDECIDED


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        (counted(99, 1004), "same"),
        (on(counted(99, 1000), device="another cpu"), "same"),
        (counted(99, 1007), "slower"),
        (counted(99, 1000, allocations=3), "slower"),
    ],
)
def test_instruction_series_follow_the_instruction_rules(head, verdict):
    assert of(gate([*STEADY, counted(0, 2000), counted(1, 1000)], head)).verdict == verdict


def test_a_head_already_in_the_history_does_not_vouch_for_itself():
    head = counted(99, 1100)
    assert of(gate([counted(0, 1000), head], head)).verdict == "slower"
    assert of(gate([head], head)).verdict == "new"


def test_an_interrupted_head_never_passes():
    assert gate(STEADY, timed(99, 1.2, interrupted=True)).exit_status is Exit.UNDECIDED


def test_an_interrupted_run_in_the_history_excuses_no_row():
    runs = [replace(each, rows=(*each.rows, row("other", 1e-6))) for each in STEADY]
    outcome = gate([*runs, timed(50, 1.2, interrupted=True)], timed(99, 1.2))
    assert of(outcome, "other").verdict == "missing"


def test_completion_guards_a_history_too():
    def waiting(day, completion):
        return run(day, [FLOOR, row("kernel", 1.2e-6, completion=completion * 1e-6)])

    runs = [waiting(day, each) for day, each in enumerate(noisy([2] * 20))]
    assert of(gate(runs, waiting(99, 2))).verdict == "same"
    assert of(gate(runs, waiting(99, 3))).failed_guards == ("completion",)


def test_lower_throughput_is_slower():
    def rate(day, value):
        return foreign(day, value, unit="GB/s", higher_is_better=True)

    runs = [rate(day, value) for day, value in enumerate(noisy([10] * 20))]
    comparison = of(gate(runs, rate(99, 8)), "bench")
    assert (comparison.verdict, comparison.ratio) == ("slower", pytest.approx(0.8, abs=0.01))


def test_another_tools_rows_are_judged_across_drivers_and_not_across_hosts():
    runs = [on(foreign(day, 1), device="a", driver_version="1") for day in range(10)]
    outcome = gate(runs, on(foreign(99, 2), device="a", driver_version="2"))
    assert of(outcome, "bench").verdict == "slower"
    assert "The driver differs: 1 in base, 2 in head." in outcome.notes
    assert of(gate(runs, on(foreign(99, 2), device="b")), "bench").verdict == "not-comparable"
