"""Running the real command, as the benchmark targets do."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.report import units
from sycl_bench.results import Row, Run, Samples
from sycl_bench.results.formats.reader import read_run

ROOT = Path(__file__).parents[1]
DIRECT = "kernel[no_handler=on,scheduler_bypass=on,in_order=on,events=off]"
HANDLER = "kernel[no_handler=off,scheduler_bypass=on,in_order=on,events=off]"
LEVEL_ZERO_STUB = ("--device=level_zero:gpu", "--driver=stub")
ADAPTERS = {
    "level_zero": {"SYCL_UR_USE_LEVEL_ZERO_V2": "0"},
    "level_zero_v2": {"SYCL_UR_USE_LEVEL_ZERO_V2": "1"},
}
TARGETS: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "opencl": ((), {}),
    **{adapter: (LEVEL_ZERO_STUB, variables) for adapter, variables in ADAPTERS.items()},
}
"""The arguments and the variables that choose each adapter."""


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    seconds: float
    peak_megabytes: float
    """Of the largest single process."""
    errors: str = ""


def sycl_bench(
    *arguments: str | Path,
    variables: Mapping[str, str] | None = None,
    python: str | Path = sys.executable,
) -> Finished:
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command = [python, "-P", "-m", "sycl_bench", *arguments]
        environment = {**os.environ, **(variables or {})}
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, 1, 3):
            sys.exit(errors.read())
        seconds = time.monotonic() - began
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(process.returncode, output.read(), seconds, peak_bytes / 1e6, errors.read())


def run(
    name: str, *arguments: str | Path, variables: Mapping[str, str] | None = None
) -> tuple[Run, Finished]:
    """A run, which is kept for a closer look."""
    finished = sycl_bench("run", *arguments, "-o", saved(name), variables=variables)
    return read_run(saved(name)), finished


@contextmanager
def busy_loops(count: int = 2) -> Iterator[None]:
    """Processes that never sleep."""
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def paired_ratio(samples: Samples, reference: Samples) -> str:
    """The ratio of samples that were taken in turns, with its 95% interval."""
    estimate = paired(samples, reference)
    return units.ratio(estimate.ratio, estimate.interval())


def saved(name: str) -> Path:
    (ROOT / "build").mkdir(exist_ok=True)
    return ROOT / "build" / f"{name}.json"


def rows(result: Run) -> dict[str, Row]:
    return {row.name: row for row in result.rows}
