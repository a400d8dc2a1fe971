import itertools
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sycl_bench.launcher.spirv import (
    isolate,
    kernel_names,
    read_kernel,
    rename,
    with_layout,
)
from sycl_bench.launcher.spirv_module import Op, SpirvError, parse
from sycl_bench.launcher.spirv_types import Parameter, ParameterKind
from sycl_bench.suite.modules import SPIRV

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)

VOID, I8, I32, I64, F32, F64, THREE, FIRST_FREE = range(1, 9)
A, B, C = range(FIRST_FREE, FIRST_FREE + 3)
CONSTANT_MEMORY, LOCAL, GLOBAL, PRIVATE, GENERIC = 0, 4, 5, 7, 8
SIGNATURE, EXPORTED, ENTRY = 20, 21, 22
RETURN = 253


def instruction(op, *operands):
    body = b"".join(
        each.encode() + bytes(4 - len(each.encode()) % 4)
        if isinstance(each, str)
        else struct.pack("<I", each)
        for each in operands
    )
    return struct.pack("<HH", op, len(body) // 4 + 1) + body


def assemble(parameters=(), types=(), *, modes=(), notes=(), addressing=2, model=6, bound=200):
    """Kernel `add` as llvm-spirv emits one: an entry point that calls an exported function."""
    inner, outer = range(30, 30 + len(parameters)), range(60, 60 + len(parameters))
    code = [
        (Op.CAPABILITY, 6),
        (Op.MEMORY_MODEL, addressing, 2),
        (Op.ENTRY_POINT, model, ENTRY, "add"),
        *modes,
        (Op.STRING, 23, "kernel_arg_type.add.int*,"),
        (Op.NAME, EXPORTED, "add"),
        *[(Op.NAME, value, f"arg{index}") for index, value in enumerate(outer)],
        (Op.DECORATE, EXPORTED, 41, "add", 0),
        *notes,
        (Op.TYPE_VOID, VOID),
        *[(Op.TYPE_INT, name, bits, 0) for name, bits in ((I8, 8), (I32, 32), (I64, 64))],
        *[(Op.TYPE_FLOAT, name, bits) for name, bits in ((F32, 32), (F64, 64))],
        (Op.CONSTANT, I32, THREE, 3),
        *types,
        (Op.TYPE_FUNCTION, SIGNATURE, VOID, *parameters),
        (Op.FUNCTION, VOID, ENTRY, 0, SIGNATURE),
        *[(Op.FUNCTION_PARAMETER, *pair) for pair in zip(parameters, outer, strict=True)],
        (Op.LABEL, 24),
        (Op.FUNCTION_CALL, VOID, 25, EXPORTED, *outer),
        (RETURN,),
        (Op.FUNCTION_END,),
        (Op.FUNCTION, VOID, EXPORTED, 0, SIGNATURE),
        *[(Op.FUNCTION_PARAMETER, *pair) for pair in zip(parameters, inner, strict=True)],
        (Op.LABEL, 26),
        (RETURN,),
        (Op.FUNCTION_END,),
    ]
    header = struct.pack("<5I", 0x07230203, 0x00010200, 0, bound, 0)
    return header + b"".join(itertools.starmap(instruction, code))


def by_value(*members):
    return [(Op.TYPE_STRUCT, B, *members), (Op.TYPE_POINTER, C, PRIVATE, B)]


SMALL = assemble([C, F32], [(Op.TYPE_ARRAY, A, I32, THREE), *by_value(I8, A)])
COMPILED = (SPIRV / "count_3.spv").read_bytes()


@pytest.mark.parametrize("arguments", [1, 2, 32])
def test_every_compiled_kernel_has_a_pointer_and_its_integers(arguments):
    data = (SPIRV / f"count_{arguments}.spv").read_bytes()
    assert len(kernel_names(data)) == 3
    for name in kernel_names(data):
        pointer, *rest = read_kernel(data, name).parameters
        assert (pointer.kind, pointer.size_bytes) == (ParameterKind.POINTER, 8)
        assert rest == [Parameter(ParameterKind.INTEGER, 4, None)] * (arguments - 1)


@pytest.mark.parametrize("storage", [GLOBAL, GENERIC, CONSTANT_MEMORY])
def test_scalars_and_pointers_have_their_kind_and_size(storage):
    data = assemble([A, I8, I64, F32], [(Op.TYPE_POINTER, A, storage, F64)])
    assert read_kernel(data, "add").parameters == (
        Parameter(ParameterKind.POINTER, 8, (ParameterKind.FLOAT, 8)),
        Parameter(ParameterKind.INTEGER, 1, None),
        Parameter(ParameterKind.INTEGER, 8, None),
        Parameter(ParameterKind.FLOAT, 4, None),
    )


@pytest.mark.parametrize(
    ("types", "notes", "size"),
    [
        (by_value(I8, F64, I8), [], 24),
        (by_value(I8, F64, I8), [(Op.DECORATE, B, 10)], 10),
        ([(Op.TYPE_ARRAY, A, I32, THREE), *by_value(I8, A)], [], 16),
        ([(Op.TYPE_VECTOR, A, F32, 3), *by_value(I8, A)], [], 32),
        ([(Op.TYPE_STRUCT, A, I32, I8), *by_value(A, I8)], [], 12),
        ([(Op.TYPE_FORWARD_POINTER, A, GLOBAL), *by_value(I8, A), (32, A, GLOBAL, B)], [], 16),
    ],
)
def test_a_struct_is_laid_out_as_in_opencl_c(types, notes, size):
    signature = read_kernel(assemble([C], types, notes=notes), "add")
    assert signature.parameters == (Parameter(ParameterKind.STRUCT, size, None),)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (
            [(Op.TYPE_POINTER, C, LOCAL, F64)],
            Parameter(ParameterKind.LOCAL, 8, (ParameterKind.FLOAT, 8)),
        ),
        (by_value(F64, F64), Parameter(ParameterKind.STRUCT, 16, is_complex=True)),
        (by_value(F32, I32), Parameter(ParameterKind.STRUCT, 8)),
        (
            [(Op.TYPE_UNTYPED_POINTER, C, PRIVATE)],
            Parameter(ParameterKind.STRUCT, 256, is_padded=True),
        ),
        ([(Op.TYPE_POINTER, C, PRIVATE, I8)], Parameter(ParameterKind.STRUCT, 256, is_padded=True)),
    ],
)
def test_local_memory_complex_numbers_and_hidden_structs_are_recognised(types, expected):
    assert read_kernel(assemble([C], types), "add").parameters == (expected,)


