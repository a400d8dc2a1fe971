"""The live gate's statistics, on simulated pairs of processes."""

import math
from random import Random

from sycl_bench.judge.verdicts import Verdict
from sycl_bench.stats.racing import ranked, survivors, tied_with
from sycl_bench.stats.ratios import paired
from sycl_bench.stats.sequential import decide
from sycl_bench.stats.unpaired import between_processes

ROWS = 14


def verdicts(seed, ratio, spread, count, threshold=3, rows=ROWS):
    random = Random(seed)
    return [
        decide(
            [random.gauss(math.log(ratio), spread) for _ in range(40)], threshold, rows, True
        ).verdict
        for _ in range(count)
    ]


def test_false_alarms_stay_within_the_error_rate_across_rows_and_looks():
    # With no threshold to shield it, the interval alone must hold the rate. Two-sided 5% is 2.5%.
    found = verdicts(1, 1, 0.05, 400 * ROWS, threshold=0)
    gates = [found[start : start + ROWS] for start in range(0, len(found), ROWS)]
    assert sum(Verdict.SLOWER in gate for gate in gates) <= 0.04 * len(gates)


def test_a_slowdown_at_the_threshold_is_rarely_passed():
    assert verdicts(2, 1.03, 0.02, 1000).count(Verdict.SAME) <= 35


def test_the_same_code_passes_and_six_percent_fails():
    assert verdicts(3, 1, 0.015, 200).count(Verdict.SAME) == 200
    assert verdicts(4, 1.06, 0.015, 200).count(Verdict.SLOWER) == 200
    assert verdicts(5, 0.9, 0.015, 50).count(Verdict.FASTER) == 50


def test_too_few_pairs_are_inconclusive_however_well_they_agree():
    assert decide([0.0, 0.0001, 0.0, 0.0001], 3, 1, True).verdict is Verdict.INCONCLUSIVE


def test_a_verdict_stands_once_it_is_reached():
    logs = [0.001, -0.001, 0.002, 0.0, -0.002]
    assert decide(logs, 3, 1, False) == decide([*logs, 0.5, 0.5], 3, 1, False)


def test_an_undecided_row_estimates_the_pairs_it_needs():
    decision = decide([0.05, -0.05, 0.04, -0.04, 0.0], 3, 1, True)
    assert decision.verdict is Verdict.INCONCLUSIVE
    assert decision.pairs_needed(3) > 20


def test_intervals_come_from_processes_however_many_rounds_agree():
    top = tuple((bias,) * 500 for bias in (0.98, 1.0, 1.02))
    low, high = paired(top, ((1.0,) * 500,) * 3).interval()
    assert low < 0.96 < 1.04 < high


def test_a_race_drops_clear_losers_and_keeps_ties_through_drift():
    random = Random(6)
    drift = [random.uniform(1, 2) for _ in range(12)]
    truth = {"slow": 1.3, "best": 1.0, "twin": 1.0}
    costs = {n: [t * d * random.gauss(1, 0.02) for d in drift] for n, t in truth.items()}
    costs["best"][3] *= 10
    assert ranked(costs)[-1] == "slow"
    assert set(survivors(costs)) == {"best", "twin"}
    assert tied_with("best", costs) == ["twin"]


def test_one_disturbed_process_does_not_widen_a_saved_comparison():
    calm = [0.001 * (index % 5) for index in range(20)]
    low, high = between_processes([*calm[:-1], 0.5], calm, drift=0).interval()
    assert 0.995 < low < high < 1.005
