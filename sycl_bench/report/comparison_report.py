"""An `Outcome` in words and plain figures, which each output format then lays out."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from sycl_bench.errors import Exit
from sycl_bench.judge.difference import MOVED, breakdowns
from sycl_bench.judge.verdicts import FAILING, UNDECIDED, Comparison, Finding, Outcome, Verdict
from sycl_bench.report import explanation, units
from sycl_bench.report.labels import ShortLabel, short_label
from sycl_bench.report.rerun import Rerun, reruns
from sycl_bench.report.table import joined
from sycl_bench.results import Params, metrics, spell
from sycl_bench.results.driver import REAL, STUB, Driver, warned_of
from sycl_bench.results.patterns import ONLY_MATCHES_NOTHING

_TALLY_ORDER = (*Verdict, None)
_CONCLUSIONS = {Exit.FINE: "No regression", Exit.FAILED: "Regression", Exit.UNDECIDED: "Undecided"}
_STANDING_NOTE_BEARS_ON: Mapping[str, tuple[Exit, ...]] = {
    # What a pass could have missed.
    "by_floor": (Exit.FINE,),
    "long_runs": (Exit.FINE,),
    "may_miss_rare_fault": (Exit.FINE,),
    # Why a small move is not called slower.
    "by_recorded_figures": (Exit.FINE, Exit.UNDECIDED),
    # Methods, which the manual describes.
    "by_history": (),
    "by_latest_counts": (),
    "by_turns": (),
}
"""By the note's code. Any other standing note, such as a live gate's device, is always shown."""
_SHORTER_NOTES = {
    # The table's legend says the rest.
    "by_floor": "A slower enqueue in the driver would not show here: only the live gate sees it.",
}
_ONLY_ROUTES = 'Here "faster" means a better route. No time was compared.'
_NOTABLY_WORSE = 1.1
"""A time guard is named if its ratio is this many times the highest that its row has shown.

Chosen for reading, and no verdict depends on it: a uniform slowdown moves the median and the means
within a few percent of each other, and a stall moves the means far more.
"""


class Detail(Enum):
    """How much a report says."""

    ALL = auto()
    """Every note and guard, for programs to read."""
    FIGURES = auto()
    """Every row, with the notes and guards that bear on this result."""
    VERDICT = auto()
    """The same for a gate, whose reader needs no figures for the rows that are fine."""


@dataclass(frozen=True)
class ComparedRow:
    """One row. The fields, except `severity` and `label`, are the keys of the JSON output."""

    name: str
    params: Params
    verdict: Verdict | None
    reason: str = ""
    ratio: float | None = None
    ci: tuple[float, float] | None = None
    threshold_percent: float | None = None
    base: float | None = None
    head: float | None = None
    unit: str = metrics.SECONDS
    raw_ratio: float | None = None
    higher_is_better: bool = False
    details: tuple[str, ...] = ()
    confidence: float | None = None
    raw_head: float | None = None
    metric: str | None = None
    failed_guards: tuple[str, ...] = ()
    reason_codes: tuple[str, ...] = ()
    breakdown: tuple[dict[str, object], ...] = ()
    severity: float = 0
    """Orders the rows of one verdict, highest first."""
    label: ShortLabel = field(default_factory=ShortLabel)

    @property
    def record(self) -> dict[str, object]:
        keys = {key: value for key, value in vars(self).items() if key not in ("severity", "label")}
        return keys | {"params": dict(self.params)}

    @property
    def remark(self) -> str:
        direction = "higher is better" if self.higher_is_better else ""
        return joined(direction, self.reason)

    @property
    def is_within_threshold(self) -> bool:
        cost = (self.ratio or math.nan) ** (-1 if self.higher_is_better else 1)
        return cost <= 1 + (self.threshold_percent or 0) / 100

    @property
    def failed_by_guards_alone(self) -> bool:
        return bool(self.failed_guards) and self.is_within_threshold

    @property
    def is_rescaled(self) -> bool:
        return self.raw_head is not None and self.head != self.raw_head

    @property
    def threshold(self) -> str:
        return "-" if self.threshold_percent is None else f"{self.threshold_percent:g}%"


@dataclass(frozen=True)
class ComparisonReport:
    conclusion: str
    rows: tuple[ComparedRow, ...]
    notes: tuple[str, ...] = ()
    base_label: str = "base"
    head_label: str = "head"
    driver: Driver = REAL
    status: Exit | None = None
    """What a gate exits with. None where the sides are a flag off and on."""
    flag: str | None = None
    geomean: float | None = None
    """Of the judged rows' ratios, each turned so that above 1 is worse."""
    detail: Detail = Detail.ALL
    reruns: tuple[Rerun, ...] = ()
    needs: tuple[str, ...] = ()
    """Those of the notes that say what would decide the gate."""

    @property
    def tally(self) -> str:
        counts = Counter(row.verdict for row in self.rows)
        tally = ", ".join(
            f"{counts[each]:,} {verdict_word(each)}" for each in _TALLY_ORDER if counts[each]
        )
        return tally or "nothing to compare"

    @property
    def headline(self) -> str:
        return f"{self.conclusion}: {self.tally}"

    @property
    def ranked(self) -> list[ComparedRow]:
        """Failing rows, then undecided ones, then the rest. Within a verdict, the worst first."""

        def rank(row: ComparedRow) -> tuple[bool, int, float]:
            is_fine = row.verdict not in FAILING | UNDECIDED
            return is_fine, _TALLY_ORDER.index(row.verdict), -row.severity

        return sorted(self.rows, key=rank)

    @property
    def confidences(self) -> set[str]:
        return {units.confidence(row.confidence) for row in self.rows if row.confidence}


