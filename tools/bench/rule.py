"""The live gate's rule on made-up pairs of processes."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from random import Random
from typing import Annotated

import typer

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.live.budget import LEAST_BUDGET_SECONDS, Limits
from sycl_bench.live.gate import live_gate
from sycl_bench.live.loop import Loop
from sycl_bench.live.subjects import Step
from sycl_bench.results import Measurement, Metric, Note, Route, Row, RowId, Run, metrics

ROWS = 14
SPREAD = 0.015
"""The standard deviation of one pair's log ratio."""
THRESHOLD_PERCENT = 3.0

Draw = Callable[[int, Metric], float]
"""Head / base in one more pair of processes, for a row's index and a metric."""


class MadeUpPairs:
    """`Sides` whose pairs take a second each, by their own clock."""

    differing_flags: Collection[str] = ()
    pairs_at_once, has_long_runs = 1, True
    layout_error, can_count = 0.0, False
    seconds_to_prepare, seconds_to_start, seconds_a_pair = 0.0, math.inf, 1.0

    def __init__(self, draw: Draw, rows: int = ROWS, route: Route | None = None) -> None:
        self.seconds = 0.0
        self._draw, self._route = draw, route
        self._ratios: dict[RowId, dict[Metric, list[float]]] = {
            RowId.of_case({"case": "made-up", "index": index}): {m: [] for m in metrics.TIMES}
            for index in range(rows)
        }

    def seconds_to_count(self, rows: object) -> float:
        return 0

    def prepare(self) -> None:
        self.seconds += self.seconds_to_prepare

    def measure(self, step: Step) -> None:
        for _ in range(step.pairs):
            self.seconds += self.seconds_a_pair
            for index, (row, by_metric) in enumerate(self._ratios.items()):
                for metric, ratios in by_metric.items():
                    due = step.long_rows if metric == metrics.LONG_MEAN else step.rows
                    if due is None or row in due:
                        ratios.append(self._draw(index, metric))

    def runs(self) -> tuple[Run, Run]:
        return self._run(lambda _ratio: 1e-6), self._run(lambda ratio: ratio * 1e-6)

    def notes(self) -> Iterable[Note]:
        return ()

    def _run(self, seconds: Callable[[float], float]) -> Run:
        def measurement(ratios: Sequence[float]) -> Measurement:
            return Measurement(seconds(ratios[0]), tuple((seconds(each),) for each in ratios))

        rows = (
            Row(
                row,
                metrics.TIME,
                {m: measurement(e) for m, e in by_metric.items() if e},
                self._route,
            )
            for row, by_metric in self._ratios.items()
        )
        return Run(tuple(rows))


def sampling(source: MadeUpPairs, budget: float, min_pairs: int | None = None) -> Loop:
    return Loop(source, Limits(budget, min_pairs), lambda _line: None, lambda: source.seconds)


def gate(source: MadeUpPairs, policy: Policy, budget: float = LEAST_BUDGET_SECONDS) -> Outcome:
    return live_gate(sampling(source, budget), policy)


def statuses(
    percents: Sequence[float], gates: int, seed: int = 0, threshold: float = THRESHOLD_PERCENT
) -> Counter[Exit]:
    """`percents` is each row's true change. Every guard changes as much, with noise of its own."""
    random = Random(seed)

    def draw(index: int, _metric: Metric) -> float:
        return math.exp(random.gauss(math.log1p(percents[index] / 100), SPREAD))

    return Counter(gate(MadeUpPairs(draw), Policy(threshold)).exit_status for _ in range(gates))


def one_row(percent: float) -> list[float]:
    return [percent] + [0] * (ROWS - 1)


MANY, FEW = 3000, 200
CHANGES = {
    "none": (one_row(0), MANY),
    "1% on every row": ([1.0] * ROWS, MANY),
    "2% on one row": (one_row(2), FEW),
    "3% on one row": (one_row(3), FEW),
    "4% on one row": (one_row(4), FEW),
    "6% on one row": (one_row(6), MANY),
}
"""A gate near the threshold takes many pairs, so fewer of those are simulated."""


def main(wanted: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    print(f"Gates of {ROWS} rows each, at a threshold of {THRESHOLD_PERCENT:g}%")
    for seed, (label, (percents, gates)) in enumerate(CHANGES.items(), start=100):
        if label in (wanted or CHANGES):
            found = statuses(percents, gates, seed)
            shares = (f"exit {s}: {found[Exit(s)] / gates:7.2%}" for s in (0, 1, 3))
            print(f"  {label:16} {gates:5} gates  {'  '.join(shares)}", flush=True)
