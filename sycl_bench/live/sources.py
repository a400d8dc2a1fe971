"""Samples from real workers, for the live gate and for the tuner."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from random import Random

from sycl_bench.live.sampling import Step
from sycl_bench.results import Metric, Note, RowId, Run
from sycl_bench.runtime import cpus
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.run import Plan
from sycl_bench.suite.tuner.search import Round
from sycl_bench.suite.workers.generations import (
    Group,
    Play,
    Player,
    cores_for,
    play_all,
    play_round,
)
from sycl_bench.suite.workers.passes import count_instructions, observe_routes
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.recorder import Process, Recorder
from sycl_bench.suite.workers.testbed import Testbed

_TRIAL_ROUNDS = 10
_FEWEST_ROUNDS, _MOST_GROWTH = 6, 3
"""Processes differ by more than one's rounds do, so more rounds are worth less than more pairs."""


class WorkerSides:
    """The `Sides` of a gate or a sweep on our own cases."""

    has_long_runs = True

    def __init__(
        self, recorders: Sequence[Recorder], plan: Plan, differing_flags: Collection[str] = ()
    ) -> None:
        self.differing_flags = differing_flags
        self._recorders, self._plan, self._random = recorders, plan, Random(plan.seed)
        players = [player for group in self._groups(None) for player in group]
        self.pairs_at_once = 1 if plan.metric.exact else len(cores_for(players))

    def prepare(self) -> None:
        observe_routes(*self._recorders)

    def measure(self, step: Step) -> None:
        groups = self._groups(step.rows)
        if self._plan.metric.exact:
            self._count(groups)
            return
        rounds = self._plan.rounds or _rounds(len(self._groups(None)), len(groups))
        long = [group for group in self._groups(step.long_rows) if _may_run_long(group[0].row)]
        shares = max(min(len(long), step.pairs), 1)
        plays = [
            Play(groups, rounds, long[index % shares :: shares], step.long_seconds)
            for index in range(step.pairs)
        ]
        play_all(plays, self._random)

    def runs(self) -> list[Run]:
        runs = (side.run(self._plan.metric) for side in self._recorders)
        return [replace(run, seed=self._plan.seed) for run in runs]

    def notes(self) -> Iterator[Note]:
        base, head = self._recorders[0], self._recorders[-1]
        old, new = base.testbed.system, head.testbed.system
        yield Note(
            "live",
            f"live on {new.device}: runtime {old.runtime} against {new.runtime}",
            standing=True,
        )
        for message in dict.fromkeys(skip.message for skip in base.skipped):
            yield Note("skipped", f"skipped in base: {message}")
        yield from self._likeness(base.testbed, head.testbed)
        if base.testbed.shares_code or head.testbed.shares_code:
            yield Note(
                "shared_code",
                "warning: this system forbids a process to copy its code, so two copies of one "
                "build may differ by several percent",
            )
        longest = (
            max((process.long_operations for process in record.processes), default=0)
            for record in head.records.values()
        )
        if reached := [operations for operations in longest if operations]:
            yield Note(
                "long_runs",
                f"a stall rarer than once in {min(reached):,} operations, the shortest of the "
                "rows' long runs, could have been missed",
                standing=True,
            )

    def _groups(self, rows: Collection[RowId] | None) -> list[Group]:
        """Each of these rows of head, or of all rows, with its partners."""
        groups: dict[RowId, list[Player]] = defaultdict(list)
        for side in self._recorders:
            for record in side.records.values():
                groups[record.row.id.without(self.differing_flags)].append(Player(side, record.row))
        wanted = groups.keys() if rows is None else {r.without(self.differing_flags) for r in rows}
        return [group for key, group in groups.items() if key in wanted]

    def _count(self, groups: Sequence[Group]) -> None:
        play_all([Play(groups, rounds=1)], self._random)  # A saved row has times too.
        # Valgrind on every side at once would take much memory.
        at_once = max(len(cpus.allowed()), 2)
        for first in range(0, len(self._recorders), at_once):
            count_instructions(*self._recorders[first : first + at_once])

    def _likeness(self, base: Testbed, head: Testbed) -> Iterator[Note]:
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
        family = ["the GPU family"] if base.system.driver.gpu != head.system.driver.gpu else []
        if differences := [*self.differing_flags, *variables, *unused, *family]:
            yield Note(
                "same_libraries",
                "both sides ran identical libraries and loops. They differ only in "
                f"{', '.join(differences)}",
            )
        else:
            yield Note(
                "identical_sides",
                "the sides are identical: the same libraries, headers, compiler, flags and "
                "variables",
            )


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

        with orphans_killed(), Pool(self._recorder.testbed) as pool:
            yield play

    def fresh_process(self, rows: Sequence[RowId]) -> Mapping[RowId, Sequence[float]]:
        play_all([Play(self._groups(rows), _TRIAL_ROUNDS)], self._random)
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


def _may_run_long(row: PlannedRow) -> bool:
    """A floor's stall shows in the rows above it, and a case with few rounds is a slow one."""
    return not (row.case.is_raw or row.case.effort.fresh or row.case.effort.most_rounds)


def _rounds(all_rows: int, open_rows: int) -> int:
    """As rows leave, starting the workers becomes most of a pair, so each pair is used for more."""
    return round(_FEWEST_ROUNDS * min(math.sqrt(all_rows / max(open_rows, 1)), _MOST_GROWTH))


def _scale(row: PlannedRow, submissions_a_turn: float) -> float:
    return 1 if row.case.count_axis else submissions_a_turn / row.case.effort.batches
