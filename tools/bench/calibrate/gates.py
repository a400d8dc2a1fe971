"""Running gates, counting how they end, and sizing a plant for them."""

import json
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.results import Row
from sycl_bench.results.driver import STUB
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.catalogue import CATALOGUE, DEFAULT_CASES
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.generations import DEFAULT_ROUNDS, GenerationPlan, SideRow, play_all
from sycl_bench.suite.workers.side import WorkerSide
from tools import plants
from tools.bench.calibrate.copies import next_sides
from tools.command import HANDLER, Finished, rows, sycl_bench

Plant = Callable[[int], dict[str, str]]
BUSY = "beside two busy loops"
ON_LEVEL_ZERO_STUB = Options(device="level_zero:gpu", driver=STUB)


def row_of(finished: Finished, name: str) -> Any:
    return next(row for row in json.loads(finished.output)["comparisons"] if row["name"] == name)


def gate(*arguments: str | Path) -> Finished:
    return sycl_bench("gate", "--format=json", *arguments)


def gates(count: int, *arguments: str) -> list[Finished]:
    """Live gates, each between two separate copies of the runtime."""
    return [gate(*next_sides(), *arguments) for _ in range(count)]


def tally(label: str, finished: Sequence[Finished], *planted_in: str) -> None:
    statuses = Counter(each.status for each in finished)
    seconds = [each.seconds for each in finished]
    print(
        f"{label}: of {len(finished)} gates {statuses[0]} passed, {statuses[1]} failed, "
        f"{statuses[3]} undecided; median {statistics.median(seconds):.1f} s, slowest "
        f"{max(seconds):.1f} s, largest process {max(e.peak_megabytes for e in finished):.0f} MB",
        flush=True,
    )
    for name in planted_in:
        planted = [row_of(each, name) for each in finished]
        caught = sum(row["verdict"] == "slower" for row in planted)
        print(f"  {name}: {size_of(planted)}; slower in {caught}", flush=True)


def size_of(planted: Sequence[Any]) -> str:
    """The median change of one row over several gates."""
    ratio = statistics.median(row["ratio"] for row in planted)
    nanoseconds = statistics.median(row["head"] - row["base"] for row in planted) * 1e9
    return f"{ratio - 1:+.2%}, {nanoseconds:.1f} ns"


def in_turns(base: Options, head: Options, name: str, pairs: int) -> list[Row]:
    """Row `name` of both sides, amid all default rows as in a gate: alone it would differ."""
    planned = expand([Selection(CATALOGUE[case]) for case in DEFAULT_CASES]).rows
    sides = [WorkerSide(options, planned, Progress(quiet=True)) for options in (base, head)]
    groups = [[SideRow(side, row) for side in sides] for row in planned]
    play_all([GenerationPlan(groups, DEFAULT_ROUNDS)] * pairs, Random(pairs))
    return [rows(side.run())[name] for side in sides]


def sized(
    plant: Plant, name: str, share: float, options: Options, pilot_pairs: Sequence[int]
) -> int:
    """The steps of work with which the plant slows row `name` by `share`, found by pilot runs."""
    steps = 100
    for pairs in pilot_pairs:
        sides = (replace(options, variables=plant(amount)) for amount in (0, steps))
        base, head = in_turns(next(sides), next(sides), name, pairs)
        got = paired(head.samples(), base.samples()).ratio - 1
        print(f"  pilot: {steps} steps give {got:+.2%} of {share:+.2%} wanted", flush=True)
        steps = max(1, round(steps * share / max(got, share / 4)))
    return steps


def in_finalize(share: float, options: Options, pilot_pairs: Sequence[int]) -> list[str]:
    """Base loads the plant too, with no steps, since loading it costs about 1% by itself."""
    steps = sized(plants.in_finalize, HANDLER, share, options, pilot_pairs)
    idle = [f"--base-env={name}={value}" for name, value in plants.in_finalize(0).items()]
    return [*idle, *plants.as_head_env(plants.in_finalize(steps))]
