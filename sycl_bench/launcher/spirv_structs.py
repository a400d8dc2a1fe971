"""Giving a size to the structs that a module passes by value behind untyped pointers.

Such a module no longer says how large they are, and a driver would pass their first byte alone.
Each is declared here as a block that is large enough, and its argument is padded to that size.
"""

from collections.abc import Iterator
from itertools import count, takewhile

from sycl_bench.launcher.spirv_module import Instruction, Module, Op
from sycl_bench.launcher.spirv_types import PRIVATE, Types

_BY_VALUE = (38, 2)
"""The decoration FuncParamAttr ByVal."""


def with_sized_structs(module: Module) -> Module:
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
    return Module((*module.header[:3], next(ids), *module.header[4:]), (*head, *code))


def _block_pointer(module: Module, size_bytes: int, ids: Iterator[int]) -> Iterator[Instruction]:
    """Declarations whose last is a private pointer to a struct of that size."""
    word = next((each.word(0) for each in module.all(Op.TYPE_INT) if each.word(1) == 32), None)
    if word is None:
        word = next(ids)
        yield Instruction(Op.TYPE_INT, (word, 32, 0))
    length, array, struct, pointer = (next(ids) for _ in range(4))
    yield Instruction(Op.CONSTANT, (word, length, size_bytes // 4))
    yield Instruction(Op.TYPE_ARRAY, (array, word, length))
    yield Instruction(Op.TYPE_STRUCT, (struct, array))
    yield Instruction(Op.TYPE_POINTER, (pointer, PRIVATE, struct))
