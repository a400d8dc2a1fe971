"""Our own cases as the subject of a gate or a sweep. Each side has its own workers."""

import math
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from random import Random

from sycl_bench.errors import UsageError
from sycl_bench.judge.naming import skipped_in_base
from sycl_bench.judge.sampled import Hits
from sycl_bench.live.subjects import Step
from sycl_bench.results import Note, RowId, Run
from sycl_bench.runtime import cpus
from sycl_bench.runtime.layout import AS_BUILT
from sycl_bench.runtime.layout.layouts import Layouts
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.run import Plan
from sycl_bench.suite.workers.generations import (
    GenerationPlan,
    Group,
    SideRow,
    cores_for,
    play_all,
)
from sycl_bench.suite.workers.passes import count_instructions, observe_routes
from sycl_bench.suite.workers.sampling import sample
from sycl_bench.suite.workers.side import WorkerSide
from sycl_bench.suite.workers.testbed import Testbed

_FEWEST_ROUNDS, _MOST_GROWTH = 6, 3
"""Processes differ by more than one's rounds do, so more rounds are worth less than more pairs."""


class Cases:
    has_long_runs, seconds_to_start = True, math.inf

    def __init__(
        self, sides: Sequence[WorkerSide], plan: Plan, differing_flags: Collection[str] = ()
    ) -> None:
        self.differing_flags = differing_flags
        self._sides, self._plan, self._random = sides, plan, Random(plan.seed)
        self._layouts: Layouts | None = None
        players = [player for group in self._groups(None) for player in group]
        self.pairs_at_once = 1 if plan.metric.exact or plan.routes_only else len(cores_for(players))

    @property
    def layout_error(self) -> float:
        return self._layouts.error if self._layouts else 0

    @property
    def can_count(self) -> bool:
        return shutil.which("valgrind") is not None

    def seconds_to_count(self, rows: Collection[RowId]) -> float:
        """Less than the pairs that a row near its threshold would need, so it is never put off."""
        return 0

    def prepare(self) -> None:
        observe_routes(*self._sides)
        if not (self._plan.metric.exact or self._plan.routes_only):
            self._layouts = layouts = Layouts([side.binaries for side in self._sides])
            with layouts.drawn(self._random) as layout:
                testbeds = [side.testbed for side in self._sides] * layouts.is_active
                if any(
                    not each.can_launch_with(layout) and each.can_launch_with(AS_BUILT)
                    for each in testbeds
                ):
                    layouts.give_up("a shifted copy does not run")

    def measure(self, step: Step) -> None:
        groups = self._groups(step.rows)
        if self._plan.metric.exact:  # A saved row has times too.
            play_all([GenerationPlan(groups, rounds=1)], self._random)
            self._count(groups)
            return
        if step.counts:
            with self._as_an_aid("Time alone decides"):
                self._count(groups)
            return
        rounds = self._plan.rounds or _rounds(len(self._groups(None)), len(groups))
        long = [group for group in self._groups(step.long_rows) if _may_run_long(group[0].row)]
        shares = max(min(len(long), step.pairs), 1)
        plays = [
            GenerationPlan(
                groups,
                rounds,
                long[index % shares :: shares],
                step.long_seconds,
                layouts=self._layouts,
            )
            for index in range(step.pairs)
        ]
        play_all(plays, self._random)

    def sample(self, rows: Sequence[RowId]) -> dict[RowId, list[tuple[Hits, Hits]]]:
        """Leaves out a row whose every turn needs a new process."""
        groups = {
            row: group
            for row in rows
            for group in self._groups([row])
            if len(group) == 2 and not group[0].row.case.effort.fresh
        }
        if groups:
            with self._as_an_aid("No function is named"):
                found = sample(list(groups.values()), self._layouts, self._random)
                return dict(zip(groups, found, strict=True))
        return {}

    def runs(self) -> list[Run]:
        runs = (side.run(self._plan.metric) for side in self._sides)
        return [replace(run, seed=self._plan.seed) for run in runs]

    def notes(self) -> Iterator[Note]:
        base, head = self._sides[0], self._sides[-1]
        old, new = base.testbed.system, head.testbed.system
        adapters = " against the ".join(dict.fromkeys((old.adapter, new.adapter)))
        runtimes = " against ".join(dict.fromkeys((old.runtime, new.runtime)))
        yield Note(
            "live",
            f"live on {new.device}, with the {adapters} adapter: runtime {runtimes}",
            standing=True,
        )
        measured = (record.row.id for record in head.records.values())
        in_head = (row for row in measured if row not in head.recorder.skipped)
        yield from skipped_in_base(base.recorder.skipped.values(), in_head, self.differing_flags)
        yield from self._likeness(base.testbed, head.testbed)
        yield from self._layouts.notes() if self._layouts else ()
        if base.testbed.shares_code or head.testbed.shares_code:
            yield Note(
                "shared_code",
                "warning: this system forbids a process to copy its code, so two copies of one "
                "build may differ by several percent",
            )
        longest = (state.long_operations for state in head.records.values())
        if reached := [operations for operations in longest if operations]:
            yield Note(
                "long_runs",
                f"a stall rarer than once in {min(reached):,} operations, the shortest of the "
                "rows' long runs, could have been missed",
                standing=True,
            )

    def _groups(self, rows: Collection[RowId] | None) -> list[Group]:
        """Each of these rows of head, or of all rows, with its partners."""
        groups: dict[RowId, list[SideRow]] = defaultdict(list)
        for side in self._sides:
            for record in side.records.values():
                groups[record.row.id.without(self.differing_flags)].append(
                    SideRow(side, record.row)
                )
        wanted = groups.keys() if rows is None else {r.without(self.differing_flags) for r in rows}
        return [group for key, group in groups.items() if key in wanted]

    @contextmanager
    def _as_an_aid(self, if_failed: str) -> Iterator[None]:
        """Where a further instrument fails, the rows keep what time has shown."""
        for side in self._sides:
            side.spares_rows = True
        try:
            yield
        except UsageError as error:
            self._sides[-1].progress.tell(f"{if_failed}, since {error}")
        finally:
            for side in self._sides:
                side.spares_rows = False

    def _count(self, groups: Sequence[Group]) -> None:
        # Valgrind on every side at once would take much memory.
        at_once = max(len(cpus.allowed()), 2)
        for first in range(0, len(self._sides), at_once):
            sides = self._sides[first : first + at_once]
            count_instructions([each for group in groups for each in group if each.side in sides])

    def _likeness(self, base: Testbed, head: Testbed) -> Iterator[Note]:
        old, new = ({each.sha256: each.path for each in s.system.libraries} for s in (base, head))
        differing = sorted({Path((old | new)[digest]).name for digest in old.keys() ^ new.keys()})
        differing += ["the loops"] * (base.loop_build != head.loop_build)
        if differing:
            yield Note("libraries_differ", f"the sides differ in {', '.join(differing)}")
        if differing or base.system.adapter != head.system.adapter:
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


def _may_run_long(row: PlannedRow) -> bool:
    """A floor's stall shows in the rows above it, and a case with few rounds is a slow one."""
    return not (row.case.is_raw or row.case.effort.fresh or row.case.effort.most_rounds)


def _rounds(all_rows: int, open_rows: int) -> int:
    """As rows leave, starting the workers becomes most of a pair, so each pair is used for more."""
    return round(_FEWEST_ROUNDS * min(math.sqrt(all_rows / max(open_rows, 1)), _MOST_GROWTH))
