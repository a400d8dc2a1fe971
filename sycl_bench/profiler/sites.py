"""From the logs of a program's processes to its call sites, and to the budget of its time.

The numbers of the command types are those of sycl::detail::CGType, which is private to the runtime.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.profiler.log import Entry, Log, Record, Seen
from sycl_bench.profiler.origins import origins
from sycl_bench.results import Route
from sycl_bench.results.profile import (
    Activity,
    Cause,
    Counts,
    Device,
    Gap,
    HostCall,
    Kind,
    Origin,
    Part,
    Place,
    Problem,
    Profile,
    Region,
    Site,
    Tally,
    Work,
)

_KIND_OF_ENTRY = {
    Entry.KERNEL: Kind.KERNEL,
    Entry.GRAPH: Kind.GRAPH,
    Entry.COPY: Kind.COPY,
    Entry.FILL: Kind.FILL,
    Entry.ADVICE: Kind.ADVICE,
    Entry.BARRIER: Kind.BARRIER,
    Entry.ASYNC_ALLOCATION: Kind.ALLOCATION,
}
_TYPES = {
    Kind.EMPTY: (0,),
    Kind.KERNEL: (1,),
    Kind.COPY: (2, 3, 4, 8, 10, 16, 19, 20, 22),
    Kind.BARRIER: (5, 6),
    Kind.FILL: (7, 11, 17, 18),
    Kind.PREFETCH: (12,),
    Kind.HOST_TASK: (14, 29),
    Kind.ADVICE: (15,),
    Kind.GRAPH: (21,),
    Kind.NATIVE: (26,),
    Kind.ALLOCATION: (27, 28),
}
_HOST_CALLS = {
    Entry.QUEUE_WAIT: (Activity.WAIT, "queue"),
    Entry.EVENT_WAIT: (Activity.WAIT, "event"),
    Entry.DEVICE_WAIT: (Activity.WAIT, "device"),
    Entry.HOST_ACCESSOR: (Activity.WAIT, "host accessor"),
    Entry.BUFFER_WAIT: (Activity.WAIT, "buffer destructor"),
    Entry.BUFFER_RELEASE: (Activity.ALLOCATE, "free"),
    Entry.ALLOCATE: (Activity.ALLOCATE, "allocation"),
    Entry.FREE: (Activity.ALLOCATE, "free"),
    Entry.BUILD: (Activity.COMPILE, "kernel bundle"),
    Entry.FIND_DEVICES: (Activity.SET_UP, "devices"),
    Entry.MAKE_CONTEXT: (Activity.SET_UP, "context"),
    Entry.MAKE_QUEUE: (Activity.SET_UP, "queue"),
    Entry.QUEUE_RELEASE: (Activity.SET_UP, "queue destructor"),
    Entry.MAKE_GRAPH: (Activity.SET_UP, "graph"),
}
# Mangled names of the kernels that SYCL's headers supply.
_FILL_OR_COPY = re.compile(r"\d__(?:usm)?(?:(fill|memset)|memcpy|copy)(?:2d|Acc2\w\w\w|Ptr2Acc)?I")
_REDUCTION = re.compile(r"4sycl3_V16detail\d+(reduction|NDRangeReduction|reduCGFunc)")

_SLOWEST_COPY_IN_LAUNCHES, _SLOWEST_COPY_SECONDS = 3, 10e-6
"""No call shows that a copy blocked, so time beyond the larger of these counts as waiting. In our
own cases, submitting a copy through the scheduler takes less than three launches."""


def summed(ended: Profile, logs: Sequence[Log]) -> Profile:
    """`ended`, which says only how the program ended, with what its logs hold."""
    every, part = programs_records(logs), ended.part
    names = sorted({name for record in every for name in record.regions})
    if part.region is not None and part.region not in names:
        return replace(ended, problems=(Problem(Gap.NO_SUCH_REGION, (part.region, *names)),))
    records = _within(part, every)
    work, submitted = work_of(records), [record for record in records if record.submits]
    waits = [r for r in records if Entry.QUEUE_WAIT <= r.entry <= Entry.BUFFER_WAIT]
    began = min((record.began_seconds for record in submitted), default=0)
    last = max(record.ended_seconds for record in submitted + waits) if submitted else 0
    devices: Counter[Device | None] = Counter()
    for record in submitted:
        devices[record.device] += record.count
    stray_commands = sum(log.stray_commands for log in logs) if part == Part() else 0
    threads = {record.thread for record in submitted}
    return replace(
        ended,
        sites=work.sites,
        calls=work.calls,
        host_seconds=_budget(records, _whole_seconds(ended, records)),
        regions=tuple(_regions(records)),
        device=max(devices, key=devices.__getitem__, default=None),
        active_seconds=last - began,
        processes=len({process for process, _ in threads}),
        # Records take a thread that starts after another has ended for the same one.
        threads=sum(log.threads for log in logs) if part == Part() else len(threads),
        scheduled_commands=sum(record.commands for record in records) + stray_commands,
        stray_commands=stray_commands,
    )


def programs_records(logs: Iterable[Log]) -> list[Record]:
    """Without what the runtime waits for and frees by itself, which varies from run to run."""
    return [
        record
        for log in logs
        for record in log.records
        if not Entry.QUEUE_WAIT <= record.entry <= Entry.FREE
        or not any("/libsycl.so" in frame.file for frame in record.frames)
    ]


def work_of(records: Sequence[Record]) -> Work:
    calls = [record for record in records if record.entry is not Entry.REGION]
    return _grouped(calls, origins(calls))


def counts_of(records: Sequence[Record]) -> Counts:
    """Quick, since it looks up no names."""
    calls = [record for record in records if record.entry is not Entry.REGION]
    return _grouped(calls, [(Origin(Place()), None)] * len(calls)).counts


def _within(part: Part, records: Iterable[Record]) -> list[Record]:
    kept = (record for record in records if Seen.SKIPPED not in record.seen)
    return [record for record in kept if part.region is None or part.region in record.regions]


def _entries(name: str, records: Iterable[Record]) -> list[Record]:
    """Of a region, except those inside another of its name."""
    ends = (record for record in records if record.entry is Entry.REGION)
    return [end for end in ends if end.regions[-1:] == (name,) and name not in end.regions[:-1]]


def _regions(records: Sequence[Record]) -> Iterator[Region]:
    for name in dict.fromkeys(name for record in records for name in record.regions):
        entries = _entries(name, records)
        count, seconds = sum(end.count for end in entries), sum(end.seconds for end in entries)
        yield Region(name, count, seconds, counts_of(_within(Part(name), records)))


def _whole_seconds(ended: Profile, records: Sequence[Record]) -> float:
    """The time of the run or its part, plus the time that each further thread used SYCL."""

    def span(some: Sequence[Record]) -> float:
        first = min((record.began_seconds for record in some), default=0)
        return max((record.ended_seconds for record in some), default=0) - first

    calls = [record for record in records if record.entry is not Entry.REGION]
    threads = {record.thread for record in records if record.submits}
    spans = sorted(span([call for call in calls if call.thread == each]) for each in threads)
    if ended.part.region is not None:
        seconds = sum(end.seconds for end in _entries(ended.part.region, records))
        return min(seconds, sum(spans)) if ended.part.skip else seconds
    return sum(spans[:-1]) + (span(calls) if ended.part.skip else ended.seconds)


def _budget(records: Sequence[Record], whole_seconds: float) -> dict[Activity, float]:
    seconds = dict.fromkeys(Activity, 0.0)
    slowest_copy = _slowest_copy_seconds(records)
    for record in records:
        if record.entry in _HOST_CALLS:
            seconds[_host_call(record)[0]] += record.seconds
        elif Seen.COMPILED in record.seen:
            seconds[Activity.COMPILE] += record.seconds
        elif record.submits:
            blocked = _blocked_seconds(record, slowest_copy)
            seconds[Activity.WAIT] += blocked
            seconds[Activity.SUBMIT] += record.seconds - blocked
    seconds[Activity.OTHER] = max(0, whole_seconds - sum(seconds.values()))
    return seconds


def _host_call(record: Record) -> tuple[Activity, str]:
    if record.entry is Entry.MAKE_GRAPH and Seen.COMPILED in record.seen:
        return Activity.COMPILE, "graph"
    return _HOST_CALLS[record.entry]


def _slowest_copy_seconds(records: Iterable[Record]) -> float:
    launches = sum((_tally(r) for r in records if r.submits and _kind(r) is Kind.KERNEL), Tally())
    typical = launches.quantile_seconds(0.5) or 0
    return max(_SLOWEST_COPY_SECONDS, _SLOWEST_COPY_IN_LAUNCHES * typical)


def _blocked_seconds(record: Record, slowest_copy: float) -> float:
    if (
        not record.submits
        or _kind(record) is not Kind.COPY
        or max(record.durations, default=0) <= slowest_copy
    ):
        return 0
    submitting = sum(min(each, slowest_copy) * count for each, count in record.durations.items())
    return max(0, record.seconds - submitting)


def _tally(record: Record, blocked: float = 0) -> Tally:
    if Seen.FIRST in record.seen:
        return Tally(record.count, first_count=record.count, first_seconds=record.seconds)
    return Tally(record.count, record.seconds - blocked, 0, 0, blocked, record.durations)


def _grouped(records: Sequence[Record], named: Sequence[tuple[Origin, str | None]]) -> Work:
    sites: dict[tuple[Origin, Kind, Route, str | None], dict[Cause | None, Tally]] = {}
    calls: dict[tuple[Origin, Activity, str], Tally] = defaultdict(Tally)
    in_order_lead: Counter[object] = Counter()
    slowest_copy = _slowest_copy_seconds(records)
    for record, (origin, kernel) in zip(records, named, strict=True):
        tally = _tally(record, _blocked_seconds(record, slowest_copy))
        if not record.submits:
            calls[origin, *_host_call(record)] += tally
            continue
        kind = _kind(record)
        route = Route(Seen.HANDLER in record.seen, Seen.SCHEDULER in record.seen)
        key = origin, kind, route, kernel if kind is Kind.KERNEL else None
        sites.setdefault(key, defaultdict(Tally))[_cause(record, kind)] += tally
        in_order_lead[key] += record.count if Seen.IN_ORDER in record.seen else -record.count
    submitted = (
        Site(*key[:3], dict(by_cause), in_order_lead[key] > 0, key[3])
        for key, by_cause in sites.items()
    )
    others = (HostCall(*key, tally) for key, tally in calls.items())
    return Work(
        tuple(sorted(submitted, key=lambda s: (-s.tally.seconds, -s.tally.first_seconds))),
        tuple(sorted(others, key=lambda call: -call.tally.seconds)),
    )


def _kind(record: Record) -> Kind:
    if supplied := _FILL_OR_COPY.search(record.kernel):
        return Kind.FILL if supplied[1] else Kind.COPY
    types = (kind for kind, numbers in _TYPES.items() if record.command_type in numbers)
    return _KIND_OF_ENTRY.get(record.entry) or next(types, Kind.OTHER)


def _cause(record: Record, kind: Kind) -> Cause | None:
    """The one that would remain if the others were taken away."""
    seen, is_group = record.seen, record.entry is Entry.COMMAND_GROUP
    scheduled, pending = Seen.SCHEDULER in seen, Seen.PENDING_HOST_TASK in seen
    if not scheduled and Seen.HANDLER not in seen:
        return None
    is_reduction = bool(_REDUCTION.search(record.kernel))
    # Where these calls have no path of their own, they make a command group.
    is_rerouted = Seen.HANDLER in seen and kind in (Kind.BARRIER, Kind.ALLOCATION)
    is_command = is_group and kind not in (Kind.KERNEL, Kind.GRAPH)
    causes = {
        Cause.HOST_TASK: kind is Kind.HOST_TASK,
        Cause.STREAM: Seen.STREAM in seen,
        Cause.REDUCTION: is_reduction and (Seen.ACCESSOR in seen or not (scheduled and pending)),
        Cause.ACCESSOR: scheduled and Seen.ACCESSOR in seen,
        Cause.FILL: is_group and kind is Kind.FILL,
        Cause.NO_FAST_PATH: is_command or is_rerouted or not (scheduled or is_group),
        Cause.PENDING_HOST_TASK: scheduled and pending,
        Cause.UNKNOWN: scheduled,
        Cause.LOCAL_ACCESSOR: Seen.LOCAL_ACCESSOR in seen,
        Cause.KERNEL_OBJECT: Seen.KERNEL_OBJECT in seen or "14kernel_handler" in record.kernel,
        Cause.COMMAND_GROUP: True,
    }
    return next(cause for cause, applies in causes.items() if applies)
