"""Read a kernel's signature from SPIR-V, rename kernels, and keep a note in a module."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile

from sycl_bench.errors import unknown
from sycl_bench.launcher.spirv_module import (
    Instruction,
    Op,
    SpirvError,
    SpirvModule,
    damaged,
    parse,
    text_words,
)
from sycl_bench.launcher.spirv_types import Parameter, Types, with_sized_structs

_NOTE_PREFIX = "sycl-bench:"
_LINKAGE = 41
_LOCAL_SIZE, _LOCAL_SIZE_ID = 17, 38
_METADATA = ("kernel_arg_type", "kernel_arg_type_qual")
"""llvm-spirv keeps these as strings of the form `KEY.KERNEL.VALUES`."""
_BEFORE_DEBUG = frozenset(
    {Op.CAPABILITY, Op.EXTENSION, Op.EXT_INST_IMPORT, Op.MEMORY_MODEL, Op.ENTRY_POINT}
    | {Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID}
)


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    required_local_size: tuple[int, int, int] | None = None
    """In OpenCL's order, x first. A SYCL range lists the same numbers in reverse."""
    layout: str | None = None
    """The note that `with_layout` stored."""


def kernel_names(data: bytes) -> list[str]:
    return list(parse(data).kernels())


def read_kernel(data: bytes, name: str) -> Signature:
    module = parse(data)
    function = _function_of(module, name)
    types = Types(module)
    names = {each.word(0): each.text(1) for each in module.all(Op.NAME)}
    parameters = []
    for number, (type_id, value) in enumerate(_parameters(module, types, function), start=1):
        label = f" ({names[value]!r})" if value in names else ""
        parameters.append(types.parameter(type_id, f"parameter {number}{label} of kernel {name!r}"))
    notes = (each.text(0) for each in module.instructions if _is_note(each))
    layout = next((note.removeprefix(_NOTE_PREFIX) for note in notes), None)
    return Signature(tuple(parameters), _required_local_size(module, types, function), layout)


def rename(data: bytes, old: str, new: str) -> bytes:
    """The module with kernel `old` exposed as `new`."""
    module = parse(data)
    _function_of(module, old)
    if not new:
        raise SpirvError("a kernel's name cannot be empty")
    linked = (each.text(2) for each in module.all(Op.DECORATE) if each.word(1) == _LINKAGE)
    if new != old and new in {*module.kernels(), *linked}:
        raise SpirvError(f"cannot rename kernel {old!r}: the module already uses the name {new!r}")
    return _renamed(module, {old: new}).encode()


def isolate(data: bytes, name: str) -> tuple[bytes, str]:
    """The module with kernel names that no other module has, and the new name of `name`.

    The runtime finds kernels by name across a whole process. The layout note is removed first, so
    it has no effect on the names. Structs behind untyped pointers get their size.
    """
    module = _without_note(parse(data))
    _function_of(module, name)
    digest = hashlib.sha256(module.encode()).hexdigest()[:24]
    names = {
        old: "_".join(["k", *re.findall("[A-Za-z0-9]+", old[:40]), digest, str(index)])
        for index, old in enumerate(module.kernels())
    }
    return with_sized_structs(_renamed(module, names)).encode(), names[name]


def with_layout(data: bytes, layout: str) -> bytes:
    """The module with `layout` as its one note, in the debug section, which drivers ignore."""
    module = _without_note(parse(data))
    head = tuple(takewhile(lambda each: each.op in _BEFORE_DEBUG, module.instructions))
    note = Instruction(Op.SOURCE_EXTENSION, text_words(_NOTE_PREFIX + layout))
    return replace(module, instructions=(*head, note, *module.instructions[len(head) :])).encode()


def _function_of(module: SpirvModule, name: str) -> int:
    kernels = module.kernels()
    if name not in kernels:
        raise SpirvError(f"{name!r}: {unknown('kernel', name, kernels)}")
    return kernels[name]


def _parameters(module: SpirvModule, types: Types, function: int) -> list[tuple[int, int]]:
    """The type and id of each parameter."""
    code = dropwhile(
        lambda each: each.op != Op.FUNCTION or each.word(1) != function,
        module.all(Op.FUNCTION, Op.FUNCTION_PARAMETER, Op.LABEL),
    )
    declared = types.parameter_types(next(code).word(3))
    found = [
        (each.word(0), each.word(1))
        for each in takewhile(lambda each: each.op == Op.FUNCTION_PARAMETER, code)
    ]
    if declared != tuple(type_id for type_id, _ in found):
        raise damaged("a kernel's parameters do not match its type")
    return found


def _required_local_size(
    module: SpirvModule, types: Types, function: int
) -> tuple[int, int, int] | None:
    for each in module.all(Op.EXECUTION_MODE, Op.EXECUTION_MODE_ID):
        if each.word(0) == function and each.word(1) in (_LOCAL_SIZE, _LOCAL_SIZE_ID):
            x, y, z = (each.word(index) for index in (2, 3, 4))
            if each.word(1) == _LOCAL_SIZE_ID:
                x, y, z = (types.constants.get(constant, 0) for constant in (x, y, z))
            if not (x and y and z):
                raise SpirvError("the kernel's required local size is not three positive constants")
            return x, y, z
    return None


def _is_note(each: Instruction) -> bool:
    return each.op == Op.SOURCE_EXTENSION and each.text(0).startswith(_NOTE_PREFIX)


def _without_note(module: SpirvModule) -> SpirvModule:
    kept = tuple(each for each in module.instructions if not _is_note(each))
    return replace(module, instructions=kept)


def _renamed(module: SpirvModule, names: Mapping[str, str]) -> SpirvModule:
    return replace(module, instructions=tuple(_rename_each(module, names)))


def _rename_each(module: SpirvModule, names: Mapping[str, str]) -> Iterator[Instruction]:
    # llvm-spirv emits a kernel as a wrapper and an exported function of the same name. A driver
    # joins the two by that name, so every place that carries it must change together.
    functions = {each.word(1) for each in module.all(Op.FUNCTION)}
    longest_first = sorted(module.kernels(), key=len, reverse=True)
    for each in module.instructions:
        if each.op == Op.STRING:
            yield each.with_text(1, _rename_metadata(each.text(1), longest_first, names))
        elif (index := _name_operand(each, functions)) and each.text(index) in names:
            yield each.with_text(index, names[each.text(index)])
        else:
            yield each


def _name_operand(each: Instruction, functions: set[int]) -> int | None:
    if each.op == Op.NAME and each.word(0) in functions:
        return 1
    if each.op == Op.ENTRY_POINT or (each.op == Op.DECORATE and each.word(1) == _LINKAGE):
        return 2
    return None


def _rename_metadata(text: str, longest_first: list[str], names: Mapping[str, str]) -> str:
    key, _, rest = text.partition(".")
    if key in _METADATA:
        for kernel in longest_first:  # A name may hold dots, and so start with another's.
            if rest.startswith(f"{kernel}."):
                return f"{key}.{names.get(kernel, kernel)}{rest.removeprefix(kernel)}"
    return text
