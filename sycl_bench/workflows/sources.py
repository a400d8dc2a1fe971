"""Samples from real workers, for the live gate and for the tuner."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from random import Random

from sycl_bench.cases.case import PlannedRow
from sycl_bench.measure.generations import Generations, measure_generation
from sycl_bench.measure.interleave import DEFAULT_ROUNDS, Group, Player, play_round
from sycl_bench.measure.passes import count_instructions, observe_routes
from sycl_bench.measure.pool import Pool
from sycl_bench.measure.recorder import Process, Recorder
from sycl_bench.model import Metric, Reason, RowId, Run, Why
from sycl_bench.workflows.run import Plan
from sycl_bench.workflows.tune import Round

_TRIAL_ROUNDS = 10
_MOST_GROWTH = 3


class WorkerPairs:
    """The live gate's `PairSource` for our own cases."""

    def __init__(
        self, base: Recorder, head: Recorder, differing_flags: Collection[str], plan: Plan
    ) -> None:
        self.differing_flags = differing_flags
        self._base, self._head, self._plan = base, head, plan
        self._generations = Generations(Random(plan.seed))

    def prepare(self) -> None:
        observe_routes(self._base, self._head)

    def add_pair(self, rows: Collection[RowId] | None) -> None:
        sides = (self._base, self._head)
        groups = defaultdict(list)
        for side in sides:
            for record in side.records.values():
                groups[record.row.id.without(self.differing_flags)].append(Player(side, record.row))
        wanted = groups.keys() if rows is None else {r.without(self.differing_flags) for r in rows}
        due = [group for key, group in groups.items() if key in wanted]
        counting = self._plan.metric.exact
        rounds = self._plan.rounds or _rounds(len(groups), len(due))
        self._generations.measure(due, 1 if counting else rounds, is_last=counting)
        if counting:
            count_instructions(*sides)

    def close(self) -> None:
        self._generations.close()

    def runs(self) -> tuple[Run, Run]:
        base, head = (side.run(self._plan.metric) for side in (self._base, self._head))
        return base, replace(head, seed=self._plan.seed)

    def notes(self) -> Iterator[Reason]:
        base, head = self._base.testbed, self._head.testbed
        yield Reason(Why.LIVE, head.system.device, base.system.runtime, head.system.runtime)
        for message in dict.fromkeys(skip.message for skip in self._base.skipped):
            yield Reason(Why.SKIPPED, "base", head=message)

        old, new = ({each.sha256 for each in side.system.libraries} for side in (base, head))
        if (old, base.loop_build, base.system.adapter) != (
            new,
            head.loop_build,
            head.system.adapter,
        ):
            return
        before, after = base.starter.environment, head.starter.environment
        variables = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        unused = ["compiler flags"] if base.system.cxxflags != head.system.cxxflags else []
        if differences := [*self.differing_flags, *variables, *unused]:
            yield Reason(Why.SAME_LIBRARIES, ", ".join(differences))
        else:
            yield Reason(Why.IDENTICAL_SIDES)


class WorkerTrials:
    """The tuner's `Trials`. A cost is for one submission, or for a whole job that has no batch."""

    def __init__(self, recorder: Recorder, objective: Metric, seed: int) -> None:
        self._recorder, self._objective, self._random = recorder, objective, Random(seed)

    def stop_at(self, deadline: float) -> None:
        self._recorder.testbed.deadline = deadline

    def observe_routes(self) -> None:
        observe_routes(self._recorder)

    def is_fit(self, row: RowId) -> bool:
        record = self._recorder.records.get(row)
        return record is not None and record.route is not None

    @contextmanager
    def warm_rounds(self) -> Iterator[Round]:
        def play(rows: Sequence[RowId]) -> dict[RowId, float]:
            turns = play_round(self._groups(rows), {self._recorder: pool}, self._random)
            return {
                player.row.id: sample.values[self._objective]
                * _scale(player.row, sample.submissions)
                for player, sample in turns
            }

        with Pool(self._recorder.testbed) as pool:
            yield play

    def fresh_process(self, rows: Sequence[RowId]) -> Mapping[RowId, Sequence[float]]:
        measure_generation(self._groups(rows), _TRIAL_ROUNDS, self._random)
        records = (self._recorder.records[row] for row in rows if self.is_fit(row))
        return {
            each.row.id: self._costs_seconds(each.row, each.processes.pop()) for each in records
        }

    def _groups(self, rows: Sequence[RowId]) -> list[Group]:
        records = (self._recorder.records[row] for row in rows if self.is_fit(row))
        return [[Player(self._recorder, record.row)] for record in records]

    def _costs_seconds(self, row: PlannedRow, process: Process) -> list[float]:
        turns = process.values[self._objective]
        return [seconds * _scale(row, process.submissions / len(turns)) for seconds in turns]


def _rounds(all_rows: int, open_rows: int) -> int:
    """As rows leave, starting the workers becomes most of a pair, so each pair is used for more."""
    return round(DEFAULT_ROUNDS * min(math.sqrt(all_rows / max(open_rows, 1)), _MOST_GROWTH))


def _scale(row: PlannedRow, submissions_a_turn: float) -> float:
    return 1 if row.case.count_axis else submissions_a_turn / row.case.effort.batches
