"""The tuner's costs, from real workers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from random import Random

from sycl_bench.results import Metric, RowId
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.tuner.search import Round
from sycl_bench.suite.workers.generations import (
    GenerationPlan,
    Group,
    SideRow,
    play_all,
    play_round,
)
from sycl_bench.suite.workers.passes import observe_routes
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.side import WorkerSide

_TRIAL_ROUNDS = 10


class WorkerTrials:
    """The tuner's `Trials`. A cost is for one submission, or for a whole job that has no batch."""

    def __init__(self, side: WorkerSide, objective: Metric, seed: int) -> None:
        self._side, self._objective, self._random = side, objective, Random(seed)

    def stop_at(self, deadline: float) -> None:
        self._side.testbed.deadline = deadline

    def observe_routes(self) -> None:
        observe_routes(self._side)

    def is_fit(self, row: RowId) -> bool:
        record = self._side.records.get(row)
        return record is not None and record.route is not None

    @contextmanager
    def warm_rounds(self) -> Iterator[Round]:
        def play(rows: Sequence[RowId]) -> dict[RowId, float]:
            turns = play_round(self._groups(rows), {self._side: pool}, self._random)
            return {
                player.row.id: sample.values[self._objective]
                * _scale(player.row, sample.submissions)
                for player, sample in turns
            }

        with orphans_killed(), Pool(self._side.testbed) as pool:
            yield play

    def fresh_process(self, rows: Sequence[RowId]) -> Mapping[RowId, Sequence[float]]:
        play_all([GenerationPlan(self._groups(rows), _TRIAL_ROUNDS)], self._random)
        return {row: self._latest_costs_seconds(row) for row in rows if self.is_fit(row)}

    def _groups(self, rows: Sequence[RowId]) -> list[Group]:
        records = (self._side.records[row] for row in rows if self.is_fit(row))
        return [[SideRow(self._side, record.row)] for record in records]

    def _latest_costs_seconds(self, row: RowId) -> list[float]:
        process = self._side.recorder.processes.pop(row)[-1]
        (turns,) = process.samples(self._objective)
        scale = _scale(self._side.records[row].row, process.submissions / len(turns))
        return [seconds * scale for seconds in turns]


def _scale(row: PlannedRow, submissions_a_turn: float) -> float:
    return 1 if row.case.count_axis else submissions_a_turn / row.case.effort.batches
