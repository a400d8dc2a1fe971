"""The comparison of saved sides: each job of a matrix by itself, and head's attempts together."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sycl_bench.judge import decide, sides
from sycl_bench.judge.compare import compare, rows_judged
from sycl_bench.judge.estimators.floor_ratios import MACHINE_DRIFT
from sycl_bench.judge.estimators.separate_runs import by_recorded_figures, by_separate_runs
from sycl_bench.judge.evidence import Estimator
from sycl_bench.judge.jobs import Builds, MatrixJob, is_matrix
from sycl_bench.judge.matching import Matching, Uncompared, Unpaired, match, match_saved
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.setup import context_name, differs
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.results import Note, Run, spell
from sycl_bench.results.identity import ALL_SITES
from sycl_bench.results.run import ARGUMENTS

_ACCEPTED_AGAIN = Note(
    "accepted_against_base",
    "`accept` counts from this base, and files cannot show whether it already holds the accepted "
    "regression. If it does, this is a second one: remove the rule",
)


def compare_runs(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    """Each side is a file or a folder."""
    if _tools(base) != _tools(head):
        return _different_tools(base, head)
    builds = Builds([base, head])
    every = builds.named([*base, *head])
    base, head = every[: len(base)], every[len(base) :]
    old, new = (builds.by_job(runs, policy.same_machine) for runs in (base, head))
    both = [job for job in new if job in old]
    head_is_matrix, base_is_matrix = is_matrix(new), bool(both) and is_matrix(old)
    if both and head_is_matrix:
        each_job = policy.with_names_of(every)
        outcome = joined({job: _one_job(old.get(job, []), new[job], each_job) for job in new})
    elif base_is_matrix:
        outcome = _one_job([run for job in both for run in old[job]], head, policy)
    else:
        outcome = _one_job(base, head, policy)
    if not (head_is_matrix or base_is_matrix):
        return outcome
    return with_absent_jobs(outcome, head, [*lacking("base", new, old), *lacking("head", old, new)])


def compare_attempts(matching: Matching, estimator: Estimator, policy: Policy) -> Outcome:
    """Files, folders, histories and profiles all come here. Only their estimators differ."""
    together = compare(matching, estimator, policy)
    if other_work := tuple(_other_arguments(matching)):
        others = (note for note in together.notes if note.subject != context_name(ARGUMENTS))
        together = replace(together, notes=(*other_work, *others), incomplete=True)
    if all(len(pair.head_readings) == 1 or pair.head.id.is_floor for pair in matching.pairs):
        return together

    def alone(place: int) -> Outcome:
        pairs = (replace(p, head_readings=p.head_readings[place:][:1]) for p in matching.pairs)
        return compare(replace(matching, pairs=tuple(pairs)), estimator, policy)

    earlier, last = ({row.id: row for row in alone(place).comparisons} for place in (-2, -1))

    def settled(row: Comparison) -> Comparison:
        if not (row.verdict and row.pair and len(row.pair.head_readings) > 1):
            return row
        return decide.of_attempts(earlier.get(row.id, row), last.get(row.id, row), row)

    return replace(together, comparisons=tuple(map(settled, together.comparisons)))


def _other_arguments(matching: Matching) -> Iterator[Note]:
    for pair in (pair for pair in matching.pairs if pair.head.id == ALL_SITES):
        base, head = (dict(run.context).get(ARGUMENTS) for run in (pair.base_run, pair.head_run))
        if base != head:
            text = (
                "the profiled commands have different arguments, so their work may differ: "
                f"{spell(base)} in base, {spell(head)} in head"
            )
            yield Note("other_arguments", text, "a profile of the same command on each side")


def with_absent_jobs(outcome: Outcome, head: Sequence[Run], absent: Sequence[Note]) -> Outcome:
    """One file may be gated against a base of many jobs, but a folder is the whole matrix."""
    is_whole = len(head) > 1 or bool(head[0].place)
    incomplete = outcome.incomplete or (is_whole and bool(absent))
    return replace(outcome, notes=(*absent, *outcome.notes), incomplete=incomplete)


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


def lacking(side: str, others: Collection[MatrixJob], own: Collection[MatrixJob]) -> Iterator[Note]:
    for job in others:
        if job not in own:
            yield Note(
                "absent_job",
                f"{side} has no results on {job.label([*own, *others])}",
                "the same jobs on both sides. To gate one job, name its file, or its own base",
            )


def _one_job(base: Sequence[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    base, branches = sides.on_default_branch(base, head)
    head, stale = sides.without_superseded(head)
    matching, pooling = match_saved(base, head, policy.same_machine)
    estimator = partial(by_separate_runs, rows=rows_judged(matching, policy))
    outcome = compare_attempts(matching, estimator, policy)
    gaps = (*sides.gaps(base, "base"), *sides.gaps(head, "head"))
    notes = (*gaps, *branches, *stale, *pooling, *outcome.notes, *_slow_floor(outcome))
    if any(row.verdict is Verdict.ACCEPTED for row in outcome.comparisons):
        notes = (*notes, _ACCEPTED_AGAIN)
    incomplete = outcome.incomplete or sides.lack_shards(base, head) or sides.is_cut_short(head)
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
