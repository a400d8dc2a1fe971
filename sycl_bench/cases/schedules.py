"""Pipeline schedules as plain data: steps, and the earlier steps that each waits for."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

COPY_QUEUE, COMPUTE_QUEUE = 0, 1


class Action(StrEnum):
    COPY_IN = "copy-in"
    COMPUTE = "compute"
    COPY_OUT = "copy-out"


@dataclass(frozen=True)
class Step:
    """Works on `elements` at `device_offset`, which belong at `host_offset` of the whole data."""

    action: Action
    queue: int
    host_offset: int
    device_offset: int
    elements: int
    after: tuple[int, ...]
    """Indices of earlier steps. They alone must order it, as they do on an out-of-order queue."""


def serial(chunks: int, elements: int, _clusters: int) -> list[Step]:
    """One buffer, and one step after another."""
    steps: list[Step] = []
    for chunk in range(chunks):
        for action in Action:
            after = (len(steps) - 1,) if steps else ()
            steps.append(Step(action, _queue(action), chunk * elements, 0, elements, after))
    return steps


def ping_pong(chunks: int, elements: int, clusters: int) -> list[Step]:
    """Two buffers: while a cluster of one chunk is computed, the other buffer's is exchanged."""
    size = elements // clusters
    steps: list[Step] = []
    last_user: dict[int, int] = {}

    def add(action: Action, chunk: int, cluster: int) -> None:
        if 0 <= chunk < chunks:
            region = chunk % 2 * elements + cluster * size
            after = (last_user[region],) if region in last_user else ()
            last_user[region] = len(steps)
            host_offset = chunk * elements + cluster * size
            steps.append(Step(action, _queue(action), host_offset, region, size, after))

    for chunk in range(-1, chunks + 1):
        for cluster in range(clusters):
            add(Action.COMPUTE, chunk, cluster)
            add(Action.COPY_OUT, chunk - 1, cluster)
            add(Action.COPY_IN, chunk + 1, cluster)
    return steps


def _queue(action: Action) -> int:
    return COMPUTE_QUEUE if action is Action.COMPUTE else COPY_QUEUE


SCHEDULES: dict[str, Callable[[int, int, int], list[Step]]] = {
    "serial": serial,
    "ping-pong": ping_pong,
}
