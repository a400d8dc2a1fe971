"""`sycl-bench run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cases.config import View
from sycl_bench.cli import options
from sycl_bench.errors import Exit
from sycl_bench.files import check_writable
from sycl_bench.formats.writer import write_run
from sycl_bench.measure.progress import Progress
from sycl_bench.model import Metric
from sycl_bench.report.run_table import render_run
from sycl_bench.workflows.provenance import with_provenance
from sycl_bench.workflows.run import measure


def command(
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    device: options.DeviceOption = None,
    runtime: options.RuntimeOption = None,
    compiler: options.CompilerOption = None,
    metric: options.MetricOption = Metric.TIME,
    driver: options.DriverOption = options.Driver.REAL,
    pin: options.PinOption = None,
    timeout: options.TimeoutOption = None,
    seed: options.SeedOption = None,
    processes: options.ProcessesOption = None,
    rounds: options.RoundsOption = None,
    shard: options.ShardOption = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Save the results.")
    ] = None,
) -> None:
    """Measure what a submission costs by each route."""
    request = options.Request(
        config, case, flag, param, shard, device, runtime, compiler, driver, pin, timeout
    )
    cases = request.expansion().cases
    if output:
        check_writable(output)
    options.stop_gently_on_signals()
    run = measure(request.setup(), cases, request.plan(seed, metric, processes, rounds), Progress())
    options.ignore_signals()
    run = replace(with_provenance(run), shard=request.shard_numbers)
    try:
        # An interrupt that came before any result must not cost the file its old ones.
        if output and (run.rows or run.failures or not run.interrupted):
            write_run(run, output)
    finally:
        print(render_run(run, ladder=request.config.settings.view is View.LADDER))
    if run.interrupted:
        raise typer.Exit(options.INTERRUPTED)
    raise typer.Exit(Exit.FAILED if run.failures else Exit.FINE)
