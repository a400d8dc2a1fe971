"""Every built-in case, by name."""

from collections.abc import Mapping
from dataclasses import replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import Params
from sycl_bench.results.run import SUBMITS_NOTHING
from sycl_bench.suite.cases import api, cpp_loops, front_ends, pipeline
from sycl_bench.suite.cases.case import Case, Rule


def _submitting_nothing(case: Case, when: Params) -> Case:
    """These of its rows show no route."""
    return replace(case, notes=(Rule(SUBMITS_NOTHING, when), *case.notes))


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
        _submitting_nothing(cpp_loops.EVENT, {"call": "query"}),
        cpp_loops.LOCAL_MEMORY,
        _submitting_nothing(cpp_loops.IDLE_WAIT, {}),
        _submitting_nothing(cpp_loops.USM, {}),
        _submitting_nothing(cpp_loops.QUERY, {}),
        cpp_loops.CHAIN,
        cpp_loops.FAN_IN,
        cpp_loops.CROSS_QUEUE,
        cpp_loops.BLOCKED,
        cpp_loops.HOST_TASK,
        _submitting_nothing(cpp_loops.GRAPH, {"stage": "finalize"}),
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
