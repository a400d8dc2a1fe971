"""Letting rows take short turns in shuffled order, so that drift falls on all alike."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from sycl_bench.results import metrics
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.workers.pool import Pool, Sample, sample_of
from sycl_bench.suite.workers.recorder import Recorder

DEFAULT_ROUNDS = 10
_LONG_OPERATIONS = 100_000
_LONG_TURN_SECONDS, _MOST_LONG_BATCHES = 0.002, 200


class Player(NamedTuple):
    recorder: Recorder
    row: PlannedRow


Group = Sequence[Player]
"""Rows whose turns follow each other at once: the routes of one work, or a base and its head."""


def play_round(
    groups: Sequence[Group],
    pools: Mapping[Recorder, Pool],
    random: Random,
    batches: int | None = None,
) -> list[tuple[Player, Sample]]:
    """One turn each. An interrupted round yields nothing, so that kept samples stay paired.

    Replies are read afterwards, so that little comes between the turns that are compared.
    """
    order = turn_order(groups, random)
    replies = [side.attempt(row, partial(pools[side].play, batches=batches)) for side, row in order]
    return [
        (player, sample)
        for player, reply in zip(order, replies, strict=True)
        if reply and (sample := player.recorder.attempt(player.row, partial(sample_of, reply)))
    ]


def play_long(
    group: Group, pools: Mapping[Recorder, Pool], seconds_a_side: float, random: Random
) -> Iterator[tuple[Player, Sample]]:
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
