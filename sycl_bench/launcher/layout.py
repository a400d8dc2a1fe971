"""The arguments of a kernel exported from numba-dpex, where one array is several parameters."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from sycl_bench.launcher.spirv_module import SpirvError

DTYPES = (
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "float32",
    "float64",
    "complex64",
    "complex128",
    "bool",
)
_MOST_DIMENSIONS = 64


@dataclass(frozen=True)
class Slot:
    name: str
    dtype: str
    dimensions: int
    """0 for a scalar."""
    local: bool = False
    """Whether the array is in local memory."""
    strided: bool = False
    """Whether the kernel follows the array's strides. Otherwise it assumes C order."""

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> "Slot":
        if fields["dtype"] not in DTYPES:
            raise ValueError(f"type {fields['dtype']!r} needs a newer sycl-bench")
        if fields["dimensions"] not in range(_MOST_DIMENSIONS + 1):
            raise ValueError(f"an array cannot have {fields['dimensions']} dimensions")
        marks = (bool(fields.get(key)) for key in ("local", "strided"))
        return cls(str(fields["name"]), fields["dtype"], int(fields["dimensions"]), *marks)


@dataclass(frozen=True)
class ArgumentLayout:
    range_dimensions: int
    slots: tuple[Slot, ...]

    def dump(self) -> str:
        return json.dumps({"format": 1, **asdict(self)})

    @classmethod
    def parse(cls, text: str) -> "ArgumentLayout":
        try:
            fields = json.loads(text)
            if fields["format"] != 1:
                raise ValueError(f"format {fields['format']} needs a newer sycl-bench")
            return cls(int(fields["range_dimensions"]), tuple(map(Slot.parse, fields["slots"])))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise SpirvError(f"the module's argument layout is unreadable: {error}") from error
