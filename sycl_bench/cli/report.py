"""`sycl-bench report`."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sycl_bench.cli.choosing import report_patterns
from sycl_bench.cli.history import chosen_history, warn_of_skipped
from sycl_bench.cli.judging import JudgingOptions
from sycl_bench.cli.output import check_report_file, output_option
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.judge.saved import compare_runs
from sycl_bench.report.routes import Releases
from sycl_bench.results import Run
from sycl_bench.results.formats.folder import read_folder
from sycl_bench.results.formats.reader import read_runs, read_shards
from sycl_bench.results.patterns import RowFilter
from sycl_bench.text import printable

if TYPE_CHECKING:
    from sycl_bench.report.html.page import Page


@with_records
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="A run, its shards or a profile; BASE and HEAD; or a history (a folder or files).",
        ),
    ],
    output: Annotated[Path, output_option("The page.", "X.html")],
    judging: Annotated[JudgingOptions, FromOptions()],
) -> None:
    """Write one HTML page that works offline, from a run, a pair of runs or a history."""
    from sycl_bench.report.html.page import render

    check_report_file("-o", output, ".html", paths)
    write_atomically(output, render(_page(paths, judging)))


def _page(paths: Sequence[Path], judging: JudgingOptions) -> "Page":
    # These import jinja2 and numpy, which `sycl-bench --help` should not wait for.
    from sycl_bench.profiler.output.page import profile_page
    from sycl_bench.profiler.output.saved import read_profile
    from sycl_bench.report.html.history_page import history_page, led_by_routes
    from sycl_bench.report.html.pair_page import pair_page
    from sycl_bench.report.html.run_page import run_page

    skipped: list[str] = []
    if len(paths) == 2:
        base, head = map(read_shards, paths)
        if not _are_shards([*base, *head]):
            _refuse_branch(judging)
            policy = judging.policy()
            outcome = compare_runs(base, head, policy)
            return pair_page(base, [policy.rows.narrowed(run) for run in head], outcome)
        runs = chain(base, head)
    else:
        runs = chain.from_iterable(_read(path, skipped) for path in paths)
    if judging.config or judging.threshold is not None:
        raise UsageError("each of --threshold and --config applies to a pair: report BASE HEAD")
    policy = judging.policy()
    first: list[Run] = []
    for run in runs:  # A long history is never held in memory whole.
        first.append(run)
        if len(first) > 1 and not _are_shards(first):
            releases = Releases(policy.rows)
            dated = releases.noting(map(_dated, chain(first, runs)))
            history = chosen_history(dated, policy)
            return led_by_routes(history_page(history, skipped), releases, bool(history.series))
    _refuse_branch(judging)
    if policy.same_machine:
        raise UsageError("--same-machine applies to a pair or a history")
    if policy.metric_name:
        raise UsageError("--metric applies to a pair or a history; a run's page shows every metric")
    if first[0].metric.by_site:
        if policy.rows != RowFilter():
            raise UsageError("a profile's page has every site; leave out --only and --ignore")
        return profile_page(*read_profile(Path(first[0].source)))
    report_patterns(policy.rows, {each.name for run in first for each in run.entries})
    return run_page([policy.rows.narrowed(run) for run in first], skipped)


def _refuse_branch(judging: JudgingOptions) -> None:
    if judging.branch is not None:
        raise UsageError("--branch applies to a history: report DIR")


def _read(path: Path, skipped: list[str]) -> Iterator[Run]:
    def skip(message: str) -> None:
        skipped.append(message)
        warn_of_skipped(message)

    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied.
        yield from read_folder(path, skip)
    else:
        yield from read_runs(path)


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
