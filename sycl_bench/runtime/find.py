"""Finding a runtime and the CPU driver on this machine."""

import platform
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from sycl_bench.errors import UsageError

SUPPORTED = "2025.3 to 2026.2"


@dataclass(frozen=True)
class Runtime:
    prefix: Path
    release: str
    direct_commands: frozenset[str]
    """What it can submit with no handler, by its symbols: kernel, graph, barrier."""

    @property
    def include(self) -> Path:
        return self.prefix / "include"

    @property
    def lib(self) -> Path:
        return self.prefix / "lib"


def check_platform() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError(
            f"unsupported platform {platform.system()} {platform.machine()}: Intel's SYCL runtime "
            "needs Linux on x86-64. Measure there; compare, history and report work anywhere"
        )


def default_runtime() -> Runtime:
    """The runtime that was installed with this package."""
    check_platform()
    library = _installed_file("intel-sycl-rt", "libsycl.so")
    if library is None:
        raise UsageError("no SYCL runtime is installed; run: pip install intel-sycl-rt")
    return runtime_at(library.parent.parent)


def embedded_driver() -> Path | None:
    return _installed_file("intel-opencl-rt", "libintelocl.so")


def runtime_at(folder: Path) -> Runtime:
    if (folder / "compiler" / "latest").is_dir():  # the top of a oneAPI install
        folder = folder / "compiler" / "latest"
    library = folder / "lib" / "libsycl.so"
    remedy = "give a folder that holds a SYCL runtime's include and lib"
    if not library.is_file():
        raise UsageError(f"{folder}: no SYCL runtime: lib/libsycl.so is missing; {remedy}")
    if not (folder / "include" / "sycl" / "sycl.hpp").is_file():
        raise UsageError(
            f"{folder}: no SYCL headers: include/sycl/sycl.hpp is missing; "
            f"reinstall intel-sycl-rt, or {remedy}"
        )
    return describe_runtime(folder)


@cache
def describe_runtime(folder: Path) -> Runtime:
    """The runtime in `folder`, which need not have headers."""
    code = (folder / "lib" / "libsycl.so").read_bytes()
    direct = frozenset(name.decode() for name in re.findall(rb"submit_([a-z]+)_direct", code))
    return Runtime(folder.resolve(), _release(folder, code), direct)


def _release(folder: Path, code: bytes) -> str:
    if stamp := re.search(rb"DPC\+\+/C\+\+ Compiler (\d+\.\d+\.\d+)", code):
        return stamp[1].decode()
    # A build of intel/llvm has no release number, only the date in its headers.
    header = folder / "include" / "sycl" / "version.hpp"
    date = re.search(rb"COMPILER_VERSION (\d+)", header.read_bytes()) if header.is_file() else None
    return f"build {date[1].decode()}" if date else "unknown build"


@cache
def _installed_file(package: str, name: str) -> Path | None:
    """Wheels put these libraries in the `lib` above site-packages, wherever that is."""
    try:
        installed = distribution(package)
    except PackageNotFoundError:
        return None
    listed = re.search(rf"^(.*/{re.escape(name)}),", installed.read_text("RECORD") or "", re.M)
    path = Path(str(installed.locate_file(listed[1]))).resolve() if listed else None
    return path if path and path.is_file() else None
