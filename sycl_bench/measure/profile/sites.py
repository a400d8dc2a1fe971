"""From the logs of a program's processes to its call sites.

The numbers of the command types are those of sycl::detail::CGType, which is private to the runtime.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sycl_bench.measure.profile.log import Entry, Log, Record, Seen
from sycl_bench.measure.profile.symbols import check_runtime, origins
from sycl_bench.model import Route
from sycl_bench.model.profile import Cause, Gap, Kind, Origin, Problem, Profile, Site, Tally, Wait

_KIND_OF_ENTRY = {
    Entry.KERNEL: Kind.KERNEL,
    Entry.GRAPH: Kind.GRAPH,
    Entry.COPY: Kind.COPY,
    Entry.FILL: Kind.FILL,
    Entry.ADVICE: Kind.ADVICE,
    Entry.BARRIER: Kind.BARRIER,
    Entry.ALLOCATION: Kind.ALLOCATION,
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
_HOST_PIPE_TYPE = 21
"""Only libsycl 8 has it, and there every later type is one higher."""
_WAITS = {
    Entry.QUEUE_WAIT: "queue",
    Entry.EVENT_WAIT: "event",
    Entry.DEVICE_WAIT: "device",
    Entry.HOST_ACCESSOR: "host accessor",
}


def summed(ended: Profile, logs: Sequence[Log], watcher: Path) -> Profile:
    """`ended`, which says only how the program ended, with what its logs hold."""
    runtimes = tuple(dict.fromkeys(path for log in logs for path in log.runtimes))
    checks = [check_runtime(runtime, watcher) for runtime in runtimes]
    problems = [check.problem for check in checks if check.problem]
    problems += (Problem(Gap.SEVERAL_RUNTIMES, log.runtimes) for log in logs if log.runtimes[1:])
    if not problems and any(log.lost_calls for log in logs):
        problems.append(Problem(Gap.LOST_CALLS))
    if problems:
        return replace(ended, runtimes=runtimes, problems=tuple(dict.fromkeys(problems)))

    records = [record for log in logs for record in log.records]
    origin_of = dict(zip(records, origins(records), strict=True))
    submitted = [record for record in records if record.entry not in _WAITS]
    began = min((record.first_began_nanoseconds for record in submitted), default=0)
    last = max(record.last_ended_nanoseconds for record in records) if submitted else 0
    stray_commands = sum(log.stray_commands for log in logs)
    return replace(
        ended,
        sites=_sites(logs, origin_of),
        waits=_waits([record for record in records if record.entry in _WAITS], origin_of),
        runtimes=runtimes,
        has_direct_kernels=all(check.has_direct_kernels for check in checks),
        active_seconds=(last - began) / 1e9,
        processes=sum(log.threads > 0 for log in logs),
        threads=sum(log.threads for log in logs),
        scheduled_commands=sum(record.commands for record in records) + stray_commands,
        stray_commands=stray_commands,
    )


def _sites(logs: Sequence[Log], origin_of: dict[Record, Origin]) -> tuple[Site, ...]:
    tallies: dict[tuple[Origin, Kind, Route], dict[Cause | None, Tally]] = defaultdict(dict)
    in_order_lead: Counter[tuple[Origin, Kind, Route]] = Counter()
    for log in logs:
        has_host_pipes = any(re.search(r"\.so\.8\b[.\d]*$", path) for path in log.runtimes)
        for record in (record for record in log.records if record.entry not in _WAITS):
            kind = _kind(record, has_host_pipes)
            route = Route(Seen.HANDLER in record.seen, Seen.SCHEDULER in record.seen)
            key, cause = (origin_of[record], kind, route), _cause(record, kind)
            tallies[key][cause] = tallies[key].get(cause, Tally()) + _tally(record)
            in_order_lead[key] += record.count if Seen.IN_ORDER in record.seen else -record.count
    sites = (Site(*key, by_cause, in_order_lead[key] > 0) for key, by_cause in tallies.items())
    return tuple(sorted(sites, key=lambda site: (-site.tally.seconds, -site.tally.first_seconds)))


def _tally(record: Record) -> Tally:
    seconds = record.nanoseconds / 1e9
    if Seen.FIRST in record.seen:
        return Tally(record.count, first_count=record.count, first_seconds=seconds)
    return Tally(record.count, seconds)


def _kind(record: Record, has_host_pipes: bool) -> Kind:
    if record.entry in _KIND_OF_ENTRY:
        return _KIND_OF_ENTRY[record.entry]
    number = record.command_type
    if has_host_pipes and number >= _HOST_PIPE_TYPE:
        if number == _HOST_PIPE_TYPE:
            return Kind.OTHER
        number -= 1
    return next((kind for kind, numbers in _TYPES.items() if number in numbers), Kind.OTHER)


def _cause(record: Record, kind: Kind) -> Cause | None:
    """The one that would remain if the others were taken away."""
    seen, is_group = record.seen, record.entry is Entry.COMMAND_GROUP
    if Seen.SCHEDULER not in seen:
        if Seen.HANDLER not in seen:
            return None
        return Cause.COMMAND_GROUP if is_group else Cause.NO_FAST_PATH
    if kind is Kind.HOST_TASK:
        return Cause.HOST_TASK
    if Seen.ACCESSOR in seen:
        return Cause.ACCESSOR
    if is_group and kind not in (Kind.KERNEL, Kind.GRAPH):
        return Cause.NO_FAST_PATH
    # Where these calls have no path of their own, they make a command group.
    if Seen.HANDLER in seen and kind in (Kind.BARRIER, Kind.ALLOCATION):
        return Cause.NO_FAST_PATH
    return Cause.PENDING_HOST_TASK if Seen.PENDING_HOST_TASK in seen else Cause.UNKNOWN


def _waits(records: Sequence[Record], origin_of: dict[Record, Origin]) -> tuple[Wait, ...]:
    tallies: dict[tuple[Origin, str], Tally] = defaultdict(Tally)
    for record in records:
        tallies[origin_of[record], _WAITS[record.entry]] += _tally(record)
    waits = (Wait(*key, tally.count, tally.seconds) for key, tally in tallies.items())
    return tuple(sorted(waits, key=lambda wait: -wait.seconds))
