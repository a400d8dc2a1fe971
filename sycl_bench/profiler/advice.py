"""Which changes to a profiled program would save most, and about how much.

A saving is the time of submitting alone. Where the program itself took the faster route from the
same place, that route's time is used. Otherwise the table of `sycl-bench routes`, on the program's
runtime, says whether the advised call has a better route there, and by how much it is faster.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sycl_bench.profiler.causes import Cause, CommandKind, Explained
from sycl_bench.profiler.log import Memory, Place
from sycl_bench.profiler.profile import Activity, Profile, Site, Tally, Work, total
from sycl_bench.results import Route

LEAST_SHARE = 0.01
"""Of the run's time. A smaller saving is not advised, and our own cases are not timed for it."""
_DIRECT = Route(handler=False, scheduler=False)
_DPNP = re.compile(r"/(dpnp|dpctl)/")
_TUNED_ROUTINES = re.compile(r"/libmkl_sycl_(?!vm)")
_VECTOR_MATH = re.compile(r"/libmkl_sycl_vm")
"""It waits only where its inputs are not ready yet, as on a busy machine."""
_MOVES_DATA = re.compile(r"/_tensor_impl\.")
_MOVING_KERNEL = re.compile(r"::(copy_\w+|constructors)::")
"""dpnp's library and kernels for copying and filling."""
_MOST_LINES = 3
_FEWEST_REPEATS = 10
_MOST_LAUNCHES_FOR_A_WAIT = 5
"""A line waits "in every iteration" if no kernel is launched more often than this for each wait."""
_WAKE_SECONDS = 20e-6
"""About what a wait costs beyond the device's work."""


class CodeChange(Explained):
    """What a program could do otherwise. examples/advice.cpp and cg.py follow most."""

    FUSE_OPERATIONS = (
        "fuse_operations",
        "Fuse the array operations at {places} into one kernel for each line, and launch it with "
        "sycl_bench.Kernel. They make {submissions}, with host tasks that a launch of your own "
        "does not need.",
    )
    DROP_HOST_TASKS = (
        "drop_host_tasks",
        "Do the work of the host tasks at {places} after a wait, or in fewer tasks. They are "
        "{submissions}, and a host task always takes the scheduler.",
    )
    OUT_OF_ORDER_QUEUE = (
        "out_of_order_queue",
        "Use an out-of-order queue at {places}, or give the host tasks a queue of their own. On an "
        "in-order queue, {submissions} took the scheduler behind a pending host task.",
    )
    NO_HOST_TASK_AHEAD = (
        "no_host_task_ahead",
        "At {places}, depend on no host task that may still be pending. That sent {submissions} "
        "through the scheduler.",
    )
    USE_USM = (
        "use_usm",
        "Use USM pointers in place of buffers at {places}. An accessor sent {submissions} through "
        "the scheduler.",
    )
    CALL_THE_QUEUE = (
        "call_the_queue",
        "Copy with queue.copy at {places}, or with queue.memcpy if the size is in bytes. That "
        "spares {submissions} the scheduler.",
    )
    BARRIER_ON_QUEUE = (
        "barrier_on_queue",
        "Make the barrier at {places} with queue.ext_oneapi_submit_barrier, which also takes "
        "events. That spares {submissions} the scheduler.",
    )
    REPLACE_FILL = (
        "replace_fill",
        "Replace the fill at {places} with queue.memset if all its bytes are equal, or else with a "
        "kernel. A fill has no fast path, which slowed {submissions}.",
    )
    REDUCE_IN_KERNEL = (
        "reduce_in_kernel",
        "Replace the sycl::reduction at {places} with reduce_over_group and an atomic_ref on USM. "
        "Its own buffers or commands sent {submissions} through the scheduler.",
    )
    LAUNCH_DIRECTLY = (
        "launch_directly",
        "Launch with queue.parallel_for or nd_launch(queue, ...) at {places}. That spares "
        "{submissions} a handler.",
    )
    LAUNCH_ON_QUEUE = (
        "launch_on_queue",
        "Pass the kernel and its arguments to nd_launch(queue, nd_range, ...) at {places}. On this "
        "runtime that spares {submissions} a handler, if the arguments are pointers and scalars.",
    )
    LAUNCH_A_LAMBDA = (
        "launch_a_lambda",
        "At {places}, pass nd_launch(queue, ...) a lambda that calls the free function. That "
        "spares {submissions} a handler, but the lambda does not inherit the function's kernel "
        "properties.",
    )
    USE_LAUNCHER = (
        "use_launcher",
        "Launch with sycl_bench.Kernel at {places}. dpctl built a handler for {submissions}.",
    )
    NEWER_RUNTIME = (
        "newer_runtime",
        "Rebuild with runtime 2026.0 or later, which has a direct path for kernels. This one built "
        "a handler for {submissions} at {places}. A launch inside queue.submit must also move out "
        "of it.",
    )
    NEWER_PACKAGE = (
        "newer_package",
        "Install a release of the package used at {places} that is built for runtime 2026.0 or "
        "later. Its runtime has no direct path for kernels, and built a handler for {submissions}.",
    )
    WAIT_LESS = (
        "wait_less",
        "Wait less often at {places}: the host stopped there {times}, in every iteration. Unless "
        "the wait times a kernel, keep results on the device and read them every few iterations, "
        "or after the loop.",
    )

    @property
    def key(self) -> str:
        """Its name in JSON, where a barrier's advice is that of any other call on the queue."""
        return str(CodeChange.CALL_THE_QUEUE if self is CodeChange.BARRIER_ON_QUEUE else self)


