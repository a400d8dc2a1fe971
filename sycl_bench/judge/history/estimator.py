"""One more run against the latest stable stretch of its series."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sycl_bench.judge.estimators.calm import NEIGHBOUR, one_was_disturbed
from sycl_bench.judge.estimators.floor_ratios import drift
from sycl_bench.judge.estimators.recorded import allowance_percent
from sycl_bench.judge.evidence import Evidence, Noise, plain_look
from sycl_bench.judge.history.noise import noise_of
from sycl_bench.judge.history.points import point_of
from sycl_bench.judge.history.prediction import Prediction, predict
from sycl_bench.judge.history.series import Point, Series
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Reason, RowId, Run, Why
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.ratios import Estimate
from sycl_bench.stats.sequential import Look

FEWEST_RUNS = 10
"""A shorter series has not shown its outliers, so only a clear result is a verdict."""
_UNDATED = datetime.min.replace(tzinfo=UTC)


class ByHistory:
    """An estimator for the rows of `head`, from each base row's series by metric.

    `rows` is how many are judged together.
    """

    def __init__(
        self, series: Mapping[tuple[RowId, Metric], Series], head: Sequence[Run], rows: int
    ) -> None:
        self._series, self._rows = series, rows
        self._floors = {id(run): Floors(run.rows) for run in head}

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        series = self._series.get((pair.base.id, metric))
        by_reference = series is not None and series.setting.by_reference
        found = [
            point_of(each, self._floors[id(each.run)], metric, _UNDATED, by_reference)
            for each in pair.holding(metric)[1]
        ]
        base, head = pair.values(metric)
        undecided = Evidence(metric, base, head, plain_look(base, head), doubt=Reason(Why.ZERO))
        if series is None or head < SMALLEST:
            return undecided
        points = [point for point, against_floor in found if against_floor == series.against_floor]
        if not points:
            return replace(undecided, doubt=Reason(Why.NO_FLOOR))
        value = statistics.median(point.value for point in points)
        return _evidence(pair, series, replace(points[-1], value=value, raw=head), self._rows)


def _evidence(pair: Pair, series: Series, point: Point, rows: int) -> Evidence:
    prediction = predict(series)
    if series.metric != pair.head.metric:
        # A calm history does not show how far a busy machine moves a mean.
        point = replace(point, error=math.hypot(point.error or 0, drift(pair, series.metric)))
    estimate = prediction.estimate(point)
    base = prediction.level
    if series.against_floor:
        base = statistics.median(each.raw for each in prediction.points)
    first, last = (f"{prediction.points[end].date:%Y-%m-%d}" for end in (0, -1))
    details = [Reason(Why.AGAINST_RUNS, base=first, head=last)]
    if prediction.unsettled:
        details.append(Reason(Why.OLDER_THAN_HEAD))
    evidence = Evidence(
        series.metric,
        base,
        point.raw,
        (Look(estimate),),
        Why.BY_HISTORY,
        against_floor=series.against_floor,
        doubt=Reason(Why.SHORT_HISTORY),
        details=tuple(details),
    )
    if prediction.spread is None:
        return evidence
    noise = noise_of(prediction, estimate, rows, pair.is_scheduled)
    if len(series.points) < FEWEST_RUNS:
        noise = Noise(noise.largest) if series.against_floor else _early(series, prediction, rows)
    else:
        percent = max(math.ceil(1000 * (noise.usual - 1)) / 10, series.metric.threshold_percent)
        doubt = _doubt(series, prediction, estimate)
        evidence = replace(evidence, threshold_percent=percent, doubt=doubt)
    excuse = _inherited(series, prediction, estimate, noise)
    excuse = excuse or _disturbed(point, prediction, estimate, noise)
    return replace(evidence, noise=noise, doubt=excuse or evidence.doubt, excuse=excuse)


def _early(series: Series, prediction: Prediction, rows: int) -> Noise:
    """The allowance of two files stands in for an interval, which is vast on so few runs."""
    seen = noise_of(prediction, Estimate(0), rows, is_scheduled=False)
    return Noise(max(seen.largest, 1 + allowance_percent(series.metric) / 100))


def _worse_by(series: Series, log_ratio: float) -> float:
    return -log_ratio if series.metric.higher_is_better else log_ratio


def _doubt(series: Series, prediction: Prediction, estimate: Estimate) -> Reason:
    head = _worse_by(series, estimate.log_ratio)
    as_slow = sum(_worse_by(series, outlier) >= head > 0 for outlier in prediction.outliers)
    return Reason(Why.SEEN_BEFORE, amount=as_slow) if as_slow else Reason(Why.NOISY_HISTORY)


def _disturbed(
    point: Point, prediction: Prediction, estimate: Estimate, noise: Noise
) -> Reason | None:
    """Whether a neighbour that was on the core throughout head may be all of its slowdown."""
    earlier = [each.reference_seconds for each in prediction.points if each.reference_seconds]
    if not earlier or (usual := statistics.median(earlier)) > (point.reference_seconds or 0):
        return None
    is_within_reach = estimate.ratio <= NEIGHBOUR * noise.largest
    was_disturbed = one_was_disturbed([usual, point.reference_seconds])
    return Reason(Why.DISTURBED) if was_disturbed and is_within_reach else None


def _inherited(
    series: Series, prediction: Prediction, estimate: Estimate, noise: Noise
) -> Reason | None:
    """Whether the run before head had most of its slowdown, and the rest may be noise.

    Our own rows have the machine divided out, so there the slowdown is the code's, and it keeps
    failing until the history shows it as the new level.
    """
    previous = series.points[-1]
    head = _worse_by(series, estimate.log_ratio)
    had = _worse_by(series, math.log(previous.value / prediction.level))
    is_past_noise = head > math.log(min(noise.usual, noise.largest))
    if series.against_floor or not is_past_noise:
        return None
    if head - had > min(had, math.log(noise.largest)):
        return None
    return Reason(Why.ALREADY_SLOWER, base=f"{previous.date:%Y-%m-%d}")
