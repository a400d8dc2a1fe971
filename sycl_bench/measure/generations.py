"""Fresh workers for every side, one generation after another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from random import Random
from typing import Self

from sycl_bench.cases.case import PlannedRow
from sycl_bench.measure import cpus
from sycl_bench.measure.interleave import Group, Player, play_round
from sycl_bench.measure.pool import Pool
from sycl_bench.measure.recorder import Process, Recorder
from sycl_bench.measure.workers import Pinning, Role

_MOST_WORKERS_AHEAD = 4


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
        self.stop(gently=error is None)

    def start(self) -> None:
        """Have every worker prepare its rows, without waiting for any."""
        for name in self._rows:
            self._start(name)

    def prepare(self) -> None:
        """Unless they were all started, only the sides' workers of one name start together."""
        for name, sides in self._rows.items():
            self._start(name)
            for side, rows in sides.items():
                for row in rows:
                    side.attempt(row, self.pools[side].prepare)

    def dismiss(self) -> None:
        for pool in self.pools.values():
            pool.dismiss()

    def stop(self, gently: bool) -> None:
        with ExitStack() as stack:
            for pool in self.pools.values():
                stack.callback(pool.stop, gently)
            if gently:
                self.dismiss()

    def _start(self, name: str) -> None:
        for side, rows in self._rows[name].items():
            self.pools[side].prepare_ahead(rows)


class Generations:
    """Times rows in one generation after another. Close it afterwards.

    Starting a worker takes as long as timing it. So where there is a second core, generations use
    the two in turn, and the next one starts on its own while this one plays.
    """

    def __init__(self, random: Random) -> None:
        self._random = random
        self._cpus = cpus.for_measuring()
        self._next: tuple[Generation, set[Player]] | None = None
        self._dismissed = ExitStack()

    def measure(
        self, groups: Sequence[Group], rounds: int, is_last: bool = False, with_traces: bool = False
    ) -> None:
        """Add one process's samples to every row."""
        players = [player for group in groups for player in group]
        with ExitStack() as stack:
            generation = stack.enter_context(
                self._started_for(players) or self._generation(players)
            )
            generation.prepare()
            cpu = self._cpus[0]
            if not is_last and len(self._cpus) > 1 and _may_start_ahead(players):
                self._cpus.reverse()
                self._next = self._generation(players), _alive(players)
                with cpus.held_on(self._cpus[0]):
                    self._next[0].start()
            # Waking a worker on another CPU would take longer than its turn.
            with cpus.held_on(cpu):
                self._play(generation, groups, rounds)
            for side, row in players if with_traces else ():
                pool = generation.pools[side]
                if row.case.from_trace and (spans := side.attempt(row, pool.trace)):
                    side.records[row.id].traced_figures.append(dict(row.case.from_trace(spans)))
            self._dismissed.close()
            if self._next:  # These workers can exit while the next ones play.
                generation.dismiss()
                self._dismissed = stack.pop_all()

    def close(self) -> None:
        self._started_for(None)
        self._dismissed.close()

    def _generation(self, players: Sequence[Player]) -> Generation:
        # The order of preparation decides where a row's objects lie in memory. All sides follow
        # one shuffled order, so that it favours none, and a side chosen by chance starts first.
        ranks = {player.row.id: self._random.random() for player in players}
        shuffled = self._random.sample(players, len(players))
        ordered = sorted(shuffled, key=lambda player: ranks[player.row.id])
        return Generation(ordered, Role.PLAIN, self._cpus[:1])

    def _started_for(self, players: Sequence[Player] | None) -> Generation | None:
        """The one that was started ahead, if it has these rows and none that has failed since."""
        if self._next is None:
            return None
        (generation, prepared), self._next = self._next, None
        if players and _alive(players) <= prepared == _alive(prepared):
            return generation
        generation.stop(gently=False)
        return None

    def _play(self, generation: Generation, groups: Sequence[Group], rounds: int) -> None:
        for index in range(rounds):
            due = [g for g in groups if index < (g[0].row.case.effort.most_rounds or rounds)]
            for (side, row), sample in play_round(due, generation.pools, self._random):
                if record := side.records.get(row.id):
                    if index == 0:
                        record.processes.append(Process())
                    record.processes[-1].add(sample)


def measure_generation(groups: Sequence[Group], rounds: int, random: Random) -> None:
    """A single one, which leaves nothing running."""
    Generations(random).measure(groups, rounds, is_last=True)


def _alive(players: Iterable[Player]) -> set[Player]:
    return {player for player in players if player.row.id in player.recorder.records}


def _may_start_ahead(players: Sequence[Player]) -> bool:
    """An unpinned row wants every CPU, and many idle workers want much memory."""
    pinned = all(side.testbed.pinning(row) is not Pinning.NONE for side, row in players)
    return pinned and len({row.worker_name for _, row in players}) <= _MOST_WORKERS_AHEAD
