"""Letting cases take short turns in shuffled order, so that drift falls on all alike."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from random import Random

from sycl_bench.cases.spec import Case
from sycl_bench.measure.pool import Pool, Sample
from sycl_bench.measure.side import Side

Group = Sequence[tuple[Side, Case]]
"""Cases whose turns follow each other at once: the routes of one work, or a base and its head."""


def measure_generation(
    groups: Sequence[Group], rounds: int, random: Random, with_traces: bool = False
) -> None:
    """Add one process's samples to every case, from a fresh pool for each side."""
    members = [member for group in groups for member in group]
    with ExitStack() as stack:
        pools = {side: stack.enter_context(Pool(side.site)) for side in dict(members)}
        # Shuffled too: the order of preparation decides where a case's objects lie in memory.
        # Both sides follow one order, so that it favours neither.
        for side, case in _preparation_order(members, random):
            side.attempt(case, pools[side].prepare)
        for index in range(rounds):
            due = [g for g in groups if index < (g[0][1].spec.effort.most_rounds or rounds)]
            for side, case, sample in play_round(due, pools, random):
                if record := side.records.get(case.name):
                    if index == 0:
                        record.samples.append([])
                    record.samples[-1].append(sample)
        for side, case in members if with_traces else ():
            if case.spec.from_trace and (spans := side.attempt(case, pools[side].trace)):
                side.records[case.name].traced_figures.append(dict(case.spec.from_trace(spans)))


def play_round(
    groups: Sequence[Group], pools: Mapping[Side, Pool], random: Random
) -> list[tuple[Side, Case, Sample]]:
    """One turn each. An interrupted round yields nothing, so that kept samples stay paired."""
    return [
        (side, case, sample)
        for side, case in turn_order(groups, random)
        if (sample := side.attempt(case, pools[side].turn))
    ]


def turn_order(groups: Sequence[Group], random: Random) -> Group:
    """Shuffled, but with the floor amid the rows that are held against it.

    The machine's speed wanders within tens of milliseconds, so a ratio is only as steady as its
    two turns are close.
    """
    neighbourhoods: dict[object, list[Group]] = defaultdict(list)
    for group in random.sample(groups, len(groups)):
        neighbourhoods[group[0][1].neighbourhood].append(random.sample(group, len(group)))
    order: list[Group] = []
    for near in neighbourhoods.values():
        hosts = [group for group in near if not group[0][1].spec.guest_of]
        guests = [group for group in near if group[0][1].spec.guest_of]
        order += [*hosts[: len(hosts) // 2], *guests, *hosts[len(hosts) // 2 :]]
    return [member for group in order for member in group]


def _preparation_order(members: Group, random: Random) -> Group:
    ranks = {case.name: random.random() for _, case in members}
    return sorted(members, key=lambda member: ranks[member[1].name])
