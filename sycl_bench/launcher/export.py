"""Compiles a `@numba_dpex.kernel` to SPIR-V. It runs in numba-dpex's own environment.

Its arguments are the user's file, the kernel's name, the output file, the range's dimensions and
then `DTYPE:DIMENSIONS` for each of the kernel's arguments.
"""

import inspect
import runpy
import sys
from pathlib import Path
from typing import Any

import dpnp
import numba
import numpy as np
from numba_dpex.core.types.kernel_api.index_space_ids import ItemType, NdItemType

from sycl_bench.errors import UsageError, unknown
from sycl_bench.launcher.layout import Layout, Slot
from sycl_bench.launcher.spirv import read_kernel, rename, with_layout


def export(source: Path, name: str, range_dimensions: int, types: list[tuple[str, int]]) -> bytes:
    sys.path.insert(0, str(source.resolve().parent))
    defined = runpy.run_path(str(source))
    kernels = [
        key for key, value in defined.items() if type(value).__name__ == "SPIRVKernelDispatcher"
    ]
    if name not in kernels:
        raise UsageError(f"{name}: {unknown('@numba_dpex.kernel', name, kernels)}")
    kernel = defined[name]
    names = list(inspect.signature(kernel.py_func).parameters)[1:]
    if len(names) != len(types):
        raise UsageError(
            f"{name} takes {len(names)} arguments after its item ({', '.join(names)}), "
            f"but {len(types)} --arg were given"
        )
    # The item only decides which methods type-check, so either launches as an nd_range.
    arguments = [_numba_type(*each) for each in types]
    try:
        result = kernel.get_compile_result(numba.void(ItemType(range_dimensions), *arguments))
    except numba.TypingError:
        result = kernel.get_compile_result(numba.void(NdItemType(range_dimensions), *arguments))
    module = result.kernel_device_ir_module
    spirv = rename(bytes(module.kernel_bitcode), module.kernel_name, name)
    slots = tuple(Slot(argument, *each) for argument, each in zip(names, types, strict=True))
    read_kernel(spirv, name)
    return with_layout(spirv, Layout(range_dimensions, slots).dump())


def _numba_type(dtype: str, dimensions: int) -> Any:
    if dimensions == 0:
        return numba.from_dtype(np.dtype(dtype))
    return numba.typeof(dpnp.empty((2,) * dimensions, dtype=dtype))


def main(source: str, name: str, output: str, range_dimensions: str, *arguments: str) -> None:
    types = [(dtype, int(count)) for dtype, count in (each.split(":") for each in arguments)]
    try:
        Path(output).write_bytes(export(Path(source), name, int(range_dimensions), types))
    except UsageError as error:
        sys.exit(str(error))
    except Exception as error:  # whatever the user's file or numba raises
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
