"""Seeded series with a known answer, for measuring the change finder and for its tests."""

import math
from collections.abc import Callable

import numpy as np

from sycl_bench.judge.stats.changes import Floats, Segmentation, find_shape

RUNS = 150
NOISE = 0.015
OUTLIERS = 4
PLACES = np.arange(RUNS)

Maker = Callable[[np.random.Generator], Floats]
"""Makes the logarithms of one series."""


def flat(rng: np.random.Generator) -> Floats:
    """Noise, and a few runs that are off by 5 to 50%, two in three of them slow."""
    logs = rng.normal(0, NOISE, RUNS)
    sizes = np.log1p(rng.uniform(0.05, 0.5, OUTLIERS)) * rng.choice([1, 1, -1], OUTLIERS)
    logs[rng.choice(RUNS, OUTLIERS, replace=False)] += sizes
    return logs


def drifting(rng: np.random.Generator) -> Floats:
    return flat(rng) + np.linspace(0, math.log(1.1), RUNS)


def ramp(rng: np.random.Generator) -> Floats:
    return flat(rng) + math.log(1.15) * np.clip((PLACES - 50) / 50, 0, 1)


def wave(rng: np.random.Generator) -> Floats:
    return flat(rng) + 0.05 * np.sin(PLACES / 20)


def wandering(rng: np.random.Generator) -> Floats:
    """Each run keeps half of the noise of the run before."""
    logs = rng.normal(0, NOISE * math.sqrt(0.75), RUNS)
    for index in range(1, RUNS):
        logs[index] += logs[index - 1] / 2
    return logs


def shapes(make: Maker, count: int, seed: int = 0) -> list[Segmentation]:
    rng = np.random.default_rng(seed)
    return [find_shape(np.exp(make(rng)).tolist()) for _ in range(count)]


def false_alarms(make: Maker, count: int, seed: int = 0) -> int:
    """How many of `count` series with no step get a change point."""
    return sum(bool(shape.steps) for shape in shapes(make, count, seed))


def placed(make: Maker, count: int, seed: int = 0, percent: float = 5) -> int:
    """How many of `count` series have a step, up or down at any run, found within two runs."""
    rng = np.random.default_rng(seed)
    hits = 0
    for _ in range(count):
        at = rng.integers(5, RUNS - 4)
        step = math.log1p(percent / 100) * rng.choice([1, -1]) * (at <= PLACES)
        shape = find_shape(np.exp(make(rng) + step).tolist())
        hits += any(abs(found.index - at) <= 2 for found in shape.steps)
    return hits
