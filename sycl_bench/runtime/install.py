"""Installing other runtimes, and numba-dpex's older environment, from PyPI into the cache."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from uv import find_uv_bin

from sycl_bench.errors import UsageError
from sycl_bench.runtime.cache import CacheEntry, CacheKind, hold_entry_at
from sycl_bench.runtime.environment import joined, runtime_environment
from sycl_bench.runtime.find import (
    SUPPORTED,
    Runtime,
    check_loadable,
    check_platform,
    check_root,
    default_runtime,
    runtime_at,
)
from sycl_bench.runtime.processes import STANDARD_ERROR, run

NUMBA_DPEX = CacheEntry(CacheKind.ENVIRONMENTS, "numba-dpex")
NO_NUMBA_DPEX = (
    "numba-dpex needs its own environment; build it with: sycl-bench cache add numba-dpex"
)

_VERSION = re.compile(r"(\d{4})\.(\d+)(\.\d+)?")
_NUMBA_DPEX_PINS = (
    "numba-dpex==0.23.0",
    "numba==0.59.1",
    "llvmlite==0.42.0",
    "numpy==1.26.4",
    "dpctl==0.17.0",
    "dpnp==0.15.0",
    "dpcpp-cpp-rt==2024.2.1",
    "mkl-dpcpp==2024.2.1",
    "dpcpp-llvm-spirv==2024.2.0",
)


def resolve_runtime(choice: str | None) -> Runtime:
    """The runtime that `--runtime` names: a folder, or a version to install."""
    check_platform()
    runtime = _find_or_install(choice)
    check_loadable(runtime)
    return runtime


def _find_or_install(choice: str | None) -> Runtime:
    if choice is None:
        return default_runtime()
    if (folder := Path(choice)).is_dir():
        hold_entry_at(folder)
        return runtime_at(folder.absolute())
    version = _VERSION.fullmatch(choice)
    if version is None:
        raise UsageError(f"runtime {choice}: neither a folder nor a version such as 2026.0.0")
    if (int(version[1]), int(version[2])) < (2025, 3):
        raise UsageError(f"runtime {choice} is too old; {SUPPORTED} are supported")
    if (installed := default_runtime()).release == choice:
        return installed
    check_root()
    requirement = f"intel-sycl-rt=={choice}" + ("" if version[3] else ".*")

    def install(prefix: Path) -> None:
        arguments = ("pip", "install", "--python", sys.executable, "--prefix", prefix, requirement)
        _uv(f"runtime {choice} ({SUPPORTED} are supported)", *arguments)

    return runtime_at(CacheEntry(CacheKind.RUNTIMES, choice).ensure(install))


def install_numba_dpex() -> Path:
    check_platform()
    check_root()

    def install(folder: Path) -> None:
        # numba-dpex has no wheel for a later Python.
        python = sys.executable if sys.version_info < (3, 12) else "3.11"
        _uv("Python 3.11 for numba-dpex", "venv", "--python", python, folder)
        _uv("numba-dpex", "pip", "install", "--python", folder / "bin/python", *_NUMBA_DPEX_PINS)

    return NUMBA_DPEX.ensure(install)


def numba_dpex_python(base: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The command and the environment of numba-dpex's own interpreter."""
    check_root()
    folder = NUMBA_DPEX.folder
    # The current CPU driver does not load beside this runtime's libraries, so it gets its own.
    listed = base.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    others = joined(*(name for name in listed if "libintelocl" not in name))
    environment = runtime_environment(
        {**base, "OCL_ICD_FILENAMES": others}, folder / "lib", folder / "lib" / "libintelocl.so"
    )
    environment["PATH"] = joined(folder / "bin", base.get("PATH"))
    return [str(folder / "bin" / "python"), "-E"], environment


def _uv(what: str, *arguments: str | Path) -> None:
    print(f"Installing {what} into the cache", file=sys.stderr)
    # uv shows its own progress.
    if run([find_uv_bin(), *arguments], output=STANDARD_ERROR).status:
        raise UsageError(f"could not install {what}; the installer's message is above")
