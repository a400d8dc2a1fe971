"""How far a series' next run may stray by itself, as one of many rows that are judged together."""

import math
from collections.abc import Sequence

from sycl_bench.judge.evidence import Noise
from sycl_bench.judge.history.prediction import Prediction
from sycl_bench.stats.ratios import Estimate
from sycl_bench.stats.tails import reach

FAILING_CHANCE, DOUBTING_CHANCE = 0.02, 0.2
"""That noise alone takes any row of a file past its largest move, and past its usual one."""
SPREADS = 4.5
"""A move of fewer standard deviations than this never fails a row."""
SMALL_PERCENT, SMALL_SCHEDULER_PERCENT = 10.0, 30.0
"""A move below this is either clear of the noise or usual. A larger one may be in doubt."""
BROKEN_FACTOR, BROKEN_RUNS = 2, 10
"""A single run that is off by more than this factor counts for only this many runs."""
_WIDEST_LOG = 100


def noise_of(prediction: Prediction, estimate: Estimate, rows: int, is_scheduled: bool) -> Noise:
    """`estimate` is head's against `prediction`. The noise is no narrower than its interval."""
    failing, doubting = FAILING_CHANCE / rows, DOUBTING_CHANCE / rows
    floor = SPREADS * (prediction.spread or 0)
    strays = _without_broken_run(prediction.strays)
    largest = max(floor, estimate.reach(failing), reach(strays, failing))
    # From the second largest, so that one outlier does not let every later slowdown pass.
    usual = max(floor, estimate.reach(doubting), reach(strays, doubting, rank=2))
    small = math.log1p((SMALL_SCHEDULER_PERCENT if is_scheduled else SMALL_PERCENT) / 100)
    if rows * (1 + len(prediction.outliers)) < DOUBTING_CHANCE * len(strays):
        usual = floor  # An outlier in so small a file is rare enough to be worth another run.
    usual = min(max(usual, small), largest)
    return Noise(*(math.exp(min(each, _WIDEST_LOG)) for each in (largest, usual)))


def _without_broken_run(strays: Sequence[float]) -> Sequence[float]:
    """A machine's troubles come together, but one that is long over must not blind a row."""
    broken = [index for index, each in enumerate(strays) if each > math.log(BROKEN_FACTOR)]
    if len(broken) != 1 or broken[0] >= len(strays) - BROKEN_RUNS:
        return strays
    return sorted(strays)[:-1]
