"""`sycl-bench routes`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.choosing import Texts
from sycl_bench.cli.options import Request
from sycl_bench.cli.output import format_option, output_option, warn, write
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.run import save
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.errors import Exit
from sycl_bench.files import check_writable
from sycl_bench.report import Format
from sycl_bench.results.identity import API
from sycl_bench.results.patterns import matches_any
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance
from sycl_bench.suite import routes
from sycl_bench.suite.cases.api import API_CASE, CALLS
from sycl_bench.suite.cases.flags import given_flags
from sycl_bench.suite.run import measure

_RENDERERS = {
    Format.TEXT: routes.routes_text,
    Format.JSON: routes.routes_json,
    Format.CSV: routes.routes_csv,
    Format.MARKDOWN: routes.routes_markdown,
}
_PROCESSES, _ROUNDS = 2, 3
"""Enough to tell routes apart, whose costs differ by a tenth or more. `run` is more precise."""


def _for_rows(patterns: Texts, request: Request) -> list[str]:
    """A pattern may cover a call's name, as the table shows it, in place of a row's."""
    names = [row.name for row in request.whole.rows]
    return [
        f"*call={each}]" if matches_any(each, CALLS) and not matches_any(each, names) else each
        for each in patterns or ()
    ]


@with_records
def command(
    request: Annotated[
        Request, FromOptions(without=("config", "case", "metric", "shard", "keep_callgrind"))
    ],
    output: Annotated[Path | None, output_option("Save the rows, as run does.")] = None,
    output_format: Annotated[
        Format,
        format_option("How to print the table. Markdown has no times.", *_RENDERERS),
    ] = Format.TEXT,
) -> None:
    """Show every way to submit, with its observed route, its cost and its faster twin."""
    is_timed = output_format is not Format.MARKDOWN
    request = replace(
        request,
        case=[API],
        processes=request.processes or (_PROCESSES if is_timed else 1),
        rounds=request.rounds or (_ROUNDS if is_timed else 1),
    )
    request = replace(
        request, only=_for_rows(request.only, request), ignore=_for_rows(request.ignore, request)
    )
    for flag in given_flags(request.flag or (), "--flag"):
        if flag in API_CASE.inapplicable:
            warn(f"the flag {flag} is ignored, since each call decides it; only in_order applies")
    request.report_patterns(request.whole.rows)
    if output:
        check_writable(output)
    run = measure(request.options(), request.expansion().rows, request.plan(), Progress())
    ignore_signals()
    try:
        if output:
            save(with_provenance(run), output)
    finally:
        write(_RENDERERS[output_format](routes.RouteTable.of(run, is_timed)))
    if run.interrupted:
        raise typer.Exit(Exit.INTERRUPTED)
    raise typer.Exit(Exit.FAILED if run.failures else Exit.FINE)
