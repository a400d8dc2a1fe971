"""Head against the runs that came before it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge import coverage
from sycl_bench.judge.compare import check_metric_name, chosen_metric, compare
from sycl_bench.judge.history.base import base_series, vanished_failures
from sycl_bench.judge.history.build import history_of
from sycl_bench.judge.history.estimator import ByHistory
from sycl_bench.judge.history.gathering import Gathering
from sycl_bench.judge.history.series import History, Series
from sycl_bench.judge.history.set_apart import with_rows_set_apart
from sycl_bench.judge.history.since import Rewinder, accepted_days
from sycl_bench.judge.jobs import by_job, for_one_job, is_matrix, joined
from sycl_bench.judge.matching import is_cut_short, match, oldest_first
from sycl_bench.judge.namesakes import in_several_programs, with_programs
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.reruns import keep_reruns, without_superseded
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.model import OUR_TOOL, Metric, Reason, Row, Run, Why
from sycl_bench.model.metrics import GUARDS


def compare_with_history(past: Iterable[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    """`head` is a run, its shards or a matrix's jobs. Where `past` holds it too, it is left out."""

    def followed(row: Row) -> Iterable[Metric]:
        judged = chosen_metric(row, policy) or row.metric
        # Counts repeat, so they are judged against the latest run and need no series of their own.
        others = (each for each in (judged, *GUARDS.get(judged, ())) if not each.exact)
        return dict.fromkeys([row.metric, *(each for each in others if each in row.measurements)])

    check_metric_name((each for run in head for r in run.rows for each in r.measurements), policy)
    past = _before(past, head)
    if policy.same_machine and head:
        past = (_on_device(run, head[0].system.device) for run in past)
    gathering = Gathering(past, followed, accepted_days(policy))
    shared = gathering.in_several_programs() | in_several_programs(head)
    history, head = history_of(gathering, shared), with_programs(head, shared)
    if not is_matrix(jobs := by_job(head, policy)):
        return _one_job(history, head, policy)
    each_job = for_one_job(policy, head)
    return joined({job: _one_job(history, runs, each_job) for job, runs in jobs.items()})


def _one_job(history: History, head: Sequence[Run], policy: Policy) -> Outcome:
    head, stale = without_superseded(head)
    main = [series for series in history.series if series.metric == series.latest.row.metric]
    chosen = base_series(main, head, policy)
    kinds = {(series.id, series.setting, series.against_floor) for series in chosen}
    rewind = Rewinder(policy)
    rewound = {
        (series.id, series.metric): rewind(series)
        for series in history.series
        if (series.id, series.setting, series.against_floor) in kinds
    }
    readings = (rewound[series.id, series.metric].latest for series in chosen)
    base = [replace(each.run, rows=(each.row,)) for each in readings]
    base += vanished_failures(history.failures, chosen, head, policy)

    matching, pooling = keep_reruns(match(base, head), policy.same_machine)
    paired = (pair.head.id for pair in matching.pairs)
    rows = sum(policy.rows.chooses(row) and not row.is_floor for row in paired)
    by_metric = {(each.latest.row.id, each.metric): each for each in rewound.values()}
    outcome = compare(matching, ByHistory(by_metric, head, max(rows, 1)), policy)
    outcome = with_rows_set_apart(outcome, main, chosen)
    notes = (*coverage.gaps(head, "head"), *stale, *pooling, *outcome.notes)
    notes += (*rewind.notes(outcome.comparisons), *_methods(chosen))
    return replace(
        outcome,
        notes=tuple(dict.fromkeys(notes)),
        incomplete=is_cut_short(head),
        against_history=True,
    )


def _before(past: Iterable[Run], head: Sequence[Run]) -> Iterator[Run]:
    """Head must not vouch for itself, nor an interrupted run say which rows are expected."""
    undated = [each for each in head if each.date is None]
    alike: list[list[Run]] = [[] for _ in undated]
    for run in past:
        if run.interrupted or any((run.date, run.rows) == (each.date, each.rows) for each in head):
            continue
        found = (runs for each, runs in zip(undated, alike, strict=True) if each.rows == run.rows)
        if (copies := next(found, None)) is None:
            yield run
        else:
            copies.append(run)
    for copies in alike:
        # In the folder it has a date from its name, so the newest with its figures stands for it.
        yield from oldest_first(copies)[:-1]


def _on_device(run: Run, device: str) -> Run:
    """Another tool's device may be a host name, and each new one would start an ungated series."""
    if run.tool == OUR_TOOL:
        return run
    return replace(run, system=replace(run.system, device=device))


def _methods(chosen: Sequence[Series]) -> Iterator[Reason]:
    if any(series.metric.exact for series in chosen):
        yield Reason(Why.BY_LATEST_COUNTS)
    if any(series.against_floor for series in chosen):
        yield Reason(Why.BY_FLOOR)
