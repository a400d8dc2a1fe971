"""Finding the cheapest candidate: a race, a final, and a confirmation, each on its own data."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from sycl_bench.judge.stats.ratios import Estimate, paired
from sycl_bench.results import Note, RowId, Samples
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.tuner.racing import ranked, survivors, tied_with
from sycl_bench.suite.workers.pool import OutOfTime

_FIRST_CUT_ROUND = 5
_RACE_ROUNDS = 20
_FINALISTS = 6
_FINAL_PROCESSES = 6
_CONFIRMING_PROCESSES = 5

Round = Callable[[Sequence[RowId]], Mapping[RowId, float]]


class Trials(Protocol):
    """Where the tuner's costs come from. Any call may raise OutOfTime."""

    def stop_at(self, deadline: float) -> None:
        """By `time.monotonic`."""

    def observe_routes(self) -> None: ...

    def is_fit(self, row: RowId) -> bool:
        """Whether it took the expected route, and has not failed since."""

    def warm_rounds(self) -> AbstractContextManager[Round]:
        """Plays rounds in one set of workers. Each gives the cost of the rows that did not fail."""

    def fresh_process(self, rows: Sequence[RowId]) -> Mapping[RowId, Sequence[float]]:
        """Each row's costs, round by round, in workers that have done nothing else."""


@dataclass(frozen=True)
class Confirmation:
    """A candidate against the plain handler, in processes that had no part in choosing it."""

    row: RowId
    seconds: float | None = None
    ratio: Estimate | None = None

    @property
    def is_clear_win(self) -> bool:
        interval = self.ratio.interval() if self.ratio else None
        return interval is not None and interval[1] < 1


@dataclass(frozen=True)
class Tuning:
    candidates: int
    best: Confirmation | None = None
    beaten: Confirmation | None = None
    """The winner of the final, where the plain handler then beat it."""
    tied: tuple[RowId, ...] = ()
    plain: RowId | None = None
    notes: tuple[Note, ...] = ()
    interrupted: bool = False


class Tuner:
    def __init__(self, trials: Trials, budget_seconds: float, progress: Progress) -> None:
        self._trials, self._progress = trials, progress
        self._began, self._budget_seconds = time.monotonic(), budget_seconds
        self._notes: list[Note] = []
        self._interrupted = False

    def run(self, candidates: Sequence[RowId], plain_rows: Sequence[RowId]) -> Tuning:
        """`plain_rows` are the handler rows to compare the winner with, the plainest first."""
        is_fit = self._trials.is_fit
        with self._until(0.4, "the observation of routes"):
            self._trials.observe_routes()
        order, tied = self._final(self._race(list(filter(is_fit, candidates))))
        best = beaten = plain = None
        for row in order:  # the next one steps up if a winner fails in its confirmation
            plain = next(filter(is_fit, plain_rows), None)
            rows = list(dict.fromkeys([row, plain or row]))
            samples = self._fresh_samples(rows, _CONFIRMING_PROCESSES, 1, "the confirmation")
            if not is_fit(row):
                continue
            best = _confirmation(row, plain, samples)
            if plain and _has_lost(best, plain in candidates):
                beaten, tied = best, []
                best = _confirmation(plain, plain, samples) if plain in candidates else None
            break
        return Tuning(
            len(candidates),
            best,
            beaten,
            tuple(row for row in tied if best and row != best.row and is_fit(row)),
            plain,
            tuple(dict.fromkeys(self._notes)),
            self._interrupted,
        )

    def _race(self, racing: list[RowId]) -> list[RowId]:
        """Interleaved rounds in one warm pool. A candidate that is clearly slower is dropped."""
        costs: dict[RowId, list[float]] = defaultdict(list)
        with self._until(0.7, "the race"), self._trials.warm_rounds() as play:
            for number in self._progress.track("Racing", range(1, _RACE_ROUNDS + 1)):
                for row, cost in play(racing).items():
                    costs[row].append(cost)
                standing = {row: costs[row] for row in racing if self._trials.is_fit(row)}
                racing = survivors(standing) if number >= _FIRST_CUT_ROUND else ranked(standing)
                if len(racing) <= 1:
                    break
        return ranked({r: costs[r] for r in racing if costs[r] and self._trials.is_fit(r)})

    def _final(self, contenders: list[RowId]) -> tuple[list[RowId], list[RowId]]:
        """The race's leaders again on fresh processes: their order, and who ties with the first."""
        if len(contenders) <= 1:
            return contenders, []
        finalists, rest = contenders[:_FINALISTS], contenders[_FINALISTS:]
        samples = self._fresh_samples(finalists, _FINAL_PROCESSES, 0.85, "the final")
        if not samples:
            return contenders, contenders
        costs = _by_process(samples)
        order = ranked(costs)
        return order + rest, tied_with(order[0], costs) + rest

    def _fresh_samples(
        self, rows: Sequence[RowId], processes: int, share: float, stage: str
    ) -> dict[RowId, Samples]:
        samples: dict[RowId, Samples] = defaultdict(tuple)
        with self._until(share, stage):
            for _ in self._progress.track(f"Fresh processes for {stage}", range(processes)):
                for row, costs in self._trials.fresh_process(rows).items():
                    samples[row] += (tuple(costs),)
        return {row: each for row, each in samples.items() if self._trials.is_fit(row)}

    @contextmanager
    def _until(self, share: float, stage: str) -> Iterator[None]:
        """Ends the stage, with a note, once `share` of the whole budget is spent."""
        self._trials.stop_at(self._began + share * self._budget_seconds)
        try:
            yield
        except OutOfTime:
            if not self._interrupted:
                self._notes.append(
                    Note("budget_cut", f"the budget cut short {stage}. Raise --budget")
                )
        except KeyboardInterrupt:
            self._notes.append(Note("interrupted_during", f"interrupted during {stage}"))
            self._interrupted, self._budget_seconds = True, 0


def _by_process(samples: Mapping[RowId, Samples]) -> dict[RowId, list[float]]:
    """Each row's cost in each process, relative to the other rows of the same rounds."""
    costs: dict[RowId, list[float]] = defaultdict(list)
    for process in zip(*samples.values(), strict=False):
        typical = [statistics.median(each) for each in zip(*process, strict=False)]
        for row, own in zip(samples, process, strict=True):
            costs[row].append(statistics.median(a / b for a, b in zip(own, typical, strict=False)))
    return costs


def _confirmation(
    row: RowId, plain: RowId | None, samples: Mapping[RowId, Samples]
) -> Confirmation:
    if row not in samples:
        return Confirmation(row)
    seconds = statistics.median(map(statistics.median, samples[row]))
    ratio = paired(samples[row], samples[plain]) if plain and plain in samples else None
    return Confirmation(row, seconds, ratio)


def _has_lost(winner: Confirmation, plain_is_candidate: bool) -> bool:
    """A plain handler that the user ruled out cannot take over, so only a clear loss counts."""
    if winner.ratio is None:
        return False
    if plain_is_candidate:
        return winner.ratio.ratio > 1
    interval = winner.ratio.interval()
    return interval is not None and interval[0] > 1
