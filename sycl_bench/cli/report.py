"""`sycl-bench report`."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sycl_bench.cli.choosing import (
    ConfigOption,
    IgnoreOption,
    OnlyOption,
    report_patterns,
    row_filter,
)
from sycl_bench.cli.compare import (
    BetterOption,
    BranchOption,
    SameMachineOption,
    SavedMetricOption,
    ThresholdOption,
    check_report_file,
    directions,
    with_config,
)
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.history import chosen_history
from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import Run
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.reader import read_run, read_shards
from sycl_bench.text import printable

if TYPE_CHECKING:
    from sycl_bench.report.html.page import Page


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="A run or its shards; BASE and HEAD; or a history, as a folder or as files.",
        ),
    ],
    output: Annotated[Path, option(Panel.OUTPUT, "X.html", "The page.", "--output", "-o")],
    config: ConfigOption = None,
    only: OnlyOption = None,
    ignore: IgnoreOption = None,
    threshold: ThresholdOption = None,
    metric: SavedMetricOption = None,
    better: BetterOption = None,
    same_machine: SameMachineOption = False,
    branch: BranchOption = None,
) -> None:
    """Write one HTML page that works offline, from a run, a pair of runs or a history."""
    from sycl_bench.report.html.page import render

    check_report_file("-o", output, ".html", paths)
    policy = Policy(threshold, metric_name=metric, same_machine=same_machine, branch=branch)
    policy = replace(policy, higher_is_better=directions(better), rows=row_filter(only, ignore))
    write_atomically(output, render(_page(paths, policy, config)))


def _page(paths: Sequence[Path], policy: Policy, config: Path | None) -> "Page":
    # These import jinja2 and numpy, which `sycl-bench --help` should not wait for.
    from sycl_bench.report.html.history_page import history_page
    from sycl_bench.report.html.pair_page import pair_page
    from sycl_bench.report.html.run_page import run_page

    skipped: list[str] = []
    if len(paths) == 2:
        base, head = map(read_shards, paths)
        if not _are_shards([*base, *head]):
            _refuse_branch(policy)
            outcome = compare_runs(base, head, with_config(policy, config))
            return pair_page(base, [policy.rows.narrowed(run) for run in head], outcome)
        runs = chain(base, head)
    else:
        runs = chain.from_iterable(_read(path, skipped) for path in paths)
    if config or policy.threshold_percent is not None:
        raise UsageError("each of --threshold and --config applies to a pair: report BASE HEAD")
    first: list[Run] = []
    for run in runs:  # A long history is never held in memory whole.
        first.append(run)
        if len(first) > 1 and not _are_shards(first):
            return history_page(chosen_history(map(_dated, chain(first, runs)), policy), skipped)
    _refuse_branch(policy)
    if policy.same_machine:
        raise UsageError("--same-machine applies to a pair or a history")
    if policy.metric_name:
        raise UsageError("--metric applies to a pair or a history; a run's page shows every metric")
    report_patterns(policy.rows, {each.name for run in first for each in run.entries})
    return run_page([policy.rows.narrowed(run) for run in first], skipped)


def _refuse_branch(policy: Policy) -> None:
    if policy.branch is not None:
        raise UsageError("--branch applies to a history: report DIR")


def _read(path: Path, skipped: list[str]) -> Iterator[Run]:
    def skip(message: str) -> None:
        skipped.append(message)
        print(f"sycl-bench: skipped {printable(message)}", file=sys.stderr)

    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        yield from read_folder(path, skip)
    else:
        yield read_run(path)


def _are_shards(runs: Sequence[Run]) -> bool:
    """Whether these are different shards of one split."""
    shards = {run.shard for run in runs if run.shard}
    return len(shards) == len(runs) and len({total for _, total in shards}) == 1


def _dated(run: Run) -> Run:
    if run.date is None:
        raise UsageError(
            printable(f"{run.source}: it records no date, so it has no place in a history")
        )
    return run
