"""Steps and drift in a sequence of positive figures.

The work is done on logarithms. ruptures proposes the places where the level moves. It can only
fit level stretches, so it cuts a slope into a staircase; the proposals are then thinned with
lines that may slope, and a cut is a step only where the lines on its two sides do not meet.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64] | int

# These were chosen, and no fit is recorded. `tools history` gives their error rates on simulated
# series. They steer what `history` lists, and no verdict of a gate.
SHORTEST_STRETCH = 3
"""Fewer runs at a new level than this are outliers."""
FEWEST_RUNS = 2 * SHORTEST_STRETCH
SHORTEST_SLOPE = 10
"""A move that takes fewer runs than this is not slow, so it is fitted as steps."""
OUTLIER_SIGMAS = 3.0
"""The Hampel filter's limit, in standard deviations."""
STEP_SIGMAS = 4.0
"""How many standard errors apart the lines must be at a step."""
JUMP_SIGMAS = 5.0
"""How many standard deviations off the level the last run must be to be pointed out."""
NEARBY = 60
"""The runs on each side of a cut on which a step is tested against a bend."""
BEND_MARGIN = 6.0
"""Beside a slope, a step must fit those runs better than a bend by this squared error."""
SLOPE_PENALTY = 2.0
"""In that test, a line slopes only where this much squared error is saved."""
REFITS = 5
"""The most fits, each with the last one's residual variance. Without this limit, one series of
Intel's history in docs/calibration.md loses two steps of 17% to the noise estimate."""
WINDOW = 600
"""PELT is quadratic on a level series, so a long one is searched in overlapping windows."""


@dataclass(frozen=True)
class FittedLine:
    start: int
    stop: int
    first: float
    last: float
    end_error: float
    """The standard error of `first` and of `last`."""

    @property
    def size(self) -> int:
        return self.stop - self.start

    def values(self) -> Floats:
        return np.linspace(self.first, self.last, self.size)


class LineFitter:
    """A line slopes only where that lowers its squared error by more than `slope_penalty`."""

    def __init__(self, values: Floats, slope_penalty: float) -> None:
        self._size = len(values)
        self._slope_penalty = slope_penalty
        terms = np.stack([values, values**2, values * np.arange(len(values))])
        self._y, self._yy, self._xy = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))

    def fit(self, start: int, stop: int) -> FittedLine:
        mean, slope, _ = (float(part) for part in self._solve(start, stop))
        size = stop - start
        half = slope * (size - 1) / 2
        return FittedLine(
            start, stop, mean - half, mean + half, math.sqrt((4 if slope else 1) / size)
        )

    def cost(self, start: Indices, stop: Indices) -> Floats:
        return self._solve(start, stop)[2]

    def best_cuts(self, proposals: Sequence[int], penalty: float) -> list[int]:
        """The cheapest subset of `proposals` at `penalty` a cut, with both ends of the series."""
        places = np.array([0, *proposals, self._size])
        totals = np.zeros(len(places))
        previous = [0] * len(places)
        for end in range(1, len(places)):
            options = totals[:end] + self.cost(places[:end], int(places[end]))
            previous[end] = int(np.argmin(options))
            totals[end] = options[previous[end]] + penalty
        path = [len(places) - 1]
        while path[-1]:
            path.append(previous[path[-1]])
        return [int(places[index]) for index in reversed(path)]

    def _solve(self, start: Indices, stop: Indices) -> tuple[Floats, Floats, Floats]:
        """The mean, the slope and the penalised squared error."""
        size = np.asarray(stop - start, dtype=float)
        total = self._y[stop] - self._y[start]
        level_error = self._yy[stop] - self._yy[start] - total**2 / size
        covariance = self._xy[stop] - self._xy[start] - total * (start + stop - 1) / 2
        slope = covariance / np.maximum(size * (size**2 - 1) / 12, 1)
        gain = np.where(size >= SHORTEST_SLOPE, slope * covariance - self._slope_penalty, 0)
        return total / size, np.where(gain > 0, slope, 0), level_error - np.maximum(gain, 0)


def bent_line_error(values: Floats) -> float:
    """The squared error of the best unbroken line with at most one bend, away from its ends."""
    x = np.arange(len(values), dtype=float)
    straight = np.linalg.qr(np.stack([np.ones_like(x), x], axis=1))[0]
    residuals = values - straight @ (straight.T @ values)
    arm = SHORTEST_SLOPE * 3 // 2
    bends = np.maximum(x - x[arm:-arm, np.newaxis], 0)
    bends -= bends @ straight @ straight.T
    gains = (bends @ residuals) ** 2 / np.sum(bends**2, axis=1)
    return float(residuals @ residuals - gains.max(initial=0))


@dataclass(frozen=True)
class ChangePoint:
    index: int
    ratio: float


@dataclass(frozen=True)
class Stretch:
    """`values[start:stop]`, which lie along one line. The line is level unless they drift."""

    start: int
    stop: int
    first: float
    """The line's value at the first of them."""
    last: float


@dataclass(frozen=True)
class Segmentation:
    stretches: tuple[Stretch, ...]
    steps: tuple[ChangePoint, ...] = ()
    drift: float | None = None
    jump: ChangePoint | None = None
    """Where the last values left the level, if they are too few to be a step."""


