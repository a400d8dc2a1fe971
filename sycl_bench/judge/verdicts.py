"""What the judge answers."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING

from sycl_bench.errors import Exit
from sycl_bench.results import Metric, Note, Route, RowId
from sycl_bench.results.patterns import ONLY_MATCHES_NOTHING

if TYPE_CHECKING:
    from sycl_bench.judge.matching import Pair


class Verdict(StrEnum):
    """In the order in which a report counts them."""

    SLOWER = "slower"
    FAILED = "failed"
    MISSING = "missing"
    ACCEPTED = "accepted"
    FASTER = "faster"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not-comparable"
    NEW = "new"
    SAME = "same"


FAILING = frozenset({Verdict.SLOWER, Verdict.MISSING, Verdict.FAILED})
UNDECIDED = frozenset({Verdict.INCONCLUSIVE, Verdict.NOT_COMPARABLE})
PASSING = frozenset({Verdict.SAME, Verdict.FASTER, Verdict.ACCEPTED})

FIRST_RUN = Note(
    "first_run", "the history holds no earlier run, so nothing is gated yet. Save this run there"
)
"""With this note, new rows are enough to pass."""


class CountsWanted(Enum):
    """Whether instruction counts could settle a row that time has left undecided."""

    NO = auto()
    TO_SETTLE = auto()
    TO_FAIL = auto()
    """It is slower, unless that is the layout of its code."""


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
    growth_percent: float | None = None
    """For a call site, what is held against its limit in place of `ratio`."""

    @property
    def limit(self) -> float:
        """The threshold as a ratio of costs."""
        return 1 + (self.threshold_percent or 0) / 100

    @property
    def is_past_threshold(self) -> bool:
        return self.metric.cost(self.ratio or 1) > self.limit


@dataclass(frozen=True)
class Comparison:
    id: RowId
    verdict: Verdict | None
    """None for a row that is listed without being judged."""
    reasons: tuple[Note, ...] = ()
    finding: Finding | None = None
    failed_guards: tuple[Finding, ...] = ()
    details: tuple[Note, ...] = ()
    """What may explain a slower row."""
    pairs_wanted: int = 0
    """Where further pairs of processes could change the verdict: roughly how many in all."""
    unsettled_guards: tuple[Metric, ...] = ()
    """Guards that appear to be worse, and need more pairs to be sure."""
    counts_wanted: CountsWanted = CountsWanted.NO
    route: Route | None = None
    """As observed in head, for a pair or a lost route."""
    raw_api: str = ""
    """The API that a floor calls in place of SYCL."""
    pair: "Pair | None" = field(default=None, compare=False, repr=False)
    job: str = ""
    """Where head has the row on several devices or interpreters: which of them this is."""


@dataclass(frozen=True)
class Outcome:
    comparisons: tuple[Comparison, ...]
    notes: tuple[Note, ...] = ()
    incomplete: bool = False
    """Whether part of a run is lacking, so that it cannot pass. The notes say which."""
    flag: str | None = None
    """Set where the sides are a flag off and on, so that `slower` is no regression."""
    against_history: bool = False

    @property
    def exit_status(self) -> Exit:
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if verdicts & FAILING:
            return Exit.FAILED
        codes = {note.code for note in self.notes}
        passes = verdicts & PASSING or (FIRST_RUN.code in codes and Verdict.NEW in verdicts)
        if self.incomplete or verdicts & UNDECIDED or ONLY_MATCHES_NOTHING in codes:
            return Exit.UNDECIDED
        return Exit.FINE if passes else Exit.UNDECIDED

    @property
    def costs(self) -> list[float]:
        """The ratio of each row that was judged on its figures, turned so that above 1 is worse."""
        judged = (row for row in self.comparisons if row.verdict and not row.id.is_floor)
        findings = (row.finding for row in judged if row.verdict is not Verdict.NOT_COMPARABLE)
        return [
            finding.metric.cost(finding.ratio)
            for finding in findings
            if finding and finding.ratio and finding.metric.direction_is_known
            if not finding.metric.by_site
        ]
