"""Looking at pairs of processes as they arrive, within one error rate for all looks together."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from sycl_bench.stats.ratios import ALPHA, Estimate

FEWEST_PAIRS = 5
_GROWTH = 1.2
_PASSING_ALPHA = 0.01
"""Successive looks share most of their pairs. So over the 20 looks at up to 200 pairs, a row that
lies exactly at its threshold still passes less than one time in twenty."""
_ALARM_ALPHA = 0.0005
"""A gate that runs after every build meets the same code far more often than a regression."""


@dataclass(frozen=True)
class Look:
    """An estimate, with the error rates that may be spent on it."""

    estimate: Estimate
    alpha: float = ALPHA
    """For showing that a row is no slower."""
    alarm_alpha: float = ALPHA
    """For showing that it has changed."""
    pairs: int = 0
    binding: bool = True
    """False between the planned looks, where the estimate may be shown and decides nothing."""


def planned_looks() -> Iterator[int]:
    """The numbers of pairs at which to look: 5, 6, 8, 10, 12, 15, 18..."""
    pairs = FEWEST_PAIRS
    while True:
        yield pairs
        pairs = math.ceil(pairs * _GROWTH)


def is_planned(pairs: int) -> bool:
    return pairs == next(each for each in planned_looks() if each >= pairs)


def looks(
    logs: Sequence[float],
    final: bool,
    estimator: Callable[[Sequence[float]], Estimate],
) -> tuple[Look, ...]:
    """`logs` holds a log ratio for each pair. The last look takes them all.

    A `final` look need not be planned. It is the last chance to show a change, and so may spend as
    much on that as on passing.
    """
    earlier = takewhile(lambda pairs: pairs < len(logs), planned_looks())
    found = [Look(estimator(logs[:n]), _PASSING_ALPHA, _ALARM_ALPHA, n) for n in earlier]
    binding = is_planned(len(logs)) or (final and len(logs) >= FEWEST_PAIRS)
    alarm_alpha = _PASSING_ALPHA if final else _ALARM_ALPHA
    return (*found, Look(estimator(logs), _PASSING_ALPHA, alarm_alpha, len(logs), binding))


def pairs_needed(look: Look, threshold_percent: float) -> int:
    """Roughly how many pairs would settle a row, if its estimate and its spread held."""
    log_ratio = look.estimate.log_ratio
    room = math.log1p(threshold_percent / 100) - log_ratio
    distance = room if room > 0 else log_ratio
    if look.estimate.standard_error is None or look.pairs < FEWEST_PAIRS or distance == 0:
        return 2 * max(FEWEST_PAIRS, look.pairs)
    reach = look.estimate.reach(look.alpha if room > 0 else look.alarm_alpha)
    return math.ceil(look.pairs * max((reach / distance) ** 2, _GROWTH))
