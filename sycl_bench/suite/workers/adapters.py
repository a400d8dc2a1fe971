"""Whether the adapter that the user built is the one that loads and serves the device.

The runtime loads every adapter that it finds, and leaves all but one idle.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sycl_bench.results import System
from sycl_bench.runtime.file_facts import sha256
from sycl_bench.runtime.find import Runtime
from sycl_bench.runtime.libraries import LibraryError, files_of, replacing_files, stem_of
from sycl_bench.suite.options import Options

SEARCH_PATH, FORCE_LOAD = "UR_ADAPTERS_SEARCH_PATH", "UR_ADAPTERS_FORCE_LOAD"
_PREFIX = "libur_adapter_"
_HOW_TO_USE = {
    "level_zero_v2": "give --driver intel --gpu bmg, or set SYCL_UR_USE_LEVEL_ZERO_V2=1 for a "
    "level_zero device",
    "level_zero": "give --driver intel --gpu pvc, or set SYCL_UR_USE_LEVEL_ZERO_V2=0 for a "
    "level_zero device",
}


def is_adapter(library: Path) -> bool:
    return library.name.startswith(_PREFIX)


def given_libraries(options: Options, runtime: Runtime, backend_name: str) -> Iterator[Path]:
    """The replacements, and the backend's adapters in the user's variables and runtime folder."""
    yield from replacing_files(runtime)
    forced = map(Path, options.variables.get(FORCE_LOAD, "").split(","))
    yield from (path.absolute() for path in forced if path.is_file())
    listed = options.variables.get(SEARCH_PATH, "").split(os.pathsep)
    folders = [Path(folder).absolute() for folder in listed if folder]
    if options.runtime and Path(options.runtime).is_dir():
        folders.append(runtime.lib)
    for folder in folders:
        yield from folder.glob(f"{_PREFIX}{backend_name}*.so.0")


def check_in_use(given: Collection[Path], serving: str) -> None:
    """Refuse adapters among the user's libraries, unless one of them is the `serving` one."""
    adapters = [path for path in given if is_adapter(path)]
    if adapters and all(_is_idle(path, serving) for path in adapters):
        idle = min(adapters)
        raise LibraryError(f"{idle} is not in use: {_why_idle(idle, serving)}")


def check_differences_in_use(systems: Sequence[System]) -> None:
    """For sides that differ in nothing but their libraries."""
    sides = [{each.sha256: Path(each.path) for each in system.libraries} for system in systems]
    differing = [
        path
        for side in sides
        for digest, path in side.items()
        if any(digest not in other for other in sides)
    ]
    if differing and all(_is_idle(path, each.adapter) for path in differing for each in systems):
        names = ", ".join(sorted(set(map(stem_of, differing))))
        raise LibraryError(
            f"the sides differ only in {names}, which is not in use: "
            f"{_why_idle(differing[-1], systems[-1].adapter)}"
        )


def check_own_adapters(runtime: Runtime, loaded: Collection[Path]) -> None:
    """Refuse a runtime folder that holds an adapter, if another build of it was loaded."""
    for path in (path for path in loaded if is_adapter(path)):
        held = files_of(stem_of(path), runtime.lib)
        if path.parent == runtime.lib.resolve():  # A build folder may keep earlier versions.
            held = [each for each in held if each.name.endswith((".so", ".so.0"))]
        for unused in (each for each in held if sha256(each) != sha256(path)):
            raise LibraryError(
                f"{unused} was never loaded: libsycl takes the .so.0 beside its own real path, "
                f"which is {path}. Give the file as --library, --base-library or --head-library"
            )


def _is_idle(library: Path, serving: str) -> bool:
    return is_adapter(library) and not serving.endswith(_name(library))


def _why_idle(library: Path, serving: str) -> str:
    name = _name(library)
    remedy = _HOW_TO_USE.get(name, f"give a --device on {name}")
    if name in _HOW_TO_USE and serving not in _HOW_TO_USE:
        remedy = "give --device level_zero:gpu, with --driver stub if there is no GPU"
    return f"the {serving} adapter serves this device. To use {name}, {remedy}"


def _name(adapter: Path) -> str:
    return stem_of(adapter).removeprefix(_PREFIX)
