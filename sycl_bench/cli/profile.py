"""`sycl-bench profile`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli import signals
from sycl_bench.cli.help import Topic, option
from sycl_bench.cli.output import output_option
from sycl_bench.cli.target import DriverChoice, DriverDirOption, GpuOption, LibraryOption, Target
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.output.document import render_json
from sycl_bench.profiler.output.tables import render_text
from sycl_bench.profiler.output.words import Summary
from sycl_bench.profiler.profile import RunPart
from sycl_bench.profiler.program import Program
from sycl_bench.profiler.watch import watch, with_advice
from sycl_bench.results import Run
from sycl_bench.runtime.progress import Progress
from sycl_bench.runtime.provenance import with_provenance
from sycl_bench.text import printable

CONTEXT_SETTINGS = {"allow_interspersed_args": False}
"""What follows the program's name is the program's, also with no `--` before it."""


def command(
    program: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The program and its arguments.")
    ],
    output: Annotated[
        Path | None, output_option("Also write every site, as .json or .html.")
    ] = None,
    top: Annotated[
        int, option(Topic.OUTPUT, "N", "Call sites in the summary.", min=1, max=100_000)
    ] = 10,
    native: Annotated[
        bool,
        option(
            Topic.OUTPUT, None, "For Python, list the native calls behind the lines.", "--native"
        ),
    ] = False,
    region: Annotated[
        str | None, option(Topic.MEASURING, "NAME", "Keep only the region of this name.")
    ] = None,
    skip: Annotated[
        int,
        option(
            Topic.MEASURING, "N", "Leave out each process's first N submissions.", min=0, max=10**15
        ),
    ] = 0,
    device: Annotated[
        str | None,
        option(Topic.TARGET, "FILTER", "Show the program only this device, such as opencl:cpu."),
    ] = None,
    runtime: Annotated[
        str | None,
        option(Topic.TARGET, "DIR|VERSION", "Run on this runtime.  [default: the program's own]"),
    ] = None,
    library: LibraryOption = None,
    driver: Annotated[
        DriverChoice,
        option(
            Topic.TARGET,
            "real|stub|intel",
            "A Level Zero GPU with no hardware: a stub, or Intel's real driver. Neither runs "
            "kernels, so the program's results are wrong.",
        ),
    ] = DriverChoice.REAL,
    gpu: GpuOption = None,
    driver_dir: DriverDirOption = None,
    measure_costs: Annotated[
        bool,
        option(
            Topic.MEASURING,
            None,
            "Time the routes afterwards, if an estimate needs one that the program never took.",
            "--measure-costs/--no-measure-costs",
        ),
    ] = True,
    sample: Annotated[
        bool,
        option(
            Topic.MEASURING,
            None,
            "Name what the program does outside SYCL, by sampling it with SIGURG.",
            "--sample/--no-sample",
        ),
    ] = True,
) -> None:
    """Run any SYCL program, and show where its host time goes and what it submits.

    The program keeps its standard streams and its exit status. The summary goes to standard error.
    """
    if output:
        if output.suffix.lower() not in (".json", ".html"):
            raise UsageError(f"-o {output}: the name must end in .json or .html")
        check_writable(output)
    target = Target(
        device=device,
        runtime=runtime,
        library=library,
        driver=driver,
        gpu=gpu,
        driver_dir=driver_dir,
    )
    options, progress = target.target_options(), _Messages()
    started = Program(program, ignored_signals=signals.IGNORED_AT_START)
    profile = watch(started, options, progress, RunPart(region, skip), sample)
    # Whoever stopped the program does not want to wait for more.
    may_measure = measure_costs and not profile.signal and profile.status != Exit.INTERRUPTED
    advised = with_advice(profile, options, may_measure, progress)
    signals.forget_interrupt()
    _say(f"\n{render_text(advised, top, native)}")
    try:
        if output:
            write_atomically(output, _render(advised, output))
    except UsageError as error:
        progress.tell(f"sycl-bench: {error}")
    raise typer.Exit(profile.status)


class _Messages(Progress):
    def tell(self, message: str) -> None:
        _say(printable(message))


def _say(text: str) -> None:
    """Write to standard error. If that is full or closed, the program's exit status still holds."""
    with suppress(OSError):
        # Bypass Python's buffer, whose flush would fail again at exit.
        data = f"{text}\n".encode(sys.stderr.encoding, "backslashreplace")
        while data:
            data = data[os.write(2, data) :]


def _render(advised: Advised, output: Path) -> str:
    if output.suffix.lower() == ".json":
        return render_json(advised, with_provenance(Run(())))
    from sycl_bench.profiler.output.page import profile_page
    from sycl_bench.report.html.page import render

    return render(profile_page(advised.profile, Summary.of(advised)))
