"""Traced submissions in the Chrome trace event format, which Perfetto opens."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sycl_bench.results import Route, RowId, System
from sycl_bench.suite.protocol import Span

Event = dict[str, Any]
_DEVICE_TRACKS = 10**7  # above every thread id that Linux gives out


@dataclass(frozen=True)
class Traced:
    id: RowId
    route: Route | None
    raw_api: str
    spans: Sequence[Span]


def render_trace(rows: Sequence[Traced], system: System) -> str:
    """Each row is a process of its own, and starts at time 0 so that rows line up."""
    events = [event for pid, row in enumerate(rows, 1) for event in _row_events(pid, row)]
    return json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": system.record})


def _row_events(pid: int, row: Traced) -> Iterator[Event]:
    spans = sorted(row.spans, key=lambda span: span.begin)
    origin = spans[0].begin
    device_origin = origin - _clock_offset(spans)
    route = str(row.route) if row.route else f"raw {row.raw_api}"
    tracks = {span.thread: f"host thread {span.thread}" for span in spans}
    lanes = _Lanes()
    lane_of = {
        index: lanes.place(span)
        for index, span in sorted(enumerate(spans), key=lambda each: each[1].device_start)
        if span.device_end
    }
    for index, span in enumerate(spans):
        work = span.label or row.id.family
        shared = {"pid": pid, "args": {"route": route, "submission": index, "case": row.id.name}}
        host = shared | {"tid": span.thread, "ts": (span.begin - origin) / 1e3}
        submitting = {"cat": "submit", "name": f"submit {work} ({route})"}
        yield host | submitting | {"ph": "X", "dur": (span.end - span.begin) / 1e3}
        if index in lane_of:
            lane = lane_of[index]
            track = _DEVICE_TRACKS + 1000 * span.queue + lane
            tracks[track] = f"queue {span.queue}" + (f", lane {lane + 1}" if lane else "")
            device = shared | {"tid": track, "ts": (span.device_start - device_origin) / 1e3}
            running = (span.device_end - span.device_start) / 1e3
            yield device | {"ph": "X", "cat": "execute", "name": work, "dur": running}
            arrow = {"cat": "flow", "name": "submission", "id": pid * 10**6 + index}
            yield host | arrow | {"ph": "s"}
            yield device | arrow | {"ph": "f", "bp": "e"}
    yield {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": row.id.name}}
    for tid, name in tracks.items():
        yield {"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": name}}


def _clock_offset(spans: Sequence[Span]) -> int:
    """What to add to device times. A CPU shares the host's clock, and a GPU keeps its own.

    The device's clock stamps a command while the call that submits it runs, so every command
    bounds the offset on both sides. The tightest lower bound is off by less than the shortest call.
    """
    stamped = [(span, span.device_submit or span.device_start) for span in spans if span.device_end]
    if not stamped:
        return 0
    least = max(span.begin - min(stamp, span.device_start) for span, stamp in stamped)
    most = min(span.end - stamp for span, stamp in stamped)
    return 0 if least <= 0 <= most else least


class _Lanes:
    """Slices on one track must not overlap, so commands that run at once take further lanes."""

    def __init__(self) -> None:
        self._free_from: dict[tuple[int, int], int] = {}

    def place(self, span: Span) -> int:
        lane = 0
        while self._free_from.get((span.queue, lane), span.device_start) > span.device_start:
            lane += 1
        self._free_from[span.queue, lane] = span.device_end
        return lane
