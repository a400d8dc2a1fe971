"""What an estimator has found out about one metric of one pair of rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sycl_bench.judge.matching import Pair
from sycl_bench.judge.stats.ratios import Estimate
from sycl_bench.judge.stats.sequential import Look
from sycl_bench.results import Metric, Reason, Why
from sycl_bench.results.metrics import SMALLEST


@dataclass(frozen=True)
class Noise:
    """The factors by which a row may move between runs of the same code."""

    largest: float
    """Only a move past this is laid on the code. It already allows for the number of rows."""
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
    cannot_pass: bool = False
    """Set where it can show that a row is slower, but never that it is not."""
    against_floor: bool = False
    threshold_percent: float | None = None
    """The default that this row's noise calls for, where it is not the metric's."""
    least_threshold_percent: float = 0
    """Holds whatever the user asks for."""
    doubt: Reason | None = None
    """What is lacking, should it not be enough for a verdict."""
    caveat: Reason | None = None
    """To be said with any verdict."""
    details: tuple[Reason, ...] = ()


Estimator = Callable[[Pair, Metric], Evidence]


def plain_look(base: float, head: float) -> tuple[Look]:
    """The quotient of two figures, with no interval."""
    return (Look(Estimate(math.log(max(head, SMALLEST) / max(base, SMALLEST)))),)


def by_counts(pair: Pair, metric: Metric) -> Evidence:
    """For exact counts, which need no interval."""
    base, head = pair.values(metric)
    for count in (count for count in pair.base.measurements if count.never_zero):
        if count in pair.head.measurements and pair.values(count)[1] == 0 < pair.values(count)[0]:
            doubt = Reason(Why.COUNTED_NOTHING, count.name)
            return Evidence(metric, base, head, plain_look(base, head), doubt=doubt)
    return Evidence(metric, base, head, plain_look(base, head), margin=1)
