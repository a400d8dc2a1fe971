"""The options that say what to measure on: the device, the runtime, the compiler and the driver."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from sycl_bench.cli.help import Topic, option
from sycl_bench.errors import UsageError
from sycl_bench.results.driver import REAL, STUB, Driver
from sycl_bench.suite.backends.intel_driver import DEFAULT_FAMILY, FAMILIES, IntelDriver
from sycl_bench.suite.options import Options


class DriverChoice(StrEnum):
    REAL = "real"
    STUB = "stub"
    INTEL = "intel"


GpuOption = Annotated[
    str | None,
    option(
        Topic.TARGET,
        "FAMILY",
        f"What --driver intel poses as: {', '.join(FAMILIES)}.  [default: {DEFAULT_FAMILY}]",
        offered=FAMILIES.keys,
    ),
]
DriverDirOption = Annotated[
    Path | None,
    option(
        Topic.TARGET,
        "DIR",
        "A build of the driver for --driver intel.  [default: the fetched one, or the system's]",
    ),
]
LibraryOption = Annotated[
    list[Path] | None,
    option(Topic.TARGET, "FILE", "Replace the runtime's library of this name. Repeatable."),
]


@dataclass(frozen=True, kw_only=True)
class Target:
    """What to measure on."""

    device: Annotated[
        str | None, option(Topic.TARGET, "FILTER", "A SYCL device, such as level_zero:gpu:0.")
    ] = None
    runtime: Annotated[
        str | None,
        option(Topic.TARGET, "DIR|VERSION", "A folder with include and lib, or a version on PyPI."),
    ] = None
    library: LibraryOption = None
    compiler: Annotated[
        str | None,
        option(Topic.TARGET, "PATH", "Build the loops with this SYCL compiler and -fsycl."),
    ] = None
    cxxflags: Annotated[
        str | None,
        option(Topic.TARGET, "FLAGS", "Further compiler flags for the loops, as one string."),
    ] = None
    driver: Annotated[
        DriverChoice,
        option(
            Topic.TARGET,
            "real|stub|intel",
            "stub shows the runtime's cost alone, and needs no GPU with --device level_zero:gpu. "
            "intel is Intel's real GPU driver with no hardware. Neither runs a kernel.",
        ),
    ] = DriverChoice.REAL
    gpu: GpuOption = None
    driver_dir: DriverDirOption = None

    def target_options(self) -> Options:
        driver = REAL if self.driver is DriverChoice.REAL else STUB
        libraries = tuple(path.absolute() for path in self.library or ())
        options = Options(
            self.runtime,
            self.compiler,
            self.device,
            driver,
            cxxflags=self.cxxflags,
            libraries=libraries,
        )
        if self.driver is not DriverChoice.INTEL:
            if self.gpu is not None or self.driver_dir:
                raise UsageError("a GPU family or a driver folder needs --driver intel")
            return options
        gpu = DEFAULT_FAMILY if self.gpu is None else self.gpu.strip().lower()
        if gpu not in FAMILIES:
            raise UsageError(f"--gpu {self.gpu}: unknown family; choose from {', '.join(FAMILIES)}")
        device = self.device or IntelDriver.stub_device
        driver = Driver.posing_as(gpu)
        return replace(options, device=device, driver=driver, driver_folder=self.driver_dir)
