"""How a worker is started: its program, its environment, and the tool that watches it."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from sycl_bench.results import Status
from sycl_bench.runtime import cpus
from sycl_bench.runtime.build.module import Module
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.environment import driver_libraries, joined, runtime_environment
from sycl_bench.runtime.find import Runtime, describe_runtime
from sycl_bench.runtime.install import NUMBA_DPEX, numba_dpex_python
from sycl_bench.runtime.layout import AS_BUILT, Layout, original_of
from sycl_bench.runtime.mapped import other_runtimes, runtimes_among
from sycl_bench.suite.backends.backend import Backend
from sycl_bench.suite.cases.case import WorkerKind
from sycl_bench.suite.counting.callgrind import valgrind_command
from sycl_bench.suite.modules import CORE, PROBE, SPIRV, WORKER
from sycl_bench.suite.protocol import (
    Device,
    Fault,
    Inspect,
    Loaded,
    Open,
    as_json,
    as_words,
    decode,
)
from sycl_bench.suite.workers.process import BOOT, WorkerProcess

START_SECONDS = 120
_PYTHON_WORKER = ("-P", str(BOOT), "sycl_bench.suite.providers.worker")
_SESSIONS = {
    WorkerKind.NATIVE: "sycl_bench.suite.providers.binding:Core",
    WorkerKind.PYTHON: "sycl_bench.suite.providers.python:DpctlSession",
    WorkerKind.NUMBA_DPEX: "sycl_bench.suite.providers.python:DpctlSession",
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
class WorkerSettings:
    """What sets one worker apart from another on the same testbed."""

    kind: WorkerKind = WorkerKind.NATIVE
    pinning: Pinning = Pinning.NONE
    role: Role = Role.PLAIN
    cold: bool = False
    """Whether it must compile its kernels itself, whatever any cache holds."""
    in_python: bool = False
    cpu: int | None = None
    """Where it is pinned, if not to the last CPU."""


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

    def start(
        self, profile: WorkerSettings, layout: Layout = AS_BUILT
    ) -> tuple[WorkerProcess, Device]:
        """Raises Fault, as its two halves do."""
        worker = self.spawn(profile, layout)
        try:
            return worker, self.await_device(worker, profile)
        except BaseException:
            worker.stop(gently=False)
            raise

    def spawn(self, profile: WorkerSettings, layout: Layout = AS_BUILT) -> WorkerProcess:
        """A worker that has begun to open its device."""
        program, environment = self.program(profile)
        environment = self.with_stub(environment)
        environment |= self._tool_variables(profile, environment)
        environment = layout.applied_to(environment)

        def command(scratch: Path) -> list[str]:
            return [*valgrind_command(scratch), *program] if profile.role is Role.COUNT else program

        worker = WorkerProcess(command, environment, as_json if profile.in_python else as_words)
        free = cpus.allowed()
        pinned = free[-1:] if profile.cpu is None else [profile.cpu]
        request = Open(
            str(self.library(CORE)),
            str(self._stub or ""),
            self.device_filter,
            str(SPIRV),
            str(worker.scratch),
            preload=driver_libraries(self.environment) if self.is_foreign else [],
            process_cpus=pinned if profile.pinning is Pinning.PROCESS else free,
            thread_cpus=free if profile.pinning is Pinning.NONE else pinned,
            session=_SESSIONS[profile.kind] if profile.in_python else None,
        )
        worker.post(request)
        worker.post(Inspect([], []))
        return worker

    def await_device(self, worker: WorkerProcess, profile: WorkerSettings) -> Device:
        device: Device = decode(worker.receive(START_SECONDS))
        loaded: Loaded = decode(worker.receive(START_SECONDS))
        _check_runtime(list(map(original_of, loaded.mapped)), self.runtime_of(profile.kind))
        return device

    def program(self, profile: WorkerSettings) -> tuple[list[str], dict[str, str]]:
        if profile.kind is WorkerKind.NUMBA_DPEX:
            python, environment = numba_dpex_python(self.environment)
            return [*python, *_PYTHON_WORKER], environment
        environment = runtime_environment(self.environment, self.runtime.lib)
        if profile.in_python:
            return [sys.executable, *_PYTHON_WORKER], environment
        return [str(self.library(WORKER))], environment

    def with_stub(self, environment: dict[str, str]) -> dict[str, str]:
        if self.stubbed and self._stub:
            return environment | self.stubbed.stub_variables(self._stub, environment)
        return environment

    @cached_property
    def _stub(self) -> Path | None:
        return self.library(self.stubbed.stub(self.runtime)) if self.stubbed else None

    def _tool_variables(
        self, profile: WorkerSettings, environment: Mapping[str, str]
    ) -> dict[str, str]:
        # numpy's idle threads would spin.
        variables = {"OPENBLAS_NUM_THREADS": environment.get("OPENBLAS_NUM_THREADS", "1")}
        if profile.role is Role.PROBE:
            probe = self.library(PROBE)  # by name, since LD_PRELOAD splits a path at spaces
            variables["LD_PRELOAD"] = joined(probe.name, environment.get("LD_PRELOAD"))
            variables["LD_LIBRARY_PATH"] = joined(probe.parent, environment["LD_LIBRARY_PATH"])
            variables["SYCL_PRINT_EXECUTION_GRAPH"] = "after_addCG"
        shares = profile.kind is WorkerKind.NATIVE and "SYCL_CACHE_PERSISTENT" not in environment
        # Valgrind lacks some instructions that a kernel compiled outside it may use.
        if profile.cold or profile.role is Role.COUNT:
            variables |= _NO_KERNEL_CACHES
        if shares and not profile.cold:
            folder = _kernels_for_valgrind() if profile.role is Role.COUNT else self.kernel_cache
            variables |= {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": folder}
        return variables


def _kernels_for_valgrind() -> str:
    """Kept between commands, since compiling is half of a count and cannot change its result."""
    return str(
        CacheEntry(CacheKind.BUILDS, "kernels-for-valgrind").ensure(lambda _folder: None)
        / "kernels"
    )


def kernel_cache_for(owner: object) -> str:
    """A temporary folder that lasts as long as `owner`."""
    folder = tempfile.mkdtemp(prefix="sycl-bench-kernels-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


def _check_runtime(mapped: list[str], runtime: Runtime) -> None:
    """A preloaded libsycl silently wins, and a gate would then compare a runtime with itself."""
    loaded = runtimes_among(mapped)
    if not loaded or other_runtimes(loaded, runtime.lib):
        raise Fault(
            Status.CRASHED,
            f"the worker loaded {', '.join(loaded) or 'no libsycl'} in place of the one in "
            f"{runtime.lib}; check LD_PRELOAD",
        )
