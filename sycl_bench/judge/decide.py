"""The only place that sets a verdict: on one metric, on a row, and on a row with no figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sycl_bench.judge.evidence import ANOTHER_ATTEMPT, Evidence
from sycl_bench.judge.matching import GAINED_ROUTE, Pair, Uncompared, Unpaired
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.judge.stats.sequential import InterimTest, pairs_needed
from sycl_bench.judge.tuning import FEWEST_RUNS
from sycl_bench.judge.verdicts import PASSING, Comparison, CountsWanted, Finding, Verdict
from sycl_bench.results import Note, RowId
from sycl_bench.results.metrics import SMALLEST

_ROUNDING = 1 + 1e-12
"""Keeps a change of exactly the threshold from passing it in floating point."""
_ROUNDING_PERCENT = 1e-9
_SUSPICIOUS_SPREADS = 0.5
"""A live guard wants more pairs while it is past its threshold by this many standard deviations
of one pair. Chosen, not fitted. With 0, `tools rule` takes more pairs near the threshold."""

_LAYOUT_ERRORS = 2.5
"""Layout explains a move of this many times its standard deviation, as in 99 rows of 100."""
_LAYOUT_IN_PROGRAMS = 1.06
"""A user's program may spend its time in a few functions, whose order then matters more. One link
order of multidict's C extension was 7% slower than another, although both were shifted."""
_MOST_FOR_COUNTS = 1.1
"""Counts are blind to stalls, so they pass no row that may be this much slower."""
_PAIRS_FOR_LAYOUT = 30
"""From here on, a row that layout keeps undecided gets no more pairs. Chosen, not fitted."""

_WITHIN_LAYOUT = Note(
    "within_layout",
    "it is too close to the threshold to tell from the layout of two builds' code",
    "a wider --threshold",
)
_SAME_BY_COUNTS = Note(
    "same_by_counts", "decided by counts: none grew, and noise or code layout explains the time"
)
_SLOWER_BY_COUNTS = Note(
    "slower_by_counts", "decided by counts, since noise or layout could explain this time"
)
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


@dataclass(frozen=True)
class Decision:
    """On one metric of a row."""

    verdict: Verdict
    finding: Finding
    reason: Note | None = None
    pairs_wanted: int = 0
    counts_wanted: CountsWanted = CountsWanted.NO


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
        main = _with_counts(main, evidence, rows, counts)
    guarded = [decide(guard, percent, rows, guard=True) for guard in guards]
    failed = tuple(guard.finding for guard in guarded if guard.verdict is Verdict.SLOWER)
    if counts and main.reason == _SLOWER_BY_COUNTS:
        failed = _grown(counts)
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
    return _with_acceptance(row, rule, main, decide(evidence, accepted_percent, rows))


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


def decide(evidence: Evidence, percent: float, rows: int, guard: bool = False) -> Decision:
    """The verdict of the first test that is clear, for one of `rows` rows judged together.

    With the alarm interval corrected for the number of rows (Bonferroni), a row is slower if its
    ratio is past the threshold and the interval is above 1. A `guard` is slower only if the whole
    interval is past the threshold. A row is the same if its plain interval ends below it.

    Where the evidence gives the noise between runs, that takes the corrected interval's place.
    Between two builds, a row must also be past the threshold by more than layout explains.
    """
    least, most = evidence.metric.threshold_range
    percent = min(max(percent, least), most)
    limit = max(1 + percent / 100, 1 + evidence.metric.noise / max(evidence.base, SMALLEST))
    limit *= _ROUNDING
    tests = tuple(_keeping_slow_outliers(evidence, test, limit, rows) for test in evidence.tests)
    evidence = replace(evidence, tests=tests)
    moved = limit * _beyond_layout(evidence)
    passed: Decision | None = None
    for test in (test for test in evidence.tests if test.binding):
        verdict = _verdict(evidence, test, limit, rows, guard)
        finding = _finding(evidence, test, percent)
        may_be_faster = verdict is Verdict.SAME and _cost(evidence, test) < 1 / moved
        has_moved = may_be_faster or verdict in (Verdict.SLOWER, Verdict.FASTER)
        if has_moved and not evidence.metric.direction_is_known:
            reason = Note(
                "direction_unknown",
                "it moved, and the file does not say whether higher or lower is better",
                "--better higher or --better lower, or a [better] table in a config",
            )
            return Decision(Verdict.INCONCLUSIVE, finding, reason)
        if may_be_faster and not guard:
            wanted = _pairs_wanted(evidence, percent)
            passed = Decision(
                verdict,
                finding,
                Note(
                    "may_be_faster", "it is no slower, and more data might show that it is faster"
                ),
                wanted,
            )
        elif verdict is not Verdict.INCONCLUSIVE:
            return Decision(verdict, finding)
    if passed:
        return passed

    last = evidence.tests[-1]
    wanted = _pairs_wanted(evidence, percent)
    if guard and not _is_suspicious(evidence, last, limit):
        wanted = 0
    reason = evidence.doubt or Note(
        "too_few_pairs", f"it needs about {wanted} pairs of processes, and had {last.pairs}"
    )
    if _is_limited_by_layout(evidence, last, limit):
        reason, wanted = _WITHIN_LAYOUT, 0
    return Decision(Verdict.INCONCLUSIVE, _finding(evidence, last, percent), reason, wanted)


