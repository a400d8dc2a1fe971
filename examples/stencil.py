"""numba-dpex kernels for `sycl-bench export`: the step of jacobi.py, and a sum in local memory."""

import numba
import numba_dpex
from numba_dpex.kernel_api import AtomicRef, group_barrier


@numba_dpex.kernel
def relax(item, u, out, dt):
    """One step of the heat equation inside a fixed border. At dt = 0.25 it is a Jacobi sweep."""
    # numba-dpex's first dimension varies fastest, so it runs along a row.
    column, row = item.get_id(0) + 1, item.get_id(1) + 1
    around = u[row - 1, column] + u[row + 1, column] + u[row, column - 1] + u[row, column + 1]
    # A plain 4 would make the arithmetic float64, which some devices lack.
    out[row, column] = u[row, column] + dt * (around - numba.float32(4) * u[row, column])


@numba_dpex.kernel
def total(item, values, partial, result):
    """Adds the sum of `values` to result[0]. The local size must be a power of two."""
    index, own = item.get_global_id(0), item.get_local_id(0)
    partial[own] = values[index] if index < values.shape[0] else numba.float32(0)
    half = item.get_local_range(0) // 2
    while half > 0:
        group_barrier(item.get_group())
        if own < half:
            partial[own] += partial[own + half]
        half //= 2
    if own == 0:
        AtomicRef(result, 0).fetch_add(partial[0])
