"""Finding the cheapest candidate: a race, a final, and a confirmation, each on its own data."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from sycl_bench.cases.space import Space
from sycl_bench.cases.spec import Case
from sycl_bench.measure.interleave import measure_generation, play_round
from sycl_bench.measure.pool import OutOfTime, Pool, Sample
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.model import Failure, Samples, Skip
from sycl_bench.stats.racing import ranked, survivors, tied_with
from sycl_bench.stats.ratios import Estimate, paired

_FIRST_CUT_ROUND = 5
_RACE_ROUNDS = 20
_FINALISTS = 6
_FINAL_PROCESSES = 6
_CONFIRMING_PROCESSES = 5
_ROUNDS = 10


class Objective(StrEnum):
    COMPLETION = "completion"
    SUBMISSION = "submission"


@dataclass(frozen=True)
class Tuning:
    objective: Objective
    candidates: int
    best: Case | None = None
    best_seconds: float | None = None
    tied: tuple[Case, ...] = ()
    plain: Case | None = None
    ratio: Estimate | None = None
    """best / plain, from processes that had no part in choosing the winner."""
    failures: tuple[Failure, ...] = ()
    skipped: tuple[Skip, ...] = ()
    notes: tuple[str, ...] = ()


def cost_seconds(case: Case, sample: Sample, objective: Objective) -> float:
    """For the work that all candidates share: one submission, or else the whole job."""
    completing = objective is Objective.COMPLETION
    each = sample.completion_seconds if completing else sample.submit_seconds
    return each if case.spec.count_axis else each * sample.submissions / case.spec.effort.batches


class Tuner:
    def __init__(
        self, side: Side, space: Space, objective: Objective, seed: int, progress: Progress
    ) -> None:
        self._side, self._space, self._objective = side, space, objective
        self._random, self._progress = Random(seed), progress
        self._notes: list[str] = []
        self.interrupted = False
        self._began = self._budget_seconds = 0.0

    def run(self, budget_seconds: float) -> Tuning:
        self._began, self._budget_seconds = time.monotonic(), budget_seconds
        with self._until(0.4, "observing every route; the remaining candidates were not tried"):
            self._side.observe_routes()
        contenders = self._race([case for case in self._space.candidates if self._is_fit(case)])
        order, tied = self._final(contenders)
        best = plain = ratio = seconds = None
        for case in order:  # the next one steps up if a winner fails in its confirmation
            plain = next(filter(self._is_fit, self._space.plain), None)
            samples = self._fresh_samples(
                [case, *filter(None, [plain])], _CONFIRMING_PROCESSES, 1, "the confirmation"
            )
            if self._is_fit(case):
                best = case
                if own := samples.get(case.name):
                    seconds = statistics.median(map(statistics.median, own))
                    if plain and plain.name in samples:
                        ratio = paired(own, samples[plain.name])
                break
        return Tuning(
            self._objective,
            len(self._space.candidates),
            best,
            seconds,
            tuple(case for case in tied if case is not best and self._is_fit(case)),
            plain,
            ratio,
            tuple(self._side.failures),
            tuple(self._side.skipped),
            tuple(dict.fromkeys(self._notes)),
        )

    def _race(self, cases: Sequence[Case]) -> list[Case]:
        """Interleaved rounds in one warm pool, which clear losers leave."""
        racing = {case.name: case for case in cases}
        costs: dict[str, list[float]] = defaultdict(list)
        with self._until(0.7, "the race"), Pool(self._side.site) as pool:
            for number in self._progress.track("Racing", range(1, _RACE_ROUNDS + 1)):
                groups = [[(self._side, case)] for case in racing.values()]
                for _, case, sample in play_round(groups, {self._side: pool}, self._random):
                    costs[case.name].append(cost_seconds(case, sample, self._objective))
                standing = {n: costs[n] for n, case in racing.items() if self._is_fit(case)}
                cut = survivors if number >= _FIRST_CUT_ROUND else ranked
                racing = {name: racing[name] for name in cut(standing)}
                if len(racing) <= 1:
                    break
        raced = {n: costs[n] for n, case in racing.items() if costs[n] and self._is_fit(case)}
        return [racing[name] for name in survivors(raced)]

    def _final(self, contenders: Sequence[Case]) -> tuple[list[Case], list[Case]]:
        """The race's leaders again on fresh processes: their order, and who ties with the first."""
        if len(contenders) <= 1:
            return list(contenders), []
        finalists, rest = contenders[:_FINALISTS], list(contenders[_FINALISTS:])
        samples = self._fresh_samples(finalists, _FINAL_PROCESSES, 0.85, "the final")
        if not samples:
            return list(contenders), list(contenders)
        costs = {name: list(map(statistics.median, each)) for name, each in samples.items()}
        by_name = {case.name: case for case in finalists}
        order = ranked(costs)
        tied = [by_name[name] for name in tied_with(order[0], costs)]
        return [*(by_name[name] for name in order), *rest], tied + rest

    def _fresh_samples(
        self, cases: Sequence[Case], processes: int, share: float, stage: str
    ) -> dict[str, Samples]:
        records = {case.name: self._side.records[case.name] for case in cases if self._is_fit(case)}
        for record in records.values():
            record.samples.clear()
        groups = [[(self._side, record.case)] for record in records.values()]
        with self._until(share, stage):
            for _ in self._progress.track(f"Fresh processes for {stage}", range(processes)):
                measure_generation(groups, _ROUNDS, self._random)
        return {
            name: tuple(
                tuple(cost_seconds(record.case, sample, self._objective) for sample in process)
                for process in record.samples
            )
            for name, record in records.items()
            if record.samples and self._is_fit(record.case)
        }

    def _is_fit(self, case: Case) -> bool:
        """Whether it took its route, and has not failed since."""
        record = self._side.records.get(case.name)
        return record is not None and record.route is not None

    @contextmanager
    def _until(self, share: float, stage: str) -> Iterator[None]:
        self._side.site.deadline = self._began + share * self._budget_seconds
        try:
            yield
        except OutOfTime:
            if not self.interrupted:
                self._notes.append(f"The budget cut short {stage}. Raise --budget.")
        except KeyboardInterrupt:
            self._notes.append(f"Interrupted during {stage}.")
            self.interrupted, self._budget_seconds = True, 0
