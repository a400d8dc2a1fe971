"""Checking arguments and ranges against a kernel's signature, which the runtime never does."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sycl_bench.launcher.layout import Slot, array_fields
from sycl_bench.launcher.program import Program
from sycl_bench.launcher.spirv_types import Kind, Parameter

_KINDS = {"i": Kind.INTEGER, "u": Kind.INTEGER, "b": Kind.INTEGER, "f": Kind.FLOAT}
_UNTYPED = (Kind.INTEGER, 1)
_MOST_WORK_ITEMS = 2**31 - 1


@dataclass(frozen=True)
class Array:
    """Contiguous device memory. `source` is whatever the caller knows it by."""

    source: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    """None for raw memory, which may stand for any pointer."""


Argument = Array | np.generic


def flatten(program: Program, arguments: Sequence[Argument]) -> list[Argument]:
    """One checked value for each of the kernel's parameters. Raises TypeError."""
    parameters, layout = program.signature.parameters, program.layout
    labels = [f"argument {n} of kernel {program.name!r}" for n in range(1, len(arguments) + 1)]
    if layout and len(arguments) == len(layout.slots):
        each = zip(layout.slots, arguments, labels, strict=True)
        pairs = [
            (value, label) for slot, given, label in each for value in _expand(slot, given, label)
        ]
    else:
        pairs = list(zip(arguments, labels, strict=True))
    if len(pairs) != len(parameters):
        wanted = [slot.name for slot in layout.slots] if layout else map(_describe, parameters)
        raise TypeError(
            f"kernel {program.name!r} takes {len(layout.slots if layout else parameters)} "
            f"arguments ({', '.join(wanted)}), but {len(arguments)} were given"
        )
    for parameter, (value, label) in zip(parameters, pairs, strict=True):
        if not _fits(parameter, value):
            raise TypeError(f"{label} must be {_describe(parameter)}, not {_name(value)}")
    return [value for value, _ in pairs]


def check_sizes(
    program: Program, global_size: Sequence[int], local_size: Sequence[int]
) -> tuple[int, ...]:
    """The global sizes, then the local ones, in SYCL's order. Raises TypeError or ValueError."""
    whole, group = _sizes("global_size", global_size), _sizes("local_size", local_size)
    if len(whole) != len(group) or any(a % b for a, b in zip(whole, group, strict=True)):
        raise ValueError(f"local_size {group} must divide global_size {whole} in each dimension")
    if math.prod(whole) > _MOST_WORK_ITEMS:
        raise ValueError(f"global_size {whole} is more than {_MOST_WORK_ITEMS:,} work-items")
    if program.layout and (dimensions := program.layout.range_dimensions) != len(whole):
        raise ValueError(f"kernel {program.name!r} was exported for a {dimensions}-D range")
    if program.layout:  # numba-dpex counts its dimensions from the other end
        whole, group = whole[::-1], group[::-1]
    required = program.signature.required_local_size
    if required and required != (*reversed(group), 1, 1)[:3]:
        raise ValueError(f"kernel {program.name!r} needs work-groups of {required[::-1]}")
    return (*whole, *group)


def _sizes(name: str, given: Sequence[int]) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, given))
    except TypeError:
        raise TypeError(f"{name} must be a tuple of whole numbers, not {given!r}") from None
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"{name} must be one to three numbers above 0, not {sizes}")
    return sizes


def _expand(slot: Slot, given: Argument, label: str) -> Iterator[Argument]:
    dimensions = len(given.shape) if isinstance(given, Array) else 0
    if given.dtype is None or str(given.dtype) != slot.dtype or dimensions != slot.dimensions:
        wanted = f"a {slot.dimensions}-D array of" if slot.dimensions else "a numpy scalar of"
        raise TypeError(f"{label} ({slot.name}) must be {wanted} {slot.dtype}, not {_name(given)}")
    before, after = array_fields(given.shape, given.dtype.itemsize) if dimensions else ((), ())
    yield from (*map(np.int64, before), given, *map(np.int64, after))


def _fits(parameter: Parameter, value: Argument) -> bool:
    if value.dtype is None:
        return parameter.kind is Kind.POINTER
    kind = _KINDS.get(value.dtype.kind, Kind.STRUCT)
    if not isinstance(value, Array):
        plain = value.dtype.kind in "iubfcV" and not value.dtype.hasobject
        return plain and (kind, value.dtype.itemsize) == (parameter.kind, parameter.size_bytes)
    elements = (None, _UNTYPED, (kind, value.dtype.itemsize))
    return parameter.kind is Kind.POINTER and parameter.element in elements


def _describe(parameter: Parameter) -> str:
    if parameter.kind is not Kind.POINTER:
        return f"a {8 * parameter.size_bytes}-bit {parameter.kind}"
    if parameter.element is None or parameter.element == _UNTYPED:
        return "USM memory"
    return f"USM memory of {8 * parameter.element[1]}-bit {parameter.element[0]}s"


def _name(value: Argument) -> str:
    if not isinstance(value, Array):
        return f"a scalar of {value.dtype}"
    return "raw memory" if value.dtype is None else f"a {len(value.shape)}-D array of {value.dtype}"
