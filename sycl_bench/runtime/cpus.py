"""Which CPUs the workers and their parent run on."""

import os
import re
from contextlib import suppress
from pathlib import Path

SYSFS = Path("/sys")
_MOST_CORES = 4
"""One interpreter relays the turns of every core's workers. More cores would wait for it."""


def allowed() -> list[int]:
    """The main thread's CPUs. The calling thread may be pinned to one, to relay turns."""
    return sorted(os.sched_getaffinity(os.getpid()))


def for_measuring(pci_address: str = "") -> list[int]:
    """The last CPU of each of the last few cores, since the first ones take most interrupts.

    As far as any is allowed, they are performance cores, on the NUMA node of the device at
    `pci_address`. On Intel's hybrid processors the very last CPUs are efficiency cores.
    """
    chosen = set(allowed())
    for wanted in ("devices/cpu_core/cpus", f"bus/pci/devices/{pci_address}/local_cpulist"):
        chosen = chosen & _listed_in(wanted) or chosen
    # Where the system does not name a CPU's siblings, all CPUs count as one core.
    by_core = {
        _listed_in(f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"): cpu
        for cpu in sorted(chosen)
    }
    return sorted(by_core.values(), reverse=True)[:_MOST_CORES]


def _listed_in(file: str) -> frozenset[int]:
    """The CPUs of a list such as `0-7,16`."""
    with suppress(OSError):
        spans = re.findall(r"(\d+)(?:-(\d+))?", (SYSFS / file).read_text())
        return frozenset(
            cpu for low, high in spans for cpu in range(int(low), int(high or low) + 1)
        )
    return frozenset()
