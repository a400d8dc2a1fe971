"""Verdicts on two sides whose workers took turns."""

from collections.abc import Collection
from dataclasses import dataclass

from sycl_bench.judge.counts import compare_counts
from sycl_bench.judge.matching import Pair, match
from sycl_bench.judge.verdicts import TIME_THRESHOLD_PERCENT, Comparison, Thresholds, Verdict
from sycl_bench.model import Metric, Run
from sycl_bench.stats.ratios import log_ratios
from sycl_bench.stats.sequential import FEWEST_PAIRS, decide

SCHEDULER_THRESHOLD_PERCENT = 10.0
"""The cost of a scheduler row differs more from process to process."""


@dataclass(frozen=True)
class Standing:
    comparisons: tuple[Comparison, ...]
    open_pairs: tuple[Pair, ...]
    """The rows that more processes could still decide."""
    pairs_needed: int = 0
    """For all of those, roughly."""


def judge_live(
    base: Run, head: Run, thresholds: Thresholds, without: Collection[str], rows: int, final: bool
) -> Standing:
    """`without` are the flags that the sides set differently; `rows` is how many are gated."""
    matching = match([base], [head], without)
    if base.metric is Metric.INSTRUCTIONS:
        counted = (compare_counts(pair.base, pair.head, thresholds) for pair in matching.pairs)
        return Standing((*matching.unpaired, *counted), ())
    judged = [(pair, *_compare(pair, thresholds, rows, final)) for pair in matching.pairs]
    return Standing(
        (*matching.unpaired, *(comparison for _, comparison, _ in judged)),
        tuple(pair for pair, each, _ in judged if each.verdict is Verdict.INCONCLUSIVE),
        max((needed for _, _, needed in judged), default=0),
    )


def _compare(pair: Pair, thresholds: Thresholds, rows: int, final: bool) -> tuple[Comparison, int]:
    base, head = pair.base, pair.head
    scheduled = any(row.route and row.route.scheduler for row in (base, head))
    at_least = SCHEDULER_THRESHOLD_PERCENT if scheduled else 0
    percent = thresholds.percent(head.name, TIME_THRESHOLD_PERCENT, at_least)
    decision = decide(log_ratios(head.samples, base.samples), percent, rows, final)
    reasons = [f"against {base.name}"] if base.name != head.name else []
    needed = 0
    if decision.verdict is Verdict.INCONCLUSIVE:
        needed = decision.pairs_needed(percent) or 2 * FEWEST_PAIRS
        reasons.append(f"{decision.pairs} pairs of processes are too few; it needs about {needed}")
    comparison = Comparison(
        head.name,
        head.params,
        decision.verdict,
        "; ".join(reasons),
        decision.estimate.ratio,
        decision.estimate.interval(decision.alpha),
        percent,
        base.value,
        head.value,
    )
    return comparison, needed
