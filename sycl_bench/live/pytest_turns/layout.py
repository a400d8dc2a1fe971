"""The hash seed and address layout, equal within a pair so that they cancel in its ratio.

Where the kernel puts the interpreter can change a Python loop's speed by 17% for the life of a
process, and the hash seed changes that of sets and dicts. Both sides of a pair get the same
addresses and the same seed, and each pair gets others, so that no one layout decides.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_QUERY, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000


@dataclass(frozen=True)
class AddressSpace:
    seed: int
    """For hashes, and for how far the plugin shifts all that is mapped after the interpreter."""
    shares_addresses: bool

    @contextmanager
    def for_children(self) -> Iterator[None]:
        """Containers often refuse this. Addresses then stay random, which only takes more pairs."""
        if not (self.shares_addresses and sys.platform == "linux"):
            yield
            return
        personality = ctypes.CDLL(None).personality
        usual = personality(_QUERY)
        personality(usual | _ADDR_NO_RANDOMIZE)
        try:
            yield
        finally:
            personality(usual)
