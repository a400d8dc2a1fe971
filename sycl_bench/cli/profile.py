"""`sycl-bench profile`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.cli import signals
from sycl_bench.cli.help import Panel, option
from sycl_bench.cli.options import Driver
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable, write_atomically
from sycl_bench.measure.options import Options
from sycl_bench.measure.progress import Progress
from sycl_bench.model.profile import Advised
from sycl_bench.report.profile.document import render_json
from sycl_bench.report.profile.text import render_text
from sycl_bench.workflows.profile import watch, with_advice

CONTEXT_SETTINGS = {"allow_interspersed_args": False}
"""What follows the program's name is the program's, also with no `--` before it."""


def command(
    program: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The program and its arguments.")
    ],
    output: Annotated[
        Path | None,
        option(Panel.OUTPUT, "FILE", "Also write every site, as .json or .html.", "-o", "--output"),
    ] = None,
    top: Annotated[
        int, option(Panel.OUTPUT, "N", "Call sites in the summary.", min=1, max=100_000)
    ] = 10,
    device: Annotated[
        str | None,
        option(Panel.TARGET, "FILTER", "Show the program only this device, such as opencl:cpu."),
    ] = None,
    runtime: Annotated[
        str | None,
        option(Panel.TARGET, "DIR|VERSION", "Run on this runtime.  [default: the program's own]"),
    ] = None,
    driver: Annotated[
        Driver,
        option(
            Panel.TARGET,
            "real|stub",
            "The stub stands in for a Level Zero GPU. It runs no kernels, so the program's "
            "results are wrong.",
        ),
    ] = Driver.REAL,
    measure_costs: Annotated[
        bool,
        option(
            Panel.MEASURING,
            None,
            "Time the routes afterwards, if an estimate needs one that the program never took.",
            "--measure-costs/--no-measure-costs",
        ),
    ] = True,
) -> None:
    """Run any SYCL program, and show which of its submissions miss the fast path.

    The program keeps its standard streams and its exit status. The summary goes to standard error.
    """
    if output:
        if output.suffix.lower() not in (".json", ".html"):
            raise UsageError(f"-o {output}: the name must end in .json or .html")
        check_writable(output)
    options = Options(runtime=runtime, device=device, stubbed=driver is Driver.STUB)
    progress = Progress()
    profile = watch(program, options, progress)
    # Whoever stopped the program does not want to wait for more.
    may_measure = measure_costs and not profile.signal and profile.status != Exit.INTERRUPTED
    advised = with_advice(profile, options, may_measure, progress)
    signals.carry_on()
    with suppress(OSError):  # as when the terminal is gone
        print(f"\n{render_text(advised, top)}", file=sys.stderr)
    if output:
        write_atomically(output, _render(advised, output))
    raise typer.Exit(profile.status)


def _render(advised: Advised, output: Path) -> str:
    if output.suffix.lower() == ".json":
        return render_json(advised)
    from sycl_bench.report.html.page import render
    from sycl_bench.report.html.profile_page import profile_page

    return render(profile_page(advised))
