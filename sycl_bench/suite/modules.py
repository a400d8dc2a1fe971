"""The suite's C++ modules and kernels."""

from dataclasses import replace
from pathlib import Path

from sycl_bench.runtime.build.module import Module, shim

SOURCES = Path(__file__).with_name("native")
SPIRV = SOURCES / "kernels" / "spirv"
DEFAULT_ARGUMENTS = 2
"""The counting kernel takes a pointer and an integer, so that both kinds are paid for."""
COUNT_SPIRV = SPIRV / f"count_{DEFAULT_ARGUMENTS}.spv"
COUNT_ENTRY = f"_ZTS5GroupILi{DEFAULT_ARGUMENTS}EE"
INTERPOSER_FILE = "interposer.so"
"""Instructions in the library above Intel's driver are ours, and are not counted."""


def counting_module(source: Path, arguments: int = DEFAULT_ARGUMENTS) -> Module:
    """A loop that includes counter.hpp."""
    return Module(source, (("ARGUMENTS", str(arguments)),))


def loop_module(name: str, arguments: int = DEFAULT_ARGUMENTS) -> Module:
    return counting_module(SOURCES / "loops" / f"{name}.cpp", arguments)


CORE = Module(SOURCES / "core.cpp")
USER_KERNEL = Module(SOURCES / "loops" / "user_kernel.cpp", host_only=True)
WORKER = replace(shim(SOURCES / "worker" / "main.cpp"), file_name="worker", is_program=True)
PROBE = shim(SOURCES / "shims" / "probe.cpp")
COPY_CODE = shim(SOURCES / "shims" / "copy_code.cpp")
SAMPLER = shim(SOURCES / "shims" / "sampler.cpp")
CALLGRIND = shim(SOURCES / "shims" / "callgrind.cpp")
