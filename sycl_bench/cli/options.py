"""The options that the measuring commands share, and what they resolve to."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cases.case import PlannedRow
from sycl_bench.cases.catalogue import CATALOGUE
from sycl_bench.cases.expand import Expansion, Selection, expand, shard
from sycl_bench.cases.flags import Flags, given_flags
from sycl_bench.cases.request import select
from sycl_bench.cases.settings import Config
from sycl_bench.cli.choosing import ConfigOption as ConfigOption
from sycl_bench.cli.choosing import IgnoreOption as IgnoreOption
from sycl_bench.cli.choosing import OnlyOption as OnlyOption
from sycl_bench.cli.choosing import Texts as Texts
from sycl_bench.cli.choosing import check_patterns, report_patterns
from sycl_bench.cli.help import Panel, option
from sycl_bench.errors import UsageError, unknown
from sycl_bench.files import check_writable, make_folder
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.measure.options import DEFAULT_TIMEOUT_SECONDS, Options
from sycl_bench.measure.testbed import missing_for
from sycl_bench.model import FLAGS, metrics
from sycl_bench.model.patterns import RowFilter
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


def flag_settings() -> list[str]:
    return [f"{flag}={value}" for flag in FLAGS for value in ("on", "off")]


def seconds_option(text: str) -> object:
    return option(Panel.MEASURING, "SECONDS", text, callback=_positive)


CaseOption = Annotated[
    Texts, option(Panel.ROWS, "NAME", "A case to measure. Repeatable.", offered=CATALOGUE.keys)
]
FlagOption = Annotated[
    Texts,
    option(
        Panel.ROWS,
        "NAME=on|off",
        f"Fix one of the flags {', '.join(FLAGS)}. Those left unset go both ways. Repeatable.",
        offered=flag_settings,
    ),
]
ParamOption = Annotated[
    Texts, option(Panel.ROWS, "NAME=V1,V2", "Values for an axis; `sycl-bench list` shows the axes.")
]
ShardOption = Annotated[str | None, option(Panel.ROWS, "K/N", "Take the K-th of N parts.")]
DeviceOption = Annotated[
    str | None, option(Panel.TARGET, "FILTER", "A SYCL device, such as level_zero:gpu:0.")
]
RuntimeOption = Annotated[
    str | None,
    option(Panel.TARGET, "DIR|VERSION", "A folder with include and lib, or a version on PyPI."),
]
CompilerOption = Annotated[
    str | None, option(Panel.TARGET, "PATH", "Build the loops with this SYCL compiler and -fsycl.")
]
CxxFlagsOption = Annotated[
    str | None,
    option(Panel.TARGET, "FLAGS", "Further compiler flags for the loops, as one string."),
]
DriverOption = Annotated[
    Driver,
    option(
        Panel.TARGET,
        "real|stub",
        "The stub runs no kernels, and so shows the runtime's cost alone. With the stub, "
        "--device level_zero:gpu needs no GPU.",
    ),
]
MetricOption = Annotated[
    str | None,
    option(
        Panel.MEASURING,
        "NAME",
        "What a gate judges first: time, completion, or instructions, which valgrind counts.  "
        "[default: time]",
        offered=_MEASURABLE.keys,
    ),
]
PinOption = Annotated[
    bool | None,
    option(
        Panel.MEASURING,
        None,
        "Pin the cases that ask for it to one CPU.  [default: pin]",
        "--pin/--no-pin",
    ),
]
TimeoutOption = Annotated[float | None, seconds_option("How long a case may take over one turn.")]
SeedOption = Annotated[
    int | None, option(Panel.MEASURING, "N", "Fixes the order of turns.  [default: random]")
]
ProcessesOption = Annotated[
    int | None, option(Panel.MEASURING, "N", "Fresh processes to time in.", min=1, max=1000)
]
RoundsOption = Annotated[
    int | None, option(Panel.MEASURING, "N", "Turns of a row in each process.", min=1, max=10000)
]
KeepCallgrindOption = Annotated[
    Path | None,
    option(Panel.OUTPUT, "DIR", "Keep callgrind's file of each counted row, for KCachegrind."),
]


def callgrind_folder(folder: Path | None, plan: Plan, side: str = "") -> Path | None:
    """Make the folder of `--keep-callgrind`, or a side's within it."""
    if folder is None:
        return None
    if not plan.metric.exact:
        raise UsageError("--keep-callgrind needs --metric instructions, which runs callgrind")
    make_folder(folder / side)
    check_writable(folder / side / "callgrind.out")
    return folder / side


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
    rows: RowFilter = field(default_factory=RowFilter)
    side_flags: Flags = field(default_factory=dict)
    side_environment: Mapping[str, str] = field(default_factory=dict)
    callgrind_folder: Path | None = None
    cxxflags: str | None = None
    prefix: str = "--"
    """How these options begin, for messages."""

    @cached_property
    def config(self) -> Config:
        if self.config_path is None:
            return Config()
        from sycl_bench.cases.config import load_config  # Its schemas are slow to build.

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

    def chosen(self, rows: Sequence[PlannedRow]) -> tuple[PlannedRow, ...]:
        """What `--only` and `--ignore` leave of `rows`."""
        check_patterns(self.rows, [row.name for row in rows], self.prefix)
        kept = self.rows.kept([row.id for row in rows])
        if rows and not kept:
            raise UsageError(f"{self.prefix}ignore leaves no row")
        return tuple(row for row in rows if row.id in kept)

    def report_patterns(self, rows: Sequence[PlannedRow]) -> None:
        report_patterns(self.rows, [row.name for row in rows])

    @cached_property
    def whole(self) -> Expansion:
        """Before the patterns and the shard narrow it."""
        return expand(self.selections())

    def expansion(self) -> Expansion:
        ruled_out = (each for each in self.whole.ruled_out if self.rows.chooses(each[0].id))
        rows, numbers = self.chosen(self.whole.rows), self.shard_numbers
        return Expansion(shard(rows, *numbers) if numbers else rows, tuple(ruled_out))

    def options(self, quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Options:
        """Also refuses a case that was asked for by name and is not installed."""
        for row in self.whole.rows if self.names else ():
            if self.rows.chooses(row.id) and (missing := missing_for(row)):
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
            callgrind_folder=self.callgrind_folder,
            cxxflags=self.cxxflags,
        )

    def policy(self, given: Policy) -> Policy:
        """`given`, with the config's thresholds and `[[rows]]`."""
        settings = self.config.settings
        rows = self.whole.rows if settings.cases else ()
        percent = given.threshold_percent
        return replace(
            given,
            threshold_percent=settings.threshold if percent is None else percent,
            percent_by_row={
                row.id: row.threshold_percent for row in rows if row.threshold_percent is not None
            },
            rules=tuple(
                RowRule(
                    each.match, each.threshold, each.accept, each.reason, each.until, each.since
                )
                for each in settings.rows
            ),
        )

    def plan(
        self,
        seed: int | None,
        metric: str | None = None,
        processes: int | None = None,
        rounds: int | None = None,
    ) -> Plan:
        settings = self.config.settings
        seed = random.randrange(2**31) if seed is None else seed
        name = metric or metrics.TIME.name
        if name not in _MEASURABLE:
            raise UsageError(f"--metric {name}: {unknown('metric', name, _MEASURABLE)}")
        rounds = rounds or settings.rounds
        return Plan(seed, _MEASURABLE[name], processes or settings.processes, rounds)
