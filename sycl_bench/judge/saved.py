"""The comparison of two saved sides, each a file or a folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sycl_bench.judge import sides
from sycl_bench.judge.compare import compare, rows_judged
from sycl_bench.judge.estimators.floor_ratios import MACHINE_DRIFT
from sycl_bench.judge.estimators.separate_runs import by_recorded_figures, by_separate_runs
from sycl_bench.judge.matching import Matching, Uncompared, Unpaired, match, match_saved
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.setup import differs
from sycl_bench.judge.sides import MatrixJob
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.results import Note, Run


def compare_runs(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    if _tools(base) != _tools(head):
        return _different_tools(base, head)
    builds = sides.Builds([base, head])
    every = builds.named([*base, *head])
    base, head = every[: len(base)], every[len(base) :]
    old, new = (builds.by_job(runs, policy.same_machine) for runs in (base, head))
    both = [job for job in new if job in old]
    head_is_matrix, base_is_matrix = sides.is_matrix(new), bool(both) and sides.is_matrix(old)
    if both and head_is_matrix:
        each_job = policy.with_names_of(every)
        outcome = joined({job: _one_job(old.get(job, []), new[job], each_job) for job in new})
    elif base_is_matrix:
        outcome = _one_job([run for job in both for run in old[job]], head, policy)
    else:
        outcome = _one_job(base, head, policy)
    if not (head_is_matrix or base_is_matrix):
        return outcome
    # One job may be gated against a base of many, but a matrix must be judged whole.
    alone = (*_lacking("base", new, old), *_lacking("head", old, new))
    incomplete = outcome.incomplete or (head_is_matrix and bool(alone))
    return replace(outcome, notes=(*alone, *outcome.notes), incomplete=incomplete)


def joined(outcomes: Mapping[MatrixJob, Outcome]) -> Outcome:
    """The jobs of a matrix, each of which was judged by itself."""
    return Outcome(
        tuple(
            replace(comparison, job=job.label(outcomes))
            for job, outcome in outcomes.items()
            for comparison in outcome.comparisons
        ),
        tuple(dict.fromkeys(note for outcome in outcomes.values() for note in outcome.notes)),
        incomplete=any(outcome.incomplete for outcome in outcomes.values()),
    )


def _lacking(
    side: str, others: Collection[MatrixJob], own: Collection[MatrixJob]
) -> Iterator[Note]:
    for job in others:
        if job not in own:
            yield Note(
                "absent_job",
                f"{side} has no results on {job.label([*own, *others])}",
                "the same devices and interpreters on both sides",
            )


def _one_job(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    head, stale = sides.without_superseded(head)
    matching, pooling = match_saved(base, head, policy.same_machine)
    outcome = compare(
        matching, partial(by_separate_runs, rows=rows_judged(matching, policy)), policy
    )
    gaps = (*sides.gaps(base, "base"), *sides.gaps(head, "head"))
    notes = (*gaps, *stale, *pooling, *outcome.notes, *_slow_floor(outcome))
    incomplete = sides.lack_shards(base, head) or sides.is_cut_short(head)
    return replace(outcome, notes=tuple(dict.fromkeys(notes)), incomplete=incomplete)


def _slow_floor(outcome: Outcome) -> Iterator[Note]:
    floors = (row.finding for row in outcome.comparisons if row.id.is_floor)
    ratio = max((floor.ratio for floor in floors if floor and floor.ratio), default=1)
    if ratio > MACHINE_DRIFT:
        yield Note(
            "slow_floor",
            f"the floor took {ratio:.1f} times as long, more than machines usually drift. Check "
            "the driver with the live gate",
        )


def _tools(runs: Sequence[Run]) -> str:
    return ", ".join(sorted({run.tool for run in runs}))


def _different_tools(base: Sequence[Run], head: Sequence[Run]) -> Outcome:
    reasons = (differs("tool", _tools(base), _tools(head)),)
    ids = {row.name: row.id for run in (*base, *head) for row in run.rows}
    failed = match([], [replace(run, rows=()) for run in head]).unpaired
    listed = (Unpaired(row_id, Uncompared.OTHER_SETUP, reasons) for row_id in ids.values())
    return compare(Matching((), (*failed, *listed)), by_recorded_figures, Policy())
