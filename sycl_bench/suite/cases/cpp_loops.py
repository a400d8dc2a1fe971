"""The cases that are one C++ loop: launches of the counting kernel, other calls and commands."""

from dataclasses import replace

from sycl_bench.results import FLAGS, FLOOR, FLOOR_UR, Params
from sycl_bench.results.run import SUBMITS_NOTHING
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.backends.known import BACKENDS
from sycl_bench.suite.cases.case import (
    BATCH,
    BYPASS_ONLY,
    CALL_PICKS_SCHEDULER,
    CARRIES_ACCESSOR,
    DIRECT,
    DURATION,
    HANDLER,
    LONG_BATCH,
    NO_DIRECT_SCHEDULER,
    SCHEDULED,
    Axis,
    Case,
    Effort,
    Expected,
    Job,
    Need,
    Rule,
    loop,
    number,
)
from sycl_bench.suite.modules import DEFAULT_ARGUMENTS, loop_module

LEAK_LIMIT_BYTES = 8

_SPELLINGS = ("nd_range", "range", "single_task", "khr")
_ARGUMENTS = Axis(
    "arguments", "a pointer, then integers", (DEFAULT_ARGUMENTS,), range(1, 81), sets_work=True
)
_RAW_APIS = " or ".join(backend.title for backend in BACKENDS.values())
_NO_RUNTIME = Rule(f"raw {_RAW_APIS} has no handler, no scheduler and no SYCL event")
_NEEDS_EVENTS = Rule("a dependency needs events", {"events": False})


def _kernel_job(params: Params) -> Job:
    source = "kernel" if params["spelling"] == "nd_range" else "spellings"
    return Job((loop_module(source, number(params, "arguments")),))


def _kernel_object_job(params: Params) -> Job:
    return Job((loop_module("kernel_object", number(params, "arguments")),))


def _large_argument_job(params: Params) -> Job:
    module = loop_module("large_argument")
    return Job((replace(module, defines=(*module.defines, ("BYTES", str(params["bytes"])))),))


def _soak_job(_params: Params) -> Job:
    return Job((loop_module("soak"),), options={"leak_limit_bytes": LEAK_LIMIT_BYTES})


def _floor_job(params: Params) -> Job:
    return Job(backend_module=lambda backend: backend.floor(number(params, "arguments")))


def _floor_ur_job(params: Params) -> Job:
    return Job(backend_module=lambda backend: backend.floor_ur(number(params, "arguments")))


KERNEL = Case(
    "kernel",
    "independent launches of a one-item kernel",
    _kernel_job,
    axes=(
        BATCH,
        DURATION,
        _ARGUMENTS,
        Axis("profiling", "whether the queue records timestamps", (False,), (False, True)),
        # On runtime 2025.3, a second module that launches a kernel misses the kernel cache.
        Axis("spelling", "the launch call", ("nd_range",), _SPELLINGS, _SPELLINGS, own_worker=True),
    ),
    ruled_out=(
        NO_DIRECT_SCHEDULER,
        Rule(
            "no khr launch on a queue returns an event",
            {"spelling": "khr", "no_handler": True, "events": True},
        ),
    ),
    notes=(CARRIES_ACCESSOR,),
    needs=(Need(Feature.TIMESTAMPS, {"profiling": True}),),
)

FLOOR_CASE = Case(
    FLOOR,
    "the same kernel through the driver's own API: what the driver alone costs",
    _floor_job,
    axes=(BATCH, DURATION, _ARGUMENTS),
    inapplicable=dict.fromkeys(("no_handler", "scheduler_bypass", "events"), _NO_RUNTIME),
    is_raw=True,
    shares_worker_with=KERNEL.name,
)

FLOOR_UR_CASE = replace(
    FLOOR_CASE,
    name=FLOOR_UR,
    summary="the same kernel through the raw Unified Runtime: the driver and its adapter",
    job=_floor_ur_job,
    inapplicable=dict.fromkeys(FLOOR_CASE.inapplicable, Rule("it is below SYCL")),
)

KERNEL_OBJECT = Case(
    "kernel-object",
    "a sycl::kernel with run-time arguments, as Triton and dpctl launch",
    _kernel_object_job,
    axes=(BATCH, _ARGUMENTS),
    ruled_out=(
        NO_DIRECT_SCHEDULER,
        Rule(
            "no launch of a kernel object on a queue returns an event",
            {"no_handler": True, "events": True},
        ),
    ),
    routes=(Expected(HANDLER, {"no_handler": True}),),
    notes=(CARRIES_ACCESSOR,),
)

