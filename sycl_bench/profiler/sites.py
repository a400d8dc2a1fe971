"""From the logs of a program's processes to its call sites, and to the budget of its time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.profiler.causes import Cause, CommandKind, find_cause, kind_of
from sycl_bench.profiler.log import (
    CallFlag,
    Direction,
    EntryPoint,
    Log,
    LoggedDevice,
    LogRecord,
    Place,
)
from sycl_bench.profiler.origins import origins
from sycl_bench.profiler.profile import (
    Activity,
    Counts,
    Gap,
    HostCall,
    Origin,
    Problem,
    Profile,
    Region,
    RunPart,
    Site,
    Tally,
    Work,
)
from sycl_bench.profiler.samples import Sample, parts_of_rest
from sycl_bench.results import Route

_HOST_CALLS = {
    EntryPoint.QUEUE_WAIT: (Activity.WAIT, "queue"),
    EntryPoint.EVENT_WAIT: (Activity.WAIT, "event"),
    EntryPoint.DEVICE_WAIT: (Activity.WAIT, "device"),
    EntryPoint.HOST_ACCESSOR: (Activity.WAIT, "host accessor"),
    EntryPoint.BUFFER_WAIT: (Activity.WAIT, "buffer destructor"),
    EntryPoint.BUFFER_RELEASE: (Activity.ALLOCATE, "free"),
    EntryPoint.ALLOCATE: (Activity.ALLOCATE, "allocation"),
    EntryPoint.FREE: (Activity.ALLOCATE, "free"),
    EntryPoint.BUILD: (Activity.COMPILE, "kernel bundle"),
    EntryPoint.FIND_DEVICES: (Activity.SET_UP, "devices"),
    EntryPoint.MAKE_CONTEXT: (Activity.SET_UP, "context"),
    EntryPoint.MAKE_QUEUE: (Activity.SET_UP, "queue"),
    EntryPoint.QUEUE_RELEASE: (Activity.SET_UP, "queue destructor"),
    EntryPoint.MAKE_GRAPH: (Activity.SET_UP, "graph"),
}

_SLOWEST_COPY_IN_LAUNCHES, _SLOWEST_COPY_SECONDS = 3, 10e-6
"""No call shows that a copy blocked, so time beyond the larger of these counts as waiting. In our
own cases, submitting a copy through the scheduler takes less than three launches."""


def summed(ended: Profile, logs: Sequence[Log], samples: Sequence[Sample] = ()) -> Profile:
    """Add what the logs hold to `ended`, which says only how the program ended."""
    every, part = programs_records(logs), ended.part
    names = sorted({name for record in every for name in record.regions})
    if part.region is not None and part.region not in names:
        return replace(ended, problems=(Problem(Gap.NO_SUCH_REGION, (part.region, *names)),))
    records = _within(part, every)
    work, submitted = work_of(records, every), [record for record in records if record.submits]
    waits = [r for r in records if EntryPoint.QUEUE_WAIT <= r.entry <= EntryPoint.BUFFER_WAIT]
    began = min((record.began_seconds for record in submitted), default=0)
    last = max(record.ended_seconds for record in submitted + waits) if submitted else 0
    devices: Counter[LoggedDevice | None] = Counter()
    for record in submitted:
        devices[record.device] += record.count
    stray_commands = sum(log.stray_commands for log in logs) if part == RunPart() else 0
    threads = {record.thread for record in submitted}
    whole_seconds, cpu_wait_seconds = _whole_seconds(ended, records, logs)
    budget = _budget(records, whole_seconds)
    if part.skip:
        calls = [record for record in records if record.entry is not EntryPoint.REGION]
        first, last_call = _span(calls)
        samples = [sample for sample in samples if first <= sample.at_seconds <= last_call]
    samples = [each for each in samples if part.region is None or part.region in each.regions]
    return replace(
        ended,
        sites=work.sites,
        calls=work.calls,
        host_seconds=budget,
        cpu_wait_seconds=cpu_wait_seconds,
        rest=parts_of_rest(samples, budget[Activity.OTHER]),
        regions=tuple(_regions(records)),
        device=max(devices, key=devices.__getitem__, default=None),
        active_seconds=last - began,
        processes=len({process for process, _ in threads}),
        # Records cannot tell a new thread from an ended one whose place it took.
        threads=sum(log.threads for log in logs) if part == RunPart() else len(threads),
        scheduled_commands=sum(record.commands for record in records) + stray_commands,
        stray_commands=stray_commands,
    )


def programs_records(logs: Iterable[Log]) -> list[LogRecord]:
    """Without the runtime's internal waits and frees, which vary from run to run."""
    return [
        record
        for log in logs
        for record in log.records
        if not EntryPoint.QUEUE_WAIT <= record.entry <= EntryPoint.FREE
        or not any("/libsycl.so" in frame.file for frame in record.frames)
    ]


