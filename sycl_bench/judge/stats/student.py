"""Quantiles of Student's t. Importing scipy for them would double the time of most commands."""

import math
from functools import lru_cache
from itertools import count
from statistics import NormalDist

_AS_NORMAL = 1e6
_PRECISION, _LAST_STEP = 1e-10, 1e-6


@lru_cache(maxsize=4096)
def critical_value(freedom: float, alpha: float) -> float:
    """The size that t exceeds, in either direction, with probability `alpha`."""
    t = -NormalDist().inv_cdf(alpha / 2)
    if freedom > _AS_NORMAL:
        return t
    log_scale = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.lgamma(0.5)
    # Newton's method, on logarithms, in which the tail is nearly a straight line.
    while True:
        x = freedom / (freedom + t * t)
        slope = 2 * math.exp(log_scale + (freedom * math.log(x) - math.log1p(freedom / t**2)) / 2)
        if t * t > 3:
            tail = slope / freedom * _beta_fraction(freedom / 2, 0.5, x)
        else:
            tail = 1 - slope * _beta_fraction(0.5, freedom / 2, 1 - x)
        step = min(math.log(tail / alpha) * tail / slope, 1)
        t *= math.exp(step)
        if abs(step) < _LAST_STEP:
            return t


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function, by Lentz's method."""
    value, above, below = 1.0, 1.0, 0.0
    for index in count(1):
        m = index // 2
        top = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = top * x / ((a + index - 1) * (a + index))
        above, below = 1 + term / above, 1 / (1 + term * below)
        value *= above * below
        if abs(above * below - 1) < _PRECISION and index % 2:
            break
    return 1 / value
