"""The cases that submit from Python, through each real library."""

from functools import cache

from sycl_bench.backends.backend import Feature
from sycl_bench.cases.case import Axis, Case, Effort, Expected, Job, Need, Rule, WorkerKind
from sycl_bench.cases.common import BATCH, DIRECT, HANDLER, SCHEDULED
from sycl_bench.launcher.program import Program
from sycl_bench.model import Params
from sycl_bench.native.module import COUNT_ENTRY, COUNT_SPIRV, LAUNCHER_SOURCE

_FROM_PYTHON = (Need(Feature.PYTHON),)
_OWN_KERNELS = (*_FROM_PYTHON, Need(Feature.COMPUTATION))
_LIBRARY_CHOOSES = dict.fromkeys(
    ("no_handler", "scheduler_bypass", "events"), Rule("the library makes that choice")
)


def _choice(name: str, text: str, *values: str) -> Axis:
    return Axis(name, text, values, values, sets_work=True)


@cache
def _counting_program() -> Program:
    return Program.read(COUNT_SPIRV.read_bytes(), COUNT_ENTRY)


def _launcher_job(_params: Params) -> Job:
    module = _counting_program().module(LAUNCHER_SOURCE)
    return Job((module,), "launcher", WorkerKind.PYTHON, package="dpctl")


LAUNCHER = Case(
    "launcher",
    "sycl_bench.Kernel, called from a Python loop",
    _launcher_job,
    axes=(BATCH,),
    inapplicable={"scheduler_bypass": Rule("a bound kernel has no accessor")},
    needs=_FROM_PYTHON,
)

DPCTL = Case(
    "dpctl",
    "the methods of dpctl.SyclQueue",
    lambda _params: Job((), "dpctl_calls", WorkerKind.PYTHON, package="dpctl"),
    axes=(
        BATCH,
        _choice("call", "the method", "submit", "submit_async", "memcpy_async", "submit_barrier"),
    ),
    inapplicable=_LIBRARY_CHOOSES,
    routes=(
        Expected(DIRECT, {"call": "memcpy_async"}),
        Expected(SCHEDULED, {"call": "submit_barrier"}),
        Expected(HANDLER),
    ),
    notes=(Rule("waits for each kernel", {"call": "submit"}),),
    needs=_FROM_PYTHON,
)

DPNP = Case(
    "dpnp",
    "dpnp.add on one int32, which is a kernel and a host task",
    lambda _params: Job((), "dpnp_calls", WorkerKind.PYTHON, package="dpnp"),
    axes=(BATCH, _choice("operation", "independent, or each on the last result", "add", "chain")),
    inapplicable=_LIBRARY_CHOOSES,
    routes=(Expected(SCHEDULED),),
    needs=_OWN_KERNELS,
    effort=Effort(batches=1, most_rounds=10),
)

NUMBA_DPEX = Case(
    "numba-dpex",
    "numba-dpex's launch calls, on the older runtime of its own environment",
    lambda _params: Job((), "dpex_calls", WorkerKind.NUMBA_DPEX),
    axes=(
        BATCH,
        _choice("call", "the launch call", "call_kernel", "call_kernel_async"),
        _choice("caller", "where the loop runs", "python", "dpjit"),
        Axis("kernel", "count, or add two arrays", ("count",), ("count", "add"), sets_work=True),
    ),
    inapplicable=_LIBRARY_CHOOSES,
    routes=(Expected(SCHEDULED, {"call": "call_kernel_async"}), Expected(HANDLER)),
    notes=(Rule("waits for each kernel", {"call": "call_kernel"}),),
    needs=_OWN_KERNELS,
    effort=Effort(batches=1, most_rounds=10, most_processes=3),
)
