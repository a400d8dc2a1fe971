"""How well and how fast `sycl-bench history` works."""

import json
import os
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sycl_bench.results import FLOOR, Route, Run, System
from sycl_bench.results.formats.writer import document
from tools import simulated_series as simulated
from tools.command import sycl_bench
from tools.made_up import timed_row

ROWS = 50
STEPPED_ROWS = 10
PROCESSES = 12
VARIANTS = 40
"""Runs are drawn from this many on each side of the step, since writing them is the slow part."""
START = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float
    changes: int


def main(
    series: Annotated[int, typer.Option(min=0, help="Simulated series of each kind.")] = 1000,
    runs: Annotated[list[int] | None, typer.Option(min=1, help="Runs in a folder.")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Samples for each process of a row.")] = 20,
) -> None:
    if series:
        _print_rates(series)
    print(
        f"sycl-bench result files of {ROWS} rows, each with {PROCESSES} processes of {rounds} "
        f"samples; {STEPPED_ROWS} rows step by 10% halfway"
    )
    for count in runs or [1000, 10_000]:
        with tempfile.TemporaryDirectory() as name:
            written_bytes = write_folder(Path(name), count, rounds)
            os.sync()  # So that writing the files out is no part of the time.
            cost = time_history(Path(name))
        print(
            f"  {count:6,} runs ({written_bytes / 1e6:,.0f} MB): {cost.seconds:.1f} s, "
            f"peak {cost.peak_megabytes:.0f} MB, {cost.changes} changes",
            flush=True,
        )


def _print_rates(count: int) -> None:
    print(f"{count:,} series of each kind, {simulated.RUNS} runs, {simulated.NOISE:.1%} noise")
    stepless = {
        "flat": simulated.flat,
        "flat, correlated noise": simulated.wandering,
        "10% drift": simulated.drifting,
        "15% ramp over 50 runs": simulated.ramp,
        "wave of 5% each way": simulated.wave,
    }
    for label, make in stepless.items():
        shapes = simulated.shapes(make, count)
        stepped = sum(bool(shape.steps) for shape in shapes) / count
        drifted = sum(shape.drift is not None for shape in shapes) / count
        print(f"  {label:26} a change point in {stepped:5.1%}, drift in {drifted:6.1%}")
    for label, make, percent in (
        ("5% step", simulated.flat, 5),
        ("5% step on 10% drift", simulated.drifting, 5),
        ("3% step", simulated.flat, 3),
    ):
        share = simulated.placed(make, count, percent=percent) / count
        print(f"  {label:26} placed within two runs in {share:.1%}")


def write_folder(folder: Path, count: int, rounds: int) -> int:
    """Write `count` runs, and return their size in bytes."""
    rng = np.random.default_rng(0)
    sides = [
        [json.dumps(document(_run(rng, rounds, step))) for _ in range(VARIANTS)]
        for step in (1.0, 1.1)
    ]
    written = 0
    for index in range(count):
        text = sides[2 * index >= count][rng.integers(VARIANTS)]
        text = text.replace(START.isoformat(), (START + timedelta(hours=index)).isoformat())
        written += (folder / f"{index}.json").write_text(text.replace("COMMIT", f"{index:040x}"))
    return written


def _run(rng: np.random.Generator, rounds: int, step: float) -> Run:
    machine = 2e-6 * rng.uniform(1, 2, (PROCESSES, rounds))
    rows = []
    for index in range(ROWS):
        case = f"case{index}" if index else FLOOR
        cost = (1.25 if index else 1) * (step if 0 < index <= STEPPED_ROWS else 1)
        seconds = machine * cost * rng.lognormal(0, 0.03, machine.shape)
        seconds *= rng.lognormal(0, simulated.NOISE) if index else 1
        samples = tuple(map(tuple, seconds.tolist()))
        route = Route(handler=False, scheduler=False) if index else None
        rows.append(timed_row({"case": case, "in_order": True}, samples, route))
    return Run(tuple(rows), system=System(device="simulated"), date=START, commit="COMMIT")


def time_history(folder: Path) -> Cost:
    """Run the real command, start-up included."""
    done = sycl_bench("history", folder, "--format=json")
    changes = sum(len(series["changes"]) for series in json.loads(done.output)["series"])
    return Cost(done.seconds, done.peak_megabytes, changes)
