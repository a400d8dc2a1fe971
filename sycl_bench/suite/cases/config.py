"""Reading a TOML config: the cases to measure, and how."""

import json
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import Scalar
from sycl_bench.suite.backends.intel_driver import FAMILIES
from sycl_bench.suite.cases.case import Case
from sycl_bench.suite.cases.catalogue import CATALOGUE, find_case
from sycl_bench.suite.cases.flags import check_flags
from sycl_bench.suite.cases.schema import ConfigTable, describe
from sycl_bench.suite.cases.selection import Selection
from sycl_bench.suite.cases.settings import Config, View
from sycl_bench.suite.cases.shipped import shipped_configs
from sycl_bench.suite.cases.user_kernels import KernelTable, user_case
from sycl_bench.suite.cases.user_loops import LoopTable, loop_case
from sycl_bench.text import printable

_MOST_BYTES = 2**20
_MOST_KEY_PARTS = 16
"""A config needs four. tomllib's memory grows with the square of a dotted key's parts."""
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^[ \t]*+\[{{0,2}}|[{{,])(?:{_KEY_PART}\.){{{_MOST_KEY_PARTS}}}", re.M)
Percent = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class CaseTable(ConfigTable):
    case: str
    flags: dict[str, Any] = Field(default_factory=dict)
    params: dict[str, Any] = Field(default_factory=dict)
    threshold: Percent | None = None


class RowsTable(ConfigTable):
    match: str = Field(min_length=1)
    threshold: Percent | None = None
    accept: Percent | None = None
    reason: str = ""
    until: date | None = None
    since: date | None = None


class TopTable(ConfigTable):
    """The top of a config file."""

    device: str | None = None
    gpu: str | None = None
    pin: bool = True
    processes: int | None = Field(default=None, ge=1, le=1000)
    rounds: int | None = Field(default=None, ge=1, le=10000)
    timeout: float | None = Field(default=None, gt=0, le=86400)
    threshold: Percent | None = None
    view: View = Field(default=View.TABLE, strict=False)
    flags: dict[str, Any] = Field(default_factory=dict)
    cases: list[CaseTable] = Field(default_factory=list)
    rows: list[RowsTable] = Field(default_factory=list)
    better: dict[str, Literal["higher", "lower"]] = Field(default_factory=dict)
    kernels: dict[str, KernelTable] = Field(default_factory=dict)
    loops: dict[str, LoopTable] = Field(default_factory=dict)


def load_config(path: Path) -> Config:
    path = _located(path)
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise UsageError("larger than the limit of 1 MiB for a config")
        text = data.decode(json.detect_encoding(data))
        if found := _LONG_KEY.search(text):
            line = text.count("\n", 0, found.end()) + 1
            raise UsageError(f"line {line}: a key may have at most {_MOST_KEY_PARTS} parts")
        tables = tomllib.loads(text)
        return _interpret(TopTable.model_validate(tables), path.parent)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from error
    except ValidationError as error:
        raise UsageError(printable(f"{path}: {describe(error, TopTable)}")) from error
    except (ValueError, RecursionError) as error:
        raise UsageError(printable(f"{path}: not valid TOML: {error}")) from error
    except UsageError as error:
        raise UsageError(printable(f"{path}: {error}")) from error


def _located(path: Path) -> Path:
    """A bare word that is no file names a shipped config."""
    if path.suffix or len(path.parts) != 1 or (path.exists() and not path.is_dir()):
        return path
    shipped = shipped_configs()
    if path.name not in shipped:
        fault = unknown("shipped config", path.name, shipped)
        raise UsageError(printable(f"{path}: no such file, and an {fault}"))
    return shipped[path.name]


def _interpret(settings: TopTable, folder: Path) -> Config:
    if settings == TopTable():
        raise UsageError("it sets nothing; list [[cases]] or [[rows]], or leave out --config")
    if settings.gpu is not None and settings.gpu not in FAMILIES:
        raise UsageError(f"gpu: {unknown('GPU family', settings.gpu, FAMILIES)}")
    if taken := settings.kernels.keys() & CATALOGUE.keys():
        raise UsageError(f"kernels.{min(taken)}: a built-in case has that name; choose another")
    for name in settings.loops:
        if name in CATALOGUE or name in settings.kernels:
            raise UsageError(f"loops.{name}: another case has that name; choose another")
        if not re.fullmatch(r"[\w.-]+", name):
            raise UsageError(f"loops.{name}: a name holds only letters, digits, '_', '.' and '-'")
    for number, rule in enumerate(settings.rows, 1):
        if rule.threshold is None and rule.accept is None:
            raise UsageError(f"rows[{number}]: it sets nothing; give threshold or accept")
        if rule.accept is not None and not rule.reason.strip():
            raise UsageError(f"rows[{number}].reason: say why the regression is accepted")
        if rule.since and rule.accept is None:
            raise UsageError(f"rows[{number}].since: it dates an acceptance, so give accept too")
    own = {name: user_case(name, table, folder) for name, table in settings.kernels.items()}
    own |= {name: loop_case(name, table, folder) for name, table in settings.loops.items()}
    catalogue = CATALOGUE | own
    selections = [
        _selection(table, catalogue, f"cases[{number}]")
        for number, table in enumerate(settings.cases, 1)
    ] or [Selection(case) for case in own.values()]
    flags = check_flags(settings.flags, "flags.")
    keys: dict[str, Any] = {**dict(settings), "flags": flags}
    return Config(**keys, selections=tuple(selections), catalogue=catalogue, folder=folder)


def _selection(table: CaseTable, catalogue: Mapping[str, Case], where: str) -> Selection:
    case = find_case(table.case, catalogue, f"{where}.case")
    axes = {axis.name: axis for axis in case.axes}
    values: dict[str, tuple[Scalar, ...]] = {}
    for name, given in table.params.items():
        if name not in axes:
            raise UsageError(
                f"{where}.params.{name}: {unknown(f'axis of {case.name}', name, axes)}"
            )
        listed = given if isinstance(given, list) else [given]
        values[name] = axes[name].parse_all(listed, f"{where}.params.{name}")
    return Selection(case, check_flags(table.flags, f"{where}.flags."), values, table.threshold)
