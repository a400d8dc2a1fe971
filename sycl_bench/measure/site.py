"""Where cases run: a runtime, a driver and a device, and how to start a worker on them."""

import math
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib.util import find_spec
from pathlib import Path

from sycl_bench.cases.spec import Case, Home, first_text
from sycl_bench.errors import UsageError
from sycl_bench.measure.callgrind import valgrind_command
from sycl_bench.measure.process import WorkerProcess
from sycl_bench.model import Stack, Status
from sycl_bench.native.build import Builder, host_compiler, sycl_compiler
from sycl_bench.native.module import CORE, PROBE, STUB, Module
from sycl_bench.protocol.batches import Device, Fault
from sycl_bench.runtime.environment import (
    SELECTOR,
    device_filter,
    driver_libraries,
    joined,
    runtime_environment,
    users_cpu_driver,
)
from sycl_bench.runtime.find import (
    SUPPORTED,
    Runtime,
    default_runtime,
    describe_runtime,
    runtime_at,
)
from sycl_bench.runtime.install import NO_NUMBA_DPEX, NUMBA_DPEX, numba_dpex_python, resolve_runtime

DEFAULT_TIMEOUT_SECONDS = 60.0
_START_SECONDS = 120


class Role(Enum):
    PLAIN = auto()
    PROBE = auto()
    COUNT = auto()


@dataclass(frozen=True)
class Setup:
    """What the user chose."""

    runtime: str | None = None
    compiler: str | None = None
    device: str | None = None
    stubbed: bool = False
    pin: bool = True
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    """For cases with nothing slow to import or to run, so that a hang spares a search's budget."""
    environment: Mapping[str, str] = field(default_factory=dict)
    process_each: bool = False
    """Whether each case has a worker to itself."""


