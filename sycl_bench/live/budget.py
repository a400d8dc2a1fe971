"""How long a live gate may measure, and how many more pairs of processes that allows."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

LEAST_BUDGET_SECONDS = 55.0
_FAIR_PAIRS = 20
"""Without a budget, a gate may take as long as this many of its first pair. Later pairs have fewer
rows, so an undecided one gets more."""


class BudgetSpent(Exception):
    """The budget that the user gave has run out in the middle of a pair."""


def seconds_until(deadline: float, at_most: float) -> float:
    """Raises BudgetSpent once it has passed."""
    if (left := deadline - time.monotonic()) <= 0:
        raise BudgetSpent
    return min(left, at_most)


@dataclass(frozen=True)
class Limits:
    budget_seconds: float | None = None
    """None leaves it to how long a pair takes."""
    min_pairs: int | None = None
    """Holds whatever the budget."""
    max_pairs: int | None = None
    stops_on_failure: bool = True

    @property
    def bounds_pairs(self) -> bool:
        return bool(self.min_pairs or self.max_pairs)


class Budget:
    def __init__(self, limits: Limits, pairs_at_once: int, clock: Callable[[], float]) -> None:
        self.limits, self._pairs_at_once, self._clock = limits, pairs_at_once, clock
        self._began = clock()
        given = limits.budget_seconds
        self.is_given = given is not None
        self.seconds = LEAST_BUDGET_SECONDS if given is None else given
        self.deadline = math.inf if given is None else time.monotonic() + given
        """When even a pair that has begun must stop."""
        self.pairs = 0
        """Those that were completed."""
        self.seconds_a_pair = 0.0
        """Of the latest pairs."""

    @property
    def seconds_spent(self) -> float:
        return self._clock() - self._began

    @property
    def seconds_left(self) -> float:
        return self.seconds - self.seconds_spent

    def fit_to_first_pair(self) -> None:
        if not self.is_given:
            self.seconds = max(self.seconds, _FAIR_PAIRS * self.seconds_a_pair)

    def affordable_pairs(self) -> int:
        steps = self.seconds_left / (self.seconds_a_pair * self._pairs_at_once)
        return max(math.floor(steps - 0.5), 0) * self._pairs_at_once

    def affords_counting(self, seconds: float) -> bool:
        """Without a given budget, counts may take as long again as the timing could."""
        return seconds <= (self.seconds_left if self.is_given else self.seconds)
