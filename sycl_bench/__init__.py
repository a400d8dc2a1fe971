"""What it costs to submit work to a SYCL queue, and whether that got worse.

The names in `__all__` are the whole Python API. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sycl_bench.launcher.arguments import Local
    from sycl_bench.launcher.kernel import Kernel
    from sycl_bench.launcher.queues import enable_cpu_device
    from sycl_bench.launcher.spirv_module import SpirvError
    from sycl_bench.profiler.blocks import assert_submissions, profile
    from sycl_bench.report.records import load

__all__ = [
    "Kernel",
    "Local",
    "SpirvError",
    "assert_submissions",
    "enable_cpu_device",
    "load",
    "profile",
]

_MODULES = {
    "Kernel": "launcher.kernel",
    "Local": "launcher.arguments",
    "SpirvError": "launcher.spirv_module",
    "enable_cpu_device": "launcher.queues",
    "load": "report.records",
    "profile": "profiler.blocks",
    "assert_submissions": "profiler.blocks",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"sycl_bench.{_MODULES[name]}"), name)
