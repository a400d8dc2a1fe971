"""`sycl-bench tune`."""

import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import tomli_w
import typer
from typer import Option

from sycl_bench.cases.config import Config
from sycl_bench.cases.space import search_space
from sycl_bench.cases.spec import Case
from sycl_bench.cli import options
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.side import Side
from sycl_bench.measure.site import Setup
from sycl_bench.model import FLAGS, spell
from sycl_bench.report.tuning import as_json, as_text
from sycl_bench.workflows.tune import Objective, Tuner

_MOST_FRESH_WORKERS = 100


class Workers(StrEnum):
    WARM = "warm"
    FRESH = "fresh"


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def command(
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    objective: Annotated[Objective, Option(help="The time to rank by.")] = Objective.COMPLETION,
    budget: Annotated[float, options.seconds_option("For the search, after any build.")] = 120,
    workers: Annotated[
        Workers, Option(help="Fresh gives each candidate a process of its own.")
    ] = Workers.WARM,
    device: options.DeviceOption = None,
    runtime: options.RuntimeOption = None,
    compiler: options.CompilerOption = None,
    pin: options.PinOption = None,
    timeout: Annotated[
        float | None, options.seconds_option("For one turn.  [default: a 20th of the budget]")
    ] = None,
    seed: options.SeedOption = None,
    output_format: Annotated[Format, Option("--format", help="How to print.")] = Format.TEXT,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write the winner as a config.")
    ] = None,
) -> None:
    """Find the cheapest way to submit a case, over the flags and axes that are left free."""
    request = options.Request(
        config, case, flag, param, None, device, runtime, compiler, pin=pin, timeout=timeout
    )
    space = search_space(request.selections())
    if workers is Workers.FRESH and len(space.candidates) > _MOST_FRESH_WORKERS:
        raise UsageError(
            f"--workers fresh holds {_MOST_FRESH_WORKERS} candidates at most; fix some"
        )
    if output:
        check_writable(output)
    options.stop_gently_on_signals()
    setup = replace(request.setup(max(budget / 20, 3)), process_each=workers is Workers.FRESH)
    progress = Progress()
    side = Side(setup, [*space.plain, *space.candidates], progress)
    tuner = Tuner(side, space, objective, request.plan(seed).seed, progress)
    tuning = tuner.run(budget)
    print(as_json(tuning) if output_format is Format.JSON else as_text(tuning))
    if tuner.interrupted:
        raise typer.Exit(options.INTERRUPTED)
    if tuning.best is None:
        raise typer.Exit(Exit.FAILED if tuning.failures else Exit.UNDECIDED)
    if output:
        write_atomically(output, _winner_config(tuning.best, setup, request.config, output.parent))


def _winner_config(best: Case, setup: Setup, config: Config, folder: Path) -> str:
    params = best.params
    entry = {
        "case": best.spec.name,
        "flags": {flag: spell(params[flag]) for flag in FLAGS if params[flag] is not None},
        "params": {axis.name: params[axis.name] for axis in best.spec.axes},
    }
    document: dict[str, object] = {"device": setup.device} if setup.device else {}
    document |= {"pin": setup.pin, "cases": [entry]}
    if kernel := config.settings.kernels.get(best.spec.name):
        spirv = os.path.relpath((config.folder / kernel.spirv).resolve(), folder.resolve())
        table = kernel.model_dump(exclude_defaults=True) | {"spirv": spirv}
        document["kernels"] = {best.spec.name: table}
    return tomli_w.dumps(document)
