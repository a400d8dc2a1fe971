"""In a large suite, the rows that look slower go ahead of the others."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import cycle
from random import Random
from statistics import fmean

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.live.budget import Limits
from sycl_bench.live.gate import live_gate
from sycl_bench.live.loop import Loop
from sycl_bench.live.stopping import pairs_by_row
from sycl_bench.report import Format
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import Detail, describe
from sycl_bench.results import Measurement, RowId
from sycl_bench.results.metrics import PROGRAM_INSTRUCTIONS
from tools.bench.rule import MadeUpPairs

TESTS = 40


class Suite(MadeUpPairs):
    """Each test takes a quarter of a second in each pair. `ratios` are those of the first few."""

    def __init__(self, ratios, seconds_to_start=1, spread=0.005):
        random = Random(0)
        ratios = [*ratios, *[1] * TESTS]
        super().__init__(lambda row, _: ratios[row] * math.exp(random.gauss(0, spread)), TESTS)
        self.seconds_to_start, self.told = seconds_to_start, []
        self._ratios = {
            RowId.of_benchmark(f"test_{index}"): each
            for index, each in enumerate(self._ratios.values())
        }

    def measure(self, step):
        self.seconds_a_pair = self.seconds_to_start + len(step.rows or self._ratios) / 4
        super().measure(step)

    def gate(self, **limits):
        loop = Loop(self, Limits(**limits), self.told.append, lambda: self.seconds)
        return live_gate(loop, Policy())

    @property
    def pairs(self):
        return list(pairs_by_row(self.runs()).values())


def slower(outcome):
    return [row.id.name for row in outcome.comparisons if row.verdict == "slower"]


def test_small_slowdowns_fail_while_the_other_tests_have_two_pairs():
    suite = Suite([1.1, 1.06])
    assert slower(suite.gate()) == ["test_0", "test_1"]
    assert set(suite.pairs[2:]) == {2} and suite.seconds < 35


def test_no_test_goes_ahead_where_a_pair_is_mostly_its_start():
    suite = Suite([1.1], seconds_to_start=10)
    assert slower(suite.gate()) == ["test_0"] and min(suite.pairs) >= 5


def test_a_test_at_its_threshold_leaves_the_others_half_the_budget():
    suite = Suite([1.04], spread=0.002)
    suite.layout_error = 0.002
    outcome = suite.gate(budget_seconds=120)
    assert outcome.exit_status is Exit.UNDECIDED
    assert {row.verdict for row in outcome.comparisons[1:]} == {"same"}


@pytest.mark.parametrize("limit", ["min_pairs", "max_pairs"])
def test_a_given_number_of_pairs_holds_for_every_test(limit):
    suite = Suite([1.1])
    assert slower(suite.gate(**{limit: 5})) == ["test_0"] and min(suite.pairs) == 5


def test_the_tests_that_were_left_take_one_line():
    text = render(describe(Suite([1.1]).gate(), Detail.VERDICT), Format.TEXT)
    assert text.count("test_") == 1 and f"\n{TESTS - 1} inconclusive: ratio" in text


def test_a_comment_folds_them_away_and_both_name_a_test_that_is_past_its_threshold():
    report = describe(Suite([2, 1.12]).gate(), Detail.VERDICT)
    assert render(report, Format.TEXT).count("test_") == 2
    shown, folded = render(report, Format.MARKDOWN).split("<details>")
    assert shown.count("inconclusive") == 2 and f"{TESTS - 2} other rows" in folded


def test_progress_counts_every_pair_and_says_what_goes_ahead():
    suite = Suite([1.04])
    suite.layout_error = 0.002
    suite.gate()
    lines = [line for line in suite.told if line.startswith("Pair")]
    assert lines[1] == f"Pair 2 of processes: {TESTS} rows undecided, next the 1 that may be slower"
    assert int(lines[-1].split()[1]) > max(suite.pairs)


def test_the_forecast_is_not_cut_to_a_given_budget():
    suite = Suite([])
    suite.gate(budget_seconds=20)
    assert suite.told[0].endswith("A pass will take 66 s or more, and timing stops after 20 s")


@pytest.mark.parametrize(("ratio", "advice"), [(1, "wider --threshold"), (1.2, "already failed")])
def test_no_budget_is_advised_that_could_not_help(ratio, advice):
    suite, noise = Suite([]), defaultdict(lambda: cycle([1.01, 1 / 1.01]))
    suite._draw = lambda row, metric: {0: 1.0299, 1: ratio}.get(row, 1) * next(noise[row, metric])
    notes = " ".join(note.text for note in suite.gate(min_pairs=6, max_pairs=6).notes)
    assert advice in notes and "try --budget" not in notes


def test_the_short_pairs_of_a_noisy_test_do_not_make_the_suite_seem_small():
    suite, noise = Suite([1, 1.1]), defaultdict(lambda: iter([1.6, 1.1, 1.2, 0.5]))
    draw = suite._draw
    suite._draw = lambda row, metric: next(noise[metric], 1) if row == 0 else draw(row, metric)
    assert slower(suite.gate()) == ["test_1"] and set(suite.pairs[2:]) == {2}


class CountedSuite(Suite):
    """Two builds. `growth` is that of the first test's count, pair by pair."""

    layout_error, can_count = 0.01, True

    def __init__(self, ratios, growth, spread):
        super().__init__(ratios, spread=spread)
        self.counted, self._growth = Counter(), growth

    def seconds_to_count(self, rows):
        return 12 + len(rows)

    def measure(self, step):
        if step.counts:
            self.counted.update(iter(step.rows))
            self.seconds += self.seconds_to_count(step.rows)
        else:
            super().measure(step)

    def runs(self):
        def with_counts(row, growth):
            growth = growth if row.id.name == "test_0" else [1] * 3
            samples = tuple((1000 * each,) * 3 for each in growth[: self.counted[row.id]])
            count = {PROGRAM_INSTRUCTIONS: Measurement(fmean(map(min, samples or [[0]])), samples)}
            return replace(row, measurements=row.measurements | count) if samples else row

        return [
            replace(run, rows=tuple(with_counts(row, growth) for row in run.rows))
            for run, growth in zip(super().runs(), ([1] * 3, self._growth), strict=True)
        ]


def test_a_slowdown_that_layout_could_explain_is_counted_early_and_fails():
    """The growth is that of multidict's `getall` under three hash seeds."""
    suite = CountedSuite([1.07], [1.105, 1.072, 1.058], spread=0.02)
    assert slower(suite.gate()) == ["test_0"]
    assert max(suite.counted.values()) == 2 and len(suite.counted) < 5 and suite.seconds < 90


@pytest.mark.parametrize("growth", [[1, 1, 1], [1.13, 1, 1], [1.2, 1.03, 0.9]])
def test_it_does_not_fail_on_a_count_that_only_varies(growth):
    assert not slower(CountedSuite([1.07], growth, spread=0.02).gate())
