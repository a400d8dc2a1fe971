"""The comparison of two saved sides, each a file or a folder of shards and reruns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge import coverage
from sycl_bench.judge.compare import compare
from sycl_bench.judge.estimators.floor_ratios import MACHINE_DRIFT, ByFloorRatios
from sycl_bench.judge.estimators.recorded import by_recorded_figures
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.jobs import Job, by_job, for_one_job, is_matrix, joined, label
from sycl_bench.judge.matching import Pair, is_cut_short, match
from sycl_bench.judge.namesakes import told_apart
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.reruns import keep_reruns, without_superseded
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.model import Metric, Reason, Run, Why
from sycl_bench.model.metrics import YARDSTICKS


def compare_runs(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    if _tools(base) != _tools(head):
        return _different_tools(base, head)
    old, new = by_job(base, policy), by_job(head, policy)
    both = [job for job in new if job in old]
    head_is_matrix, base_is_matrix = is_matrix(new), bool(both) and is_matrix(old)
    if both and head_is_matrix:
        each_job = for_one_job(policy, [*base, *head])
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


def _lacking(side: str, others: Collection[Job], own: Collection[Job]) -> Iterator[Reason]:
    for job in others:
        if job not in own:
            yield Reason(Why.ABSENT_JOB, side, head=label(job, [*own, *others]))


def _one_job(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    base, head = told_apart(base, head)
    head, stale = without_superseded(head)
    by_floor_ratios = ByFloorRatios([*base, *head])

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        if pair.head.id.is_case and metric in YARDSTICKS:
            return by_floor_ratios(pair, metric)
        return by_recorded_figures(pair, metric)

    matching, pooling = keep_reruns(match(base, head), policy.same_machine)
    outcome = compare(matching, estimate, policy)
    gaps = (*coverage.gaps(base, "base"), *coverage.gaps(head, "head"))
    notes = (*gaps, *stale, *pooling, *outcome.notes, *_slow_floor(outcome))
    return replace(
        outcome,
        notes=tuple(dict.fromkeys(notes)),
        incomplete=coverage.lack_shards(base, head) or is_cut_short(head),
    )


def _tools(runs: Sequence[Run]) -> str:
    return ", ".join(sorted({run.tool for run in runs}))


def _slow_floor(outcome: Outcome) -> Iterator[Reason]:
    floors = (each.finding for each in outcome.comparisons if each.id.is_floor)
    ratio = max((floor.ratio for floor in floors if floor and floor.ratio), default=1)
    if ratio > MACHINE_DRIFT:
        yield Reason(Why.SLOW_FLOOR, amount=ratio)


def _different_tools(base: Sequence[Run], head: Sequence[Run]) -> Outcome:
    reasons = (Reason(Why.DIFFERS, "tool", _tools(base), _tools(head)),)
    ids = {row.name: row.id for run in (*base, *head) for row in run.rows}
    failed = match([], [replace(run, rows=()) for run in head]).unpaired
    listed = (Comparison(each, Verdict.NOT_COMPARABLE, reasons) for each in ids.values())
    return Outcome((*failed, *listed))