_UPGRADES = (CodeChange.NEWER_RUNTIME, CodeChange.NEWER_PACKAGE)


@dataclass(frozen=True)
class Advice:
    change: CodeChange
    places: tuple[Place, ...]
    """The lines to change, the slowest first."""
    count: int
    seconds: float
    """What those calls take now."""
    saving_seconds: float | None
    """An estimate. None for waits, and if it needs a cost that was not measured."""


class CallCost(NamedTuple):
    seconds: float
    route: Route | None
    """None if it was observed on another runtime than the program's."""


Costs = Mapping[str, CallCost]
"""By the name of a call of the case `api`."""
_Alike = Mapping[tuple[Place, CommandKind, Route], Tally]


class _Twins(NamedTuple):
    """The calls of that case that are most like a site's, before a change and after it."""

    slower: str
    faster: str


_LAUNCHES = {
    Cause.KERNEL_OBJECT: _Twins("oneapi::submit/kernel-object", "oneapi::nd_launch/kernel-object"),
    Cause.FREE_FUNCTION: _Twins("queue.submit/free-function", "oneapi::nd_launch/free-function"),
}
_OTHER_CALLS = {
    CodeChange.BARRIER_ON_QUEUE: _Twins("queue.submit/barrier", "queue.ext_oneapi_submit_barrier"),
    CodeChange.REPLACE_FILL: _Twins("queue.fill", "queue.memset"),
    CodeChange.LAUNCH_A_LAMBDA: _Twins("oneapi::nd_launch/free-function", "oneapi::nd_launch"),
}


@dataclass(frozen=True)
class Advised:
    profile: Profile
    advice: tuple[Advice, ...] = ()
    """The most valuable first."""
    costs_device: str = ""
    """Where our own cases were timed, if any estimate needed that."""
    costs_error: str = ""


@dataclass(frozen=True)
class _Slow:
    """A site's submissions that one change would help."""

    site: Site
    tally: Tally
    better: Route | None
    """The route that they would take. None if they would be gone."""
    twins: _Twins


def calls_to_time(profile: Profile) -> set[str]:
    """The calls that must be measured, or an estimate would be missing or a change unproven."""
    calls, alike = set(), _by_place_and_route(profile)
    for slow in _slow_by_change(profile).values():
        unpriced = [each for each in slow if _saving(each, profile, alike, {}) is None]
        unpriced = [each for each in unpriced if not _needs_newer_runtime(each, profile)]
        if _matters(sum(each.tally.seconds for each in unpriced), profile):
            calls |= {call for each in unpriced for call in each.twins}
    return calls


def advise(profile: Profile, costs: Costs) -> tuple[Advice, ...]:
    advice = [*_fusing(profile), *_waiting(profile)]
    alike = _by_place_and_route(profile)
    for change, candidates in _slow_by_change(profile).items():
        if not (slow := [each for each in candidates if _helps(change, each, costs)]):
            continue
        savings = [(_saving(each, profile, alike, costs), each.tally.seconds) for each in slow]
        unpriced_seconds = sum(seconds for saving, seconds in savings if saving is None)
        tally = sum((each.tally for each in slow), Tally())
        origins = [each.site.origin for each in slow]
        places = dict.fromkeys(origin.editable or origin.place for origin in origins)
        saving = None if _matters(unpriced_seconds, profile) else sum(s or 0 for s, _ in savings)
        advice.append(Advice(change, tuple(places), tally.count, tally.seconds, saving))

    def worth(item: Advice) -> float:
        return item.seconds if item.saving_seconds is None else item.saving_seconds

    worthwhile = (item for item in advice if _matters(worth(item), profile))
    # What a newer runtime saves is not estimated, and is a small part of its upper bound.
    return tuple(sorted(worthwhile, key=lambda a: (a.change in _UPGRADES, -worth(a))))


