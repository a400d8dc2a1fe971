"""Judging sides while they are measured in turns: base and head, or the runtimes of a sweep."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.errors import Exit
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.turns import by_arriving_turns, by_fixed_turns
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.matching import match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.sequential import Schedule, rarest_seen
from sycl_bench.judge.steps import Sweep, find_steps
from sycl_bench.judge.verdicts import PASSING, Outcome, Verdict
from sycl_bench.live.sampling import Sampling, pairs_by_row
from sycl_bench.results import Metric, Reason, Run, Why

DEFAULT_BUDGET_SECONDS = 55.0
SWEEP_BUDGET_SECONDS = 120.0


def live_gate(
    sampling: Sampling,
    policy: Policy,
    estimator: Callable[[Schedule], Estimator] = by_arriving_turns,
) -> Outcome:
    def judge(runs: Sequence[Run], schedule: Schedule) -> Outcome:
        base, head = runs
        matching = match([base], [head], sampling.sides.differing_flags)
        return compare(matching, estimator(schedule), policy, side_by_side=True)

    sampling.run(judge)
    runs = sampling.sides.runs()
    if sampling.interrupted and not any(run.rows for run in runs):
        raise KeyboardInterrupt
    outcome = replace(judge(runs, sampling.final_schedule), incomplete=sampling.interrupted)
    notes = (*sampling.sides.notes(), *outcome.notes, *_effort(sampling, outcome, runs[-1]))
    return replace(outcome, notes=notes)


def _effort(sampling: Sampling, outcome: Outcome, head: Run) -> Iterator[Reason]:
    """How many pairs were played, and what more of them might show."""
    if sampling.interrupted:
        yield Reason(Why.GATE_INTERRUPTED)
    if head.metric.exact:
        return
    by_row = pairs_by_row([head])
    pairs = max(by_row.values(), default=1)
    undecided = (each for each in outcome.comparisons if each.verdict is Verdict.INCONCLUSIVE)
    needed = max((each.pairs_wanted for each in undecided), default=0)
    if needed and sampling.stopped_on_failure:
        yield Reason(Why.ALREADY_FAILED)
    elif needed and not sampling.interrupted:
        needed = max(needed, pairs + 1)
        seconds = sampling.seconds + (needed - pairs) * sampling.seconds_a_pair
        yield Reason(Why.NEEDS_BUDGET, head=needed, amount=math.ceil(1.2 * seconds))
    yield Reason(Why.BY_TURNS, head=head.seed, amount=pairs)
    if outcome.exit_status is Exit.FINE:
        fewest = min(by_row[each.id] for each in outcome.comparisons if each.verdict in PASSING)
        yield Reason(Why.MAY_MISS_RARE_FAULT, head=fewest, amount=100 * rarest_seen(fewest))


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
