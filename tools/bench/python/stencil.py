"""The example's stencil, launched from each front end. It also runs in numba-dpex's environment.

As a script it is a worker of jacobi.py in this folder. It takes a front end, and for each size on
standard input it prints the seconds of one solve, the sweeps and the mean temperature.
"""

import ctypes
import itertools
import runpy
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parents[3] / "examples"
Sweep = Callable[[Any, Any, float], object]


def make_queue(in_order: bool = True) -> Any:
    import dpctl

    return dpctl.SyclQueue("opencl:cpu", property="in_order" if in_order else 0)


def relax_kernel() -> Any:
    import sycl_bench

    return sycl_bench.Kernel.from_spirv(EXAMPLES / "relax.spv", "relax")


def with_prepare(queue: Any, size: int) -> Sweep:
    sweep: Sweep = relax_kernel().prepare(queue, (size, size))
    return sweep


def with_dpctl(queue: Any, size: int) -> Sweep:
    """As fast as its user could make it: all that does not change is converted once."""
    from sycl_bench.launcher.dpctl_api import load_kernel

    kernel = load_kernel(queue, (EXAMPLES / "relax.spv").read_bytes(), "relax")
    whole, side = [size, size], size + 2
    array = [*map(ctypes.c_int64, (side * side, 8, 0, side, side, 8 * side, 8))]
    arguments: list[Any] = [*array, *array, dt_value := ctypes.c_double()]

    def sweep(u: Any, out: Any, dt: float) -> None:
        arguments[2], arguments[9] = u.get_array().usm_data, out.get_array().usm_data
        dt_value.value = dt
        queue.submit_async(kernel, arguments, whole)

    return sweep


def with_numba_dpex(_queue: Any, size: int) -> Sweep:
    import numba_dpex

    relax = runpy.run_path(str(EXAMPLES / "stencil.py"))["relax"]
    return partial(numba_dpex.call_kernel, relax, numba_dpex.Range(size, size))


def with_dpnp(_queue: Any, _size: int) -> Sweep:
    def sweep(u: Any, out: Any, dt: float) -> None:
        assert dt == 0.25  # so the centre drops out, which saves dpnp three operations
        out[1:-1, 1:-1] = dt * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    return sweep


SOLVERS = {
    "prepare": (with_prepare, True),
    "prepare, out of order": (with_prepare, False),
    "dpctl submit_async": (with_dpctl, True),
    "numba-dpex call_kernel": (with_numba_dpex, True),
    "plain dpnp": (with_dpnp, False),
}
"""Each with whether its queue is in order. dpnp is on its default kind."""


def _waiting_every(period: int, sweep: Sweep, queue: Any) -> Sweep:
    """dpnp knows nothing of dpctl's launches, so its user must wait before each check."""
    waits = itertools.cycle([False] * (period - 1) + [True])

    def waiting(u: Any, out: Any, dt: float) -> None:
        sweep(u, out, dt)
        if next(waits):
            queue.wait()

    return waiting


def main(front_end: str) -> None:
    solver = runpy.run_path(str(EXAMPLES / "jacobi.py"))
    solve = solver["solve"]
    make_sweep, in_order = SOLVERS[front_end]
    queue = make_queue(in_order)
    solve(make_sweep(queue, 4), queue, 4, tolerance=1)
    print("ready", flush=True)
    for size in map(int, sys.stdin):
        sweep = make_sweep(queue, size)
        if make_sweep is with_dpctl:
            sweep = _waiting_every(solver["SWEEPS_PER_CHECK"], sweep, queue)
        solve(sweep, queue, size, tolerance=1)  # this compiles every kernel
        began = time.perf_counter()
        u, sweeps = solve(sweep, queue, size)
        print(time.perf_counter() - began, sweeps, u.asnumpy().mean(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
