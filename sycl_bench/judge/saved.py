"""The comparison of two saved sides, each a file or a folder, and of one run by a flag."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge import sides
from sycl_bench.judge.compare import compare, rows_judged
from sycl_bench.judge.estimators.floor_ratios import FloorsByRun
from sycl_bench.judge.estimators.separate_runs import by_recorded_figures, by_separate_runs
from sycl_bench.judge.estimators.turns import by_turns
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.matching import Matching, Pair, Reading, Unpaired, match, match_saved
from sycl_bench.judge.partners import FIXTURE, fixture_pairs, flag_pairs
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.sides import Job
from sycl_bench.judge.tuning import MACHINE_DRIFT
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.model import FLAGS, OUR_TOOL, Metric, Reason, Run, Why
from sycl_bench.text import printable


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
        each_job = policy.knowing(every)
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


def joined(outcomes: Mapping[Job, Outcome]) -> Outcome:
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


def _lacking(side: str, others: Collection[Job], own: Collection[Job]) -> Iterator[Reason]:
    for job in others:
        if job not in own:
            yield Reason(Why.ABSENT_JOB, side, head=job.label([*own, *others]))


def _one_job(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    head, stale = sides.without_superseded(head)
    matching, pooling = match_saved(base, head, policy.same_machine)
    outcome = compare(
        matching, by_separate_runs(FloorsByRun(), rows_judged(matching, policy)), policy
    )
    gaps = (*sides.gaps(base, "base"), *sides.gaps(head, "head"))
    notes = (*gaps, *stale, *pooling, *outcome.notes, *_slow_floor(outcome))
    incomplete = sides.lack_shards(base, head) or sides.is_cut_short(head)
    return replace(outcome, notes=tuple(dict.fromkeys(notes)), incomplete=incomplete)


def _slow_floor(outcome: Outcome) -> Iterator[Reason]:
    floors = (row.finding for row in outcome.comparisons if row.id.is_floor)
    ratio = max((floor.ratio for floor in floors if floor and floor.ratio), default=1)
    if ratio > MACHINE_DRIFT:
        yield Reason(Why.SLOW_FLOOR, amount=ratio)


def _tools(runs: Sequence[Run]) -> str:
    return ", ".join(sorted({run.tool for run in runs}))


def _different_tools(base: Sequence[Run], head: Sequence[Run]) -> Outcome:
    reasons = (Reason(Why.DIFFERS, "tool", _tools(base), _tools(head)),)
    ids = {row.name: row.id for run in (*base, *head) for row in run.rows}
    failed = match([], [replace(run, rows=()) for run in head]).unpaired
    listed = (Unpaired(row_id, reasons) for row_id in ids.values())
    return compare(Matching((), (*failed, *listed)), by_recorded_figures, Policy())


def compare_by_flag(run: Run, flag: str, policy: Policy) -> Outcome:
    """Each row of `run` with `flag` on, over its partner with the flag off."""
    _check_flag(run, flag)
    cases = flag_pairs([row for row in run.rows if row.id.is_case], flag)
    partners = [(replace(on, id=on.id.without([flag])), off) for on, off in cases]
    partners += fixture_pairs(run.rows, flag)
    pairs = tuple(Pair((Reading(off, run),), (Reading(on, run),)) for on, off in partners)
    failures = tuple(failure for failure in run.failures if failure.params.get(flag) is not None)
    failed = match([], [Run((), failures=failures)]).unpaired
    outcome = compare(Matching(pairs, failed), _within_one_run, policy, side_by_side=True)

    notes = []
    settings = (row.params.get(flag if row.id.is_case else FIXTURE + flag) for row in run.rows)
    alone = sum(isinstance(setting, bool) for setting in settings) - 2 * len(pairs)
    if not pairs:
        notes.append(Reason(Why.FLAG_ONE_WAY, flag))
    elif alone:
        notes.append(Reason(Why.FLAG_WITHOUT_PARTNER, flag, amount=alone))
    notes += sides.gaps([replace(run, shard=None)], "this comparison")
    return replace(outcome, notes=(*notes, *outcome.notes), flag=flag)


def _within_one_run(pair: Pair, metric: Metric) -> Evidence:
    """pytest runs a user's benchmarks one after the other, so they took no turns."""
    return by_turns(pair, metric) if pair.head.id.is_case else by_recorded_figures(pair, metric)


def _check_flag(run: Run, flag: str) -> None:
    has_fixtures = any(FIXTURE + name in row.params for row in run.rows for name in FLAGS)
    if run.tool != OUR_TOOL and not has_fixtures:
        fault = f"--by needs a file from {OUR_TOOL} or its fixtures, not one from {run.tool}"
        raise UsageError(printable(f"{run.source}: {fault}; give BASE and HEAD instead"))
    cases = (row for row in run.rows if row.id.is_case)
    switches = (k for row in cases for k, value in row.params.items() if isinstance(value, bool))
    if flag not in (valid := dict.fromkeys((*FLAGS, *switches))):
        raise UsageError(printable(f"--by {flag}: {unknown('flag', flag, valid)}"))
