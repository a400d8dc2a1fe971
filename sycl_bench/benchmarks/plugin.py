"""The pytest plugin. Every pytest run loads it, so its imports wait until they are needed."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pytest

_OPTIONS = {
    "flag": ("NAME=on|off", "fix a feature flag; repeatable"),
    "case": ("NAME", "a case to measure; repeatable"),
    "param": ("NAME=V1,V2", "values for an axis; repeatable"),
    "only": ("PATTERN", "keep the rows whose whole name matches; repeatable"),
    "ignore": ("PATTERN", "leave out the rows whose whole name matches; repeatable"),
}
_OUR_FIXTURES = {"measured", "sycl_in_order", "sycl_no_handler"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("sycl-bench")
    for name, (form, text) in _OPTIONS.items():
        group.addoption(f"--sycl-{name}", action="append", default=[], metavar=form, help=text)
    group.addoption("--sycl-config", metavar="FILE|NAME", help="a TOML file, or a shipped one")
    group.addoption("--sycl-device", metavar="FILTER", help="a SYCL device")
    group.addoption("--sycl-runtime", metavar="DIR|VERSION", help="another runtime")
    group.addoption(
        "--sycl-library",
        action="append",
        type=Path,
        metavar="FILE",
        help="replace the runtime's library of this name; repeatable",
    )
    group.addoption("--sycl-compiler", metavar="PATH", help="a SYCL compiler for the loops")
    group.addoption("--sycl-cxxflags", metavar="FLAGS", help="compiler flags, as one string")
    group.addoption(
        "--sycl-gate",
        metavar="BASE",
        help="fail if the benchmarks are slower than BASE: a file, or a saved run such as 0001",
    )
    group.addoption(
        "--sycl-profile",
        action="store_true",
        help="load the profiler, for sycl_bench.profile() and assert_submissions()",
    )
    group.addoption(
        "--sycl-save-counts",
        type=Path,
        metavar="FILE",
        help="count each benchmark in place of timing it, and save that for sycl-bench gate",
    )
    group.addoption(
        "--sycl-count",
        choices=("instructions", "submissions"),
        help="what --sycl-save-counts counts (default: instructions)",
    )
    group.addoption(
        "--sycl-driver",
        choices=("real", "stub", "intel"),
        default="real",
        help="stub shows the runtime's cost alone; intel is Intel's GPU driver with no hardware",
    )
    group.addoption("--sycl-gpu", metavar="FAMILY", help="what --sycl-driver intel poses as")
    group.addoption("--sycl-driver-dir", type=Path, metavar="DIR", help="a build of that driver")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if config.getoption("--sycl-save-counts") or config.getoption("--sycl-count"):
        from sycl_bench.benchmarks.counted import save_counts

        return save_counts(config)
    if not config.getoption("--sycl-profile"):
        return None
    from sycl_bench.benchmarks.profiled import run_profiled

    return run_profiled(config)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--sycl-flag"):
        _flags(config)
    if (base := config.getoption("--sycl-gate")) is not None:
        from sycl_bench.benchmarks.gate import SessionGate

        config.pluginmanager.register(SessionGate(config, Path(base)))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Let `-k` take `no_handler=on`. Its grammar has no `=` or `,` in a word, and our names do."""
    ours = [item for item in items if _OUR_FIXTURES.intersection(getattr(item, "fixturenames", ()))]
    if ours and "=" in config.option.keyword:
        config.option.keyword = _as_keyword(config.option.keyword)
        for item in items:
            item.extra_keyword_matches.add(_as_keyword(item.name))


def _as_keyword(text: str) -> str:
    return re.sub("[=,]", ":", text)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Run a user's benchmark once for each setting of the flags that its fixtures follow."""
    for flag in ("in_order", "no_handler"):
        if f"sycl_{flag}" in metafunc.fixturenames:
            fixed = _flags(metafunc.config).get(flag)
            values = [True, False] if fixed is None else [fixed]
            ids = [f"{flag}={'on' if value else 'off'}" for value in values]
            metafunc.parametrize(f"sycl_{flag}", values, ids=ids)


@pytest.fixture
def sycl_queue(sycl_in_order: bool, pytestconfig: pytest.Config) -> Iterator[Any]:
    """A dpctl queue whose order follows the `in_order` flag. It is drained afterwards."""
    from sycl_bench.launcher.queues import make_queue

    if pytestconfig.getoption("--sycl-driver") != "real":
        pytest.skip("a benchmark's own kernels must really run, and this driver runs none")
    queue = make_queue(pytestconfig.getoption("--sycl-device"), sycl_in_order)
    yield queue
    queue.wait()


def _flags(config: pytest.Config) -> Mapping[str, bool]:
    from sycl_bench.errors import UsageError
    from sycl_bench.suite.cases.flags import given_flags

    try:
        return given_flags(config.getoption("--sycl-flag"), "--sycl-flag")
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error
