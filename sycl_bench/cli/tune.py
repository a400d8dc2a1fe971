"""`sycl-bench tune`."""

import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import tomli_w
import typer

from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.options import Request, seconds_option
from sycl_bench.cli.output import format_option, output_option
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.report import Format
from sycl_bench.results import FLAGS, RowId, metrics, spell
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.settings import Config
from sycl_bench.suite.options import Options
from sycl_bench.suite.tuner.output import TuningReport, as_json, as_text
from sycl_bench.suite.tuner.search import Tuner
from sycl_bench.suite.tuner.space import search_space
from sycl_bench.suite.tuner.trials import WorkerTrials
from sycl_bench.suite.workers.side import WorkerSide

_MOST_FRESH_WORKERS = 100
_NOT_APPLICABLE = ("shard", "metric", "processes", "rounds", "keep_callgrind")


class Objective(StrEnum):
    COMPLETION = "completion"
    SUBMISSION = "submission"


class Workers(StrEnum):
    WARM = "warm"
    FRESH = "fresh"


@with_records
def command(
    request: Annotated[Request, FromOptions(without=(*_NOT_APPLICABLE, "timeout"))],
    objective: Annotated[
        Objective, option(Topic.JUDGING, "completion|submission", "The time to rank by.")
    ] = Objective.COMPLETION,
    budget: Annotated[float, seconds_option("For the search, after any build.")] = 120,
    workers: Annotated[
        Workers,
        option(Topic.MEASURING, "warm|fresh", "Fresh gives each candidate a process of its own."),
    ] = Workers.WARM,
    timeout: Annotated[
        float | None, seconds_option("For one turn.  [default: a 20th of the budget]")
    ] = None,
    output_format: Annotated[
        Format, format_option("How to print.", Format.TEXT, Format.JSON)
    ] = Format.TEXT,
    output: Annotated[Path | None, output_option("Write the winner as a config.")] = None,
) -> None:
    """Find the cheapest way to submit a case, over the flags and axes that are left free."""
    request = replace(request, timeout=timeout)
    space = search_space(request.selections())
    request.report_patterns(space.candidates)
    space = replace(space, candidates=request.chosen(space.candidates))
    if workers is Workers.FRESH and len(space.candidates) > _MOST_FRESH_WORKERS:
        raise UsageError(
            f"--workers fresh holds {_MOST_FRESH_WORKERS} candidates at most; fix some"
        )
    if output:
        check_writable(output)
    chosen = replace(request.options(max(budget / 20, 3)), process_each=workers is Workers.FRESH)
    progress = Progress()
    side = WorkerSide(chosen, [*space.plain, *space.candidates], progress)
    metric = metrics.COMPLETION if objective is Objective.COMPLETION else metrics.TIME
    tuner = Tuner(WorkerTrials(side, metric, request.plan().seed), budget, progress)
    tuning = tuner.run([row.id for row in space.candidates], [row.id for row in space.plain])
    whole_job = space.candidates[0].case.count_axis is None
    report = TuningReport(tuning, side.run(), objective, whole_job)
    if tuning.best and output and not tuning.interrupted:
        config_text = _winner_config(tuning.best.row, chosen, request.loaded_config, output.parent)
        write_atomically(output, config_text)
    print(as_json(report) if output_format is Format.JSON else as_text(report))
    if tuning.interrupted:
        raise typer.Exit(Exit.INTERRUPTED)
    if tuning.best is None:
        all_failed = side.recorder.failures and not tuning.beaten
        raise typer.Exit(Exit.FAILED if all_failed else Exit.UNDECIDED)


def _winner_config(best: RowId, chosen: Options, config: Config, folder: Path) -> str:
    def moved(path: str) -> str:
        return os.path.relpath((config.folder / path).resolve(), folder.resolve())

    params = best.params
    entry = {
        "case": best.family,
        "flags": {flag: spell(params[flag]) for flag in FLAGS if params[flag] is not None},
        "params": dict(best.axes),
    }
    document: dict[str, object] = {"device": chosen.device} if chosen.device else {}
    if chosen.driver.gpu:
        document["gpu"] = chosen.driver.gpu
    document |= {"pin": chosen.pin, "cases": [entry]}
    if kernel := config.kernels.get(best.family):
        table = kernel.model_dump(exclude_defaults=True) | {"spirv": moved(kernel.spirv)}
        document["kernels"] = {best.family: table}
    if loop := config.loops.get(best.family):
        table = loop.model_dump(exclude_defaults=True) | {"source": moved(loop.source)}
        document["loops"] = {best.family: table}
    return tomli_w.dumps(document)
