"""Measuring several runtimes in turns, until it is clear where each row stepped."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import Protocol

from sycl_bench.judge.estimators.turns import by_arriving_turns, by_turns
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.steps import Sweep, find_steps
from sycl_bench.measure import cpus
from sycl_bench.measure.generations import Generations
from sycl_bench.measure.interleave import DEFAULT_ROUNDS, Player
from sycl_bench.measure.passes import count_instructions, observe_routes
from sycl_bench.measure.recorder import Recorder
from sycl_bench.model import RowId, Run
from sycl_bench.workflows.run import Plan

DEFAULT_BUDGET_SECONDS = 120.0


class Sides(Protocol):
    def add_processes(self, rows: Collection[RowId] | None) -> None:
        """Measure these rows, or at first all, in one more process on every side."""

    def runs(self) -> Sequence[Run]:
        """Each side so far."""


def sweep(
    sides: Sides,
    plan: Plan,
    policy: Policy,
    budget_seconds: float,
    tell: Callable[[str], None],
    clock: Callable[[], float] = time.monotonic,
) -> Sweep:
    """Unless the plan fixes the processes, a row is measured until all its moves are decided."""
    began, interrupted = clock(), False
    open_rows: set[RowId] | None = None
    try:
        for processes in count(1):
            sides.add_processes(open_rows)
            if plan.metric.exact or processes == plan.processes:
                break
            if plan.processes:
                open_rows = {row.id for run in sides.runs() for row in run.rows}
                tell(f"Process {processes} of {plan.processes} on each runtime")
                continue
            courses = find_steps(sides.runs(), by_arriving_turns(final=False), policy).courses
            open_rows = {course.id for course in courses if course.wants_processes}
            tell(f"Process {processes} on each runtime: {len(open_rows)} rows undecided")
            if not open_rows or clock() - began > budget_seconds:
                break
    except KeyboardInterrupt:
        interrupted = True

    # A row that was timed but not yet counted has nothing to say of instructions.
    runs = [
        replace(
            run,
            rows=tuple(row for row in run.rows if row.metric == plan.metric),
            seed=plan.seed,
            interrupted=interrupted,
        )
        for run in sides.runs()
    ]
    return find_steps(runs, by_turns if plan.processes else by_arriving_turns(final=True), policy)


class WorkerSides:
    """A recorder for each runtime. Close it afterwards."""

    def __init__(self, recorders: Sequence[Recorder], plan: Plan) -> None:
        self._recorders, self._plan = recorders, plan
        self._generations = Generations(Random(plan.seed))

    def add_processes(self, rows: Collection[RowId] | None) -> None:
        if rows is None:
            observe_routes(*self._recorders)
        groups: dict[RowId, list[Player]] = {}
        for side in self._recorders:
            for row, record in side.records.items():
                if rows is None or row in rows:
                    groups.setdefault(row, []).append(Player(side, record.row))
        counting = self._plan.metric.exact
        rounds = 1 if counting else self._plan.rounds or DEFAULT_ROUNDS
        self._generations.measure(list(groups.values()), rounds, is_last=counting)
        if counting:
            # Counts need no turns, and valgrind on every side at once would want much memory.
            at_once = len(cpus.allowed())
            for first in range(0, len(self._recorders), at_once):
                count_instructions(*self._recorders[first : first + at_once])

    def close(self) -> None:
        self._generations.close()

    def runs(self) -> Sequence[Run]:
        return [side.run(self._plan.metric) for side in self._recorders]
