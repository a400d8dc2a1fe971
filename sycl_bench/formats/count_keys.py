"""The keys under `extra_info.counts` that break a metric down by function."""

from sycl_bench.model import metrics

PARTS = {
    metrics.RUNTIME: "functions",
    metrics.HEADERS: "header_functions",
    metrics.ALLOCATIONS: "allocation_callers",
    metrics.LOCKS: "lock_callers",
}
CALLS = {metrics.RUNTIME: "calls", metrics.RUNTIME_LIBC: "libc_calls"}
