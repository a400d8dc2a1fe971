"""Selects the suite's cases, and measures them together before the first is reported."""

import secrets
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pytest

from sycl_bench.cases.config import Config, load_config
from sycl_bench.cases.expand import expand
from sycl_bench.cases.flags import given_flags
from sycl_bench.cases.request import select
from sycl_bench.cases.spec import Case
from sycl_bench.errors import Exit, UsageError
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.run import Plan, measure
from sycl_bench.measure.site import DEFAULT_TIMEOUT_SECONDS, Setup
from sycl_bench.results.model import Run
from sycl_bench.results.writer import run_info

_RUN = pytest.StashKey[Run]()


def _config(config: pytest.Config) -> Config:
    path = config.getoption("--sycl-config")
    return load_config(Path(path) if path else None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.getoption
    try:
        flags = given_flags(option("--sycl-flag"), "--sycl-flag")
        names, params = option("--sycl-case"), option("--sycl-param")
        cases = expand(select(_config(metafunc.config), names, flags, params, "--sycl-")).cases
    except UsageError as error:
        pytest.fail(str(error), pytrace=False)
    metafunc.parametrize("case", cases, ids=[case.name for case in cases])


@pytest.fixture(scope="session")
def measured(request: pytest.FixtureRequest) -> Run:
    """All selected cases at once, since only interleaved rows can be compared."""
    config = request.config
    cases = [
        cast(Case, item.callspec.params["case"])
        for item in request.session.items
        if isinstance(item, pytest.Function) and item.path.parent == Path(__file__).parent
    ]
    settings = _config(config).settings
    setup = Setup(
        runtime=config.getoption("--sycl-runtime"),
        device=config.getoption("--sycl-device") or settings.device,
        pin=settings.pin,
        timeout_seconds=settings.timeout or DEFAULT_TIMEOUT_SECONDS,
    )
    plan = Plan(secrets.randbelow(2**31), processes=settings.processes, rounds=settings.rounds)
    try:
        run = measure(setup, cases, plan, Progress(quiet=True))
    except UsageError as error:
        pytest.exit(str(error), Exit.USAGE)
    command = shlex.join(["pytest", *config.invocation_params.args])
    config.stash[_RUN] = replace(run, command=command)
    return run


def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    if _RUN in config.stash:
        output_json["sycl_bench"] = run_info(config.stash[_RUN])
