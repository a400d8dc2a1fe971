"""Intel's real GPU driver in its no-hardware mode, posing as a GPU of a chosen family.

The driver builds every command and executes none. native/level_zero/interposer stands above it and
emulates the results, as the stub does.
"""

import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import MappingProxyType

from sycl_bench.errors import UsageError
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.build.module import Module, shim
from sycl_bench.runtime.cache import CacheEntry, CacheKind
from sycl_bench.runtime.environment import joined
from sycl_bench.runtime.find import Runtime
from sycl_bench.runtime.intel_driver import HOW_TO_FETCH, LOADER, DriverFiles, find_driver
from sycl_bench.runtime.processes import run
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.backends.level_zero import LevelZero, as_loader
from sycl_bench.suite.modules import INTERPOSER_FILE


@dataclass(frozen=True)
class Family:
    ip_versions: tuple[str, ...]
    """The graphics IP versions of its GPUs."""
    shape: str = "1x4x8"
    """Slices, subslices and execution units."""


FAMILIES = {
    "bmg": Family(("20.1", "20.2")),
    "lnl": Family(("20.4",)),
    "ptl": Family(("30.0", "30.1")),
    "pvc": Family(("12.60", "12.61")),
    "dg2": Family(("12.55", "12.56", "12.57")),
    "mtl": Family(("12.70", "12.71")),
    "arl-h": Family(("12.74",)),
    "adlp": Family(("12.3",)),
    "tgllp": Family(("12.0",), "1x6x16"),
}
DEFAULT_FAMILY = "bmg"

_INTERPOSER = Path(__file__).with_name("native") / "level_zero" / "interposer"
_REAL_LOADER = "libze_real_loader.so"
_SETTINGS_FILES = ("neo.config", "igdrcl.config")
"""If the working folder has one, the driver reads it in place of the environment."""
_CHECK = """
import ctypes, glob, os, sys
ip = ctypes.CDLL(sys.argv[1]).sycl_bench_ip_version()
on_gpu = any(os.path.realpath(each).startswith("/dev/dri") for each in glob.glob("/proc/self/fd/*"))
print("a real GPU" if on_gpu else f"{ip >> 22}.{ip >> 14 & 255}" if ip else "no device")
"""


class IntelDriver(LevelZero):
    """Its `stub` is the interposer."""

    stub_lacks = MappingProxyType(
        {
            Feature.HOST_FUNCTIONS: "with no hardware, the driver never calls a host function",
            Feature.COMPUTATION: "its kernels must really run, and with no hardware none does",
        }
    )

    def __init__(self, gpu: str, folder: Path | None) -> None:
        self.gpu, self.files = gpu, find_driver(folder)

    def stub(self, runtime: Runtime) -> Module:
        return _interposer(runtime)

    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        """Raises UsageError unless the driver really runs with no hardware, as this family."""
        _refuse_overrides(_mode(self.gpu), environment)
        links = _checked_links(stub, self.files, self.gpu, tuple(environment.items()))
        return super().stub_variables(links / LOADER, environment) | _variables(
            links, self.files, self.gpu, environment
        )


@cache
def _interposer(runtime: Runtime) -> Module:
    placeholder = replace(shim(_INTERPOSER / "real_loader.cpp"), file_name=_REAL_LOADER)
    folder = Builder(runtime, host_compiler()).build(placeholder).parent
    interposer = as_loader(_INTERPOSER / "interposer.cpp")
    return replace(
        interposer,
        defines=(("ABOVE_DRIVER", "1"), ("REAL_LOADER", f'"{_REAL_LOADER}"')),
        link_flags=(
            *interposer.link_flags,
            "-Wl,--no-as-needed",
            f"-L{folder}",
            f"-l:{_REAL_LOADER}",
        ),
        file_name=INTERPOSER_FILE,
    )


def _mode(gpu: str) -> dict[str, str]:
    return {
        "NEOReadDebugKeys": "1",
        "SetCommandStreamReceiver": "5",  # It discards commands. Other receivers open a socket.
        "UseAubStream": "0",
        "ProductFamilyOverride": gpu,
    }


def _variables(
    links: Path, files: DriverFiles, gpu: str, environment: Mapping[str, str]
) -> dict[str, str]:
    defaults = {
        "HardwareInfoOverride": FAMILIES[gpu].shape,
        # Without the simulator, which Debian leaves out, most families abort on the global heap.
        "UseExternalAllocatorForSshAndDsh": "0",
    }
    folders = (files.driver.parent, files.loader.parent)
    return {
        **{name: environment.get(name, value) for name, value in defaults.items()},
        **_mode(gpu),
        "ZE_ENABLE_ALT_DRIVERS": str(files.driver),
        "LD_LIBRARY_PATH": joined(links, environment.get("LD_LIBRARY_PATH"), *folders),
    }


def _refuse_overrides(mode: Mapping[str, str], environment: Mapping[str, str]) -> None:
    """The driver also reads each setting under two prefixes, which win over its plain name."""
    for setting, value in mode.items():
        for name in (setting, f"NEO_{setting}", f"NEO_L0_{setting}"):
            if environment.get(name, value) != value:
                raise UsageError(f"--driver intel sets {setting}={value} itself; unset {name}")
    for file in filter(Path.exists, map(Path, _SETTINGS_FILES)):
        raise UsageError(
            f"the driver would read {file.absolute()} in place of the settings of --driver intel; "
            "run in another folder"
        )


@cache
def _checked_links(
    interposer: Path, files: DriverFiles, gpu: str, environment: tuple[tuple[str, str], ...]
) -> Path:
    """A folder in which the interposer has the loader's name, and the loader finds its layers."""

    def fill(links: Path) -> None:
        (links / LOADER).symlink_to(interposer)
        (links / _REAL_LOADER).symlink_to(files.loader)
        for layer in files.loader.parent.glob("libze_*_layer.so.1"):
            (links / layer.name).symlink_to(layer)
        variables = dict(environment) | _variables(links, files, gpu, dict(environment))
        _check_family(interposer, files.driver, gpu, variables)

    status = files.driver.stat()
    key = repr((interposer, files, status.st_size, status.st_mtime_ns)).encode()
    return CacheEntry(CacheKind.BUILDS, f"{gpu}-{hashlib.sha256(key).hexdigest()[:20]}").ensure(
        fill
    )


def _check_family(interposer: Path, driver: Path, gpu: str, environment: Mapping[str, str]) -> None:
    """An old driver ignores the mode, or silently poses as another GPU than the one it was told."""
    done = run([sys.executable, "-I", "-S", "-c", _CHECK, interposer], environment)
    found = done.output.strip().rpartition("\n")[2] if done.status == 0 else "no device"
    if found not in FAMILIES[gpu].ip_versions:
        found = f"a GPU of IP version {found}" if found[:1].isdigit() else found
        said = done.errors.strip().rpartition("\n")[2]
        raise UsageError(
            f"{driver} cannot pose as {gpu} with no hardware: it gave {found}"
            + (f" ({said})" if said else "")
            + f". It may be too old, or lack its own libraries; {HOW_TO_FETCH} and use that one"
        )
