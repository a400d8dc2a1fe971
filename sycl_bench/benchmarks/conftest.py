"""Selects the suite's cases, and measures them together before the first is reported."""

import shlex
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from sycl_bench.benchmarks.effort import ignored_options, is_smoke_test, plan_for
from sycl_bench.benchmarks.session import MEASURED, request_of, row_of
from sycl_bench.cli.choosing import check_patterns
from sycl_bench.errors import Exit, UsageError
from sycl_bench.files import check_writable
from sycl_bench.report.run_table import render_run
from sycl_bench.results import Run
from sycl_bench.results.formats.writer import run_info
from sycl_bench.results.patterns import RowFilter
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.settings import View
from sycl_bench.suite.run import measure


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    asked = request_of(metafunc.config)
    try:
        rows = asked.expansion().rows
    except UsageError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    for warning in check_patterns(asked.rows, [row.name for row in asked.whole.rows], asked.prefix):
        warnings.warn(warning, stacklevel=1)
    metafunc.parametrize("case", rows, ids=[row.name for row in rows])


@pytest.fixture(scope="session")
def measured(request: pytest.FixtureRequest) -> Run:
    """Measure all selected rows together, since only interleaved rows can be compared."""
    config = request.config
    asked = request_of(config)
    offered = asked.expansion().rows
    names = tuple(row.name for row in map(row_of, request.session.items) if row)
    # A floor that -k leaves out is still measured, since the other rows are compared with it.
    kept = RowFilter(names).kept([row.id for row in offered])
    rows = [row for row in offered if row.id in kept]
    try:
        # Older releases of pytest-benchmark have opened the file already.
        if isinstance(output := config.getoption("--benchmark-json"), Path):
            check_writable(output)
        plan = plan_for(config, asked.plan(), len(rows))
        run = measure(asked.options(), rows, plan, Progress(quiet=True))
    except UsageError as error:
        pytest.exit(str(error), Exit.USAGE)
    command = shlex.join(["pytest", *config.invocation_params.args])
    config.stash[MEASURED] = replace(run, command=command)
    return run


def pytest_sessionfinish(session: pytest.Session) -> None:
    """After Ctrl-C, report what was measured, but do not let the session pass."""
    if MEASURED in session.config.stash and session.config.stash[MEASURED].interrupted:
        session.exitstatus = pytest.ExitCode.INTERRUPTED


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if MEASURED not in config.stash or is_smoke_test(config) or config.option.benchmark_quiet:
        return
    view = request_of(config).loaded_config.view
    terminalreporter.section("sycl-bench")
    terminalreporter.write_line(render_run(config.stash[MEASURED], ladder=view is View.LADDER))
    if ignored := ignored_options(config):
        terminalreporter.write_line(
            f"{', '.join(ignored)}: no effect on these rows, which workers warm up and time."
        )


@pytest.hookimpl(tryfirst=True)
def pytest_benchmark_group_stats(benchmarks: list[dict[str, Any]]) -> None:
    """Let `--benchmark-group-by=param:NAME` take a flag that some rows, such as floors, lack."""
    for benchmark in benchmarks:
        benchmark["params"] = defaultdict(lambda: None, benchmark["params"] or {})


def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    if MEASURED in config.stash:
        output_json["sycl_bench"] = run_info(config.stash[MEASURED])
