"""`Kernel`: a user's SPIR-V kernel, checked and bound to a dpctl queue."""

import math
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from sycl_bench.launcher.arguments import Argument, Array, check_sizes, flatten
from sycl_bench.launcher.launch import Launch, make_launch
from sycl_bench.launcher.program import Program, pack
from sycl_bench.launcher.spirv_file import read_spirv_file
from sycl_bench.launcher.trial import try_on_driver


class Kernel:
    """One entry point of a SPIR-V module. Make it with `Kernel.from_spirv`."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @classmethod
    def from_spirv(cls, data: bytes | str | os.PathLike[str], name: str) -> "Kernel":
        """Read kernel `name` from SPIR-V bytes or a file. Raises SpirvError, a ValueError."""
        if isinstance(data, str | os.PathLike):
            data = read_spirv_file(data)
        if not isinstance(data, bytes | bytearray | memoryview) or not isinstance(name, str):
            raise TypeError("from_spirv takes SPIR-V bytes or a path, and the kernel's name")
        return cls(Program.read(bytes(data), name))

    def bind(
        self,
        queue: Any,
        args: Sequence[Any],
        global_size: Sequence[int],
        local_size: Sequence[int],
        no_handler: bool = True,
        *,
        events: bool = False,
    ) -> Launch:
        """Fix the arguments and the range, and return the call that launches the kernel.

        `args` are dpnp arrays, dpctl USM memory and numpy scalars. Work that is pending on the
        arrays' own queues is waited for, once. With `events`, the call takes `depends` and
        returns a `dpctl.SyclEvent`. Anything that does not fit raises TypeError or ValueError.
        """
        dpctl = sys.modules.get("dpctl")
        if dpctl is None or not isinstance(queue, dpctl.SyclQueue):
            raise TypeError(f"queue must be a dpctl.SyclQueue, not {type(queue).__name__}")
        if not isinstance(args, list | tuple):
            raise TypeError(f"args must be a list or a tuple, not {type(args).__name__}")
        given = [_argument(value, queue, number) for number, value in enumerate(args, 1)]
        values = flatten(self._program, given)
        sizes = check_sizes(self._program, global_size, local_size)
        device = queue.sycl_device
        if math.prod(sizes[len(sizes) // 2 :]) > device.max_work_group_size:
            raise ValueError(f"local_size is over the device's {device.max_work_group_size} items")
        try_on_driver(self._program, device)

        arrays = [value.source for value in given if isinstance(value, Array)]
        for own_queue in {array.sycl_queue for array in arrays if hasattr(array, "sycl_queue")}:
            own_queue.wait()
        block = pack([_bytes(value) for value in values])
        return make_launch(self._program, queue, arrays, block, sizes, bool(no_handler), events)


def _argument(value: Any, queue: Any, number: int) -> Argument:
    if isinstance(value, np.generic):
        return value
    if not hasattr(value, "__sycl_usm_array_interface__"):
        hint = "; give its size, as in numpy.int32(1)" if isinstance(value, int | float) else ""
        raise TypeError(
            f"argument {number} must be a dpnp array, dpctl USM memory or a numpy scalar, "
            f"not {type(value).__module__}.{type(value).__name__}{hint}"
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
    if not value.flags.c_contiguous:
        raise ValueError(f"argument {number} is not contiguous in C order; pass a copy")
    return Array(value, shape, np.dtype(value.dtype))


def _bytes(value: Argument) -> bytes:
    if not isinstance(value, Array):
        return value.tobytes()
    interface = value.source.__sycl_usm_array_interface__
    offset = interface.get("offset", 0) * np.dtype(interface["typestr"]).itemsize
    return np.uint64(interface["data"][0] + offset).tobytes()
