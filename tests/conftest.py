import os
import platform

import pytest

HAS_RUNTIME = (platform.system(), platform.machine()) == ("Linux", "x86_64")


def pytest_addoption(parser):
    parser.addoption("--require-device", action="store_true", help="fail a skipped device test")


def pytest_runtest_setup(item):
    if item.get_closest_marker("device") and not HAS_RUNTIME:
        pytest.skip("Intel's SYCL runtime is for Linux on x86-64 only")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    required = item.get_closest_marker("device") and not item.get_closest_marker("optional")
    if report.skipped and required and item.config.getoption("--require-device"):
        report.outcome = "failed"
        report.longrepr = f"a device test was skipped: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_settings_from_outside():
    os.environ.pop("SYCL_BENCH_FLAGS", None)
    # pytest-benchmark turns itself off in any pytest that inherits this.
    os.environ.pop("PYTEST_XDIST_WORKER", None)