def _helps(change: CodeChange, slow: _Slow, costs: Costs) -> bool:
    """Whether the faster twin has a better route. Unobserved, the usual routes are assumed."""
    slower, faster = (costs[call].route if call in costs else None for call in slow.twins)
    if slow.better is None or change in _UPGRADES:
        return True
    if slower is None or faster is None:
        return change is not CodeChange.LAUNCH_ON_QUEUE  # Most releases have no such path.
    return slower.is_worse_than(faster)


def _matters(seconds: float, profile: Profile) -> bool:
    return seconds >= LEAST_SHARE * profile.whole_seconds


def _blocks(tally: Tally) -> bool:
    """Whether the median call spends longer blocked than submitting."""
    return (tally.quantile_seconds(0.5) or 0) > 2 * (tally.seconds_each or 0)


def _waiting_lines(profile: Profile) -> dict[Place, Work]:
    """The program's own lines that wait in every iteration."""
    kernels = [site for site in profile.sites if site.kind is CommandKind.KERNEL] or profile.sites
    most = max((site.tally.count for site in kernels), default=0)
    often = max(_FEWEST_REPEATS, most / _MOST_LAUNCHES_FOR_A_WAIT)

    def waits(line: Work) -> int:
        own = total(w for w in line.waits if not _VECTOR_MATH.search(w.origin.place.library))
        return max(own.count, total(s for s in line.sites if _blocks(s.tally)).count)

    lines = profile.by_line().items()
    return {place: line for place, line in lines if not place.installed and waits(line) >= often}


def _waiting(profile: Profile) -> Iterator[Advice]:
    """The lines that wait in every iteration, unless the device is busy nearly all the time."""
    lines = _waiting_lines(profile)
    count = sum(line.counts.waits or line.counts.copies for line in lines.values())
    # Without the waits, the host's other work could overlap with the device's.
    one_off = sum(profile.host_seconds.get(part, 0) for part in (Activity.COMPILE, Activity.WAIT))
    active = min(profile.active_seconds, profile.whole_seconds)
    overlap = max(profile.tally.seconds, active - one_off)
    if lines and _matters(overlap + count * _WAKE_SECONDS, profile):
        places = sorted(lines, key=lambda place: -lines[place].wait_seconds)
        seconds = sum(line.wait_seconds for line in lines.values())
        yield Advice(CodeChange.WAIT_LESS, tuple(places), count, seconds, None)


def _fusing(profile: Profile) -> Iterator[Advice]:
    """Advice to replace each of the slowest lines where dpnp submits host tasks by one launch."""
    bypassed = total(
        s for s in profile.sites if s.kind is CommandKind.KERNEL and not s.route.scheduler
    )

    waiting = _waiting_lines(profile)

    def is_fusable(place: Place, line: Work) -> bool:
        libraries = [site.origin.place.library for site in line.sites]
        return (
            any(s.kind is CommandKind.HOST_TASK and _is_dpnps(s) for s in line.sites)
            and not any(map(_TUNED_ROUTINES.search, libraries))
            and not all(map(_only_moves_data, line.sites))
            and (place not in waiting or _waits_for_operands(line))
        )

    def saving_seconds(line: Work) -> float:
        calls: Counter[tuple[Place, CommandKind]] = Counter()
        for site in line.sites:
            calls[site.origin.place, site.kind] += site.tally.later_count
        passes = min((count for count in calls.values() if count), default=0)
        return line.tally.seconds - passes * (bypassed.seconds_each or 0)

    lines = {p: line for p, line in profile.by_line().items() if not p.installed}
    savings = {
        place: saving_seconds(line) for place, line in lines.items() if is_fusable(place, line)
    }
    best = sorted(savings, key=savings.__getitem__, reverse=True)[:_MOST_LINES]
    if chosen := [place for place in best if savings[place] > savings[best[0]] / 10]:
        tally = sum((lines[place].tally for place in chosen), Tally())
        saving = sum(savings[place] for place in chosen)
        yield Advice(CodeChange.FUSE_OPERATIONS, tuple(chosen), tally.count, tally.seconds, saving)


def _only_moves_data(site: Site) -> bool:
    is_computing = site.kernel and not _MOVING_KERNEL.search(site.kernel)
    return bool(_MOVES_DATA.search(site.origin.place.library)) and not is_computing


def _waits_for_operands(line: Work) -> bool:
    """dpnp waits while it uploads a Python scalar, which a kernel would take as an argument. A line
    that reads a result must wait anyway."""
    directions = line.by_direction()
    uploads = any(each.source is Memory.HOST for each in directions)
    return uploads and not any(each.destination is Memory.HOST for each in directions)


def _is_dpnps(site: Site) -> bool:
    return bool(site.origin.python and _DPNP.search(site.origin.place.library))


