"""What the rest of the product needs to know of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from types import MappingProxyType

from sycl_bench.results import Route
from sycl_bench.runtime.build.module import Module
from sycl_bench.runtime.find import Runtime
from sycl_bench.suite.modules import loop_module
from sycl_bench.suite.protocol import Device


class Feature(Enum):
    """What a row may need of a driver, besides taking launches of the counting kernel."""

    COMMANDS = auto()
    """Copies, fills and barriers."""
    TIMESTAMPS = auto()
    GRAPHS = auto()
    COMPUTATION = auto()
    """Really running a kernel."""
    HOST_FUNCTIONS = auto()
    """Calling a host function from a command list."""
    PYTHON = auto()
    FP64 = auto()


class Backend(ABC):
    name: str
    """As in a device filter."""
    title: str
    stub_device: str
    """A filter for the device that its stub stands in for."""
    stub_needs_no_device: bool = False
    sycl_enumerator: str
    ur_enumerator: str
    """Its names in `sycl::backend` and in `ur_backend_t`."""
    stub_lacks: Mapping[Feature, str]
    """Why a row that needs a feature is skipped on the stub."""
    library_variables: Mapping[str, tuple[str, ...]]
    """The variables that list libraries for its loader, with the symbols that those must export."""
    folder_variables: tuple[str, ...] = ()
    """The variables that list folders to load libraries from."""
    setting_prefixes: tuple[str, ...] = ()
    """The prefixes of the variables that only its adapter reads."""
    routes: Mapping[str, Route] = MappingProxyType({})
    """By case, where it is not the route that the catalogue expects."""

    @abstractmethod
    def floor(self, arguments: int) -> Module:
        """The loop that launches the counting kernel through the driver's own API."""

    def floor_ur(self, arguments: int) -> Module:
        """The loop that launches it through the Unified Runtime."""
        module = loop_module("floor_ur", arguments)
        backend = (("SYCL_BACKEND", self.sycl_enumerator), ("UR_BACKEND", self.ur_enumerator))
        return replace(module, defines=(*module.defines, *backend), link_flags=("-lur_loader",))

    @abstractmethod
    def stub(self, runtime: Runtime) -> Module:
        """The library that takes the driver's place under `runtime`."""

    @abstractmethod
    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        """What to set in `environment` to put the built stub under the runtime."""

    def adapter(self, device: Device) -> str:
        """The Unified Runtime's adapter that serves `device`."""
        return self.name
