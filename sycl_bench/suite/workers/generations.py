"""Timing rows in generations of fresh workers, several of which play at once on separate cores."""

import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from random import Random
from typing import Self

from sycl_bench.runtime import cpus
from sycl_bench.runtime.orphans import orphans_killed
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.workers.interleave import Group, Player, play_long, play_round
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.process import waits_cancelled
from sycl_bench.suite.workers.recorder import Process, Recorder
from sycl_bench.suite.workers.starter import Pinning, Role

_MOST_WORKERS_A_SIDE = 4
"""With more, several generations at once would take much memory."""


class Generation:
    """A pool for each side. Each worker prepares its rows in the order of `players`."""

    def __init__(self, players: Iterable[Player], role: Role, side_cpus: Sequence[int]) -> None:
        """The sides are dealt to `side_cpus` in turn."""
        self.pools: dict[Recorder, Pool] = {}
        self._rows: dict[str, dict[Recorder, list[PlannedRow]]] = defaultdict(dict)
        for side, row in players:
            if side not in self.pools:
                cpu = side_cpus[len(self.pools) % len(side_cpus)]
                self.pools[side] = Pool(side.testbed, role, cpu)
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
                    side.attempt(row, self.pools[side].prepare)


@dataclass(frozen=True)
class Play:
    """What one generation measures. It adds one process to each of its rows."""

    groups: Sequence[Group]
    rounds: int
    long_groups: Sequence[Group] = ()
    """Those of the groups that end with a long run, of `long_seconds` a side at most."""
    long_seconds: float = 0
    with_traces: bool = False

    @property
    def players(self) -> list[Player]:
        return [player for group in self.groups for player in group]


def cores_for(players: Sequence[Player]) -> list[int]:
    """A CPU for each generation that may play at the same time.

    An unpinned row wants every CPU, and a real GPU is one for all.
    """
    is_alone = all(side.testbed.pinning(row) is Pinning.PROCESS for side, row in players)
    is_small = len({row.worker_name for _, row in players}) <= _MOST_WORKERS_A_SIDE
    usable = players[0].recorder.testbed.cpus if players else cpus.for_measuring()
    return usable[: None if is_alone and is_small else 1]


def play_all(plays: Sequence[Play], random: Random) -> None:
    """Ctrl-C keeps the generations that were complete."""
    waiting = deque((play, Random(random.random())) for play in plays)
    recording = threading.Lock()

    def play_on(cpu: int) -> None:
        # This thread passes the turns on, and waking a worker from another CPU is slow.
        os.sched_setaffinity(0, {cpu})
        while True:
            try:
                play, own_random = waiting.popleft()
            except IndexError:
                return
            processes = _play(play, cpu, own_random)
            with recording:  # The sides' processes pair by their order.
                for (side, row), process in processes.items():
                    with suppress(KeyError):  # The row has failed meanwhile.
                        side.records[row.id].processes.append(process)

    cores = cores_for([player for play in plays for player in play.players])[: len(plays)]
    with orphans_killed(), ThreadPoolExecutor(len(cores)) as threads:
        try:
            for thread in as_completed([threads.submit(play_on, cpu) for cpu in cores]):
                thread.result()
        except BaseException:
            waiting.clear()
            with waits_cancelled():
                threads.shutdown()
            raise


def _play(play: Play, cpu: int, random: Random) -> dict[Player, Process]:
    # The order of preparation decides where a row's objects lie in memory. All sides follow one
    # shuffled order, so that it favours none, and a side chosen by chance starts first.
    players = random.sample(play.players, len(play.players))
    ranks = {player.row.id: random.random() for player in players}
    players.sort(key=lambda player: ranks[player.row.id])
    processes: dict[Player, Process] = defaultdict(Process)
    with Generation(players, Role.PLAIN, [cpu]) as generation:
        generation.prepare()
        pools = generation.pools
        for pool in pools.values():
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
                processes[Player(side, row)].traced_figures = row.case.from_trace(spans)
    return processes
