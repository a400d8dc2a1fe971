"""2% in `handler::finalize` on the Level Zero stub, under the gate and under pytest-benchmark."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from os import environ
from pathlib import Path
from typing import NamedTuple

from tools import plants
from tools.bench.calibrate.copies import arrangements, next_runtime
from tools.bench.calibrate.gates import (
    BUSY,
    ON_LEVEL_ZERO_STUB,
    gates,
    in_finalize,
    row_of,
    sized,
    tally,
)
from tools.command import HANDLER, LEVEL_ZERO_STUB, busy_loops

_GATE = (*LEVEL_ZERO_STUB, "--threshold=1")
_PILOT_PAIRS = (10, 60, 120)


class Session(NamedTuple):
    failed: bool
    seconds: float


@cache
def _plant() -> list[str]:
    return in_finalize(0.02, ON_LEVEL_ZERO_STUB, _PILOT_PAIRS)


def same_code() -> None:
    finished = gates(200, *_GATE)
    tally("same code", finished)
    # Over both orders a bias would cancel, so each arrangement of the copies has its own mean.
    step = len(arrangements())
    for row in json.loads(finished[0].output)["comparisons"]:
        ratios = [row_of(each, row["name"])["ratio"] for each in finished]
        means = " ".join(f"{statistics.fmean(ratios[n::step]):.4f}" for n in range(step))
        print(f"  {row['name']}: mean {statistics.fmean(ratios):.4f}; by arrangement {means}")


def two_percent() -> None:
    tally("2% in handler::finalize", gates(100, *_GATE, *_plant()), HANDLER)


def busy() -> None:
    plant = _plant()
    with busy_loops():
        tally(f"same code {BUSY}", gates(20, *_GATE))
        tally(f"2% in handler::finalize {BUSY}", gates(12, *_GATE, *plant), HANDLER)


def beside_pytest() -> None:
    seconds = statistics.median(each.seconds for each in gates(4, *_GATE))
    steps = sized(plants.in_finalize, HANDLER, 0.02, ON_LEVEL_ZERO_STUB, _PILOT_PAIRS)
    trials = [_under_pytest(seconds, steps) for _ in range(20)]
    bases, unchanged, slower = zip(*trials, strict=True)
    seconds = statistics.median(a.seconds + b.seconds for a, b in zip(bases, slower, strict=True))
    print(
        f"--benchmark-compare-fail=median:1%: of {len(trials)} trials the same code failed "
        f"{sum(each.failed for each in unchanged)}, and the plant "
        f"{sum(each.failed for each in slower)}; median {seconds:.1f} s for base and head"
    )


def _under_pytest(gate_seconds: float, steps: int) -> tuple[Session, Session, Session]:
    """Base, the same code and the plant. Base and one head together take as long as a gate."""
    with tempfile.TemporaryDirectory() as folder:
        processes = _processes_in(round(gate_seconds / 2, 1))
        base = _session(folder, processes, plants.in_finalize(0), "--benchmark-save=base")
        comparing = ("--benchmark-compare", "--benchmark-compare-fail=median:1%")
        return (
            base,
            _session(folder, processes, plants.in_finalize(0), *comparing),
            _session(folder, processes, plants.in_finalize(steps), *comparing),
        )


def _processes_in(seconds: float) -> int:
    few, many = _seconds_for(5), _seconds_for(45)
    return max(5, round(5 + 40 * (seconds - few) / (many - few)))


@cache
def _seconds_for(processes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return _session(folder, processes, {}).seconds


def _session(folder: str, processes: int, variables: dict[str, str], *options: str) -> Session:
    Path(folder, "suite.toml").write_text(f"processes = {processes}\n")
    command = [sys.executable, "-m", "pytest", "--pyargs", "sycl_bench.benchmarks", *options]
    command += ["--sycl-config=suite.toml", "--sycl-device=level_zero:gpu", "--sycl-driver=stub"]
    command.append(next_runtime().replace("--", "--sycl-", 1))
    began = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=environ | variables, capture_output=True, text=True, check=False
    )
    regressed = "Performance has regressed" in done.stdout + done.stderr
    if done.returncode and not regressed:
        sys.exit(done.stdout + done.stderr)
    return Session(regressed, time.monotonic() - began)
