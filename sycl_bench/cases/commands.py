"""The cases for commands other than kernels."""

from sycl_bench.cases.common import BATCH, CALL_PICKS_SCHEDULER, SCHEDULED, loop
from sycl_bench.cases.spec import Axis, Effort, Expected, Rule, Spec
from sycl_bench.model import Params

_KERNELS_ONLY = (Rule("the stub driver serves kernel launches only"),)
_BYTES = Axis("bytes", "bytes in each command", (64,), range(1, 2**20 + 1), sets_work=True)


def _memory(name: str, *scheduled: Params) -> Spec:
    return Spec(
        name,
        f"{name} as a call on the queue, against the same in a handler",
        loop("memory"),
        axes=(BATCH, _BYTES),
        moot={"scheduler_bypass": CALL_PICKS_SCHEDULER},
        routes=tuple(Expected(SCHEDULED, when) for when in scheduled),
        unstubbable=_KERNELS_ONLY,
        direct_command=None,
        most_product=(("batch", "bytes"), 2**27),
    )


MEMCPY = _memory("memcpy", {"no_handler": False})
MEMSET = _memory("memset", {"no_handler": False})
FILL = _memory("fill", {})

BARRIER = Spec(
    "barrier",
    "a barrier as a call on the queue, against the same in a handler",
    loop("barrier"),
    axes=(BATCH,),
    moot={"scheduler_bypass": CALL_PICKS_SCHEDULER},
    routes=(Expected(SCHEDULED, {"no_handler": False}), Expected(SCHEDULED, {"events": False})),
    direct_command="barrier",
    unstubbable=_KERNELS_ONLY,
)

_WORK = ("alone", "kernels-after")
HOST_TASK = Spec(
    "host-task",
    "host tasks alone, and kernels after a finished one",
    loop("host_task"),
    axes=(BATCH, Axis("work", "what is timed", _WORK, _WORK, sets_work=True)),
    moot={"scheduler_bypass": CALL_PICKS_SCHEDULER},
    ruled_out=(Rule("a host task always needs a handler", {"work": "alone", "no_handler": True}),),
    routes=(Expected(SCHEDULED, {"work": "alone"}),),
    effort=Effort(most_rounds=10),
)
