"""A launch's arguments and range, checked against the kernel, since the runtime never does that."""

import math
import operator
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sycl_bench.launcher.layout import Slot
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.launcher.spirv_types import Parameter, ParameterKind

_MOST_BYTES = 2**31 - 1
_MOST_WORK_ITEMS = 2**31 - 1


@dataclass(frozen=True, init=False)
class Local:
    """An array that the work-items of each work-group share, such as `Local(64, "float64")`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _packed: bytes = field(repr=False, compare=False)
    """The size, element type and shape, as native/arguments.hpp reads them."""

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


_KINDS = {
    "i": ParameterKind.INTEGER,
    "u": ParameterKind.INTEGER,
    "b": ParameterKind.INTEGER,
    "f": ParameterKind.FLOAT,
}
_UNTYPED = (ParameterKind.INTEGER, 1)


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


def wanted_by(program: KernelProgram) -> Sequence[Wanted]:
    return program.layout.slots if program.layout else program.signature.parameters


def flatten(program: KernelProgram, arguments: Sequence[Argument]) -> list[Argument]:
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


def check_count(program: KernelProgram, count: int) -> None:
    wanted = wanted_by(program)
    if count != len(wanted):
        names = (each.name if isinstance(each, Slot) else describe(each) for each in wanted)
        raise TypeError(
            f"kernel {program.name!r} takes {len(wanted)} arguments ({', '.join(names)}), "
            f"but {count} were given"
        )


def label_of(program: KernelProgram, number: int, wanted: Wanted) -> str:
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
    if wanted.kind is not (
        ParameterKind.LOCAL if isinstance(value, Local) else ParameterKind.POINTER
    ):
        return False
    if value.dtype is None or wanted.element in (None, _UNTYPED):
        return True
    if value.dtype.kind == "c":  # a compiler may see only the parts of complex numbers
        return wanted.element == (ParameterKind.FLOAT, value.dtype.itemsize // 2)
    return wanted.element == (_KINDS.get(value.dtype.kind), value.dtype.itemsize)


def describe(wanted: Wanted) -> str:
    if isinstance(wanted, Slot):
        if not wanted.dimensions:
            return f"a scalar of {wanted.dtype}"
        form = "sycl_bench.Local" if wanted.local else "array"
        return f"a {wanted.dimensions}-D {form} of {wanted.dtype}"
    if wanted.is_padded:
        return f"a struct of at most {wanted.size_bytes} bytes"
    if wanted.kind not in (ParameterKind.POINTER, ParameterKind.LOCAL):
        return f"a {8 * wanted.size_bytes}-bit {wanted.kind}"
    memory = "USM memory" if wanted.kind is ParameterKind.POINTER else "a sycl_bench.Local"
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
    if _KINDS.get(dtype.kind, ParameterKind.STRUCT) is not parameter.kind:
        return False
    spare_bytes = parameter.size_bytes - dtype.itemsize
    return spare_bytes >= 0 if parameter.is_padded else spare_bytes == 0


def _expand(given: Argument) -> Iterator[Argument]:
    """The parameters that numba-dpex makes of one argument."""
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


def checked(program: KernelProgram, queue: Any, given: Sequence[Any]) -> list[Argument]:
    """`flatten` for a caller's own objects, which must also suit `queue`."""
    values = flatten(program, [_argument(each, queue, n) for n, each in enumerate(given, 1)])
    local_bytes = sum(each.size_bytes for each in values if isinstance(each, Local))
    if local_bytes and local_bytes > (most_bytes := queue.sycl_device.local_mem_size):
        raise ValueError(
            f"{local_bytes:,} bytes of local memory are over the device's {most_bytes:,}"
        )
    return values


def as_bytes(value: Argument) -> bytes:
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, Local):
        return np.uint64(value.size_bytes).tobytes()
    return np.uint64(address_of(value.source)).tobytes()


def address_of(memory: Any) -> int:
    interface = memory.__sycl_usm_array_interface__
    offset = interface.get("offset", 0) * np.dtype(interface["typestr"]).itemsize
    return int(interface["data"][0] + offset)


def _argument(value: Any, queue: Any, number: int) -> Argument:
    if isinstance(value, np.generic | Local):
        return value
    if not hasattr(value, "__sycl_usm_array_interface__"):
        raise TypeError(
            f"argument {number} must be a dpnp array, dpctl USM memory or a numpy scalar, "
            f"not {type(value).__module__}.{type(value).__name__}{_conversion_remedy(value)}"
        )
    from dpctl.memory import as_usm_memory

    interface = value.__sycl_usm_array_interface__
    shape = tuple(interface["shape"])
    memory = as_usm_memory(value) if math.prod(shape) else value
    if memory.sycl_context != queue.sycl_context:
        raise ValueError(f"argument {number} is memory of another context than the queue's")
    on_device = math.prod(shape) and memory.get_usm_type() == "device"
    if on_device and memory.sycl_device != queue.sycl_device:
        raise ValueError(f"argument {number} is memory of another device than the queue's")
    if not hasattr(value, "dtype"):
        return Array(value, shape, None)
    dtype = np.dtype(value.dtype)
    if value.flags.c_contiguous:
        return Array(value, shape, dtype)
    return Array(value, shape, dtype, tuple(dtype.itemsize * each for each in interface["strides"]))


def _conversion_remedy(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "; copy it with dpnp.asarray" if value.ndim else "; take its value with [()]"
    return "; give its size, as in numpy.int32(1)" if isinstance(value, int | float) else ""


@dataclass(frozen=True)
class Range:
    """A launch's global and work-group sizes, in SYCL's order of dimensions."""

    whole: tuple[int, ...]
    group: tuple[int, ...] | None
    """None leaves the work-groups to the driver."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """As native/user_kernel.hpp takes them."""
        return (*self.whole, *(self.group or [0] * len(self.whole)))


def check_range(
    program: KernelProgram, global_size: Sequence[int], local_size: Sequence[int] | None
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
