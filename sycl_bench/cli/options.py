"""The options that the measuring commands share, and what they resolve to."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sycl_bench.cases.config import Config, load_config
from sycl_bench.cases.expand import Expansion, Selection, expand, shard
from sycl_bench.cases.flags import Flags, given_flags
from sycl_bench.cases.request import select
from sycl_bench.errors import UsageError, unknown
from sycl_bench.measure.interleave import DEFAULT_ROUNDS
from sycl_bench.measure.options import DEFAULT_TIMEOUT_SECONDS, Options
from sycl_bench.measure.testbed import missing_for
from sycl_bench.model import metrics
from sycl_bench.model.run import MOST_SHARDS
from sycl_bench.workflows.run import Plan

_MEASURABLE = {m.name: m for m in (metrics.TIME, metrics.COMPLETION, metrics.INSTRUCTIONS)}


class Driver(StrEnum):
    REAL = "real"
    STUB = "stub"


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 86400:
        raise typer.BadParameter("give a number of seconds above 0, and a day at most")
    return value


def seconds_option(text: str) -> object:
    return Option(metavar="SECONDS", callback=_positive, help=text)


Texts = list[str] | None
ConfigOption = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of cases.")]
CaseOption = Annotated[Texts, Option(metavar="NAME", help="A case to measure; repeatable.")]
FlagOption = Annotated[
    Texts, Option(metavar="NAME=on|off", help="Fix a feature flag; unset ones go both ways.")
]
ParamOption = Annotated[Texts, Option(metavar="NAME=V1,V2", help="Values for an axis; see list.")]
DeviceOption = Annotated[
    str | None, Option(metavar="FILTER", help="A SYCL device, such as level_zero:gpu:0.")
]
RuntimeOption = Annotated[
    str | None,
    Option(metavar="DIR|VERSION", help="A folder with include and lib, or a version on PyPI."),
]
CompilerOption = Annotated[
    str | None, Option(metavar="PATH", help="Build the loops with this SYCL compiler and -fsycl.")
]
MetricOption = Annotated[
    str | None,
    Option(
        metavar="time|completion|instructions",
        help="What a gate judges first. Instructions are counted with valgrind.  [default: time]",
    ),
]
DriverOption = Annotated[Driver, Option(help="The stub runs no kernels: the runtime's cost alone.")]
PinOption = Annotated[
    bool | None,
    Option("--pin/--no-pin", help="Pin the cases that ask for it to one CPU.  [default: pin]"),
]
TimeoutOption = Annotated[float | None, seconds_option("How long a case may take over one turn.")]
SeedOption = Annotated[int | None, Option(help="Fixes the order of turns.  [default: random]")]
ProcessesOption = Annotated[int | None, Option(min=1, max=1000, help="Fresh processes to time in.")]
RoundsOption = Annotated[int | None, Option(min=1, max=10000, help="Turns for a case in each.")]
ShardOption = Annotated[str | None, Option(metavar="K/N", help="Take the K-th of N parts.")]


@dataclass(frozen=True)
class Request:
    """The command line, which wins over the config wherever both speak."""

    config_path: Path | None = None
    names: Texts = None
    flags: Texts = None
    params: Texts = None
    shard: str | None = None
    device: str | None = None
    runtime: str | None = None
    compiler: str | None = None
    driver: Driver = Driver.REAL
    pin: bool | None = None
    timeout: float | None = None
    side_flags: Flags = field(default_factory=dict)
    side_environment: Mapping[str, str] = field(default_factory=dict)
    prefix: str = "--"
    """How these options begin, for messages."""

    @cached_property
    def config(self) -> Config:
        return load_config(self.config_path)

    @property
    def shard_numbers(self) -> tuple[int, int] | None:
        if self.shard is None:
            return None
        index, _, total = self.shard.partition("/")
        numeric = all(each.isdecimal() and len(each) < 20 for each in (index, total))
        if not (numeric and 1 <= int(index) <= int(total) <= MOST_SHARDS):
            raise UsageError(
                f"--shard {self.shard}: write it as K/N, with K from 1 to N "
                f"and N up to {MOST_SHARDS:,}"
            )
        return int(index), int(total)

    def selections(self) -> list[Selection]:
        flags = {**given_flags(self.flags or (), f"{self.prefix}flag"), **self.side_flags}
        return select(self.config, self.names or (), flags, self.params or (), self.prefix)

    def expansion(self) -> Expansion:
        whole = expand(self.selections())
        numbers = self.shard_numbers
        return Expansion(shard(whole.rows, *numbers), whole.ruled_out) if numbers else whole

    def options(self, quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Options:
        """Also refuses a case that was asked for by name and is not installed."""
        for row in expand(self.selections()).rows if self.names else ():
            if missing := missing_for(row):
                raise UsageError(missing)
        settings = self.config.settings
        timeout = self.timeout or settings.timeout
        return Options(
            self.runtime,
            self.compiler,
            self.device or settings.device,
            self.driver is Driver.STUB,
            settings.pin if self.pin is None else self.pin,
            timeout or DEFAULT_TIMEOUT_SECONDS,
            timeout or quick_timeout_seconds,
            self.side_environment,
        )

    def plan(
        self,
        seed: int | None,
        metric: str | None = None,
        processes: int | None = None,
        rounds: int | None = None,
    ) -> Plan:
        settings = self.config.settings
        seed = secrets.randbelow(2**31) if seed is None else seed
        name = metric or metrics.TIME.name
        if name not in _MEASURABLE:
            raise UsageError(f"--metric {name}: {unknown('metric', name, _MEASURABLE)}")
        rounds = rounds or settings.rounds or DEFAULT_ROUNDS
        return Plan(seed, _MEASURABLE[name], processes or settings.processes, rounds)