@pytest.mark.parametrize(
    ("declaration", "what"),
    [
        ((Op.TYPE_POINTER, A, 1, I32), "a pointer to storage class 1"),
        ((Op.TYPE_IMAGE, A, VOID, 1, 0, 0, 0, 0, 0, 0), "an image"),
        ((Op.TYPE_SAMPLER, A), "a sampler"),
        ((Op.TYPE_STRUCT, A, A), "of a type with no known size"),
    ],
)
def test_a_parameter_that_cannot_be_passed_is_named(declaration, what):
    with pytest.raises(SpirvError, match=rf"parameter 2 \('arg1'\) of kernel 'add' is {what}"):
        read_kernel(assemble([I32, A], [declaration]), "add")


@pytest.mark.parametrize(
    ("modes", "size"),
    [
        ([], None),
        ([(Op.EXECUTION_MODE, ENTRY, 17, 8, 4, 1)], (8, 4, 1)),
        ([(Op.EXECUTION_MODE_ID, ENTRY, 38, THREE, THREE, THREE)], (3, 3, 3)),
    ],
)
def test_the_required_local_size_is_read(modes, size):
    assert read_kernel(assemble(modes=modes), "add").required_local_size == size


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"BC\xc0\xde" + bytes(40), "LLVM bitcode"),
        (b"\x7fELF" + bytes(40), "ELF"),
        (b"kernel void add() {}\n", "text"),
        (b"; SPIR-V\n; Version: 1.0\n", "spirv-as"),
        (b"\x89PNG" + bytes(40), "starts with 89 50 4e 47"),
        (assemble(addressing=0, model=5), "Vulkan"),
        (assemble(addressing=1), "32-bit"),
        (assemble(bound=10), "bound of 10"),
        (assemble(types=[(Op.TYPE_SAMPLER, I32)]), "defined twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_bytes_are_described(data, message):
    with pytest.raises(SpirvError, match=message):
        read_kernel(data, "add")


@pytest.mark.parametrize("call", [read_kernel, isolate, lambda data, old: rename(data, old, "x")])
def test_an_unknown_kernel_gets_a_suggestion(call):
    with pytest.raises(SpirvError, match="did you mean add"):
        call(SMALL, "adds")


@pytest.mark.parametrize("data", [SMALL, COMPILED], ids=["small", "compiled"])
def test_every_truncation_is_refused(data):
    for length in range(len(data)):
        with pytest.raises(SpirvError):
            kernel_names(data[:length])


def test_renaming_changes_every_place_that_carries_the_name():
    renamed = rename(SMALL, "add", "a_much_longer_name")
    assert read_kernel(renamed, "a_much_longer_name") == read_kernel(SMALL, "add")
    assert b"add" not in renamed
    assert b"kernel_arg_type.a_much_longer_name.int*," in renamed
    assert rename(renamed, "a_much_longer_name", "add") == SMALL


def test_renaming_leaves_other_kernels_alone_and_refuses_their_names():
    first, *others = kernel_names(COMPILED)
    assert kernel_names(rename(COMPILED, first, "new")) == ["new", *others]
    for name in (others[0], "", "a\0b"):
        with pytest.raises(SpirvError):
            rename(COMPILED, first, name)


def test_isolated_names_follow_the_content_and_not_the_note():
    data, name = isolate(SMALL, "add")
    assert isolate(with_layout(SMALL, "note"), "add") == (data, name)
    assert isolate(assemble([I32]), "add")[1] != name
    assert read_kernel(data, name) == read_kernel(SMALL, "add")


def test_isolation_renames_every_kernel_of_a_module_alike():
    results = [isolate(COMPILED, name) for name in kernel_names(COMPILED)]
    (data,) = {data for data, _ in results}
    assert kernel_names(data) == [name for _, name in results]
    assert not set(kernel_names(data)) & set(kernel_names(COMPILED))


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@seeded
@given(texts.filter(bool))
def test_any_name_is_isolated_as_a_c_identifier(name):
    _, isolated = isolate(rename(SMALL, "add", name), name)
    assert isolated.isascii()
    assert isolated.isidentifier()


@seeded
@given(texts)
def test_a_layout_is_read_back_and_replaces_the_previous_one(layout):
    data = with_layout(with_layout(SMALL, "old"), layout)
    assert read_kernel(data, "add").layout == layout
    ops = [each.op for each in parse(data).instructions]
    assert ops[2:5] == [Op.ENTRY_POINT, Op.SOURCE_EXTENSION, Op.STRING]


def test_a_layout_too_long_for_an_instruction_is_refused():
    with pytest.raises(SpirvError, match="too long"):
        with_layout(SMALL, "x" * 2**18)


@st.composite
def mutants(draw):
    data = draw(st.sampled_from([SMALL, COMPILED]))
    words = list(struct.unpack(f"<{len(data) // 4}I", data))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(words) - 1))
        flipped = st.integers(0, 31).map(lambda bit, word=words[at]: word ^ 1 << bit)
        new = st.one_of(flipped, st.integers(0, 80), st.sampled_from(words))
        words[at : at + 1] = draw(st.one_of(st.tuples(new), st.lists(new, max_size=2)))
    return struct.pack(f"<{len(words)}I", *words)


@settings(seeded, max_examples=400)
@given(mutants())
def test_a_mutated_module_is_refused_or_read_consistently(data):
    try:
        name = kernel_names(data)[0]
        signature = read_kernel(data, name)
        isolated = isolate(with_layout(data, "note"), name)
    except SpirvError as error:
        assert str(error)
        return
    assert all(parameter.size_bytes > 0 for parameter in signature.parameters)
    assert read_kernel(*isolated) == signature
