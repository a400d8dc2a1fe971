"""Checking arguments against a kernel's signature, which the runtime never does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sycl_bench.launcher.layout import Slot
from sycl_bench.launcher.local import Local
from sycl_bench.launcher.program import Program
from sycl_bench.launcher.spirv_types import Kind, Parameter

_KINDS = {"i": Kind.INTEGER, "u": Kind.INTEGER, "b": Kind.INTEGER, "f": Kind.FLOAT}
_UNTYPED = (Kind.INTEGER, 1)


@dataclass(frozen=True)
class Array:
    """Device memory. `source` is whatever the caller knows it by."""

    source: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    """None for raw memory, which may stand for any pointer."""
    strides_bytes: tuple[int, ...] | None = None
    """None where it is contiguous in C order."""


Argument = Array | Local | np.generic
Wanted = Slot | Parameter
"""What one argument stands for: an exported kernel's slot, or else a parameter."""


def wanted_by(program: Program) -> Sequence[Wanted]:
    return program.layout.slots if program.layout else program.signature.parameters


def flatten(program: Program, arguments: Sequence[Argument]) -> list[Argument]:
    """One checked value for each of the kernel's parameters. Raises TypeError or ValueError."""
    wanted = wanted_by(program)
    if len(wanted) != len(arguments) == len(program.signature.parameters):
        wanted = program.signature.parameters  # an exported kernel's arguments, already flat
    else:
        check_count(program, len(arguments))
    values: list[Argument] = []
    for number, (each, given) in enumerate(zip(wanted, arguments, strict=True), 1):
        label = label_of(program, number, each)
        if not fits(each, given):
            remedy = _remedy(each, given)
            raise TypeError(f"{label} must be {describe(each)}, not {_name(given)}{remedy}")
        follows_strides = isinstance(each, Slot) and each.strided
        if isinstance(given, Array) and given.strides_bytes and not follows_strides:
            raise ValueError(f"{label} is not contiguous in C order; pass a copy")
        values += _expand(given) if isinstance(each, Slot) else [given]
    return values


def check_count(program: Program, count: int) -> None:
    wanted = wanted_by(program)
    if count != len(wanted):
        names = (each.name if isinstance(each, Slot) else describe(each) for each in wanted)
        raise TypeError(
            f"kernel {program.name!r} takes {len(wanted)} arguments ({', '.join(names)}), "
            f"but {count} were given"
        )


def label_of(program: Program, number: int, wanted: Wanted) -> str:
    name = f" ({wanted.name})" if isinstance(wanted, Slot) else ""
    return f"argument {number} of kernel {program.name!r}{name}"


def fits(wanted: Wanted, value: Argument) -> bool:
    if isinstance(wanted, Slot):
        same_place = isinstance(value, Local) == wanted.local
        same_form = isinstance(value, np.generic) == (wanted.dimensions == 0)
        same_type = str(value.dtype) == wanted.dtype
        return same_place and same_form and same_type and len(value.shape) == wanted.dimensions
    if isinstance(value, np.generic):
        return _scalar_fits(wanted, value.dtype)
    if wanted.kind is not (Kind.LOCAL if isinstance(value, Local) else Kind.POINTER):
        return False
    if value.dtype is None or wanted.element in (None, _UNTYPED):
        return True
    if value.dtype.kind == "c":  # a compiler may see only the parts of complex numbers
        return wanted.element == (Kind.FLOAT, value.dtype.itemsize // 2)
    return wanted.element == (_KINDS.get(value.dtype.kind), value.dtype.itemsize)


def describe(wanted: Wanted) -> str:
    if isinstance(wanted, Slot):
        if not wanted.dimensions:
            return f"a scalar of {wanted.dtype}"
        form = "sycl_bench.Local" if wanted.local else "array"
        return f"a {wanted.dimensions}-D {form} of {wanted.dtype}"
    if wanted.is_padded:
        return f"a struct of at most {wanted.size_bytes} bytes"
    if wanted.kind not in (Kind.POINTER, Kind.LOCAL):
        return f"a {8 * wanted.size_bytes}-bit {wanted.kind}"
    memory = "USM memory" if wanted.kind is Kind.POINTER else "a sycl_bench.Local"
    if wanted.element is None or wanted.element == _UNTYPED:
        return memory
    return f"{memory} of {8 * wanted.element[1]}-bit {wanted.element[0]}s"


def _remedy(wanted: Wanted, given: Argument) -> str:
    """A time step such as `0.5 / u.max()` looks like a number, and is an array on the device."""
    if isinstance(given, Array) and not given.shape and fits(wanted, np.zeros(1, given.dtype)[0]):
        return "; fetch its value with .asnumpy()[()]"
    return ""


def _scalar_fits(parameter: Parameter, dtype: np.dtype[Any]) -> bool:
    if dtype.kind not in "iubfcV" or dtype.hasobject:
        return False
    if _KINDS.get(dtype.kind, Kind.STRUCT) is not parameter.kind:
        return False
    spare_bytes = parameter.size_bytes - dtype.itemsize
    return spare_bytes >= 0 if parameter.is_padded else spare_bytes == 0


def _expand(given: Argument) -> Iterator[Argument]:
    """As numba-dpex passes it."""
    if isinstance(given, np.generic):
        yield from (given.real, given.imag) if isinstance(given, np.complexfloating) else (given,)
        return
    assert given.dtype is not None
    shape, item_bytes = given.shape, given.dtype.itemsize
    in_c_order = [item_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = given.strides_bytes if isinstance(given, Array) else None
    yield from (np.int64(math.prod(shape)), np.int64(item_bytes), given)
    yield from map(np.int64, (*shape, *(strides or in_c_order)))


def _name(value: Argument) -> str:
    if isinstance(value, np.generic):
        return f"a scalar of {value.dtype}"
    if value.dtype is None:
        return "raw memory"
    form = "Local" if isinstance(value, Local) else "array"
    return f"a {len(value.shape)}-D {form} of {value.dtype}"
