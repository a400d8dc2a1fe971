"""Compiles a `@numba_dpex.kernel` to SPIR-V. It runs in numba-dpex's own environment.

Its arguments are the user's file, the kernel's name, an output folder, and a layout whose
arguments have no names yet and whose range has 0 dimensions if the user gave none. It writes
`kernel.spv` on success, and any error or warning to `message`, since the user's file may print.

It reads numba-dpex's private compile result, which has no public equivalent.
"""

import inspect
import re
import runpy
import sys
import traceback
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
from sycl_bench.launcher.layout import ArgumentLayout, Slot
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.launcher.spirv import rename, with_layout

_WRONG_ITEM = re.compile(r"Unknown attribute '\w+' of type (Nd)?Item")
_DIMENSION_READ = re.compile(
    r"(?:extractelement <3 x i64> \S+|@__spirv_BuiltIn\w+, i\d+ 0), i\d+ (\d|%)"
)
"""In optimised LLVM IR, a read of an id or a size. The dimension is `%` if it is a variable."""
_ARRAY_TYPE = re.compile(r"\w+\(dtype=(\w+), ndim=(\d+)[^()]*\)")


def export(source: Path, name: str, layout: ArgumentLayout) -> tuple[bytes, str]:
    """The module, and a warning if there is one."""
    kernel = _find_kernel(source, name)
    names = list(inspect.signature(kernel.py_func).parameters)[1:]
    if len(names) != len(layout.slots):
        raise UsageError(
            f"{name} takes {len(names)} arguments after its item ({', '.join(names)}), "
            f"but {len(layout.slots)} --arg were given"
        )
    compiled = _compile(kernel, layout.range_dimensions or 1, layout.slots)
    dimensions, warning = _range_dimensions(compiled, name, layout.range_dimensions)
    if dimensions != (layout.range_dimensions or 1):  # Linear ids depend on the dimensions.
        compiled = _compile(kernel, dimensions, layout.slots)
    module = compiled.kernel_device_ir_module
    spirv = rename(bytes(module.kernel_bitcode), module.kernel_name, name)
    slots = tuple(replace(slot, name=arg) for slot, arg in zip(layout.slots, names, strict=True))
    exported = with_layout(spirv, ArgumentLayout(dimensions, slots).dump())
    KernelProgram.read(exported, name)
    return exported, warning


def _find_kernel(source: Path, name: str) -> Any:
    sys.path.insert(0, str(source.resolve().parent))
    defined = runpy.run_path(str(source))
    kernels = [
        key for key, value in defined.items() if type(value).__name__ == "SPIRVKernelDispatcher"
    ]
    if name not in kernels:
        raise UsageError(f"{name}: {unknown('@numba_dpex.kernel', name, kernels)}")
    return defined[name]


def _range_dimensions(compiled: Any, name: str, given: int) -> tuple[int, str]:
    """The given number, checked against the ids that the kernel reads, or else found from them."""
    read = set(_DIMENSION_READ.findall(compiled.library.get_llvm_str()))
    needed = 1 + max(map(int, read - {"%"}), default=0)
    if 0 < given < needed:
        raise UsageError(
            f"{name} reads dimension {needed - 1} of its range, so the range is {needed}-D, "
            f"not {given}-D; leave out --dimensions"
        )
    warning = ""
    if "%" in read and not given:
        warning = f"{name} chooses a dimension at run time; give --dimensions if not {needed}"
    elif "%" not in read and given > needed:
        warning = f"{name} reads no dimension above {needed - 1}, so a {given}-D range repeats work"
    return given or needed, warning


def _compile(kernel: Any, range_dimensions: int, slots: tuple[Slot, ...]) -> Any:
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
    raise next((error for error in errors if not _WRONG_ITEM.search(str(error))), errors[-1])


def _numba_type(slot: Slot) -> Any:
    dtype, shape = np.dtype(slot.dtype), (2,) * slot.dimensions
    if slot.local:
        return numba.typeof(LocalAccessor(shape, dtype))
    if not shape:
        return numba.from_dtype(dtype)
    if slot.strided:
        return numba.typeof(dpnp.empty((*shape[1:], 4), dtype=dtype)[..., ::2])
    return numba.typeof(dpnp.empty(shape, dtype=dtype))


def _explain(error: BaseException, source: str) -> str:
    """The cause, and then the line of the user's code."""
    if isinstance(error, numba.core.errors.NumbaError):
        cause = _numba_cause(str(error))
        places = [(error.loc.filename, error.loc.line)] if error.loc else []
    else:
        cause = f"{type(error).__name__}: {error}"
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames if frame.filename == source]
    return "".join([cause, *(f"\n  at {file}, line {line}" for file, line in places[-1:])])


def _numba_cause(message: str) -> str:
    """numba begins with its pipeline, and buries the cause in a list of candidate overloads."""
    message = _ARRAY_TYPE.sub(lambda found: f"{found[1]}[{','.join(':' * int(found[2]))}]", message)
    if found := re.search(r"(cannot index \S+ with \d+ indices)", message):
        return f"{found[1]}; give each --arg one colon for each dimension of its array"
    if "arg mismatch: i64 addrspace(1)* != i64*" in message:
        return "numba-dpex cannot compile a slice of an array; does an --arg have too many colons?"
    if found := re.search(r"for signature:\s+>>> (.*)", message):
        return f"numba-dpex has no {found[1]}; check the type of each --arg"
    lines = (line for line in message.splitlines() if line and not line.startswith("Failed in "))
    return next(lines, message)


def main(source: str, name: str, folder: str, unnamed_layout: str) -> None:
    try:
        spirv, message = export(Path(source), name, ArgumentLayout.parse(unnamed_layout))
        Path(folder, "kernel.spv").write_bytes(spirv)
    except UsageError as error:
        message = str(error)
    except (Exception, SystemExit) as error:  # whatever the user's file or numba raises
        message = _explain(error, source)
    Path(folder, "message").write_text(message, errors="replace")


if __name__ == "__main__":
    main(*sys.argv[1:])
