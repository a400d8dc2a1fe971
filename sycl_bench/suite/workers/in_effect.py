"""Whether what the user put into a worker's environment really took effect.

The dynamic linker and the drivers' loaders all pass over what they cannot use without an error, and
a gate would then compare base with itself.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.results import Library
from sycl_bench.runtime.build.compilers import PREVIEW, CxxFlags
from sycl_bench.runtime.environment import without_space
from sycl_bench.runtime.file_facts import sha256
from sycl_bench.runtime.find import Runtime
from sycl_bench.runtime.libraries import check_replacements_loaded, stem_of
from sycl_bench.suite.backends.backend import Backend
from sycl_bench.suite.backends.known import BACKENDS
from sycl_bench.suite.cases.case import PlannedRow, WorkerKind
from sycl_bench.suite.options import Options
from sycl_bench.suite.protocol import Inspect
from sycl_bench.suite.workers import adapters
from sycl_bench.suite.workers.adapters import FORCE_LOAD, SEARCH_PATH
from sycl_bench.suite.workers.process import WorkerProcess
from sycl_bench.suite.workers.starter import START_SECONDS

_RUNTIME_LIBRARY = re.compile(r"lib(sycl|sycl-preview|ur_\w+|umf)\.so")
_GPU_DRIVER_LIBRARY = re.compile(r"libze_(intel_gpu\.so|loader\.so\.1\.|\w+_layer)")
_LIBRARY_VARIABLES = {"LD_PRELOAD": (), FORCE_LOAD: ()}
_FOLDER_VARIABLES = ("LD_LIBRARY_PATH", SEARCH_PATH)


def check_variables(options: Options, runtime: Runtime) -> None:
    """Refuse the variables of a side that can be seen to do nothing, before anything is built."""
    for name in options.variables:
        if name.startswith("SYCL_BENCH_") or name == "VALGRIND_OPTS":
            raise UsageError(f"{name} cannot be set for one side, since no worker reads it")
    if "CXX" in options.variables and options.compiler:
        raise UsageError("CXX has no effect on a side that has a SYCL compiler; give only one")
    for folder in _own_folders("LD_LIBRARY_PATH", options.variables, runtime):
        if any(folder.glob("libsycl.so*")):
            raise UsageError(
                f"LD_LIBRARY_PATH cannot choose the runtime in {folder}, since the loops are built "
                f"against its headers; use --base-runtime or --head-runtime {folder.parent}, or "
                "with the same headers --base-library or --head-library"
            )


def check_cxxflags(flags: CxxFlags, rows: Sequence[PlannedRow], runtime: Runtime) -> None:
    """Refuse flags that cannot reach the code of a row."""
    if flags.is_preview and not (runtime.lib / f"lib{flags.runtime_library}.so").is_file():
        raise UsageError(f"{PREVIEW} needs libsycl-preview.so, and {runtime.lib} has none")
    for row in rows if flags.words else ():
        if row.job.worker is not WorkerKind.NATIVE and (flags.is_preview or not row.job.modules):
            raise UsageError(
                f"{row.case.name} runs what its Python package was built with, which {flags} "
                "cannot change; leave out the case or the compiler flags"
            )


def names_folders(variables: Mapping[str, str]) -> bool:
    further = (name for backend in BACKENDS.values() for name in backend.folder_variables)
    return any(name in variables for name in (*_FOLDER_VARIABLES, *further))


def loaded_libraries(
    worker: WorkerProcess, options: Options, runtime: Runtime, backend: Backend | None, adapter: str
) -> tuple[Library, ...]:
    """The runtime's libraries in `worker`, and the user's. Raises UsageError if any is missing,
    or if the user's adapter is not `adapter`, which serves the device."""
    variables = options.variables
    _refuse_other_backends(variables, backend)
    symbols_by_variable = {**_LIBRARY_VARIABLES, **(backend.library_variables if backend else {})}
    asked = {
        variable: _listed(variable, variables, inherited=variable == "LD_PRELOAD" or bool(symbols))
        for variable, symbols in symbols_by_variable.items()
    }
    names = [name for listed in asked.values() for name in listed]
    symbols = [symbol for wanted in symbols_by_variable.values() for symbol in wanted]
    loaded = worker.ask(Inspect(names, symbols), START_SECONDS)
    for variable, listed in asked.items():
        for name in listed:
            _check_library(variable, name, symbols_by_variable[variable], loaded.exports.get(name))

    mapped = [Path(path) for path in loaded.mapped]
    own = {Path(name).resolve() for name in names}
    for variable in (*_FOLDER_VARIABLES, *(backend.folder_variables if backend else ())):
        for folder in _own_folders(variable, variables, runtime):
            own |= _used_from(folder, variable, mapped)
    adapters.check_in_use({*own, *runtime.replacements}, adapter)
    own |= check_replacements_loaded(runtime, mapped)
    of_runtime = [path for path in mapped if _RUNTIME_LIBRARY.match(path.name)]
    _refuse_second_copies(of_runtime)
    if options.runtime and not os.environ.keys() & {SEARCH_PATH, FORCE_LOAD}:
        adapters.check_own_adapters(runtime, set(of_runtime) - own)
    own |= {path for path in mapped if _GPU_DRIVER_LIBRARY.match(path.name)}
    kept = (path for path in mapped if path in own or path in of_runtime or path.name in names)
    return tuple(Library(str(path), sha256(path)) for path in kept)


