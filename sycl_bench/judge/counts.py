"""Verdicts on instruction counts, which repeat closely enough to need no interval."""

import heapq

from sycl_bench.judge.verdicts import (
    INSTRUCTION_THRESHOLD_PERCENT,
    Comparison,
    Thresholds,
    Verdict,
)
from sycl_bench.model import Counts, Row
from sycl_bench.stats.unpaired import on_threshold, quotient

EXTRA_CALLS = 0.5
"""This many more allocations or locks per submission round to one more."""
FUNCTIONS_LISTED = 5
UNIT = "instructions"


def compare_counts(base: Row, head: Row, thresholds: Thresholds) -> Comparison:
    """Judge the runtime's instructions, allocations and locks per submission."""
    if base.is_floor or head.is_floor:
        return Comparison(head.name, head.params, None, "the floor runs none of the runtime's code")
    old, new = base.counts, head.counts
    if old is None and new is None:
        return Comparison(head.name, head.params, None, "no instructions were counted")
    if old is None or new is None:
        reason = f"no instructions were counted in {'base' if old is None else 'head'}"
        return Comparison(head.name, head.params, Verdict.INCONCLUSIVE, reason)

    percent = thresholds.percent(head.name, INSTRUCTION_THRESHOLD_PERCENT)
    ratio = quotient(new.runtime, old.runtime)
    verdict = on_threshold(new.runtime, old.runtime, percent)
    reasons = []
    if verdict is not Verdict.SAME:
        reasons.append(f"{new.runtime - old.runtime:+,.0f} instructions per submission")
    calls = (("allocations", old.allocations, new.allocations), ("locks", old.locks, new.locks))
    for kind, before, after in calls:
        if after - before >= EXTRA_CALLS:
            verdict = Verdict.SLOWER
            reasons.append(f"{kind} per submission rose from {before:.3g} to {after:.3g}")
    return Comparison(
        head.name,
        head.params,
        verdict,
        "; ".join(reasons),
        ratio,
        threshold_percent=percent,
        base=old.runtime,
        head=new.runtime,
        unit=UNIT,
        details=_growth(old, new) if verdict is Verdict.SLOWER else (),
    )


def _growth(old: Counts, new: Counts) -> tuple[str, ...]:
    grown = [
        (count - old.functions.get(name, 0), name)
        for name, count in new.functions.items()
        if count - old.functions.get(name, 0) >= 0.5
    ]
    return tuple(
        f"{growth:+,.0f} {name}{'' if name in old.functions else ' (not in base)'}"
        for growth, name in heapq.nlargest(FUNCTIONS_LISTED, grown)
    )
