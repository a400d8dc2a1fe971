import math
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from scipy.stats import ttest_ind

from sycl_bench.errors import UsageError
from sycl_bench.judge.estimators.floor_ratios import NOISY_THRESHOLD_PERCENT
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.stats.ratios import between, pooled, trimmed_level
from sycl_bench.results import Run, Skip, System, metrics
from sycl_bench.results.driver import STUB
from tests.saved_runs import DATE, SYSTEM, counted, other, row, run, sampled, timed, told, verdicts
from tools.made_up import gate_in_memory


def compare(base, head, percent=None, **policy):
    sides = (side if isinstance(side, list) else [side] for side in (base, head))
    return told(compare_runs(*sides, Policy(percent, **policy)))


def said(outcome):
    return " ".join(outcome.notes)


def between_processes(head, base, drift):
    return between(*(pooled([trimmed_level(logs)], drift) for logs in (head, base)))


def test_the_interval_is_yuens_and_drift_widens_it():
    head, base = [0.11, 0.13, 0.09, 0.16], [0.01, 0.02, 0.0, 0.015, 0.012]
    expected = tuple(
        map(math.exp, ttest_ind(head, base, equal_var=False, trim=0.2).confidence_interval())
    )
    assert between_processes(head, base, 0).interval() == pytest.approx(expected)
    assert between_processes(head, base, 0.06).interval()[0] < expected[0]


def test_a_slower_machine_is_no_verdict_but_shows_as_the_raw_change():
    outcome = compare(timed(1), timed(2, machine=1.8))
    assert verdicts(outcome) == [None, "same", "same", "same"]
    floor, direct, _, scheduled = outcome.comparisons
    assert floor.reason and direct.raw_ratio > 1.5 and direct.ratio == pytest.approx(1, abs=0.02)
    assert scheduled.threshold_percent == NOISY_THRESHOLD_PERCENT
    assert "only the live gate" in said(outcome)


def test_the_same_code_passes_and_ten_percent_is_caught():
    def statuses(runtime):
        return Counter(
            compare(timed(seed), timed(-seed, machine=0.7, runtime=runtime)).exit_status
            for seed in range(1, 101)
        )

    same = statuses(1)
    assert same[1] == 0 and same[0] >= 80
    assert statuses(1.1) == {1: 100}


@pytest.mark.parametrize(
    ("machine", "verdict"),
    [(1, "inconclusive"), (1.6, "inconclusive"), (3, "slower"), (0.3, "faster")],
)
def test_without_a_floor_only_a_change_beyond_drift_is_judged(machine, verdict):
    head = timed(1, machine=machine)
    outcome = compare(timed(1), replace(head, rows=head.rows[1:]))
    assert verdicts(outcome) == [verdict] * 3 + [None]
    assert outcome.comparisons[0].ratio == pytest.approx(machine)
    assert ("needs the floor" in said(outcome)) == (verdict == "inconclusive")


def test_floors_of_different_batch_sizes_are_no_yardstick():
    outcome = compare(run(row("floor", batch=10), row()), run(row("floor", batch=100), row()))
    assert "no floor" in outcome.comparisons[0].reason


def test_one_process_is_undecided_and_says_what_it_needs():
    outcome = compare(timed(1, processes=1), timed(2))
    assert outcome.exit_status == 3 and "two or more processes" in said(outcome)


def test_comparing_nothing_is_undecided():
    outcome = compare(run(row("floor")), run(row("floor")))
    assert outcome.exit_status == 3 and "Nothing was compared" in said(outcome)


@pytest.mark.parametrize(
    ("head", "fact"),
    [
        (run(row(), system=replace(SYSTEM, backend="level_zero")), "backend"),
        (run(row(), system=replace(SYSTEM, driver_version="2025.1")), "driver version"),
        (run(row(), system=replace(SYSTEM, device="A GPU")), "device"),
        (run(row(), system=replace(SYSTEM, driver=STUB)), "stubbing"),
        (run(counted(1000), metric=metrics.INSTRUCTIONS), "metric"),
        (run(row(fields={"pinned": False})), "pinning"),
        (run(row(), tool="pytest-benchmark"), "pytest-benchmark"),
    ],
)
def test_sides_measured_differently_are_not_comparable(head, fact):
    outcome = compare(run(row()), head)
    assert verdicts(outcome) == ["not-comparable"] and fact in outcome.comparisons[0].reason
    assert "To decide, it needs" in said(outcome)


