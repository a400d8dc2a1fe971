"""Our saved timings. Dividing by the floor beside a row removes the machine's speed."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sycl_bench.judge.comparable import dependency
from sycl_bench.judge.estimators.calm import NEIGHBOUR, calm_rounds, calm_seconds, one_was_disturbed
from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Reason, Row, Run, Samples, Why, metrics
from sycl_bench.stats.ratios import log_ratios
from sycl_bench.stats.sequential import Look
from sycl_bench.stats.unpaired import Level, between, pooled, trimmed_level

MACHINE_DRIFT = 2.0
"""The factor by which a shared machine's raw times move between runs of the same code."""
SCHEDULER_THRESHOLD_PERCENT = 10.0
STUB_THRESHOLD_PERCENT = 10.0
"""Of the runtime's time alone, which is still fewer nanoseconds than 3% of a real launch."""
_DISTURBED_SPREAD = math.log(NEIGHBOUR) / 2.5
"""What a run that was disturbed throughout adds to head / base, as a standard deviation."""


@dataclass(frozen=True)
class _Drift:
    """How far head / base moves between runs of the same code, beyond what their processes show.

    Each is a standard deviation in percent. `make calibrate` measures them.
    """

    bypass: float
    scheduler: float
    stub: float


_DRIFTS = {
    metrics.TIME: _Drift(0.3, 1.5, 1.5),
    metrics.COMPLETION: _Drift(0.5, 3.0, 2.0),
    **dict.fromkeys(metrics.MEANS, _Drift(15.0, 15.0, 50.0)),
}


def drift(pair: Pair, metric: Metric) -> float:
    """As a standard deviation of log(head / base). 0 for a metric that has no yardstick."""
    known = _DRIFTS.get(metric, _Drift(0, 0, 0))
    percent = known.scheduler if pair.is_scheduled else known.bypass
    if pair.head_run.system.stubbed:
        percent = max(percent, known.stub)
    return math.log1p(percent / 100)


def has_reference(row: Row, floors: Floors) -> bool:
    floor = floors.beside(row)
    return floor is not None and metrics.REFERENCE in floor.measurements


def logs_to_floor(row: Row, floors: Floors, metric: Metric, by_reference: bool) -> list[float]:
    """For each process, the log ratio of `row` to the floor that took turns with it.

    A stub's floor does too little to stand for the machine's speed, so its reference work does,
    and only in the calm rounds.
    """
    floor = floors.beside(row)
    if floor is None or metric not in metrics.YARDSTICKS:
        return []
    yardstick = floor.samples(metrics.REFERENCE if by_reference else metrics.YARDSTICKS[metric])
    samples = row.samples(metric)
    is_mean = metric in metrics.MEANS  # They have one sample for each process.
    if is_mean:
        yardstick = tuple((statistics.median(process),) if process else () for process in yardstick)
    if by_reference:
        calm = {process: [0] if is_mean else each for process, each in calm_rounds(floor).items()}
        samples, yardstick = _chosen(samples, calm), _chosen(yardstick, calm)
    return log_ratios(samples, yardstick)


def _chosen(samples: Samples, rounds: Mapping[int, Sequence[int]]) -> Samples:
    """A row of an interrupted run may lack the floor's last rounds."""
    return tuple(
        tuple(process[index] for index in rounds[number] if index < len(process))
        for number, process in enumerate(samples)
        if number in rounds
    )


def reference_seconds(row: Row, floors: Floors) -> float | None:
    floor = floors.beside(row)
    return calm_seconds(floor) if floor else None


class ByFloorRatios:
    """An estimator for the rows of `runs`."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._floors = {id(run): Floors(run.rows) for run in runs}

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        base, head = pair.values(metric)
        by_reference = all(
            has_reference(each.row, self._floors[id(each.run)])
            for each in (pair.base_readings[-1], pair.head_readings[-1])
        )
        old, new = (self._levels(each, metric, by_reference) for each in pair.holding(metric))
        if not (old and new and self._floors_agree(pair, by_reference)):
            return Evidence(
                metric,
                base,
                head,
                plain_look(base, head),
                # One disturbed batch moves a mean by any factor.
                margin=None if metric in metrics.MEANS else MACHINE_DRIFT,
                threshold_percent=_threshold_percent(pair),
                doubt=Reason(Why.NO_FLOOR),
                caveat=Reason(Why.NO_FLOOR),
            )
        disturbed = by_reference and one_was_disturbed(
            reference_seconds(each.row, self._floors[id(each.run)])
            for each in (*pair.base_readings, *pair.head_readings)
        )
        of_both = math.hypot(drift(pair, metric), _DISTURBED_SPREAD if disturbed else 0)
        of_one_run = of_both / math.sqrt(2)
        estimate = between(pooled(new, of_one_run), pooled(old, of_one_run))
        doubt = Why.DISTURBED if disturbed else Why.TOO_WIDE
        return Evidence(
            metric,
            base,
            head,
            (Look(estimate),),
            Why.BY_FLOOR,
            against_floor=True,
            threshold_percent=_threshold_percent(pair),
            doubt=Reason(Why.ONE_PROCESS if estimate.standard_error is None else doubt),
        )

    def _levels(
        self, readings: Sequence[Reading], metric: Metric, by_reference: bool
    ) -> list[Level]:
        """Empty unless the newest run has a floor."""
        logs = [
            logs_to_floor(each.row, self._floors[id(each.run)], metric, by_reference)
            for each in readings
        ]
        return [trimmed_level(each) for each in logs if each] if logs[-1] else []

    def _floors_agree(self, pair: Pair, by_reference: bool) -> bool:
        """A floor's default axes may have changed between the releases that wrote two files."""
        old = self._floors[id(pair.base_run)].beside(pair.base)
        new = self._floors[id(pair.head_run)].beside(pair.head)
        if old is None or new is None or (by_reference and dependency(pair, metrics.REFERENCE)):
            return False
        return all(new.params.get(axis, value) == value for axis, value in old.id.axes.items())


def _threshold_percent(pair: Pair) -> float | None:
    if pair.head_run.system.stubbed:
        return STUB_THRESHOLD_PERCENT
    return SCHEDULER_THRESHOLD_PERCENT if pair.is_scheduled else None
