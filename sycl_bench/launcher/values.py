"""A caller's objects as arguments: what they are, where they live, and their bytes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sycl_bench.launcher.arguments import Argument, Array, Local, flatten
from sycl_bench.launcher.program import Program


def checked(program: Program, queue: Any, given: Sequence[Any]) -> list[Argument]:
    """One value for each of the kernel's parameters. Raises TypeError or ValueError."""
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
            f"not {type(value).__module__}.{type(value).__name__}{_remedy(value)}"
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


def _remedy(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "; copy it with dpnp.asarray" if value.ndim else "; take its value with [()]"
    return "; give its size, as in numpy.int32(1)" if isinstance(value, int | float) else ""
