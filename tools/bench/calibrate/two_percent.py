"""2% in `handler::finalize` on the Level Zero stub, under the gate and under pytest-benchmark."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from os import environ
from pathlib import Path
from typing import NamedTuple

from tools import plants
from tools.bench.calibrate.gates import BUSY, ON_LEVEL_ZERO_STUB, gate, gates, sized, tally
from tools.command import HANDLER, LEVEL_ZERO_STUB, Finished, busy_loops

_GATE = (*LEVEL_ZERO_STUB, "--threshold=1")
_BLOCKS = 20
_SAME_A_BLOCK, _PLANTED_A_BLOCK = 15, 5


class Session(NamedTuple):
    failed: bool
    seconds: float


@cache
def _plant() -> dict[str, str]:
    return plants.in_finalize(
        sized(plants.in_finalize, HANDLER, 0.02, ON_LEVEL_ZERO_STUB, (10, 40, 80, 120))
    )


def two_percent() -> None:
    """The kinds of trial alternate, so that all meet the same moods of the machine.

    On a slow one this takes an hour, so Ctrl-C ends it with the figures so far.
    """
    same: list[Finished] = []
    planted: list[Finished] = []
    trials = []
    with suppress(KeyboardInterrupt):
        for _ in range(_BLOCKS):
            planted += gates(_PLANTED_A_BLOCK, *_GATE, *plants.as_head_env(_plant()))
            same += gates(_SAME_A_BLOCK, *_GATE)
            trials.append(_under_pytest(statistics.median(each.seconds for each in same)))
            print(f"  {len(same) + len(planted)} gates", flush=True)
    tally("same code", same)
    tally("2% in handler::finalize", planted, HANDLER)
    bases, unchanged, slower = zip(*trials, strict=True)
    seconds = statistics.median(a.seconds + b.seconds for a, b in zip(bases, slower, strict=True))
    print(
        f"--benchmark-compare-fail=median:1%: of {len(trials)} trials the same code failed "
        f"{sum(each.failed for each in unchanged)}, and the plant "
        f"{sum(each.failed for each in slower)}; median {seconds:.1f} s for base and head"
    )


def two_percent_busy() -> None:
    head = plants.as_head_env(_plant())
    same, planted = [], []
    with busy_loops():
        for _ in range(20):
            planted.append(gate(*_GATE, *head))
            same += gates(2, *_GATE)
    tally(f"same code {BUSY}", same)
    tally(f"2% in handler::finalize {BUSY}", planted, HANDLER)


def _under_pytest(gate_seconds: float) -> tuple[Session, Session, Session]:
    """Base, the same code and the plant. Base and one head together take as long as a gate."""
    with tempfile.TemporaryDirectory() as folder:
        processes = _processes_in(round(gate_seconds / 2, 1))
        base = _session(folder, processes, {}, "--benchmark-save=base")
        comparing = ("--benchmark-compare", "--benchmark-compare-fail=median:1%")
        return (
            base,
            _session(folder, processes, {}, *comparing),
            _session(folder, processes, _plant(), *comparing),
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
    began = time.monotonic()
    done = subprocess.run(
        command, cwd=folder, env=environ | variables, capture_output=True, text=True, check=False
    )
    regressed = "Performance has regressed" in done.stdout + done.stderr
    if done.returncode and not regressed:
        sys.exit(done.stdout + done.stderr)
    return Session(regressed, time.monotonic() - began)
