"""What the Python front ends share: a dpctl device, a launch counter and the timing loop."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import dpctl
import dpctl.memory
import dpctl.utils
import numpy as np

from sycl_bench.suite.protocol import Batch, Device, Fault, Open, RowOptions, Span, Watch
from sycl_bench.suite.providers.binding import Core

Call = Callable[[], Any]


class DpctlSession:
    def __init__(self, request: Open) -> None:
        self._device = device = dpctl.SyclDevice(request.device or None)
        self._request = request
        self._queues: dict[tuple[str, ...], Any] = {}
        kinds = (device.backend.name, device.device_type.name)
        self.device = Device(
            *kinds, device.name.strip(), device.driver_version, device.sycl_platform.name
        )

    def queue(self, options: RowOptions) -> Any:
        """Rows share queues, since numba-dpex recompiles for each. Every batch drains them."""
        wanted = {"in_order": options.get("in_order"), "enable_profiling": options.get("profiling")}
        properties = tuple(name for name, on in wanted.items() if on)
        if properties not in self._queues:
            self._queues[properties] = dpctl.SyclQueue(self._device, property=properties or 0)
        return self._queues[properties]

    def run_host_task(self) -> None:
        managers = sys.modules.get("dpctl.utils._order_manager")
        # A dpctl that has `add_event` no longer keeps arguments alive with a host task.
        if managers and hasattr(managers._SequentialOrderManager, "add_event"):
            Core(self._request).run_host_task()
        else:
            self.queue({"in_order": True})._submit_keep_args_alive((), []).wait()

    def device_memory(self, size_bytes: int, row: RowOptions | None = None) -> Any:
        """Allocated on the queue of `row`, or else on an in-order one."""
        return dpctl.memory.MemoryUSMDevice(size_bytes, queue=self.queue(row or {"in_order": True}))


class LaunchCounter:
    """The arguments of the counting kernel, which adds one to a device counter."""

    def __init__(self, session: DpctlSession, row: RowOptions | None = None) -> None:
        self._memory = session.device_memory(8, row)
        self.arguments = [self._memory, np.uint32(1)]

    def time(self, calls: Sequence[Call], launches: int, wait: Call, watch: Watch) -> Batch:
        """Time `calls`, and fail unless `launches` kernels have run when `wait` returns."""
        self._memory.memset(0)
        batch = time_calls(calls, wait, watch)
        expect_count("launches ran", int(self._memory.copy_to_host().view(np.uint32)[0]), launches)
        return batch


def time_calls(calls: Sequence[Call], wait: Call, watch: Watch) -> Batch:
    """Time the calls from a Python loop, since users of these libraries pay for one too."""
    if watch.spans is not None:
        calls, events = _traced(calls)
    if watch.observe:
        watch.observe(1)
    began = time.perf_counter()
    try:
        for call in calls:
            call()
        submitted = time.perf_counter()
        if watch.observe:
            watch.observe(0)
    finally:
        wait()
    batch = Batch(len(calls), submitted - began, time.perf_counter() - began)
    if watch.spans is not None:
        watch.spans.extend(_span(*record) for record in events)
    return batch


def expect_count(what: str, done: int, asked: int) -> None:
    if done != asked:
        raise Fault("wrong-result", f"{done} of {asked} {what}")


def _traced(calls: Sequence[Call]) -> tuple[list[Call], list[tuple[int, Any, int]]]:
    events: list[tuple[int, Any, int]] = []

    def recording(call: Call) -> Call:
        return lambda: events.append((time.monotonic_ns(), call(), time.monotonic_ns()))

    return [recording(call) for call in calls], events


def _span(begin: int, event: Any, end: int) -> Span:
    stages = ("submit", "start", "end") if isinstance(event, dpctl.SyclEvent) else ()
    times = (getattr(event, f"profiling_info_{stage}") for stage in stages)
    return Span("", threading.get_native_id(), 0, begin, end, *times)
