"""`sycl-bench compare`: two saved runs, or one run by a flag."""

import math
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.choosing import ConfigOption, IgnoreOption, OnlyOption, row_filter
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.terminal import may_colour, write
from sycl_bench.errors import UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.judge.by_flag import compare_by_flag
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.report.comparison import Format, render
from sycl_bench.report.comparison_report import Detail, describe
from sycl_bench.results import FLAGS, metrics
from sycl_bench.results.formats import SUFFIXES
from sycl_bench.text import printable


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise typer.BadParameter(f"{text!r} is not a finite percentage of 0 or more, such as 2.5")
    return percent


ThresholdOption = Annotated[
    float | None,
    option(
        Panel.JUDGING,
        "PERCENT",
        "The smallest change that counts: 3 for times and 0.5 for instructions unless set.",
        "--threshold",
        parser=_percent,
    ),
]
FormatOption = Annotated[
    Format,
    option(
        Panel.OUTPUT,
        "FORMAT",
        "text, markdown for a pull-request comment, json, csv, or junit for a CI's test report.",
        "--format",
    ),
]
JUnitOption = Annotated[
    Path | None,
    option(Panel.OUTPUT, "X.xml", "Also write the verdicts to this file as JUnit XML.", "--junit"),
]
SavedMetricOption = Annotated[
    str | None,
    option(
        Panel.JUDGING,
        "NAME",
        "What to judge first: time, completion, instructions, driver, a command's submissions, "
        "or any figure in files.",
        "--metric",
        offered=metrics.TABLE.keys,
    ),
]
SameMachineOption = Annotated[
    bool,
    option(
        Panel.JUDGING,
        None,
        "Treat the machines in the files as one, whatever they record.",
        "--same-machine",
    ),
]


class Better(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"


BetterOption = Annotated[
    Better | None,
    option(
        Panel.JUDGING, "higher|lower", "Which way is better, where a file does not say.", "--better"
    ),
]
BranchOption = Annotated[
    str | None,
    option(
        Panel.JUDGING,
        "NAME",
        "The branch to follow in a history.  [default: the one with most runs]",
        "--branch",
    ),
]


def directions(better: Better | None) -> list[tuple[str, bool]]:
    return [("*", better is Better.HIGHER)] if better else []


def command(
    base: Annotated[
        Path,
        typer.Argument(
            metavar="BASE",
            help="A result file, a folder of shards, or a pytest-benchmark run such as 0001.",
        ),
    ],
    head: Annotated[
        Path | None, typer.Argument(metavar="[HEAD]", help="The same, for the side under test.")
    ] = None,
    by: Annotated[
        str | None,
        option(
            Panel.JUDGING,
            "FLAG",
            f"Within one file, on against off: {', '.join(FLAGS)}.",
            offered=lambda: FLAGS,
        ),
    ] = None,
    config: ConfigOption = None,
    only: OnlyOption = None,
    ignore: IgnoreOption = None,
    threshold: ThresholdOption = None,
    metric: SavedMetricOption = None,
    better: BetterOption = None,
    same_machine: SameMachineOption = False,
    format: FormatOption = Format.TEXT,
    junit: JUnitOption = None,
) -> None:
    """Compare two saved runs, or one run by a flag.

    Reads files from sycl-bench, pytest-benchmark, Google Benchmark, compute-benchmarks and Intel's
    benchmark CI, and JSON lists of names, values and units. Exits 0 whatever it finds; `gate`
    turns the verdict into an exit status.
    """
    # A live gate shares this module, and has no use for the readers, which are slow to import.
    from sycl_bench.results.formats.reader import read_run, read_shards

    check_report_file("--junit", junit, ".xml", [base, head, config])
    policy = Policy(
        threshold,
        metric_name=metric,
        higher_is_better=directions(better),
        same_machine=same_machine,
    )
    policy = with_config(replace(policy, rows=row_filter(only, ignore)), config)
    if head is not None and by is None:
        outcome = compare_runs(read_shards(base), read_shards(head), policy)
    elif head is None and by is not None:
        outcome = compare_by_flag(read_run(base), by, policy)
    else:
        raise UsageError("give either two sides (compare BASE HEAD) or one file and --by FLAG")
    show(outcome, format, junit, Detail.FIGURES)


def with_config(policy: Policy, path: Path | None) -> Policy:
    if path is None:
        return policy
    # A config brings in the catalogue of cases, which comparing files does not need otherwise.
    from sycl_bench.cli.options import Request

    return Request(config=path).policy(policy)


def check_report_file(
    name: str, path: Path | None, suffix: str, others: Iterable[Path | None]
) -> None:
    """A report must not take the place of results, nor of the `others` that the command uses."""
    if path is None:
        return
    remedy = f"write to one ending in {suffix}"
    if path.suffix.lower() in SUFFIXES:
        raise UsageError(f"{name} {path}: that is a result file's name; {remedy}")
    if os.path.realpath(path) in {os.path.realpath(other) for other in others if other}:
        raise UsageError(f"{name} {path}: the command also uses that file; {remedy}")
    check_writable(path)


def show(
    outcome: Outcome, format: Format, junit: Path | None, detail: Detail = Detail.VERDICT
) -> None:
    """Print a comparison. `detail` is for the formats that people read; programs get everything."""
    report = describe(outcome, detail if format in (Format.TEXT, Format.MARKDOWN) else Detail.ALL)
    write(render(report, format, may_colour()))
    if format is Format.CSV:  # It has no place for notes.
        for note in report.notes:
            print(printable(note), file=sys.stderr)
    if junit:
        write_atomically(junit, render(describe(outcome), Format.JUNIT))
