"""`sycl-bench history`."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.choosing import IgnoreOption, OnlyOption, report_patterns, row_filter
from sycl_bench.cli.compare import BetterOption, BranchOption, SameMachineOption, directions
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.terminal import may_colour
from sycl_bench.judge.history.build import history_of
from sycl_bench.judge.history.series import History
from sycl_bench.judge.policy import Policy
from sycl_bench.report.history import as_json, as_text
from sycl_bench.results import Run
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.text import printable


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Result files in any supported format, at any depth."),
    ],
    only: OnlyOption = None,
    ignore: IgnoreOption = None,
    metric: Annotated[
        str | None,
        option(Panel.ROWS, "NAME", "Follow this figure of each row, in place of its main one."),
    ] = None,
    better: BetterOption = None,
    same_machine: SameMachineOption = False,
    branch: BranchOption = None,
    output_format: Annotated[
        Format, option(Panel.OUTPUT, "text|json", "How to print.", "--format")
    ] = Format.TEXT,
) -> None:
    """Find the runs at which each benchmark stepped, and how far it drifted between them."""
    policy = Policy(
        metric_name=metric,
        higher_is_better=directions(better),
        same_machine=same_machine,
        branch=branch,
        rows=row_filter(only, ignore),
    )
    with past_runs(folder) as runs:
        history = chosen_history(runs, policy)
    print(as_json(history) if output_format is Format.JSON else as_text(history, may_colour()))


def chosen_history(runs: Iterable[Run], policy: Policy) -> History:
    """The history of the rows and the metric that `policy` chooses."""
    history, names = history_of(runs, policy)
    if names:
        report_patterns(policy.rows, names)
    return history


@contextmanager
def past_runs(folder: Path, may_be_empty: bool = False) -> Iterator[Iterator[Run]]:
    """The runs in `folder`, with each skipped file named on standard error."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # Or the collector walks every file's samples: a fifth of the time.
    try:
        yield read_folder(folder, _say_skipped, may_be_empty)
    finally:
        gc.set_threshold(*usual)


def _say_skipped(message: str) -> None:
    print(f"sycl-bench: skipped {printable(message)}", file=sys.stderr)
