"""What the judge is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum

from sycl_bench.errors import Exit
from sycl_bench.model import Metric, Reason, Route, RowId, Why
from sycl_bench.model.patterns import RowFilter, matches


class Verdict(StrEnum):
    SLOWER = "slower"
    MISSING = "missing"
    FAILED = "failed"
    ACCEPTED = "accepted"
    FASTER = "faster"
    SAME = "same"
    NEW = "new"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not-comparable"


FAILING = frozenset({Verdict.SLOWER, Verdict.MISSING, Verdict.FAILED})
UNDECIDED = frozenset({Verdict.INCONCLUSIVE, Verdict.NOT_COMPARABLE})
PASSING = frozenset({Verdict.SAME, Verdict.FASTER, Verdict.ACCEPTED})


@dataclass(frozen=True)
class RowRule:
    """One `[[rows]]` table of a config."""

    pattern: str
    threshold_percent: float | None = None
    accept_percent: float | None = None
    reason: str = ""
    until: date | None = None
    """The last day on which it holds."""
    since: date | None = None
    """The day of the regression. A history's runs from then on are no base for its rows."""

    def has_expired(self, today: date) -> bool:
        return self.until is not None and today > self.until


@dataclass(frozen=True)
class Policy:
    """What the user chose."""

    threshold_percent: float | None = None
    """None leaves it to the metric, and to the noise that is known of each row."""
    percent_by_row: Mapping[RowId, float] = field(default_factory=dict)
    metric_name: str | None = None
    """None judges each row by its own main metric."""
    same_machine: bool = False
    rows: RowFilter = field(default_factory=RowFilter)
    rules: tuple[RowRule, ...] = ()
    unmeasured_names: frozenset[str] = frozenset()
    """Rows that a pattern may match too: another job's, or those that a live gate left out."""
    today: date = field(default_factory=lambda: datetime.now(UTC).date(), compare=False)

    def row_threshold_percent(self, row: RowId) -> float | None:
        """What the user set for this row, or else for all."""
        in_force = (rule for rule in self._rules_for(row) if not rule.has_expired(self.today))
        choices = (
            *(rule.threshold_percent for rule in in_force),
            self.percent_by_row.get(row),
            self.threshold_percent,
        )
        return next((percent for percent in choices if percent is not None), None)

    def acceptance(self, row: RowId) -> RowRule | None:
        """The rule that accepts a regression of this row. An expired one only if no other does."""
        accepting = (rule for rule in self._rules_for(row) if rule.accept_percent is not None)
        return min(accepting, key=lambda rule: rule.has_expired(self.today), default=None)

    def _rules_for(self, row: RowId) -> list[RowRule]:
        """The last one first, since it wins."""
        return [rule for rule in reversed(self.rules) if matches(rule.pattern, row.name)]


@dataclass(frozen=True)
class Finding:
    """The figures of one metric of one row."""

    metric: Metric
    base: float | None = None
    head: float | None = None
    """Base times the ratio: what head would have measured at the machine's speed in base."""
    raw_head: float | None = None
    """As measured."""
    ratio: float | None = None
    raw_ratio: float | None = None
    """As measured, where `ratio` is taken against the floor."""
    interval: tuple[float, float] | None = None
    confidence: float | None = None
    threshold_percent: float | None = None


@dataclass(frozen=True)
class Part:
    """What one function counts on each side: its own instructions, or its calls into libc."""

    name: str
    base: float
    head: float
    formerly: tuple[str, ...] = ()
    """Its names in base, if it was renamed or moved."""
    in_headers: bool = False
    called_from: str = ""
    """For a function of the standard library, the one that uses it."""
    callee: str = ""
    """For work in libc, the function there whose cost moved most."""

    @property
    def change(self) -> float:
        return self.head - self.base


@dataclass(frozen=True)
class Breakdown:
    """The difference in one count, as the sum of `parts` and `unlisted`."""

    metric: Metric
    base: float
    head: float
    parts: tuple[Part, ...]
    """Every function that moved, from the one that grew most to the one that shrank most."""

    @property
    def change(self) -> float:
        return self.head - self.base

    @property
    def unlisted(self) -> float:
        """The driver's share of libc, or what an older file does not give by function."""
        return self.change - sum(part.change for part in self.parts)


@dataclass(frozen=True)
class Comparison:
    id: RowId
    verdict: Verdict | None
    """None for a row that is listed without being judged."""
    reasons: tuple[Reason, ...] = ()
    finding: Finding | None = None
    failed_guards: tuple[Finding, ...] = ()
    details: tuple[Reason, ...] = ()
    """What may explain a slower row."""
    pairs_wanted: int = 0
    """Where further pairs of processes could change the verdict: roughly how many in all."""
    route: Route | None = None
    """As observed in head, for a pair."""
    raw_api: str = ""
    """What a floor calls in place of SYCL."""
    breakdowns: tuple[Breakdown, ...] = ()
    """For a count that moved."""
    job: str = ""
    """Where head has the row on several devices or interpreters: which of them this is."""


@dataclass(frozen=True)
class Outcome:
    comparisons: tuple[Comparison, ...]
    notes: tuple[Reason, ...] = ()
    incomplete: bool = False
    """Whether part of a run is lacking, so that it cannot pass. The notes say which."""
    flag: str | None = None
    """Set where the sides are a flag off and on, so that `slower` is no regression."""
    against_history: bool = False
    may_pass_unjudged: bool = False
    """Set where a history holds rows back from judgement, which may be all of them."""

    @property
    def exit_status(self) -> Exit:
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if verdicts & FAILING:
            return Exit.FAILED
        if any(note.why is Why.ONLY_MATCHES_NOTHING for note in self.notes):
            return Exit.UNDECIDED
        passes = verdicts & PASSING or self.may_pass_unjudged
        if self.incomplete or verdicts & UNDECIDED or not passes:
            return Exit.UNDECIDED
        return Exit.FINE