def test_instructions_compare_across_devices_and_runtimes():
    base = run(counted(1000), metric=metrics.INSTRUCTIONS)
    stack = replace(SYSTEM, device="Another CPU", runtime="2026.0.0")
    assert verdicts(compare(base, replace(base, rows=(counted(1060),), system=stack))) == ["slower"]


def shards(seed, machines):
    runs = [timed(seed + k, machine=machine) for k, machine in enumerate(machines)]
    return [
        replace(whole, rows=(whole.rows[0], whole.rows[k]), shard=(k, len(runs)))
        for k, whole in enumerate(runs, 1)
    ]


def test_each_shard_is_judged_against_its_own_floor():
    outcome = compare(shards(1, (1, 1.9)), shards(5, (1.9, 1)))
    assert verdicts(outcome) == [None, "same", "same"] and "pooled" not in said(outcome)


def test_a_missing_shard_is_said_and_never_passes():
    whole = shards(1, (1, 1, 1))
    for base, head, status in (
        (whole, whole[:2], 1),
        (whole[:2], whole, 3),
        (whole[:2], whole[:2], 3),
    ):
        outcome = compare(base, head)
        assert outcome.exit_status == status and "shard 3/3" in said(outcome)


def test_one_shard_may_be_gated_against_its_twin():
    assert compare(shards(1, (1, 1))[0], shards(5, (1, 1))[0]).exit_status == 0


def test_a_duplicated_shard_and_an_interruption_are_said():
    whole = shards(1, (1, 1))
    outcome = compare(whole, [*whole, replace(whole[1], interrupted=True, source="b.json")])
    assert "These were pooled" in said(outcome) and "b.json was interrupted" in said(outcome)
    assert outcome.exit_status == 3


def test_one_disturbed_process_does_not_widen_the_interval():
    calm = [0.001 * (index % 5) for index in range(20)]
    low, high = between_processes([*calm[:-1], 0.5], calm, drift=0).interval()
    assert 0.995 < low < high < 1.005


def test_the_two_figures_beside_a_ratio_agree_with_it():
    head = timed(2, machine=1.8)
    direct = compare(timed(1), head).comparisons[1]
    assert direct.head / direct.base == pytest.approx(direct.ratio)
    assert direct.raw_head == head.rows[1].value == pytest.approx(direct.base * direct.raw_ratio)


def test_a_threshold_is_obeyed_on_scheduler_rows_too():
    scheduled = compare(timed(1), timed(2, runtime=1.08), percent=2).comparisons[3]
    assert (scheduled.verdict, scheduled.threshold_percent) == ("slower", 2)


def test_a_row_is_not_held_against_a_floor_that_did_other_work():
    both = run(row("floor", batch=25), row(batch=1000))
    assert "no floor with the same axes" in compare(both, both).comparisons[1].reason


def waiting(measured, factor, metric=metrics.COMPLETION):
    """With a further metric, on the floor too, that is `factor` times the time to submit."""

    def extended(each):
        samples = tuple(tuple(factor * seconds for seconds in p) for p in each.samples())
        return replace(each, measurements={**each.measurements, metric: sampled(samples)})

    return replace(measured, rows=tuple(map(extended, measured.rows)))


def test_completion_guards_a_row_even_where_the_floor_waits_longer_too():
    base = waiting(timed(1), 1.5)
    assert compare(base, waiting(timed(2), 1.5)).exit_status == 0
    outcome = compare(base, waiting(timed(2), 15))
    assert verdicts(outcome) == [None, "slower", "slower", "slower"]
    assert "completion per submission rose from" in outcome.comparisons[1].reason


def test_a_guard_that_cannot_decide_leaves_the_verdict_alone():
    base, head = (waiting(timed(seed), 1.5, metrics.MEAN) for seed in (1, 2))
    assert compare(base, head).exit_status == 0


def test_another_metric_can_be_judged_first():
    base, head = waiting(timed(1), 1.5), waiting(timed(2), 1.2)
    direct = compare(base, head, metric_name="completion").comparisons[1]
    assert (direct.verdict, direct.metric) == ("faster", "completion")
    assert compare(timed(1), head, metric_name="completion").exit_status == 3
    with pytest.raises(UsageError, match="did you mean completion"):
        compare(base, head, metric_name="compleiton")


