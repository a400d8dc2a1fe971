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

from sycl_bench.analysis.lines import Floats, Line, Lines
from sycl_bench.analysis.series import Stretch

SHORTEST_STRETCH = 3
"""Fewer runs at a new level than this are outliers."""
OUTLIER_SIGMAS = 3.0
STEP_SIGMAS = 4.0
"""How many standard errors apart the lines must be at a step."""
WINDOW = 600
"""PELT is quadratic on a level series, so a long one is searched in overlapping windows."""


@dataclass(frozen=True)
class Step:
    index: int
    ratio: float


@dataclass(frozen=True)
class Shape:
    stretches: tuple[Stretch, ...]
    steps: tuple[Step, ...] = ()
    drift: float | None = None


def find_shape(values: Sequence[float], smallest_percent: float = 1.0) -> Shape:
    """Steps and drift under `smallest_percent` are not reported, however clear they are."""
    logs = np.log(np.asarray(values, dtype=float))
    if len(logs) < 2 * SHORTEST_STRETCH:
        level = math.exp(np.median(logs))
        return Shape((Stretch(0, len(logs), level, level),))
    smallest = math.log1p(smallest_percent / 100)
    centre = float(np.median(logs))
    sigma = max(noise(logs), smallest / 10)
    scaled = without_outliers(logs - centre, sigma) / sigma
    lines = _fit(scaled)
    steps = [
        Step(after.start, math.exp((after.first - before.last) * sigma))
        for before, after in pairwise(lines)
        if _is_step(before, after, smallest / sigma)
    ]
    moved = (lines[-1].last - lines[0].first) * sigma - sum(math.log(s.ratio) for s in steps)
    stretches = (
        Stretch(x.start, x.stop, *(math.exp(centre + y * sigma) for y in (x.first, x.last)))
        for x in lines
    )
    drifts = abs(moved) >= max(smallest, sigma)
    return Shape(tuple(stretches), tuple(steps), math.exp(moved) if drifts else None)


def noise(logs: Floats) -> float:
    """The run-to-run standard deviation, from neighbours, so that steps and drift add nothing."""
    gaps = np.abs(np.diff(logs))
    rough = 1.4826 * np.median(gaps)
    return math.sqrt(np.mean(gaps[gaps <= 3.5 * rough] ** 2) / 2)


def without_outliers(logs: Floats, sigma: float) -> Floats:
    """A Hampel filter: a running median keeps a step's edge and ignores a short excursion."""
    reach = SHORTEST_STRETCH - 1
    medians = np.median(sliding_window_view(logs, 2 * reach + 1), axis=1)
    medians = np.pad(medians, reach, mode="edge")
    return np.where(np.abs(logs - medians) > OUTLIER_SIGMAS * sigma, medians, logs)


def _fit(scaled: Floats) -> list[Line]:
    penalty = 3 * math.log(max(len(scaled), 150))
    lines = Lines(scaled, slope_penalty=penalty * 2 / 3)
    cuts = lines.best_cuts(_proposals(scaled, penalty / 2), penalty)
    return [lines.fit(a, b) for a, b in pairwise(cuts)]


def _proposals(scaled: Floats, penalty: float) -> list[int]:
    from ruptures import KernelCPD  # Slow to import, and only a history needs it.

    found: set[int] = set()
    for start in range(0, max(len(scaled) - WINDOW // 3, 1), WINDOW * 2 // 3):
        search = KernelCPD("linear", min_size=SHORTEST_STRETCH).fit(scaled[start : start + WINDOW])
        found.update(start + int(cut) for cut in search.predict(pen=penalty)[:-1])
    return sorted(found)


def _is_step(before: Line, after: Line, smallest: float) -> bool:
    error = math.hypot(before.end_error, after.end_error)
    return abs(after.first - before.last) >= max(smallest, STEP_SIGMAS * error)
