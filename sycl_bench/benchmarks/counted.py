"""`pytest --sycl-save-counts`: the session's benchmarks, counted as one side of a live gate is."""

import pytest

from sycl_bench.benchmarks.profiled import restart
from sycl_bench.benchmarks.session import request_of
from sycl_bench.cli.programs import meter_for
from sycl_bench.cli.run import save
from sycl_bench.errors import UsageError
from sycl_bench.files import check_writable
from sycl_bench.live.command import Command
from sycl_bench.live.subjects import Step
from sycl_bench.live.subjects.pytest_suites import PytestSuites
from sycl_bench.results import Run, metrics
from sycl_bench.runtime.environment import driver_variables
from sycl_bench.runtime.find import embedded_driver
from sycl_bench.runtime.progress import Progress, StatusLine
from sycl_bench.runtime.provenance import with_provenance
from sycl_bench.suite.options import DEFAULT_TIMEOUT_SECONDS
from sycl_bench.text import counted


def save_counts(config: pytest.Config) -> int:
    """The exit status of the session."""
    tell, output = Progress().tell, config.getoption("--sycl-save-counts")
    if output is None:
        raise pytest.UsageError("--sycl-count needs --sycl-save-counts FILE")
    if config.getoption("--sycl-gate") is not None:
        raise pytest.UsageError(f"--sycl-gate judges times; run sycl-bench gate BASE {output}")
    try:
        check_writable(output)
        run = _counted(config)
        save(with_provenance(run, None), output)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error
    for failure in run.failures:
        tell(f"{failure.name} failed: {failure.message}")
    tell(f"Saved the {run.metric.name} of {counted(len(run.rows), 'test')} in {output}")
    return pytest.ExitCode.TESTS_FAILED if run.failures else pytest.ExitCode.OK


def _counted(config: pytest.Config) -> Run:
    tell, options = Progress().tell, request_of(config).target_options()
    command = Command("head", restart(config), {}, config.invocation_params.dir, options.driver)
    name = config.getoption("--sycl-count") or metrics.INSTRUCTIONS.name
    if name == metrics.INSTRUCTIONS.name:  # The profiler finds the CPU device by itself.
        command = command.with_variables(driver_variables(command.environment, embedded_driver()))
    meter, status = meter_for(name, {"head": options}), StatusLine(tell)
    with PytestSuites(None, command, DEFAULT_TIMEOUT_SECONDS, 0, tell, meter=meter) as suite:
        suite.measure(Step(None, 1, show=status.show))
        status.clear()
        for note in suite.notes():
            tell(note.sentence)
        return suite.runs()[-1]