def work_of(records: Sequence[LogRecord], whole_run: Sequence[LogRecord] = ()) -> Work:
    """It may take the `whole_run` to show that a line is in a helper, which several kernels use."""
    calls = [record for record in records if record.entry is not EntryPoint.REGION]
    launches = [record for record in whole_run if record.kernel]
    return _grouped(calls, origins(calls, launches))


def counts_of(records: Sequence[LogRecord]) -> Counts:
    """Quick, since it looks up no names."""
    calls = [record for record in records if record.entry is not EntryPoint.REGION]
    return _grouped(calls, [(Origin(Place()), None)] * len(calls)).counts


def _within(part: RunPart, records: Iterable[LogRecord]) -> list[LogRecord]:
    kept = (record for record in records if CallFlag.SKIPPED not in record.seen)
    return [record for record in kept if part.region is None or part.region in record.regions]


def _entries(name: str, records: Iterable[LogRecord]) -> list[LogRecord]:
    """The records of entering a region, except where it is nested in one of the same name."""
    ends = (record for record in records if record.entry is EntryPoint.REGION)
    return [end for end in ends if end.regions[-1:] == (name,) and name not in end.regions[:-1]]


def _regions(records: Sequence[LogRecord]) -> Iterator[Region]:
    by_name = defaultdict(list)
    for record in records:
        for name in dict.fromkeys(record.regions):
            by_name[name].append(record)
    for name, inside in by_name.items():
        entries = _entries(name, inside)
        count, seconds = sum(end.count for end in entries), sum(end.seconds for end in entries)
        yield Region(name, count, seconds, counts_of(inside))


def _span(records: Sequence[LogRecord]) -> tuple[float, float]:
    first = min((record.began_seconds for record in records), default=0)
    return first, max((record.ended_seconds for record in records), default=0)


def _whole_seconds(
    ended: Profile, records: Sequence[LogRecord], logs: Sequence[Log]
) -> tuple[float, float]:
    """The time of the run or its part, plus the time that each further thread used SYCL. What they
    waited for a CPU is left out, and given second."""
    calls = [record for record in records if record.entry is not EntryPoint.REGION]
    by_thread: dict[object, list[LogRecord]] = {call.thread: [] for call in calls if call.submits}
    for call in (call for call in calls if call.thread in by_thread):
        by_thread[call.thread].append(call)
    spans = sorted(last - first for first, last in map(_span, by_thread.values()))
    cpu_wait = sum(
        call.cpu_wait_seconds + call.cpu_wait_before_seconds
        for own in by_thread.values()
        for call in own
    )
    if ended.part.region is not None:
        entries = _entries(ended.part.region, records)
        whole = sum(e.seconds for e in entries), sum(e.cpu_wait_seconds for e in entries)
        return min(whole, (max(0, sum(spans) - cpu_wait), cpu_wait)) if ended.part.skip else whole
    first, last = _span(calls)
    if not ended.part.skip:
        cpu_wait += max((log.cpu_wait_at_ends_seconds for log in logs), default=0)
    seconds = sum(spans[:-1]) + (last - first if ended.part.skip else ended.seconds)
    return max(0, seconds - cpu_wait), cpu_wait


