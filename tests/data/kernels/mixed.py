"""The source of mixed.spv, a frozen export with every kind of argument."""

import numba_dpex
from numba_dpex.kernel_api import AtomicRef, group_barrier


@numba_dpex.kernel
def mixed(item, source, out, shared, factor, negate, shift, visits):
    """Mirrors each row of `source`, then scales and shifts it."""
    column, row = item.get_global_id(0), item.get_global_id(1)
    shared[column] = source[row, column]
    group_barrier(item.get_group())
    value = shared[source.shape[1] - 1 - column] * factor + shift
    out[row, column] = -value if negate else value
    AtomicRef(visits, 0).fetch_add(1)
