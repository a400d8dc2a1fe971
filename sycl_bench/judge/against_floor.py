"""Verdicts on our saved timings. Dividing by the floor beside a row removes the machine's speed."""

import math
from collections import defaultdict
from dataclasses import replace

from sycl_bench.judge.pairing import Key, floor_for, key_of
from sycl_bench.judge.verdicts import (
    TIME_THRESHOLD_PERCENT,
    Comparison,
    Thresholds,
    Verdict,
    judge,
)
from sycl_bench.model import Row, Run, Scalar
from sycl_bench.stats.ratios import Estimate, log_ratios
from sycl_bench.stats.unpaired import MACHINE_DRIFT, between_processes, beyond_drift, quotient

BYPASS_DRIFT_PERCENT = 0.3
SCHEDULER_DRIFT_PERCENT = 6.0
"""How far a ratio to the floor moves between runs, beyond what it does between the processes of
one run. Each is a standard deviation of head / base."""
SCHEDULER_THRESHOLD_PERCENT = 30.0

NO_FLOOR = (
    f"no floor was measured beside it on both sides, and raw times drift by {MACHINE_DRIFT:g}x"
)
ONE_PROCESS = "a side has one process, which gives no interval"
TOO_WIDE = "the interval neither shows a slowdown past the threshold nor rules one out"
YARDSTICK = "the floor is the yardstick: its change is the machine's"
METHOD = (
    "Each ratio is taken against the floor that was measured beside the row; raw is the "
    "change in time. A slower driver does not show here: only the live gate sees it."
)


class Floors:
    """`floor_for` over one run, without a search of every floor for every row."""

    def __init__(self, run: Run) -> None:
        self._all = [row for row in run.rows if row.is_floor]
        self._axes = {axis for floor in self._all for axis in floor.params}
        self._found: dict[tuple[Key, bool | None], Row | None] = {}
        self._by_axes: dict[tuple[str, ...], dict[tuple[Scalar, ...], list[Row]]] = {}
        for floor in self._all:
            axes = {k: v for k, v in sorted(floor.params.items()) if k != "case" and v is not None}
            by_values = self._by_axes.setdefault(tuple(axes), defaultdict(list))
            by_values[tuple(axes.values())].append(floor)

    def beside(self, row: Row) -> Row | None:
        key = key_of(row.params, row.params.keys() - self._axes), row.pinned
        if key not in self._found:
            exact = [
                floor
                for axes, by_values in self._by_axes.items()
                for floor in by_values.get(tuple(map(row.params.get, axes)), ())
            ]
            self._found[key] = floor_for(row, exact) or floor_for(row, self._all)
        return self._found[key]


def compare_timings(
    base: Row, head: Row, floors: tuple[Floors, Floors], thresholds: Thresholds, rows: int
) -> Comparison:
    """Judge one of `rows` rows. `floors` are those of its own file in base, then in head."""
    raw = quotient(head.value, base.value)
    listed = Comparison(head.name, head.params, None, "", raw, base=base.value, head=head.value)
    if head.is_floor:
        return replace(listed, reason=YARDSTICK)
    scheduled = _is_scheduled(base) or _is_scheduled(head)
    percent = thresholds.percent(
        head.name, TIME_THRESHOLD_PERCENT, at_least=SCHEDULER_THRESHOLD_PERCENT if scheduled else 0
    )
    listed = replace(listed, threshold_percent=percent, raw_ratio=raw)
    drift_percent = SCHEDULER_DRIFT_PERCENT if scheduled else BYPASS_DRIFT_PERCENT
    estimate = _estimate(base, head, floors, math.log1p(drift_percent / 100))
    if estimate is None:
        if verdict := beyond_drift(head.value, base.value, percent):
            return replace(listed, verdict=verdict, reason=f"{NO_FLOOR}; this change is larger")
        return replace(listed, verdict=Verdict.INCONCLUSIVE, reason=NO_FLOOR)
    verdict, interval = judge(estimate, percent, rows), estimate.interval()
    reason = "" if verdict is not Verdict.INCONCLUSIVE else TOO_WIDE if interval else ONE_PROCESS
    return replace(listed, verdict=verdict, reason=reason, ratio=estimate.ratio, ci=interval)


def _is_scheduled(row: Row) -> bool:
    return row.route.scheduler if row.route else row.params.get("scheduler_bypass") is False


def _estimate(base: Row, head: Row, floors: tuple[Floors, Floors], drift: float) -> Estimate | None:
    old, new = floors[0].beside(base), floors[1].beside(head)
    if old is None or new is None or old.params != new.params:
        return None
    base_logs, head_logs = (
        log_ratios(base.samples, old.samples),
        log_ratios(head.samples, new.samples),
    )
    return between_processes(head_logs, base_logs, drift) if base_logs and head_logs else None
