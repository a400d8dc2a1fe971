"""One more run against the latest stable stretch of its series."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sycl_bench.judge.estimators.floor_ratios import DRIFT_PERCENT
from sycl_bench.judge.evidence import Evidence, plain_look
from sycl_bench.judge.history.build import point_of
from sycl_bench.judge.history.prediction import Prediction, predict
from sycl_bench.judge.history.series import Point, Series
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.partners import Floors
from sycl_bench.model import Metric, Reason, RowId, Run, Why
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.sequential import Look

NOISY_SPREADS = 4.5
"""Under a threshold of fewer spreads than this, an unchanged row is often inconclusive."""
WIDEST_PERCENT, WIDEST_SCHEDULER_PERCENT = 10.0, 30.0
STEADY_FREEDOM = 9
"""A spread from fewer runs is too uncertain to widen a threshold on."""
_UNDATED = datetime.min.replace(tzinfo=UTC)


class ByHistory:
    """An estimator for the rows of `head`, from each base row's series by metric."""

    def __init__(self, series: Mapping[tuple[RowId, Metric], Series], head: Sequence[Run]) -> None:
        self._series = series
        self._floors = {id(run): Floors(run.rows) for run in head}

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        series = self._series.get((pair.base.id, metric))
        found = [
            point_of(each, self._floors[id(each.run)], metric, _UNDATED)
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
        return _evidence(pair, series, replace(points[-1], value=value, raw=head))


def _evidence(pair: Pair, series: Series, point: Point) -> Evidence:
    prediction = predict(series)
    if series.metric != pair.head.metric and series.metric in DRIFT_PERCENT:
        # A calm history does not show how far a busy machine moves a mean.
        drift = math.log1p(DRIFT_PERCENT[series.metric][pair.is_scheduled] / 100)
        point = replace(point, error=math.hypot(point.error or 0, drift))
    estimate = prediction.estimate(point)
    sign = -1 if series.metric.higher_is_better else 1
    as_slow = sum(sign * outlier >= sign * estimate.log_ratio for outlier in prediction.outliers)
    base = prediction.level
    if series.against_floor:
        base = statistics.median(each.raw for each in prediction.points)
    first, last = (f"{prediction.points[end].date:%Y-%m-%d}" for end in (0, -1))
    details = [Reason(Why.AGAINST_RUNS, base=first, head=last)]
    if prediction.unsettled:
        details.append(Reason(Why.OLDER_THAN_HEAD))
    return Evidence(
        series.metric,
        base,
        point.raw,
        (Look(estimate),),
        Why.BY_HISTORY,
        against_floor=series.against_floor,
        threshold_percent=_threshold_percent(pair, series.metric, prediction),
        doubt=Reason(Why.SHORT_HISTORY if prediction.spread is None else Why.NOISY_HISTORY),
        excuse=Reason(Why.SEEN_BEFORE, amount=as_slow) if as_slow > 1 else None,
        details=tuple(details),
    )


def _threshold_percent(pair: Pair, metric: Metric, prediction: Prediction) -> float | None:
    """A noisy series widens the default threshold."""
    if prediction.spread is None or prediction.freedom < STEADY_FREEDOM:
        return None
    percent = round(100 * math.expm1(min(NOISY_SPREADS * prediction.spread, 1)), 1)
    widest = WIDEST_SCHEDULER_PERCENT if pair.is_scheduled else WIDEST_PERCENT
    return max(min(percent, widest), metric.threshold_percent)
