"""Whether a regression is within what a `[[rows]]` table accepts."""

import math
from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.judge.decide import Decision
from sycl_bench.judge.policy import RowRule
from sycl_bench.judge.verdicts import PASSING, Comparison, Finding, Verdict
from sycl_bench.model import Reason, Why
from sycl_bench.model.metrics import ALLOCATIONS, LIBC, LOCKS, RUNTIME_LIBC

_ROUNDING_PERCENT = 1e-9


def with_acceptance(row: Comparison, rule: RowRule, main: Decision, wider: Decision) -> Comparison:
    """`row` is slower or inconclusive.

    `main` is the decision on its main metric, and `wider` is the same with the accepted percent
    as the threshold.
    """
    percent = rule.accept_percent or 0
    worse = list(row.failed_guards)
    if main.verdict is Verdict.SLOWER:
        # In a live gate, the wider threshold may have taken more pairs to decide.
        finding = replace(wider.finding, threshold_percent=main.finding.threshold_percent)
        row = replace(row, finding=finding)
        worse.append(finding)
    reason = Reason(Why.ACCEPTED, rule.reason, amount=percent)
    if rule.until:
        reason = replace(reason, why=Why.ACCEPTED_UNTIL, head=rule.until.isoformat())

    if not _are_within(worse, main.finding, percent):
        return replace(row, reasons=(*row.reasons, replace(reason, why=Why.PAST_ACCEPTED)))
    if main.verdict is Verdict.INCONCLUSIVE and wider.verdict not in PASSING:
        doubts = row.reasons if main.reason in row.reasons else (*row.reasons, main.reason)
        return replace(
            row,
            verdict=Verdict.INCONCLUSIVE,
            reasons=(*filter(None, doubts), replace(reason, why=Why.MAY_BE_PAST_ACCEPTED)),
            pairs_wanted=max(row.pairs_wanted, wider.pairs_wanted),
        )
    return replace(
        row,
        verdict=Verdict.ACCEPTED,
        reasons=(reason, *(each for each in row.reasons if each != main.reason)),
        pairs_wanted=wider.pairs_wanted if wider.verdict is Verdict.INCONCLUSIVE else 0,
    )


def _are_within(findings: Sequence[Finding], main: Finding, percent: float) -> bool:
    return all(_growth_percent(each, main) <= percent + _ROUNDING_PERCENT for each in findings)


def _growth_percent(finding: Finding, main: Finding) -> float:
    if finding.base is None or finding.head is None:
        return math.inf
    growth = finding.head - finding.base
    if finding.metric in (ALLOCATIONS, LOCKS):
        # There are so few calls that one more is 50% or more, which would accept nearly anything.
        return 0 if round(growth) <= 1 else 100 * growth / max(finding.base, 1)
    if finding.metric in (LIBC, RUNTIME_LIBC) and finding.metric != main.metric:
        # An allocation costs instructions there, which are weighed with the row's own.
        return 100 * growth / max(finding.base + (main.base or 0), 1)
    if not finding.ratio:
        return math.inf
    return 100 * (finding.metric.cost(finding.ratio) - 1)
