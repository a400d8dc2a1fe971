"""What a command, or one side of it, is asked to measure, and the rows and plan that follow."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer

from sycl_bench.cli.choosing import (
    ConfigOption,
    IgnoreOption,
    OnlyOption,
    Texts,
    check_patterns,
    report_patterns,
    row_filter,
)
from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.target import DriverChoice, Target
from sycl_bench.errors import UsageError, unknown
from sycl_bench.files import check_writable, make_folder
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.results import FLAGS, metrics
from sycl_bench.results.identity import API
from sycl_bench.results.patterns import RowFilter
from sycl_bench.results.run import MOST_SHARDS
from sycl_bench.runtime.libraries import stem_of
from sycl_bench.suite.backends.intel_driver import FAMILIES
from sycl_bench.suite.cases.case import PlannedRow
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.flags import Flags, given_flags, parse_flags, split_setting
from sycl_bench.suite.cases.selection import Expansion, Selection, expand, select, shard
from sycl_bench.suite.cases.settings import Config
from sycl_bench.suite.cases.shipped import shipped_configs
from sycl_bench.suite.options import DEFAULT_TIMEOUT_SECONDS, Options
from sycl_bench.suite.run import Plan
from sycl_bench.suite.workers.testbed import missing_for

if TYPE_CHECKING:
    from sycl_bench.live.trees.tree import Tree

_MEASURABLE = {m.name: m for m in (metrics.TIME, metrics.COMPLETION, metrics.INSTRUCTIONS)}
_MEASURABLE[metrics.ROUTE] = metrics.TIME  # One turn is timed, since a saved row has times.
_MEASURABLE[metrics.DRIVER.name] = metrics.INSTRUCTIONS  # One count gives both.


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 86400:
        raise typer.BadParameter("give a number of seconds above 0, and a day at most")
    return value


def _flag_settings() -> list[str]:
    return [f"{flag}={value}" for flag in FLAGS for value in ("on", "off")]


def seconds_option(text: str) -> object:
    return option(Topic.MEASURING, "SECONDS", text, callback=_positive)


BudgetOption = Annotated[float, seconds_option("Stop adding processes after this long.")]


@dataclass(frozen=True, kw_only=True)
class SideOptions:
    """The options of one side alone: `--base-NAME` or `--head-NAME`."""

    runtime: Annotated[str | None, option(Topic.SIDES, "DIR|VERSION", "This side's --runtime.")] = (
        None
    )
    library: Annotated[list[Path] | None, option(Topic.SIDES, "FILE", "This side's --library.")] = (
        None
    )
    flag: Annotated[
        Texts, option(Topic.SIDES, "NAME=on|off", "This side's --flag.", offered=_flag_settings)
    ] = None
    env: Annotated[
        Texts, option(Topic.SIDES, "NAME=VALUE", "A variable for this side's workers or command.")
    ] = None
    compiler: Annotated[str | None, option(Topic.SIDES, "PATH", "This side's --compiler.")] = None
    gpu: Annotated[
        str | None, option(Topic.SIDES, "FAMILY", "This side's --gpu.", offered=FAMILIES.keys)
    ] = None
    driver_dir: Annotated[Path | None, option(Topic.SIDES, "DIR", "This side's --driver-dir.")] = (
        None
    )
    cxxflags: Annotated[
        str | None,
        option(Topic.SIDES, "FLAGS", "This side's compiler flags, after any --cxxflags."),
    ] = None
    config: Annotated[
        Path | None,
        option(Topic.SIDES, "FILE|NAME", "This side's --config.", offered=shipped_configs),
    ] = None
    command: Annotated[
        str | None,
        option(
            Topic.SIDES,
            "COMMAND",
            "This side's program, in place of cases. It writes a result file to {output}; "
            "without that word, its wall time is judged.",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Refs:
    """Sides that come from git."""

    base_ref: Annotated[
        str | None,
        option(Topic.SIDES, "REF", "Base's commit, such as main. main... is the merge base."),
    ] = None
    head_ref: Annotated[
        str | None, option(Topic.SIDES, "REF", "Head's commit.  [default: the working tree]")
    ] = None
    prepare: Annotated[
        str | None,
        option(Topic.SIDES, "COMMAND", "A line for the shell that builds each side's tree."),
    ] = None
    install: Annotated[
        bool,
        option(
            Topic.SIDES,
            None,
            "Build each side's Python package with pip, into a folder of its own.",
            "--install",
        ),
    ] = False
    prepare_timeout: Annotated[
        float,
        option(
            Topic.SIDES, "SECONDS", "How long --prepare or --install may take.", callback=_positive
        ),
    ] = 4 * 3600


@dataclass(frozen=True, kw_only=True)
class Request(Target):
    """The measuring options, which override the config. Each side of a gate or sweep has one."""

    config: ConfigOption = None
    case: Annotated[
        Texts, option(Topic.ROWS, "NAME", "A case to measure. Repeatable.", offered=CATALOGUE.keys)
    ] = None
    flag: Annotated[
        Texts,
        option(
            Topic.ROWS,
            "NAME=on|off",
            f"Fix one of the flags {', '.join(FLAGS)}. Those left unset go both ways. Repeatable.",
            offered=_flag_settings,
        ),
    ] = None
    param: Annotated[
        Texts,
        option(Topic.ROWS, "NAME=V1,V2", "Values for an axis; `sycl-bench list` shows the axes."),
    ] = None
    only: OnlyOption = None
    ignore: IgnoreOption = None
    shard: Annotated[str | None, option(Topic.ROWS, "K/N", "Take the K-th of N parts.")] = None
    metric: Annotated[
        str | None,
        option(
            Topic.MEASURING,
            "NAME",
            "What a gate judges first: time, completion, instructions, which valgrind counts, "
            "driver, the instructions of --driver intel, or route alone.  [default: time]",
            offered=_MEASURABLE.keys,
        ),
    ] = None
    pin: Annotated[
        bool | None,
        option(
            Topic.MEASURING,
            None,
            "Pin to one CPU the cases that ask for it, or the short threaded benchmarks of "
            "gate --pytest.  [default: pin]",
            "--pin/--no-pin",
        ),
    ] = None
    timeout: Annotated[float | None, seconds_option("How long a case may take over one turn.")] = (
        None
    )
    seed: Annotated[
        int | None, option(Topic.MEASURING, "N", "Fixes the order of turns.  [default: random]")
    ] = None
    processes: Annotated[
        int | None, option(Topic.MEASURING, "N", "Fresh processes to time in.", min=1, max=1000)
    ] = None
    rounds: Annotated[
        int | None,
        option(Topic.MEASURING, "N", "Turns of a row in each process.", min=1, max=10000),
    ] = None
    keep_callgrind: Annotated[
        Path | None,
        option(Topic.OUTPUT, "DIR", "Keep callgrind's file of each counted row, for KCachegrind."),
    ] = None

    prefix: str = "--"
    """For messages. Under pytest it is `--sycl-`."""
    side: str = ""
    """The name of the side, if this is one of several."""
    own: SideOptions = SideOptions()
    tree: "Tree | None" = None
    """Where this side's sources are, if it is a git ref."""

    def for_side(self, name: str, own: SideOptions) -> Self:
        """A side's flags, libraries and compiler flags add to the shared ones. Others replace."""
        given = {field: value for field, value in vars(own).items() if value and field != "flag"}
        given["cxxflags"] = " ".join(filter(None, (self.cxxflags, own.cxxflags)))
        stems = set(map(stem_of, own.library or ()))
        kept = [path for path in self.library or () if stem_of(path) not in stems]
        given["library"] = [*kept, *(own.library or ())]
        shared = {field: value for field, value in given.items() if hasattr(self, field)}
        return replace(self, side=name, own=own, **shared)

    @property
    def own_flags(self) -> Flags:
        return parse_flags(self.own.flag or (), f"--{self.side}-flag")

    @property
    def variables(self) -> dict[str, str]:
        texts = self.own.env or ()
        return dict(split_setting(text, f"--{self.side}-env", "NAME=VALUE") for text in texts)

    @property
    def rows(self) -> RowFilter:
        return row_filter(self.only, self.ignore)

    @cached_property
    def loaded_config(self) -> Config:
        if self.config is None:
            return Config()
        from sycl_bench.suite.cases.config import load_config  # Its schemas are slow to build.

        return load_config(self.config)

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
        flags = {**given_flags(self.flag or (), f"{self.prefix}flag"), **self.own_flags}
        usual = [API] if self.metric == metrics.ROUTE and self.config is None else []
        return select(self.loaded_config, self.case or usual, flags, self.param or (), self.prefix)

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
        """Every selected row, before `--only`, `--ignore` and `--shard` narrow them."""
        return expand(self.selections())

    def expansion(self) -> Expansion:
        ruled_out = (each for each in self.whole.ruled_out if self.rows.chooses(each[0].id))
        rows, numbers = self.chosen(self.whole.rows), self.shard_numbers
        return Expansion(shard(rows, *numbers) if numbers else rows, tuple(ruled_out))

    @property
    def may_pin(self) -> bool:
        return self.loaded_config.pin if self.pin is None else self.pin

    def options(self, quick_timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS) -> Options:
        """The workers' settings. Refuses a case that `--case` names if it is not installed."""
        for row in self.whole.rows if self.case else ():
            if self.rows.chooses(row.id) and (missing := missing_for(row)):
                raise UsageError(missing)
        settings = self.loaded_config
        timeout = self.timeout or settings.timeout
        if self.driver is DriverChoice.INTEL:
            target = replace(self, gpu=settings.gpu if self.gpu is None else self.gpu)
        else:
            target = replace(self, device=self.device or settings.device)
        return replace(
            target.target_options(),
            pin=self.may_pin,
            timeout_seconds=timeout or DEFAULT_TIMEOUT_SECONDS,
            quick_timeout_seconds=timeout or quick_timeout_seconds,
            variables=self.variables,
            callgrind_folder=self._callgrind_folder(),
        )

    def policy(self, given: Policy) -> Policy:
        """`given`, with the config's thresholds and `[[rows]]`."""
        settings = self.loaded_config
        rows = self.whole.rows if settings.cases else ()
        percent = given.threshold_percent
        is_named = self.metric in (metrics.DRIVER.name, metrics.ROUTE)
        return replace(
            given,
            metric_name=self.metric if is_named else given.metric_name,
            threshold_percent=settings.threshold if percent is None else percent,
            percent_by_row={
                row.id: row.threshold_percent for row in rows if row.threshold_percent is not None
            },
            higher_is_better=[
                *((pattern, way == "higher") for pattern, way in settings.better.items()),
                *given.higher_is_better,
            ],
            rules=tuple(
                RowRule(
                    each.match, each.threshold, each.accept, each.reason, each.until, each.since
                )
                for each in settings.rows
            ),
        )

    def plan(self) -> Plan:
        settings = self.loaded_config
        seed = random.randrange(2**31) if self.seed is None else self.seed
        name = self.metric or metrics.TIME.name
        if name not in _MEASURABLE:
            raise UsageError(f"--metric {name}: {unknown('metric', name, _MEASURABLE)}")
        if name == metrics.DRIVER.name and self.driver is not DriverChoice.INTEL:
            raise UsageError(
                "--metric driver needs --driver intel; no other driver's count repeats"
            )
        if name == metrics.ROUTE:
            return Plan(seed, processes=1, rounds=1, routes_only=True)
        rounds = self.rounds or settings.rounds
        return Plan(seed, _MEASURABLE[name], self.processes or settings.processes, rounds)

    def _callgrind_folder(self) -> Path | None:
        """Make the folder of `--keep-callgrind`, or this side's within it."""
        if self.keep_callgrind is None:
            return None
        if not self.plan().metric.exact:
            raise UsageError("--keep-callgrind needs --metric instructions, which runs callgrind")
        folder = self.keep_callgrind / self.side
        make_folder(folder)
        check_writable(folder / "callgrind.out")
        return folder
