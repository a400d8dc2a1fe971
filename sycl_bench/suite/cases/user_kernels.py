"""A config's `[kernels.NAME]`: the user's own SPIR-V kernel as a case."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sycl_bench.errors import UsageError, unknown
from sycl_bench.launcher import LAUNCHER
from sycl_bench.launcher.arguments import Argument, Array, Local, check_range, flatten
from sycl_bench.launcher.layout import DTYPES
from sycl_bench.launcher.program import KernelProgram
from sycl_bench.launcher.spirv import kernel_names
from sycl_bench.launcher.spirv_module import read_spirv_file
from sycl_bench.results import Params
from sycl_bench.suite.backends.backend import Feature
from sycl_bench.suite.cases.case import (
    BATCH,
    CARRIES_ACCESSOR,
    NO_DIRECT_SCHEDULER,
    Axis,
    Case,
    Job,
    Need,
    Rule,
    WorkerKind,
)
from sycl_bench.suite.cases.schema import ConfigTable
from sycl_bench.suite.modules import USER_KERNEL

_MOST_ARRAY_BYTES = 2**27
_FRONT_ENDS = ("native", "launcher", "dpctl")
_MODULES = {"native": (USER_KERNEL,), "launcher": (LAUNCHER,)}
_AUTO = "auto"
_NO_DIRECT_LOCAL = Rule("only a handler can pass local memory", {"no_handler": True})


class ArgumentTable(ConfigTable):
    type: str
    value: int | float = 0
    """Of a scalar, or of each element of an array as a batch begins."""
    shape: list[Annotated[int, Field(ge=1)]] | None = Field(default=None, min_length=1)
    expect: int | float | None = None
    check: bool = True
    local: bool = False


class KernelTable(ConfigTable):
    spirv: str
    entry: str | None = None
    global_size: list[int]
    local_size: list[Any] | None = None
    """One size, or a list of choices."""
    arguments: list[ArgumentTable] = Field(default_factory=list)


def user_case(name: str, table: KernelTable, folder: Path) -> Case:
    where, path = f"kernels.{name}", (folder / table.spirv).absolute()
    if not re.fullmatch(r"[\w.-]+", name):
        raise UsageError(f"{where}: a name holds only letters, digits, '_', '.' and '-'")
    try:
        data = read_spirv_file(path)
        names = kernel_names(data)
        program = KernelProgram.read(data, table.entry or (names[0] if len(names) == 1 else name))
        given = [_argument(each, number) for number, each in enumerate(table.arguments, 1)]
        options = {
            "spirv": str(path),
            "entry": program.name,
            "values": [_value(each) for each in flatten(program, given)],
            "whole": table.global_size,
        }
        groups = _local_sizes(table)
        for group in groups.values():
            check_range(program, table.global_size, group)
    except OSError as error:
        raise UsageError(f"{where}.spirv: {path}: {error.strerror}") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise UsageError(f"{where}: {error}") from error
    choices = tuple(groups)
    axes = [BATCH, Axis("front_end", "what submits it", ("native",), _FRONT_ENDS)]
    if len(choices) > 1:
        axes.append(Axis("local_size", "the size of a work-group", choices, choices))

    def job(params: Params) -> Job:
        front_end = str(params["front_end"])
        worker = WorkerKind.NATIVE if front_end == "native" else WorkerKind.PYTHON
        group = groups[str(params.get("local_size", choices[0]))]
        return Job(_MODULES.get(front_end, ()), "user_kernel", worker, {**options, "group": group})

    return Case(
        name,
        f"the kernel {program.name} of {table.spirv}",
        job,
        axes=tuple(axes),
        ruled_out=(
            NO_DIRECT_SCHEDULER,
            *([_NO_DIRECT_LOCAL] if program.has_local_memory else []),
            *(
                Rule("only C++ can add an accessor", {"front_end": each, "scheduler_bypass": False})
                for each in _FRONT_ENDS[1:]
            ),
            Rule("dpctl always builds a handler", {"front_end": "dpctl", "no_handler": True}),
            Rule("dpctl always returns an event", {"front_end": "dpctl", "events": False}),
        ),
        notes=(CARRIES_ACCESSOR,),
        needs=(Need(Feature.COMPUTATION), *([Need(Feature.FP64)] if program.needs_fp64 else [])),
    )


def _local_sizes(table: KernelTable) -> dict[str, list[int] | None]:
    """Each choice by its name, such as `16x4`. None leaves the size to the driver."""
    if table.local_size is None:
        return {_AUTO: None}
    choices = table.local_size
    is_one_size = all(type(each) is int for each in choices)
    if is_one_size and (len(table.global_size) > 1 or not choices):
        choices = [choices]
    sizes: dict[str, list[int] | None] = {}
    for choice in choices:
        size = choice if isinstance(choice, list) else [choice]
        if choice == _AUTO:
            sizes[_AUTO] = None
        elif all(type(each) is int for each in size):
            sizes["x".join(map(str, size))] = size
        else:
            raise ValueError(f'local_size: {choice!r} is neither whole numbers nor "{_AUTO}"')
    return sizes


def _argument(table: ArgumentTable, number: int) -> Argument:
    if table.type not in DTYPES:
        raise ValueError(f"argument {number}: {table.type}: {unknown('type', table.type, DTYPES)}")
    dtype = np.dtype(table.type)
    for value in (table.value, table.expect or 0):
        if not _holds(dtype, value):
            raise ValueError(f"argument {number}: {value} is no {dtype}")
    if table.local:
        if table.shape is None or table.model_fields_set & {"value", "expect", "check"}:
            raise ValueError(f"argument {number}: local memory takes a type and a shape alone")
        return Local(table.shape, dtype)
    if table.shape is None:
        scalar: np.generic = dtype.type(table.value)
        return scalar
    if math.prod(table.shape) * dtype.itemsize > _MOST_ARRAY_BYTES:
        raise ValueError(f"argument {number} is over the cap of {_MOST_ARRAY_BYTES >> 20} MiB")
    return Array(table, tuple(table.shape), dtype)


def _holds(dtype: np.dtype[Any], value: float) -> bool:
    if dtype.kind in "fc":
        return True
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return isinstance(value, int) and least <= value <= most


def _value(value: Argument) -> dict[str, object]:
    if isinstance(value, Array):
        return dict(value.source.model_dump())
    if isinstance(value, Local):
        return ArgumentTable(
            type=str(value.dtype), shape=list(value.shape), local=True
        ).model_dump()
    return ArgumentTable(type=str(value.dtype), value=value.item().real).model_dump()
