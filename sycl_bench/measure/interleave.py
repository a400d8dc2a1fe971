"""Letting rows take short turns in shuffled order, so that drift falls on all alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from random import Random
from typing import NamedTuple

from sycl_bench.cases.case import PlannedRow
from sycl_bench.measure import cpus
from sycl_bench.measure.pool import Pool, Sample
from sycl_bench.measure.recorder import Process, Recorder

DEFAULT_ROUNDS = 15


class Player(NamedTuple):
    recorder: Recorder
    row: PlannedRow


Group = Sequence[Player]
"""Rows whose turns follow each other at once: the routes of one work, or a base and its head."""


def measure_generation(
    groups: Sequence[Group], rounds: int, random: Random, with_traces: bool = False
) -> None:
    """Add one process's samples to every row, from a fresh pool for each recorder."""
    players = [player for group in groups for player in group]
    with ExitStack() as stack:
        recorders = dict.fromkeys(player.recorder for player in players)
        pools = {each: stack.enter_context(Pool(each.testbed)) for each in recorders}
        # Shuffled too: the order of preparation decides where a row's objects lie in memory.
        # Both sides follow one order, so that it favours neither.
        ranks = {player.row.id: random.random() for player in players}
        prepare(sorted(players, key=lambda player: ranks[player.row.id]), pools)
        with cpus.beside_workers():
            for index in range(rounds):
                due = [g for g in groups if index < (_row(g).case.effort.most_rounds or rounds)]
                for (recorder, row), sample in play_round(due, pools, random):
                    if record := recorder.records.get(row.id):
                        if index == 0:
                            record.processes.append(Process())
                        record.processes[-1].add(sample)
        for recorder, row in players if with_traces else ():
            if row.case.from_trace and (spans := recorder.attempt(row, pools[recorder].trace)):
                recorder.records[row.id].traced_figures.append(dict(row.case.from_trace(spans)))
        for pool in pools.values():
            pool.dismiss()


def prepare(players: Sequence[Player], pools: Mapping[Recorder, Pool]) -> None:
    """In the given order within each worker. The sides' workers of one name start together."""
    by_worker: dict[str, dict[Recorder, list[PlannedRow]]] = defaultdict(lambda: defaultdict(list))
    for recorder, row in players:
        if row.id in recorder.records:
            by_worker[row.worker_name][recorder].append(row)
    for sides in by_worker.values():
        for recorder, rows in sides.items():
            pools[recorder].prepare_ahead(rows)
        for recorder, rows in sides.items():
            for row in rows:
                recorder.attempt(row, pools[recorder].prepare)


def play_round(
    groups: Sequence[Group], pools: Mapping[Recorder, Pool], random: Random
) -> list[tuple[Player, Sample]]:
    """One turn each. An interrupted round yields nothing, so that kept samples stay paired."""
    return [
        (player, sample)
        for player in turn_order(groups, random)
        if (sample := player.recorder.attempt(player.row, pools[player.recorder].turn))
    ]


def turn_order(groups: Sequence[Group], random: Random) -> Group:
    """Shuffled, but with the floor amid the rows that are held against it.

    The machine's speed wanders within tens of milliseconds, so a ratio is only as steady as its
    two turns are close.
    """
    neighbourhoods: dict[object, list[Group]] = defaultdict(list)
    for group in random.sample(groups, len(groups)):
        neighbourhoods[_row(group).neighbourhood].append(random.sample(group, len(group)))
    order: list[Group] = []
    for near in neighbourhoods.values():
        floors = [group for group in near if _row(group).case.is_raw]
        others = [group for group in near if not _row(group).case.is_raw]
        order += [*others[: len(others) // 2], *floors, *others[len(others) // 2 :]]
    return [player for group in order for player in group]


def _row(group: Group) -> PlannedRow:
    """One that stands for the group, whose rows share their case and axes."""
    return group[0].row
