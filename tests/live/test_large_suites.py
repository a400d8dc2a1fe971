"""In a large suite, the rows that look slower go ahead of the others."""

import math
from collections import defaultdict
from itertools import cycle
from random import Random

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
from sycl_bench.results import RowId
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
