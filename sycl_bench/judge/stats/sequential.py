"""A group sequential test: pairs of processes are tested as they arrive, within one error rate."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sycl_bench.judge.stats.ratios import ALPHA, Estimate, mean_of, variance

FEWEST_PAIRS = 5
"""The pairs at the first test. Chosen, not fitted."""
# The next three were set together, when the live gate was calibrated at a threshold of 1%.
_GROWTH = 1.2
"""The factor by which the number of pairs grows from one test to the next."""
_PASSING_ALPHA = 0.01
"""Successive tests share most of their pairs. So over the 20 tests at up to 200 pairs, a row that
lies exactly at its threshold still passes less than one time in twenty."""
_ALARM_ALPHA = 0.0005
"""Far smaller, since a gate that runs after every build meets unchanged code far more often than a
regression."""
FAR_WORSE = math.log(1.25)
_LEAST_DEVIATION, _LEAST_DEVIATION_OF_A_ROUND, _FREEDOM_OF_LEAST = 0.03, 0.08, 3
"""A few pairs may agree by chance, so their spread is taken as this at least, which stands for
three more. Chosen so that two pairs fail one doubled command, and not fitted."""


@dataclass(frozen=True)
class InterimTest:
    """An estimate, with the error rates that may be spent on it. A fixed sample has one test."""

    estimate: Estimate
    alpha: float = ALPHA
    """For showing that a row is no slower."""
    alarm_alpha: float = ALPHA
    """For showing that it has changed."""
    pairs: int = 0
    binding: bool = True
    """False between the planned tests, where the estimate may be shown and decides nothing."""
    with_outliers: Estimate | None = None
    """The plain mean, where `estimate` may have set some pairs aside."""


@dataclass(frozen=True)
class Schedule:
    """The numbers of pairs at which to test: 5, 6, 8, 10, 12, 15, 18..., from `first` on."""

    first: int = FEWEST_PAIRS
    final: bool = False
    """Whether no more pairs will come. That test need not be planned. It is the last chance to
    show a change, and so may spend as much on that as on passing."""

    def next_test(self, pairs: int) -> int:
        return next(planned for planned in self._planned() if planned > pairs)

    def tests(
        self, logs: Sequence[float], robust: Callable[[Sequence[float]], Estimate] | None = None
    ) -> tuple[InterimTest, ...]:
        """`logs` holds a log ratio for each pair. The last test takes them all."""

        def test(pairs: int, alarm_alpha: float, binding: bool) -> InterimTest:
            mean = mean_of(logs[:pairs])
            estimate = robust(logs[:pairs]) if robust else mean
            return InterimTest(estimate, _PASSING_ALPHA, alarm_alpha, pairs, binding, mean)

        pairs = len(logs)
        earlier = takewhile(lambda planned: planned < pairs, self._planned())
        binding = self.next_test(pairs - 1) == pairs or (self.final and pairs >= FEWEST_PAIRS)
        last = test(pairs, _PASSING_ALPHA if self.final else _ALARM_ALPHA, binding)
        return (*(test(planned, _ALARM_ALPHA, True) for planned in earlier), last)

    def _planned(self) -> Iterator[int]:
        yield self.first
        pairs = FEWEST_PAIRS
        while True:
            pairs = math.ceil(pairs * _GROWTH)
            if pairs > self.first:
                yield pairs


def early_alarm(logs: Sequence[float], rounds: int, higher_is_better: bool) -> InterimTest | None:
    """A test of two to four pairs with `rounds` each, if every one is far worse."""
    if len(logs) < 2 or min(-each if higher_is_better else each for each in logs) < FAR_WORSE:
        return None
    least = max(_LEAST_DEVIATION, _LEAST_DEVIATION_OF_A_ROUND / math.sqrt(rounds))
    error = max(math.sqrt(variance(logs)), least) / math.sqrt(len(logs))
    estimate = Estimate(statistics.fmean(logs), error, len(logs) - 1 + _FREEDOM_OF_LEAST)
    return InterimTest(estimate, _PASSING_ALPHA, _ALARM_ALPHA, len(logs))


def pairs_needed(test: InterimTest, threshold_percent: float, higher_is_better: bool) -> int:
    """Roughly how many pairs would settle a row, if its estimate and its spread held."""
    log_cost = -test.estimate.log_ratio if higher_is_better else test.estimate.log_ratio
    room = math.log1p(threshold_percent / 100) - log_cost
    distance = room if room > 0 else log_cost
    if test.estimate.standard_error is None or test.pairs < FEWEST_PAIRS or distance == 0:
        return 2 * max(FEWEST_PAIRS, test.pairs)
    reach = test.estimate.reach(test.alpha if room > 0 else test.alarm_alpha)
    return math.ceil(test.pairs * max((reach / distance) ** 2, _GROWTH))


def rarest_seen(pairs: int) -> float:
    """The share of processes that a fault must hit to show in these pairs 19 times in 20."""
    return float(1 - ALPHA ** (1 / pairs))
