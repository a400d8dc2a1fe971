"""Building a module once in a process of its own, since a driver may exit on one it dislikes."""

import hashlib
import sys
from pathlib import Path
from typing import Any

from sycl_bench.launcher.program import KernelProgram
from sycl_bench.launcher.spirv_module import SpirvError
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.processes import ending, run

_TIMEOUT_SECONDS = 300
_SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
device, entry, package_parent = sys.argv[1:]
sys.path.append(package_parent)
from sycl_bench.launcher.dpctl_api import load_kernel
from sycl_bench.runtime.environment import load_opencl_dependencies
load_opencl_dependencies()
import dpctl
load_kernel(dpctl.SyclQueue(device), sys.stdin.buffer.read(), entry)
"""


def try_on_driver(program: KernelProgram, device: Any) -> None:
    """Raise SpirvError unless `device` can build the kernel. Success is cached."""
    if program.needs_fp64 and not device.has_aspect_fp64:
        raise SpirvError(
            f"the module of kernel {program.name!r} uses float64, which {device.name.strip()} "
            "lacks (it has no fp64 aspect); write the kernel for float32"
        )
    while device.parent_device is not None:  # a sub-device has no filter string
        device = device.parent_device

    def attempt(_folder: Path) -> None:
        command = [sys.executable, "-P", "-c", _SCRIPT, device.filter_string, program.entry]
        command.append(str(Path(__file__).parents[2]))
        refusal = f"the driver of {device.name.strip()} cannot build kernel {program.name!r}"
        done = run(command, stdin=program.spirv, timeout_seconds=_TIMEOUT_SECONDS)
        if done.status is None:
            raise SpirvError(f"{refusal} within {_TIMEOUT_SECONDS} s")
        if done.status:
            said = done.errors.strip().rpartition("\n")[2][:300]
            raise SpirvError(f"{refusal} (its process {ending(done.status)}): {said}")

    facts = repr((program.entry, device.name, device.driver_version)).encode()
    CacheEntry(CacheKind.BUILDS, f"trial-{hashlib.sha256(facts).hexdigest()[:20]}").ensure(attempt)
