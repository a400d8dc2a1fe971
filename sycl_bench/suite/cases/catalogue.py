"""Every built-in case, by name."""

from collections.abc import Mapping

from sycl_bench.errors import UsageError, unknown
from sycl_bench.suite.cases import commands, front_ends, launches, pipeline
from sycl_bench.suite.cases.case import Case

CATALOGUE = {
    case.name: case
    for case in (
        launches.FLOOR_CASE,
        launches.FLOOR_UR_CASE,
        launches.KERNEL,
        launches.KERNEL_OBJECT,
        commands.MEMCPY,
        commands.MEMSET,
        commands.FILL,
        commands.BARRIER,
        launches.LOCAL_MEMORY,
        launches.IDLE_WAIT,
        launches.USM,
        launches.QUERY,
        launches.CHAIN,
        launches.FAN_IN,
        launches.BLOCKED,
        commands.HOST_TASK,
        launches.GRAPH,
        launches.THREADS,
        launches.COLD,
        launches.SOAK,
        pipeline.PIPELINE,
        front_ends.LAUNCHER,
        front_ends.DPCTL,
        front_ends.DPNP,
        front_ends.NUMBA_DPEX,
    )
}
DEFAULT_CASES = (launches.FLOOR_CASE.name, launches.KERNEL.name)


def find_case(name: str, catalogue: Mapping[str, Case], where: str) -> Case:
    if name not in catalogue:
        raise UsageError(f"{where} {name}: {unknown('case', name, catalogue)}")
    return catalogue[name]
