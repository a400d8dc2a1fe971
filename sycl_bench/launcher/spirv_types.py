"""What a kernel's parameters are and how large, from a module's type declarations."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import count, takewhile

from sycl_bench.launcher.spirv_module import Instruction, Op, SpirvError, SpirvModule, damaged

_POINTER_BYTES = 8
_MOST_BYTES = 2**32
"""No device takes an argument near this size, and nested arrays could grow without limit."""

_LOCAL, _PRIVATE = 4, 7
_PADDED_BYTES = range(256, 1025)
_SHARED = frozenset({0, 5, 8, 5936, 5937})
"""Storage classes: constant, global, generic, and Intel's device-only and host-only."""
_PACKED = 10
_BY_VALUE = (38, 2)
"""The decoration FuncParamAttr ByVal."""
_POINTERS = (Op.TYPE_POINTER, Op.TYPE_UNTYPED_POINTER, Op.TYPE_FORWARD_POINTER)
_UNSUPPORTED: dict[int, str] = {
    Op.TYPE_BOOL: "a bool, which has no size in SPIR-V",
    Op.TYPE_IMAGE: "an image",
    Op.TYPE_SAMPLER: "a sampler",
    Op.TYPE_SAMPLED_IMAGE: "a sampled image",
    Op.TYPE_PIPE: "a pipe",
}


class ParameterKind(StrEnum):
    POINTER = "pointer"
    LOCAL = "local"
    """A pointer to local memory."""
    INTEGER = "integer"
    FLOAT = "float"
    STRUCT = "struct"
    """Passed by value. Vectors and arrays count as structs."""


_SCALARS: dict[int, ParameterKind] = {
    Op.TYPE_INT: ParameterKind.INTEGER,
    Op.TYPE_FLOAT: ParameterKind.FLOAT,
}


@dataclass(frozen=True)
class Parameter:
    kind: ParameterKind
    size_bytes: int
    element: tuple[ParameterKind, int] | None = None
    """The kind and size of a pointer's scalar pointee.

    Compilers with opaque pointers declare a one-byte integer where they cannot infer the type.
    """
    is_complex: bool = False
    """Whether it is a struct of two equal floats, as complex numbers are."""
    is_padded: bool = False
    """Whether it is a struct of unknown size, for which `size_bytes` are set aside."""


@dataclass(frozen=True)
class _Extent:
    size_bytes: int
    alignment_bytes: int
    float_bytes: int = 0
    """The size of the floats that fill it, if it holds nothing else."""


