"""`Local`: the argument for a local-memory parameter."""

import math
import operator
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_MOST_BYTES = 2**31 - 1


@dataclass(frozen=True, init=False)
class Local:
    """An array that the work-items of each work-group share, such as `Local(64, "float64")`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _packed: bytes = field(repr=False, compare=False)
    """For native/launcher/arguments.hpp."""

    def __init__(self, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        try:
            sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else (shape,)))
        except TypeError:
            raise TypeError(f"a Local's shape must be whole numbers, not {shape!r}") from None
        element = np.dtype(dtype)
        if element.kind not in "iubfcV" or element.hasobject:
            raise TypeError(f"a Local holds numbers or structs, not {element}")
        size_bytes = math.prod(sizes) * element.itemsize
        if min(sizes, default=0) < 1 or not 0 < size_bytes <= _MOST_BYTES:
            raise ValueError(f"a Local's shape must be above 0 and under 2 GiB, not {shape!r}")
        packed = struct.pack(f"{3 + len(sizes)}q", size_bytes, element.num, len(sizes), *sizes)
        vars(self).update(shape=sizes, dtype=element, _packed=packed)

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize
