"""A library to build from this package's C++ sources."""

from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
PUBLIC_HEADERS = PACKAGE / "native" / "include"
MODULE_FILE = "module.so"
"""Instructions in a library of this name are counted as the runtime's inlined headers."""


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


def shim(source: Path) -> Module:
    """A library that is preloaded or stands in for a driver, and does not link the runtime."""
    return Module(source, uses_sycl=False, host_only=True)
