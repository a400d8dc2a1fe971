"""Where rows run: a runtime, a driver and a device, with everything built for them."""

import math
import os
import platform
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.results import PLAIN_HANDLER, Route, System
from sycl_bench.runtime import cpus
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import Compiler, CxxFlags, host_compiler, sycl_compiler
from sycl_bench.runtime.build.module import Module
from sycl_bench.runtime.environment import SELECTOR, device_filter, has_space, users_cpu_driver
from sycl_bench.runtime.file_facts import sha256
from sycl_bench.runtime.find import (
    SUPPORTED,
    Runtime,
    default_runtime,
    embedded_driver,
    how_to_install,
    runtime_at,
)
from sycl_bench.runtime.install import NO_NUMBA_DPEX, NUMBA_DPEX, resolve_runtime
from sycl_bench.runtime.layout import AS_BUILT, Layout
from sycl_bench.runtime.libraries import check_loads, with_libraries
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.backends.known import BACKENDS, backend_to_stub, stand_in
from sycl_bench.suite.cases.case import PlannedRow, WorkerKind
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.modules import COPY_CODE, CORE, PROBE, WORKER
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import Describe, Details, Device, Fault, Prepare
from sycl_bench.suite.workers import adapters, in_effect
from sycl_bench.suite.workers.process import WorkerProcess
from sycl_bench.suite.workers.starter import (
    START_SECONDS,
    Pinning,
    Starter,
    WorkerSettings,
    kernel_cache_for,
)

_KERNEL = CATALOGUE["kernel"]
_PLAIN_LAUNCH = PlannedRow(
    _KERNEL,
    {
        "case": _KERNEL.name,
        **PLAIN_HANDLER,
        **{axis.name: axis.default[0] for axis in _KERNEL.axes},
    },
)


