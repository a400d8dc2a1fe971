"""The rules by which native code checks a prepared launch's arguments, and the errors for them.

The rules are worked out from the checks that `bind` makes, so the two cannot disagree.
"""

import cmath
import ctypes
from collections.abc import Iterator, Sequence
from ctypes import c_bool, c_int64, c_uint8, c_uint64, py_object
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from sycl_bench.launcher.arguments import (
    Array,
    Local,
    Wanted,
    check_count,
    checked,
    describe,
    fits,
    label_of,
    wanted_by,
)
from sycl_bench.launcher.dpctl_api import learn_array_type
from sycl_bench.launcher.layout import Slot
from sycl_bench.launcher.program import KernelProgram, parameters_of
from sycl_bench.launcher.spirv_types import ParameterKind

_NUMBERS = [np.dtype(code) for code in "?bBhHiIlLqQefdFD"]


class _Kind(IntEnum):
    MEMORY = 0
    LOCAL = 1
    INTEGER = 2
    REAL = 3
    COMPLEX = 4
    STRUCTURE = 5


class _Rule(ctypes.Structure):
    """Mirrors native/arguments.hpp."""

    _fields_ = (
        ("kind", c_int64),
        ("offset", c_int64),
        ("size_bytes", c_int64),
        ("element_bytes", c_uint8 * 32),
        ("dimensions", c_int64),
        ("strided", c_bool),
        ("padded", c_bool),
        ("least", c_int64),
        ("most", c_uint64),
        ("scalar_types", py_object),
    )


class NativeSignature(ctypes.Structure):
    """Mirrors native/launcher.cpp."""

    _fields_ = (
        ("rules", ctypes.POINTER(_Rule)),
        ("count", c_int64),
        ("most_local_bytes", c_uint64),
        ("recheck", py_object),
    )


def native_signature(program: KernelProgram, queue: Any) -> NativeSignature:
    rules = list(_rules(program))
    return NativeSignature(
        (_Rule * len(rules))(*rules),
        len(rules),
        queue.sycl_device.local_mem_size,
        partial(_recheck, program, queue),
    )


def _rules(program: KernelProgram) -> Iterator[_Rule]:
    first = 0
    for wanted in wanted_by(program):
        rule = _Rule(offset=program.offsets[first])
        if isinstance(wanted, Slot):
            rule.dimensions, rule.strided = wanted.dimensions, wanted.strided
            rule.size_bytes = np.dtype(wanted.dtype).itemsize
            first += len(list(parameters_of(wanted)))
        else:
            rule.size_bytes, rule.padded = wanted.size_bytes, wanted.is_padded
            first += 1
        _allow(rule, wanted)
        yield rule


def _allow(rule: _Rule, wanted: Wanted) -> None:
    shape = (1,) * max(rule.dimensions, 1)
    dtypes = [*_NUMBERS, np.dtype((np.void, rule.size_bytes))]
    arrays = [each for each in dtypes if fits(wanted, Array(None, shape, each))]
    local_arrays = [each for each in dtypes if fits(wanted, Local(shape, each))]
    for each in arrays + local_arrays:
        rule.element_bytes[each.num] = min(each.itemsize, 255)
    scalars = (each.type for each in dtypes if fits(wanted, np.zeros(1, each)[0]))
    rule.scalar_types = frozenset(scalars)
    number = _number_type(wanted)
    if arrays or local_arrays:
        rule.kind = _Kind.MEMORY if arrays else _Kind.LOCAL
    elif number is None:
        rule.kind = _Kind.STRUCTURE
    elif number.kind in "fc":
        rule.kind = _Kind.REAL if number.kind == "f" else _Kind.COMPLEX
    else:
        rule.kind = _Kind.INTEGER
        rule.least, rule.most = _bounds(wanted, number)


def _number_type(wanted: Wanted) -> np.dtype[Any] | None:
    """What a Python number becomes, if one may stand here."""
    if isinstance(wanted, Slot):
        return None if wanted.dimensions else np.dtype(wanted.dtype)
    code = (
        "c"
        if wanted.is_complex
        else {ParameterKind.INTEGER: "u", ParameterKind.FLOAT: "f"}.get(wanted.kind)
    )
    return np.dtype(f"{code}{wanted.size_bytes}") if code else None


def _bounds(wanted: Wanted, dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype.kind == "b":
        return 0, 1
    limits = np.iinfo(dtype)
    # SPIR-V does not say whether a parameter has a sign.
    return limits.min if isinstance(wanted, Slot) else -(2 ** (limits.bits - 1)), limits.max


def _recheck(program: KernelProgram, queue: Any, given: Sequence[Any]) -> tuple[Any, ...]:
    """Raise what is wrong with the arguments, or give them in the types that native code reads."""
    check_count(program, len(given))
    values = list(given)
    for index, (wanted, value) in enumerate(zip(wanted_by(program), given, strict=True)):
        if isinstance(value, int | float | complex) and not isinstance(value, np.generic):
            values[index] = _converted(value, wanted, label_of(program, index + 1, wanted))
    checked(program, queue, values)
    return tuple(map(_plain, values))


def _converted(value: complex, wanted: Wanted, label: str) -> Any:
    """A Python number as the numpy scalar that `wanted` takes."""
    dtype = _number_type(wanted)
    kinds = "iubfc" if isinstance(value, int) else "fc" if isinstance(value, float) else "c"
    if dtype is None or dtype.kind not in kinds:
        raise TypeError(f"{label} must be {describe(wanted)}, not a Python {type(value).__name__}")
    too_large = OverflowError(f"{label} must be {describe(wanted)}, which cannot hold that number")
    if isinstance(value, int) and dtype.kind in "iub":
        least, most = _bounds(wanted, dtype)
        if not least <= value <= most:
            raise too_large
        return np.uint64(value % 2**64).astype(dtype)
    try:
        with np.errstate(over="ignore"):
            converted = dtype.type(value)
        if cmath.isfinite(value) and not np.isfinite(converted):
            raise too_large
    except OverflowError:
        raise too_large from None
    return converted


def _plain(value: Any) -> Any:
    if isinstance(value, Local):
        return Local(value.shape, value.dtype)
    if isinstance(value, np.void):
        return np.void(value.tobytes())
    if isinstance(value, np.generic):
        return value.dtype.type(value)
    from dpctl.memory import _memory, as_usm_memory

    if isinstance(value, _memory._Memory) or learn_array_type(value):
        return value
    return as_usm_memory(value)
