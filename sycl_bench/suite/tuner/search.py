"""Finding the cheapest candidate: a race, a final, and a confirmation, each on its own data."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from sycl_bench.judge.stats.ratios import ALPHA, Estimate, mean_of, paired, trimmed_level
from sycl_bench.results import Note, RowId, Samples
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.workers.pool import OutOfTime

# None of these was fitted to data. `make bench-tune` checks them together, against an exhaustive
# run, and docs/calibration.md has the result.
_FIRST_CUT_ROUND = 5
"""Simply chosen. No candidate is dropped on fewer rounds."""
_RACE_ROUNDS = 20
"""Simply chosen. Candidates that are still level then are ranked as they stand."""
_RACE_MARGIN = 1.05
"""A judgement, raised from 1.02: one process can favour one of two equal candidates by this much,
however many rounds it runs."""
_FINALISTS = 6
"""Simply chosen. The race's other survivors are reported as tied."""
_FINAL_PROCESSES, _CONFIRMING_PROCESSES = 6, 5
"""Simply chosen. Each process gives one independent ratio."""
_ROUTES_END_SHARE, _RACE_END_SHARE, _FINAL_END_SHARE = 0.4, 0.7, 0.85
"""Simply chosen. The share of the budget by which each stage ends, to leave time for the next."""

Name = TypeVar("Name", bound=Hashable)
Costs = Mapping[Name, Sequence[float]]
"""By candidate. Equal indices were measured side by side."""
Round = Callable[[Sequence[RowId]], Mapping[RowId, float]]


class Trials(Protocol):
    """Where the tuner's costs come from. Any call may raise OutOfTime."""

    def stop_at(self, deadline: float) -> None:
        """By `time.monotonic`."""

    def observe_routes(self) -> None: ...

    def is_fit(self, row: RowId) -> bool:
        """Whether it took the expected route, and has not failed since."""

    def warm_rounds(self) -> AbstractContextManager[Round]:
        """Runs rounds in one set of workers. Each gives the cost of the rows that did not fail."""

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
        with self._until(_ROUTES_END_SHARE, "the observation of routes"):
            self._trials.observe_routes()
        order, tied = self._final(self._race(list(filter(is_fit, candidates))))
        best = beaten = plain = None
        for row in order:  # if a winner fails in its confirmation, the runner-up is tried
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
        with self._until(_RACE_END_SHARE, "the race"), self._trials.warm_rounds() as play:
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
        samples = self._fresh_samples(finalists, _FINAL_PROCESSES, _FINAL_END_SHARE, "the final")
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


def ranked(costs: Costs[Name]) -> list[Name]:
    """Cheapest first, by each cost relative to the others of its round."""
    typical = [statistics.median(each) for each in zip(*costs.values(), strict=False)]
    return sorted(costs, key=lambda name: _trimmed(_logs(costs[name], typical)).log_ratio)


def survivors(costs: Costs[Name]) -> list[Name]:
    """From the rounds of one process: the leader, then those that are not clearly behind it."""
    order = ranked(costs)
    alpha = ALPHA / max(len(order) - 1, 1)
    return [
        name
        for name in order
        if not _exceeds(_trimmed(_logs(costs[name], costs[order[0]])), _RACE_MARGIN, alpha)
    ]


def tied_with(winner: Name, costs: Costs[Name]) -> list[Name]:
    """From one cost for each process. With 95% confidence, all equal candidates are tied.

    The winner was picked on these very costs, so the error rate is shared by every pair.
    """
    alpha = ALPHA / max(math.comb(len(costs), 2), 1)
    return [
        name
        for name in ranked(costs)
        if name != winner and not _exceeds(mean_of(_logs(costs[name], costs[winner])), 1, alpha)
    ]


def _logs(costs: Sequence[float], others: Sequence[float]) -> list[float]:
    return [math.log(cost / other) for cost, other in zip(costs, others, strict=False)]


def _trimmed(logs: Sequence[float]) -> Estimate:
    """A trimmed mean, so that an outlier round decides nothing."""
    level = trimmed_level(logs)
    if not level.errors:
        return Estimate(level.log_value)
    (error,) = level.errors
    return Estimate(level.log_value, math.sqrt(error.variance), error.freedom)


def _exceeds(estimate: Estimate, limit: float, alpha: float) -> bool:
    interval = estimate.interval(alpha)
    return interval is not None and interval[0] > limit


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
