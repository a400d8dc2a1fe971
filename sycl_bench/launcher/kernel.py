"""`Kernel`: a user's SPIR-V kernel, checked and made ready for a dpctl queue."""

import math
import os
import sys
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from sycl_bench.launcher.arguments import Array, Range, as_bytes, check_range, checked
from sycl_bench.launcher.forks import check_not_child
from sycl_bench.launcher.launch import Bound, Launch, make_launch
from sycl_bench.launcher.prepared import native_signature
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.launcher.spirv_module import read_spirv_file
from sycl_bench.launcher.trial import try_on_driver

_UNORDERED = (
    "the queue is out-of-order, so these launches may overlap each other and dpnp's work. "
    "Use Kernel.prepare, an in-order queue or events=True; if it is meant, pass unordered=True"
)


class Kernel:
    """One entry point of a SPIR-V module. Make it with `Kernel.from_spirv`."""

    def __init__(self, program: KernelProgram) -> None:
        self._program = program
        self._has_warned = False

    @classmethod
    def from_spirv(cls, data: bytes | str | os.PathLike[str], name: str) -> "Kernel":
        """Read kernel `name` from SPIR-V bytes or a file. Raises SpirvError, a ValueError."""
        if isinstance(data, str | os.PathLike):
            data = read_spirv_file(data)
        if not isinstance(data, bytes | bytearray | memoryview) or not isinstance(name, str):
            raise TypeError("from_spirv takes SPIR-V bytes or a path, and the kernel's name")
        return cls(KernelProgram.read(bytes(data), name))

    def prepare(
        self,
        queue: Any,
        global_size: int | Sequence[int],
        local_size: int | Sequence[int] | None = None,
    ) -> Launch:
        """Fix the range, and return the call that launches the kernel on its own arguments.

        Those are dpnp arrays, dpctl USM memory, `Local`s, numpy scalars and Python numbers. On any
        queue, launches run in the order of the calls, and in order with dpnp's work on the arrays.
        """
        _check_queue(queue)
        space = self._range(queue, _as_sizes(global_size), _as_sizes(local_size))
        try_on_driver(self._program, queue.sycl_device)
        return make_launch(self._program, queue, space, native_signature(self._program, queue))

    def bind(
        self,
        queue: Any,
        args: Sequence[Any],
        global_size: Sequence[int],
        local_size: Sequence[int] | None = None,
        no_handler: bool = True,
        *,
        events: bool = False,
        unordered: bool = False,
    ) -> Launch:
        """Fix the arguments and the range, and return the call that launches the kernel.

        `args` are dpnp arrays, dpctl USM memory, `Local`s and numpy scalars. Work that is pending
        on the arrays' own queues is waited for, once. With `events`, the call takes `depends` and
        returns a `dpctl.SyclEvent`. Without, an out-of-order queue draws a warning unless
        `unordered` is set. Anything that does not fit raises TypeError or ValueError.
        """
        _check_queue(queue)
        if not isinstance(args, list | tuple):
            raise TypeError(f"args must be a list or a tuple, not {type(args).__name__}")
        values = checked(self._program, queue, args)
        space = self._range(queue, global_size, local_size)
        try_on_driver(self._program, queue.sycl_device)
        if not (queue.is_in_order or events or unordered or self._has_warned):
            warnings.warn(_UNORDERED, RuntimeWarning, stacklevel=2)
            self._has_warned = True

        arrays = [value.source for value in values if isinstance(value, Array)]
        for own_queue in {array.sycl_queue for array in arrays if hasattr(array, "sycl_queue")}:
            own_queue.wait()
        block = self._program.pack([as_bytes(value) for value in values])
        return make_launch(
            self._program, queue, space, Bound(block, arrays, bool(no_handler), events)
        )

    def _range(
        self, queue: Any, global_size: Sequence[int], local_size: Sequence[int] | None
    ) -> Range:
        space = check_range(self._program, global_size, local_size)
        most_items = queue.sycl_device.max_work_group_size
        if math.prod(space.group or ()) > most_items:
            raise ValueError(f"local_size is over the device's {most_items} items")
        return space


def _check_queue(queue: Any) -> None:
    check_not_child()
    dpctl = sys.modules.get("dpctl")
    if dpctl is None or not isinstance(queue, dpctl.SyclQueue):
        raise TypeError(f"queue must be a dpctl.SyclQueue, not {type(queue).__name__}")


def _as_sizes(given: Any) -> Any:
    return (given,) if isinstance(given, Integral) else given