class Testbed:
    def __init__(
        self, options: Options, rows: Sequence[PlannedRow], tell: Callable[[str], None]
    ) -> None:
        """Install and build what `rows` need, find the device, and check what was really loaded."""
        self.options = options
        self.deadline = math.inf
        """By `time.monotonic`. Past it, pools raise OutOfTime."""
        self.shares_code = False
        """Whether a worker could not take its own copy of the code."""
        environment = {**os.environ, **options.variables}
        # What a side loads into its workers must stay out of its compiler.
        building = os.environ | {k: v for k, v in options.variables.items() if k[:3] != "LD_"}
        compiler = sycl_compiler(options.compiler, building) if options.compiler else None
        original = _chosen_runtime(options, compiler)
        self.runtime = with_libraries(original, options.libraries)
        in_effect.check_variables(options, self.runtime)
        is_foreign = bool(options.runtime or compiler) and original != default_runtime()
        cxxflags = CxxFlags.parse(options.cxxflags)
        in_effect.check_cxxflags(cxxflags, rows, self.runtime)
        if is_foreign or options.libraries:
            _refuse_python_rows(rows, self.runtime)

        compiler = compiler or host_compiler(building)
        self._builder = Builder(original, compiler, building, cxxflags)
        wanted = device_filter(options.device, environment)
        stubbed = None
        if options.driver.stubbed:
            stubbed = stand_in(
                wanted or environment[SELECTOR], options.driver.gpu, options.driver_folder
            )
        self.starter = Starter(
            self.runtime,
            is_foreign,
            environment,
            wanted,
            stubbed,
            self.library,
            kernel_cache_for(self),
        )
        modules = [
            CORE,
            WORKER,
            PROBE,
            COPY_CODE,
            *([stubbed.stub(self.runtime)] if stubbed else []),
        ]
        modules += (module for row in rows for module in row.job.modules)
        self._built = self._builder.build_all(modules, tell)
        backend = backend_to_stub(wanted or environment[SELECTOR])
        for library in adapters.given_libraries(options, self.runtime, backend.name):
            check_loads(library, self.starter.with_stub(self.starter.program(WorkerSettings())[1]))
        self.device, self._details, system = self._examine()
        near = cpus.for_measuring(self._details.pci_address if self._has_real_gpu else "")
        self.cpus = near[:1] if self._has_real_gpu else near
        """Where pinned rows are timed."""
        self.system = replace(system, cpus=tuple(self.cpus) if options.pin else ())
        self.is_untried = is_foreign or cxxflags.is_preview
        """Whether the runtime may not accept how we register device code."""
        self._runnable = [row for row in rows if not self.reason_to_skip(row)]
        self._built |= self._builder.build_all(
            {module for row in self._runnable for module in self._modules(row)} - {*modules}, tell
        )

    @property
    def binaries(self) -> set[Path]:
        """The runtime's libraries and the rows' loops."""
        loops = (self._built[module] for row in self._runnable for module in self._modules(row))
        return {*loops, *(Path(library.path) for library in self.system.libraries)}

    @property
    def loop_build(self) -> frozenset[str]:
        """Equal for two testbeds that run the same machine code on the same users' kernels."""
        modules = {CORE, *(module for row in self._runnable for module in self._modules(row))}
        code = (sha256(self._built[module]) for module in modules)
        return frozenset({*code, *(repr(row.job.options) for row in self._runnable)})

    @property
    def _has_real_gpu(self) -> bool:
        return self.device.type != "cpu" and not self.options.driver.stubbed

    def library(self, module: Module) -> Path:
        if module not in self._built:
            self._built[module] = self._builder.build(module)
        return self._built[module]

    def pinning(self, row: PlannedRow) -> Pinning:
        if not (self.options.pin and row.case.pinned):
            return Pinning.NONE
        return Pinning.THREAD if self._has_real_gpu else Pinning.PROCESS

    def timeout_seconds(self, row: PlannedRow) -> float:
        quick = row.job.worker is WorkerKind.NATIVE and not row.case.effort.fresh
        return self.options.quick_timeout_seconds if quick else self.options.timeout_seconds

    def expected_route(self, row: PlannedRow) -> Route | None:
        backend = BACKENDS.get(self.device.backend)
        return (backend.routes if backend else {}).get(row.case.name, row.expected_route)

    def reason_to_skip(self, row: PlannedRow) -> str | None:
        lacking = self.starter.stubbed.stub_lacks if self.starter.stubbed else {}
        for feature in row.needs:
            if feature in lacking:
                return lacking[feature]
        if Feature.FP64 in row.needs and not self._details.has_fp64:
            return f"its kernel uses float64, and {self.device.name} has no fp64"
        if missing := missing_for(row):
            return missing
        if row.job.backend_module and self.device.backend not in BACKENDS:
            return f"there is no {row.case.name} for the {self.device.backend} backend"
        route, command = self.expected_route(row), row.case.direct_command
        direct = row.params["no_handler"] and route and not route.handler
        if direct and command not in {None, *self.runtime.direct_commands}:
            return f"runtime {self.runtime.release} has no direct path for {command}s"
        return None

    def preparation(self, row: PlannedRow, warm_up_count: int) -> Prepare:
        libraries = [str(self.library(module)) for module in self._modules(row)]
        options = {**row.params, **row.job.options, "stubbed": self.options.driver.stubbed}
        return Prepare(row.name, row.job.provider, options, libraries, warm_up_count)

    @contextmanager
    def starting(self, profile: WorkerSettings) -> Iterator[Starter]:
        """A worker that does not start is no fault of a row, so this raises UsageError."""
        try:
            yield self.starter
        except Fault as fault:
            raise UsageError(_why_no_start(fault, self.starter, profile.kind)) from fault

    def launch_one_kernel(self) -> None:
        """Raises UsageError if the runtime cannot."""
        # A fault in the user's layers or preloads is not the runtime's.
        tools = {"LD_PRELOAD": ""} | {
            name: ""
            for backend in BACKENDS.values()
            for name, symbols in backend.library_variables.items()
            if symbols
        }
        bare = replace(self.starter, environment={**self.starter.environment, **tools})
        try:
            self._start_and_launch(bare).stop(gently=True)
        except Fault as fault:
            raise UsageError(
                f"runtime {self.runtime.release} in {self.runtime.prefix} cannot launch a kernel "
                f"({fault}). {SUPPORTED} are supported; for another, pass its own --compiler"
            ) from fault

    def can_launch_with(self, layout: Layout) -> bool:
        try:
            self._start_and_launch(self.starter, layout).stop(gently=False)
        except Fault:
            return False
        return True

    def _modules(self, row: PlannedRow) -> list[Module]:
        if row.job.backend_module is None:
            return list(row.job.modules)
        return [*row.job.modules, row.job.backend_module(BACKENDS[self.device.backend])]

    def _start_and_launch(self, starter: Starter, layout: Layout = AS_BUILT) -> WorkerProcess:
        request = self.preparation(_PLAIN_LAUNCH, 1)
        worker = starter.start(WorkerSettings(), layout)[0]
        try:
            worker.ask(request, min(self.options.timeout_seconds, START_SECONDS))
        except BaseException:
            worker.stop(gently=False)
            raise
        return worker

    def _examine(self) -> tuple[Device, Details, System]:
        with self.starting(WorkerSettings()) as starter:
            worker, device = starter.start(WorkerSettings())
        try:
            backend = BACKENDS.get(device.backend)
            _check_device(device, self.starter)
            with self.starting(WorkerSettings()):
                details = worker.ask(Describe(), START_SECONDS)
            if self.options.libraries or in_effect.names_folders(self.options.variables):
                worker = self._with_libraries_for_a_launch(worker)
            adapter = backend.adapter(device) if backend else device.backend
            libraries = in_effect.loaded_libraries(
                worker, self.options, self.runtime, backend, adapter
            )
        finally:
            worker.stop(gently=False)
        system = System(
            self.runtime.release,
            device.driver,
            device.name,
            device.backend,
            self._builder.compiler.version,
            self.options.driver,
            adapter,
            " ".join(platform.libc_ver()).strip(),
            libraries,
            processor="" if device.type == "cpu" else _processor(),
            compiler_fingerprint=self._builder.compiler.fingerprint,
            cxxflags=str(self._builder.cxxflags),
            command_lists=details.command_lists,
        )
        return device, details, system

    def _with_libraries_for_a_launch(self, idle: WorkerProcess) -> WorkerProcess:
        """A driver loads some libraries only at its first kernel. If that fails, rows will say."""
        try:
            launched = self._start_and_launch(self.starter)
        except Fault:
            return idle
        idle.stop(gently=False)
        return launched


