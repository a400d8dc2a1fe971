"""Checking a launch's range."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

from sycl_bench.launcher.program import Program

_MOST_WORK_ITEMS = 2**31 - 1


@dataclass(frozen=True)
class Range:
    """In SYCL's order."""

    whole: tuple[int, ...]
    group: tuple[int, ...] | None
    """None leaves the work-groups to the driver."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """As native/user_kernel.hpp takes them."""
        return (*self.whole, *(self.group or [0] * len(self.whole)))


def check_range(
    program: Program, global_size: Sequence[int], local_size: Sequence[int] | None
) -> Range:
    """Raises TypeError or ValueError."""
    whole, kernel = _sizes("global_size", global_size), f"kernel {program.name!r}"
    if math.prod(whole) > _MOST_WORK_ITEMS:
        raise ValueError(f"global_size {whole} is more than {_MOST_WORK_ITEMS:,} work-items")
    if program.layout and (dimensions := program.layout.range_dimensions) != len(whole):
        raise ValueError(f"{kernel} was exported for a {dimensions}-D range")
    step = -1 if program.layout else 1  # numba-dpex counts its dimensions from the other end
    required = program.signature.required_local_size
    if local_size is None and required:
        local_size = required[: len(whole)][::-step]
    if local_size is None:
        if program.has_local_memory:
            raise ValueError(f"{kernel} takes local memory, so it needs a local_size")
        return Range(whole[::step], None)
    group = _sizes("local_size", local_size)
    if len(whole) != len(group) or any(a % b for a, b in zip(whole, group, strict=True)):
        raise ValueError(f"local_size {group} must divide global_size {whole} in each dimension")
    if required and required != (*group[::-step], 1, 1)[:3]:
        raise ValueError(f"{kernel} needs work-groups of {required[::-1]}")
    return Range(whole[::step], group[::step])


def _sizes(name: str, given: Sequence[int]) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, given))
    except TypeError:
        raise TypeError(f"{name} must be a tuple of whole numbers, not {given!r}") from None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"{name} must be one to three numbers above 0, not {sizes}")
    return sizes
