"""The cases that are written with the public header, as a user's loop is."""

from sycl_bench.results import FLAGS
from sycl_bench.suite.cases.case import Axis, Case, Expected, Rule
from sycl_bench.suite.cases.common import BATCH, BYPASS_ONLY, DIRECT, HANDLER, loop

_NO_SUBMISSION = Rule("submits nothing: its route only says that no handler or scheduler ran")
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
        notes=(_NO_SUBMISSION,),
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