class Site:
    def __init__(self, setup: Setup, cases: Iterable[Case], tell: Callable[[str], None]) -> None:
        """Install and build what `cases` need, and find the device."""
        self.setup = setup
        self.deadline = math.inf
        """By `time.monotonic`. Past it, pools raise OutOfTime."""
        compiler = sycl_compiler(setup.compiler) if setup.compiler else None
        own_runtime = Path(compiler.command[0]).parents[1] if compiler else None
        if setup.runtime is None and own_runtime and (own_runtime / "lib/libsycl.so").exists():
            self.runtime = runtime_at(own_runtime)
        else:
            self.runtime = resolve_runtime(setup.runtime)
        self._builder = Builder(self.runtime, compiler or host_compiler())
        _refuse_runtime_by_search_path(setup.environment, self.runtime)
        self._environment = {**os.environ, **setup.environment}
        self._compiled_kernels = tempfile.mkdtemp(prefix="sycl-bench-kernels-")
        weakref.finalize(self, shutil.rmtree, self._compiled_kernels, ignore_errors=True)
        self._filter = device_filter(setup.device, self._environment)

        modules = [CORE, PROBE, *([STUB] if setup.stubbed else [])]
        for case in cases:
            self._refuse_foreign_runtime(case)
            modules += case.job.modules
        self._built = self._builder.build_all(modules, tell)
        self.device = self._find_device()

    @property
    def stack(self) -> Stack:
        device, compiler = self.device, self._builder.compiler.version
        release, stubbed = self.runtime.release, self.setup.stubbed
        return Stack(release, device.driver, device.name, device.backend, compiler, stubbed)

    @property
    def is_foreign(self) -> bool:
        """Whether the runtime is another than the one that dpctl brings."""
        chosen = self.setup.runtime or self.setup.compiler
        return bool(chosen) and self.runtime != default_runtime()

    def library(self, module: Module) -> str:
        if module not in self._built:
            self._built[module] = self._builder.build(module)
        return str(self._built[module])

    def pins(self, case: Case) -> bool:
        return self.setup.pin and case.spec.pinned and self.device.type == "cpu"

    def timeout_seconds(self, case: Case) -> float:
        quick = case.job.home is Home.NATIVE and not case.spec.effort.fresh
        return self.setup.quick_timeout_seconds if quick else self.setup.timeout_seconds

    def runtime_of(self, home: Home) -> Runtime:
        return describe_runtime(NUMBA_DPEX.folder) if home is Home.NUMBA_DPEX else self.runtime

    def reason_to_skip(self, case: Case) -> str | None:
        spec, route = case.spec, case.expected_route
        if missing := missing_for(case):
            return missing
        if spec.backend not in (None, self.device.backend):
            return (
                f"it needs the {spec.backend} backend, and the device is on {self.device.backend}"
            )
        if self.setup.stubbed and (reason := first_text(spec.unstubbable, case.params)):
            return reason
        direct = case.params["no_handler"] and route and not route.handler
        if direct and spec.direct_command not in {None, *self.runtime.direct_commands}:
            return f"runtime {self.runtime.release} has no direct path for {spec.direct_command}s"
        return None

    def start(self, home: Home, pinned: bool, role: Role, fresh: bool) -> WorkerProcess:
        """Unless `fresh`, native workers share compiled kernels, which halves their start."""
        # Valgrind lacks some instructions that a kernel compiled outside it may use.
        if fresh or home is not Home.NATIVE or role is Role.COUNT:
            return self._open(home, pinned, role)[0]
        return self._open(home, pinned, role, self._compiled_kernels)[0]

    def without_tools(self) -> "Site":
        """The same site less the user's layers and preloads, whose faults are not the runtime's."""
        bare = copy(self)
        bare._environment = self._environment | {"OPENCL_LAYERS": "", "LD_PRELOAD": ""}
        return bare

    def _refuse_foreign_runtime(self, case: Case) -> None:
        if case.job.home is not Home.NATIVE and self.is_foreign:
            raise UsageError(
                f"{case.spec.name} runs on the runtime that its Python package is linked to, and "
                f"cannot use {self.runtime.release}; leave out the case or the runtime"
            )

    def _find_device(self) -> Device:
        try:
            worker, device = self._open(Home.NATIVE, False, Role.PLAIN)
        except Fault as fault:
            raise UsageError(self._why_no_start(fault)) from fault
        worker.stop(gently=True)
        if self.setup.stubbed and device.backend != "opencl":
            raise UsageError(f"--driver stub needs an OpenCL device, not one on {device.backend}")
        return device

    def _why_no_start(self, fault: Fault) -> str:
        if fault.status != "no-device":
            return (
                f"runtime {self.runtime.release} in {self.runtime.prefix} does not start "
                f"({SUPPORTED} are supported): {fault}"
            )
        remedy = "give --device one of them, as BACKEND:TYPE[:INDEX]"
        if selector := self._environment.get(SELECTOR):
            remedy = f"{SELECTOR}={selector} limits the choice: change or unset it"
        elif str(fault) == "none" and (own := users_cpu_driver(self._environment)):
            remedy = (
                f"{own} in OCL_ICD_FILENAMES did not load: put the libraries that it needs on "
                "LD_LIBRARY_PATH, or take it out to use the bundled driver"
            )
        elif str(fault) == "none":
            remedy = "install the CPU driver with: pip install intel-opencl-rt"
        return f"no SYCL device matches {self._filter or selector}; found: {fault}; {remedy}"

    def _open(
        self, home: Home, pinned: bool, role: Role, kernel_cache: str | None = None
    ) -> tuple[WorkerProcess, Device]:
        runtime = self.runtime_of(home)
        stub = self.library(STUB) if self.setup.stubbed else None
        python, environment = [sys.executable], runtime_environment(self._environment, runtime.lib)
        if home is Home.NUMBA_DPEX:
            python, environment = numba_dpex_python(self._environment)
        if stub:  # the first layer listed is the nearest to the driver
            environment["OPENCL_LAYERS"] = joined(stub, environment.get("OPENCL_LAYERS"))
        if role is Role.PROBE:
            probe = Path(self.library(PROBE))  # by name, since LD_PRELOAD splits a path at spaces
            environment["LD_PRELOAD"] = joined(probe.name, environment.get("LD_PRELOAD"))
            environment["LD_LIBRARY_PATH"] = joined(probe.parent, environment["LD_LIBRARY_PATH"])
            environment["SYCL_PRINT_EXECUTION_GRAPH"] = "after_addCG"
        if kernel_cache and "SYCL_CACHE_PERSISTENT" not in environment:
            environment |= {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": kernel_cache}
        environment.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin

        worker = WorkerProcess(
            lambda scratch: [*(valgrind_command(scratch) if role is Role.COUNT else []), *python],
            environment,
        )
        try:
            reply = worker.ask(
                "open",
                _START_SECONDS,
                session=_SESSIONS[home],
                cpu=max(os.sched_getaffinity(0)) if pinned else None,
                scratch=str(worker.scratch),
                preload=driver_libraries(self._environment) if self.is_foreign else [],
                settings={"core": self.library(CORE), "stub": stub, "device": self._filter},
            )
            _check_mapped(reply["libsycl"], runtime)
        except BaseException:
            worker.stop(gently=False)
            raise
        return worker, Device(**reply["device"])


_SESSIONS = {
    Home.NATIVE: "sycl_bench.native.binding:Core",
    Home.PYTHON: "sycl_bench.providers.python:Session",
    Home.NUMBA_DPEX: "sycl_bench.providers.python:Session",
}


def missing_for(case: Case) -> str | None:
    """What must be installed first, if anything."""
    if case.job.home is Home.NUMBA_DPEX and not NUMBA_DPEX.complete:
        return NO_NUMBA_DPEX
    if (package := case.job.package) and find_spec(package) is None:
        return f"{package} is not installed; run: pip install {package}"
    return None


def _refuse_runtime_by_search_path(variables: Mapping[str, str], runtime: Runtime) -> None:
    """The chosen runtime is always searched first, so one named here would be silently unused."""
    for folder in map(Path, filter(None, variables.get("LD_LIBRARY_PATH", "").split(os.pathsep))):
        if any(folder.glob("libsycl.so*")) and folder.resolve() != runtime.lib.resolve():
            raise UsageError(
                f"LD_LIBRARY_PATH cannot choose the runtime in {folder}, since the loops are built "
                f"against its headers; use --base-runtime or --head-runtime {folder.parent}"
            )


def _check_mapped(mapped: list[str], runtime: Runtime) -> None:
    """A preloaded libsycl silently wins, and a gate would then compare a runtime with itself."""
    own = {path.resolve() for path in runtime.lib.glob("libsycl.so*")}
    if not mapped or not own.issuperset(map(Path, mapped)):
        raise Fault(
            Status.CRASHED,
            f"the worker loaded {', '.join(mapped) or 'no libsycl'} in place of the one in "
            f"{runtime.lib}; check LD_PRELOAD",
        )
