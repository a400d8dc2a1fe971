"""What a profile says in words."""

import shlex
from collections.abc import Sequence
from pathlib import PurePath

from sycl_bench.model.function_names import short_name
from sycl_bench.model.profile import (
    Advice,
    Advised,
    Cause,
    Change,
    Gap,
    Origin,
    Place,
    Problem,
    Profile,
    Site,
    Tally,
)
from sycl_bench.report import units
from sycl_bench.runtime.find import SUPPORTED
from sycl_bench.text import counted

_NAMED_PLACES = 3
_CHANGES = {
    Change.FUSE_OPERATIONS: (
        "Fuse the array operations at {places} into one kernel for each line, and launch it with "
        "sycl_bench.Kernel. They make {submissions}, with host tasks that a launch of your own "
        "does not need."
    ),
    Change.DROP_HOST_TASKS: (
        "Do the work of the host tasks at {places} after a wait, or in fewer tasks. They are "
        "{submissions}, and a host task always takes the scheduler."
    ),
    Change.OUT_OF_ORDER_QUEUE: (
        "Use an out-of-order queue at {places}, or give the host tasks a queue of their own. On an "
        "in-order queue, {submissions} took the scheduler behind a pending host task."
    ),
    Change.NO_HOST_TASK_AHEAD: (
        "At {places}, depend on no host task that may still be pending. That sent {submissions} "
        "through the scheduler."
    ),
    Change.USE_USM: (
        "Use USM pointers in place of buffers at {places}. An accessor sent {submissions} through "
        "the scheduler. Streams and some reductions have accessors too."
    ),
    Change.CALL_THE_QUEUE: (
        "Call queue.memcpy, queue.memset or queue.ext_oneapi_submit_barrier at {places}. In a "
        "command group, copies, fills and barriers have no fast path, which slowed {submissions}."
    ),
    Change.LAUNCH_DIRECTLY: (
        "Launch with nd_launch(queue, ...) or queue.parallel_for at {places}, if the kernel is no "
        "sycl::kernel object and has no reduction. That spares {submissions} a handler."
    ),
    Change.USE_LAUNCHER: (
        "Launch with sycl_bench.Kernel at {places}. dpctl built a handler for {submissions}."
    ),
}
CAUSES = {
    Cause.HOST_TASK: "a host task always takes a handler and the scheduler",
    Cause.ACCESSOR: "only the scheduler tracks a buffer",
    Cause.PENDING_HOST_TASK: "the driver cannot wait for a host task, so the scheduler does",
    Cause.NO_FAST_PATH: "the runtime has none for this command, submitted in this way",
    Cause.COMMAND_GROUP: "the call that was made builds a handler",
    Cause.UNKNOWN: "it took the scheduler with no accessor and no pending host task in sight",
}
_GAPS = {
    Gap.UNKNOWN_ENTRY_POINTS: "{runtime} has ways to submit that sycl-bench does not know: {rest}. "
    f"Runtimes {SUPPORTED} are supported.",
    Gap.NO_ENTRY_POINTS: "{runtime} lacks the entry points that sycl-bench knows. "
    f"Runtimes {SUPPORTED} are supported.",
    Gap.STRIPPED: "{runtime} has no symbol for Scheduler::addCG, so the scheduler cannot be seen. "
    "Use a libsycl that is not stripped, as Intel's releases are not.",
    Gap.UNREADABLE_RUNTIME: "{runtime} cannot be read any more, so its entry points are not known.",
    Gap.SEVERAL_RUNTIMES: "One process loaded both {runtime} and {rest}. Only one is watched.",
    Gap.LOST_CALLS: "Some calls could not be recorded. Check that TMPDIR names a folder with room.",
    Gap.OTHER_RUNTIME: "The program loaded {runtime} in place of the one that --runtime names. It "
    "is linked to another major version, or its RPATH wins.",
}


def share(part: float, whole: float) -> str:
    percent = 100 * part / whole if whole else 0
    return f"{percent:.{0 if percent >= 10 else 1}f}%"


def time(tally: Tally) -> str:
    return units.seconds(tally.seconds) if tally.later_count else "-"


def each(tally: Tally) -> str:
    return "-" if tally.seconds_each is None else units.seconds(tally.seconds_each)


def command_line(profile: Profile) -> str:
    return shlex.join(profile.command)


def answer(profile: Profile) -> list[str]:
    """The first sentences: the count and its time, or why there is none."""
    if profile.problems:
        return ["No count is given, since it might not be whole.", *map(problem, profile.problems)]
    if not profile.sites:
        return [_nothing_submitted(profile)]
    tally = profile.tally
    lines = [
        f"{counted(tally.count, 'submission')} took {units.seconds(tally.seconds)}: "
        f"{share(tally.seconds, profile.seconds)} of the run's {units.seconds(profile.seconds)}, "
        f"and {share(tally.seconds, profile.active_seconds)} of the "
        f"{units.seconds(profile.active_seconds)} in which it used SYCL.",
        f"Apart from that, {counted(tally.first_count, 'first launch')} took "
        f"{units.seconds(tally.first_seconds)}, and waiting {units.seconds(profile.wait_seconds)}.",
    ]
    if profile.threads > 1:
        processes = f" in {counted(profile.processes, 'process')}" if profile.processes > 1 else ""
        lines.append(f"Times are summed over {profile.threads:,} threads{processes}.")
    return lines


