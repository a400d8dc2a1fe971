"""`sycl-bench trace`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.options import Request
from sycl_bench.cli.output import output_option
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.errors import Exit
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.report.layout import paragraph
from sycl_bench.report.run_table import problems
from sycl_bench.runtime.processes import orphans_killed
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.backends.known import raw_api
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.trace import Traced, render_trace
from sycl_bench.suite.workers.passes import observe_routes
from sycl_bench.suite.workers.pool import Pool
from sycl_bench.suite.workers.side import WorkerSide

_NOT_APPLICABLE = ("shard", "metric", "seed", "processes", "rounds", "keep_callgrind")


@with_records
def command(
    output: Annotated[Path, output_option("Where to write the trace.")],
    request: Annotated[Request, FromOptions(without=_NOT_APPLICABLE)],
) -> None:
    """Write one batch of each row as a Chrome trace, which ui.perfetto.dev opens."""
    if not (request.case or request.config):
        request = replace(request, case=["kernel"])
    rows = expand(map(_with_events, request.selections())).rows
    request.report_patterns(rows)
    rows = request.chosen(rows)
    check_writable(output)
    progress = Progress()
    side = WorkerSide(request.options(), rows, progress)
    system = side.testbed.system
    observe_routes(side)
    with orphans_killed(), Pool(side.testbed) as pool:
        traced = [
            Traced(record.row.id, record.route, raw_api(record.row.id, system.backend), spans)
            for record in progress.track("Tracing", list(side.records.values()))
            if (spans := side.attempt(record.row, pool.trace))
        ]
    if traced:
        write_atomically(output, render_trace(traced, system))
    for each in traced:
        if not any(span.device_end for span in each.spans):
            progress.tell(f"{each.id.name}: only submissions are shown; it has no profiled event")
    submissions = sum(len(each.spans) for each in traced)
    print(f"{output}: {submissions} submissions of {len(traced)} rows" if traced else "No trace.")
    for warning in system.driver.notes:
        print(paragraph(warning.text))
    for line in problems(side.run()):
        print(line)
    raise typer.Exit(Exit.FAILED if side.recorder.failures else Exit.FINE if traced else Exit.USAGE)


def _with_events(selection: Selection) -> Selection:
    """Timestamps come from events, so those rows are traced unless the user says otherwise."""
    return replace(selection, flags={"events": True, **selection.flags})