def _listed(variable: str, variables: Mapping[str, str], inherited: bool) -> list[str]:
    """A driver that the shell lists may be absent for good reason. A preload or a layer may not."""
    text = variables.get(variable, os.environ.get(variable, "") if inherited else "")
    separators = r"[:\s]" if variable == "LD_PRELOAD" else "[:,]"
    # The dynamic linker alone can expand $LIB and its like.
    names = [name for name in re.split(separators, text) if name and "$" not in name]
    return list(map(without_space, names)) if variable == "OCL_ICD_FILENAMES" else names


def _check_library(
    variable: str, name: str, symbols: Sequence[str], exported: Sequence[str] | None
) -> None:
    if exported is None:
        cause = "check that it is a shared library, and that those it needs can be found"
        if "/" in name and not Path(name).is_file():
            cause = "there is no such file"
        elif symbols:
            cause += f". It must export {' and '.join(symbols)}"
        raise UsageError(f"{name} in {variable} did not load: {cause}")
    if lacking := [symbol for symbol in symbols if symbol not in exported]:
        raise UsageError(f"{name} in {variable} is not in use: it lacks {', '.join(lacking)}")


def _refuse_other_backends(variables: Mapping[str, str], backend: Backend | None) -> None:
    for other in BACKENDS.values():
        prefixes = (*other.library_variables, *other.folder_variables, *other.setting_prefixes)
        for name, value in variables.items():
            if other is not backend and value and name.startswith(prefixes):
                raise UsageError(f"{name} has no effect, since the device is not on {other.title}")


def _own_folders(variable: str, variables: Mapping[str, str], runtime: Runtime) -> Iterator[Path]:
    """Those that a side adds to the shell's."""
    usual = {runtime.lib.resolve(), *_folders(os.environ.get(variable, ""))}
    return (folder for folder in _folders(variables.get(variable, "")) if folder not in usual)


def _folders(text: str) -> Iterator[Path]:
    return (Path(part).resolve() for part in text.split(os.pathsep) if part)


def _used_from(folder: Path, variable: str, mapped: Sequence[Path]) -> set[Path]:
    where = f"{folder} in {variable}"
    if not folder.is_dir():
        raise UsageError(f"{where}: there is no such folder")
    offered = {path.resolve() for path in folder.glob("*.so*") if path.is_file()}
    used = offered.intersection(mapped)
    remedy = "to replace a library of the runtime, give it as --base-library or --head-library"
    for stem, copies in _by_stem(offered).items():
        elsewhere = [path for path in mapped if _stem(path) == stem and path not in used]
        if elsewhere and not used.intersection(copies):
            if any(sha256(copy) == sha256(elsewhere[0]) for copy in copies):
                continue
            raise UsageError(f"{where}: its {stem} is shadowed by {elsewhere[0]}; {remedy}")
    of_runtime = [path for path in offered if _RUNTIME_LIBRARY.match(path.name)]
    if of_runtime and not used.intersection(of_runtime):
        raise UsageError(f"{where}: the runtime does not load {min(of_runtime).name}; {remedy}")
    if not used:
        raise UsageError(f"{where} has no effect: no library was loaded from it")
    return used


def _refuse_second_copies(paths: Iterable[Path]) -> None:
    for copies in _by_stem(paths).values():
        if len(set(map(sha256, copies))) > 1:
            raise UsageError(
                f"both {' and '.join(map(str, copies))} were loaded, so it is not known which is "
                "in use; give yours as --library, --base-library or --head-library"
            )


def _by_stem(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[_stem(path)].append(path)
    return groups


def _stem(path: Path) -> str:
    return stem_of(path).removesuffix("-preview")
