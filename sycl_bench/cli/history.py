"""`sycl-bench history`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.choosing import report_patterns
from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.judging import JudgingOptions
from sycl_bench.cli.output import format_option, may_colour, warn
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.judge.history.build import history_of
from sycl_bench.judge.history.series import History
from sycl_bench.judge.policy import Policy
from sycl_bench.report import Format
from sycl_bench.report.history import as_json, as_text
from sycl_bench.report.routes import Releases
from sycl_bench.results import Run
from sycl_bench.results.formats.folder import read_folder


@with_records
def command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Result files at any depth, or a data.js."),
    ],
    judging: Annotated[JudgingOptions, FromOptions(without=("config", "threshold", "metric"))],
    metric: Annotated[
        str | None,
        option(Topic.ROWS, "NAME", "Follow this figure of each row, in place of its main one."),
    ] = None,
    output_format: Annotated[
        Format, format_option("How to print.", Format.TEXT, Format.JSON)
    ] = Format.TEXT,
) -> None:
    """Find the runs at which each benchmark stepped, and how far it drifted between them."""
    policy = replace(judging, metric=metric).policy()
    releases = Releases(policy.rows)
    history = chosen_history(releases.noting(read_folder(folder, warn_of_skipped)), policy)
    has_only_routes = not history.series and bool(releases.tables())
    if output_format is Format.JSON:
        print(as_json(history))
        if has_only_routes:
            warn("this JSON holds no routes: --format text and `report DIR` show them")
    elif has_only_routes:
        print(releases.as_text())
        if history.failures:
            print(f"\n{as_text(history, may_colour())}")
    else:
        print(as_text(history, may_colour()))
        if policy.routes_only:
            warn("routes are followed in runs of --case api; for others, use `gate --metric route`")


def chosen_history(runs: Iterable[Run], policy: Policy) -> History:
    """The history of the rows and the metric that `policy` chooses."""
    history, names = history_of(runs, policy)
    if names:
        report_patterns(policy.rows, names)
    return history


def warn_of_skipped(message: str) -> None:
    warn(f"skipped {message}")
