"""The live gate with more sides: where each row stepped from one runtime to the next."""

from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.judge.estimators.turns import by_arriving_turns, by_fixed_turns
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.sequential import Schedule
from sycl_bench.judge.steps import Sweep, find_steps
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.live.sampling import Sampling
from sycl_bench.results import Metric, Run

DEFAULT_BUDGET_SECONDS = 120.0


def sweep(sampling: Sampling, metric: Metric, policy: Policy) -> Sweep:
    def steps(runs: Sequence[Run], schedule: Schedule) -> Sweep:
        estimator = by_fixed_turns if sampling.limits.max_pairs else by_arriving_turns(schedule)
        return find_steps(runs, estimator, policy)

    def judge(runs: Sequence[Run], schedule: Schedule) -> Outcome:
        return Outcome(tuple(steps(runs, schedule).comparisons))

    sampling.run(judge)
    # A row that was timed but not yet counted has nothing to say of instructions.
    runs = [
        replace(
            run,
            rows=tuple(row for row in run.rows if row.metric == metric),
            interrupted=sampling.interrupted,
        )
        for run in sampling.sides.runs()
    ]
    return steps(runs, sampling.final_schedule)
