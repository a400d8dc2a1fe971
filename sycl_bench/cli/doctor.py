"""`sycl-bench doctor`: what is installed, what is missing, and how to fix it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated

import typer

from sycl_bench.cli.records import FromOptions, with_records
from sycl_bench.cli.target import Target
from sycl_bench.errors import Exit, UsageError
from sycl_bench.results.driver import REAL, STUB, Driver
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.find import check_platform, how_to_install
from sycl_bench.runtime.install import NO_NUMBA_DPEX, NUMBA_DPEX, resolve_runtime
from sycl_bench.runtime.intel_driver import find_driver
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.backends.intel_driver import DEFAULT_FAMILY
from sycl_bench.suite.backends.level_zero import LevelZero
from sycl_bench.suite.counting.callgrind import find_valgrind
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.testbed import Testbed


@dataclass(frozen=True)
class CheckResult:
    subject: str
    text: str
    fine: bool
    required: bool


def examine(options: Options, tell: Callable[[str], None]) -> Iterator[CheckResult]:
    def platform() -> str:
        check_platform()
        return "Linux on x86-64"

    def runtime() -> str:
        found = resolve_runtime(options.runtime)
        path = "with" if "kernel" in found.direct_commands else "without"
        return f"{found.release}, {path} the direct path, and its headers, in {found.prefix}"

    def numba_dpex() -> str:
        if not NUMBA_DPEX.complete:
            raise UsageError(NO_NUMBA_DPEX)
        return f"in {NUMBA_DPEX.folder}"

    basics = [
        _check("platform", platform),
        _check("compiler", lambda: host_compiler().version),
        _check("runtime", runtime),
    ]
    yield from basics
    if all(result.fine for result in basics):
        yield _check("device", partial(_launch_on, options, tell))
        real = replace(options, device=LevelZero.stub_device, driver=REAL)
        others = {"Level Zero GPU": real, "Level Zero stub": replace(real, driver=STUB)}
        if not options.driver.gpu:
            others["Intel's driver"] = replace(real, driver=Driver.posing_as(DEFAULT_FAMILY))
        for subject, other in others.items():
            yield _check(subject, partial(_launch_on, other, tell), required=False)
    yield _check("valgrind", find_valgrind, required=False)
    yield _check("dpctl", lambda: _package("dpctl"), required=False)
    yield _check("dpnp", lambda: _package("dpnp"), required=False)
    yield _check("numba-dpex", numba_dpex, required=False)


def _launch_on(options: Options, tell: Callable[[str], None]) -> str:
    testbed = Testbed(options, (), tell)
    testbed.launch_one_kernel()
    device, adapter = testbed.device, testbed.system.adapter
    outcome = "the stub took a launch" if options.driver.stubbed else "ran a kernel"
    if options.driver.gpu:
        folder = find_driver(options.driver_folder).driver.parent
        outcome = f"from {folder}, it took a launch as {options.driver.gpu} with no hardware"
    return (
        f"{device.backend}:{device.type}, {device.name}, driver {device.driver}, "
        f"adapter {adapter}; {outcome}"
    )


def _check(subject: str, probe: Callable[[], str], required: bool = True) -> CheckResult:
    try:
        return CheckResult(subject, probe(), True, required)
    except UsageError as error:
        return CheckResult(subject, str(error), False, required)


def _package(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        raise UsageError(f"--case {name} needs it; {how_to_install(name)}") from None


@with_records
def command(target: Annotated[Target, FromOptions()]) -> None:
    """Check what is installed, and say how to fix what is missing."""
    status = Exit.FINE
    for result in examine(target.target_options(), Progress().tell):
        state = "ok" if result.fine else "MISSING" if result.required else "optional"
        print(f"{state:<9}{result.subject:<17}{result.text}", flush=True)
        if result.required and not result.fine:
            status = Exit.USAGE
    raise typer.Exit(status)
