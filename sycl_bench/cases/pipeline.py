"""The pipeline case: chunks are copied in, computed and copied out under a schedule."""

from collections.abc import Sequence

from sycl_bench.backends.backend import Feature
from sycl_bench.cases.case import Axis, Case, Effort, Expected, Job, Need, Rule, number
from sycl_bench.cases.common import CALL_PICKS_SCHEDULER, SCHEDULED
from sycl_bench.cases.schedules import SCHEDULES, Action
from sycl_bench.model import Params
from sycl_bench.native.module import loop_module
from sycl_bench.protocol.batches import Span

_ELEMENTS_PER_KIB = 256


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
