"""The environment in which a process finds a chosen runtime and the CPU driver."""

import ctypes
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sycl_bench.runtime.find import embedded_driver
from sycl_bench.runtime.spaces import without_space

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
