"""Our saved timings. Dividing by the floor beside a row removes the machine's speed."""

import math
from collections.abc import Mapping, Sequence

from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Reason, Row, Run, Why, metrics
from sycl_bench.stats.ratios import log_ratios
from sycl_bench.stats.sequential import Look
from sycl_bench.stats.unpaired import Level, between, pooled, trimmed_level

MACHINE_DRIFT = 2.0
"""The factor by which a shared machine's raw times move between runs of the same code."""
SCHEDULER_THRESHOLD_PERCENT = 10.0

DRIFT_PERCENT: Mapping[Metric, tuple[float, float]] = {
    metrics.TIME: (0.3, 1.5),
    metrics.COMPLETION: (0.5, 3.0),
    metrics.MEAN: (15.0, 15.0),
    metrics.MEAN_COMPLETION: (15.0, 15.0),
}
"""How far head / base moves between runs beyond what their processes show, as a standard deviation:
for a row that bypasses the scheduler, and for one that does not. `make calibrate` measures it."""


def logs_to_floor(row: Row, floors: Floors, metric: Metric) -> list[float]:
    """For each process, the log ratio of `row` to the floor that took turns with it."""
    floor = floors.beside(row)
    if floor is None or metric not in metrics.YARDSTICKS:
        return []
    return log_ratios(row.samples(metric), floor.samples(metrics.YARDSTICKS[metric]))


class ByFloorRatios:
    """An estimator for the rows of `runs`."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._floors = {id(run): Floors(run.rows) for run in runs}

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        base, head = pair.values(metric)
        percent = SCHEDULER_THRESHOLD_PERCENT if pair.is_scheduled else None
        old, new = (self._levels(readings, metric) for readings in pair.holding(metric))
        if not (old and new and self._floors_agree(pair)):
            return Evidence(
                metric,
                base,
                head,
                plain_look(base, head),
                # One disturbed batch moves a mean by any factor.
                margin=None if metric in metrics.MEANS else MACHINE_DRIFT,
                threshold_percent=percent,
                doubt=Reason(Why.NO_FLOOR),
                caveat=Reason(Why.NO_FLOOR),
            )
        bypass_percent, scheduler_percent = DRIFT_PERCENT[metric]
        drift_percent = scheduler_percent if pair.is_scheduled else bypass_percent
        drift = math.log1p(drift_percent / 100) / math.sqrt(2)
        estimate = between(pooled(new, drift), pooled(old, drift))
        return Evidence(
            metric,
            base,
            head,
            (Look(estimate),),
            Why.BY_FLOOR,
            against_floor=True,
            threshold_percent=percent,
            doubt=Reason(Why.ONE_PROCESS if estimate.standard_error is None else Why.TOO_WIDE),
        )

    def _levels(self, readings: Sequence[Reading], metric: Metric) -> list[Level]:
        """Empty unless the newest run has a floor."""
        logs = [logs_to_floor(each.row, self._floors[id(each.run)], metric) for each in readings]
        return [trimmed_level(each) for each in logs if each] if logs[-1] else []

    def _floors_agree(self, pair: Pair) -> bool:
        """A floor's default axes may have changed between the releases that wrote two files."""
        old = self._floors[id(pair.base_run)].beside(pair.base)
        new = self._floors[id(pair.head_run)].beside(pair.head)
        if old is None or new is None:
            return False
        return all(new.params.get(axis, value) == value for axis, value in old.id.axes.items())
