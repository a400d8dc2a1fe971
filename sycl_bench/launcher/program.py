"""A SPIR-V kernel as the native code sees it: a unique name, and arguments in one block."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.launcher.layout import Layout
from sycl_bench.launcher.spirv import Signature, isolate, read_kernel
from sycl_bench.launcher.spirv_types import Kind
from sycl_bench.native.module import Module

_SLOT_BYTES = 16


@dataclass(frozen=True)
class Program:
    name: str
    """As the user knows it."""
    signature: Signature
    layout: Layout | None
    spirv: bytes
    entry: str
    """The kernel's name in `spirv`, made from its content so that no two modules share it."""

    @classmethod
    def read(cls, data: bytes, name: str) -> "Program":
        signature = read_kernel(data, name)
        layout = Layout.parse(signature.layout) if signature.layout else None
        return cls(name, signature, layout, *isolate(data, name))

    def module(self, source: Path) -> Module:
        """`source` built for this kernel. It includes native/user_kernel.hpp."""
        offset, described = 0, []
        for parameter in self.signature.parameters:
            pointer = parameter.kind is Kind.POINTER
            size = parameter.size_bytes
            described.append(f"pointer_at({offset})," if pointer else f"value_at({offset},{size}),")
            offset += _slot(size)
        defines = {
            "KERNEL_NAME": f'"{self.entry}"',
            "KERNEL_BYTES": str(offset + _SLOT_BYTES),
            "KERNEL_PARAMETERS": "".join(described),
        }
        return Module(source, tuple(defines.items()), host_only=True)


def pack(values: Sequence[bytes]) -> bytes:
    """The block that `Program.module` describes. A spare slot keeps it from being empty."""
    return b"".join(value.ljust(_slot(len(value)), b"\0") for value in values) + bytes(_SLOT_BYTES)


def _slot(size_bytes: int) -> int:
    return -(-size_bytes // _SLOT_BYTES) * _SLOT_BYTES
