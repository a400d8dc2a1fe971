"""Between two builds, intervals allow for layout, and counts settle what time cannot."""

import math
import statistics
from dataclasses import replace
from itertools import cycle
from random import Random

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.decide.by_counts import with_counts
from sycl_bench.judge.decide.one_metric import decide
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.sequential import Schedule
from sycl_bench.judge.verdicts import Comparison, Verdict
from sycl_bench.live.gate import without_aids
from sycl_bench.results import Measurement, RowId, metrics
from tools.bench.rule import MadeUpPairs, gate


class TwoBuilds(MadeUpPairs):
    layout_error, can_count = 0.01, True

    def seconds_to_count(self, rows):
        return 0

    def __init__(self, ratio, instructions=1000, locks=1, spread=0.005):
        random = Random(0)
        super().__init__(lambda *_: ratio * math.exp(random.gauss(0, spread)), rows=1)
        self.seconds_a_pair, self.counted = 0.1, 0
        self._counts = [(1000, 1), (instructions, locks)]

    def measure(self, step):
        self.counted += step.counts
        if not step.counts:
            super().measure(step)

    def runs(self):
        def with_counts(run, instructions, locks):
            counts = {metrics.INSTRUCTIONS: instructions, metrics.LOCKS: locks}
            added = {metric: Measurement(value) for metric, value in counts.items()}
            return replace(
                run, rows=(replace(r := run.rows[0], measurements=r.measurements | added),)
            )

        runs = super().runs()
        if not self.counted:
            return runs
        return [with_counts(run, *counts) for run, counts in zip(runs, self._counts, strict=True)]


@pytest.mark.parametrize(
    ("builds", "verdict", "code"),
    [
        ((1.0,), "same", None),
        ((1.0, 1200), "same", None),
        ((1.035,), "same", "same_by_counts"),
        ((1.035, 900), "same", "same_by_counts"),
        ((1.035, 1030), "slower", "slower_by_counts"),
        ((1.035, 1000, 2), "slower", "slower_by_counts"),
        ((1.025, 1030), "inconclusive", "count_grew"),
        ((1.15,), "slower", None),
        ((1.15, 900), "slower", None),
    ],
)
def test_time_decides_large_changes_and_counts_small_ones(builds, verdict, code):
    subject = TwoBuilds(*builds)
    (row,) = gate(subject, Policy()).comparisons
    assert row.verdict == verdict
    assert subject.counted == bool(code)
    assert verdict == "slower" or len(subject.runs()[0].rows[0].samples()) >= 30
    assert [note.code for note in row.reasons][-1:] == [code] * bool(code)


@pytest.mark.parametrize(("threshold", "can_count"), [(3, True), (None, False)])
def test_with_a_given_threshold_or_no_valgrind_time_alone_decides(threshold, can_count):
    subject = TwoBuilds(1.035)
    subject.can_count = can_count
    outcome = gate(subject, Policy(threshold))
    assert outcome.exit_status is Exit.UNDECIDED and not subject.counted
    assert outcome.comparisons[0].reasons[0].code == "within_layout"
    assert subject.seconds < 10  # More pairs would not help.


def test_a_row_whose_count_grew_gets_more_pairs_while_time_can_still_pass_it():
    subject = TwoBuilds(1.014, 1030, spread=0.018)
    assert gate(subject, Policy()).exit_status is Exit.FINE
    assert len(subject.runs()[0].rows[0].samples()) > 30


@pytest.mark.parametrize(("ratio", "status"), [(1.07, Exit.UNDECIDED), (1.12, Exit.FAILED)])
def test_a_users_benchmark_fails_only_further_past_its_threshold(ratio, status):
    subject = TwoBuilds(ratio)
    subject.can_count, runs = False, subject.runs
    subject.runs = lambda: [run.with_ids(lambda _: RowId.of_benchmark("work")) for run in runs()]
    subject.measure = lambda step: MadeUpPairs.measure(subject, replace(step, rows=None))
    assert gate(subject, Policy()).exit_status is status


@pytest.mark.parametrize(("second", "fails"), [(1130, True), (900, False)])
def test_a_users_count_must_grow_in_two_pairs_to_fail_its_row(second, fails):
    subject = TwoBuilds(1.04)

    def with_counts(run, counts):
        (row,), samples = run.rows, tuple((count,) * 3 for count in counts[: subject.counted])
        count = samples and Measurement(statistics.median(counts[: subject.counted]), samples)
        added = {metrics.PROGRAM_INSTRUCTIONS: count} if count else {}
        row = replace(row, id=RowId.of_benchmark("work"), measurements=row.measurements | added)
        return replace(run, rows=(row,))

    def measure(step):
        TwoBuilds.measure(subject, replace(step, rows=None))

    sides = ([1000] * 3, [1130, second, 1000])
    subject.runs = lambda: list(map(with_counts, MadeUpPairs.runs(subject), sides))
    subject.measure = measure
    assert (gate(subject, Policy()).exit_status is Exit.FAILED) is fails
    assert subject.counted > 1


def test_counts_pass_no_row_that_is_further_off_than_layout_explains():
    subject = TwoBuilds(1.105)
    subject.layout_error = 0.03
    assert gate(subject, Policy()).exit_status is Exit.UNDECIDED


def test_counts_pass_no_head_that_stalls_in_some_processes():
    subject, ratios = TwoBuilds(1), cycle([1.022] * 19 + [2])
    MadeUpPairs.__init__(subject, lambda *_: next(ratios), rows=1)
    subject.seconds_a_pair = 0.1
    assert gate(subject, Policy()).exit_status is not Exit.FINE


def test_the_interval_includes_layout_only_between_two_builds():
    def width(error):
        subject = TwoBuilds(1.0)
        subject.layout_error = error
        low, high = gate(subject, Policy(50)).comparisons[0].finding.interval
        return high - low

    assert width(0.01) == pytest.approx(width(0) + 0.02, abs=0.001)


def test_a_saved_head_holds_only_its_times():
    subject = TwoBuilds(1.035)
    gate(subject, Policy())
    (row,) = without_aids(subject.runs()[-1]).rows
    assert subject.counted and not any(metric.exact for metric in row.measurements)


@pytest.mark.parametrize(
    ("ratios", "counted"), [([1, 1.05] * 3 + [1.2], "same"), ([1.06, 1.02] * 3 + [0.9], "slower")]
)
def test_counts_settle_no_row_that_its_latest_pair_would_reopen(ratios, counted):
    """Else the gate stops there, and its last test, of seven pairs, leaves the row undecided."""
    logs, work = list(map(math.log, ratios)), RowId.of_benchmark("work")

    def decided(pairs):
        evidence = Evidence(metrics.TIME, 1, 1, Schedule().tests(logs[:pairs]))
        counts = Comparison(work, Verdict(counted))
        return with_counts(decide(evidence, 3, 1), evidence, 1, counts).verdict

    assert (decided(6), decided(7)) == (counted, "inconclusive")
