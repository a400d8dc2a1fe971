"""Every built-in case, by name."""

from collections.abc import Mapping

from sycl_bench.errors import UsageError, unknown
from sycl_bench.suite.cases import api, cpp_loops, front_ends, pipeline
from sycl_bench.suite.cases.case import Case

CATALOGUE = {
    case.name: case
    for case in (
        cpp_loops.FLOOR_CASE,
        cpp_loops.FLOOR_UR_CASE,
        cpp_loops.KERNEL,
        cpp_loops.KERNEL_OBJECT,
        cpp_loops.LARGE_ARGUMENT,
        cpp_loops.MEMCPY,
        cpp_loops.MEMSET,
        cpp_loops.FILL,
        cpp_loops.BARRIER,
        cpp_loops.EVENT,
        cpp_loops.LOCAL_MEMORY,
        cpp_loops.IDLE_WAIT,
        cpp_loops.USM,
        cpp_loops.QUERY,
        cpp_loops.CHAIN,
        cpp_loops.FAN_IN,
        cpp_loops.CROSS_QUEUE,
        cpp_loops.BLOCKED,
        cpp_loops.HOST_TASK,
        cpp_loops.GRAPH,
        cpp_loops.THREADS,
        cpp_loops.COLD,
        cpp_loops.SOAK,
        api.API_CASE,
        pipeline.PIPELINE,
        front_ends.LAUNCHER,
        front_ends.DPCTL,
        front_ends.DPNP,
        front_ends.NUMBA_DPEX,
    )
}
DEFAULT_CASES = (cpp_loops.FLOOR_CASE.name, cpp_loops.KERNEL.name)


def find_case(name: str, catalogue: Mapping[str, Case], where: str) -> Case:
    if name not in catalogue:
        raise UsageError(f"{where} {name}: {unknown('case', name, catalogue)}")
    return catalogue[name]
