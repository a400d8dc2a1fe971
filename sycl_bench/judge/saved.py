"""The comparison of two saved runs, each a file or a set of shards."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sycl_bench.judge import coverage
from sycl_bench.judge.against_floor import Floors, compare_timings
from sycl_bench.judge.comparable import obstacle
from sycl_bench.judge.counts import compare_counts
from sycl_bench.judge.foreign import compare_foreign
from sycl_bench.judge.matching import Matching, Pair, figure, is_case, match
from sycl_bench.judge.saved_notes import method_notes, needs
from sycl_bench.judge.verdicts import Comparison, Outcome, Thresholds, Verdict
from sycl_bench.model import FLOOR, OUR_TOOL, Metric, Run
from sycl_bench.stats.unpaired import quotient


def compare_runs(base: Sequence[Run], head: Sequence[Run], thresholds: Thresholds) -> Outcome:
    if _tools(base) != _tools(head):
        return _different_tools(base, head)
    matching = match(base, head)
    floors = {id(run): Floors(run) for run in (*base, *head)}
    judged = sum(not _is_floor(pair) for pair in matching.pairs)
    comparisons = [_compare(pair, floors, thresholds, judged) for pair in matching.pairs]
    comparisons += _unpaired(matching, ours=_tools(head) == OUR_TOOL)
    if not any(each.verdict is Verdict.MISSING for each in comparisons):
        comparisons += _absent_shards(base, head)
    outcome = Outcome(tuple(comparisons))
    notes = (
        *coverage.gaps(base, "base"),
        *coverage.gaps(head, "head"),
        *needs(outcome),
        *method_notes(matching.pairs, comparisons),
    )
    return replace(outcome, notes=notes)


def _tools(runs: Sequence[Run]) -> str:
    return " and ".join(sorted({run.tool for run in runs})) or OUR_TOOL


def _is_floor(pair: Pair) -> bool:
    return is_case(pair.head, pair.head_run) and pair.head.is_floor


def _compare(
    pair: Pair, floors: dict[int, Floors], thresholds: Thresholds, rows: int
) -> Comparison:
    if not is_case(pair.head, pair.head_run):
        return compare_foreign(pair, thresholds, rows)
    if reason := obstacle(pair):
        return _not_comparable(pair, reason)
    if pair.head_run.metric is Metric.INSTRUCTIONS:
        return compare_counts(pair.base, pair.head, thresholds)
    beside = floors[id(pair.base_run)], floors[id(pair.head_run)]
    return compare_timings(pair.base, pair.head, beside, thresholds, rows)


def _not_comparable(pair: Pair, reason: str) -> Comparison:
    verdict = None if _is_floor(pair) else Verdict.NOT_COMPARABLE
    comparison = Comparison(pair.head.name, pair.head.params, verdict, reason)
    if pair.base_run.metric is not pair.head_run.metric:
        return comparison
    (old, unit), (new, new_unit) = (
        figure(pair.base, pair.base_run),
        figure(pair.head, pair.head_run),
    )
    if unit != new_unit:
        return comparison
    return replace(comparison, ratio=quotient(new, old), base=old, head=new, unit=unit)


def _unpaired(matching: Matching, ours: bool) -> Iterator[Comparison]:
    """A floor that one side lacks leaves its rows inconclusive, and is itself no regression."""
    for comparison in matching.unpaired:
        is_floor = ours and comparison.params.get("case") == FLOOR
        if is_floor and comparison.verdict is not Verdict.FAILED:
            yield replace(comparison, verdict=None)
        else:
            yield comparison


def _absent_shards(base: Sequence[Run], head: Sequence[Run]) -> Iterator[Comparison]:
    """Keep a gate from passing on part of a run, unless it was given one shard to compare."""
    if len(base) == len(head) == 1 and base[0].shard == head[0].shard:
        return
    for side, runs in (("base", base), ("head", head)):
        if absent := coverage.absent_shards(runs):
            reason = f"missing from {side}, so its rows were not judged"
            yield Comparison(coverage.spell_shards(absent), {}, Verdict.INCONCLUSIVE, reason)


def _different_tools(base: Sequence[Run], head: Sequence[Run]) -> Outcome:
    reason = f"base was written by {_tools(base)}, head by {_tools(head)}"
    rows = {row.name: row for run in (*base, *head) for row in run.rows}
    failed = match([], [replace(run, rows=()) for run in head]).unpaired
    listed = (Comparison(r.name, r.params, Verdict.NOT_COMPARABLE, reason) for r in rows.values())
    return Outcome(
        (*failed, *listed), (f"To decide, it needs both sides from one tool: {reason}.",)
    )
