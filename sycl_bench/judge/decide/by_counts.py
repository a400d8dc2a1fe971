"""Settling by its instruction counts a row that time has left undecided."""

from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.judge.decide.one_metric import (
    Decision,
    cost_bounds,
    cost_of,
    decide,
    explained_by_layout,
    keeping_slow_outliers,
)
from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.judge.verdicts import PASSING, Comparison, CountsWanted, Finding, Verdict
from sycl_bench.results import Note

_MOST_FOR_COUNTS = 1.1
"""Counts are blind to stalls, so they pass no row that may be this much slower."""

_SAME_BY_COUNTS = Note(
    "same_by_counts", "decided by counts: none grew, and noise or code layout explains the time"
)
SLOWER_BY_COUNTS = Note(
    "slower_by_counts", "decided by counts, since noise or layout could explain this time"
)


def with_counts(
    timed: Decision, evidence: Evidence, rows: int, counts: Comparison | None
) -> Decision:
    """Time cannot tell a small change from layout, and counts cannot see a stall."""
    limit = timed.finding.limit
    planned = next((test for test in reversed(evidence.tests) if test.binding), None)
    if planned is None:
        return timed
    # The latest must agree, since it is the one that binds once the gate has stopped.
    both = (planned, evidence.tests[-1])
    tests = [keeping_slow_outliers(evidence, test, limit, rows) for test in both]
    costs = [cost_of(evidence, test) for test in tests]
    bounds = (cost_bounds(evidence, test, test.alpha) for test in tests)
    looks_slower = min(costs) > limit and _is_slower_but_for_layout(timed, evidence, both, rows)
    is_bounded = all(each and each[1] < _MOST_FOR_COUNTS for each in bounds)
    may_pass = is_bounded and max(costs) <= limit * explained_by_layout(evidence)
    # A user's program that is only past its threshold is counted once its pairs are used up.
    may_fail = looks_slower or (min(costs) > limit and not evidence.of_our_loops)
    if counts and looks_slower and _is_clearly_past_threshold(counts.finding):
        return Decision(Verdict.SLOWER, timed.finding, SLOWER_BY_COUNTS)
    if counts is None or (counts.verdict is Verdict.INCONCLUSIVE and counts.pairs_wanted):
        wanted = CountsWanted.TO_SETTLE if may_pass or may_fail else CountsWanted.NO
        return replace(timed, counts_wanted=CountsWanted.TO_FAIL if looks_slower else wanted)
    if may_fail and counts.verdict is Verdict.SLOWER:
        return Decision(Verdict.SLOWER, timed.finding, SLOWER_BY_COUNTS)
    if may_pass and counts.verdict in PASSING:
        return Decision(Verdict.SAME, timed.finding, _SAME_BY_COUNTS)
    return timed


def _is_slower_but_for_layout(
    timed: Decision, evidence: Evidence, tests: Sequence[InterimTest], rows: int
) -> bool:
    """Our own cases can afford the pairs for an alarm. For a user's program the plain interval
    will do, since its count must then show the same in other processes."""
    evidence = replace(evidence, layout_error=0)
    if evidence.of_our_loops:
        percent = timed.finding.threshold_percent or 0
        return decide(evidence, percent, rows).verdict is Verdict.SLOWER
    bounds = (cost_bounds(evidence, test, test.alpha) for test in tests)
    return all(each and each[0] > 1 for each in bounds)


def _is_clearly_past_threshold(count: Finding | None) -> bool:
    return bool(count and count.interval and count.interval[0] > count.limit)


def unconfirmed(counts: Comparison) -> Comparison:
    """A user's count may vary by process, so its growth in one pair asks for a second."""
    if counts.verdict in PASSING:
        return counts
    wanted = 2 if counts.verdict is Verdict.SLOWER else counts.pairs_wanted
    return replace(counts, verdict=Verdict.INCONCLUSIVE, finding=None, pairs_wanted=wanted)


def grown(counts: Comparison) -> tuple[Finding, ...]:
    total = counts.finding
    return (*([total] if total and total.is_past_threshold else []), *counts.failed_guards)
