"""A SPIR-V binary of bounded size, as a checked list of instructions."""

import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

MAGIC = b"\x03\x02\x23\x07"
MOST_MEBIBYTES = 64
_HEADER_WORDS = 5
_MOST_WORDS = 0xFFFF
_LOGICAL, _PHYSICAL_32, _PHYSICAL_64 = range(3)
_KERNEL_MODEL = 6
_FIRST_EXTENSION_OP = 4096


class SpirvError(ValueError):
    """The bytes are not a usable SPIR-V module, or do not hold the kernel that was asked for."""


class Op(IntEnum):
    SOURCE_EXTENSION = 4
    NAME = 5
    STRING = 7
    EXTENSION = 10
    EXT_INST_IMPORT = 11
    MEMORY_MODEL = 14
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_VOID = 19
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_IMAGE = 25
    TYPE_SAMPLER = 26
    TYPE_SAMPLED_IMAGE = 27
    TYPE_ARRAY = 28
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    TYPE_FUNCTION = 33
    TYPE_PIPE = 38
    TYPE_FORWARD_POINTER = 39
    CONSTANT = 43
    FUNCTION = 54
    FUNCTION_PARAMETER = 55
    FUNCTION_END = 56
    FUNCTION_CALL = 57
    DECORATE = 71
    DECORATION_GROUP = 73
    GROUP_DECORATE = 74
    LABEL = 248
    EXECUTION_MODE_ID = 331
    TYPE_UNTYPED_POINTER = 4417
    CONSTANT_FUNCTION_POINTER = 5600


_RESULT_FIRST = frozenset(
    {*range(Op.TYPE_VOID, Op.TYPE_PIPE + 1), Op.STRING, Op.EXT_INST_IMPORT, Op.DECORATION_GROUP}
    | {Op.LABEL, 322, 327}  # The last two are the pipe storage and named barrier types.
)
_NO_RESULT = frozenset(
    {0, 2, 3, 4, 5, 6, 8, 10, 14, 15, 16, 17, 39, 56, 62, 63, 64, 71, 72, 74, 75, 99}
    | {*range(218, 222), 224, 225, 228, 246, 247, *range(249, 258), 260, 280, 281, 287, 288}
    | {297, 298, 301, 302, 317, 319, 329, 330, 331, 332}
)
"""Every other core instruction has a type and then its result."""

_REFERENCE_AT: dict[int, int] = {Op.NAME: 0, Op.DECORATE: 0, Op.EXECUTION_MODE: 0}
_FUNCTION_AT: dict[int, int] = {
    Op.ENTRY_POINT: 1,
    Op.FUNCTION_CALL: 2,
    Op.CONSTANT_FUNCTION_POINTER: 2,
}
_FOREIGN = {
    b"BC\xc0\xde": "LLVM bitcode; translate it with llvm-spirv",
    b"\xde\xc0\x17\x0b": "LLVM bitcode; translate it with llvm-spirv",
    b"\x7fELF": "an ELF file; compile with -fsycl-device-only -fsycl-device-obj=spirv",
    b"; SPIR-V": "SPIR-V assembly text; assemble it with spirv-as",
    MAGIC[::-1]: "big-endian SPIR-V; only little-endian modules are supported",
}


