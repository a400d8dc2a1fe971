"""The environment in which a process finds a chosen runtime and the CPU driver.

That driver finds its other files by its own real path, which it reads from /proc/self/maps and cuts
at the first space. So from a path with a space it runs as a copy, since a link does not help.
"""

import atexit
import ctypes
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.runtime.find import embedded_driver

SELECTOR = "ONEAPI_DEVICE_SELECTOR"
_LOADER_NEEDS = ("libintlc.so.5", "libimf.so", "libsvml.so", "libirng.so")
"""The bundled OpenCL loader has no search path of its own for these."""


def device_filter(chosen: str | None, environment: Mapping[str, str]) -> str:
    """Empty where the user's own selector should decide."""
    return chosen or ("" if environment.get(SELECTOR) else "opencl:cpu")


def joined(*parts: str | Path | None) -> str:
    return os.pathsep.join(str(part) for part in parts if part)


def driver_variables(environment: Mapping[str, str], driver: Path | None) -> dict[str, str]:
    """Add `driver` after the user's own. The wheel's own .icd file holds only a placeholder."""
    names = environment.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    if driver and not users_cpu_driver(environment):
        names.append(str(driver))
    listed = joined(*map(without_space, names))
    return {"OCL_ICD_FILENAMES": listed} if listed else {}


def runtime_environment(
    base: Mapping[str, str], lib: Path, driver: Path | None = None
) -> dict[str, str]:
    """`base`, with the runtime in `lib` ahead of any other, and the embedded driver by default."""
    driver = driver or embedded_driver()
    search = joined(lib, base.get("LD_LIBRARY_PATH"), driver.parent if driver else None)
    return {**base, **driver_variables(base, driver), "LD_LIBRARY_PATH": search}


def preloading(library: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """What to set in `environment` to load `library` ahead of all others."""
    by_name = " " in str(library)  # LD_PRELOAD splits a path at spaces
    search = joined(environment.get("LD_LIBRARY_PATH"), library.parent if by_name else None)
    preload = joined(library.name if by_name else library, environment.get("LD_PRELOAD"))
    return {"LD_LIBRARY_PATH": search, "LD_PRELOAD": preload}


def driver_libraries(environment: Mapping[str, str]) -> list[str]:
    """What to load first, so that another runtime's copies cannot bring in another driver.

    The loader is always ours: conda's ignores OCL_ICD_FILENAMES and takes conda's driver.
    """
    embedded = embedded_driver()
    if embedded is None:
        return []
    driver = users_cpu_driver(environment) or embedded
    names = (*_LOADER_NEEDS, "libtbb.so.12")
    support = [driver.with_name(name) for name in names] if driver.is_absolute() else []
    return [str(path) for path in (*support, embedded.with_name("libOpenCL.so.1")) if path.exists()]


def load_opencl_dependencies() -> None:
    """Load what the OpenCL loader needs into this process, whose search path is fixed by now."""
    driver = embedded_driver()
    for name in _LOADER_NEEDS if driver else ():
        for candidate in (name, driver and driver.with_name(name)):  # the user's own comes first
            with suppress(OSError):
                ctypes.CDLL(str(candidate))
                break


def users_cpu_driver(environment: Mapping[str, str]) -> Path | None:
    for name in environment.get("OCL_ICD_FILENAMES", "").split(os.pathsep):
        if Path(name).name.startswith("libintelocl") and (Path(name).is_file() or "/" not in name):
            return Path(name)
    return None


def has_space(path: Path) -> bool:
    return " " in os.path.realpath(path)


def without_space(name: str) -> str:
    """What to list in OCL_ICD_FILENAMES in place of `name`. Any other driver stays as it is."""
    path = Path(name)
    if "/" in name and path.name.startswith("libintelocl") and has_space(path) and path.is_file():
        return str(_temporary_copy(path.resolve()))
    return name


@cache
def _temporary_copy(driver: Path) -> Path:
    """It lies among links to the driver's neighbours, and lasts as long as this process."""
    parent = Path(tempfile.gettempdir())
    if has_space(parent):
        parent = Path("/tmp")
    try:
        folder = Path(tempfile.mkdtemp(prefix="sycl-bench-driver-", dir=parent))
        atexit.register(_remove, folder, os.getpid())
        for neighbour in driver.parent.iterdir():
            if neighbour != driver:
                (folder / neighbour.name).symlink_to(neighbour)
        try:
            (folder / driver.name).hardlink_to(driver)
        except OSError:  # another file system, or another user's file
            shutil.copy(driver, folder)
    except OSError as error:
        raise UsageError(
            f"the CPU driver {driver} cannot run from a path with a space, and copying it to "
            f"{parent} failed: {cause_of(error)}; set TMPDIR to a folder with room and no space "
            "in its path"
        ) from error
    return folder / driver.name


def _remove(folder: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child inherits exit handlers
        shutil.rmtree(folder, ignore_errors=True)
