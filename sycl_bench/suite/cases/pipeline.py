"""The pipeline case: chunks are copied in, computed and copied out under a schedule.

A schedule is plain data: steps, and the earlier steps that each waits for.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sycl_bench.results import Params
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.cases.case import (
    CALL_PICKS_SCHEDULER,
    SCHEDULED,
    Axis,
    Case,
    Effort,
    Expected,
    Job,
    Need,
    Rule,
    number,
)
from sycl_bench.suite.modules import loop_module
from sycl_bench.suite.protocol import Span

_ELEMENTS_PER_KIB = 256
COPY_QUEUE, COMPUTE_QUEUE = 0, 1


class Action(StrEnum):
    COPY_IN = "copy-in"
    COMPUTE = "compute"
    COPY_OUT = "copy-out"


@dataclass(frozen=True)
class ScheduleStep:
    """Works on `elements` at `device_offset`, which belong at `host_offset` of the whole data."""

    action: Action
    queue: int
    host_offset: int
    device_offset: int
    elements: int
    after: tuple[int, ...]
    """Indices of earlier steps. They alone must order it, as they do on an out-of-order queue."""


def serial(chunks: int, elements: int, _clusters: int) -> list[ScheduleStep]:
    """One buffer, and one step after another."""
    steps: list[ScheduleStep] = []
    for chunk in range(chunks):
        for action in Action:
            after = (len(steps) - 1,) if steps else ()
            steps.append(ScheduleStep(action, _queue(action), chunk * elements, 0, elements, after))
    return steps


def ping_pong(chunks: int, elements: int, clusters: int) -> list[ScheduleStep]:
    """Two buffers: while a cluster of one chunk is computed, the other buffer's is exchanged."""
    size = elements // clusters
    steps: list[ScheduleStep] = []
    last_user: dict[int, int] = {}

    def add(action: Action, chunk: int, cluster: int) -> None:
        if 0 <= chunk < chunks:
            region = chunk % 2 * elements + cluster * size
            after = (last_user[region],) if region in last_user else ()
            last_user[region] = len(steps)
            host_offset = chunk * elements + cluster * size
            steps.append(ScheduleStep(action, _queue(action), host_offset, region, size, after))

    for chunk in range(-1, chunks + 1):
        for cluster in range(clusters):
            add(Action.COMPUTE, chunk, cluster)
            add(Action.COPY_OUT, chunk - 1, cluster)
            add(Action.COPY_IN, chunk + 1, cluster)
    return steps


def _queue(action: Action) -> int:
    return COMPUTE_QUEUE if action is Action.COMPUTE else COPY_QUEUE


SCHEDULES: dict[str, Callable[[int, int, int], list[ScheduleStep]]] = {
    "serial": serial,
    "ping-pong": ping_pong,
}


def _job(params: Params) -> Job:
    chunks, elements = number(params, "chunks"), number(params, "chunk_kib") * _ELEMENTS_PER_KIB
    steps = SCHEDULES[str(params["schedule"])](chunks, elements, number(params, "clusters"))
    lines = (
        (step.action, step.queue, step.host_offset, step.device_offset, step.elements, *step.after)
        for step in steps
    )
    options = {
        "steps": "\n".join(" ".join(map(str, line)) for line in lines),
        "host_elements": chunks * elements,
        "device_elements": max(step.device_offset + step.elements for step in steps),
    }
    return Job((loop_module("pipeline"),), provider="pipeline", options=options)


def overlap(spans: Sequence[Span]) -> dict[str, float]:
    """The share of the device's busy time in which a copy and a kernel both ran."""
    edges = sorted(
        (nanoseconds, change, span.label == Action.COMPUTE)
        for span in spans
        for nanoseconds, change in ((span.device_start, 1), (span.device_end, -1))
    )
    running = {True: 0, False: 0}
    busy = both = previous = 0
    for nanoseconds, change, is_kernel in edges:
        if any(running.values()):
            busy += nanoseconds - previous
        if all(running.values()):
            both += nanoseconds - previous
        running[is_kernel] += change
        previous = nanoseconds
    return {"overlap_percent": 100 * both / busy} if busy else {}


PIPELINE = Case(
    "pipeline",
    "chunks copied in, computed and copied out, on two in-order queues or one out-of-order queue",
    _job,
    axes=(
        Axis("schedule", "the order of the steps", tuple(SCHEDULES), tuple(SCHEDULES)),
        Axis("clusters", "the parts that ping-pong cuts a chunk into", (1, 2, 4), (1, 2, 4)),
        Axis("chunk_kib", "KiB in a chunk", (256,), range(1, 65537), search=(64, 256, 1024)),
        Axis("chunks", "chunks in all", (8,), range(1, 257), search=(2, 8, 32)),
        Axis("duration", "arithmetic steps for each element", (8,), range(1, 1001), sets_work=True),
    ),
    inapplicable={
        "scheduler_bypass": CALL_PICKS_SCHEDULER,
        "events": Rule("steps are always joined by events"),
    },
    ruled_out=tuple(
        Rule("a serial schedule has no clusters", {"schedule": "serial", "clusters": clusters})
        for clusters in (2, 4)
    ),
    routes=(Expected(SCHEDULED, {"no_handler": False}),),
    needs=(Need(Feature.COMPUTATION),),
    pinned=False,
    effort=Effort(most_rounds=10),
    count_axis=None,
    most_product=(("chunk_kib", "chunks"), 2**17),
    work_product=("chunk_kib", "chunks"),
    from_trace=overlap,
)