_SIZES = (64, 256, 1024, 2048, 3840, 4096)
"""Each has its own SPIR-V. The limit is 2,048 on Intel's GPUs and 3,840 on its CPU driver."""
LARGE_ARGUMENT = Case(
    "large-argument",
    "independent launches of a kernel whose one argument is a large structure",
    _large_argument_job,
    axes=(
        BATCH,
        Axis("bytes", "in the argument", (1024,), _SIZES, sets_work=True, own_worker=True),
    ),
    ruled_out=(NO_DIRECT_SCHEDULER,),
    notes=(CARRIES_ACCESSOR,),
)

CHAIN = Case(
    "chain",
    "each kernel waits on the previous one's event",
    loop("dependencies"),
    axes=(BATCH, DURATION),
    ruled_out=(_NEEDS_EVENTS, NO_DIRECT_SCHEDULER),
    notes=(CARRIES_ACCESSOR,),
)

FAN_IN = replace(
    CHAIN,
    name="fan-in",
    summary="each kernel waits on the events of several others",
    axes=(BATCH, Axis("width", "events to wait on", (2, 16), range(1, 65), sets_work=True)),
)

CROSS_QUEUE = replace(
    CHAIN,
    name="cross-queue",
    summary="each kernel waits on the event of a kernel on another queue",
    axes=(BATCH,),
)

BLOCKED = Case(
    "blocked",
    "launches behind a pending host task",
    loop("blocked"),
    axes=(Axis("depth", "launches that back up", (10, 100, 1000), range(2, 4097), sets_work=True),),
    ruled_out=(
        Rule("a pending host task forces the scheduler", {"scheduler_bypass": True}),
        Rule(
            "on an out-of-order queue only an event holds a launch back",
            {"in_order": False, "events": False},
        ),
    ),
    notes=(Rule("has not reached the driver when submitted: read its completion time too"),),
    effort=Effort(batches=1, most_rounds=5),
    count_axis="depth",
)

THREADS = Case(
    "threads",
    "several threads submit at once; the time is what each of them sees",
    loop("threads"),
    axes=(
        LONG_BATCH,
        Axis("threads", "submitting threads", (1, 2), range(1, 65), sets_work=True),
        Axis("queues", "one queue for all, or one each", ("shared", "each"), ("shared", "each")),
    ),
    inapplicable={"scheduler_bypass": BYPASS_ONLY},
    pinned=False,
    effort=Effort(most_rounds=10),
)

COLD = Case(
    "cold",
    "the first launch of a fresh process, with runtime start and queue creation beside it",
    loop("cold"),
    inapplicable={
        "scheduler_bypass": BYPASS_ONLY,
        "events": Rule("an event is lost in the time that compiling the kernel takes"),
    },
    notes=(Rule("compiles its kernel: the runtime's and the driver's caches are turned off"),),
    pinned=False,
    effort=Effort(warm_ups=0, batches=1, most_rounds=1, most_processes=5, fresh=True),
    count_axis=None,
)

SOAK = Case(
    "soak",
    f"steady memory growth per launch; over {LEAK_LIMIT_BYTES} bytes is a leak",
    _soak_job,
    axes=(Axis("launches", "launches in all", (1_000_000,), range(100_000, 5_000_001)),),
    inapplicable={"scheduler_bypass": BYPASS_ONLY},
    effort=Effort(warm_ups=0, batches=1, most_rounds=1, most_processes=1, fresh=True),
    count_axis="launches",
    leak_limit_bytes=LEAK_LIMIT_BYTES,
)

_STAGES = ("record", "finalize", "replay", "launch")
GRAPH = Case(
    "graph",
    "recording, finalising and replaying a batch of kernels, against launching it; per kernel",
    loop("graph"),
    axes=(
        LONG_BATCH,
        Axis("stage", "what is timed", _STAGES, _STAGES, sets_work=True, own_worker=True),
        Axis(
            "recording",
            "by the runtime, or natively by the driver",
            ("runtime",),
            ("runtime", "native"),
            own_worker=True,
        ),
    ),
    inapplicable={
        "scheduler_bypass": Rule("the graph decides whether the scheduler is used"),
        "events": Rule("kernels are recorded without events"),
    },
    ruled_out=(
        Rule(
            "finalising submits nothing, so it has one row",
            {"stage": "finalize", "no_handler": False},
        ),
        Rule(
            "native recording needs an in-order queue", {"recording": "native", "in_order": False}
        ),
        Rule("plain launches record nothing", {"recording": "native", "stage": "launch"}),
    ),
    needs=(Need(Feature.GRAPHS),),
    direct_command="graph",
    effort=Effort(batches=1, most_rounds=10),
    notes=(Rule(SUBMITS_NOTHING, {"stage": "finalize"}),),
)


