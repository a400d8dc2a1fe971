"""How a worker is started: its interpreter, its environment, and the tool that watches it."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from sycl_bench.backends.backend import Backend
from sycl_bench.cases.case import WorkerKind
from sycl_bench.measure.callgrind import valgrind_command
from sycl_bench.measure.process import WorkerProcess
from sycl_bench.model import Status
from sycl_bench.native.module import CORE, PROBE, Module
from sycl_bench.protocol.batches import Device, Fault
from sycl_bench.protocol.messages import Inspect, Open
from sycl_bench.runtime.environment import driver_libraries, joined, runtime_environment
from sycl_bench.runtime.find import Runtime, describe_runtime
from sycl_bench.runtime.install import NUMBA_DPEX, numba_dpex_python

START_SECONDS = 120
_RUNTIME_FILES = ("libsycl.so", "libsycl-preview.so")
_SESSIONS = {
    WorkerKind.NATIVE: "sycl_bench.native.binding:Core",
    WorkerKind.PYTHON: "sycl_bench.providers.python:Session",
    WorkerKind.NUMBA_DPEX: "sycl_bench.providers.python:Session",
}
_NO_KERNEL_CACHES = {
    "SYCL_CACHE_PERSISTENT": "0",
    # Intel's GPU driver keeps one of its own for either backend, and has it on by default.
    "NEO_CACHE_PERSISTENT": "0",
    "CUDA_CACHE_DISABLE": "1",
}


class Role(Enum):
    PLAIN = auto()
    PROBE = auto()
    COUNT = auto()


class Pinning(Enum):
    NONE = auto()
    PROCESS = auto()
    THREAD = auto()


@dataclass(frozen=True)
class Profile:
    """What sets one worker apart from another on the same testbed."""

    kind: WorkerKind = WorkerKind.NATIVE
    pinning: Pinning = Pinning.NONE
    role: Role = Role.PLAIN
    cold: bool = False
    """Whether it must compile its kernels itself, whatever any cache holds."""


@dataclass(frozen=True)
class Starter:
    runtime: Runtime
    is_foreign: bool
    """Whether the runtime is another than the one that dpctl brings."""
    environment: Mapping[str, str]
    device_filter: str
    stubbed: Backend | None
    library: Callable[[Module], Path]
    kernel_cache: str
    """Native workers share compiled kernels through this folder, which halves their start."""

    def runtime_of(self, kind: WorkerKind) -> Runtime:
        if kind is WorkerKind.NUMBA_DPEX:
            return describe_runtime(NUMBA_DPEX.folder)
        return self.runtime

    def start(self, profile: Profile) -> tuple[WorkerProcess, Device]:
        """Raises Fault."""
        python, environment = self.interpreter(profile.kind)
        stub = self.library(self.stubbed.stub(self.runtime)) if self.stubbed else None
        if self.stubbed and stub:
            environment |= self.stubbed.stub_variables(stub, environment)
        environment |= self._tool_variables(profile, environment)

        def command(scratch: Path) -> list[str]:
            return [*valgrind_command(scratch), *python] if profile.role is Role.COUNT else python

        cpu = max(os.sched_getaffinity(0))
        settings = {
            "core": str(self.library(CORE)),
            "stub": str(stub or ""),
            "device": self.device_filter,
        }
        worker = WorkerProcess(command, environment)
        try:
            request = Open(
                _SESSIONS[profile.kind],
                settings,
                str(worker.scratch),
                preload=driver_libraries(self.environment) if self.is_foreign else [],
                process_cpu=cpu if profile.pinning is Pinning.PROCESS else None,
                thread_cpu=cpu if profile.pinning is Pinning.THREAD else None,
            )
            device = worker.ask(request, START_SECONDS)
            mapped = worker.ask(Inspect([], []), START_SECONDS).mapped
            _check_runtime(mapped, self.runtime_of(profile.kind))
        except BaseException:
            worker.stop(gently=False)
            raise
        return worker, device

    def interpreter(self, kind: WorkerKind) -> tuple[list[str], dict[str, str]]:
        if kind is WorkerKind.NUMBA_DPEX:
            return numba_dpex_python(self.environment)
        return [sys.executable], runtime_environment(self.environment, self.runtime.lib)

    def _tool_variables(self, profile: Profile, environment: Mapping[str, str]) -> dict[str, str]:
        # numpy's idle threads would spin.
        variables = {"OPENBLAS_NUM_THREADS": environment.get("OPENBLAS_NUM_THREADS", "1")}
        if profile.role is Role.PROBE:
            probe = self.library(PROBE)  # by name, since LD_PRELOAD splits a path at spaces
            variables["LD_PRELOAD"] = joined(probe.name, environment.get("LD_PRELOAD"))
            variables["LD_LIBRARY_PATH"] = joined(probe.parent, environment["LD_LIBRARY_PATH"])
            variables["SYCL_PRINT_EXECUTION_GRAPH"] = "after_addCG"
        # Valgrind lacks some instructions that a kernel compiled outside it may use.
        if profile.cold or profile.role is Role.COUNT:
            return variables | _NO_KERNEL_CACHES
        if profile.kind is WorkerKind.NATIVE and "SYCL_CACHE_PERSISTENT" not in environment:
            variables |= {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": self.kernel_cache}
        return variables


def kernel_cache_for(owner: object) -> str:
    """A temporary folder that lasts as long as `owner`."""
    folder = tempfile.mkdtemp(prefix="sycl-bench-kernels-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


def _check_runtime(mapped: list[str], runtime: Runtime) -> None:
    """A preloaded libsycl silently wins, and a gate would then compare a runtime with itself."""
    loaded = [path for path in mapped if Path(path).name.startswith(_RUNTIME_FILES)]
    own = {path.resolve() for name in _RUNTIME_FILES for path in runtime.lib.glob(f"{name}*")}
    if not loaded or not own.issuperset(map(Path, loaded)):
        raise Fault(
            Status.CRASHED,
            f"the worker loaded {', '.join(loaded) or 'no libsycl'} in place of the one in "
            f"{runtime.lib}; check LD_PRELOAD",
        )
