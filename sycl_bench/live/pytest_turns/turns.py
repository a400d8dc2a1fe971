"""Timing one test in turns between the sessions that have it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random
from statistics import median_low, quantiles

from sycl_bench.live.pytest_turns.session import Ending, Order, Session, TurnTimes

# The numbers of this rule were chosen on the two suites of `make bench-pytest`, and not fitted.
_BATCH_SECONDS = 0.0005
"""Shorter than a time slice, so that a busy machine leaves most batches whole."""
_MOST_BATCH_GROWTH = 20
_LONG_BATCH_SECONDS = 0.05
"""A longer one is a single call, and gives the kernel time to place its threads."""
_THREADED_TURN_SECONDS = 0.005
"""A turn with several threads starts slowly, so it is filled with batches up to this."""
_TRIAL_BATCHES, _TRIAL_ROUNDS, _TRIAL_SECONDS = 3, 5, 0.15
_PARALLEL_GAIN = 1.2
"""Less may be drift between the rounds of a trial."""
_SERIAL_SECONDS, _THREADED_SECONDS, _LEAST_SECONDS = 2.0, 4.0, 0.1
"""A noisy test is timed for its share of the first or the second, and for half of it at most."""
_FEWEST_ROUNDS, _ENOUGH_ROUNDS = 2, 30
"""A pinned test may take twice its time to reach the second."""
_BATCHES_A_CHECK, _FEWEST_ROUNDS_A_CHECK = 40, 15
_STANDARD_ERROR = 0.008
"""Pairs of processes differ by 1 to 2% however long they are timed."""


@dataclass(frozen=True)
class BenchmarkTimes:
    """One side of one test, in one process."""

    ending: Ending
    seconds: tuple[float, ...] = ()
    """For a call, in each batch. Empty unless the test was measured."""
    unpinned_seconds: tuple[float, ...] = ()
    """If its threads were then put on one CPU, the same for the batches that were tried without."""


def time_in_turns(
    sessions: Sequence[Session],
    bystanders: Sequence[Session],
    tests: int,
    long_seconds: float,
    random: Random,
    may_pin: bool,
) -> dict[str, BenchmarkTimes]:
    """Time the test that `sessions` have begun, one of `tests`, until its ratio is precise.

    A long run takes `long_seconds` at least. `bystanders` are the next pairs, on spare cores.
    """
    ready = [session for session in random.sample(sessions, len(sessions)) if session.is_ready()]
    for session in ready:
        session.pause()
    timing = _Timing(ready, bystanders, may_pin)
    if ready:
        with suppress(_SideEnded):
            timing.run(tests, long_seconds)
    for session in bystanders:
        session.resume()
    timed = {}
    for session in sessions:
        ending = session.end_test()
        times = tuple(_batch_times(timing.rounds, session))
        if times and min(times) <= 0 and not ending.failure:
            ending = replace(ending, failure="its timer is too coarse to time a short batch")
        if not (times or ending.skip):
            ending = replace(ending, skip="it timed nothing with its benchmark fixture")
        unpinned = tuple(_batch_times(timing.unpinned_rounds, session))
        timed[session.side] = (
            BenchmarkTimes(ending) if ending.failure else BenchmarkTimes(ending, times, unpinned)
        )
    return timed


def _batch_times(rounds: Sequence[dict[Session, TurnTimes]], side: Session) -> list[float]:
    return [seconds for turns in rounds if side in turns for seconds in turns[side].seconds]


class _SideEnded(Exception):
    """The test has failed or was skipped in the middle of a side's turn."""


