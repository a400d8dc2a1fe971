"""An outcome in words and plain figures, which each output format then lays out."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sycl_bench.errors import Exit
from sycl_bench.judge.difference import breakdowns
from sycl_bench.judge.verdicts import UNDECIDED, Comparison, Finding, Outcome, Verdict
from sycl_bench.report import explanation, units
from sycl_bench.report.explanation import site_changes
from sycl_bench.report.labels import ShortLabel, short_label
from sycl_bench.report.table import joined
from sycl_bench.results import Params, metrics, spell
from sycl_bench.results.driver import REAL, Driver, warned_of
from sycl_bench.results.patterns import ONLY_MATCHES_NOTHING

_ORDER = (
    Verdict.SLOWER,
    Verdict.FAILED,
    Verdict.MISSING,
    Verdict.ACCEPTED,
    Verdict.FASTER,
    Verdict.INCONCLUSIVE,
    Verdict.NOT_COMPARABLE,
    Verdict.NEW,
    Verdict.SAME,
    None,
)
_MOVED = (Verdict.SLOWER, Verdict.ACCEPTED, Verdict.FASTER)
_CONCLUSIONS = {Exit.FINE: "No regression", Exit.FAILED: "Regression", Exit.UNDECIDED: "Undecided"}


@dataclass(frozen=True)
class Entry:
    """One row. The fields, but for `label`, are the keys of the JSON output."""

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
    label: ShortLabel = field(default_factory=ShortLabel)

    @property
    def record(self) -> dict[str, object]:
        keys = {key: value for key, value in vars(self).items() if key != "label"}
        return keys | {"params": dict(self.params)}

    @property
    def remark(self) -> str:
        direction = "higher is better" if self.higher_is_better else ""
        return joined(direction, self.reason)

    @property
    def is_rescaled(self) -> bool:
        return self.raw_head is not None and self.head != self.raw_head

    @property
    def threshold(self) -> str:
        return "-" if self.threshold_percent is None else f"{self.threshold_percent:g}%"


@dataclass(frozen=True)
class Account:
    conclusion: str
    entries: tuple[Entry, ...]
    notes: tuple[str, ...] = ()
    base_label: str = "base"
    head_label: str = "head"
    driver: Driver = REAL
    status: Exit | None = None
    """What a gate exits with. None where the sides are a flag off and on."""
    flag: str | None = None
    geomean: float | None = None
    """Of the judged rows' ratios, each turned so that above 1 is worse."""

    @property
    def tally(self) -> str:
        counts = Counter(entry.verdict for entry in self.entries)
        tally = ", ".join(f"{counts[each]:,} {word(each)}" for each in _ORDER if counts[each])
        return tally or "nothing to compare"

    @property
    def ranked(self) -> list[Entry]:
        """The worst news first, and the largest of the changes first among them."""
        return sorted(self.entries, key=lambda each: (_ORDER.index(each.verdict), -_size(each)))

    @property
    def confidences(self) -> set[str]:
        return {units.confidence(entry.confidence) for entry in self.entries if entry.confidence}


def word(verdict: Verdict | None) -> str:
    return verdict or "not judged"


def describe(outcome: Outcome) -> Account:
    driver = warned_of(outcome.notes)
    entries = tuple(_entry(each, driver.stubbed, outcome.flag) for each in outcome.comparisons)
    costs = outcome.costs
    geomean = statistics.geometric_mean(costs) if costs else None
    mean = (
        f"Geometric mean of {len(costs):,} ratios: {units.ratio(geomean)}, where above 1 is worse."
    )
    notes = (
        *_needs(outcome),
        *[mean] * (len(costs) > 1),
        *(note.sentence for note in outcome.notes),
    )
    if outcome.flag:
        off, on = _settings(outcome.flag)
        title = f"{on} against {off}"
        return Account(title, entries, notes, off, on, driver, None, outcome.flag, geomean)
    base_label = "history" if outcome.against_history else "base"
    status = outcome.exit_status
    return Account(
        _CONCLUSIONS[status], entries, notes, base_label, "head", driver, status, None, geomean
    )


def _size(entry: Entry) -> float:
    if entry.verdict not in _MOVED or not entry.ratio:
        return 0
    return max(entry.ratio, 1 / entry.ratio)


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
        yield "Nothing was compared: no chosen row besides the floor was measured on both sides."
    for remedy in dict.fromkeys(reason.remedy for reason in reasons if reason.remedy):
        yield f"To decide, it needs {remedy}."


def _settings(flag: str) -> tuple[str, str]:
    return f"{flag}={spell(False)}", f"{flag}={spell(True)}"


def _entry(comparison: Comparison, stubbed: bool, flag: str | None) -> Entry:
    finding = comparison.finding or Finding(metrics.TIME)
    guards = (_guard(guard, comparison.id.is_case) for guard in comparison.failed_guards)
    reasons = [reason.text for reason in comparison.reasons]
    remarks = [*reasons, *guards]
    moved = comparison.verdict in _MOVED
    if finding.metric.by_site and comparison.pair:
        remarks = [*site_changes(comparison, comparison.pair), *reasons]
    elif (
        moved
        and (finding.metric.exact or (stubbed and comparison.id.is_case))
        and not _only_guards_failed(comparison)
    ):
        remarks[:0] = _difference(finding)
    by_function = breakdowns(comparison)
    if flag:
        explained = explanation.explain_flag(by_function, *_settings(flag))
    else:
        explained = explanation.explain(by_function)
    return Entry(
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
        explanation.records(by_function),
        short_label(comparison),
    )


def _only_guards_failed(row: Comparison) -> bool:
    return bool(row.failed_guards and row.finding and (row.finding.ratio or 1) < 1)


def _difference(finding: Finding) -> Iterator[str]:
    if finding.base is None or finding.head is None:
        return
    change, unit = finding.head - finding.base, finding.metric.unit
    if unit == metrics.SECONDS:
        yield f"{units.signed_seconds(change)}{_per(finding)}"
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