def _is_limited_by_layout(evidence: Evidence, test: InterimTest, limit: float) -> bool:
    """Whether the interval is mostly layout, and would not pass even if the rest became small."""
    error = evidence.layout_error
    room = math.log(limit / _cost(evidence, test)) - error
    is_precise = test.pairs >= _PAIRS_FOR_LAYOUT and test.estimate.reach(test.alpha) < error
    return is_precise and room < error / 5


def _with_counts(
    timed: Decision, evidence: Evidence, rows: int, counts: Comparison | None
) -> Decision:
    """Time cannot tell a small change from layout, and counts cannot see a stall."""
    limit = timed.finding.limit
    planned = next((test for test in reversed(evidence.tests) if test.binding), None)
    if planned is None:
        return timed
    # The latest must agree, since it is the one that binds once the gate has stopped.
    both = (planned, evidence.tests[-1])
    tests = [_keeping_slow_outliers(evidence, test, limit, rows) for test in both]
    costs = [_cost(evidence, test) for test in tests]
    bounds = (_cost_bounds(evidence, test, test.alpha) for test in tests)
    looks_slower = min(costs) > limit and _is_slower_but_for_layout(timed, evidence, both, rows)
    is_bounded = all(each and each[1] < _MOST_FOR_COUNTS for each in bounds)
    may_pass = is_bounded and max(costs) <= limit * _explained(evidence)
    # A user's program that is only past its threshold is counted once its pairs are used up.
    may_fail = looks_slower or (min(costs) > limit and not evidence.of_our_loops)
    if counts and looks_slower and _is_clearly_past_threshold(counts.finding):
        return Decision(Verdict.SLOWER, timed.finding, _SLOWER_BY_COUNTS)
    if counts is None or (counts.verdict is Verdict.INCONCLUSIVE and counts.pairs_wanted):
        wanted = CountsWanted.TO_SETTLE if may_pass or may_fail else CountsWanted.NO
        return replace(timed, counts_wanted=CountsWanted.TO_FAIL if looks_slower else wanted)
    if may_fail and counts.verdict is Verdict.SLOWER:
        return Decision(Verdict.SLOWER, timed.finding, _SLOWER_BY_COUNTS)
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
    bounds = (_cost_bounds(evidence, test, test.alpha) for test in tests)
    return all(each and each[0] > 1 for each in bounds)


def _is_clearly_past_threshold(count: Finding | None) -> bool:
    return bool(count and count.interval and count.interval[0] > count.limit)


def unconfirmed(counts: Comparison) -> Comparison:
    """A user's count may vary by process, so its growth in one pair asks for a second."""
    if counts.verdict in PASSING:
        return counts
    wanted = 2 if counts.verdict is Verdict.SLOWER else counts.pairs_wanted
    return replace(counts, verdict=Verdict.INCONCLUSIVE, finding=None, pairs_wanted=wanted)


def _grown(counts: Comparison) -> tuple[Finding, ...]:
    total = counts.finding
    return (*([total] if total and total.is_past_threshold else []), *counts.failed_guards)


