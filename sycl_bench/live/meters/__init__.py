"""Instruments that sit inside a user's process, and measure the regions that it marks.

Each preloads a library with `sycl_bench_region_begin` and `sycl_bench_region_end`. A command calls
those through our header or `sycl_bench.profile`, and the pytest plugin around each batch of calls.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from sycl_bench.live.command import Command
from sycl_bench.results import Measurement, Metric


@dataclass(frozen=True)
class Counted:
    """What one region, or a whole run, came to."""

    counts: Mapping[Metric, Measurement]
    left_out: frozenset[str] = field(default_factory=frozenset)
    """The libraries that ran in it and were not counted."""


class Attachable(Protocol):
    @property
    def slowdown(self) -> float:
        """Roughly how many times longer a measured call takes."""

    def attached(self, command: Command, folder: Path) -> Command:
        """The command with this inside it. Its records go into the empty `folder`."""


class Meter(Attachable, Protocol):
    metric: Metric
    """The first of its counts."""

    def read(self, folder: Path) -> Mapping[str, Counted]:
        """By region, once the command has ended."""
