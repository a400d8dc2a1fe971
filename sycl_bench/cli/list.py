"""`sycl-bench list`."""

from typing import Annotated

from sycl_bench.cli.options import Request
from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.suite.cases.listing import render_listing

_ROW_OPTIONS = ("config", "case", "flag", "param", "only", "ignore", "shard")


@with_records
def command(request: Annotated[Request, FromOptions(only=_ROW_OPTIONS)]) -> None:
    """Show the cases that run would measure, and why other combinations do not exist."""
    request.report_patterns(request.whole.rows)
    print(render_listing(request.expansion(), request.loaded_config.catalogue))
