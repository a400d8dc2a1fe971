"""What the user chose to measure on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sycl_bench.results.driver import REAL, Driver

DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class Options:
    runtime: str | None = None
    compiler: str | None = None
    device: str | None = None
    driver: Driver = REAL
    pin: bool = True
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    """For rows with nothing slow to import or run, so that a hang wastes little of a budget."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For one side of a gate, over the process's own environment."""
    process_each: bool = False
    """Whether each row has a worker to itself."""
    cxxflags: str | None = None
    callgrind_folder: Path | None = None
    """Where callgrind's own files are kept, if anywhere."""
    driver_folder: Path | None = None
    libraries: tuple[Path, ...] = ()
    """Each takes the place of the runtime's library of its name."""