@dataclass
class _Timing:
    """Both sides make the same calls, so a benchmark with state does the same work in each."""

    sessions: Sequence[Session]
    bystanders: Sequence[Session]
    may_pin: bool = True
    rounds: list[dict[Session, TurnTimes]] = field(default_factory=list)
    unpinned_rounds: list[dict[Session, TurnTimes]] = field(default_factory=list)
    """Those of the trial, if `rounds` are pinned."""
    order: Order = field(default_factory=Order)

    def run(self, tests: int, long_seconds: float = 0) -> None:
        first = self._round()
        if any(turn.left is not None for turn in first.values()):  # `pedantic` sets the rounds.
            while all(turn.left != 0 for turn in self.rounds[-1].values()):
                self._round()
            return
        self._round()
        if self._batch_seconds() < _LONG_BATCH_SECONDS:
            self._size_batches()
            if not all(turn.serial for turn in self.rounds[-1].values()):
                self._place_threads()
        share = (_THREADED_SECONDS if self.order.warms_up else _SERIAL_SECONDS) / max(tests, 2)
        seconds, began = max(share, _LEAST_SECONDS, long_seconds), time.monotonic()
        while True:
            self._round()
            spent = time.monotonic() - began
            is_sparse = self.order.pinned and len(self.rounds) < _ENOUGH_ROUNDS
            is_over = spent > seconds * (2 if is_sparse else 1)
            if len(self.rounds) >= _FEWEST_ROUNDS and is_over:
                return
            if spent > long_seconds and self._is_precise():
                return

    def _round(self, order: Order | None = None) -> dict[Session, TurnTimes]:
        replies = {session: session.turn(order or self.order) for session in self.sessions}
        turns = {session: turn for session, turn in replies.items() if turn}
        self.rounds.append(turns)
        if len(turns) < len(replies):
            raise _SideEnded
        if not all(turn.serial for turn in turns.values()):  # It may want every core.
            for session in self.bystanders:
                session.pause()
            self.bystanders = ()
        return turns

    def _batch_seconds(self) -> float:
        """Of the slower side, in its fastest round, since any one may be preempted."""
        walls = (min(turns[side].wall for turns in self.rounds) for side in self.sessions)
        return max(walls) / self.order.batches

    def _size_batches(self) -> None:
        while (growth := _BATCH_SECONDS / max(self._batch_seconds(), 1e-9)) >= 2:
            self.order, self.rounds = (
                Order(int(self.order.calls * min(growth, _MOST_BATCH_GROWTH))),
                [],
            )
            self._round()
            self._round()

    def _place_threads(self) -> None:
        self.order = Order(self.order.calls, _TRIAL_BATCHES, warms_up=True)
        self.rounds = self._try_pinning() if self.may_pin else [self._round()]
        batches = math.ceil(_THREADED_TURN_SECONDS / max(self._batch_seconds(), _BATCH_SECONDS))
        self.order = replace(self.order, batches=batches, pinned=bool(self.unpinned_rounds))
        self.rounds = []

    def _try_pinning(self) -> list[dict[Session, TurnTimes]]:
        """Threads that only hand work to each other, as a device's do for small kernels, are faster
        and far steadier on one CPU. If either side gains from more, both run unpinned.

        Returns the trial's rounds of the kind that was chosen.
        """
        order, deadline = replace(self.order, pinned=True), time.monotonic() + _TRIAL_SECONDS
        pinned = [self._round(order)]
        free: list[dict[Session, TurnTimes]] = []
        while not free or (len(free) < _TRIAL_ROUNDS and time.monotonic() < deadline):
            free.append(self._round())
            pinned.append(self._round(order))
        # The best batches, since a short one runs in parallel only when the kernel places it well.
        if any(
            min(_batch_times(pinned, side)) > _PARALLEL_GAIN * min(_batch_times(free, side))
            for side in self.sessions
        ):
            return free
        self.unpinned_rounds = free
        return pinned

    def _is_precise(self) -> bool:
        """Whether the median ratio is known better than it repeats from one pair to the next."""
        if len(self.rounds) % max(_BATCHES_A_CHECK // self.order.batches, _FEWEST_ROUNDS_A_CHECK):
            return False
        bases, heads = (
            [math.log(max(median_low(turns[side].seconds), 1e-12)) for turns in self.rounds]
            for side in (self.sessions[0], self.sessions[-1])
        )
        low, _, high = quantiles(base - head for base, head in zip(bases, heads, strict=True))
        return (high - low) / math.sqrt(len(self.rounds)) < _STANDARD_ERROR
