"""Timing one test in turns between the sessions that have it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
_SERIAL_SECONDS, _THREADED_SECONDS, _LEAST_SECONDS = 1.5, 4.0, 0.025
"""A noisy test is timed for its share of the first or the second, and for half of it at most."""
_ONE_ROUND_SECONDS = 0.5
"""A longer call gets one round in each pair, and a shorter one two at least."""
_ENOUGH_ROUNDS = 30
"""A pinned test may take twice its time to reach these."""
_ROUNDS_A_CHECK, _THREADED_ROUNDS_A_CHECK = 8, 15
_STANDARD_ERROR = 0.008
"""Pairs of processes differ by 1 to 2% however long they are timed."""


@dataclass(frozen=True)
class Pace:
    """What an earlier pair found out about a test, from its slower side."""

    calls: int
    """In a batch."""
    call_seconds: float
    setup_seconds: float
    rounds: int | None = None
    """Of `pedantic`, whose batches they are."""


@dataclass(frozen=True)
class Share:
    """A test's part of a pair's time."""

    tests: int
    long_seconds: float = 0
    """The least, for a long run."""
    only_sizes: bool = False
    """Whether all that is wanted is how long a call takes."""


@dataclass(frozen=True)
class BenchmarkTimes:
    """One side of one test, in one process."""

    ending: Ending
    seconds: tuple[float, ...] = ()
    """For a call, in each batch. Empty unless the test was measured."""
    unpinned_seconds: tuple[float, ...] = ()
    """If its threads were then put on one CPU, the same for the batches that were tried without."""
    first_seconds: float | None = None


def time_in_turns(
    sessions: Sequence[Session],
    bystanders: Sequence[Session],
    share: Share,
    pace: Pace | None,
    may_pin: bool,
) -> tuple[dict[str, BenchmarkTimes], Pace | None]:
    """Time the test that `sessions` have begun, until its ratio is precise.

    `bystanders` are the next pairs, on spare cores.
    """
    ready = {session: found for session in sessions if (found := session.ready())}
    for session in ready:
        session.pause()
    timing = _Timing(list(ready), bystanders, may_pin, order=Order(pace.calls if pace else 1))
    if ready:
        with suppress(_SideEnded):
            timing.run(share)
            setup = max(each.setup_seconds for each in ready.values())
            calls, left = timing.order.calls, timing.rounds[0][timing.sessions[0]].left
            rounds = None if left is None else left + 1
            pace = Pace(calls, timing.batch_seconds() / calls, setup, rounds)
    for session in bystanders:
        session.resume()
    timed = {}
    for session, ending in endings(sessions).items():
        times = tuple(_batch_times(timing.rounds, session))
        if times and min(times) <= 0 and not ending.failure:
            ending = replace(ending, failure="its timer is too coarse to time a short batch")
        if not (times or ending.skip):
            ending = replace(ending, skip="it timed nothing with its benchmark fixture")
        timed[session.side] = BenchmarkTimes(ending)
        if times and not (ending.failure or ending.skip):
            unpinned = tuple(_batch_times(timing.unpinned_rounds, session))
            first = ready[session].first_seconds
            timed[session.side] = BenchmarkTimes(ending, times, unpinned, first)
    return timed, pace


def endings(sessions: Sequence[Session]) -> dict[Session, Ending]:
    for session in sessions:
        session.release()
    return {session: session.ending() for session in sessions}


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

    def run(self, share: Share) -> None:
        first = self._round()
        if any(turn.left is not None for turn in first.values()):  # `pedantic` sets the rounds.
            while all(turn.left != 0 for turn in self.rounds[-1].values()):
                self._round()
            return
        longest = _LONG_BATCH_SECONDS if share.only_sizes else _ONE_ROUND_SECONDS
        if self.order.calls == 1 and self.batch_seconds() > longest:
            return
        self._round()
        if self.batch_seconds() < _LONG_BATCH_SECONDS:
            self._size_batches()
            if share.only_sizes:
                return
            if self._is_threaded():
                self._place_threads()
            else:
                del self.rounds[0]  # Python was still tuning the code.
        whole = _THREADED_SECONDS if self.order.warms_up else _SERIAL_SECONDS
        seconds = max(whole / max(share.tests, 2), _LEAST_SECONDS, share.long_seconds)
        began = time.monotonic()
        while True:
            spent = time.monotonic() - began
            is_sparse = self.order.pinned and len(self.rounds) < _ENOUGH_ROUNDS
            ends = spent + self.batch_seconds() * len(self.sessions) if self.rounds else 0
            if len(self.rounds) > 1 and ends > seconds * (2 if is_sparse else 1):
                return
            if spent >= share.long_seconds and self._is_precise():
                return
            self._round()

    def _is_threaded(self) -> bool:
        """A thread that only woke up when its process was resumed shows in one turn at most."""
        return any(
            not any(turns[side].serial for turns in self.rounds[-2:]) for side in self.sessions
        )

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

    def batch_seconds(self) -> float:
        """Of the slower side, in the fastest of its latest rounds, since any may be preempted."""
        walls = (min(turns[side].wall for turns in self.rounds[-4:]) for side in self.sessions)
        return max(walls) / self.order.batches

    def _size_batches(self) -> None:
        while (growth := _BATCH_SECONDS / max(self.batch_seconds(), 1e-9)) >= 2:
            self.order, self.rounds = (
                Order(int(self.order.calls * min(growth, _MOST_BATCH_GROWTH))),
                [],
            )
            self._round()
            self._round()

    def _place_threads(self) -> None:
        self.order = Order(self.order.calls, _TRIAL_BATCHES, warms_up=True)
        self.rounds = self._try_pinning() if self.may_pin else [self._round()]
        batches = math.ceil(_THREADED_TURN_SECONDS / max(self.batch_seconds(), _BATCH_SECONDS))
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
        every = _THREADED_ROUNDS_A_CHECK if self.order.warms_up else _ROUNDS_A_CHECK
        if not self.rounds or len(self.rounds) % every:
            return False
        bases, heads = (
            [math.log(max(median_low(turns[side].seconds), 1e-12)) for turns in self.rounds]
            for side in (self.sessions[0], self.sessions[-1])
        )
        low, _, high = quantiles(base - head for base, head in zip(bases, heads, strict=True))
        return (high - low) / math.sqrt(len(self.rounds)) < _STANDARD_ERROR
