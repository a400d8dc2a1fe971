"""A numba-dpex kernel for `sycl-bench export`."""

import numba_dpex


@numba_dpex.kernel
def add(item, a, b, c):
    index = item.get_id(0)
    c[index] = a[index] + b[index]
