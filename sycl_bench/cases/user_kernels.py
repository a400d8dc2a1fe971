"""A config's `[kernels.NAME]`: the user's own SPIR-V kernel as a case."""

import math
import re
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from sycl_bench.backends.backend import Feature
from sycl_bench.cases.case import Axis, Case, Job, Need, Rule, WorkerKind
from sycl_bench.cases.common import BATCH, CARRIES_ACCESSOR, NO_DIRECT_SCHEDULER
from sycl_bench.cases.schema import Table
from sycl_bench.errors import UsageError, unknown
from sycl_bench.launcher.arguments import Argument, Array, check_sizes, flatten
from sycl_bench.launcher.layout import DTYPES
from sycl_bench.launcher.program import Program
from sycl_bench.launcher.spirv import kernel_names
from sycl_bench.launcher.spirv_file import read_spirv_file
from sycl_bench.model import Params
from sycl_bench.native.module import LAUNCHER_SOURCE, SOURCES

_MOST_ARRAY_BYTES = 2**27
_FRONT_ENDS = ("native", "launcher", "dpctl")


class ArgumentTable(Table):
    type: str
    value: int | float = 0
    """Of a scalar, or of each element of an array as a batch begins."""
    shape: list[Annotated[int, Field(ge=1)]] | None = Field(default=None, min_length=1)
    expect: int | float | None = None
    check: bool = True


class KernelTable(Table):
    spirv: str
    entry: str | None = None
    global_size: list[int]
    local_size: list[int]
    arguments: list[ArgumentTable] = Field(default_factory=list)


def user_case(name: str, table: KernelTable, folder: Path) -> Case:
    where, path = f"kernels.{name}", (folder / table.spirv).absolute()
    if not re.fullmatch(r"[\w.-]+", name):
        raise UsageError(f"{where}: a name holds only letters, digits, '_', '.' and '-'")
    try:
        data = read_spirv_file(path)
        names = kernel_names(data)
        program = Program.read(data, table.entry or (names[0] if len(names) == 1 else name))
        given = [_argument(each, number) for number, each in enumerate(table.arguments, 1)]
        options = {
            "spirv": str(path),
            "entry": program.name,
            "values": [_value(each) for each in flatten(program, given)],
            "global_size": table.global_size,
            "local_size": table.local_size,
            "sizes": check_sizes(program, table.global_size, table.local_size),
        }
    except OSError as error:
        raise UsageError(f"{where}.spirv: {path}: {error.strerror}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{where}: {error}") from error
    modules = {
        "native": (program.module(SOURCES / "loops" / "user_kernel.cpp"),),
        "launcher": (program.module(LAUNCHER_SOURCE),),
    }

    def job(params: Params) -> Job:
        front_end = str(params["front_end"])
        worker = WorkerKind.NATIVE if front_end == "native" else WorkerKind.PYTHON
        return Job(modules.get(front_end, ()), "user_kernel", worker, options)

    return Case(
        name,
        f"the kernel {program.name} of {table.spirv}",
        job,
        axes=(BATCH, Axis("front_end", "what submits it", ("native",), _FRONT_ENDS)),
        ruled_out=(
            NO_DIRECT_SCHEDULER,
            *(
                Rule("only C++ can add an accessor", {"front_end": each, "scheduler_bypass": False})
                for each in _FRONT_ENDS[1:]
            ),
            Rule("dpctl always builds a handler", {"front_end": "dpctl", "no_handler": True}),
            Rule("dpctl always returns an event", {"front_end": "dpctl", "events": False}),
        ),
        notes=(CARRIES_ACCESSOR,),
        needs=(Need(Feature.COMPUTATION),),
    )


def _argument(table: ArgumentTable, number: int) -> Argument:
    if table.type not in DTYPES:
        raise ValueError(f"argument {number}: {table.type}: {unknown('type', table.type, DTYPES)}")
    dtype = np.dtype(table.type)
    for value in (table.value, table.expect or 0):
        if dtype.kind != "f" and not (
            isinstance(value, int) and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
        ):
            raise ValueError(f"argument {number}: {value} is no {dtype}")
    if table.shape is None:
        scalar: np.generic = dtype.type(table.value)
        return scalar
    if math.prod(table.shape) * dtype.itemsize > _MOST_ARRAY_BYTES:
        raise ValueError(f"argument {number} is over the cap of {_MOST_ARRAY_BYTES >> 20} MiB")
    return Array(table, tuple(table.shape), dtype)


def _value(value: Argument) -> dict[str, object]:
    if isinstance(value, Array):
        return dict(value.source.model_dump())
    return ArgumentTable(type=str(value.dtype), value=value.item()).model_dump()
