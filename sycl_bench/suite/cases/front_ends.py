"""The cases that submit from Python, through each real library."""

from sycl_bench import launcher
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.cases.case import (
    BATCH,
    DIRECT,
    HANDLER,
    SCHEDULED,
    Axis,
    Case,
    Effort,
    Expected,
    Job,
    Need,
    Rule,
    WorkerKind,
)

_FROM_PYTHON = (Need(Feature.PYTHON),)
_OWN_KERNELS = (*_FROM_PYTHON, Need(Feature.COMPUTATION))
_LIBRARY_CHOOSES = dict.fromkeys(
    ("no_handler", "scheduler_bypass", "events"), Rule("the library makes that choice")
)


def _choice(name: str, text: str, *values: str) -> Axis:
    return Axis(name, text, values, values, sets_work=True)


LAUNCHER = Case(
    "launcher",
    "sycl_bench.Kernel, called from a Python loop",
    lambda _params: Job((launcher.LAUNCHER,), "launcher", WorkerKind.PYTHON, package="dpctl"),
    axes=(
        BATCH,
        Axis("call", "fixed arguments, or new ones at each call", ("bind",), ("bind", "prepare")),
    ),
    inapplicable={"scheduler_bypass": Rule("a bound kernel has no accessor")},
    ruled_out=(
        Rule("prepare takes the direct path", {"call": "prepare", "no_handler": False}),
        Rule("prepare returns no event", {"call": "prepare", "events": True}),
    ),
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
