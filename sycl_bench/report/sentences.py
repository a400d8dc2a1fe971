"""The sentences that several outputs share."""

from collections.abc import Iterable
from typing import Protocol

from sycl_bench.results.driver import ON_STUB, posing_as

FLOOR = "The floor is the same launch made straight through the driver's API, without SYCL."
RESCALED = (
    "A figure marked * is rescaled to remove the machine's drift: it is base times the ratio."
)


class _Setup(Protocol):
    @property
    def stubbed(self) -> bool: ...
    @property
    def gpu(self) -> str | None: ...


def no_hardware(setups: Iterable[_Setup]) -> list[str]:
    """What ran in place of the hardware, if anything: a stub, or Intel's driver."""
    families = dict.fromkeys(setup.gpu or None for setup in setups if setup.stubbed)
    posed = " and ".join(filter(None, families))
    return [ON_STUB.text] * (None in families) + [posing_as(posed).text] * bool(posed)