def verdict_word(verdict: Verdict | None) -> str:
    return verdict or "not judged"


def describe(outcome: Outcome, detail: Detail = Detail.ALL) -> ComparisonReport:
    driver = warned_of(outcome.notes)
    rows = tuple(_compared_row(each, driver, outcome.flag, detail) for each in outcome.comparisons)
    costs = outcome.costs
    geomean = statistics.geometric_mean(costs) if costs else None
    if outcome.flag:
        base, head = _settings(outcome.flag)
        status, conclusion = None, f"{head} against {base}"
    else:
        base, head = "history" if outcome.against_history else "base", "head"
        status, conclusion = outcome.exit_status, _CONCLUSIONS[outcome.exit_status]

    needs = tuple(_needs(outcome))
    notes = list(needs)
    if any(row.verdict is Verdict.FASTER and not row.finding for row in outcome.comparisons):
        notes.append(_ONLY_ROUTES)
    if len(costs) > 1 and detail is not Detail.VERDICT:
        mean = units.ratio(geomean)
        notes.append(f"Geometric mean of {len(costs):,} ratios: {mean}, where above 1 is worse.")
    if detail is Detail.ALL:
        notes += (note.sentence for note in outcome.notes)
    else:
        notes += _relevant_notes(outcome, status, driver)
    again = reruns(outcome) if status is Exit.UNDECIDED else ()
    return ComparisonReport(
        conclusion,
        rows,
        tuple(notes),
        base,
        head,
        driver,
        status,
        outcome.flag,
        geomean,
        detail,
        again,
        needs,
    )


def _relevant_notes(outcome: Outcome, status: Exit | None, driver: Driver) -> Iterator[str]:
    """The warning that no hardware ran comes first, where a comment's size limit cannot cut it."""
    notes = outcome.notes
    if status is Exit.FINE and any(row.verdict is Verdict.ACCEPTED for row in outcome.comparisons):
        # It would read as the reason why the accepted move is not called slower.
        notes = tuple(note for note in notes if note.code != "by_recorded_figures")
    warnings = [note for note in notes if note in (*STUB.notes, *driver.notes)]
    for warning in warnings:
        first_sentence = warning.sentence.partition(". ")[0]
        yield f"{first_sentence.removesuffix('.')}."
    for note in notes:
        statuses = _STANDING_NOTE_BEARS_ON.get(note.code) if note.standing else None
        if note not in warnings and (statuses is None or status in statuses):
            yield _SHORTER_NOTES.get(note.code, note.sentence)


def _severity(row: Comparison) -> float:
    """The size of the row's change, or of a failed guard's on time if that is larger. A guard's
    count is only a part of the row, so that its ratio says little of the row's size."""
    if row.verdict not in (*MOVED, Verdict.INCONCLUSIVE):
        return 0
    if row.finding and row.finding.growth_percent is not None:
        return abs(row.finding.growth_percent)
    timed_guards = (guard for guard in row.failed_guards if not guard.metric.exact)
    findings = filter(None, (row.finding, *timed_guards))
    costs = [finding.metric.cost(finding.ratio) for finding in findings if finding.ratio]
    if not costs:
        return 0
    return 1 / min(costs) if row.verdict is Verdict.FASTER else max(costs)


