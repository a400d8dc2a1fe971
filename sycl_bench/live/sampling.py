"""Adding fresh processes to all sides until every verdict is clear, for the gate and the sweep."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

from sycl_bench.errors import Exit
from sycl_bench.judge.estimators.sites import MAY_HAVE_GROWN
from sycl_bench.judge.stats.sequential import FEWEST_PAIRS, Schedule
from sycl_bench.judge.verdicts import Outcome, Verdict
from sycl_bench.results import Note, RowId, Run, metrics
from sycl_bench.text import plural

_PAIRS_TO_PASS, _SECONDS_TO_PASS = 30, 5
"""A fault in one process of ten shows in 30 pairs 96 times in 100. Where 30 would take longer than
these seconds, fewer are played."""
_PAIRS_OF_A_FAILED_GATE = 15
"""A gate that has failed goes on to this many pairs, or for half as long again as it took. That
names the other rows that are clearly slower, without waiting for those near the threshold."""
_LONG_SECONDS_A_ROW, _LONG_SECONDS = 0.2, 2.0
"""On each side, a row's long run may take the first, or its share of the second if that is more."""


@dataclass(frozen=True)
class Step:
    """The processes to add next. A *pair* is one process of each side, also among more sides."""

    rows: Collection[RowId] | None
    """As head names them. None is all."""
    pairs: int
    long_rows: Collection[RowId] = ()
    """Those of them that also get a long run, which shows a rare stall."""
    long_seconds: float = 0
    """The most that one such run may take."""


class Sides(Protocol):
    """Two or more things that can be measured in turns. The last is head."""

    @property
    def differing_flags(self) -> Collection[str]:
        """The flags that the sides set differently, which rows do not pair on."""

    @property
    def pairs_at_once(self) -> int:
        """How many pairs take no longer than one."""

    @property
    def has_long_runs(self) -> bool:
        """Whether a process can be asked for more operations than usual."""

    def prepare(self) -> None:
        """Do what is done only once, and so says nothing of how long a pair takes."""

    def measure(self, step: Step) -> None: ...

    def runs(self) -> Sequence[Run]:
        """Each side so far."""

    def notes(self) -> Iterable[Note]:
        """What a reader should know of the sides."""


@dataclass(frozen=True)
class Limits:
    budget_seconds: float
    min_pairs: int | None = None
    """Holds whatever the budget."""
    max_pairs: int | None = None
    stops_on_failure: bool = True


Judge = Callable[[Sequence[Run], Schedule], Outcome]


