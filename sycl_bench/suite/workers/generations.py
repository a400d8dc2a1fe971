"""Timing rows in generations of fresh workers, several of which run at once.

Within a generation, rows take short turns in shuffled order, so that drift falls on all alike.
"""

import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TYPE_CHECKING, NamedTuple, Self

from sycl_bench.results import metrics
from sycl_bench.runtime import cpus
from sycl_bench.runtime.layout import AS_BUILT, Layout
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.workers.pool import Pool, Sample, sample_of
from sycl_bench.suite.workers.process import waits_cancelled
from sycl_bench.suite.workers.side import ProcessSamples, WorkerSide
from sycl_bench.suite.workers.starter import Pinning, Role

if TYPE_CHECKING:
    from sycl_bench.runtime.layout.layouts import Layouts

DEFAULT_ROUNDS = 10
_LONG_OPERATIONS = 100_000
_LONG_TURN_SECONDS, _MOST_LONG_BATCHES = 0.002, 200


class SideRow(NamedTuple):
    side: WorkerSide
    row: PlannedRow


Group = Sequence[SideRow]
"""Rows whose turns follow each other at once: the routes of one work, or a base and its head."""


def play_round(
    groups: Sequence[Group],
    pools: Mapping[WorkerSide, Pool],
    random: Random,
    batches: int | None = None,
) -> list[tuple[SideRow, Sample]]:
    """One turn each. An interrupted round yields nothing, so that kept samples stay paired.

    Replies are read afterwards, so that little comes between the turns that are compared.
    """
    order = turn_order(groups, random)
    replies = [side.attempt(row, partial(pools[side].play, batches=batches)) for side, row in order]
    return [
        (player, sample)
        for player, reply in zip(order, replies, strict=True)
        if reply and (sample := player.side.attempt(player.row, partial(sample_of, reply)))
    ]


def play_long(
    group: Group, pools: Mapping[WorkerSide, Pool], seconds_a_side: float, random: Random
) -> Iterator[tuple[SideRow, Sample]]:
    """Longer turns with every batch timed, until each side has done 100,000 operations."""
    deadline = time.monotonic() + seconds_a_side * len(group)
    operations, batches = 0, 1
    while operations < _LONG_OPERATIONS and time.monotonic() < deadline:
        turns = play_round([group], pools, random, batches)
        if len(turns) < len(group):  # A side has failed.
            return
        yield from turns
        samples = [sample for _, sample in turns]
        operations += min(sample.submissions for sample in samples)
        seconds = max(each.values[metrics.COMPLETION] * each.submissions for each in samples)
        fitting = round(batches * _LONG_TURN_SECONDS / max(seconds, metrics.SMALLEST))
        batches = max(1, min(fitting, 4 * batches, _MOST_LONG_BATCHES))


