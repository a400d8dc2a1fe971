"""Compiles a `@numba_dpex.kernel` to SPIR-V. It runs in numba-dpex's own environment.

Its arguments are the user's file, the kernel's name, the output file, and a layout whose
arguments have no names yet.
"""

import inspect
import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import dpnp
import numba
import numba_dpex
import numpy as np
from numba_dpex.core.types.kernel_api.index_space_ids import ItemType, NdItemType
from numba_dpex.kernel_api import LocalAccessor

from sycl_bench.errors import UsageError, unknown
from sycl_bench.launcher.layout import Layout, Slot
from sycl_bench.launcher.program import Program
from sycl_bench.launcher.spirv import rename, with_layout

_WRONG_ITEM = re.compile(r"Unknown attribute '\w+' of type (Nd)?Item")


def export(source: Path, name: str, range_dimensions: int, slots: list[Slot]) -> bytes:
    sys.path.insert(0, str(source.resolve().parent))
    defined = runpy.run_path(str(source))
    kernels = [
        key for key, value in defined.items() if type(value).__name__ == "SPIRVKernelDispatcher"
    ]
    if name not in kernels:
        raise UsageError(f"{name}: {unknown('@numba_dpex.kernel', name, kernels)}")
    kernel = defined[name]
    names = list(inspect.signature(kernel.py_func).parameters)[1:]
    if len(names) != len(slots):
        raise UsageError(
            f"{name} takes {len(names)} arguments after its item ({', '.join(names)}), "
            f"but {len(slots)} --arg were given"
        )
    module = _compile(kernel, range_dimensions, slots).kernel_device_ir_module
    spirv = rename(bytes(module.kernel_bitcode), module.kernel_name, name)
    named = tuple(replace(slot, name=each) for slot, each in zip(slots, names, strict=True))
    exported = with_layout(spirv, Layout(range_dimensions, named).dump())
    Program.read(exported, name)
    return exported


def _compile(kernel: Any, range_dimensions: int, slots: list[Slot]) -> Any:
    # `call_kernel` is a dpjit function, and compiling one loads what kernels need too.
    numba_dpex.dpjit(lambda: None)()
    # A kernel that was declared with signatures refuses any other, so a fresh one is compiled.
    kernel = type(kernel)(kernel.py_func, targetoptions=dict(kernel.targetoptions))
    arguments = [_numba_type(slot) for slot in slots]
    # The item only decides which methods type-check, so either launches as an nd_range.
    errors = []
    for item in (ItemType, NdItemType):
        try:
            return kernel.get_compile_result(numba.void(item(range_dimensions), *arguments))
        except numba.TypingError as error:
            errors.append(error)
    # The wrong kind of item fails at its first method, and hides the kernel's real fault.
    raise next((each for each in errors if not _WRONG_ITEM.search(str(each))), errors[-1])


def _numba_type(slot: Slot) -> Any:
    dtype, shape = np.dtype(slot.dtype), (2,) * slot.dimensions
    if slot.local:
        return numba.typeof(LocalAccessor(shape, dtype))
    if not shape:
        return numba.from_dtype(dtype)
    if slot.strided:
        return numba.typeof(dpnp.empty((*shape[1:], 4), dtype=dtype)[..., ::2])
    return numba.typeof(dpnp.empty(shape, dtype=dtype))


def main(source: str, name: str, output: str, unnamed_layout: str) -> None:
    layout = Layout.parse(unnamed_layout)
    try:
        spirv = export(Path(source), name, layout.range_dimensions, list(layout.slots))
        Path(output).write_bytes(spirv)
    except UsageError as error:
        sys.exit(str(error))
    except Exception as error:  # whatever the user's file or numba raises
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
