"""Least-squares lines through any stretch of a series whose noise is 1, each in constant time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64] | int

SHORTEST_SLOPE = 10
"""A move that takes fewer runs than this is not slow, so it is fitted as steps."""


@dataclass(frozen=True)
class Line:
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


class Lines:
    """A line slopes only where that lowers its squared error by more than `slope_penalty`."""

    def __init__(self, values: Floats, slope_penalty: float) -> None:
        self._size = len(values)
        self._slope_penalty = slope_penalty
        terms = np.stack([values, values**2, values * np.arange(len(values))])
        self._y, self._yy, self._xy = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))

    def fit(self, start: int, stop: int) -> Line:
        mean, slope, _ = (float(part) for part in self._solve(start, stop))
        size = stop - start
        half = slope * (size - 1) / 2
        return Line(start, stop, mean - half, mean + half, math.sqrt((4 if slope else 1) / size))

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
    left = values - straight @ (straight.T @ values)
    arm = SHORTEST_SLOPE * 3 // 2
    bends = np.maximum(x - x[arm:-arm, np.newaxis], 0)
    bends -= bends @ straight @ straight.T
    gains = (bends @ left) ** 2 / np.sum(bends**2, axis=1)
    return float(left @ left - gains.max(initial=0))
