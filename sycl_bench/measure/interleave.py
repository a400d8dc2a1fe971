"""Letting rows take short turns in shuffled order, so that drift falls on all alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from sycl_bench.cases.case import PlannedRow
from sycl_bench.measure.pool import Pool, Sample, sample_of
from sycl_bench.measure.recorder import Recorder

DEFAULT_ROUNDS = 10


class Player(NamedTuple):
    recorder: Recorder
    row: PlannedRow


Group = Sequence[Player]
"""Rows whose turns follow each other at once: the routes of one work, or a base and its head."""


def play_round(
    groups: Sequence[Group], pools: Mapping[Recorder, Pool], random: Random
) -> list[tuple[Player, Sample]]:
    """One turn each. An interrupted round yields nothing, so that kept samples stay paired.

    Replies are read afterwards, so that little comes between the turns that are compared.
    """
    order = turn_order(groups, random)
    replies = [side.attempt(row, pools[side].play) for side, row in order]
    return [
        (player, sample)
        for player, reply in zip(order, replies, strict=True)
        if reply and (sample := player.recorder.attempt(player.row, partial(sample_of, reply)))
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
