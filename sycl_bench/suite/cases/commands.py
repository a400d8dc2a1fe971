"""The cases for commands other than kernels."""

from sycl_bench.results import Params
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.cases.case import (
    BATCH,
    CALL_PICKS_SCHEDULER,
    SCHEDULED,
    Axis,
    Case,
    Effort,
    Expected,
    Need,
    Rule,
    loop,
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
