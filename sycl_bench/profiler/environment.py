"""The environment of a watched program. It keeps its own libsycl unless the user names another."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.profiler.coverage import WATCHER_FILE
from sycl_bench.profiler.log import LOG_VARIABLE
from sycl_bench.profiler.program import Program
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import UNTRANSLATED, host_compiler
from sycl_bench.runtime.build.module import shim
from sycl_bench.runtime.environment import (
    SELECTOR,
    driver_libraries,
    driver_variables,
    joined,
    preloading,
)
from sycl_bench.runtime.find import Runtime, check_searchable, describe_runtime, embedded_driver
from sycl_bench.runtime.install import resolve_runtime
from sycl_bench.runtime.libraries import (
    check_loads,
    folder_of_replacements,
    replacing_files,
    with_libraries,
)
from sycl_bench.runtime.processes import run
from sycl_bench.suite.backends.backend import Backend
from sycl_bench.suite.backends.known import BACKENDS, stand_in
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.adapters import SEARCH_PATH, is_adapter

_FIRST_SOURCE, *_FURTHER_SOURCES = sorted(Path(__file__).with_name("native").glob("*.cpp"))
WATCHER = replace(
    shim(_FIRST_SOURCE),
    further_sources=tuple(_FURTHER_SOURCES),
    # Inlining across its files takes a fifth off what it adds to a submission.
    # Binding symbols lazily would take kilobytes of the program's stack.
    link_flags=("-flto", "-O3", "-fno-semantic-interposition", "-Wl,--as-needed,-z,now"),
    file_name=WATCHER_FILE,
)
_DEVICE_TYPES = ("cpu", "gpu", "accelerator")


@dataclass(frozen=True)
class Watching:
    environment: Mapping[str, str]
    watcher: Path
    chosen_lib: Path | None
    """The folder of the runtime that the user named."""


def with_stub_device(options: Options) -> Options:
    """With no device named, take Level Zero's stub, since OpenCL's serves only kernels."""
    if not options.driver.stubbed or options.device or os.environ.get(SELECTOR):
        return options
    backend = next(each for each in BACKENDS.values() if each.stub_needs_no_device)
    return replace(options, device=backend.stub_device)


def prepare(
    program: Program, options: Options, scratch: Path, tell: Callable[[str], None]
) -> Watching:
    """The logs go into `scratch`."""
    runtime = resolve_runtime(options.runtime)
    environment = on_target(program, options, scratch, tell)
    watcher = Builder(runtime, host_compiler()).build_all([WATCHER], tell)[WATCHER]
    environment = with_watcher(environment, watcher, scratch)
    chosen = chosen_runtime(program, options)
    return Watching(environment, watcher, required_lib(chosen, options))


def with_watcher(environment: Mapping[str, str], watcher: Path, logs: Path) -> dict[str, str]:
    # AddressSanitizer refuses to start unless it is the first library.
    asan = joined("verify_asan_link_order=0", environment.get("ASAN_OPTIONS"))
    added = {LOG_VARIABLE: str(logs), "ASAN_OPTIONS": asan, **preloading(watcher, environment)}
    return {**environment, **added}


def chosen_runtime(program: Program, options: Options) -> Runtime | None:
    """The runtime that the program must load, if the user named one or replaced a part of it."""
    if options.libraries:
        return _runtime_for(program, options, _linked_runtime(program))
    return resolve_runtime(options.runtime) if options.runtime else None


def required_lib(chosen: Runtime | None, options: Options) -> Path | None:
    """Where the program's libsycl must come from. Any libsycl finds a replaced adapter."""
    only_adapters = not options.runtime and all(map(is_adapter, options.libraries))
    return chosen.lib if chosen and not only_adapters else None


