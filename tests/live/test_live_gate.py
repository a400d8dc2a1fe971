"""The live gate's rule, on made-up pairs of processes."""

import math
from dataclasses import replace
from random import Random

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.live.gate import live_gate
from sycl_bench.results import Route, metrics
from tests.saved_runs import told, verdicts
from tools.bench.rule import ROWS, MadeUpPairs, gate, one_row, sampling, statuses


def noisy(seed=0, spread=0.015, rows=1, route=None, **ratios):
    """`ratios` are the true ones by metric, as numbers or as functions of a random generator."""
    random = Random(seed)

    def draw(_index, metric):
        ratio = ratios.get(metric.name, 1)
        return (ratio(random) if callable(ratio) else ratio) * math.exp(random.gauss(0, spread))

    return MadeUpPairs(draw, rows, route)


def test_the_same_code_passes_a_third_of_the_threshold_does_not_fail_and_twice_it_does():
    assert statuses(one_row(0), 40) == {Exit.FINE: 40}
    assert statuses([1] * ROWS, 20)[Exit.FAILED] == 0
    assert statuses(one_row(6), 40) == {Exit.FAILED: 40}


def test_false_alarms_stay_within_the_error_rate_across_rows_looks_and_guards():
    # With no threshold to shield it, the interval alone must hold the rate.
    gates = [gate(noisy(seed, rows=3), Policy(0), budget=15) for seed in range(150)]
    assert sum(each.exit_status is Exit.FAILED for each in gates) <= 10


def test_a_slowdown_at_the_threshold_is_rarely_passed():
    gates = [gate(noisy(seed, time=1.03), Policy(), budget=30) for seed in range(150)]
    assert sum(each.exit_status is Exit.FINE for each in gates) <= 8


@pytest.mark.parametrize("route", [Route(False, False), Route(True, True)])
def test_a_speed_up_of_ten_percent_reads_faster(route):
    sources = (noisy(seed, 0.03, ROWS, route, time=0.9) for seed in range(10))
    found = [verdict for source in sources for verdict in verdicts(gate(source, Policy()))]
    assert found.count("faster") >= 0.98 * len(found)


@pytest.mark.parametrize(("rows", "counted"), [(1, "1 row"), (2, "2 rows")])
def test_progress_counts_the_undecided_rows(rows, counted):
    lines = []
    live_gate(replace(sampling(noisy(rows=rows), budget=0), tell=lines.append), Policy())
    assert lines == [f"Pair 1 of processes: {counted} undecided"]


def test_too_few_pairs_are_inconclusive_however_well_they_agree():
    outcome = told(gate(noisy(spread=1e-5), Policy(), budget=4))
    assert verdicts(outcome) == ["inconclusive"]
    assert any("try --budget" in note for note in outcome.notes)


def test_a_slow_start_counts_toward_the_budget_and_is_not_taken_for_the_time_of_a_pair():
    source = noisy(spread=1e-3, time=2)
    source.seconds_to_prepare = 10
    assert gate(source, Policy(), budget=18).exit_status is Exit.FAILED
    source = noisy(spread=1e-3, time=2)
    source.seconds_to_prepare = 10
    assert gate(source, Policy(), budget=14).exit_status is Exit.UNDECIDED
    assert source.seconds <= 14


@pytest.mark.parametrize(("first_seconds", "status"), [(15, Exit.FAILED), (25, Exit.UNDECIDED)])
def test_a_first_pair_that_fills_caches_does_not_end_the_gate(first_seconds, status):
    source = noisy(spread=1e-3, time=2)
    measure, delays = source.measure, iter([first_seconds])

    def slow_at_first(step):
        source.seconds += next(delays, 0)
        measure(step)

    source.measure = slow_at_first
    assert gate(source, Policy(), budget=30).exit_status is status
    assert source.seconds <= 30


def test_a_row_leaves_once_it_is_clear_and_the_others_go_on():
    random, draws = Random(1), [0, 0]

    def draw(index, metric):
        draws[index] += metric == metrics.TIME
        return math.exp(random.gauss(0, (0.001, 0.04)[index]))

    assert gate(MadeUpPairs(draw, rows=2), Policy()).exit_status is Exit.FINE
    assert draws[0] == 6 < draws[1]


def test_an_interval_has_the_confidence_of_its_look_and_the_figures_agree_with_it():
    (row,) = told(gate(noisy(spread=0.005), Policy())).comparisons
    assert row.confidence == pytest.approx(0.99)
    assert row.head / row.base == pytest.approx(row.ratio) and row.ci[0] < row.ratio < row.ci[1]