def reruns(*runtimes, **fields):
    dates = (DATE + timedelta(hours=hour) for hour in range(len(runtimes)))
    return [
        timed(10 + index, runtime=runtime, date=date, **fields)
        for index, (runtime, date) in enumerate(zip(runtimes, dates, strict=True))
    ]


def test_reruns_are_pooled_with_the_run_as_the_unit():
    assert compare(timed(1), reruns(1, 1)).exit_status == 0
    assert compare(timed(1), reruns(1.2, 1.2, 1.2)).exit_status == 1
    assert compare(timed(1), reruns(1.2, 1)).exit_status == 0
    assert compare(timed(1), reruns(1, 1.2)).exit_status == 3


def test_older_files_of_another_commit_do_not_dilute_the_newest():
    *older, newest = reruns(1, 1, 1, 1, 1.2, commit="old")
    outcome = compare(timed(1), [*older, replace(newest, commit="new")])
    assert outcome.exit_status == 1 and "were left out" in said(outcome)


def test_a_rows_status_is_that_of_its_newest_file():
    old, new = reruns(1, 1)
    lacking = {"rows": new.rows[:3], "skipped": (Skip(new.rows[3].id, "no such path"),)}
    assert verdicts(compare(timed(1), [replace(new, **lacking), old]))[-1] == "missing"
    assert compare(timed(1), [new, replace(old, **lacking)]).exit_status == 0


def foreign(value, host="box", **fields):
    return Run((other("a", value, **fields),), tool="pytest-benchmark", system=System(device=host))


@pytest.mark.parametrize(
    ("value", "higher", "verdict"),
    [(120, False, "slower"), (103, False, "same"), (120, True, "faster"), (80, True, "slower")],
)
def test_a_lone_figure_rests_on_its_size_and_follows_its_direction(value, higher, verdict):
    sides = (foreign(each, higher_is_better=higher) for each in (100, value))
    (comparison,) = compare(*sides).comparisons
    assert (comparison.verdict, comparison.ratio, comparison.ci) == (verdict, value / 100, None)
    assert "no spread is recorded" in comparison.reason


@pytest.mark.parametrize(
    ("stddev", "higher", "verdict"),
    [(1, False, "slower"), (1, True, "faster"), (30, False, "inconclusive")],
)
def test_a_recorded_spread_is_tested(stddev, higher, verdict):
    fields = {"stddev": stddev, "repetitions": 9, "higher_is_better": higher}
    (comparison,) = compare(foreign(100, **fields), foreign(120, **fields)).comparisons
    assert comparison.verdict == verdict and comparison.ci[0] < 1.2 < comparison.ci[1]


@pytest.mark.parametrize(
    ("head", "verdict", "ratio"),
    [
        (foreign(150, host="other"), "not-comparable", 1.5),
        (foreign(20, host="other"), "not-comparable", 0.2),
        (foreign(100, unit="GB/s"), "not-comparable", None),
        (foreign(0), "inconclusive", 0),
    ],
)
def test_other_hosts_other_units_and_zeros(head, verdict, ratio):
    (comparison,) = compare(foreign(100), head).comparisons
    assert (comparison.verdict, comparison.ratio) == (verdict, ratio)


def test_two_hosts_can_be_declared_the_same_machine():
    def on_another_host(value):
        return verdicts(compare(foreign(100), foreign(value, host="other"), same_machine=True))

    assert [*map(on_another_host, (100, 150, 250))] == [["same"], ["inconclusive"], ["slower"]]


@pytest.mark.parametrize("gate", [compare_runs, gate_in_memory])
def test_a_floor_with_fewer_processes_than_its_row_hides_no_slowdown(gate):
    floor = row("floor", ((1e-6,) * 3,) * 2)
    base = [
        run(floor, row(samples=((2e-6,) * 3,) * 2), date=DATE - timedelta(day), commit=f"c{day}")
        for day in range(1, 5)
    ]
    head = run(floor, row(samples=((2e-6,) * 3,) * 2 + ((1e-5,) * 3,) * 8))
    assert gate(base, [head], Policy()).exit_status == 1
