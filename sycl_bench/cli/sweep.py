"""`sycl-bench sweep`."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli import options
from sycl_bench.cli.choosing import row_filter
from sycl_bench.cli.compare import ThresholdOption
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.run import Format, save
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.cli.terminal import write
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, make_folder, write_atomically
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.steps import Sweep
from sycl_bench.measure.callgrind import find_valgrind
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.recorder import Recorder
from sycl_bench.report.sweep import sweep_csv, sweep_json, sweep_text
from sycl_bench.runtime.install import resolve_runtime
from sycl_bench.workflows.provenance import with_provenance
from sycl_bench.workflows.sweep import DEFAULT_BUDGET_SECONDS, WorkerSides, sweep

_RENDERERS = {Format.TEXT: sweep_text, Format.JSON: sweep_json, Format.CSV: sweep_csv}
_FILE_NAME_LENGTH = 60


def command(
    runtimes: Annotated[
        list[str],
        typer.Argument(metavar="RUNTIME...", help="Versions on PyPI or folders, oldest first."),
    ],
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    only: options.OnlyOption = None,
    ignore: options.IgnoreOption = None,
    device: options.DeviceOption = None,
    compiler: options.CompilerOption = None,
    cxxflags: options.CxxFlagsOption = None,
    metric: options.MetricOption = None,
    driver: options.DriverOption = options.Driver.REAL,
    pin: options.PinOption = None,
    timeout: options.TimeoutOption = None,
    seed: options.SeedOption = None,
    processes: options.ProcessesOption = None,
    rounds: options.RoundsOption = None,
    shard: options.ShardOption = None,
    threshold: ThresholdOption = None,
    budget: Annotated[
        float, options.seconds_option("Stop adding processes after this long.")
    ] = DEFAULT_BUDGET_SECONDS,
    output: Annotated[
        Path | None,
        option(
            Panel.OUTPUT,
            "DIR|FILE.json",
            "Save each runtime's results in a folder, or the steps as JSON.",
            "-o",
            "--output",
        ),
    ] = None,
    output_format: Annotated[
        Format, option(Panel.OUTPUT, "text|json|csv", "How to print the sweep.", "--format")
    ] = Format.TEXT,
    keep_callgrind: options.KeepCallgrindOption = None,
) -> None:
    """Measure several runtimes side by side, and name where each row stepped.

    Exits 0 whatever steps it finds, and 1 if a row failed.
    """
    if len(runtimes) < 2:
        raise UsageError("a sweep needs two runtimes or more, as in: sweep 2026.0.0 2026.2.1")
    request = options.Request(
        config, case, flag, param, shard, device, None, compiler, driver, pin, timeout
    )
    request = replace(request, rows=row_filter(only, ignore), cxxflags=cxxflags)
    request.report_patterns(request.whole.rows)
    rows, plan = request.expansion().rows, request.plan(seed, metric, processes, rounds)
    names = frozenset(row.name for row in request.whole.rows)
    policy = request.policy(Policy(threshold, unmeasured_names=names))
    if plan.metric.exact:
        find_valgrind()
    for runtime in runtimes:  # A mistake in the last must not wait for the builds of the others.
        resolve_runtime(runtime)
    stems = _file_stems(runtimes)
    sides = [
        replace(
            request,
            runtime=runtime,
            callgrind_folder=options.callgrind_folder(keep_callgrind, plan, stem),
        )
        for runtime, stem in zip(runtimes, stems, strict=True)
    ]
    if output:
        _check_output(output, stems)

    progress = Progress()
    recorders = [Recorder(side.options(), rows, progress) for side in sides]
    with closing(WorkerSides(recorders, plan)) as workers:
        found = sweep(workers, plan, policy, budget, progress.tell)
        ignore_signals()
    try:
        if output:
            _save(found, runtimes, output, request.shard_numbers)
    finally:
        write(_RENDERERS[output_format](found, runtimes))
    if found.runs[0].interrupted:
        raise typer.Exit(Exit.INTERRUPTED)
    raise typer.Exit(Exit.FAILED if any(run.failures for run in found.runs) else Exit.FINE)


def _file_stems(runtimes: Sequence[str]) -> list[str]:
    """They sort in the sweep's order, and differ even where two folders have one name."""
    digits = len(str(len(runtimes)))
    plain = (re.sub(r"[^\w.-]+", "_", each, flags=re.ASCII).strip("._") for each in runtimes)
    return [f"{place:0{digits}}-{name[-_FILE_NAME_LENGTH:]}" for place, name in enumerate(plain, 1)]


def _check_output(output: Path, stems: Sequence[str]) -> None:
    if output.suffix == ".json":
        check_writable(output)
        return
    make_folder(output)
    for stem in stems:
        check_writable(output / f"{stem}.json")


def _save(
    found: Sweep, runtimes: Sequence[str], output: Path, shard: tuple[int, int] | None
) -> None:
    if output.suffix == ".json":
        write_atomically(output, sweep_json(found, runtimes))
        return
    for run, stem in zip(found.runs, _file_stems(runtimes), strict=True):
        save(replace(with_provenance(run), shard=shard), output / f"{stem}.json")
