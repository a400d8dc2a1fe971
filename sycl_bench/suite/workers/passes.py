"""Untimed passes: routes and instruction counts. They may serve several sides at once."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest

from sycl_bench.results import Measurement, Metric, Route, Status, metrics
from sycl_bench.results.run import with_total
from sycl_bench.runtime import cpus
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.protocol import Fault
from sycl_bench.suite.workers.generations import SideRow, WorkerSet
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.side import WorkerSide
from sycl_bench.suite.workers.starter import Role

_MOST_RECOUNTS = 6
_AGREEMENT = {metrics.INSTRUCTIONS: 0.0002, metrics.RUNTIME_LIBC: 0.03, metrics.LIBC: 0.05}
"""How closely a recount must repeat a row's counts. Each is well inside the metric's threshold."""

Counts = Mapping[Metric, Measurement]


def observe_routes(*sides: WorkerSide) -> None:
    routed = [
        SideRow(side, record.row)
        for side in sides
        for record in side.records.values()
        if not record.row.case.is_raw
    ]
    with orphans_killed(), WorkerSet(routed, Role.PROBE, cpus.allowed()[::-1]) as generation:
        generation.prepare()
        for side, row in sides[0].progress.track("Observing routes", routed):
            if route := side.attempt(row, partial(_route, side, generation.pools[side])):
                side.records[row.id].route = route
        for side, pool in generation.pools.items():
            side.binaries |= pool.binaries()
    for side in sides:
        if side.recorder.failures and side.testbed.is_untried:  # Then the rows may not be at fault.
            side.testbed.launch_one_kernel()


def count_instructions(players: Sequence[SideRow]) -> None:
    if not (sides := list(dict.fromkeys(side for side, _ in players))):
        return
    progress = sides[0].progress
    with orphans_killed(), WorkerSet(players, Role.COUNT, cpus.allowed()[::-1]) as generation:
        # All kernels are compiled before callgrind starts to instrument, which is far slower.
        progress.tell("Starting valgrind")
        generation.prepare()
        due = players
        for attempt in range(1 + _MOST_RECOUNTS):
            by_side = ([each for each in due if each.side is side] for side in sides)
            steps = [list(filter(None, step)) for step in zip_longest(*by_side)]
            due = []
            for step in steps if attempt else progress.track("Counting", steps):
                due += _count_together(step, generation.pools)


def least_counts(*counts: Counts) -> dict[Metric, Measurement]:
    """Metric by metric: the count with the fewest instructions may be the dearest in malloc."""
    least = {
        metric: min((each[metric] for each in counts), key=lambda measured: measured.value)
        for metric in metrics.COUNTS
    }
    return with_total(least)


def _route(side: WorkerSide, pool: Pool, row: PlannedRow) -> Route:
    route, side.records[row.id].driver_calls = pool.probe(row)
    expected = side.testbed.expected_route(row)
    if expected and route.is_worse_than(expected):
        raise Fault(Status.WRONG_ROUTE, f"took {route}; expected {expected}")
    return route


def _count_together(players: Sequence[SideRow], pools: Mapping[WorkerSide, Pool]) -> list[SideRow]:
    """Count one row of each side, and give those that need another count.

    The scheduler hashes addresses and allocates much, so its counts depend on the heap. Such a row
    keeps the least of its counts, and is counted until one more repeats that.
    """
    for side, row in players:
        side.attempt(row, pools[side].count_ahead)
    unsettled = []
    for player in players:
        side, row = player
        if counts := side.attempt(row, pools[side].count):
            record = side.records[row.id]
            if record.route and record.route.scheduler and not _repeats(counts, record.counts):
                unsettled.append(player)
            record.counts = least_counts(record.counts or counts, counts)
    return unsettled


def _repeats(counts: Counts, earlier: Counts) -> bool:
    return bool(earlier) and all(
        math.isclose(counts[metric].value, earlier[metric].value, rel_tol=tolerance)
        for metric, tolerance in _AGREEMENT.items()
    )