def _budget(records: Sequence[LogRecord], whole_seconds: float) -> dict[Activity, float]:
    seconds = dict.fromkeys(Activity, 0.0)
    slowest_copy = _slowest_copy_seconds(records)
    for record in records:
        if record.entry in _HOST_CALLS:
            seconds[_host_call(record)[0]] += record.seconds
        elif CallFlag.COMPILED in record.seen:
            seconds[Activity.COMPILE] += record.seconds
        elif record.submits:
            blocked = _blocked_seconds(record, slowest_copy)
            seconds[Activity.WAIT] += blocked
            seconds[Activity.SUBMIT] += record.seconds - blocked
    seconds[Activity.OTHER] = max(0, whole_seconds - sum(seconds.values()))
    return seconds


def _host_call(record: LogRecord) -> tuple[Activity, str]:
    if record.entry is EntryPoint.MAKE_GRAPH and CallFlag.COMPILED in record.seen:
        return Activity.COMPILE, "graph"
    return _HOST_CALLS[record.entry]


def _slowest_copy_seconds(records: Iterable[LogRecord]) -> float:
    launches = sum(
        (_tally(r) for r in records if r.submits and kind_of(r) is CommandKind.KERNEL), Tally()
    )
    typical = launches.quantile_seconds(0.5) or 0
    return max(_SLOWEST_COPY_SECONDS, _SLOWEST_COPY_IN_LAUNCHES * typical)


def _blocked_seconds(record: LogRecord, slowest_copy: float) -> float:
    if (
        not record.submits
        or kind_of(record) is not CommandKind.COPY
        or max(record.durations, default=0) <= slowest_copy
    ):
        return 0
    submitting = sum(min(each, slowest_copy) * count for each, count in record.durations.items())
    return max(0, record.seconds - submitting)


def _tally(record: LogRecord, blocked: float = 0) -> Tally:
    count, seconds = record.count, record.seconds
    if CallFlag.FIRST in record.seen:
        return Tally(count, first_count=count, first_seconds=seconds, bytes=record.bytes)
    return Tally(count, seconds - blocked, 0, 0, blocked, record.durations, record.bytes)


def _grouped(records: Sequence[LogRecord], named: Sequence[tuple[Origin, str | None]]) -> Work:
    sites: dict[
        tuple[Origin, CommandKind, Route, str | None, Direction], dict[Cause | None, Tally]
    ] = {}
    calls: dict[tuple[Origin, Activity, str], Tally] = defaultdict(Tally)
    in_order_majority: Counter[object] = Counter()
    slowest_copy = _slowest_copy_seconds(records)
    for record, (origin, kernel) in zip(records, named, strict=True):
        tally = _tally(record, _blocked_seconds(record, slowest_copy))
        if not record.submits:
            calls[origin, *_host_call(record)] += tally
            continue
        kind = kind_of(record)
        route = Route(CallFlag.HANDLER in record.seen, CallFlag.SCHEDULER in record.seen)
        key = origin, kind, route, kernel if kind is CommandKind.KERNEL else None, record.direction
        sites.setdefault(key, defaultdict(Tally))[find_cause(record, kind)] += tally
        in_order_majority[key] += (
            record.count if CallFlag.IN_ORDER in record.seen else -record.count
        )
    submitted = (
        Site(*key[:3], dict(by_cause), in_order_majority[key] > 0, *key[3:])
        for key, by_cause in sites.items()
    )
    others = (HostCall(*key, tally) for key, tally in calls.items())
    return Work(
        tuple(sorted(submitted, key=lambda s: (-s.tally.seconds, -s.tally.first_seconds))),
        tuple(sorted(others, key=lambda call: -call.tally.seconds)),
    )