_KINDS = ("device", "host", "shared")
_QUERIES = ("device-name", "device-limit", "kernel-limit", "kernel-bundle")


def _call(name: str, summary: str, *axes: Axis, flags: tuple[str, ...] = ()) -> Case:
    return Case(
        name,
        summary,
        loop("calls"),
        axes=(BATCH, *axes),
        inapplicable={
            flag: Rule("the call submits nothing") for flag in FLAGS if flag not in flags
        },
        routes=(Expected(DIRECT),),
        notes=(Rule(SUBMITS_NOTHING),),
    )


IDLE_WAIT = _call("idle-wait", "wait() on a queue whose work is done", flags=("in_order",))

USM = _call(
    "usm",
    "allocating USM and releasing it at once",
    Axis("kind", "where the memory lives", _KINDS, _KINDS, sets_work=True),
    Axis("bytes", "bytes in each allocation", (4096,), range(1, 2**28 + 1), sets_work=True),
)

QUERY = _call(
    "query",
    "get_info on a device and on a kernel, and get_kernel_bundle of a built kernel",
    Axis("what", "what is asked for", _QUERIES, _QUERIES, sets_work=True),
)

LOCAL_MEMORY = Case(
    "local-memory",
    "independent launches of a one-item kernel with a local_accessor",
    loop("calls"),
    axes=(BATCH, Axis("bytes", "of local memory", (1024,), range(1, 2**15 + 1), sets_work=True)),
    inapplicable={
        "no_handler": Rule("a local_accessor needs a handler"),
        "scheduler_bypass": BYPASS_ONLY,
    },
    routes=(Expected(HANDLER),),
)

_BYTES = Axis("bytes", "bytes in each command", (64,), range(1, 2**20 + 1), sets_work=True)


def _memory(name: str, *scheduled: Params) -> Case:
    return Case(
        name,
        f"{name} as a call on the queue, against the same in a handler",
        loop("memory"),
        axes=(BATCH, _BYTES),
        inapplicable={"scheduler_bypass": CALL_PICKS_SCHEDULER},
        routes=tuple(Expected(SCHEDULED, when) for when in scheduled),
        needs=(Need(Feature.COMMANDS),),
        direct_command=None,
        most_product=(("batch", "bytes"), 2**27),
    )


MEMCPY = _memory("memcpy", {"no_handler": False})
MEMSET = _memory("memset", {"no_handler": False})
FILL = _memory("fill", {})

BARRIER = Case(
    "barrier",
    "a barrier as a call on the queue, against the same in a handler",
    loop("barrier"),
    axes=(BATCH,),
    inapplicable={"scheduler_bypass": CALL_PICKS_SCHEDULER},
    routes=(Expected(SCHEDULED, {"no_handler": False}), Expected(SCHEDULED, {"events": False})),
    direct_command="barrier",
    needs=(Need(Feature.COMMANDS),),
)

_EVENT_CALLS = ("record", "wait", "query")
_EVENT_KINDS = ("fresh", "reusable")
EVENT = Case(
    "event",
    "recording an event, making another queue wait on it, and asking whether it is complete",
    loop("events"),
    axes=(
        BATCH,
        Axis("call", "what is timed", _EVENT_CALLS, _EVENT_CALLS, sets_work=True),
        Axis(
            "kind",
            "a barrier's new event, or one from make_event",
            _EVENT_KINDS,
            _EVENT_KINDS,
            own_worker=True,
        ),
    ),
    inapplicable={
        flag: Rule("each call has one form, which decides its route")
        for flag in FLAGS
        if flag != "in_order"
    },
    routes=(Expected(None),),
    notes=(Rule(SUBMITS_NOTHING, {"call": "query"}),),
    needs=(Need(Feature.COMMANDS),),
)

_WORK = ("alone", "kernels-after")
HOST_TASK = Case(
    "host-task",
    "host tasks alone, and kernels after a finished one",
    loop("host_task"),
    axes=(BATCH, Axis("work", "what is timed", _WORK, _WORK, sets_work=True)),
    inapplicable={"scheduler_bypass": CALL_PICKS_SCHEDULER},
    ruled_out=(Rule("a host task always needs a handler", {"work": "alone", "no_handler": True}),),
    routes=(Expected(SCHEDULED, {"work": "alone"}),),
    effort=Effort(most_rounds=10),
)
