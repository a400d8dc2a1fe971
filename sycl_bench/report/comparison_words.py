"""The words and figures that a comparison's text and Markdown forms share."""

from collections import Counter

from sycl_bench.errors import Exit
from sycl_bench.judge.by_flag import FlagOutcome
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.report import units

_ORDER = (
    Verdict.SLOWER,
    Verdict.FAILED,
    Verdict.MISSING,
    Verdict.FASTER,
    Verdict.INCONCLUSIVE,
    Verdict.NOT_COMPARABLE,
    Verdict.NEW,
    Verdict.SAME,
    None,
)
_CONCLUSIONS = {Exit.FINE: "No regression", Exit.FAILED: "Regression", Exit.UNDECIDED: "Undecided"}


def headline(outcome: Outcome) -> tuple[str, str]:
    """The conclusion, and the count of each verdict."""
    counts = Counter(comparison.verdict for comparison in outcome.comparisons)
    tally = ", ".join(f"{counts[each]:,} {word(each)}" for each in _ORDER if counts[each])
    if isinstance(outcome, FlagOutcome):
        conclusion = f"{outcome.head_label} against {outcome.base_label}"
    else:
        conclusion = _CONCLUSIONS[outcome.exit_status]
    return conclusion, tally or "nothing to compare"


def word(verdict: Verdict | None) -> str:
    return verdict or "not judged"


def ranked(outcome: Outcome) -> list[Comparison]:
    """The worst news first, and the largest of the changes first among them."""
    return sorted(outcome.comparisons, key=lambda each: (_ORDER.index(each.verdict), -_size(each)))


def _size(comparison: Comparison) -> float:
    if comparison.verdict not in (Verdict.SLOWER, Verdict.FASTER) or not comparison.ratio:
        return 0
    return max(comparison.ratio, 1 / comparison.ratio)


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "s":
        return units.seconds(value) if value < 1e6 else f"{value:.3g} s"
    digits = f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"
    return f"{digits} {'instr' if unit == 'instructions' else unit}".strip()


def ratio(value: float | None, interval: tuple[float, float] | None = None) -> str:
    if value is None:
        return "-"
    if 1e-3 <= value < 1e3 and (interval is None or interval[1] < 1e3):
        return units.ratio(value, interval)
    return f"{value:.3g}" + (f" [{interval[0]:.3g}, {interval[1]:.3g}]" if interval else "")


def threshold(comparison: Comparison) -> str:
    percent = comparison.threshold_percent
    return "-" if percent is None else f"{percent:g}%"


def remark(comparison: Comparison) -> str:
    direction = "higher is better" if comparison.higher_is_better else ""
    return "; ".join(filter(None, (direction, comparison.reason)))