@pytest.mark.parametrize(("given", "held_to"), [(None, 5), (1, 1), (20, 20)])
def test_only_the_default_threshold_is_wider_for_a_scheduler_row(given, held_to):
    (row,) = told(gate(noisy(route=Route(True, True)), Policy(given))).comparisons
    assert row.threshold_percent == held_to


def test_a_slower_wait_fails_a_row_whose_submission_is_the_same():
    (row,) = told(gate(noisy(completion=1.7), Policy())).comparisons
    assert (row.verdict, row.failed_guards) == ("slower", ("completion",))


def test_a_stall_that_hits_only_some_processes_is_followed_until_it_is_clear():
    def stalls(random):
        return 1 + 4 * sum(random.random() < 1 / 20 for _ in range(22))

    gates = [gate(noisy(seed, mean=stalls), Policy()) for seed in range(40)]
    assert sum(each.exit_status is Exit.FAILED for each in gates) >= 36


def test_a_few_processes_that_are_far_off_do_not_hold_the_gate_up():
    def wild(random):
        return random.choice([0.7, 1.4]) if random.random() < 0.04 else 1

    gates = [gate(noisy(seed, time=wild), Policy(1)) for seed in range(40)]
    assert sum(each.exit_status is Exit.FINE for each in gates) >= 34


def test_a_gate_that_has_failed_does_not_wait_for_a_row_at_the_threshold():
    def draw(index, _metric):
        return (1.5, 1.03)[index] * math.exp(random.gauss(0, (0.01, 0.1)[index]))

    random = Random(2)
    source = MadeUpPairs(draw, rows=2)
    outcome = told(gate(source, Policy()))
    assert verdicts(outcome) == ["slower", "inconclusive"] and source.seconds == 15
    assert any("had already failed" in note for note in outcome.notes)
    assert not any("try --budget" in note for note in outcome.notes)


def test_a_noisy_guard_seldom_makes_a_row_inconclusive():
    def wild(random):
        return math.exp(random.gauss(0, 1))

    gates = [gate(noisy(seed, 0.005, mean=wild), Policy(), budget=12) for seed in range(40)]
    assert sum(each.exit_status is Exit.FINE for each in gates) >= 36


def test_an_interrupted_gate_never_passes():
    def interrupt(line):
        if line.startswith("Pair 5"):
            raise KeyboardInterrupt

    interrupted = replace(sampling(noisy(), budget=60), tell=interrupt)
    outcome = live_gate(interrupted, Policy(500))
    assert interrupted.interrupted and verdicts(outcome) == ["same"]
    assert outcome.exit_status is Exit.UNDECIDED


def cheap(source):
    source.seconds_a_pair = 0.1
    return source


def test_a_head_that_is_slow_in_a_tenth_of_its_processes_seldom_passes():
    def sometimes(random):
        return 10 if random.random() < 0.1 else 1

    gates = [gate(cheap(noisy(seed, time=sometimes)), Policy(), budget=30) for seed in range(20)]
    assert sum(each.exit_status is Exit.FAILED for each in gates) >= 18


@pytest.mark.parametrize(("seconds_a_pair", "pairs", "percent"), [(0.1, 30, 10), (0.5, 10, 26)])
def test_a_pass_takes_30_pairs_if_they_are_cheap_and_says_what_it_could_miss(
    seconds_a_pair, pairs, percent
):
    source = noisy(spread=0.001)
    source.seconds_a_pair = seconds_a_pair
    note = gate(source, Policy()).notes[-1]
    assert note.code == "may_miss_rare_fault" and note.standing
    assert f"least {pairs} pairs" in note.text and f"under {percent}%" in note.text


@pytest.mark.parametrize(("ratio", "status"), [(1, Exit.FINE), (2, Exit.FAILED)])
def test_min_pairs_holds_whatever_the_verdict_and_the_budget(ratio, status):
    source = noisy(spread=0.001, time=ratio)
    outcome = live_gate(sampling(source, budget=3, min_pairs=41), Policy())
    assert (outcome.exit_status, source.seconds) == (status, 41)


def test_a_stall_that_only_a_long_run_meets_fails_and_never_passes_for_want_of_time():
    (row,) = told(gate(noisy(long_mean=3), Policy())).comparisons
    assert (row.verdict, row.failed_guards) == ("slower", ("long_mean",))
    (row,) = gate(noisy(spread=0.001, long_mean=3), Policy(), budget=8).comparisons
    assert (row.verdict, row.reasons[0].code) == ("inconclusive", "guard_unsettled")
