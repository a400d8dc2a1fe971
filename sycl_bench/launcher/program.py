"""A SPIR-V kernel as the native code sees it: a unique name, and arguments in one block."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_char_p, c_int64, c_size_t
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from sycl_bench.launcher.layout import ArgumentLayout, Slot
from sycl_bench.launcher.spirv import Signature, isolate, read_kernel
from sycl_bench.launcher.spirv_module import Op, SpirvError, parse
from sycl_bench.launcher.spirv_types import ParameterKind

_MOST_ARGUMENT_BYTES = 8192
"""The room in native/user_kernel.hpp, which is more than devices take."""
_FLOAT64 = 10
_PLACE_KINDS = {ParameterKind.POINTER: 1, ParameterKind.LOCAL: 2}
_Place = c_int64 * 3


class KernelSource(ctypes.Structure):
    """Mirrors native/user_kernel.hpp."""

    _fields_ = (
        ("name", c_char_p),
        ("spirv", c_char_p),
        ("spirv_bytes", c_size_t),
        ("places", POINTER(_Place)),
        ("place_count", c_size_t),
        ("argument_bytes", c_size_t),
    )


@dataclass(frozen=True)
class KernelProgram:
    name: str
    """As the user knows it."""
    signature: Signature
    layout: ArgumentLayout | None
    spirv: bytes
    entry: str
    """The kernel's name in `spirv`, made from its content so that no two modules share it."""

    @classmethod
    def read(cls, data: bytes, name: str) -> "KernelProgram":
        signature = read_kernel(data, name)
        layout = ArgumentLayout.parse(signature.layout) if signature.layout else None
        program = cls(name, signature, layout, *isolate(data, name))
        if program.offsets[-1] > _MOST_ARGUMENT_BYTES:
            raise SpirvError(f"kernel {name!r} has over {_MOST_ARGUMENT_BYTES} bytes of parameters")
        declared = [(each.kind, each.size_bytes) for each in signature.parameters]
        if layout and declared != [each for slot in layout.slots for each in parameters_of(slot)]:
            raise SpirvError(f"the module's argument layout does not match kernel {name!r}")
        return program

    @property
    def has_local_memory(self) -> bool:
        return any(each.kind is ParameterKind.LOCAL for each in self.signature.parameters)

    @cached_property
    def needs_fp64(self) -> bool:
        return any(each.word(0) == _FLOAT64 for each in parse(self.spirv).all(Op.CAPABILITY))

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each parameter starts in the block, and then where the block ends.

        As in a C struct, so the parameters of one exported argument have no gaps between them.
        """
        offsets, end = [], 0
        for parameter in self.signature.parameters:
            offsets.append(end + -end % min(parameter.size_bytes, 8))
            end = offsets[-1] + parameter.size_bytes
        return (*offsets, end)

    def pack(self, values: Sequence[bytes]) -> bytes:
        """The block, from one value for each parameter."""
        spans = zip(values, pairwise(self.offsets), strict=True)
        return b"".join(value.ljust(end - start, b"\0") for value, (start, end) in spans)

    def source(self) -> KernelSource:
        places = [
            _Place(_PLACE_KINDS.get(parameter.kind, 0), offset, parameter.size_bytes)
            for parameter, offset in zip(self.signature.parameters, self.offsets, strict=False)
        ]
        return KernelSource(
            self.entry.encode(),
            self.spirv,
            len(self.spirv),
            (_Place * len(places))(*places),
            len(places),
            self.offsets[-1],
        )


def parameters_of(slot: Slot) -> Iterator[tuple[ParameterKind, int]]:
    """The kind and size of each parameter that numba-dpex makes of one argument."""
    dtype, word = np.dtype(slot.dtype), (ParameterKind.INTEGER, 8)
    if slot.dimensions:
        yield from (word, word, (ParameterKind.LOCAL if slot.local else ParameterKind.POINTER, 8))
        yield from [word] * 2 * slot.dimensions
    elif dtype.kind == "c":
        yield from [(ParameterKind.FLOAT, dtype.itemsize // 2)] * 2
    else:
        yield ParameterKind.FLOAT if dtype.kind == "f" else ParameterKind.INTEGER, dtype.itemsize
