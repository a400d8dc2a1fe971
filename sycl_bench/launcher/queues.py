"""Giving dpctl a device and a queue."""

import os
import sys
from typing import Any

import sycl_bench.launcher.forks  # noqa: F401 (it must see every fork after the runtime starts)
from sycl_bench.runtime.environment import device_filter, driver_variables, load_opencl_dependencies
from sycl_bench.runtime.find import check_platform, embedded_driver


def enable_cpu_device() -> None:
    """Let dpctl find the CPU driver that pip installed. Call it before importing dpctl.

    Drivers that are already set up stay available.
    """
    check_platform()
    os.environ.update(driver_variables(os.environ, embedded_driver()))
    load_opencl_dependencies()
    if (dpctl := sys.modules.get("dpctl")) and not dpctl.get_devices():
        raise RuntimeError(
            "dpctl has already looked for devices and found none: call "
            "sycl_bench.enable_cpu_device() before importing dpctl or dpnp"
        )


def make_queue(device: str | None, in_order: bool) -> Any:
    enable_cpu_device()
    import dpctl

    chosen = dpctl.SyclDevice(device_filter(device, os.environ) or None)
    return dpctl.SyclQueue(chosen, property="in_order" if in_order else 0)
