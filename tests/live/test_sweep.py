"""Where a sweep places its steps, on made-up runtimes."""

import csv
import json
import math
from dataclasses import replace
from random import Random

import pytest

from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.live.budget import Limits
from sycl_bench.live.gate import sweep
from sycl_bench.live.loop import Loop
from sycl_bench.report.layout import WIDTH
from sycl_bench.report.sweep import sweep_csv, sweep_json, sweep_text
from sycl_bench.results import Failure, Route, Skip, Status, metrics
from tests.saved_runs import itemised, row, run

NAMES = "abcdefghijklmnop"


class MadeUpSides:
    pairs_at_once, has_long_runs, layout_error, can_count = 1, False, 0, False
    seconds_to_start = math.inf

    def prepare(self):
        pass


class Counted(MadeUpSides):
    """Sides that are known at once."""

    def __init__(self, runs):
        self._runs = [replace(each, metric=metrics.INSTRUCTIONS) for each in runs]

    def measure(self, step):
        assert step.rows is None

    def runs(self):
        return self._runs


class Timed(MadeUpSides):
    """Each course is a row's true cost on each side. A process takes a second."""

    def __init__(self, courses, seed=0, spread=0.01, interrupt_after=None):
        self.courses, self.spread, self.interrupt_after = courses, spread, interrupt_after
        self.random, self.seconds = Random(seed), 0
        self.samples = [[[] for _ in course] for course in courses]

    def measure(self, step):
        for _ in range(step.pairs):
            self.add_processes(step.rows)

    def add_processes(self, rows):
        if self.seconds == self.interrupt_after:
            raise KeyboardInterrupt
        self.seconds += 1
        machine = 1e-6 * self.random.uniform(1, 2)
        for index, course in enumerate(self.courses):
            if rows is None or row(arguments=index).id in rows:
                for side, cost in zip(self.samples[index], course, strict=True):
                    side.append((machine * cost * math.exp(self.random.gauss(0, self.spread)),))

    def runs(self):
        return [
            run(*(row(samples=tuple(s), arguments=n) for n, s in enumerate(side) if s))
            for side in zip(*self.samples, strict=True)
        ]


def counted(*runs, policy=None):
    sampling = Loop(Counted(runs), Limits(1), len)
    return sweep(sampling, metrics.INSTRUCTIONS, policy or Policy())


def timed(sides, budget=60, processes=None):
    limits = Limits(budget, processes, processes, stops_on_failure=False)
    return sweep(Loop(sides, limits, len, lambda: sides.seconds), metrics.TIME, Policy())


def costing(*instructions):
    return [run(itemised({"steady": 500, "culprit": n - 500})) for n in instructions]


def series(found):
    return json.loads(sweep_json(found, NAMES[: len(found.runs)]))["series"]


def text(found, names=NAMES):
    return sweep_text(found, names[: len(found.runs)])


def places(moves):
    return [(move["at"], move["verdict"]) for move in moves]


def test_a_step_is_placed_at_the_first_runtime_after_it_and_names_its_function():
    found = counted(*costing(1000, 1002, 1102.2, 1102.2, 900))
    (only,) = series(found)
    assert only["values"] == pytest.approx([1000, 1002, 1102.2, 1102.2, 900])
    assert places(only["steps"]) == [("c", "slower"), ("e", "faster")]
    assert only["steps"][0]["ratio"] == pytest.approx(1.1)
    assert only["steps"][0]["details"] == ["+100 culprit"]
    assert text(found).startswith("1 row stepped at c; 1 row stepped at e\n")
    assert "1,000 1,002 1,102 + 1,102 900 -" in " ".join(text(found).split())
    lines = csv.DictReader(sweep_csv(found, NAMES[:5]).splitlines())
    assert [line["verdict"] for line in lines] == ["", "same", "slower", "same", "faster"]


