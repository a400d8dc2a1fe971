"""The only place that sets a verdict: on a row, on its attempts, and on a row with no figures."""

from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.judge.decide.accepted import with_acceptance
from sycl_bench.judge.decide.by_counts import SLOWER_BY_COUNTS, grown, with_counts
from sycl_bench.judge.decide.one_metric import Decision, decide
from sycl_bench.judge.evidence import ANOTHER_ATTEMPT, Evidence
from sycl_bench.judge.matching import GAINED_ROUTE, Pair, Uncompared, Unpaired
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.tuning import FEWEST_RUNS
from sycl_bench.judge.verdicts import PASSING, Comparison, CountsWanted, Finding, Verdict
from sycl_bench.results import Note, RowId

_COUNT_GREW = Note("count_grew", "a count grew, but its time is not clearly past the threshold")
_RECOVERED = Note("recovered", "slow in one attempt and normal in another")
_ATTEMPTS_DISAGREE = Note(
    "attempts_disagree", "normal before, and slower in the last attempt", ANOTHER_ATTEMPT
)

_WITHOUT_FIGURES = {
    Uncompared.BROKEN_IN_HEAD: Verdict.FAILED,
    Uncompared.ONLY_IN_BASE: Verdict.MISSING,
    Uncompared.ONLY_IN_HEAD: Verdict.NEW,
    Uncompared.NO_EVIDENCE: Verdict.INCONCLUSIVE,
    Uncompared.OTHER_SETUP: Verdict.NOT_COMPARABLE,
    Uncompared.EXEMPT: None,
}


def without_figures(
    row: RowId, kind: Uncompared, reasons: tuple[Note, ...], finding: Finding | None = None
) -> Comparison:
    return Comparison(row, _WITHOUT_FIGURES[kind], reasons, finding)


def of_unpaired(row: Unpaired) -> Comparison:
    finding = None
    if row.base:
        finding = Finding(row.base.metric, base=row.base.value)
    elif row.head:
        finding = Finding(row.head.metric, head=row.head.value, raw_head=row.head.value)
    return replace(without_figures(row.id, row.kind, row.reasons, finding), route=row.route)


def by_route(pair: Pair) -> Comparison:
    """A row that lost its route is no pair, so what is left has kept it or gained one."""
    if not (pair.base.route and pair.head.route):
        reason = Note("no_route", "it has no observed route")
        return without_figures(pair.head.id, Uncompared.EXEMPT, (reason,))
    has_gained = any(reason.code == GAINED_ROUTE for reason in pair.reasons)
    return Comparison(pair.head.id, Verdict.FASTER if has_gained else Verdict.SAME, pair.reasons)


def of_pair(
    pair: Pair,
    evidence: Evidence,
    guards: Sequence[Evidence],
    policy: Policy,
    rows: int,
    counts: Comparison | None = None,
) -> Comparison:
    """The verdict on one of `rows` rows, from its main metric, its guards and what is accepted.

    `counts` is the verdict on the same row's instruction counts, if it has any beside its times.
    """
    percent = policy.percent_for(pair.head.id, evidence)
    main = decide(evidence, percent, rows)
    is_default = policy.row_threshold_percent(pair.head.id) is None and not pair.head.id.is_floor
    if main.verdict is Verdict.INCONCLUSIVE and evidence.counts_may_settle and is_default:
        main = with_counts(main, evidence, rows, counts)
    guarded = [decide(guard, percent, rows, guard=True) for guard in guards]
    failed = tuple(guard.finding for guard in guarded if guard.verdict is Verdict.SLOWER)
    if counts and main.reason == SLOWER_BY_COUNTS:
        failed = grown(counts)
    if main.verdict is Verdict.SAME and evidence.metric.by_site:
        main = _by_fallen_count(main, guarded)
    unsettled = tuple(guard.finding.metric for guard in guarded if guard.pairs_wanted)

    verdict = Verdict.SLOWER if failed else main.verdict
    is_overruled = verdict is not main.verdict
    reasons = [*pair.reasons, None if is_overruled else main.reason, evidence.caveat]
    if counts and counts.verdict is Verdict.SLOWER and verdict is Verdict.INCONCLUSIVE:
        reasons.append(_COUNT_GREW)
    if unsettled and verdict in PASSING:
        verdict = Verdict.INCONCLUSIVE
        what = unsettled[0].describe(pair.head.id.is_case)
        reasons.append(
            Note("guard_unsettled", f"{what} is past the threshold, in too few pairs to be sure")
        )
    row = Comparison(
        pair.head.id, verdict, tuple(dict.fromkeys(filter(None, reasons))), main.finding
    )
    if verdict is Verdict.SLOWER:
        row = replace(row, failed_guards=failed, details=evidence.details)
    else:
        wanted = max(decision.pairs_wanted for decision in (main, *guarded))
        row = replace(row, pairs_wanted=wanted, unsettled_guards=unsettled)
        if not unsettled or main.counts_wanted is CountsWanted.TO_FAIL:
            row = replace(row, counts_wanted=main.counts_wanted)

    rule = policy.acceptance(row.id)
    if rule is None or verdict not in (Verdict.SLOWER, Verdict.INCONCLUSIVE):
        return row
    if rule.has_expired(policy.today):
        expiry = Note(
            "acceptance_expired", f"its acceptance expired after {rule.until}: {rule.reason}"
        )
        return replace(row, reasons=(*row.reasons, expiry))
    accepted_percent = max(rule.accept_percent or 0, main.finding.threshold_percent or 0)
    return with_acceptance(row, rule, main, decide(evidence, accepted_percent, rows))


def _by_fallen_count(main: Decision, guarded: Sequence[Decision]) -> Decision:
    """A site with the same submissions is faster if another of its counts fell and none rose."""
    findings = (decision.finding for decision in (main, *guarded))
    if main.finding.ratio != 1 or any(found.ratio is None or found.ratio > 1 for found in findings):
        return main
    fallen = (guard for guard in guarded if guard.verdict is Verdict.FASTER)
    return min(fallen, key=lambda guard: guard.finding.ratio or 0, default=main)


def of_attempts(earlier: Comparison, last: Comparison, together: Comparison) -> Comparison:
    """The one rule for attempts, from the verdicts on head's last two alone and on all together.

    Noise seldom makes code faster, so of two attempts the better stands. With more, their median
    does. Neither excuses a last attempt that fails by itself, or one that is slow with uncommitted
    changes: the attempts may not have measured the same thing.
    """
    assert together.pair is not None
    passing = [row for row in (last, earlier) if row.verdict in PASSING]
    chosen = together
    if len(together.pair.head_readings) < FEWEST_RUNS:
        if len(passing) == 1:
            chosen = replace(passing[0], reasons=(*passing[0].reasons, _RECOVERED))
        elif passing and together.verdict not in PASSING:
            chosen = last
        elif earlier.verdict is last.verdict is Verdict.SLOWER is not together.verdict:
            chosen = last  # They lie too far apart to be pooled.
    is_slow = last.verdict is Verdict.SLOWER or (
        last.verdict is Verdict.INCONCLUSIVE and together.pair.head_run.dirty
    )
    if chosen.verdict in PASSING and is_slow:
        reasons = (*together.pair.reasons, _ATTEMPTS_DISAGREE)
        return replace(last, verdict=Verdict.INCONCLUSIVE, reasons=reasons, details=())
    return chosen
