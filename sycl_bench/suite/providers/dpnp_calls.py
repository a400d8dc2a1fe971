"""dpnp.add on integers. On floats a CPU device hands it to oneMKL, and launches no kernel."""

from functools import partial

import dpnp
import numpy as np
from dpctl.utils import SequentialOrderManager

from sycl_bench.suite.protocol import Batch, Prepared, RowOptions, Watch
from sycl_bench.suite.providers.python import DpctlSession, expect_count, time_calls


def prepare(session: DpctlSession, options: RowOptions, _libraries: list[str]) -> Prepared:
    queue, chained = session.queue(options), options["operation"] == "chain"
    one = dpnp.ones(1, dtype="int32", sycl_queue=queue)
    sums = dpnp.zeros(options["batch"] + 1, dtype="int32", sycl_queue=queue)
    # Each call writes its own element, so that every call is verified.
    slots = [sums[index : index + 1] for index in range(sums.size)]
    calls = [
        partial(dpnp.add, slots[index if chained else 0], one, out=slot)
        for index, slot in enumerate(slots[1:])
    ]

    def wait() -> None:
        SequentialOrderManager[queue].wait()
        queue.wait()

    def run(count: int, watch: Watch) -> Batch:
        sums.fill(0)
        wait()
        batch = time_calls(calls[:count], wait, watch)
        wanted = np.arange(1, count + 1) if chained else 1
        expect_count("sums are right", int(np.sum(sums.asnumpy()[1 : count + 1] == wanted)), count)
        return batch

    return run
