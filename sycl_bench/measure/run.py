"""One run: observe the routes, then time or count the cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from random import Random

from sycl_bench.cases.spec import Case
from sycl_bench.measure.callgrind import find_valgrind
from sycl_bench.measure.interleave import measure_generation
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.measure.site import Setup
from sycl_bench.results.model import Metric, Run


@dataclass(frozen=True)
class Plan:
    seed: int
    metric: Metric = Metric.TIME
    processes: int | None = None
    rounds: int | None = None

    def sizes(self) -> tuple[int, int]:
        """Processes and rounds. An instruction run times only briefly, for its `stats`."""
        processes, rounds = (12, 20) if self.metric is Metric.TIME else (2, 5)
        return self.processes or processes, self.rounds or rounds


def measure(setup: Setup, cases: Sequence[Case], plan: Plan, progress: Progress) -> Run:
    """Ctrl-C ends it early, with what was measured."""
    counting = plan.metric is Metric.INSTRUCTIONS
    if counting:
        find_valgrind()
    side = Side(setup, cases, progress)
    random = Random(plan.seed)
    processes, rounds = plan.sizes()
    interrupted = False
    try:
        side.observe_routes()
        for index in progress.track("Timing in fresh processes", range(processes)):
            due = [
                [(side, record.case)]
                for record in side.records.values()
                if index < (record.case.spec.effort.most_processes or processes)
            ]
            measure_generation(due, rounds, random, with_traces=True)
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
        date=datetime.now(UTC),
        seed=plan.seed,
        interrupted=interrupted,
    )
