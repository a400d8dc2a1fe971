"""The verdict on one metric of a row, from its evidence and its threshold."""

import math
from dataclasses import dataclass, replace

from sycl_bench.judge.evidence import Evidence
from sycl_bench.judge.stats.sequential import InterimTest, pairs_needed
from sycl_bench.judge.verdicts import CountsWanted, Finding, Verdict
from sycl_bench.results import Note
from sycl_bench.results.metrics import SMALLEST

_ROUNDING = 1 + 1e-12
"""Keeps a change of exactly the threshold from passing it in floating point."""
_SUSPICIOUS_SPREADS = 0.5
"""A live guard wants more pairs while it is past its threshold by this many standard deviations
of one pair. Chosen, not fitted. With 0, `tools rule` takes more pairs near the threshold."""

_LAYOUT_ERRORS = 2.5
"""Layout explains a move of this many times its standard deviation, as in 99 rows of 100."""
_LAYOUT_IN_PROGRAMS = 1.06
"""A user's program may spend its time in a few functions, whose order then matters more. One link
order of multidict's C extension was 7% slower than another, although both were shifted."""
_PAIRS_FOR_LAYOUT = 30
"""From here on, a row that layout keeps undecided gets no more pairs. Chosen, not fitted."""

_WITHIN_LAYOUT = Note(
    "within_layout",
    "it is too close to the threshold to tell from the layout of two builds' code",
    "a wider --threshold",
)


@dataclass(frozen=True)
class Decision:
    """On one metric of a row."""

    verdict: Verdict
    finding: Finding
    reason: Note | None = None
    pairs_wanted: int = 0
    counts_wanted: CountsWanted = CountsWanted.NO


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
    tests = tuple(keeping_slow_outliers(evidence, test, limit, rows) for test in evidence.tests)
    evidence = replace(evidence, tests=tests)
    moved = limit * _beyond_layout(evidence)
    passed: Decision | None = None
    for test in (test for test in evidence.tests if test.binding):
        verdict = _verdict(evidence, test, limit, rows, guard)
        finding = _finding(evidence, test, percent)
        may_be_faster = verdict is Verdict.SAME and cost_of(evidence, test) < 1 / moved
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
    room = math.log(limit / cost_of(evidence, test)) - error
    is_precise = test.pairs >= _PAIRS_FOR_LAYOUT and test.estimate.reach(test.alpha) < error
    return is_precise and room < error / 5


def explained_by_layout(evidence: Evidence) -> float:
    return math.exp(_LAYOUT_ERRORS * evidence.layout_error)


def _beyond_layout(evidence: Evidence) -> float:
    """The factor past its threshold from which time alone shows that a row has moved."""
    is_programs = evidence.layout_error and not evidence.of_our_loops
    return max(explained_by_layout(evidence), _LAYOUT_IN_PROGRAMS if is_programs else 1)


def keeping_slow_outliers(
    evidence: Evidence, test: InterimTest, limit: float, rows: int
) -> InterimTest:
    """Outliers that take the mean past the threshold may be a head that is slow in some processes.
    They count, unless the row is slower without them."""
    whole = replace(test, estimate=test.with_outliers or test.estimate)
    if cost_of(evidence, whole) <= limit:
        return test
    return test if _verdict(evidence, test, limit, rows, False) is Verdict.SLOWER else whole


def _verdict(
    evidence: Evidence, test: InterimTest, limit: float, rows: int, guard: bool
) -> Verdict:
    plain = cost_bounds(evidence, test, test.alpha)
    strict = cost_bounds(evidence, test, test.alarm_alpha)
    corrected = cost_bounds(evidence, test, test.alarm_alpha / rows)
    if plain is None or strict is None or corrected is None:
        return Verdict.INCONCLUSIVE
    cost = cost_of(evidence, test)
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


def cost_of(evidence: Evidence, test: InterimTest) -> float:
    return evidence.metric.cost(test.estimate.ratio)


def cost_bounds(evidence: Evidence, test: InterimTest, alpha: float) -> tuple[float, float] | None:
    interval = test.estimate.interval(alpha, evidence.layout_error)
    factor = interval[1] / test.estimate.ratio if interval else evidence.margin
    if factor is None:
        return None
    cost = cost_of(evidence, test)
    return cost / factor, cost * factor


def _pairs_wanted(evidence: Evidence, percent: float) -> int:
    last = evidence.tests[-1]
    percent -= 100 * evidence.layout_error  # This much of the room is taken.
    return pairs_needed(last, percent, evidence.metric.higher_is_better) if last.pairs else 0


def _is_suspicious(evidence: Evidence, test: InterimTest, limit: float) -> bool:
    """A stall that hits only some processes needs more pairs than the median does."""
    spread = (test.estimate.standard_error or 0) * math.sqrt(test.pairs)
    excess = cost_of(evidence, test) / limit / explained_by_layout(evidence)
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
