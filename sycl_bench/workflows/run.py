"""One run: observe the routes, then time or count the rows."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from sycl_bench.cases.case import PlannedRow
from sycl_bench.measure.callgrind import find_valgrind
from sycl_bench.measure.interleave import DEFAULT_ROUNDS, Player, measure_generation
from sycl_bench.measure.options import Options
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.recorder import Recorder
from sycl_bench.model import ROUTE_FLAGS, Metric, Run, metrics

_FEWEST_PROCESSES, _MOST_PROCESSES, _SECONDS = 6, 60, 25


@dataclass(frozen=True)
class Plan:
    seed: int
    metric: Metric = metrics.TIME
    processes: int | None = None
    rounds: int = DEFAULT_ROUNDS

    @property
    def most_processes(self) -> int:
        """An instruction run times only briefly, for its `stats`."""
        return self.processes or (2 if self.metric.exact else _MOST_PROCESSES)

    def is_enough(self, processes: int, seconds: float) -> bool:
        """Unless the user sets their number, processes are added for a fixed time."""
        return self.processes is None and processes >= _FEWEST_PROCESSES and seconds > _SECONDS


def measure(options: Options, rows: Sequence[PlannedRow], plan: Plan, progress: Progress) -> Run:
    """Ctrl-C ends it early, with what was measured."""
    if plan.metric.exact:
        find_valgrind()
    recorder = Recorder(options, rows, progress)
    interrupted = False
    try:
        _time(recorder, plan, progress)
        if plan.metric.exact:
            recorder.count_instructions()
    except KeyboardInterrupt:
        interrupted = True
    run = replace(recorder.run(plan.metric), seed=plan.seed, interrupted=interrupted)
    finished = tuple(row for row in run.rows if row.metric == plan.metric)
    if run.rows and not finished:  # interrupted before the first count
        return replace(run, metric=metrics.TIME)
    return replace(run, rows=finished)


def _time(recorder: Recorder, plan: Plan, progress: Progress) -> None:
    random, began = Random(plan.seed), time.monotonic()
    recorder.observe_routes()
    for index in progress.track("Timing in fresh processes", range(plan.most_processes)):
        if plan.is_enough(index, time.monotonic() - began):
            break
        due = defaultdict(list)
        for row in (record.row for record in recorder.records.values()):
            if index < (row.case.effort.most_processes or plan.most_processes):
                due[row.id.without(ROUTE_FLAGS)].append(Player(recorder, row))
        measure_generation(list(due.values()), plan.rounds, random, with_traces=True)
