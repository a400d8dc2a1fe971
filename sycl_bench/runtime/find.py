"""Finding a runtime and the CPU driver on this machine."""

import base64
import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from sycl_bench.errors import UsageError
from sycl_bench.runtime.cache import VARIABLE, root
from sycl_bench.runtime.file_facts import matches, sha256

SUPPORTED = "2025.3 to 2026.2"

# The loader splits its lists at ':' and ';', and replaces $ORIGIN, $LIB and $PLATFORM. A line break
# is garbled in /proc/self/maps, where a worker reads which runtime it has loaded.
_UNSEARCHABLE = re.compile(r"[:;\n]|\$(ORIGIN|LIB|PLATFORM)\b|\$\{(ORIGIN|LIB|PLATFORM)\}")


@dataclass(frozen=True)
class Runtime:
    prefix: Path
    release: str
    direct_commands: frozenset[str]
    """What it can submit with no handler, by its symbols: kernel, graph, barrier."""
    replacements: tuple[Path, ...] = ()
    """The user's libraries that take the place of its own."""
    linked_lib: Path | None = None
    """The folder in which they do, among links to the rest."""

    @property
    def include(self) -> Path:
        return self.prefix / "include"

    @property
    def lib(self) -> Path:
        return self.linked_lib or self.prefix / "lib"


def how_to_install(*packages: str) -> str:
    """Advice that also holds for a uv tool, whose environment pip does not reach."""
    added = " ".join(f"--with {package}" for package in packages)
    return (
        f"run `uv tool install {added} .` in sycl-bench's checkout if it is a uv tool, "
        f"or else `pip install {' '.join(packages)}` in its environment"
    )


def check_platform() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError(
            f"unsupported platform {platform.system()} {platform.machine()}: Intel's SYCL runtime "
            "needs Linux on x86-64. Measure there; compare, history and report work anywhere"
        )


def check_searchable(folder: Path, what: str, remedy: str) -> None:
    """Refuse a folder that LD_LIBRARY_PATH, LD_PRELOAD or OPENCL_LAYERS would misread."""
    if found := _UNSEARCHABLE.search(str(folder)):
        name = {":": "a colon", ";": "a semicolon", "\n": "a line break"}.get(found[0], found[0])
        raise UsageError(
            f"cannot use {what} {folder}: its path holds {name}, which a library search path "
            f"such as LD_LIBRARY_PATH cannot carry; {remedy}"
        )


def check_root() -> None:
    """Refuse a cache whose libraries a worker could not be pointed to."""
    check_searchable(root(), "the cache", f"set {VARIABLE} to another folder")


def check_loadable(runtime: Runtime) -> None:
    """Refuse a runtime, or a CPU driver, that a worker could not be pointed to."""
    check_searchable(runtime.prefix, "the runtime in", "move it to another folder")
    if driver := embedded_driver():
        check_searchable(driver.parent, "the CPU driver in", "install sycl-bench in another folder")


def default_runtime() -> Runtime:
    """The runtime that was installed with this package."""
    check_platform()
    library = _installed_file("intel-sycl-rt", "libsycl.so")
    if library is None:
        raise UsageError(
            "no SYCL runtime is installed, so this install only reads results. To measure, "
            + how_to_install("intel-sycl-rt", "intel-opencl-rt")
        )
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
    library = folder / "lib" / "libsycl.so"
    return Runtime(folder.resolve(), _release(folder, library), direct_commands_in(library))


def direct_commands_in(libsycl: Path) -> frozenset[str]:
    return frozenset(matches(rb"submit_([a-z]+)_direct", libsycl))


def _release(folder: Path, library: Path) -> str:
    if version := _package_version(folder, library):
        return version
    # The stamp is that of the compiler which built it, and may lag behind the package.
    if stamps := matches(rb"DPC\+\+/C\+\+ Compiler (\d+\.\d+\.\d+)", library):
        return stamps[0]
    # A build of intel/llvm has no release number, only the date in its headers.
    header = folder / "include" / "sycl" / "version.hpp"
    date = re.search(rb"COMPILER_VERSION (\d+)", header.read_bytes()) if header.is_file() else None
    return f"build {date[1].decode()}" if date else "unknown build"


def _package_version(folder: Path, library: Path) -> str | None:
    """The version under which pip or conda installed this very library, known by its hash."""
    digest = bytes.fromhex(sha256(library))
    for record in folder.glob("lib/python*/*-packages/intel_sycl_rt-*.dist-info/RECORD"):
        if _mentions(record, base64.urlsafe_b64encode(digest).rstrip(b"=")):
            return record.parent.stem.removeprefix("intel_sycl_rt-")
    for record in folder.glob("conda-meta/intel-sycl-rt-*-*.json"):
        if _mentions(record, digest.hex().encode()):
            _name, version, _build = record.stem.rsplit("-", 2)
            return version
    return None


def _mentions(record: Path, digest: bytes) -> bool:
    with suppress(OSError):
        return digest in record.read_bytes()
    return False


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
