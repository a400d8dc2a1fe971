"""Holding a slower row to the regression that its user has accepted."""

import math
from dataclasses import replace

from sycl_bench.judge.decide.one_metric import Decision
from sycl_bench.judge.policy import RowRule
from sycl_bench.judge.verdicts import PASSING, Comparison, Finding, Verdict
from sycl_bench.results import Note

_ROUNDING_PERCENT = 1e-9


def with_acceptance(row: Comparison, rule: RowRule, main: Decision, wider: Decision) -> Comparison:
    """`row` is slower or inconclusive. `wider` is `main` with the accepted percent as threshold."""
    percent = rule.accept_percent or 0
    worse = list(row.failed_guards)
    if main.verdict is Verdict.SLOWER:
        # In a live gate, the wider threshold may have taken more pairs to decide.
        finding = replace(wider.finding, threshold_percent=main.finding.threshold_percent)
        row = replace(row, finding=finding)
        worse.append(finding)
    limit = f"{percent:,.10g}%"
    past_limit = f"worse than the {limit} that was accepted: {rule.reason}"

    if any(_growth_percent(found, main.finding) > percent + _ROUNDING_PERCENT for found in worse):
        return replace(row, reasons=(*row.reasons, Note("past_accepted", past_limit)))
    if main.verdict is Verdict.INCONCLUSIVE and wider.verdict not in PASSING:
        doubts = row.reasons if main.reason in row.reasons else (*row.reasons, main.reason)
        return replace(
            row,
            verdict=Verdict.INCONCLUSIVE,
            reasons=(
                *filter(None, doubts),
                Note("may_be_past_accepted", f"it may be {past_limit}"),
            ),
            pairs_wanted=max(row.pairs_wanted, wider.pairs_wanted),
        )
    if rule.until:
        reason = Note("accepted_until", f"accepted up to {limit} until {rule.until}: {rule.reason}")
    else:
        reason = Note("accepted", f"accepted up to {limit}: {rule.reason}")
    return replace(
        row,
        verdict=Verdict.ACCEPTED,
        reasons=(reason, *(other for other in row.reasons if other != main.reason)),
        pairs_wanted=wider.pairs_wanted if wider.verdict is Verdict.INCONCLUSIVE else 0,
    )


def _growth_percent(finding: Finding, main: Finding) -> float:
    if finding.base is None or finding.head is None:
        return math.inf
    if finding.growth_percent is not None:
        return finding.growth_percent
    growth = finding.head - finding.base
    if finding.metric.discrete:
        return 0 if round(growth) <= 1 else 100 * growth / max(finding.base, 1)
    if finding.metric.exact and finding.metric != main.metric:
        # A guard's instructions, such as those of one more allocation, add to the row's own.
        return 100 * growth / max(finding.base + (main.base or 0), 1)
    return 100 * (finding.metric.cost(finding.ratio) - 1) if finding.ratio else math.inf
