"""A library to build from this package's C++ sources."""

from dataclasses import dataclass, replace
from pathlib import Path

SOURCES = Path(__file__).parent
PUBLIC_HEADERS = SOURCES / "include"
SPIRV = SOURCES / "kernels" / "spirv"
DEFAULT_ARGUMENTS = 2
"""The counting kernel takes a pointer and an integer, so that both kinds are paid for."""
COUNT_SPIRV = SPIRV / f"count_{DEFAULT_ARGUMENTS}.spv"
COUNT_ENTRY = f"_ZTS5GroupILi{DEFAULT_ARGUMENTS}EE"
MODULE_FILE = "module.so"
"""Instructions in a library of this name are counted as the runtime's inlined headers."""
FRONT_FILE = "front.so"
"""Instructions in the library above Intel's driver are ours, and are not counted."""


@dataclass(frozen=True)
class Module:
    source: Path
    defines: tuple[tuple[str, str], ...] = ()
    uses_sycl: bool = True
    host_only: bool = False
    """Whether it brings its own SPIR-V, and so is never built with a SYCL compiler."""
    further_sources: tuple[Path, ...] = ()
    link_flags: tuple[str, ...] = ()
    file_name: str = MODULE_FILE
    is_users: bool = False
    """Whether it is a user's own loop, whose faults are the source's and not the runtime's."""
    is_program: bool = False


def counting_module(source: Path, arguments: int = DEFAULT_ARGUMENTS) -> Module:
    """A loop that includes counter.hpp."""
    return Module(source, (("ARGUMENTS", str(arguments)),))


def loop_module(name: str, arguments: int = DEFAULT_ARGUMENTS) -> Module:
    return counting_module(SOURCES / "loops" / f"{name}.cpp", arguments)


def shim(source: Path) -> Module:
    """A library that slips in beside or under the runtime, and does not link it."""
    return Module(source, uses_sycl=False, host_only=True)


CORE = Module(SOURCES / "core.cpp")
LAUNCHER = Module(SOURCES / "launcher.cpp", host_only=True)
USER_KERNEL = Module(SOURCES / "loops" / "user_kernel.cpp", host_only=True)
WORKER = replace(shim(SOURCES / "worker" / "main.cpp"), file_name="worker", is_program=True)
PROBE = shim(SOURCES / "shims" / "probe.cpp")
COPY_CODE = shim(SOURCES / "shims" / "copy_code.cpp")
CALLGRIND = shim(SOURCES / "shims" / "callgrind.cpp")
