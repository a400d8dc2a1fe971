"""`sycl-bench list`."""

from sycl_bench.cli import options
from sycl_bench.cli.choosing import row_filter
from sycl_bench.report.listing import render_listing


def command(
    config: options.ConfigOption = None,
    case: options.CaseOption = None,
    flag: options.FlagOption = None,
    param: options.ParamOption = None,
    only: options.OnlyOption = None,
    ignore: options.IgnoreOption = None,
    shard: options.ShardOption = None,
) -> None:
    """Show the cases that run would measure, and why other combinations do not exist."""
    request = options.Request(config, case, flag, param, shard, rows=row_filter(only, ignore))
    request.report_patterns(request.whole.rows)
    print(render_listing(request.expansion(), request.config.catalogue))
