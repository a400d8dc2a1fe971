"""What the rest of the product needs to know of a backend."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from sycl_bench.native.module import Module
from sycl_bench.protocol.batches import Device


class Feature(Enum):
    """What a row may need of a driver, besides taking launches of the counting kernel."""

    COMMANDS = auto()
    """Copies, fills and barriers."""
    TIMESTAMPS = auto()
    GRAPHS = auto()
    COMPUTATION = auto()
    """Really running a kernel."""
    PYTHON = auto()


class Backend(ABC):
    name: str
    """As in a device filter."""
    title: str
    stub: Module
    stub_lacks: Mapping[Feature, str]
    """Why a row that needs a feature is skipped on the stub."""
    library_variables: Mapping[str, tuple[str, ...]]
    """The variables that list libraries for its loader, with the symbols that those must export."""
    folder_variables: tuple[str, ...] = ()
    """The variables that list folders to load libraries from."""

    @abstractmethod
    def floor(self, arguments: int) -> Module:
        """The loop that launches the counting kernel through the driver's own API."""

    @abstractmethod
    def stub_variables(self, stub: Path, environment: Mapping[str, str]) -> dict[str, str]:
        """What to set in `environment` to put the built stub under the runtime."""

    def adapter(self, device: Device) -> str:
        """The Unified Runtime's adapter that serves `device`."""
        return self.name