@dataclass(frozen=True, slots=True)
class Instruction:
    op: int
    operands: tuple[int, ...]

    def word(self, index: int) -> int:
        if index >= len(self.operands):
            raise damaged(f"an instruction with opcode {self.op} has too few operands")
        return self.operands[index]

    def text(self, index: int) -> str:
        """The string that starts at operand `index`. Bytes that are not UTF-8 survive a rewrite."""
        return self._bytes(index).decode(errors="surrogateescape")

    def with_text(self, index: int, text: str) -> "Instruction":
        rest = self.operands[index + len(self._bytes(index)) // 4 + 1 :]
        return Instruction(self.op, (*self.operands[:index], *text_words(text), *rest))

    def _bytes(self, index: int) -> bytes:
        text, end, _ = _pack(self.operands[index:]).partition(b"\0")
        if not end:
            raise damaged(f"a string in an instruction with opcode {self.op} has no end")
        return text


@dataclass(frozen=True)
class SpirvModule:
    header: tuple[int, ...]
    instructions: tuple[Instruction, ...]

    def all(self, *ops: int) -> Iterator[Instruction]:
        return (each for each in self.instructions if each.op in ops)

    def kernels(self) -> dict[str, int]:
        """The function behind each kernel's name."""
        entries = self.all(Op.ENTRY_POINT)
        return {each.text(2): each.word(1) for each in entries if each.word(0) == _KERNEL_MODEL}

    def encode(self) -> bytes:
        words = list(self.header)
        for each in self.instructions:
            if len(each.operands) >= _MOST_WORDS:
                raise SpirvError(
                    f"the text is too long: SPIR-V holds under {4 * _MOST_WORDS} bytes"
                )
            words += [(len(each.operands) + 1) << 16 | each.op, *each.operands]
        return _pack(words)


def damaged(fault: str) -> SpirvError:
    return SpirvError(f"the SPIR-V is truncated or damaged: {fault}")


def text_words(text: str) -> tuple[int, ...]:
    try:
        data = text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise SpirvError(f"{text!r} cannot be written as UTF-8") from error
    if b"\0" in data:
        raise SpirvError(f"{text!r}: a SPIR-V string cannot hold a NUL character")
    return _unpack(data + bytes(4 - len(data) % 4))


def parse(data: bytes) -> SpirvModule:
    """A whole module for 64-bit OpenCL or SYCL devices, or SpirvError."""
    if not data.startswith(MAGIC):
        raise SpirvError(f"not usable as SPIR-V: {_describe_foreign(data)}")
    if len(data) % 4 or len(data) < 4 * _HEADER_WORDS:
        raise damaged(f"{len(data)} bytes are not a header and whole words")
    words = _unpack(data)
    if words[1] & 0xFFFF00FF != 0x00010000 or words[4]:
        raise damaged("the header is not that of a version 1 module")
    module = SpirvModule(words[:_HEADER_WORDS], tuple(_split(words)))
    _check_target(module)
    _check_ids(module, _functions(module))
    return module


def _describe_foreign(data: bytes) -> str:
    for start, description in _FOREIGN.items():
        if data.startswith(start):
            return f"this is {description}"
    if MAGIC.startswith(data):
        return "it is truncated" if data else "it is empty"
    if all(32 <= byte < 127 or byte in b"\t\r\n" for byte in data[:64]):
        return "this is text; compile source code to a binary module first"
    return f"it starts with {data[:4].hex(' ')}, not {MAGIC.hex(' ')}"


def _split(words: tuple[int, ...]) -> Iterator[Instruction]:
    start = _HEADER_WORDS
    while start < len(words):
        count, op = divmod(words[start], 1 << 16)
        if not 0 < count <= len(words) - start:
            raise damaged(f"the instruction at byte {4 * start} claims {count} words")
        yield Instruction(op, words[start + 1 : start + count])
        start += count


def _check_target(module: SpirvModule) -> None:
    addressing = [each.word(0) for each in module.all(Op.MEMORY_MODEL)]
    models = [each.word(0) for each in module.all(Op.ENTRY_POINT)]
    if len(addressing) != 1:
        raise damaged("it does not declare one memory model")
    if addressing == [_LOGICAL] or (models and _KERNEL_MODEL not in models):
        raise SpirvError("this SPIR-V is a Vulkan or OpenGL shader, not an OpenCL or SYCL kernel")
    if addressing == [_PHYSICAL_32]:
        raise SpirvError("this SPIR-V uses 32-bit addressing; compile it for spir64")
    if addressing != [_PHYSICAL_64]:
        raise damaged(f"addressing model {addressing[0]} is not one for kernels")
    if not models:
        raise SpirvError("the SPIR-V has no kernel: it is a library of functions, or truncated")
    if len(module.kernels()) != models.count(_KERNEL_MODEL):
        raise damaged("two kernels have the same name")


def _functions(module: SpirvModule) -> dict[int, bool]:
    """Whether each function has a body. One without is imported."""
    functions: dict[int, bool] = {}
    current: int | None = None
    for each in module.all(Op.FUNCTION, Op.LABEL, Op.FUNCTION_END):
        if each.op == Op.FUNCTION and current is None:
            current = each.word(1)
            functions[current] = False
        elif each.op == Op.FUNCTION or current is None:
            raise damaged("the starts and ends of its functions do not match")
        elif each.op == Op.LABEL:
            functions[current] = True
        else:
            current = None
    if current is not None:
        raise damaged("its last function has no end")
    return functions


def _check_ids(module: SpirvModule, functions: dict[int, bool]) -> None:
    for name, function in module.kernels().items():
        if not functions.get(function):
            raise damaged(f"kernel {name!r} has no code")
    defined = _defined(module)
    for each in module.instructions:
        for positions, known in ((_FUNCTION_AT, functions), (_REFERENCE_AT, defined)):
            if each.op in positions and (target := each.word(positions[each.op])) not in known:
                raise damaged(f"id {target} is used but never defined")


def _defined(module: SpirvModule) -> set[int]:
    bound = module.header[3]
    results: set[int] = set()
    possible: set[int] = set()
    for each in module.instructions:
        if each.op >= _FIRST_EXTENSION_OP:  # Vendors add these, so their operands are not known.
            possible.update(each.operands[:2])
        elif each.op not in _NO_RESULT:
            result = each.word(0 if each.op in _RESULT_FIRST else 1)
            if not 0 < result < bound:
                raise damaged(f"id {result} is outside the module's bound of {bound}")
            if result in results:
                raise damaged(f"id {result} is defined twice")
            results.add(result)
    return results | possible


def _pack(words: Iterable[int]) -> bytes:
    values = tuple(words)
    return struct.pack(f"<{len(values)}I", *values)


def _unpack(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 4}I", data)


def read_spirv_file(path: str | os.PathLike[str]) -> bytes:
    """Raises SpirvError over the cap, and OSError if it cannot be read."""
    most_bytes = MOST_MEBIBYTES * 2**20
    with Path(path).open("rb") as stream:  # a pipe or a device has no size to ask for
        data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise SpirvError(f"{path} is over {MOST_MEBIBYTES} MiB, the cap for a SPIR-V file")
    return data
