"""One run: observe the routes, then time or count the cases."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from sycl_bench.cases.spec import Case
from sycl_bench.measure.callgrind import find_valgrind
from sycl_bench.measure.interleave import measure_generation
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.measure.site import Setup
from sycl_bench.model import Metric, Run

_FEWEST_PROCESSES, _MOST_PROCESSES, _SECONDS = 6, 60, 25
_ROUNDS = 15


@dataclass(frozen=True)
class Plan:
    seed: int
    metric: Metric = Metric.TIME
    processes: int | None = None
    rounds: int | None = None

    @property
    def most_processes(self) -> int:
        """An instruction run times only briefly, for its `stats`."""
        return self.processes or (_MOST_PROCESSES if self.metric is Metric.TIME else 2)

    def is_enough(self, processes: int, seconds: float) -> bool:
        """Unless the user sets their number, processes are added for a fixed time."""
        return self.processes is None and processes >= _FEWEST_PROCESSES and seconds > _SECONDS


def measure(setup: Setup, cases: Sequence[Case], plan: Plan, progress: Progress) -> Run:
    """Ctrl-C ends it early, with what was measured."""
    counting = plan.metric is Metric.INSTRUCTIONS
    if counting:
        find_valgrind()
    side = Side(setup, cases, progress)
    random = Random(plan.seed)
    processes, rounds = plan.most_processes, plan.rounds or _ROUNDS
    began = time.monotonic()
    interrupted = False
    try:
        side.observe_routes()
        for index in progress.track("Timing in fresh processes", range(processes)):
            if plan.is_enough(index, time.monotonic() - began):
                break
            due = defaultdict(list)
            for case in (record.case for record in side.records.values()):
                if index < (case.spec.effort.most_processes or processes):
                    due[case.route_free_key].append((side, case))
            measure_generation(list(due.values()), rounds, random, with_traces=True)
        if counting:
            side.count_instructions()
    except KeyboardInterrupt:
        interrupted = True
    run = side.run()
    counted = tuple(row for row in run.rows if row.counts)
    return replace(
        run,
        rows=counted or run.rows,
        metric=Metric.TIME if run.rows and not counted else plan.metric,
        seed=plan.seed,
        interrupted=interrupted,
    )
