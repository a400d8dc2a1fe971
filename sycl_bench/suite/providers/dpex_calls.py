"""numba-dpex's launch calls. Only a worker in its own environment imports this."""

from dataclasses import replace
from functools import partial
from typing import Any

import dpnp
import numba_dpex as dpex
from numba_dpex import kernel_api

from sycl_bench.suite.protocol import Batch, Prepared, RowOptions, Watch
from sycl_bench.suite.providers.python import DpctlSession, expect_count, time_calls

ADD_ELEMENTS = 64


def _count(item: Any, counter: Any) -> None:
    kernel_api.AtomicRef(counter, index=0).fetch_add(dpnp.int32(1))


def _add(item: Any, a: Any, b: Any, c: Any) -> None:
    index = item.get_id(0)
    c[index] = a[index] + b[index]


def _loop(kernel: Any, index_space: Any, count: int, arrays: Any) -> None:
    for _ in range(count):
        dpex.call_kernel(kernel, index_space, *arrays)


def _async_loop(kernel: Any, index_space: Any, count: int, arrays: Any) -> None:
    for _ in range(count):
        dpex.call_kernel_async(kernel, index_space, (), *arrays)


_KERNELS = {"count": dpex.kernel(_count), "add": dpex.kernel(_add)}
_LOOPS = {"call_kernel": dpex.dpjit(_loop), "call_kernel_async": dpex.dpjit(_async_loop)}


def prepare(session: DpctlSession, options: RowOptions, _libraries: list[str]) -> Prepared:
    queue, adding = session.queue(options), options["kernel"] == "add"
    size = ADD_ELEMENTS if adding else 1
    arrays = tuple(dpnp.ones(size, dtype="int32", sycl_queue=queue) for _ in range(1 + 2 * adding))
    kernel, index_space = _KERNELS[options["kernel"]], dpex.Range(size)
    dependencies = [()] if options["call"] == "call_kernel_async" else []
    launch = partial(getattr(dpex, options["call"]), kernel, index_space, *dependencies, *arrays)

    def run(count: int, watch: Watch) -> Batch:
        arrays[-1][:] = 0
        # Every batch ends in a wait: mixing the two calls on an in-order queue deadlocks.
        if options["caller"] == "dpjit":
            whole_loop = partial(_LOOPS[options["call"]], kernel, index_space, count, arrays)
            batch = replace(time_calls([whole_loop], queue.wait, watch), submissions=count)
        else:
            batch = time_calls([launch] * count, queue.wait, watch)
        result = dpnp.asnumpy(arrays[-1])
        if adding:
            expect_count("sums are right", int((result == 2).sum()), size)
        else:
            expect_count("launches ran", int(result[0]), count)
        return batch

    return run
