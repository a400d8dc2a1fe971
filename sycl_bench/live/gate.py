"""Judging sides while they are measured in turns: base and head, or the runtimes of a sweep."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.errors import Exit
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.turns import by_arriving_turns, by_fixed_turns, with_layout_error
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.matching import match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.sampled import wants_sampling, with_samples
from sycl_bench.judge.stats.sequential import Schedule, rarest_seen
from sycl_bench.judge.steps import Sweep, find_steps
from sycl_bench.judge.verdicts import PASSING, Comparison, Outcome, Verdict
from sycl_bench.live.loop import Loop
from sycl_bench.live.stopping import pairs_by_row
from sycl_bench.live.subjects import CanSample
from sycl_bench.results import Metric, Note, Row, Run
from sycl_bench.results.metrics import PROGRAM_INSTRUCTIONS
from sycl_bench.text import counted, plural

SWEEP_BUDGET_SECONDS = 120.0
_MOST_PAIRS_TO_ADVISE = 5000
_MOST_SAMPLED = 4
"""Rows share a fixed time, and with more of them a change of 5% would sink into the noise."""


def live_gate(
    loop: Loop,
    policy: Policy,
    estimator: Callable[[Schedule], Estimator] = by_arriving_turns,
    explains: bool = False,
) -> Outcome:
    def judge(runs: Sequence[Run], schedule: Schedule) -> Outcome:
        base, head = runs
        matching = match([base], [head], loop.subject.differing_flags)
        estimate = with_layout_error(estimator(schedule), loop.subject.layout_error)
        return compare(matching, estimate, policy, side_by_side=True)

    loop.run(judge)
    runs = loop.subject.runs()
    if loop.interrupted and not any(run.rows for run in runs):
        raise KeyboardInterrupt
    is_cut_short = loop.interrupted or not loop.budget.pairs
    outcome = replace(judge(runs, loop.rule.final_schedule), incomplete=is_cut_short)
    notes = (*loop.subject.notes(), *outcome.notes, *_effort(loop, outcome, runs[-1], policy))
    outcome = replace(outcome, notes=notes)
    if explains and isinstance(loop.subject, CanSample) and loop.has_time:
        try:
            return _explained(outcome, loop.subject, loop.tell)
        except (Exception, KeyboardInterrupt) as error:  # The verdict stands, whatever happened.
            cause = "interrupted" if isinstance(error, KeyboardInterrupt) else repr(error)
            loop.tell(f"No function is named, since sampling stopped: {cause}")
    return outcome


def _explained(outcome: Outcome, subject: CanSample, tell: Callable[[str], None]) -> Outcome:
    """With samples for the worst of the rows that failed by time."""

    def slowdown(row: Comparison) -> float:
        return max(each.ratio or 0 for each in (row.finding, *row.failed_guards) if each)

    if not (failed := sorted(filter(wants_sampling, outcome.comparisons), key=slowdown)[::-1]):
        return outcome
    tell("Sampling")
    found = subject.sample([row.id for row in failed[:_MOST_SAMPLED]])
    rows = tuple(with_samples(row, found.get(row.id, ())) for row in outcome.comparisons)
    notes = outcome.notes
    if found and len(failed) > _MOST_SAMPLED:
        text = f"only the {_MOST_SAMPLED} worst rows were sampled. Choose another with --only"
        notes += (Note("worst_rows_sampled", text),)
    return replace(outcome, comparisons=rows, notes=notes)


def without_aids(run: Run) -> Run:
    """For saving. The counts that settled some of its timed cases would read as a counted run, and
    the first call of a counted test holds only beside its pair."""

    def saved(row: Row) -> Row:
        kept = {m: each for m, each in row.measurements.items() if m.exact == row.metric.exact}
        has_aids = row.metric == PROGRAM_INSTRUCTIONS or (row.id.is_case and not row.metric.exact)
        return replace(row, measurements=kept) if has_aids else row

    return replace(run, rows=tuple(map(saved, run.rows)))


def _effort(loop: Loop, outcome: Outcome, head: Run, policy: Policy) -> Iterator[Note]:
    """How many pairs were measured, and what more of them might show."""
    if loop.interrupted:
        yield Note("gate_interrupted", "the gate was interrupted, so it cannot pass")
    elif not loop.budget.pairs:
        yield Note(
            "needs_budget",
            f"the budget ended in the first pair, after {counted(len(head.rows), 'row')}. "
            "Raise --budget, or leave it out",
        )
    if head.metric.exact or policy.routes_only or not loop.budget.pairs:
        return
    by_row = pairs_by_row([head])
    pairs = max(by_row.values(), default=1)
    undecided = (each for each in outcome.comparisons if each.verdict is Verdict.INCONCLUSIVE)
    needed = max((each.pairs_wanted for each in undecided), default=0)
    if needed and outcome.exit_status is Exit.FAILED:
        yield Note(
            "already_failed",
            "the gate had already failed, so it did not wait for the undecided rows. To settle "
            "one, choose it with --only",
        )
    elif needed > _MOST_PAIRS_TO_ADVISE:
        yield Note("needs_budget", "a row lies at its threshold: try a wider --threshold")
    elif needed and not loop.interrupted:
        needed = max(needed, pairs + 1)
        seconds = loop.budget.seconds_spent + (needed - pairs) * loop.budget.seconds_a_pair
        yield Note(
            "needs_budget",
            f"to decide it needs about {needed} pairs: try --budget {math.ceil(1.2 * seconds)}, "
            "fewer rows or a wider --threshold",
        )
    yield Note(
        "by_turns",
        f"the sides took turns in up to {pairs} {plural('pair', pairs)} of processes, with seed "
        f"{head.seed}. Rows are judged again as pairs are added, so each interval is wider than a "
        "95% one",
        standing=True,
    )
    if outcome.exit_status is Exit.FINE:
        fewest = min(by_row[each.id] for each in outcome.comparisons if each.verdict in PASSING)
        yield Note(
            "may_miss_rare_fault",
            f"each row had at least {fewest} pairs, so a fault in under "
            f"{100 * rarest_seen(fewest):.0f}% of head's processes could have been missed. "
            "--min-pairs looks for rarer ones",
            standing=True,
        )


def sweep(loop: Loop, metric: Metric, policy: Policy) -> Sweep:
    def steps(runs: Sequence[Run], schedule: Schedule) -> Sweep:
        estimator = by_fixed_turns if loop.limits.max_pairs else by_arriving_turns(schedule)
        return find_steps(runs, with_layout_error(estimator, loop.subject.layout_error), policy)

    def judge(runs: Sequence[Run], schedule: Schedule) -> Outcome:
        return Outcome(tuple(steps(runs, schedule).comparisons))

    loop.run(judge)
    # A row that was timed but not yet counted has nothing to say of instructions.
    runs = [
        replace(
            run,
            rows=tuple(row for row in run.rows if row.metric == metric),
            interrupted=loop.interrupted,
        )
        for run in loop.subject.runs()
    ]
    return steps(runs, loop.rule.final_schedule)