class Types:
    """The types and integer constants of one module, laid out as OpenCL C does."""

    def __init__(self, module: SpirvModule) -> None:
        self._packed = _packed(module)
        self._declarations: dict[int, Instruction] = {}
        self._extents: dict[int, _Extent] = {}
        self.constants: dict[int, int] = {}
        # A type is declared before its use, so one pass sizes them all, without recursion.
        types = range(Op.TYPE_VOID, Op.TYPE_FORWARD_POINTER + 1)
        for each in module.all(*types, Op.TYPE_UNTYPED_POINTER, Op.CONSTANT):
            if each.op == Op.CONSTANT:
                self.constants[each.word(1)] = each.word(2) + (sum(each.operands[3:4]) << 32)
                continue
            self._declarations[each.word(0)] = each
            if (extent := self._extent(each)) and 0 < extent.size_bytes < _MOST_BYTES:
                self._extents[each.word(0)] = extent

    def parameter_types(self, function_type: int) -> tuple[int, ...]:
        declaration = self._declaration(function_type)
        if declaration.op != Op.TYPE_FUNCTION:
            raise damaged(f"id {function_type} is not a function's type")
        return declaration.operands[2:]

    def parameter(self, type_id: int, where: str) -> Parameter:
        declaration = self._declaration(type_id)
        if declaration.op not in _POINTERS:
            return self._value(type_id, where)
        storage = declaration.word(1)
        pointee = declaration.word(2) if declaration.op == Op.TYPE_POINTER else None
        if storage in _SHARED or storage == _LOCAL:
            kind = ParameterKind.LOCAL if storage == _LOCAL else ParameterKind.POINTER
            return Parameter(kind, _POINTER_BYTES, self._scalar(pointee))
        if self.hides_struct(type_id):
            return Parameter(ParameterKind.STRUCT, self.padded_bytes, is_padded=True)
        if storage == _PRIVATE and pointee is not None:  # How compilers pass a struct by value.
            return self._value(pointee, where)
        raise _unsupported(where, f"a pointer to storage class {storage}")

    def hides_struct(self, type_id: int) -> bool:
        """Whether it is a private pointer with no type, or with the byte that stands for none."""
        declaration = self._declaration(type_id)
        if declaration.op not in _POINTERS or declaration.word(1) != _PRIVATE:
            return False
        if declaration.op == Op.TYPE_POINTER:
            return self._scalar(declaration.word(2)) == (ParameterKind.INTEGER, 1)
        return declaration.op == Op.TYPE_UNTYPED_POINTER

    @cached_property
    def padded_bytes(self) -> int:
        """Room for a struct of unknown size: enough for the module's own, within reason."""
        structs = (key for key in self._extents if self._declarations[key].op == Op.TYPE_STRUCT)
        sizes = (self._extents[key].size_bytes for key in structs)
        largest = max((size for size in sizes if size in _PADDED_BYTES), default=_PADDED_BYTES[0])
        return largest + -largest % 16

    def _value(self, type_id: int, where: str) -> Parameter:
        op = self._declaration(type_id).op
        if type_id not in self._extents:
            raise _unsupported(where, _UNSUPPORTED.get(op, "of a type with no known size"))
        extent = self._extents[type_id]
        is_complex = extent.size_bytes == 2 * extent.float_bytes >= 8
        return Parameter(
            _SCALARS.get(op, ParameterKind.STRUCT), extent.size_bytes, is_complex=is_complex
        )

    def _scalar(self, type_id: int | None) -> tuple[ParameterKind, int] | None:
        if type_id in self._extents and (kind := _SCALARS.get(self._declaration(type_id).op)):
            return kind, self._extents[type_id].size_bytes
        return None

    def _declaration(self, type_id: int) -> Instruction:
        if type_id not in self._declarations:
            raise damaged(f"type {type_id} is used but never declared")
        return self._declarations[type_id]

    def _extent(self, each: Instruction) -> _Extent | None:
        if each.op in _POINTERS:
            return _Extent(_POINTER_BYTES, _POINTER_BYTES)
        if each.op in _SCALARS and (bits := each.word(1)) in (8, 16, 32, 64):
            return _Extent(bits // 8, bits // 8, bits // 8 if each.op == Op.TYPE_FLOAT else 0)
        if each.op == Op.TYPE_VECTOR and (item := self._extents.get(each.word(1))):
            size = item.size_bytes * (4 if each.word(2) == 3 else each.word(2))
            return _Extent(size, size, item.float_bytes)
        if each.op == Op.TYPE_ARRAY and (item := self._extents.get(each.word(1))):
            length = self.constants.get(each.word(2), 0)
            return _Extent(item.size_bytes * length, item.alignment_bytes, item.float_bytes)
        if each.op == Op.TYPE_STRUCT:
            return self._struct(each.operands[1:], each.word(0) in self._packed)
        return None

    def _struct(self, members: tuple[int, ...], packed: bool) -> _Extent | None:
        size, widest = 0, 1
        for member in members:
            if (extent := self._extents.get(member)) is None:
                return None
            alignment = 1 if packed else extent.alignment_bytes
            size += -size % alignment + extent.size_bytes
            widest = max(widest, alignment)
        floats = {self._extents[member].float_bytes for member in members}
        return _Extent(size + -size % widest, widest, floats.pop() if len(floats) == 1 else 0)


def _packed(module: SpirvModule) -> set[int]:
    packed = {each.word(0) for each in module.all(Op.DECORATE) if each.word(1) == _PACKED}
    for each in module.all(Op.GROUP_DECORATE):
        if each.word(0) in packed:
            packed.update(each.operands[1:])
    return packed


def _unsupported(where: str, what: str) -> SpirvError:
    return SpirvError(
        f"{where} is {what}; only global or local memory, numbers and structs can be passed"
    )


def with_sized_structs(module: SpirvModule) -> SpirvModule:
    """The module in which each struct that is passed by an untyped pointer has a padded size."""
    types = Types(module)
    by_value = {each.word(0) for each in module.all(Op.DECORATE) if each.operands[1:] == _BY_VALUE}
    hidden = {
        each.word(1)
        for each in module.all(Op.FUNCTION_PARAMETER)
        if each.word(1) in by_value and types.hides_struct(each.word(0))
    }
    if not hidden:
        return module
    ids = count(module.header[3])
    head = list(takewhile(lambda each: each.op != Op.FUNCTION, module.instructions))
    code = list(module.instructions[len(head) :])
    head += _block_pointer(module, types.padded_bytes, ids)
    pointer = head[-1].word(0)
    signatures: dict[tuple[int, ...], int] = {}
    for index, each in enumerate(code):
        if each.op != Op.FUNCTION:
            continue
        end = index + 1
        while code[end].op == Op.FUNCTION_PARAMETER:
            if code[end].word(1) in hidden:
                code[end] = Instruction(Op.FUNCTION_PARAMETER, (pointer, code[end].word(1)))
            end += 1
        signature = (each.word(0), *(parameter.word(0) for parameter in code[index + 1 : end]))
        if pointer in signature:
            if signature not in signatures:
                signatures[signature] = next(ids)
                head.append(Instruction(Op.TYPE_FUNCTION, (signatures[signature], *signature)))
            code[index] = Instruction(Op.FUNCTION, (*each.operands[:3], signatures[signature]))
    return SpirvModule((*module.header[:3], next(ids), *module.header[4:]), (*head, *code))


def _block_pointer(
    module: SpirvModule, size_bytes: int, ids: Iterator[int]
) -> Iterator[Instruction]:
    """Declarations whose last is a private pointer to a struct of that size."""
    word = next((each.word(0) for each in module.all(Op.TYPE_INT) if each.word(1) == 32), None)
    if word is None:
        word = next(ids)
        yield Instruction(Op.TYPE_INT, (word, 32, 0))
    length, array, struct, pointer = (next(ids) for _ in range(4))
    yield Instruction(Op.CONSTANT, (word, length, size_bytes // 4))
    yield Instruction(Op.TYPE_ARRAY, (array, word, length))
    yield Instruction(Op.TYPE_STRUCT, (struct, array))
    yield Instruction(Op.TYPE_POINTER, (pointer, _PRIVATE, struct))
