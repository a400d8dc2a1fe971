"""The rows that the user chose, and what to tell them of their patterns."""

from collections.abc import Iterator
from dataclasses import replace

from sycl_bench.judge.matching import Matching
from sycl_bench.judge.policy import Policy
from sycl_bench.model import Reason, Run, Why
from sycl_bench.model.patterns import RowFilter, matches_any


def narrowed(matching: Matching, rows: RowFilter) -> Matching:
    """The floors of the chosen pairs stay."""
    kept = rows.kept([pair.head.id for pair in matching.pairs])
    return replace(
        matching,
        pairs=tuple(pair for pair in matching.pairs if pair.head.id in kept),
        unpaired=tuple(each for each in matching.unpaired if rows.chooses(each.id)),
    )


def narrowed_run(run: Run, rows: RowFilter) -> Run:
    kept = rows.kept([row.id for row in run.rows])
    return replace(
        run,
        rows=tuple(row for row in run.rows if row.id in kept),
        skipped=tuple(each for each in run.skipped if rows.chooses(each.id)),
        failures=tuple(each for each in run.failures if rows.chooses(each.id)),
    )


def pattern_notes(matching: Matching, policy: Policy) -> Iterator[Reason]:
    names = {pair.head.name for pair in matching.pairs}
    names |= {each.id.name for each in matching.unpaired}
    yield from policy.rows.unmatched(names | policy.unmeasured_names)
    for rule in policy.rules:
        if not matches_any(rule.pattern, names | policy.unmeasured_names):
            yield Reason(Why.RULE_MATCHES_NOTHING, rule.pattern)
        if rule.has_expired(policy.today):
            yield Reason(Why.RULE_EXPIRED, rule.pattern, head=str(rule.until))