def _explained(evidence: Evidence) -> float:
    return math.exp(_LAYOUT_ERRORS * evidence.layout_error)


def _beyond_layout(evidence: Evidence) -> float:
    """The factor past its threshold from which time alone shows that a row has moved."""
    is_programs = evidence.layout_error and not evidence.of_our_loops
    return max(_explained(evidence), _LAYOUT_IN_PROGRAMS if is_programs else 1)


def _keeping_slow_outliers(
    evidence: Evidence, test: InterimTest, limit: float, rows: int
) -> InterimTest:
    """Outliers that take the mean past the threshold may be a head that is slow in some processes.
    They count, unless the row is slower without them."""
    whole = replace(test, estimate=test.with_outliers or test.estimate)
    if _cost(evidence, whole) <= limit:
        return test
    return test if _verdict(evidence, test, limit, rows, False) is Verdict.SLOWER else whole


def _verdict(
    evidence: Evidence, test: InterimTest, limit: float, rows: int, guard: bool
) -> Verdict:
    plain = _cost_bounds(evidence, test, test.alpha)
    strict = _cost_bounds(evidence, test, test.alarm_alpha)
    corrected = _cost_bounds(evidence, test, test.alarm_alpha / rows)
    if plain is None or strict is None or corrected is None:
        return Verdict.INCONCLUSIVE
    cost = _cost(evidence, test)
    least, most, passes = corrected[0], strict[1], plain[1] <= limit
    if noise := evidence.noise:
        least, most = cost / noise.largest, cost * noise.largest
        passes = passes or max(cost, noise.usual) <= limit
    moved = limit * _beyond_layout(evidence)
    if cost > moved and least > (limit if guard else 1):
        return Verdict.SLOWER
    if evidence.cannot_pass:
        return Verdict.INCONCLUSIVE
    if cost < 1 / moved and most < 1:
        return Verdict.FASTER
    return Verdict.SAME if passes else Verdict.INCONCLUSIVE


def _cost(evidence: Evidence, test: InterimTest) -> float:
    return evidence.metric.cost(test.estimate.ratio)


def _cost_bounds(evidence: Evidence, test: InterimTest, alpha: float) -> tuple[float, float] | None:
    interval = test.estimate.interval(alpha, evidence.layout_error)
    factor = interval[1] / test.estimate.ratio if interval else evidence.margin
    if factor is None:
        return None
    cost = _cost(evidence, test)
    return cost / factor, cost * factor


def _pairs_wanted(evidence: Evidence, percent: float) -> int:
    last = evidence.tests[-1]
    percent -= 100 * evidence.layout_error  # This much of the room is taken.
    return pairs_needed(last, percent, evidence.metric.higher_is_better) if last.pairs else 0


def _is_suspicious(evidence: Evidence, test: InterimTest, limit: float) -> bool:
    """A stall that hits only some processes needs more pairs than the median does."""
    spread = (test.estimate.standard_error or 0) * math.sqrt(test.pairs)
    excess = _cost(evidence, test) / limit / _explained(evidence)
    return math.log(excess) > _SUSPICIOUS_SPREADS * spread


def _finding(evidence: Evidence, test: InterimTest, percent: float) -> Finding:
    base, raw_head = evidence.base, evidence.head
    if min(base, raw_head) < SMALLEST or evidence.metric.by_site:
        ratio = raw_head / base if base >= SMALLEST else None if raw_head >= SMALLEST else 1.0
        found = Finding(evidence.metric, base, raw_head, raw_head, ratio, threshold_percent=percent)
        growth = round(100 * (test.estimate.ratio - 1), 10)
        return replace(found, growth_percent=growth) if evidence.metric.by_site else found
    ratio, interval = test.estimate.ratio, test.estimate.interval(test.alpha, evidence.layout_error)
    head = base * ratio
    if math.isclose(head, raw_head):
        head, ratio = raw_head, raw_head / base
    raw_ratio = raw_head / base if evidence.against_floor else None
    confidence = 1 - test.alpha if interval else None
    return Finding(
        evidence.metric, base, head, raw_head, ratio, raw_ratio, interval, confidence, percent
    )


def _with_acceptance(row: Comparison, rule: RowRule, main: Decision, wider: Decision) -> Comparison:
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
