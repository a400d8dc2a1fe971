"""The counting kernel's memory, for front ends that launch it from Python."""

from collections.abc import Sequence

import numpy as np

from sycl_bench.protocol.batches import Batch, Options, Watch
from sycl_bench.providers.python import Call, Session, expect, time_calls


class Counter:
    def __init__(self, session: Session, row: Options | None = None) -> None:
        self._tally = session.device_memory(8, row)
        self.arguments = [self._tally, np.uint32(1)]

    def time(self, calls: Sequence[Call], launches: int, wait: Call, watch: Watch) -> Batch:
        """Time `calls`, and fail unless `launches` kernels have run when `wait` returns."""
        self._tally.memset(0)
        batch = time_calls(calls, wait, watch)
        expect("launches ran", int(self._tally.copy_to_host().view(np.uint32)[0]), launches)
        return batch