def problem(found: Problem) -> str:
    runtime, *rest = found.detail or ("",)
    return _GAPS[found.gap].format(runtime=runtime, rest=_listed(rest))


def _nothing_submitted(profile: Profile) -> str:
    if profile.runtimes:
        return f"The program submitted nothing, though it loaded {profile.runtimes[0]}."
    return (
        "The program submitted nothing: no process of it was seen to load libsycl. One that is "
        "linked statically, or is started without LD_PRELOAD, as by sudo or ssh, cannot be seen."
    )


def notes(profile: Profile) -> list[str]:
    """What a reader must know before trusting the count."""
    found = []
    if profile.signal and profile.sites:
        found.append(f"{profile.signal} ended the program. These are the calls that had returned.")
    elif profile.signal:
        found.append(f"{profile.signal} ended the program.")
    elif profile.status:
        found.append(f"The program ended with status {profile.status}.")
    if profile.still_running:
        found.append(
            f"The count is not whole: {counted(profile.still_running, 'process')} outlived the "
            "program, and later submissions are missing."
        )
    if profile.stray_commands:
        found.append(
            f"The scheduler also took {counted(profile.stray_commands, 'command')} outside any "
            "submission, as it does when a graph is finalised."
        )
    if profile.stubbed:
        found.append("STUB driver: no kernel ran, and the times are the runtime's alone.")
    return found


def advice(item: Advice, profile: Profile) -> str:
    places = list(dict.fromkeys(brief_origin(site.origin) for site in item.sites))
    submissions = counted(item.count, "submission")
    text = _CHANGES[item.change].format(places=_listed(places), submissions=submissions)
    if item.change is Change.LAUNCH_DIRECTLY and not profile.has_direct_kernels:
        text += " It needs runtime 2026.0 or later."
    return text


def saving(item: Advice, profile: Profile) -> str:
    if item.saving_seconds is None:
        return "Saving not estimated."
    part = share(item.saving_seconds, profile.seconds)
    return f"Estimated saving: {units.seconds(item.saving_seconds)}, or {part} of the run."


def basis(advised: Advised) -> str:
    """Where the estimates come from."""
    if not advised.advice:
        return "No change that sycl-bench knows would save much of the time spent submitting."
    source = "this run"
    if advised.costs_device:
        source += f" and in sycl-bench's own cases ({advised.costs_device})"
    text = (
        f"Savings are estimates of submission time alone, from costs measured on this machine in "
        f"{source}. They may overlap."
    )
    if any(item.saving_seconds is None for item in advised.advice) and not advised.costs_error:
        return f"{text} One that is missing needs a route that was not timed."
    if advised.costs_error:
        return f"{text} Timing the routes failed: {advised.costs_error}"
    return text


def first_launch_hint(profile: Profile) -> str:
    if profile.stubbed or profile.tally.first_seconds < 0.1 * profile.seconds:
        return ""
    return "SYCL_CACHE_PERSISTENT=1 keeps compiled kernels from one run to the next."


def cause(site: Site) -> str:
    """With its share, where the site's submissions had several."""
    if site.cause is None:
        return ""
    part, whole = site.by_cause[site.cause].count, site.tally.count
    return site.cause if part == whole else f"{site.cause} ({100 * part // whole}%)"


def python_line(origin: Origin) -> str | None:
    if origin.python is None:
        return None
    file, line = origin.python
    return f"{PurePath(file).name}:{line}"


def place(found: Place) -> str:
    """Such as `solver: step (solver.cpp:12)`, with as much of that as is known."""
    library = PurePath(found.library).name.partition(".cpython-")[0] or "unknown library"
    function = short_name(found.function)
    if found.file:
        where = f"{PurePath(found.file).name}:{found.line}"
    else:
        where = f"line {found.line}" if found.line else f"{found.address:#x}"
    return f"{library}: {function} ({where})" if function else f"{library} ({where})"


def whole_origin(origin: Origin) -> str:
    outer = python_line(origin) or (place(origin.caller) if origin.caller else None)
    return f"{outer} > {place(origin.place)}" if outer else place(origin.place)


def brief_origin(origin: Origin) -> str:
    """What the program's author would look for."""
    own = origin.caller or origin.place
    if line := python_line(origin):
        return line
    return f"{PurePath(own.file).name}:{own.line}" if own.file else place(own)


def _listed(names: Sequence[str]) -> str:
    shown = list(names[:_NAMED_PLACES])
    if more := len(names) - len(shown):
        shown.append(f"{more} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