def turn_order(groups: Sequence[Group], random: Random) -> Group:
    """Shuffled, but with the floor amid the rows that are held against it.

    The machine's speed wanders within tens of milliseconds, so a ratio is only as steady as its
    two turns are close.
    """
    floor_groups: dict[object, list[Group]] = defaultdict(list)
    for group in random.sample(groups, len(groups)):
        floor_groups[_row(group).floor_group].append(random.sample(group, len(group)))
    order: list[Group] = []
    for near in floor_groups.values():
        floors = [group for group in near if _row(group).case.is_raw]
        others = [group for group in near if not _row(group).case.is_raw]
        order += [*others[: len(others) // 2], *floors, *others[len(others) // 2 :]]
    return [player for group in order for player in group]


def _row(group: Group) -> PlannedRow:
    """One that stands for the group, whose rows share their case and axes."""
    return group[0].row


_MOST_WORKERS_A_SIDE = 4
"""With more, several generations at once would take much memory."""


class WorkerSet:
    """A pool for each side. Each worker prepares its rows in the order of `players`."""

    def __init__(
        self,
        players: Iterable[SideRow],
        role: Role,
        side_cpus: Sequence[int],
        layout: Layout = AS_BUILT,
    ) -> None:
        """The sides are dealt to `side_cpus` in turn."""
        self.pools: dict[WorkerSide, Pool] = {}
        self._rows: dict[str, dict[WorkerSide, list[PlannedRow]]] = defaultdict(dict)
        for side, row in players:
            if side not in self.pools:
                cpu = side_cpus[len(self.pools) % len(side_cpus)]
                self.pools[side] = Pool(side.testbed, role, cpu, layout)
            if row.id in side.records:
                self._rows[row.worker_name].setdefault(side, []).append(row)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with ExitStack() as stack:
            for pool in self.pools.values():
                stack.callback(pool.stop, gently=error is None)
                if error is None:  # All exit at the same time.
                    pool.dismiss()

    def prepare(self) -> None:
        """The sides' workers of one name start together."""
        for sides in self._rows.values():
            for side, rows in sides.items():
                self.pools[side].prepare_ahead(rows)
            for side, rows in sides.items():
                for row in rows:
                    side.finish(row, self.pools[side].prepare)


@dataclass(frozen=True)
class GenerationPlan:
    """What one generation measures. It adds one process to each of its rows."""

    groups: Sequence[Group]
    rounds: int
    long_groups: Sequence[Group] = ()
    """Those of the groups that end with a long run, of `long_seconds` a side at most."""
    long_seconds: float = 0
    with_traces: bool = False
    layouts: "Layouts | None" = None
    """For sides that are compared. A lone side's workers copy the pages of their code instead."""

    @property
    def players(self) -> list[SideRow]:
        return [player for group in self.groups for player in group]


def cores_for(players: Sequence[SideRow]) -> list[int]:
    """A CPU for each generation that may play at the same time.

    An unpinned row wants every CPU, and a real GPU is one for all.
    """
    is_alone = all(side.testbed.pinning(row) is Pinning.PROCESS for side, row in players)
    is_small = len({row.worker_name for _, row in players}) <= _MOST_WORKERS_A_SIDE
    usable = players[0].side.testbed.cpus if players else cpus.for_measuring()
    return usable[: None if is_alone and is_small else 1]


def play_all(plays: Sequence[GenerationPlan], random: Random) -> None:
    """Ctrl-C keeps the generations that were complete."""
    recording = threading.Lock()

    def record(play: GenerationPlan, own_random: Random, cpu: int) -> None:
        processes = _play(play, cpu, own_random)
        with recording:  # The sides' processes pair by their order.
            for (side, row), process in processes.items():
                side.add(row, process)

    cores = cores_for([player for play in plays for player in play.players])[: len(plays)]
    on_cores([partial(record, play, Random(random.random())) for play in plays], cores)


def on_cores(tasks: Sequence[Callable[[int], None]], cores: Sequence[int]) -> None:
    """Each task is given the CPU that it runs on. An error or Ctrl-C cancels the others."""
    waiting = deque(tasks)

    def work_on(cpu: int) -> None:
        # This thread passes the turns on, and waking a worker from another CPU is slow.
        os.sched_setaffinity(0, {cpu})
        while True:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            task(cpu)

    with orphans_killed(), ThreadPoolExecutor(len(cores)) as threads:
        try:
            for thread in as_completed([threads.submit(work_on, cpu) for cpu in cores]):
                thread.result()
        except BaseException:
            waiting.clear()
            with waits_cancelled():
                threads.shutdown()
            raise


def _play(play: GenerationPlan, cpu: int, random: Random) -> dict[SideRow, ProcessSamples]:
    # The order of preparation decides where a row's objects lie in memory. All sides follow one
    # shuffled order, so that it favours none, and a side chosen by chance starts first.
    players = random.sample(play.players, len(play.players))
    ranks = {player.row.id: random.random() for player in players}
    players.sort(key=lambda player: ranks[player.row.id])
    processes: dict[SideRow, ProcessSamples] = defaultdict(ProcessSamples)
    with (
        play.layouts.drawn(random) if play.layouts else nullcontext(AS_BUILT) as layout,
        WorkerSet(players, Role.PLAIN, [cpu], layout) as generation,
    ):
        generation.prepare()
        pools = generation.pools
        for pool in pools.values() if not play.layouts or play.layouts.unshifted else ():
            pool.copy_code()
        for index in range(play.rounds):
            due = [
                g for g in play.groups if index < (g[0].row.case.effort.most_rounds or index + 1)
            ]
            for player, sample in play_round(due, pools, random):
                processes[player].add(sample)
        for group in play.long_groups:
            for player, sample in play_long(group, pools, play.long_seconds, random):
                processes[player].add_long(sample)
        for side, row in players if play.with_traces else ():
            if row.case.from_trace and (spans := side.attempt(row, pools[side].trace)):
                processes[SideRow(side, row)].traced_figures = row.case.from_trace(spans)
    return processes
