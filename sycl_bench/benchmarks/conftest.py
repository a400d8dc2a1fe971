"""Selects the suite's cases, and measures them together before the first is reported."""

import shlex
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pytest

from sycl_bench.cases.case import PlannedRow
from sycl_bench.cli.choosing import check_patterns, row_filter
from sycl_bench.cli.options import Driver, Request
from sycl_bench.errors import Exit, UsageError
from sycl_bench.formats.writer import run_info
from sycl_bench.measure.progress import Progress
from sycl_bench.model import Run
from sycl_bench.report.sentences import STUB_WARNING
from sycl_bench.workflows.run import measure

_RUN = pytest.StashKey[Run]()


def _request(config: pytest.Config) -> Request:
    option = config.getoption
    return Request(
        Path(path) if (path := option("--sycl-config")) else None,
        option("--sycl-case"),
        option("--sycl-flag"),
        option("--sycl-param"),
        device=option("--sycl-device"),
        runtime=option("--sycl-runtime"),
        driver=Driver(option("--sycl-driver")),
        rows=row_filter(option("--sycl-only"), option("--sycl-ignore")),
        prefix="--sycl-",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    asked = _request(metafunc.config)
    try:
        rows = asked.expansion().rows
    except UsageError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    for warning in check_patterns(asked.rows, [row.name for row in asked.whole.rows], asked.prefix):
        warnings.warn(warning, stacklevel=1)
    metafunc.parametrize("case", rows, ids=[row.name for row in rows])


@pytest.fixture(scope="session")
def measured(request: pytest.FixtureRequest) -> Run:
    """All selected cases at once, since only interleaved rows can be compared."""
    config = request.config
    rows = [
        cast(PlannedRow, item.callspec.params["case"])
        for item in request.session.items
        if isinstance(item, pytest.Function) and item.path.parent == Path(__file__).parent
    ]
    asked = _request(config)
    try:
        run = measure(asked.options(), rows, asked.plan(seed=None), Progress(quiet=True))
    except UsageError as error:
        pytest.exit(str(error), Exit.USAGE)
    command = shlex.join(["pytest", *config.invocation_params.args])
    config.stash[_RUN] = replace(run, command=command)
    return run


def pytest_sessionfinish(session: pytest.Session) -> None:
    """What was measured before Ctrl-C is reported, but the session has not passed."""
    if _RUN in session.config.stash and session.config.stash[_RUN].interrupted:
        session.exitstatus = pytest.ExitCode.INTERRUPTED


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if _RUN in config.stash and config.stash[_RUN].system.stubbed:
        terminalreporter.write_line(STUB_WARNING)


def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    if _RUN in config.stash:
        output_json["sycl_bench"] = run_info(config.stash[_RUN])
