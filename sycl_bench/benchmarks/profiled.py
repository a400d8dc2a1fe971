"""`pytest --sycl-profile`. The profiler must be loaded at a process's start, so pytest restarts."""

import sys

import pytest

from sycl_bench.benchmarks.session import request_of
from sycl_bench.errors import UsageError
from sycl_bench.profiler.log import LOG_VARIABLE
from sycl_bench.profiler.program import Program, given_environment
from sycl_bench.profiler.watch import status_under_profiler
from sycl_bench.runtime.progress import Progress


def run_profiled(config: pytest.Config) -> int | None:
    """The exit status of the session, or None if this process is the one to run it."""
    if LOG_VARIABLE in given_environment():
        return None
    program = Program(restart(config), folder=config.invocation_params.dir)
    try:
        return status_under_profiler(program, request_of(config).target_options(), Progress())
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error


def restart(config: pytest.Config) -> tuple[str, ...]:
    """The command that runs this session again. This process then no longer captures output."""
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    # `pytest` and `python -m pytest` start with different module paths.
    code = f"import sys; sys.path[:0] = {sys.path!r}; import pytest; sys.exit(pytest.main())"
    return sys.executable, "-c", code, *map(str, config.invocation_params.args)
