"""Where the next run of a series should fall if nothing changes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sycl_bench.judge.history.series import Point, Series
from sycl_bench.stats.changes import SHORTEST_STRETCH, noise
from sycl_bench.stats.lines import Floats
from sycl_bench.stats.ratios import Estimate

LEVEL_RUNS = 20
"""The level comes from at most this many runs of the last stretch."""
SPREAD_RUNS = 60
"""The spread comes from this many runs, each taken against the line of its own stretch."""
TAIL_RUNS = 120
"""Outliers are rare, so they are remembered for longer."""
OUTLIER_SPREADS = 4.0
FEWEST_FOR_OUTLIERS = 10


@dataclass(frozen=True)
class Prediction:
    level: float
    """In the series' unit."""
    points: tuple[Point, ...]
    """The runs that `level` rests on."""
    spread: float | None
    """The run-to-run standard deviation of log(value). None where there are too few runs."""
    freedom: int
    sloping: bool
    outliers: tuple[float, ...]
    """The log ratios to their line of recent runs that strayed from it and came back."""
    strays: tuple[float, ...]
    """How far each run lay from its line, either way, as a logarithm. Oldest first."""
    unsettled: int
    """How many of the very last runs are off the level: too few to be a change yet."""

    def estimate(self, point: Point) -> Estimate:
        """point / level, with a prediction interval: one more run varies as the others did."""
        log_ratio = math.log(point.value / self.level)
        if self.spread is None:
            return Estimate(log_ratio)
        of_level = self.spread * math.sqrt((4 if self.sloping else 1) / len(self.points))
        of_point = max(self.spread, point.error or 0)
        return Estimate(log_ratio, math.hypot(of_level, of_point), self.freedom)


def predict(series: Series) -> Prediction:
    points, last = series.points[-SPREAD_RUNS:], series.stretches[-1]
    skipped = len(series.points) - len(points)
    stretches = [stretch for stretch in series.stretches if stretch.stop > skipped]
    remembered = _off_line(series, TAIL_RUNS)
    left = remembered[-SPREAD_RUNS:]
    usual = _usual(left)

    # Our rows do not compare across drivers. Other tools' do, and a driver may last only days.
    driver = points[-1].system.driver
    in_stretch = range(max(last.start - skipped, 0), len(points))
    comparable = [
        i for i in in_stretch if not series.id.is_case or points[i].system.driver == driver
    ]
    chosen = ([i for i in comparable if usual[i]] or comparable)[-LEVEL_RUNS:]

    freedom = int(usual.sum()) - sum(1 if s.first == s.last else 2 for s in stretches)
    squares = float(np.sum((left[usual] - np.mean(left[usual])) ** 2)) if usual.any() else 0
    settled = int(np.flatnonzero(usual).max(initial=-1)) + 1
    # The last runs may be the start of a new level, so they are not yet noise.
    trailing = len(left) - settled if settled else 0
    return Prediction(
        level=last.last * math.exp(np.mean(left[chosen])),
        points=tuple(points[i] for i in chosen),
        spread=math.sqrt(squares / freedom) if freedom >= SHORTEST_STRETCH - 1 else None,
        freedom=freedom,
        sloping=last.first != last.last,
        outliers=tuple(left[:settled][~usual[:settled]].tolist()),
        strays=tuple(np.abs(remembered[: len(remembered) - trailing]).tolist()),
        unsettled=len(points) - 1 - chosen[-1],
    )


def _off_line(series: Series, count: int) -> Floats:
    """The log ratio of each of the last `count` runs to the line of its stretch."""
    values = [point.value for point in series.points[-count:]]
    stretches = (s for s in series.stretches if s.stop > len(series.points) - count)
    line = np.concatenate([np.geomspace(s.first, s.last, s.stop - s.start) for s in stretches])
    return np.log(values / line[-len(values) :])


def _usual(left: Floats) -> NDArray[np.bool_]:
    if len(left) < FEWEST_FOR_OUTLIERS:
        return np.full(len(left), True)
    scale = max(noise(left), float(np.median(np.abs(left))) / 0.674, 1e-9)
    return np.abs(left) <= OUTLIER_SPREADS * scale
