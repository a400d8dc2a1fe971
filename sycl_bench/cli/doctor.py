"""`sycl-bench doctor`."""

from typing import Annotated

import typer

from sycl_bench.cli.options import Target
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.errors import Exit
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.doctor import examine


@with_records
def command(target: Annotated[Target, FromOptions()]) -> None:
    """Check what is installed, and say how to mend what is missing."""
    status = Exit.FINE
    for finding in examine(target.target_options(), Progress().tell):
        state = "ok" if finding.fine else "MISSING" if finding.required else "optional"
        print(f"{state:<9}{finding.subject:<17}{finding.text}", flush=True)
        if finding.required and not finding.fine:
            status = Exit.USAGE
    raise typer.Exit(status)
