"""Axes, rules and routes that several catalogue entries share."""

from collections.abc import Callable
from dataclasses import replace

from sycl_bench.results import Params, Route
from sycl_bench.suite.cases.case import Axis, Job, Rule
from sycl_bench.suite.modules import loop_module

DIRECT = Route(handler=False, scheduler=False)
HANDLER = Route(handler=True, scheduler=False)
SCHEDULED = Route(handler=True, scheduler=True)

BATCH = Axis("batch", "submissions before each wait", (25,), range(1, 1001))
"""Short, so that most batches escape a timer interrupt and compared turns lie close in time."""
LONG_BATCH = replace(BATCH, default=(100,))
"""For a case that pays a fixed cost in each batch."""
DURATION = Axis(
    "duration", "nominal microseconds that a kernel runs", (0,), range(1001), sets_work=True
)

NO_DIRECT_SCHEDULER = Rule(
    "direct submission through the scheduler does not exist for an independent kernel: only a "
    "dependency reaches the scheduler, and an accessor needs a handler (see the blocked case)",
    {"no_handler": True, "scheduler_bypass": False},
)
CARRIES_ACCESSOR = Rule(
    "carries a dependency: an unused read-write accessor on one buffer",
    {"scheduler_bypass": False},
)
CALL_PICKS_SCHEDULER = Rule("the call itself decides whether the scheduler is used")
BYPASS_ONLY = Rule("only the routes that bypass the scheduler are measured here")


def loop(name: str) -> Callable[[Params], Job]:
    """The job of a case that is one file of native/loops."""
    return lambda _params: Job((loop_module(name),))