def missing_for(row: PlannedRow) -> str | None:
    """What must be installed first, if anything."""
    if row.job.worker is WorkerKind.NUMBA_DPEX and not NUMBA_DPEX.complete:
        return NO_NUMBA_DPEX
    if (package := row.job.package) and find_spec(package) is None:
        return f"{package} is not installed; {how_to_install(package)}"
    return None


def _processor() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1].strip() if named else ""


def _chosen_runtime(options: Options, compiler: Compiler | None) -> Runtime:
    if options.runtime is None and compiler:
        beside = Path(compiler.command[0]).parent.parent
        if (beside / "lib/libsycl.so").exists():
            return runtime_at(beside)
    return resolve_runtime(options.runtime)


def _refuse_python_rows(rows: Sequence[PlannedRow], runtime: Runtime) -> None:
    for row in rows:
        if row.job.worker is not WorkerKind.NATIVE:
            other = runtime.replacements[0].name if runtime.replacements else runtime.release
            raise UsageError(
                f"{row.case.name} runs on the runtime that its Python package is linked to, and "
                f"cannot use {other}; leave out the case or the "
                + ("library" if runtime.replacements else "runtime")
            )


def _check_device(device: Device, starter: Starter) -> None:
    if not device.takes_spirv:
        raise UsageError(
            f"{device.name} ({device.backend}) takes no SPIR-V, and the kernels exist in no other "
            "form; choose another --device"
        )
    if starter.stubbed and device.backend != starter.stubbed.name:
        choices = " or ".join(backend.stub_device for backend in BACKENDS.values())
        raise UsageError(
            f"--driver stub cannot stand in for a device on {device.backend}; "
            f"give --device {choices}"
        )


def _why_no_start(fault: Fault, starter: Starter, kind: WorkerKind) -> str:
    runtime, environment = starter.runtime_of(kind), starter.environment
    if fault.status != Fault.NO_DEVICE:
        return (
            f"runtime {runtime.release} in {runtime.prefix} does not start in a {kind} worker "
            f"({SUPPORTED} are supported): {fault}"
        )
    wanted = starter.device_filter or environment.get(SELECTOR)
    remedy = _remedy_for_no_device(starter, found_others=str(fault) != "none")
    return f"no SYCL device matches {wanted}; found: {fault}; {remedy}"


def _remedy_for_no_device(starter: Starter, found_others: bool) -> str:
    if selector := starter.environment.get(SELECTOR):
        return f"{SELECTOR}={selector} limits the choice: change or unset it"
    backend = backend_to_stub(starter.device_filter)
    if starter.stubbed and starter.device_filter != backend.stub_device:
        return f"the stub driver stands in for {backend.stub_device}"
    if starter.stubbed and backend.stub_needs_no_device:
        return (
            f"the {backend.title} adapter of runtime {starter.runtime.release} did not accept the "
            f"stub driver: choose another --runtime ({SUPPORTED} are supported)"
        )
    choose = "give --device one of them, as BACKEND:TYPE[:INDEX]"
    if backend.stub_needs_no_device:
        real = choose if found_others else f"install a GPU's {backend.title} driver"
        return f"{real}, or add --driver stub, which needs none"
    return choose if found_others else _remedy_for_no_cpu(starter.environment)


def _remedy_for_no_cpu(environment: Mapping[str, str]) -> str:
    own = users_cpu_driver(environment)
    driver = own or embedded_driver()
    if driver is None:
        return f"for the CPU driver, {how_to_install('intel-opencl-rt')}"
    remedy = f"the CPU driver {driver} did not load: install it again"
    if own:
        remedy = (
            f"{own} in OCL_ICD_FILENAMES did not load: put the libraries that it needs on "
            "LD_LIBRARY_PATH, or take it out to use the bundled driver"
        )
    if driver.is_absolute() and has_space(driver):
        remedy += (
            ". Its path holds a space, so it runs from a temporary copy: if that folder is "
            "mounted noexec, set TMPDIR to another"
        )
    return remedy
