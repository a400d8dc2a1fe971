"""The tuner's rules, on made-up costs."""

from contextlib import contextmanager
from random import Random

import pytest

from sycl_bench.results import RowId, Run
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.tuner.output import TuningReport, as_text
from sycl_bench.suite.tuner.search import Tuner

QUIET = Progress(quiet=True)
PLAIN, A, B = map(RowId.of_benchmark, ("plain", "a", "b"))


class MadeUpTrials:
    """Each process favours each row by about 1%, and the machine's speed wanders."""

    def __init__(self, costs, seed=0, from_process=None, later_costs=None):
        self.costs, self.random = costs, Random(seed)
        self.processes, self.from_process, self.later_costs = 0, from_process, later_costs

    def stop_at(self, deadline):
        pass

    def observe_routes(self):
        pass

    def is_fit(self, row):
        return row in self.costs

    @contextmanager
    def warm_rounds(self):
        self.processes += 1
        if self.processes == self.from_process:
            self.costs = self.later_costs
        biased = {row: cost * self.random.gauss(1, 0.01) for row, cost in self.costs.items()}

        def play(rows):
            speed = self.random.uniform(1, 2)
            return {r: biased[r] * speed * self.random.gauss(1, 0.02) for r in rows if r in biased}

        yield play

    def fresh_process(self, rows):
        with self.warm_rounds() as play:
            rounds = [play(rows) for _ in range(10)]
        return {row: [each[row] for each in rounds] for row in rounds[0]}


def tune(trials, candidates=None):
    return Tuner(trials, 60, QUIET).run(candidates or list(trials.costs), [PLAIN])


def said(tuning):
    return as_text(TuningReport(tuning, Run(()), "completion", whole_job=False))


def test_the_cheapest_wins_and_is_confirmed_against_the_plain_handler():
    tuning = tune(MadeUpTrials({PLAIN: 1, A: 0.8, B: 0.9}))
    assert (tuning.best.row, tuning.tied) == (A, ())
    assert tuning.best.ratio.ratio == pytest.approx(0.8, abs=0.02)
    assert "Confirmed on fresh processes" in said(tuning)


def test_a_winner_that_loses_its_confirmation_gives_way_to_the_plain_handler():
    later = {"from_process": 2, "later_costs": {PLAIN: 1, A: 1.2}}
    tuning = tune(MadeUpTrials({PLAIN: 1, A: 0.5}, **later))
    assert (tuning.best.row, tuning.beaten.row) == (PLAIN, A)
    assert "Confirmed" not in said(tuning) and "lost on fresh processes" in said(tuning)


def test_there_is_no_winner_where_a_plain_handler_that_is_no_candidate_beats_them_all():
    tuning = tune(MadeUpTrials({PLAIN: 1, A: 2, B: 3}), candidates=[A, B])
    assert (tuning.best, tuning.beaten.row) == (None, A)


def test_a_winner_that_fails_in_its_confirmation_is_replaced_by_the_next():
    later = {"from_process": 8, "later_costs": {PLAIN: 1, B: 0.52}}
    assert tune(MadeUpTrials({PLAIN: 1, A: 0.5, B: 0.52}, **later)).best.row == B


@pytest.mark.parametrize("count", [2, 6])
def test_identical_candidates_all_tie_19_times_in_20(count):
    costs = {PLAIN: 2} | {RowId.of_benchmark(str(index)): 1 for index in range(count)}
    tunings = (tune(MadeUpTrials(costs, seed)) for seed in range(300))
    # 15 are expected, and chance adds up to two standard deviations.
    assert sum(len(each.tied) < count - 1 for each in tunings) <= 22
