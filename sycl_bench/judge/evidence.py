"""What an estimator has found out about one metric of one pair of rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric, Reason, Why
from sycl_bench.model.metrics import SMALLEST
from sycl_bench.stats.ratios import Estimate
from sycl_bench.stats.sequential import Look


@dataclass(frozen=True)
class Noise:
    """The factors by which a row may move between runs of the same code."""

    largest: float
    """Only a move past this is the code's. It already allows for the number of rows."""
    usual: float = math.inf
    """A threshold of at least this has room for the noise, so a ratio within it passes."""


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    base: float
    head: float
    """Both as measured."""
    looks: tuple[Look, ...]
    """At head / base, in order. Only data that keeps arriving has more than one."""
    method: Why | None = None
    margin: float | None = None
    """For an estimate with no interval, the factor that it may be off by. None if unknown."""
    noise: Noise | None = None
    """Set where runs differ by more than an interval can show."""
    against_floor: bool = False
    threshold_percent: float | None = None
    """The default that this row's noise calls for, where it is not the metric's."""
    least_threshold_percent: float = 0
    """Holds whatever the user asks for."""
    doubt: Reason | None = None
    """What is lacking, should it not be enough for a verdict."""
    caveat: Reason | None = None
    """To be said with any verdict."""
    excuse: Reason | None = None
    """Why a head that looks slower may not be."""
    details: tuple[Reason, ...] = ()


Estimator = Callable[[Pair, Metric], Evidence]


def plain_look(base: float, head: float) -> tuple[Look]:
    """The quotient of two figures, with no interval."""
    return (Look(Estimate(math.log(max(head, SMALLEST) / max(base, SMALLEST)))),)
