"""From an estimate to a verdict, and from verdicts to the gate's exit status."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from sycl_bench.errors import Exit
from sycl_bench.model import Params
from sycl_bench.stats.ratios import ALPHA, Estimate

TIME_THRESHOLD_PERCENT = 3.0
INSTRUCTION_THRESHOLD_PERCENT = 0.5


class Verdict(StrEnum):
    SLOWER = "slower"
    MISSING = "missing"
    FAILED = "failed"
    FASTER = "faster"
    SAME = "same"
    NEW = "new"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not-comparable"


FAILING = frozenset({Verdict.SLOWER, Verdict.MISSING, Verdict.FAILED})
UNDECIDED = frozenset({Verdict.INCONCLUSIVE, Verdict.NOT_COMPARABLE})
PASSING = frozenset({Verdict.SAME, Verdict.FASTER})


@dataclass(frozen=True)
class Thresholds:
    general_percent: float | None = None
    """From `--threshold` or the top of a config. None takes the metric's default."""
    percent_by_name: Mapping[str, float] = field(default_factory=dict)
    """From a config's cases, by row name. These are obeyed as they stand."""

    def percent(self, name: str, default: float, at_least: float = 0) -> float:
        """`at_least` widens the general threshold for a row that is known to be noisy."""
        general = default if self.general_percent is None else self.general_percent
        return self.percent_by_name.get(name, max(general, at_least))


@dataclass(frozen=True)
class Comparison:
    name: str
    params: Params
    verdict: Verdict | None
    """None for a row that is listed without being judged; `reason` says why."""
    reason: str = ""
    ratio: float | None = None
    """head / base, or on / off."""
    ci: tuple[float, float] | None = None
    threshold_percent: float | None = None
    base: float | None = None
    head: float | None = None
    unit: str = "s"
    raw_ratio: float | None = None
    """head / base as measured, where `ratio` is taken against the floor."""
    higher_is_better: bool = False
    details: tuple[str, ...] = ()
    """Further lines, such as the functions that grew most."""


@dataclass(frozen=True)
class Outcome:
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...] = ()
    """What holds for the whole comparison: its method, its limits, what more it would need."""
    base_label: str = "base"
    head_label: str = "head"

    @property
    def exit_status(self) -> Exit:
        verdicts = {comparison.verdict for comparison in self.comparisons}
        if verdicts & FAILING:
            return Exit.FAILED
        if verdicts & UNDECIDED or not verdicts & PASSING:
            return Exit.UNDECIDED
        return Exit.FINE


def judge(estimate: Estimate, threshold_percent: float, rows: int, alpha: float = ALPHA) -> Verdict:
    """The verdict on a head / base cost ratio that is one of `rows` judged together."""
    plain, corrected = estimate.interval(alpha), estimate.interval(alpha / rows)
    if plain is None or corrected is None:
        return Verdict.INCONCLUSIVE
    limit = 1 + threshold_percent / 100
    if corrected[0] > 1 and estimate.ratio > limit:
        return Verdict.SLOWER
    if corrected[1] < 1 and estimate.ratio < 1 / limit:
        return Verdict.FASTER
    return Verdict.SAME if plain[1] < limit else Verdict.INCONCLUSIVE
