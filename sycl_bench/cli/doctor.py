"""`sycl-bench doctor`."""

import typer

from sycl_bench.cli import options
from sycl_bench.errors import Exit
from sycl_bench.measure.options import Options
from sycl_bench.measure.progress import Progress
from sycl_bench.workflows.doctor import examine


def command(
    device: options.DeviceOption = None,
    runtime: options.RuntimeOption = None,
    compiler: options.CompilerOption = None,
    cxxflags: options.CxxFlagsOption = None,
    driver: options.DriverOption = options.Driver.REAL,
) -> None:
    """Check what is installed, and say how to mend what is missing."""
    stubbed = driver is options.Driver.STUB
    chosen = Options(runtime, compiler, device, stubbed, cxxflags=cxxflags)
    status = Exit.FINE
    for finding in examine(chosen, Progress().tell):
        state = "ok" if finding.fine else "MISSING" if finding.required else "optional"
        print(f"{state:<9}{finding.subject:<17}{finding.text}", flush=True)
        if finding.required and not finding.fine:
            status = Exit.USAGE
    raise typer.Exit(status)
