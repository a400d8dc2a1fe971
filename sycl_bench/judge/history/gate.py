"""Head against the runs that came before it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge import coverage
from sycl_bench.judge.compare import chosen_metric, compare
from sycl_bench.judge.history.base import base_series
from sycl_bench.judge.history.build import build_history
from sycl_bench.judge.history.estimator import ByHistory
from sycl_bench.judge.history.series import Series
from sycl_bench.judge.history.set_apart import with_rows_set_apart
from sycl_bench.judge.matching import is_cut_short, match, oldest_first
from sycl_bench.judge.reruns import keep_reruns
from sycl_bench.judge.verdicts import Outcome, Policy
from sycl_bench.model import OUR_TOOL, Metric, Reason, Row, Run, Why
from sycl_bench.model.metrics import GUARDS


def compare_with_history(past: Iterable[Run], head: Sequence[Run], policy: Policy) -> Outcome:
    """`head` is one run, or its shards. It may be among `past` too, and is then left out there."""

    def followed(row: Row) -> Iterable[Metric]:
        judged = chosen_metric(row, policy) or row.metric
        # Counts repeat, so they are judged against the latest run and need no series of their own.
        others = (each for each in (judged, *GUARDS.get(judged, ())) if not each.exact)
        return dict.fromkeys([row.metric, *(each for each in others if each in row.measurements)])

    past = _before(past, head)
    if policy.same_machine and head:
        past = (_on_device(run, head[0].system.device) for run in past)
    every = build_history(past, followed).series
    main = [series for series in every if series.metric == series.latest.row.metric]
    chosen = base_series(main, head, policy)
    base = [replace(series.latest.run, rows=(series.latest.row,)) for series in chosen]
    kinds = {(series.id, series.setting, series.against_floor) for series in chosen}
    by_metric = {
        (series.id, series.metric): series
        for series in every
        if (series.id, series.setting, series.against_floor) in kinds
    }

    matching, pooling = keep_reruns(match(base, head), policy.same_machine)
    paired = (pair.head.id for pair in matching.pairs)
    rows = sum(policy.rows.chooses(row) and not row.is_floor for row in paired)
    outcome = compare(matching, ByHistory(by_metric, head, max(rows, 1)), policy)
    outcome = with_rows_set_apart(outcome, main, chosen)
    notes = (*coverage.gaps(head, "head"), *pooling, *outcome.notes, *_methods(chosen))
    return replace(outcome, notes=notes, incomplete=is_cut_short(head), against_history=True)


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