def test_growth_in_moves_that_are_each_too_small_is_reported_as_creep():
    found = counted(*costing(1000, 1004, 1008, 1012))
    (only,) = series(found)
    assert only["steps"] == []
    assert (only["creep"]["from"], only["creep"]["at"]) == ("a", "d")
    assert text(found).startswith("No step was found; 1 row crept")


def test_a_step_is_found_across_runtimes_that_did_not_measure_the_row():
    first, last = costing(1000, 1200)
    row_id = first.rows[0].id
    skipped = run(skipped=(Skip(row_id, "no direct path"),))
    failed = run(failures=(Failure(row_id, "signal 11", Status.CRASHED),))
    found = counted(first, skipped, failed, last)
    (only,) = series(found)
    assert only["values"] == [1000, None, None, 1200]
    assert [(step["from"], step["at"]) for step in only["steps"]] == [("a", "d")]
    assert [gap["reason"] for gap in only["gaps"]] == [
        "skipped: no direct path",
        "crashed: signal 11",
    ]
    assert text(found).startswith("1 row stepped at d; 1 row failed")
    assert text(counted(first, skipped)).startswith("Nothing was compared")


def test_a_lost_route_is_a_step_whatever_the_figures():
    (first,) = costing(1000)
    found = counted(first, run(replace(first.rows[0], route=Route(True, False))))
    ((step,),) = (each["steps"] for each in series(found))
    assert (step["verdict"], step["ratio"]) == ("failed", 1)
    assert "direct path" in step["reason"]


def test_a_rows_threshold_holds_but_an_accepted_regression_is_still_a_step():
    def steps(rule):
        return series(counted(*costing(1000, 1050), policy=Policy(rules=(rule,))))[0]["steps"]

    assert steps(RowRule("*", threshold_percent=10)) == []
    assert places(steps(RowRule("*", accept_percent=10, reason="known"))) == [("b", "slower")]


def test_many_runtimes_with_long_names_fit_the_terminal_and_stay_text():
    names = [f"builds/of/the/runtime/\x1b[2J{n}" for n in range(14)]
    output = text(counted(*costing(*[1000] * 13, 1500)), names)
    assert max(map(len, output.splitlines())) <= WIDTH
    assert "\x1b" not in output and "#14 is builds/" in output
    assert output.count("1,000") == 13


def test_timed_steps_are_placed_and_steady_rows_get_none():
    for seed in range(8):
        found = series(timed(Timed([(1, 1, 1.08, 1.08), (1, 1, 1, 1), (1, 0.9, 0.9, 0.9)], seed)))
        assert [places(each["steps"]) for each in found] == [
            [("c", "slower")],
            [],
            [("b", "faster")],
        ]
        assert not any(each["undecided"] or each["creep"] for each in found)


def test_a_noisy_row_ends_undecided_when_the_budget_is_spent():
    sides = Timed([(1, 1)], spread=0.4)
    found = timed(sides, budget=6)
    assert sides.seconds == 6
    assert places(series(found)[0]["undecided"]) == [("b", "inconclusive")]
    assert "1 row stayed undecided" in text(found) and "--budget" in text(found)


def test_a_given_number_of_processes_is_kept():
    sides = Timed([(1, 2)])
    found = timed(sides, budget=1, processes=9)
    assert (sides.seconds, places(series(found)[0]["steps"])) == (9, [("b", "slower")])


@pytest.mark.parametrize("processes", [None, 9])
def test_a_scheduler_row_has_the_gates_wider_threshold_however_the_processes_are_set(processes):
    class Scheduled(Timed):
        def runs(self):
            rows = (replace(each.rows[0], route=Route(True, True)) for each in super().runs())
            return [run(each) for each in rows]

    found = timed(Scheduled([(1, 1.04)], spread=0.001), processes=processes)
    assert series(found)[0]["steps"] == []


@pytest.mark.parametrize("processes", [0, 2])
def test_an_interrupted_sweep_says_so_and_claims_no_step(processes):
    found = timed(Timed([(1, 1)], interrupt_after=processes))
    assert "was interrupted" in text(found)
    assert not any(each["steps"] for each in series(found))
