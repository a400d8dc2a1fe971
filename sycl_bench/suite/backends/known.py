"""The backends that have a floor and a stub. Rows run on any other too, without those."""

from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.results import FLOOR_UR, RowId
from sycl_bench.suite.backends.backend import Backend
from sycl_bench.suite.backends.intel_driver import IntelDriver
from sycl_bench.suite.backends.level_zero import LevelZero
from sycl_bench.suite.backends.opencl import OpenCL

BACKENDS: dict[str, Backend] = {backend.name: backend for backend in (OpenCL(), LevelZero())}


def backend_to_stub(device_filter: str) -> Backend:
    """The one that a filter such as `level_zero:gpu` begins with, or else the first."""
    name = device_filter.partition(":")[0].strip().lower().removeprefix("ext_oneapi_")
    return BACKENDS.get(name) or next(iter(BACKENDS.values()))


def stand_in(device_filter: str, gpu: str, driver_folder: Path | None) -> Backend:
    """What runs in place of the hardware: Intel's driver if it is to pose as `gpu`, or a stub."""
    backend = backend_to_stub(device_filter)
    if gpu and backend.name != IntelDriver.name:
        raise UsageError(f"--driver intel is a Level Zero GPU; leave out --device {device_filter}")
    return IntelDriver(gpu, driver_folder) if gpu else backend


def raw_api(row: RowId, backend_name: str) -> str:
    """What a floor calls in place of SYCL. Empty for any other row."""
    if row.family == FLOOR_UR:
        return "Unified Runtime"
    if not row.is_floor:
        return ""
    return BACKENDS[backend_name].title if backend_name in BACKENDS else "driver"
