"""The methods of dpctl.SyclQueue."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import dpctl
import numpy as np

from sycl_bench.launcher import dpctl_api
from sycl_bench.launcher.arguments import Local
from sycl_bench.suite.modules import COUNT_ENTRY, COUNT_SPIRV
from sycl_bench.suite.protocol import Batch, Prepared, RowOptions, Watch
from sycl_bench.suite.providers.python import (
    Call,
    DpctlSession,
    LaunchCounter,
    expect_count,
    time_calls,
)

_COPIED_BYTES = 64
load_kernel = cache(dpctl_api.load_kernel)


def prepare(session: DpctlSession, options: RowOptions, _libraries: list[str]) -> Prepared:
    queue, method = session.queue(options), options["call"]
    if method == "memcpy_async":
        return _copies(session, queue, options["batch"])
    counter = LaunchCounter(session)
    submit = queue.submit if method == "submit" else queue.submit_async
    kernel = load_kernel(queue, COUNT_SPIRV.read_bytes(), COUNT_ENTRY)
    launch = partial(submit, kernel, as_dpctl(counter.arguments), [1], [1])
    if method == "submit_barrier":
        return _barriers(queue, counter, launch)
    return lambda count, watch: counter.time([launch] * count, count, queue.wait, watch)


def as_dpctl(arguments: Sequence[Any]) -> list[Any]:
    return list(map(_as_dpctl, arguments))


def _as_dpctl(value: Any) -> Any:
    if isinstance(value, Local):
        return dpctl.WorkGroupMemory(value.size_bytes)
    if isinstance(value, np.complexfloating):
        return dpctl.RawKernelArg(value.tobytes())
    if isinstance(value, np.generic):
        name = "uint8" if isinstance(value, np.bool_) else value.dtype.name
        return np.ctypeslib.as_ctypes_type(name)(value.item())
    return value


def _copies(session: DpctlSession, queue: Any, batch_size: int) -> Prepared:
    source, *targets = (session.device_memory(_COPIED_BYTES) for _ in range(batch_size + 1))
    source.memset(1)
    calls = [partial(queue.memcpy_async, target, source, _COPIED_BYTES) for target in targets]

    def run(count: int, watch: Watch) -> Batch:
        for target in targets[:count]:
            target.memset(0)
        batch = time_calls(calls[:count], queue.wait, watch)
        arrived = sum(bool(target.copy_to_host().all()) for target in targets[:count])
        expect_count("copies arrived", arrived, count)
        return batch

    return run


def _barriers(queue: Any, counter: LaunchCounter, launch: Call) -> Prepared:
    def run(count: int, watch: Watch) -> Batch:
        batch = time_calls([queue.submit_barrier] * count, queue.wait, watch)
        # Barriers cannot be counted, so check, untimed, that one waits for an earlier launch.
        counter.time([launch], 1, lambda: queue.submit_barrier().wait(), Watch())
        return batch

    return run
