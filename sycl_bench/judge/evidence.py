"""What an estimator has found out about one metric of one pair of rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sycl_bench.judge.matching import Pair
from sycl_bench.judge.stats.ratios import Estimate
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.results import Metric, Note
from sycl_bench.results.metrics import SMALLEST

# The doubts and caveats that several estimators share.
TOO_WIDE = Note(
    "too_wide",
    "the interval neither shows a slowdown past the threshold nor rules one out",
    "more or calmer measurements, a wider --threshold, or the live gate",
)
ONE_PROCESS = Note(
    "one_process",
    "a side has one process, which gives no interval",
    "runs with two or more processes on each side",
)
DISTURBED = Note(
    "disturbed",
    "the machine was slower throughout one run, which moves this ratio too",
    "runs on a calmer machine, the live gate, or --metric instructions",
)
ANOTHER_ATTEMPT = "another attempt: run the commit again, and gate a folder that holds both results"
"""The remedy for what one run of head leaves in doubt."""
RUN_AGAIN = Note("run_again", "one run cannot tell a move of this size from noise", ANOTHER_ATTEMPT)


@dataclass(frozen=True)
class Noise:
    """The factors by which a row may move between runs of the same code."""

    largest: float
    """Only a move past this is attributed to the code. It already allows for the number of rows."""
    usual: float = math.inf
    """A threshold of at least this has room for the noise, so a ratio within it passes."""


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    base: float
    head: float
    """Both as measured."""
    tests: tuple[InterimTest, ...]
    """Of the ratio head / base, in order. Only data that keeps arriving has more than one."""
    method: Note | None = None
    """How the figures were compared, which is said once for the whole comparison."""
    margin: float | None = None
    """For an estimate with no interval, the factor that it may be off by. None if unknown."""
    noise: Noise | None = None
    """Set where runs differ by more than an interval can show."""
    layout_error: float = 0
    """The standard deviation of a bias that no number of pairs removes, between two builds."""
    of_our_loops: bool = False
    """Whether the row is one of our cases, on which `layout_error` was measured."""
    counts_may_settle: bool = False
    """Whether instruction counts may decide what this leaves open."""
    cannot_pass: bool = False
    """Set where it can show that a row is slower, but never that it is not."""
    against_floor: bool = False
    threshold_percent: float | None = None
    """The default that this row's noise calls for, where it is not the metric's."""
    least_threshold_percent: float = 0
    """Holds whatever the user asks for."""
    doubt: Note | None = None
    """The reason to give if this evidence leaves the row inconclusive."""
    caveat: Note | None = None
    """Shown with the row, whatever its verdict."""
    details: tuple[Note, ...] = ()


Estimator = Callable[[Pair, Metric], Evidence]


def plain_test(base: float, head: float) -> tuple[InterimTest]:
    """The quotient of two figures, with no interval."""
    return (InterimTest(Estimate(math.log(max(head, SMALLEST) / max(base, SMALLEST)))),)


def by_counts(pair: Pair, metric: Metric) -> Evidence:
    """For exact counts, which need no interval."""
    base, head = pair.values(metric)
    for count in (count for count in pair.base.measurements if count.never_zero):
        if count in pair.head.measurements and pair.values(count)[1] == 0 < pair.values(count)[0]:
            doubt = Note(
                "counted_nothing",
                f"head counted no {count.name} instructions at all, so it was not measured",
                "a head whose loop runs the runtime, under the names that are counted",
            )
            return Evidence(metric, base, head, plain_test(base, head), doubt=doubt)
    return Evidence(metric, base, head, plain_test(base, head), margin=1)
