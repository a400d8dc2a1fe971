"""Drawing the layout of a process's code afresh, so that it is noise and no bias.

Where a library's code falls within a page, and which physical pages hold it, each move a launch by
several percent. ASLR changes neither. So every process loads new copies of the binaries that the
sides do not share, each shifted by a random part of a page.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sycl_bench.runtime.environment import joined

PAGE_BYTES = 4096
FOLDER_PREFIX = "sycl-bench-layout-"
_COPY = re.compile(rf".*/{FOLDER_PREFIX}\w+/root(?=/)")


@dataclass(frozen=True)
class Layout:
    """One draw. The processes of all sides that get it share their shifts, which then cancel."""

    variables: Mapping[str, str] = field(default_factory=dict)
    distances: Mapping[str, int] = field(default_factory=dict)
    """By an original's path, how much further on its addresses lie in the copy."""

    def applied_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        audit = joined(self.variables.get("LD_AUDIT"), environment.get("LD_AUDIT"))
        return {**environment, **self.variables, **({"LD_AUDIT": audit} if audit else {})}


AS_BUILT = Layout()


def original_of(path: str) -> str:
    """For a path as a process with a `Layout` knows it."""
    return _COPY.sub("", path)
