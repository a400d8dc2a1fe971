"""A library to build from this package's C++ sources."""

from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent
SPIRV = SOURCES / "kernels" / "spirv"
DEFAULT_ARGUMENTS = 2
"""The counting kernel takes a pointer and an integer, so that both kinds are paid for."""
COUNT_SPIRV = SPIRV / f"count_{DEFAULT_ARGUMENTS}.spv"
COUNT_ENTRY = f"_ZTS5GroupILi{DEFAULT_ARGUMENTS}EE"
LAUNCHER_SOURCE = SOURCES / "launcher.cpp"


@dataclass(frozen=True)
class Module:
    source: Path
    defines: tuple[tuple[str, str], ...] = ()
    uses_sycl: bool = True
    host_only: bool = False
    """Whether it brings its own SPIR-V, and so is never built with a SYCL compiler."""


def loop_module(name: str, arguments: int = DEFAULT_ARGUMENTS) -> Module:
    return Module(SOURCES / "loops" / f"{name}.cpp", (("ARGUMENTS", str(arguments)),))


def shim(source: Path) -> Module:
    """A library that slips in beside or under the runtime, and does not link it."""
    return Module(source, uses_sycl=False, host_only=True)


CORE = Module(SOURCES / "core.cpp")
PROBE = shim(SOURCES / "shims" / "probe.cpp")
STUB = shim(SOURCES / "shims" / "stub.cpp")
CALLGRIND = shim(SOURCES / "shims" / "callgrind.cpp")