def find_shape(values: Sequence[float], smallest_percent: float = 1.0) -> Segmentation:
    """Steps and drift under `smallest_percent` are not reported, however clear they are."""
    logs = np.log(np.asarray(values, dtype=float))
    smallest = math.log1p(smallest_percent / 100)
    if len(logs) < FEWEST_RUNS:
        level = math.exp(np.median(logs))
        return Segmentation(
            (Stretch(0, len(logs), level, level),), jump=_early_jump(logs, smallest)
        )
    centre = float(np.median(logs))
    sigma = max(noise(logs), smallest / 10)
    scaled = without_outliers(logs - centre, sigma) / sigma
    lines, inflation = _fit(scaled)
    steps = [
        ChangePoint(after.start, math.exp((after.first - before.last) * sigma))
        for before, after in pairwise(lines)
        if abs(after.first - before.last) * sigma >= smallest
        and _is_step(scaled, before, after, inflation)
    ]
    moved = (lines[-1].last - lines[0].first) * sigma - sum(math.log(s.ratio) for s in steps)
    stretches = (
        Stretch(x.start, x.stop, *(math.exp(centre + y * sigma) for y in (x.first, x.last)))
        for x in lines
    )
    drifts = abs(moved) >= max(smallest, sigma * math.sqrt(inflation))
    jump = _jump(logs, centre + lines[-1].last * sigma, max(JUMP_SIGMAS * sigma, smallest))
    return Segmentation(tuple(stretches), tuple(steps), math.exp(moved) if drifts else None, jump)


def _jump(logs: Floats, level: float, least: float) -> ChangePoint | None:
    """The last one or two values, if they lie more than `least` to one side of `level`."""
    before, last = logs[-2:] - level
    if abs(last) <= least:
        return None
    both = abs(before) > least and before * last > 0
    return ChangePoint(len(logs) - (2 if both else 1), math.exp(last))


def _early_jump(logs: Floats, smallest: float) -> ChangePoint | None:
    """In a series that is too short to fit, against its first values."""
    if len(logs) <= SHORTEST_STRETCH:
        return None
    first = logs[:SHORTEST_STRETCH]
    least = max(JUMP_SIGMAS * float(np.ptp(first)), smallest)
    return _jump(logs, float(np.median(first)), least)


def noise(logs: Floats) -> float:
    """The run-to-run standard deviation, from neighbours, so that steps and drift add nothing."""
    gaps = np.abs(np.diff(logs))
    # The median gap is 0 where figures are rounded coarsely, so a higher quantile backs it up.
    rough = max(np.median(gaps) / 0.674, np.quantile(gaps, 0.85, method="lower") / 2)
    return math.sqrt(np.mean(gaps[gaps <= 3.5 * rough] ** 2) / 2)


def without_outliers(logs: Floats, sigma: float) -> Floats:
    """A Hampel filter: a running median keeps a step's edge and ignores a short excursion."""
    reach = SHORTEST_STRETCH - 1
    windows = sliding_window_view(logs, 2 * reach + 1)
    windows = np.pad(windows, ((reach, reach), (0, 0)), mode="edge")
    near = np.abs(windows - np.median(windows, axis=1, keepdims=True)) <= OUTLIER_SIGMAS * sigma
    usual = np.mean(windows, axis=1, where=near)
    return np.where(np.abs(logs - usual) > OUTLIER_SIGMAS * sigma, usual, logs)


def _fit(scaled: Floats) -> tuple[list[FittedLine], float]:
    """The lines, and the factor by which correlated noise inflated their penalties."""
    penalty = 3 * math.log(max(len(scaled), 150))
    proposals = _proposals(scaled, penalty / 2)
    inflation = 1.0
    for _ in range(REFITS):
        fitter = LineFitter(scaled, slope_penalty=penalty * inflation * 2 / 3)
        lines = [
            fitter.fit(*ends) for ends in pairwise(fitter.best_cuts(proposals, penalty * inflation))
        ]
        if (found := _long_run_variance(scaled, lines)) <= inflation * 1.05:
            break
        inflation = found
    return lines, inflation


def _long_run_variance(scaled: Floats, lines: Sequence[FittedLine]) -> float:
    """The long-run variance of the residuals, taken as a first-order autoregression.

    A machine is often slow for several runs on end, and such runs are not independent evidence.
    """
    residuals = scaled - np.concatenate([line.values() for line in lines])
    if len(residuals) < 2 * SHORTEST_SLOPE or not residuals.any():
        return 1.0
    # Every fitted line hides some correlation; one standard error of it is put down to chance.
    correction = (2 * len(lines) - math.sqrt(len(residuals))) / len(residuals)
    lag_one = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    correlation = min(max(lag_one + correction, 0), 0.8)
    if correlation == 0:
        return 1.0
    return float(np.mean(residuals**2)) * (1 + correlation) / (1 - correlation)


def _proposals(scaled: Floats, penalty: float) -> list[int]:
    from ruptures import KernelCPD  # Slow to import, and only a history needs it.

    found: set[int] = set()
    for start in range(0, max(len(scaled) - WINDOW // 3, 1), WINDOW * 2 // 3):
        search = KernelCPD("linear", min_size=SHORTEST_STRETCH).fit(scaled[start : start + WINDOW])
        found.update(start + int(cut) for cut in search.predict(pen=penalty)[:-1])
    return sorted(found)


def _is_step(scaled: Floats, before: FittedLine, after: FittedLine, inflation: float) -> bool:
    """The lines are clearly apart, and no unbroken line with a bend fits as well as they do."""
    error = math.hypot(before.end_error, after.end_error)
    if abs(after.first - before.last) < STEP_SIGMAS * error:
        return False
    if min(before.size, after.size) < SHORTEST_SLOPE:
        return True
    start, stop = max(before.start, after.start - NEARBY), min(after.stop, after.start + NEARBY)
    nearby, cut = scaled[start:stop], after.start - start
    fitter = LineFitter(nearby, slope_penalty=SLOPE_PENALTY)
    broken = float(fitter.cost(0, cut) + fitter.cost(cut, len(nearby)))
    level = before.first == before.last and after.first == after.last
    return bent_line_error(nearby) - broken > (0 if level else BEND_MARGIN * inflation)
