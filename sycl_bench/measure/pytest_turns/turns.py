"""Timing one test in turns between the sessions that have it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random
from statistics import median, quantiles

from sycl_bench.measure.pytest_turns.session import Ending, Session, Turn

_BATCH_SECONDS = 0.0005
"""Shorter than a time slice, so that a busy machine leaves most batches whole."""
_MOST_GROWTH = 20
_LONG_BATCH_SECONDS = 0.025
"""A longer one is a single call, and gives the kernel time to place its threads."""
_FEWEST_ROUNDS, _TRIAL_ROUNDS, _ROUNDS_A_LOOK = 2, 5, 40
_STANDARD_ERROR = 0.008
"""Pairs of processes differ by 1 to 2% however long they are timed."""


@dataclass(frozen=True)
class Played:
    """One side of one test, in one process."""

    ending: Ending
    seconds: tuple[float, ...] = ()
    """For a call, in each round. Empty unless the test was measured."""


def play(
    sessions: Sequence[Session],
    bystanders: Sequence[Session],
    seconds: float,
    is_long: bool,
    random: Random,
) -> dict[str, Played]:
    """Time the test that `sessions` have begun, for `seconds` or until its ratio is precise.

    A long run takes all its time. `bystanders` are the next pairs, which start on spare cores.
    """
    ready = [session for session in random.sample(sessions, len(sessions)) if session.is_ready()]
    for session in ready:
        session.pause()
    timing = _Timing(ready, bystanders)
    if ready:
        with suppress(_SideEnded):
            timing.run(seconds, is_long)
    for session in bystanders:
        session.resume()
    played = {}
    for session in sessions:
        ending = session.end_test()
        times = tuple(turns[session].seconds for turns in timing.rounds if session in turns)
        if times and min(times) <= 0 and not ending.failure:
            ending = replace(ending, failure="its timer is too coarse to time a short batch")
        if not (times or ending.skip):
            ending = replace(ending, skip="it timed nothing with its benchmark fixture")
        played[session.side] = Played(ending, () if ending.failure else times)
    return played


class _SideEnded(Exception):
    """The test has failed or was skipped in the middle of a side's turn."""


@dataclass
class _Timing:
    """Both sides make the same calls, so a benchmark with state does the same work in each."""

    sessions: Sequence[Session]
    bystanders: Sequence[Session]
    rounds: list[dict[Session, Turn]] = field(default_factory=list)
    calls: int = 1
    together: bool = False
    warms_up: bool = False
    """Waking a suspended side's threads costs both sides alike, and would dilute the ratio."""

    def run(self, seconds: float, is_long: bool = False) -> None:
        first = self._round()
        if any(turn.left is not None for turn in first.values()):  # `pedantic` sets the rounds.
            while all(turn.left != 0 for turn in self.rounds[-1].values()):
                self._round()
            return
        self._round()
        if self._batch_seconds() < _LONG_BATCH_SECONDS:
            self._size_batches()
            if not all(turn.serial for turn in self.rounds[-1].values()):
                self.warms_up = True
                self._place_threads()
        deadline = time.monotonic() + seconds
        while len(self.rounds) < _FEWEST_ROUNDS or time.monotonic() < deadline:
            self._round()
            if not is_long and self._is_precise():
                return

    def _round(self) -> dict[Session, Turn]:
        order = (self.calls, self.together, self.warms_up)
        replies = {session: session.turn(*order) for session in self.sessions}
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
        return max(min(turns[side].wall for turns in self.rounds) for side in self.sessions)

    def _size_batches(self) -> None:
        while (growth := _BATCH_SECONDS / max(self._batch_seconds(), 1e-9)) >= 2:
            self.calls, self.rounds = int(self.calls * min(growth, _MOST_GROWTH)), []
            self._round()
            self._round()

    def _place_threads(self) -> None:
        """Threads that only hand work to each other, as a device's do for small kernels, are faster
        and far steadier from one CPU. Threads that work in parallel on either side stay apart."""
        trials = {}
        for together in (True, False):
            self.together = together
            trials[together] = [self._round() for _ in range(_TRIAL_ROUNDS + 1)][1:]
        self.together = all(
            median(turns[side].wall for turns in trials[True])
            < median(turns[side].wall for turns in trials[False])
            for side in self.sessions
        )
        self._round()
        self.rounds = []

    def _is_precise(self) -> bool:
        """Whether the median ratio is known better than it repeats from one pair to the next."""
        if len(self.rounds) % _ROUNDS_A_LOOK:
            return False
        ratios = [
            turns[self.sessions[0]].wall / turns[self.sessions[-1]].wall for turns in self.rounds
        ]
        low, _, high = quantiles(map(math.log, ratios))
        return (high - low) / math.sqrt(len(ratios)) < _STANDARD_ERROR