def on_target(
    program: Program, options: Options, scratch: Path, tell: Callable[[str], None]
) -> dict[str, str]:
    """The environment in which a program finds the device, runtime and driver of `options`.

    Links to the driver's libraries go into `scratch`.
    """
    check_searchable(scratch, "the temporary folder", "set TMPDIR to another")
    environment, options = dict(program.environment), with_stub_device(options)
    if options.device:
        environment[SELECTOR] = _selector(options.device)
    linked = _linked_runtime(program)
    # A folder on the search path wins over a program's own RUNPATH, so the bundled runtime's is
    # added only for a program that finds no libsycl by itself.
    needs_runtime = options.runtime or options.libraries or (linked and not linked.is_absolute())
    runtime = (
        _runtime_for(program, options, linked) if needs_runtime or options.driver.stubbed else None
    )
    search = joined(
        _link_driver(scratch / "lib", environment),
        runtime.lib if runtime and needs_runtime else None,
        environment.get("LD_LIBRARY_PATH"),
    )
    environment |= {"LD_LIBRARY_PATH": search, **driver_variables(environment, embedded_driver())}
    if runtime and options.driver.stubbed:
        backend = _stubbed_backend(environment[SELECTOR], options)
        stub = backend.stub(runtime)
        built = Builder(runtime, host_compiler()).build_all([stub], tell)
        environment |= backend.stub_variables(built[stub], environment)
    if runtime and runtime.replacements:
        environment[SEARCH_PATH] = joined(
            environment.get(SEARCH_PATH), folder_of_replacements(runtime)
        )
        for library in replacing_files(runtime):
            check_loads(library, environment)
    return environment


def _runtime_for(program: Program, options: Options, linked: Path | None) -> Runtime:
    runtime = resolve_runtime(options.runtime)
    if linked and not linked.is_absolute() and not (runtime.lib / linked).exists():
        raise UsageError(
            f"{program.command[0]} is linked to {linked}, but runtime {runtime.release} is another "
            "major version. Give --runtime the release that the program was built with"
        )
    prefix = linked.parent.parent if linked and linked.is_absolute() else None
    if prefix and not options.runtime and (prefix / "lib/libsycl.so").exists():
        runtime = describe_runtime(prefix)
    return with_libraries(runtime, options.libraries)


def _selector(device: str) -> str:
    """The program picks its own device, so a filter becomes the runtime's selector."""
    match device.lower().removeprefix("ext_oneapi_").split(":"):
        case [kind] | [kind, "0"] if kind in _DEVICE_TYPES:
            return f"*:{kind}"
        case [backend] if backend.isidentifier():
            return f"{backend}:*"
        case [backend, which] | [backend, which, "0"] if backend.isidentifier() and (
            which in _DEVICE_TYPES or which.isdecimal()
        ):
            return f"{backend}:{which}"
    raise UsageError(f"--device {device}: give BACKEND:TYPE or BACKEND:INDEX, such as opencl:cpu")


def _stubbed_backend(selector: str, options: Options) -> Backend:
    backend = stand_in(selector, options.driver.gpu, options.driver_folder)
    if not selector.lower().startswith(backend.name):
        choices = " or ".join(each.stub_device for each in BACKENDS.values())
        raise UsageError(f"--driver stub cannot stand in for {selector}; give --device {choices}")
    return backend


def _linked_runtime(program: Program) -> Path | None:
    """The libsycl that the loader finds for a program, or only its name if it finds none."""
    with suppress(OSError, UsageError):  # Starting it will say why it cannot run.
        environment = {**program.environment, **UNTRANSLATED}
        done = run(["ldd", "--", program.executable()], environment, folder=program.folder)
        listed = os.fsdecode(done.output_bytes)
        if found := re.search(r"(libsycl\S*\.so\S*) => (?:(.*) \(0x|not)", listed):
            return Path(program.folder or "", found[2]).resolve() if found[2] else Path(found[1])
    return None


def _link_driver(folder: Path, environment: Mapping[str, str]) -> Path:
    """The CPU driver's libraries, without the libsycl that lies beside them."""
    folder.mkdir()
    for library in map(Path, driver_libraries(environment)):
        # The driver finds TBB by itself, and TBB looks for its own parts beside its path.
        if not library.name.startswith("libtbb"):
            (folder / library.name).symlink_to(library)
    return folder
