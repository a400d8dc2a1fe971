"""The arguments of a kernel exported from numba-dpex, where one array is several parameters."""

import json
import math
from dataclasses import asdict, dataclass

from sycl_bench.launcher.spirv_module import SpirvError

DTYPES = (
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "float32",
    "float64",
)


@dataclass(frozen=True)
class Slot:
    name: str
    dtype: str
    dimensions: int
    """0 for a scalar."""


@dataclass(frozen=True)
class Layout:
    range_dimensions: int
    slots: tuple[Slot, ...]

    def dump(self) -> str:
        return json.dumps({"format": 1, **asdict(self)})

    @classmethod
    def parse(cls, text: str) -> "Layout":
        try:
            fields = json.loads(text)
            if fields["format"] != 1:
                raise ValueError(f"format {fields['format']} needs a newer sycl-bench")
            slots = (Slot(s["name"], s["dtype"], int(s["dimensions"])) for s in fields["slots"])
            return cls(int(fields["range_dimensions"]), tuple(slots))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise SpirvError(f"the module's argument layout is unreadable: {error}") from error


def array_fields(shape: tuple[int, ...], item_bytes: int) -> tuple[list[int], list[int]]:
    """The 64-bit integers before and after a C-ordered array's pointer."""
    strides = [item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return [math.prod(shape), item_bytes], [*shape, *strides]
