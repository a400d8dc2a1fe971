"""`sycl-bench sweep`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli.judging import ThresholdOption
from sycl_bench.cli.options import BudgetOption, Request, SideOptions
from sycl_bench.cli.output import format_option, output_option, write
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.run import save
from sycl_bench.cli.sides import worker_sides
from sycl_bench.cli.signals import ignore_signals
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, make_folder, write_atomically
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.steps import Sweep
from sycl_bench.live.budget import Limits
from sycl_bench.live.gate import SWEEP_BUDGET_SECONDS, sweep
from sycl_bench.live.loop import Loop
from sycl_bench.report import Format
from sycl_bench.report.sweep import sweep_csv, sweep_json, sweep_text
from sycl_bench.runtime.install import resolve_runtime
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance

_RENDERERS = {Format.TEXT: sweep_text, Format.JSON: sweep_json, Format.CSV: sweep_csv}
_FILE_NAME_LENGTH = 60


@with_records
def command(
    runtimes: Annotated[
        list[str],
        typer.Argument(metavar="RUNTIME...", help="Versions on PyPI or folders, oldest first."),
    ],
    request: Annotated[Request, FromOptions(without=("runtime",))],
    threshold: ThresholdOption = None,
    budget: BudgetOption = SWEEP_BUDGET_SECONDS,
    output: Annotated[
        Path | None,
        output_option(
            "Save each runtime's results in a folder, or the steps as JSON.", "DIR|FILE.json"
        ),
    ] = None,
    output_format: Annotated[
        Format, format_option("How to print the sweep.", Format.TEXT, Format.JSON, Format.CSV)
    ] = Format.TEXT,
) -> None:
    """Measure several runtimes side by side, and name where each row stepped.

    Exits 0 whatever steps it finds, and 1 if a row failed.
    """
    if len(runtimes) < 2:
        raise UsageError("a sweep needs two runtimes or more, as in: sweep 2026.0.0 2026.2.1")
    request.report_patterns(request.whole.rows)
    plan = request.plan()
    names = frozenset(row.name for row in request.whole.rows)
    policy = request.policy(Policy(threshold, unmeasured_names=names))
    for runtime in runtimes:  # A mistake in the last must not wait for the builds of the others.
        resolve_runtime(runtime)
    stems = _file_stems(runtimes)
    if output:
        _check_output(output, stems)
    sides = [
        request.for_side(stem, SideOptions(runtime=runtime))
        for runtime, stem in zip(runtimes, stems, strict=True)
    ]

    limits = Limits(budget, plan.processes, plan.processes, stops_on_failure=False)
    found = sweep(Loop(worker_sides(sides, plan), limits, Progress().tell), plan.metric, policy)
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
