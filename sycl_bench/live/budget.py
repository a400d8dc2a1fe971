"""How long a live gate may measure, and how many more pairs of processes that allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    budget_seconds: float
    min_pairs: int | None = None
    """Holds whatever the budget."""
    max_pairs: int | None = None
    stops_on_failure: bool = True


class Budget:
    def __init__(self, limits: Limits, pairs_at_once: int, clock: Callable[[], float]) -> None:
        self.limits, self._pairs_at_once, self._clock = limits, pairs_at_once, clock
        self._began = clock()
        self.seconds_a_pair = 0.0
        """Of the latest pairs."""

    @property
    def seconds_spent(self) -> float:
        return self._clock() - self._began

    @property
    def seconds_left(self) -> float:
        return self.limits.budget_seconds - self.seconds_spent

    def affordable_pairs(self) -> int:
        steps = self.seconds_left / (self.seconds_a_pair * self._pairs_at_once)
        return max(math.floor(steps - 0.5), 0) * self._pairs_at_once