def _slow_by_change(profile: Profile) -> dict[CodeChange, list[_Slow]]:
    found = defaultdict(list)
    for site in profile.sites:
        for cause, tally in site.by_cause.items():
            if tally.later_count and (remedy := _remedy(site, cause, profile)):
                change, better = remedy
                # The runtime's routes decide which of these two helps a free function.
                is_free = (change, cause) == (CodeChange.LAUNCH_ON_QUEUE, Cause.FREE_FUNCTION)
                for each in (change, CodeChange.LAUNCH_A_LAMBDA) if is_free else (change,):
                    found[each].append(_Slow(site, tally, better, _twins(site, cause, each)))
    return found


def _remedy(
    site: Site, cause: Cause | None, profile: Profile
) -> tuple[CodeChange, Route | None] | None:
    origin, is_kernel = site.origin, site.kind is CommandKind.KERNEL
    is_launch = is_kernel and cause is Cause.COMMAND_GROUP
    if is_launch and not profile.has_direct_kernels:
        return (
            CodeChange.NEWER_PACKAGE if origin.place.installed else CodeChange.NEWER_RUNTIME,
            _DIRECT,
        )
    if not origin.editable:
        return None
    bypass = Route(site.route.handler and is_kernel, scheduler=False)
    # A C++ library and dpnp take the program's queue. PyTorch makes its own.
    chooses_queue = origin.editable is not origin.python or _is_dpnps(site)
    if cause is Cause.PENDING_HOST_TASK and site.in_order and chooses_queue:
        return CodeChange.OUT_OF_ORDER_QUEUE, bypass
    if cause is Cause.KERNEL_OBJECT and origin.python and "/libDPCTL" in origin.place.library:
        return (CodeChange.USE_LAUNCHER, _DIRECT) if profile.has_direct_kernels else None
    if origin.place.installed:
        return None
    match cause:
        case Cause.PENDING_HOST_TASK:
            return CodeChange.NO_HOST_TASK_AHEAD, bypass
        case Cause.ACCESSOR:
            return CodeChange.USE_USM, bypass
        case Cause.REDUCTION if site.route.scheduler:
            return CodeChange.REDUCE_IN_KERNEL, bypass
        case Cause.KERNEL_OBJECT | Cause.FREE_FUNCTION if profile.has_direct_kernels:
            return CodeChange.LAUNCH_ON_QUEUE, _DIRECT
        case Cause.HOST_TASK:
            return CodeChange.DROP_HOST_TASKS, None
        case Cause.FILL:
            return CodeChange.REPLACE_FILL, _DIRECT
        case Cause.NO_FAST_PATH if site.kind is CommandKind.COPY:
            return CodeChange.CALL_THE_QUEUE, _DIRECT
        case Cause.NO_FAST_PATH if site.kind is CommandKind.BARRIER and profile.has_direct_kernels:
            return CodeChange.BARRIER_ON_QUEUE, _DIRECT
    return (CodeChange.LAUNCH_DIRECTLY, _DIRECT) if is_launch else None


def _twins(site: Site, cause: Cause | None, change: CodeChange) -> _Twins:
    if change is CodeChange.LAUNCH_ON_QUEUE and cause:
        return _LAUNCHES[cause]
    if change in _OTHER_CALLS:
        return _OTHER_CALLS[change]
    if site.kind is CommandKind.KERNEL:
        if site.route.scheduler:
            return _Twins("queue.submit/accessor", "queue.submit")
        return _Twins("queue.submit", "queue.parallel_for")
    return _Twins("queue.submit/memcpy", "queue.memcpy")


def _needs_newer_runtime(slow: _Slow, profile: Profile) -> bool:
    """An upgrade changes far more than the route, so our own cases cannot estimate it."""
    return not (profile.has_direct_kernels or slow.site.route.scheduler)


def _by_place_and_route(profile: Profile) -> _Alike:
    found: dict[tuple[Place, CommandKind, Route], Tally] = defaultdict(Tally)
    for site in profile.sites:
        found[site.origin.place, site.kind, site.route] += site.tally
    return found


def _saving(slow: _Slow, profile: Profile, tallies: _Alike, costs: Costs) -> float | None:
    site, tally = slow.site, slow.tally
    if slow.better is None:
        return tally.seconds
    alike = tallies.get((site.origin.place, site.kind, slow.better), Tally())
    if alike.seconds_each and alike.later_count >= _FEWEST_REPEATS:
        return max(0, tally.seconds - tally.later_count * alike.seconds_each)
    if _needs_newer_runtime(slow, profile) or not set(slow.twins) <= costs.keys():
        return None
    slower, faster = (costs[call].seconds for call in slow.twins)
    difference = max(0, slower - faster)
    same_share = tally.seconds * difference / slower
    # A handler's cost is fixed. The scheduler's grows with accessors, commands and queue depth.
    return same_share if site.route.scheduler else min(tally.later_count * difference, same_share)
