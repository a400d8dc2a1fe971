"""One run: observe the routes, then time or count the rows."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from sycl_bench.judge.summary import summarise
from sycl_bench.results import ROUTE_FLAGS, Metric, Run, metrics
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.counting.callgrind import find_valgrind
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.generations import (
    DEFAULT_ROUNDS,
    GenerationPlan,
    SideRow,
    cores_for,
    play_all,
)
from sycl_bench.suite.workers.passes import count_instructions, observe_routes
from sycl_bench.suite.workers.side import WorkerSide

_FEWEST_PROCESSES, _SOME_PROCESSES, _MOST_PROCESSES = 6, 30, 100
_SECONDS, _MOST_SECONDS = 11, 25
"""A run ends after the first once it has some processes, and after the second once it has the
fewest. All five are chosen, not fitted."""
_ADAPTIVE_ROUNDS = 20
"""Rounds in each process. For equal time, 20 gave narrower intervals than 10, 30 or 60."""
_CHECK_EVERY = 20
_ROUTE_MARGIN, _FLOOR_MARGIN, _SCHEDULER_MARGIN = 0.0025, 0.005, 0.015
"""The margins of error at which a run stops: for direct / handler, for a row's ratio to its floor,
and for that ratio in a scheduler row."""


@dataclass(frozen=True)
class Plan:
    seed: int
    metric: Metric = metrics.TIME
    processes: int | None = None
    rounds: int | None = None
    routes_only: bool = False

    @property
    def most_processes(self) -> int:
        """An instruction run times only briefly, for its `stats`."""
        return self.processes or (2 if self.metric.exact else _MOST_PROCESSES)

    @property
    def rounds_in_a_process(self) -> int:
        is_adaptive = self.processes is None and not self.metric.exact
        return self.rounds or (_ADAPTIVE_ROUNDS if is_adaptive else DEFAULT_ROUNDS)

    def is_enough(self, processes: int, seconds: float, so_far: Callable[[], Run]) -> bool:
        """Unless the user sets their number, processes are added until the intervals are narrow.

        A noisy machine may never get there, so there is a time limit, lower with many processes.
        """
        if self.processes is not None or processes < _FEWEST_PROCESSES:
            return False
        if seconds > (_SECONDS if processes >= _SOME_PROCESSES else _MOST_SECONDS):
            return True
        return processes % _CHECK_EVERY == 0 and _is_precise(so_far())


def _is_precise(run: Run) -> bool:
    """A row with no floor or handler row to compare with is never precise enough."""
    for line in summarise(run):
        scheduled = line.row.route is not None and line.row.route.scheduler
        margins = (
            (line.handler, _ROUTE_MARGIN),
            (line.floor, _SCHEDULER_MARGIN if scheduled else _FLOOR_MARGIN),
        )
        within = [against.estimate.reach() <= most for against, most in margins if against]
        if not line.row.id.is_floor and not (within and all(within)):
            return False
    return True


def measure(options: Options, rows: Sequence[PlannedRow], plan: Plan, progress: Progress) -> Run:
    """Ctrl-C ends it early, with what was measured."""
    if plan.metric.exact:
        find_valgrind()
    side = WorkerSide(options, rows, progress)
    interrupted = False
    try:
        _time(side, plan, progress)
        if plan.metric.exact:
            count_instructions([SideRow(side, state.row) for state in side.records.values()])
    except KeyboardInterrupt:
        interrupted = True
    run = replace(side.run(plan.metric), seed=plan.seed, interrupted=interrupted)
    finished = tuple(row for row in run.rows if row.metric == plan.metric)
    if run.rows and not finished:  # interrupted before the first count
        return replace(run, metric=metrics.TIME)
    return replace(run, rows=finished)


def _time(side: WorkerSide, plan: Plan, progress: Progress) -> None:
    began = time.monotonic()
    observe_routes(side)
    random, most = Random(plan.seed), plan.most_processes
    at_once = len(cores_for(_play(side, plan, 0).players))
    for first in progress.track("Timing in fresh processes", range(0, most, at_once)):
        if plan.is_enough(first, time.monotonic() - began, side.run):
            break
        indices = range(first, min(first + at_once, most))
        play_all([_play(side, plan, index) for index in indices], random)


def _play(side: WorkerSide, plan: Plan, index: int) -> GenerationPlan:
    groups = defaultdict(list)
    for row in (record.row for record in side.records.values()):
        if index < (row.case.effort.most_processes or plan.most_processes):
            groups[row.id.without(ROUTE_FLAGS)].append(SideRow(side, row))
    return GenerationPlan(list(groups.values()), plan.rounds_in_a_process, with_traces=True)
