"""A config's `[loops.NAME]`: the user's own C++ loop as a case."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from sycl_bench.errors import UsageError, cause_of
from sycl_bench.results import FLAGS, Scalar
from sycl_bench.runtime.build.module import Module
from sycl_bench.suite.cases.case import BATCH, Axis, Case, Expected, Job, Rule
from sycl_bench.suite.cases.flags import check_flags
from sycl_bench.suite.cases.schema import ConfigTable

_WORD = r"[\w.+-]+"
_RESERVED = ("case", "stubbed", "profiling", *FLAGS)
_KINDS = {int: "a whole number", float: "a number", str: "a word of letters, digits and _.+-"}


class LoopTable(ConfigTable):
    source: str
    params: dict[str, Any] = Field(default_factory=dict)
    flags: list[str] | None = None
    """Those that the loop follows. By default, in_order and any that its source names."""


@dataclass(frozen=True)
class _OpenAxis(Axis):
    """Takes any value of the kind that its defaults are."""

    kind: type = str

    def _parse(self, value: object, where: str) -> Scalar:
        text = str(value).strip()
        if re.fullmatch(_WORD, text):
            with suppress(ValueError, OverflowError):
                parsed: int | float | str = self.kind(text)
                if isinstance(parsed, str) or math.isfinite(parsed):
                    return parsed
        raise UsageError(f"{where}: must be {self.bounds}, not {text!r}")

    @property
    def bounds(self) -> str:
        return _KINDS[self.kind]


def loop_case(name: str, table: LoopTable, folder: Path) -> Case:
    where, source = f"loops.{name}", (folder / table.source).absolute()
    try:
        code = source.read_text(errors="replace")
    except OSError as error:
        raise UsageError(f"{where}.source: {source}: {cause_of(error)}") from error
    flags = table.flags
    if flags is None:
        flags = ["in_order", *(flag for flag in FLAGS if f'"{flag}"' in code)]
    check_flags(dict.fromkeys(flags, True), f"{where}.flags: ")
    axes = {key: _axis(key, given, f"{where}.params.{key}") for key, given in table.params.items()}
    job = Job((Module(source, is_users=True),))
    return Case(
        name,
        f"the loop of {table.source}",
        lambda _params: job,
        axes=tuple(({BATCH.name: BATCH} | axes).values()),
        inapplicable={
            flag: Rule("the loop does not read it") for flag in FLAGS if flag not in flags
        },
        routes=(Expected(None),),
        direct_command=None,
    )


def _axis(name: str, given: object, where: str) -> Axis:
    if name in _RESERVED or not re.fullmatch(r"\w+", name):
        raise UsageError(
            f"{where}: a name holds only letters, digits and '_', and is none of "
            f"{', '.join(_RESERVED)}"
        )
    values = given if isinstance(given, list) else [given]
    kinds = {type(value) for value in values}
    if name == BATCH.name:
        axis = BATCH
    elif kinds <= {bool}:
        axis = Axis(name, "a param of the loop", (), (False, True))
    elif kinds <= {int, float} or kinds == {str}:
        kind = float if float in kinds else kinds.pop()
        axis = _OpenAxis(name, "a param of the loop", (), (), kind=kind)
    else:
        raise UsageError(f"{where}: give numbers, words or booleans, all of one kind")
    parsed = axis.parse_all(values, where)
    return replace(axis, default=parsed)