@dataclass
class Sampling:
    sides: Sides
    limits: Limits
    tell: Callable[[str], None]
    clock: Callable[[], float] = time.monotonic

    interrupted: bool = field(default=False, init=False)
    stopped_on_failure: bool = field(default=False, init=False)
    seconds_a_pair: float = field(default=0, init=False)
    """Of the latest pairs."""

    def __post_init__(self) -> None:
        self._began = self.clock()
        self._first_look = max(self.limits.min_pairs or 0, FEWEST_PAIRS)
        self._most_pairs: float = self.limits.max_pairs or math.inf
        self._pairs: dict[RowId, int] = {}
        self._seconds_for_all_rows = math.inf

    @property
    def seconds(self) -> float:
        return self.clock() - self._began

    @property
    def _seconds_left(self) -> float:
        return self.limits.budget_seconds - self.seconds

    @property
    def final_schedule(self) -> Schedule:
        return Schedule(self._first_look, final=True)

    def run(self, judge: Judge) -> None:
        """One pair is always measured. Ctrl-C ends it with the pairs that were complete."""
        try:
            self.sides.prepare()
            self._measure(Step(None, int(min(self.sides.pairs_at_once, self._most_pairs))))
            if judged := self._until_decided(judge):
                self._look_for_rare_faults(judged, judge)
        except KeyboardInterrupt:
            self.interrupted = True

    def _until_decided(self, judge: Judge) -> list[RowId]:
        """The timed rows, if all were decided within the limits and the gate has not failed."""
        earlier: dict[RowId, int] | None = None
        while True:
            runs = self.sides.runs()
            if runs[-1].metric.exact:  # Instruction counts repeat.
                if runs[-1].metric.by_site:
                    self._repeat_profiles(judge)
                return []
            outcome = judge(runs, Schedule(self._first_look))
            self._pairs = pairs_by_row(runs)
            rows = [row for row in outcome.comparisons if row.id in self._pairs]
            least = self.limits.min_pairs or 0
            undecided = {row.id for row in rows if row.pairs_wanted}
            undecided |= {row for row, pairs in self._pairs.items() if pairs < least}
            pairs = max(self._pairs.values(), default=1)
            noun = plural("row", len(undecided))
            self.tell(f"Pair {pairs} of processes: {len(undecided)} {noun} undecided")

            failed = self.limits.stops_on_failure and outcome.exit_status is Exit.FAILED
            if failed:
                grace = max(1.5 * pairs, _PAIRS_OF_A_FAILED_GATE, least)
                self._most_pairs = min(self._most_pairs, grace)
            if pairs >= self._most_pairs or self._pairs == earlier:  # as when a command broke
                self.stopped_on_failure = failed
                return []
            if not undecided:
                return [] if failed else list(dict.fromkeys(row.id for row in rows if row.finding))
            earlier = self._pairs
            stalling = {row.id for row in rows if metrics.LONG_MEAN in row.unsettled_guards}
            if not (added := self._pairs_to_add(undecided, at_most=self._most_pairs - pairs)):
                return []
            self._measure(
                self._long_step(undecided, stalling) if stalling else Step(undecided, added)
            )

    def _repeat_profiles(self, judge: Judge) -> None:
        """Counts that did not grow need no second run. A second shows which vary by themselves."""
        for pairs in count(1):
            outcome = judge(self.sides.runs(), self.final_schedule)
            judged = [row for row in outcome.comparisons if row.pair]
            codes = {reason.code for row in judged for reason in row.reasons}
            has_grown = any(row.verdict is Verdict.SLOWER for row in judged)
            if not (
                (judged and pairs < (self.limits.min_pairs or 0))
                or (has_grown and pairs == 1)
                or (MAY_HAVE_GROWN.code in codes and not has_grown and self._affordable_pairs())
            ):
                return
            self.tell(f"Profiling both sides again, for pair {pairs + 1}")
            self._measure(Step(None, 1))

    def _look_for_rare_faults(self, rows: Sequence[RowId], judge: Judge) -> None:
        """A few short processes agree although head is slow in some processes, or stalls now and
        then. So before a pass stands, every row gets a long run and more pairs."""
        self.seconds_a_pair = self._seconds_for_all_rows
        if self._affordable_pairs() < 1:
            return
        if self.sides.has_long_runs:
            self._measure(self._long_step(rows, rows))
        if self.limits.min_pairs is None:
            cheap = min(_SECONDS_TO_PASS / self.seconds_a_pair, self._affordable_pairs())
            self._first_look = max(self._first_look, int(min(cheap, _PAIRS_TO_PASS)))
        self._until_decided(judge)

    def _pairs_to_add(self, rows: Collection[RowId], at_most: float) -> int:
        """Up to the next look at any of `rows`, with every core busy, as far as the budget goes."""
        schedule, at_once = Schedule(self._first_look), self.sides.pairs_at_once
        so_far = {self._pairs[row] for row in rows}
        wanted = min(schedule.next_test(pairs) - pairs for pairs in so_far)
        owed = (self.limits.min_pairs or 0) - min(so_far)
        # Early pairs narrow an interval most. They also overstate the next, which finds caches
        # filled and may have fewer rows.
        if max(so_far) < 2 * FEWEST_PAIRS and self._seconds_left > self.seconds_a_pair / 2:
            owed = max(owed, 1)
        affordable = max(self._affordable_pairs(), owed)
        return math.ceil(min(math.ceil(wanted / at_once) * at_once, affordable, at_most))

    def _affordable_pairs(self) -> int:
        at_once = self.sides.pairs_at_once
        steps = self._seconds_left / (self.seconds_a_pair * at_once)
        return max(math.floor(steps - 0.5), 0) * at_once

    def _long_step(self, rows: Collection[RowId], long_rows: Collection[RowId]) -> Step:
        seconds = max(_LONG_SECONDS_A_ROW, _LONG_SECONDS / len(long_rows))
        affordable = self._seconds_left / (2 * len(long_rows))
        return Step(rows, self.sides.pairs_at_once, long_rows, min(seconds, affordable))

    def _measure(self, step: Step) -> None:
        began = self.clock()
        self.sides.measure(step)
        if not step.long_rows:
            self.seconds_a_pair = (self.clock() - began) / step.pairs
        if max(self._pairs.values(), default=0) < FEWEST_PAIRS:  # No row has left yet.
            # The least, so that a busy moment does not end the search for rare faults.
            self._seconds_for_all_rows = min(self._seconds_for_all_rows, self.seconds_a_pair)


def pairs_by_row(runs: Iterable[Run]) -> dict[RowId, int]:
    return {row.id: len(row.samples(row.metric)) for run in runs for row in run.rows}
