"""What kind of command a submission was, and why it took a handler or the scheduler.

The numbers of the command types are those of sycl::detail::CGType, which is private to the runtime.
"""

import re
from enum import StrEnum
from typing import Self

from sycl_bench.profiler.log import CallFlag, EntryPoint, LogRecord


class CommandKind(StrEnum):
    KERNEL = "kernel"
    HOST_TASK = "host task"
    COPY = "copy"
    FILL = "fill"
    BARRIER = "barrier"
    PREFETCH = "prefetch"
    ADVICE = "memory advice"
    GRAPH = "graph"
    ALLOCATION = "allocation"
    NATIVE = "native command"
    EMPTY = "empty group"
    OTHER = "other"


class Explained(StrEnum):
    """Each member is defined as its value, which JSON stores, and a text for the user."""

    text: str

    def __new__(cls, value: str, text: str) -> Self:
        member = str.__new__(cls, value)
        member._value_, member.text = value, text
        return member


class Cause(Explained):
    """Why a submission took a handler or the scheduler. `find_cause` recognises each."""

    HOST_TASK = "host task", "a host task always takes a handler and the scheduler"
    ACCESSOR = "accessor", "only the scheduler tracks a buffer"
    PENDING_HOST_TASK = (
        "pending host task",
        "the driver cannot wait for a host task, so the scheduler does",
    )
    REDUCTION = "reduction", "sycl::reduction needs a handler, and often buffers of its own"
    LOCAL_ACCESSOR = "local accessor", "a local accessor can only be made with a handler"
    STREAM = "stream", "a sycl::stream has buffers of its own, and a host task that prints"
    KERNEL_OBJECT = (
        "kernel object",
        "a sycl::kernel, a kernel bundle and a kernel_handler need a handler",
    )
    FREE_FUNCTION = "free function", "this runtime built a handler for a free-function kernel"
    FILL = "fill", "a fill always builds a handler, and on most backends takes the scheduler"
    NO_FAST_PATH = "no fast path", "the runtime has none for this command, submitted in this way"
    COMMAND_GROUP = "command group", "the call that was made builds a handler"
    UNKNOWN = "unknown", "it took the scheduler with no accessor and no pending host task in sight"


_KIND_OF_ENTRY = {
    EntryPoint.KERNEL: CommandKind.KERNEL,
    EntryPoint.GRAPH: CommandKind.GRAPH,
    EntryPoint.COPY: CommandKind.COPY,
    EntryPoint.FILL: CommandKind.FILL,
    EntryPoint.ADVICE: CommandKind.ADVICE,
    EntryPoint.BARRIER: CommandKind.BARRIER,
    EntryPoint.ASYNC_ALLOCATION: CommandKind.ALLOCATION,
}
_TYPES = {
    CommandKind.EMPTY: (0,),
    CommandKind.KERNEL: (1,),
    CommandKind.COPY: (2, 3, 4, 8, 10, 16, 19, 20, 22),
    CommandKind.BARRIER: (5, 6),
    CommandKind.FILL: (7, 11, 17, 18),
    CommandKind.PREFETCH: (12,),
    CommandKind.HOST_TASK: (14, 29),
    CommandKind.ADVICE: (15,),
    CommandKind.GRAPH: (21,),
    CommandKind.NATIVE: (26,),
    CommandKind.ALLOCATION: (27, 28),
}
FREE_FUNCTION = "__sycl_kernel_"
"""What the compiler puts before the name of a free-function kernel."""
# Mangled names of the kernels that SYCL's headers supply.
_FILL_OR_COPY = re.compile(r"\d__(?:usm)?(?:(fill|memset)|memcpy|copy)(?:2d|Acc2\w\w\w|Ptr2Acc)?I")
_REDUCTION = re.compile(r"4sycl3_V16detail\d+(reduction|NDRangeReduction|reduCGFunc)")


def kind_of(record: LogRecord) -> CommandKind:
    if supplied := _FILL_OR_COPY.search(record.kernel):
        return CommandKind.FILL if supplied[1] else CommandKind.COPY
    types = (kind for kind, numbers in _TYPES.items() if record.command_type in numbers)
    return _KIND_OF_ENTRY.get(record.entry) or next(types, CommandKind.OTHER)


def find_cause(record: LogRecord, kind: CommandKind) -> Cause | None:
    """Of those that apply, the one that would remain if the others were taken away."""
    seen, is_group = record.seen, record.entry is EntryPoint.COMMAND_GROUP
    scheduled, pending = CallFlag.SCHEDULER in seen, CallFlag.PENDING_HOST_TASK in seen
    if not scheduled and CallFlag.HANDLER not in seen:
        return None
    is_reduction = bool(_REDUCTION.search(record.kernel))
    # Where these calls have no path of their own, they make a command group.
    is_rerouted = CallFlag.HANDLER in seen and kind in (CommandKind.BARRIER, CommandKind.ALLOCATION)
    is_command = is_group and kind not in (CommandKind.KERNEL, CommandKind.GRAPH)
    causes = {
        Cause.HOST_TASK: kind is CommandKind.HOST_TASK,
        Cause.STREAM: CallFlag.STREAM in seen,
        Cause.REDUCTION: is_reduction
        and (CallFlag.ACCESSOR in seen or not (scheduled and pending)),
        Cause.ACCESSOR: scheduled and CallFlag.ACCESSOR in seen,
        Cause.FILL: is_group and kind is CommandKind.FILL,
        Cause.NO_FAST_PATH: is_command or is_rerouted or not (scheduled or is_group),
        Cause.PENDING_HOST_TASK: scheduled and pending,
        Cause.UNKNOWN: scheduled,
        Cause.LOCAL_ACCESSOR: CallFlag.LOCAL_ACCESSOR in seen,
        Cause.FREE_FUNCTION: CallFlag.FREE_FUNCTION in seen or FREE_FUNCTION in record.kernel,
        Cause.KERNEL_OBJECT: CallFlag.KERNEL_OBJECT in seen or "14kernel_handler" in record.kernel,
        Cause.COMMAND_GROUP: True,
    }
    return next(cause for cause, applies in causes.items() if applies)
