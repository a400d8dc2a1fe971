"""`sycl-bench trace`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cases.expand import Selection, expand
from sycl_bench.cli import options
from sycl_bench.errors import Exit
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.measure.pool import Pool
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.report.run_table import problems
from sycl_bench.report.trace import Traced, render_trace


def command(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The trace.")],
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    device: options.DeviceOption = None,
    runtime: options.RuntimeOption = None,
    compiler: options.CompilerOption = None,
    pin: options.PinOption = None,
    timeout: options.TimeoutOption = None,
) -> None:
    """Write one batch of each row as a Chrome trace, which ui.perfetto.dev opens."""
    names = case or (None if config else ["kernel"])
    request = options.Request(
        config, names, flag, param, None, device, runtime, compiler, pin=pin, timeout=timeout
    )
    cases = expand(map(_with_events, request.selections())).cases
    check_writable(output)
    options.stop_gently_on_signals()
    progress = Progress()
    side = Side(request.setup(), cases, progress)
    side.observe_routes()
    with Pool(side.site) as pool:
        traced = [
            Traced(record.case.name, record.route, spans)
            for record in progress.track("Tracing", list(side.records.values()))
            if (spans := side.attempt(record.case, pool.trace))
        ]
    if traced:
        write_atomically(output, render_trace(traced, side.site.stack))
    for each in traced:
        if not any(span.device_end for span in each.spans):
            progress.tell(f"{each.name}: only submissions are shown; it has no profiled event")
    submissions = sum(len(each.spans) for each in traced)
    print(f"{output}: {submissions} submissions of {len(traced)} rows" if traced else "No trace.")
    for line in problems(side.run()):
        print(line)
    raise typer.Exit(Exit.FAILED if side.failures else Exit.FINE if traced else Exit.USAGE)


def _with_events(selection: Selection) -> Selection:
    """Timestamps come from events, so those rows are traced unless the user says otherwise."""
    return replace(selection, flags={"events": True, **selection.flags})
