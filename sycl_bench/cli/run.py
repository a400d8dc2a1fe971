"""`sycl-bench run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.options import Request
from sycl_bench.cli.output import format_option, output_option, write
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.errors import Exit
from sycl_bench.files import check_writable
from sycl_bench.report import Format
from sycl_bench.report.records import KEYS, as_csv, as_json, records
from sycl_bench.report.run_table import render_run
from sycl_bench.results import Run
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance
from sycl_bench.suite.cases.settings import View
from sycl_bench.suite.run import measure


@with_records
def command(
    request: Annotated[Request, FromOptions()],
    output: Annotated[Path | None, output_option("Save the results.")] = None,
    output_format: Annotated[
        Format,
        format_option(
            "How to print the rows. -o saves more.", Format.TEXT, Format.JSON, Format.CSV
        ),
    ] = Format.TEXT,
) -> None:
    """Measure what a submission costs by each route."""
    request.report_patterns(request.whole.rows)
    rows, plan = request.expansion().rows, request.plan()
    if output:
        check_writable(output)
    run = measure(request.options(), rows, plan, Progress())
    ignore_signals()
    run = replace(with_provenance(run), shard=request.shard_numbers)
    try:
        if output:
            save(run, output)
    finally:
        _show(run, output_format, request.loaded_config.view)
    if run.interrupted:
        raise typer.Exit(Exit.INTERRUPTED)
    raise typer.Exit(Exit.FAILED if run.failures else Exit.FINE)


def _show(run: Run, output_format: Format, view: View) -> None:
    if output_format is Format.TEXT:
        print(render_run(run, ladder=view is View.LADDER))
        return
    rows = records([run])
    columns = list(rows[0] if rows else KEYS)
    write(as_json(rows) if output_format is Format.JSON else as_csv(columns, rows))


def save(run: Run, output: Path) -> None:
    """A run that measured nothing never overwrites earlier results."""
    if run.rows or not output.is_file() or not output.stat().st_size:
        from sycl_bench.results.formats.writer import write_run  # It imports pytest-benchmark.

        write_run(run, output)
    else:
        Progress().tell(f"No row was measured, so {output} was left as it is.")
