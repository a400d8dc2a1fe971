"""The pipeline loop, with its data made and checked by numpy."""

import ctypes
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sycl_bench.suite.protocol import Batch, Fault, Prepared, RowOptions, Watch
from sycl_bench.suite.providers.binding import Core

Words = NDArray[np.uint32]


def prepare(session: Core, options: RowOptions, libraries: list[str]) -> Prepared:
    source, target = _host_arrays(session, options["host_elements"])
    expected = _expected_output(session, options["host_elements"], options["duration"])
    addresses = {"input": source.ctypes.data, "output": target.ctypes.data}
    loop = session.prepare(libraries[0], {**options, **addresses})

    def run(count: int, watch: Watch) -> Batch:
        target.fill(0)
        batch = loop(count, watch)
        if wrong := np.count_nonzero(target != expected):
            raise Fault("wrong-result", f"{wrong} of {target.size} elements differ from numpy's")
        figures = {
            "end_to_end_seconds": batch.complete_seconds,
            "submit_percent": 100 * batch.submit_seconds / batch.complete_seconds,
        }
        return replace(batch, figures=figures)

    return run


@cache
def _host_arrays(session: Core, size: int) -> tuple[Words, Words]:
    """Shared by every row of one size, since only one row runs at a time."""
    source, target = (
        np.ctypeslib.as_array((ctypes.c_uint32 * size).from_address(session.allocate(4 * size)))
        for _ in range(2)
    )
    source[:] = np.arange(size)
    return source, target


@cache
def _expected_output(session: Core, size: int, steps: int) -> Words:
    """What kernels/transform.hpp computes."""
    values = _host_arrays(session, size)[0].copy()
    for _ in range(steps):
        values *= np.uint32(1664525)
        values += np.uint32(1013904223)
    return values
