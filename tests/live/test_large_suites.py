"""In a large suite, the rows that look slower go ahead of the others."""

import math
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
        self.seconds_to_start = seconds_to_start
        self._ratios = {
            RowId.of_benchmark(f"test_{index}"): each
            for index, each in enumerate(self._ratios.values())
        }

    def measure(self, step):
        self.seconds_a_pair = self.seconds_to_start + len(step.rows or self._ratios) / 4
        super().measure(step)

    def gate(self, **limits):
        return live_gate(Loop(self, Limits(**limits), print, lambda: self.seconds), Policy())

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