def _needs(outcome: Outcome) -> Iterator[str]:
    """For a gate that cannot decide, what more it would need."""
    if outcome.exit_status is not Exit.UNDECIDED:
        return
    undecided = [each for each in outcome.comparisons if each.verdict in UNDECIDED]
    reasons = [reason for each in undecided for reason in each.reasons]
    unmatched = [note for note in outcome.notes if note.code == ONLY_MATCHES_NOTHING]
    if outcome.incomplete or unmatched:
        reasons += outcome.notes
    elif not undecided:
        yield "Nothing was compared: no chosen benchmark was measured on both sides."
    for remedy in dict.fromkeys(reason.remedy for reason in reasons if reason.remedy):
        yield f"To decide, it needs {remedy}."


def _settings(flag: str) -> tuple[str, str]:
    return f"{flag}={spell(False)}", f"{flag}={spell(True)}"


def _compared_row(
    comparison: Comparison, driver: Driver, flag: str | None, detail: Detail
) -> ComparedRow:
    finding = comparison.finding or Finding(metrics.TIME)
    named = comparison.failed_guards if detail is Detail.ALL else _informative_guards(comparison)
    guards = (_guard(guard, comparison.id.is_case) for guard in named)
    reasons = [reason.text for reason in comparison.reasons]
    remarks = [*reasons, *guards]
    by_guards_alone = comparison.failed_guards and (finding.ratio or 1) < 1
    has_difference = finding.metric.exact or (driver.stubbed and comparison.id.is_case)
    if finding.metric.by_site and comparison.pair:
        remarks = [*explanation.site_changes(comparison, comparison.pair), *reasons]
    elif comparison.verdict in MOVED and has_difference and not by_guards_alone:
        remarks[:0] = _difference(finding)
    by_function = breakdowns(comparison)
    explained = explanation.explain(by_function, _settings(flag) if flag else None)
    return ComparedRow(
        f"{comparison.id.name} on {comparison.job}" if comparison.job else comparison.id.name,
        comparison.id.params,
        comparison.verdict,
        "; ".join(remarks),
        finding.ratio,
        finding.interval,
        finding.threshold_percent,
        finding.base,
        finding.head,
        finding.metric.unit,
        finding.raw_ratio,
        finding.metric.higher_is_better,
        (*explained, *(detail.text for detail in comparison.details)),
        finding.confidence,
        finding.raw_head,
        finding.metric.name if comparison.finding else None,
        tuple(guard.metric.name for guard in comparison.failed_guards),
        tuple(reason.code for reason in comparison.reasons),
        tuple(map(explanation.record, by_function)),
        _severity(comparison),
        short_label(comparison),
    )


def _informative_guards(row: Comparison) -> Iterator[Finding]:
    """The failed guards, without the times that only repeat a ratio which the row has shown."""
    # Any guard may be the one that went past the accepted limit.
    names_all = any(reason.code == "past_accepted" for reason in row.reasons)
    highest = _evident_slowdown(row.finding)
    for guard in row.failed_guards:
        if guard.metric.exact or guard.ratio is None or names_all:
            yield guard
        elif guard.ratio > highest * _NOTABLY_WORSE:
            highest = guard.ratio
            yield guard


def _evident_slowdown(finding: Finding | None) -> float:
    """The row's own ratio if a reader can see from it why the row is slower, and otherwise 0."""
    if finding is None or finding.ratio is None:
        return 0
    is_significant = finding.interval is None or finding.interval[0] > 1
    return finding.ratio if finding.ratio > finding.limit and is_significant else 0


def _difference(finding: Finding) -> Iterator[str]:
    if finding.base is None or finding.head is None:
        return
    change, unit = finding.head - finding.base, finding.metric.unit
    if unit == metrics.SECONDS:
        yield f"{units.seconds(change, '+')}{_per(finding)}"
    elif round(change):
        yield f"{change:+,.0f} {unit}{_per(finding)}"


def _per(finding: Finding) -> str:
    return f" per {finding.metric.per}" if finding.metric.per else ""


def _guard(finding: Finding, is_case: bool) -> str:
    unit = finding.metric.unit if finding.metric.unit == metrics.SECONDS else ""
    base, head = (units.amount(value, unit) for value in (finding.base, finding.head))
    what = finding.metric.describe(is_case) + (_per(finding) if is_case else "")
    text = f"{what} rose from {base} to {head}"
    if finding.confidence is None:
        return text
    interval = units.ratio(finding.ratio, finding.interval)
    return f"{text}: {interval} at {units.confidence(finding.confidence)}"
